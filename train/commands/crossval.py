"""`python -m train crossval --data PATH`."""

from pathlib import Path

import click

from runtime.console import escape_control_characters, handle_user_errors
from train.commands.options import CommaList, data_options
from train.cross_validation import crossval
from train.data.load import DataChoice
from train.scoring.tables import (
    print_breakdowns,
    print_conditions,
    print_confident,
    print_confusion,
    print_f1_by_mode,
    print_headlines,
)


@click.command("crossval")
@data_options()
@click.option("--model", help="The network to train for each fold.  [default: tcmh-lite]")
@click.option("--from", "base", metavar="MODEL", help="Fine-tune this checkpoint or bundled model instead.")
@click.option("--seeds", type=click.IntRange(1), default=3, show_default=True)
@click.option("--epochs", type=click.FloatRange(0, min_open=True), help="For each fold.  [default: the model's own]")
@click.option("--without", type=CommaList(str), default=(), help="Parts of the network's training to ablate.")
@click.option(
    "--family-only", type=CommaList(str), default=(), help="Vehicles that train their family but get no output."
)
@click.option("--conditions", is_flag=True, help="Also score the first seed on fewer sensors and at other rates.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="build/crossval", show_default=True)
@handle_user_errors()
def crossval_command(
    data: DataChoice,
    model: str | None,
    base: str | None,
    seeds: int,
    epochs: float | None,
    without: tuple[str, ...],
    family_only: tuple[str, ...],
    conditions: bool,
    out: Path,
) -> None:
    """Train without each fold of the manifest in turn, and score the pooled predictions of the folds left out."""
    result = crossval(
        data,
        model=model,
        base=base,
        seeds=seeds,
        epochs=epochs,
        without=without,
        family_only=family_only,
        conditions=conditions,
        out=out,
    )
    window_count = result.seeds[0].scores["window"].support.sum()
    click.echo(escape_control_characters(f"{result.description}: {window_count:,} windows, mean of {seeds} seed(s)"))
    print_headlines(result.headlines(), result.before.headlines() if result.before else None)
    print_f1_by_mode(result.seeds, result.before)
    print_confusion([evaluation.scores["smoothed"] for evaluation in result.seeds], "smoothed")
    print_confident(result.seeds)
    print_breakdowns(result.seeds, result.before)
    if result.conditions:
        print_conditions({"as recorded": result.seeds[0]} | result.conditions)
