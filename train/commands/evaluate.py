"""`python -m train evaluate MODEL [MODEL...] --data PATH`."""

import json
from pathlib import Path

import click

from runtime.console import escape_control_characters, handle_user_errors
from train.commands.options import CommaList, data_options, report_option
from train.data.load import DataChoice
from train.evaluation import evaluate
from train.scoring.model_scores import format_comparison, format_data
from train.scoring.tables import (
    print_breakdowns,
    print_confident,
    print_headlines,
    print_legs,
    print_scores,
    print_table,
)


@click.command("evaluate")
@click.argument("models", metavar="MODEL [MODEL]...", nargs=-1, required=True)
@data_options(rate_help="Score as if logged at this rate. Files without a time column are taken to have it.")
@click.option("--sensors", type=CommaList(str), default=(), help="Score as if the phone had only these sensors.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document instead of tables.")
@report_option
@handle_user_errors()
def evaluate_command(
    models: tuple[str, ...], data: DataChoice, sensors: tuple[str, ...], as_json: bool, report: Path | None
) -> None:
    """Score MODEL, which is a bundled name, or a .keras, .tflite or .onnx file. Several are compared in one table."""
    results = evaluate([*models], data, sensors=sensors, rate_hz=data.rate_hz, report=report)
    if as_json:
        documents = [result.to_document() for result in results]
        click.echo(json.dumps(documents if len(documents) > 1 else documents[0]))
        return
    for description in dict.fromkeys(format_data(result.data) for result in results):
        click.echo(escape_control_characters(description))
    if len(results) > 1:
        header, *rows = format_comparison(results)
        print_table(header, rows)
        return
    (result,) = results
    print_scores(result.windows.scores["window"], result.split)
    print_headlines([result.windows.headlines()])
    print_confident([result.windows])
    print_breakdowns([result.windows])
    if result.legs:
        print_legs(result.legs.to_document())
