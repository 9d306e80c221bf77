"""The options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from runtime.commands.options import reading_options
from runtime.console import handle_user_errors
from runtime.labels import ROLES, normalize_label
from runtime.readers import ReadOptions
from train.data.load import DataChoice

report_option = click.option(
    "--report", type=click.Path(dir_okay=False, path_type=Path), help="Also write the results as one HTML page."
)


class CommaList(click.ParamType):
    name = "A,B"

    def __init__(self, parse: Callable[[str], Any]) -> None:
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple:
        if isinstance(value, tuple):
            return value
        try:
            return tuple(dict.fromkeys(self._parse(item.strip()) for item in value.split(",") if item.strip()))
        except ValueError as error:
            self.fail(str(error), param, ctx)


def make_label_option(flag: str, parameter: str, example: str, description: str) -> Callable[[Callable], Callable]:
    """Return a repeatable option `flag LABEL=VALUE` that passes the command a dict by label, as `parameter`."""
    metavar = f"LABEL={flag.removeprefix('--').upper()}"

    def parse_pair(text: str) -> tuple[str, str]:
        label, _, value = text.rpartition("=")
        if not label:
            raise ValueError(f"write {metavar}, such as {example}; got {text!r}")
        return label, value

    return click.option(
        flag,
        parameter,
        type=CommaList(parse_pair),
        multiple=True,
        metavar=metavar,
        callback=lambda context, option, groups: dict(pair for pairs in groups for pair in pairs),
        help=description,
    )


role_option = make_label_option(
    "--role", "roles", "desk=stationary", f"Set a label's role: {', '.join(ROLES)}.  [default: inferred]"
)


def data_options(required: bool = True, rate_help: str | None = None) -> Callable[[Callable], Callable]:
    """Return a decorator that adds the data options, and passes the command one DataChoice, or None, as `data`."""

    def decorate(command: Callable) -> Callable:
        @click.option(
            "--data",
            required=required,
            type=click.Path(path_type=Path),
            help="A directory with one subdirectory per label or a manifest.csv, a table of legs, or SHL or HTC.",
        )
        @click.option("--labels", type=CommaList(normalize_label), default=(), help="Use only these labels.")
        @click.option("--folds", type=CommaList(int), default=(), help="Use only these folds of the manifest.")
        @(reading_options(rate_help) if rate_help else reading_options())
        @click.option(
            "--positions",
            type=CommaList(normalize_label),
            default=(),
            help="Use only these phones of SHL or HTC: hips,bag.",
        )
        @functools.wraps(command)
        def call_with_data(
            data: Path | None, labels: tuple, folds: tuple, reading: ReadOptions, positions: tuple, **others: Any
        ) -> Any:
            if data is None:
                if labels or folds or positions or any(reading):
                    raise click.ClickException("the options that select or read data need --data")
                return command(data=None, **others)
            with handle_user_errors():
                choice = DataChoice(data, labels, folds, reading.units, positions, reading.columns, reading.rate_hz)
            return command(data=choice, **others)

        return call_with_data

    return decorate
