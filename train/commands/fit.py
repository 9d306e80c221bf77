"""`tcmh train --data PATH`."""

import shlex
from pathlib import Path
from typing import Any

import click

from runtime.console import escape_control_characters, format_command, handle_user_errors, log_message
from runtime.errors import InputError
from train.api import DEFAULT_CHECKPOINT, fine_tune, fit
from train.backend import start_keras
from train.commands.options import CommaList, data_options, make_label_option, role_option
from train.data.load import DataChoice
from train.fitting.types import MAX_LOSS, SPLIT_KINDS, NoBetterError, Trained
from train.roles import format_roles
from train.scoring.tables import print_scores, print_table


@click.command("fit")
@data_options()
@click.option("--model", help="Train a new network: tcmh-lite or tcmh.  [default: what suits the data]")
@click.option("--from", "base", metavar="MODEL", help="Fine-tune this checkpoint or bundled model, keeping its modes.")
@click.option("--all-layers", is_flag=True, help="With --from: train the whole network on data that has all its modes.")
@click.option(
    "--max-loss",
    type=float,
    metavar="FRACTION",
    help=f"With --from: the recall that any cluster of a base class may lose.  [default: {MAX_LOSS}]",
)
@make_label_option(
    "--family", "families", "e-scooter=bike", "Put a label in a family, such as e-scooter=bike or monorail=rail."
)
@role_option
@click.option(
    "--family-only",
    type=CommaList(str),
    default=(),
    help="With --model tcmh-lite: vehicle labels that train their family but get no output.",
)
@click.option(
    "--split",
    type=click.Choice(SPLIT_KINDS),
    default="group",
    show_default=True,
    help="Hold out whole groups, random windows (the paper's way; optimistic), or nothing.",
)
@click.option("--test-fold", type=int, help="Score on this fold of the manifest, and train on the others.")
@click.option("--minutes", type=float, help="Time budget.  [default: 20 on a CPU, unless --epochs is given]")
@click.option("--epochs", type=float, help="Passes over the data; unlike a time budget, this repeats exactly.")
@click.option("--paper", is_flag=True, help="As in the paper: absolute pressure, no augmentation. Not for real use.")
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default=DEFAULT_CHECKPOINT, show_default=True)
@handle_user_errors()
def fit_command(
    data: DataChoice,
    model: str | None,
    base: str | None,
    all_layers: bool,
    max_loss: float | None,
    family_only: tuple[str, ...],
    paper: bool,
    **options: Any,
) -> None:
    """Train or fine-tune a model. After a kill, the same command resumes."""
    if base is None and (all_layers or max_loss is not None):
        raise InputError("--all-layers and --max-loss need --from")
    if base is not None and (paper or family_only):
        raise InputError("--paper and --family-only apply to a new network, so they cannot go with --from")
    if base is not None and model not in (None, base):
        _require_network(base, model)
    try:
        if base is None:
            result = fit(data, model=model, family_only=family_only, paper=paper, **options)
        else:
            result = fine_tune(base, data, all_layers=all_layers, max_loss=max_loss, **options)
    except NoBetterError as error:
        _print_result(error.result)
        raise
    _print_result(result)
    if result.earlier_path:
        log_message(f"The earlier {result.path} is now {result.earlier_path}.")
    families = result.spec.families
    modes = [f"{mode} ({families[mode]})" if mode in families else mode for mode in result.spec.labels]
    print(
        escape_control_characters(
            f"Made {result.method}: {result.parameter_count:,} parameters, for {', '.join(modes)}."
        )
    )
    print(escape_control_characters(format_roles(result.spec)))
    print(escape_control_characters(f"Saved it to {result.path}. Next:"))
    print(escape_control_characters(f"  {format_command('convert')} {shlex.quote(str(result.path))} --int8"))


def _require_network(base: str, model: str | None) -> None:
    """Raise InputError unless the checkpoint `base` is of the network `model`."""
    start_keras()
    from train.checkpoint import find_checkpoint, load_checkpoint

    if (name := load_checkpoint(find_checkpoint(base)[0]).spec.name) != model:
        raise InputError(f"--model is {model}, but --from is a {name}")


def _print_result(result: Trained) -> None:
    scores, before = result.scores, result.scores_before
    if scores and before:
        # No precision: without windows of the other modes, it would be too high.
        print(
            escape_control_characters(
                f"Accuracy {scores.accuracy:.2%} on {scores.support.sum():,} windows; {result.split}"
            )
        )
        print(f"Before fine-tuning, accuracy on those windows was {before.accuracy:.2%}.")
        rows = zip(scores.labels, before.recall, scores.recall, scores.support, strict=True)
        print_table(
            ["your mode", "recall before", "after", "windows"],
            ([label, f"{old:.1%}", f"{new:.1%}", f"{count:,}"] for label, old, new, count in rows if count),
        )
    elif scores:
        print_scores(scores, result.split)
    if result.old_modes:
        print("Recall of the starting model's modes, estimated on replayed embeddings of its training data:")
        print_table(
            ["old mode", "recall before", "after", "worst cluster's loss", "lost mostly to"],
            (
                [
                    mode.label,
                    f"{mode.recall_before:.1%}",
                    f"{mode.recall_after:.1%}",
                    f"{mode.worst_loss:.1%}",
                    mode.lost_to or "-",
                ]
                for mode in result.old_modes
            ),
        )
