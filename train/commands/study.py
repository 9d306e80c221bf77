"""`python -m train study --data PATH`."""

from pathlib import Path
from typing import Any

import click

from runtime.console import handle_user_errors
from train.commands.options import CommaList, data_options
from train.data.load import DataChoice
from train.scoring.tables import print_table
from train.study.rows import EXPERIMENTS
from train.study.run import DEFAULT_EPOCHS, run_study
from train.study.tables import SUMMARY_HEADER, describe_conditions, format_summary_rows


@click.command("study")
@data_options()
@click.option(
    "--rows",
    "row_names",
    type=CommaList(str.lower),
    default=(),
    help=f"Any of {', '.join(EXPERIMENTS)}, or single rows such as rf, no-tcn or heads-3.  [default: all]",
)
@click.option(
    "--split",
    "split_kind",
    type=click.Choice(["group", "random"]),
    default="group",
    show_default=True,
    help="Hold out whole groups, or random windows (the paper's way; optimistic).",
)
@click.option("--test-fold", type=int, help="Score on this fold, and train on the others.")
@click.option("--epochs", type=click.FloatRange(0, 1e6, min_open=True), help="Each row's budget.  [default: 2]")
@click.option("--windows", "window_count", type=click.IntRange(1), help="Each row's budget, in training windows.")
@click.option("--batch-size", type=click.IntRange(2), default=32, show_default=True)
@click.option(
    "--validation-windows",
    type=click.IntRange(0),
    default=10_000,
    show_default=True,
    help="Choose each network's weights on at most this many; with 0, keep the last.",
)
@click.option("--test-windows", type=click.IntRange(1), help="Score on a fixed sample of this size.  [default: all]")
@click.option("--augment", is_flag=True, help="Rotate phones, drop sensors and centre pressure, unlike the paper.")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="[default: build/study/SPLIT]")
@handle_user_errors()
def study_command(data: DataChoice, **options: Any) -> None:
    """Run the paper's experiments, and write its tables and figures. After a kill, the same command resumes."""
    directory = run_study(data, **options)
    print(describe_conditions(directory.settings))
    print_table(SUMMARY_HEADER, format_summary_rows(directory.read_results(), directory.settings["data_set"]))
    if options["epochs"] is options["window_count"] is None:
        print(f"{DEFAULT_EPOCHS} epochs show what learns fastest. The paper's budget is --epochs 100.")
    print(f"Per-mode scores are in {directory.path / 'tables.md'}, with the figures and checkpoints beside it.")
