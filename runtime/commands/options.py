"""Options that commands share. They arrive as `model_name`, `hop_s`, `output_format`, `events_only` and `reading`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from runtime.errors import InputError
from runtime.model import DEFAULT_MODEL
from runtime.output import FORMATS
from runtime.readers import ReadOptions

model_option = click.option(
    "--model",
    "model_name",
    metavar="MODEL",
    default=DEFAULT_MODEL,
    show_default=True,
    help="A bundled name, or a .tflite or .onnx file.",
)
format_option = click.option(
    "--format", "output_format", type=click.Choice(FORMATS), default="table", show_default=True, help="Of the output."
)
events_option = click.option(
    "--events", "events_only", is_flag=True, help="Print only the windows at which the mode changes."
)
_units_option = click.option(
    "--units",
    metavar="UNITS",
    help="For columns whose header names none, such as ms,g,deg/s: one each for time, acceleration, rotation rate, "
    "magnetic field and pressure, in any order.",
)


def reading_options(
    rate_help: str = "The sampling rate of files that have no time column.",
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Return a decorator that adds `--units`, `--columns` and `--rate`, and passes them, checked, as `reading`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @_units_option
        @click.option(
            "--columns",
            metavar="NAME,NAME,...",
            help="Headings for a file that has none, such as -,time,acc_x,acc_y,acc_z. A - skips a column.",
        )
        @click.option("--rate", "rate_hz", metavar="HZ", type=float, help=rate_help)
        @wraps(command)
        def run_command(*args: Any, units: str | None, columns: str | None, rate_hz: float | None, **rest: Any) -> Any:
            reading = ReadOptions(units, columns, rate_hz)
            try:
                reading.check()
            except InputError as error:
                raise click.ClickException(str(error)) from error
            return command(*args, reading=reading, **rest)

        return run_command

    return decorate


def hop_option(default_s: float | None) -> Callable[[Any], Any]:
    """Return the `--hop` option. A `default_s` of None stands for the window's length, as in `Recognizer`."""
    return click.option(
        "--hop",
        "hop_s",
        metavar="SECONDS",
        type=float,
        default=default_s,
        show_default=True if default_s else "one window, 5",
        help="Time from one window to the next.",
    )
