"""`python -m convert`."""

import shlex
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from convert.shadowing import find_shadowing_module

# `python -m` searches the working directory first, where a user's own train.py would be run in place of our package.
if __name__ == "__main__" and find_shadowing_module():
    sys.path.append(sys.path.pop(0))
    if shadowing_path := find_shadowing_module():
        sys.exit(f"Error: {shadowing_path} has the name of a package that this command needs: rename it")

from convert.exporting import export
from convert.page import FILE_HEADINGS, TARGET_HEADINGS, format_file_row, format_target_rows
from runtime.console import escape_control_characters, format_command, handle_user_errors
from train.api import DEFAULT_CHECKPOINT
from train.commands.options import CommaList, data_options, report_option, role_option
from train.data.load import DataChoice
from train.scoring.tables import print_table


def _add_external_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Return `command` with `--sensors`. With it, or without `--data`, `--labels` and `--rate` describe the model."""

    @click.option("--sensors", type=CommaList(str.lower), default=(), help="Of your own model's channels, in order.")
    @wraps(command)
    def run_command(sensors: tuple[str, ...], **options: Any) -> None:
        if sensors or options["data"] is None:
            external = {"labels": options["labels"], "sensors": sensors, "rate_hz": options["rate_hz"]}
            return command(external=external, **options | {"labels": (), "rate_hz": None})
        return command(external={}, **options)

    return run_command


@click.command()
@click.argument("model", required=False)
@click.option("--int8", is_flag=True, help="Also write NAME-int8.tflite and NAME-int8.onnx.")
@click.option(
    "--integer/--no-integer",
    default=None,
    help="Whether convolutions compute in integers in NAME-int8.tflite.  [default: for tcmh]",
)
@_add_external_model_options
@data_options(required=False, rate_help="Of your own model's samples, if not 100; else of files with no time column.")
@role_option
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="build", show_default=True)
@report_option
@handle_user_errors()
def main(
    model: str | None,
    int8: bool,
    integer: bool | None,
    external: dict,
    roles: dict[str, str],
    data: DataChoice | None,
    out: Path,
    report: Path | None,
) -> None:
    """Export MODEL to NAME.tflite and NAME.onnx, and check each file against Keras.

    MODEL is a .keras file or a bundled name; the default is build/model.keras if there is one, else tcmh.
    A Keras model of your own needs --sensors, and --labels then names its outputs in order.
    Calibration and the parity check use --data, or else simulated windows.
    """
    model = model or (DEFAULT_CHECKPOINT if Path(DEFAULT_CHECKPOINT).exists() else "tcmh")
    result = export(model, out=out, int8=int8, integer=integer, data=data, roles=roles, report=report, **external)
    click.echo(escape_control_characters(f"Parity of {result.model} with Keras, on {result.parity_data}"))
    print_table(FILE_HEADINGS, map(format_file_row, result.files))
    print_table(TARGET_HEADINGS, format_target_rows(result))
    if failures := [f"{file.path} was not written: {file.failure}" for file in result.files if file.failure]:
        raise click.ClickException(escape_control_characters("\n".join(failures)))
    best_path = shlex.quote(str(next(filter(None, result.targets.values()))))
    click.echo(f"Next:\n  {format_command('runtime classify')} RECORDING --model {best_path}")


if __name__ == "__main__":
    main()
