"""Measure the gain and the forgetting of fine-tuning, and the default of `tcmh train` on a small data set.

Every case starts from a model that has not seen the fold which the recordings come from.

python -m benchmarks.fine_tuning CORPUS [--bases DIRECTORY] [--new]
"""

import csv
from collections.abc import Iterator
from contextlib import redirect_stderr
from dataclasses import replace
from io import StringIO
from pathlib import Path

import click
import numpy as np

from train.backend import start_keras

start_keras()

from train.checkpoint import Checkpoint, load_checkpoint  # noqa: E402
from train.data.load import DataChoice, load_windows  # noqa: E402
from train.data.splits import split_windows  # noqa: E402
from train.data.window_set import WindowSet  # noqa: E402
from train.fitting.files import RunFiles  # noqa: E402
from train.fitting.last_layer import estimate_forgetting, refit_last_layer, select_classes  # noqa: E402
from train.fitting.methods import adapt_model, train_new_network  # noqa: E402
from train.fitting.training import train_new_checkpoint  # noqa: E402
from train.fitting.types import TrainingOptions  # noqa: E402
from train.recipes import DEFAULT_RECIPE, predict_checkpoint  # noqa: E402
from train.scoring.scores import Scores  # noqa: E402
from train.scoring.tables import print_table  # noqa: E402

OWN_WINDOW_COUNT = 36  # three minutes of each mode
SMALL_LABEL_SETS = (
    ("still", "walk", "bike", "car"),
    ("walk", "bike", "car", "train"),
    ("still", "walk", "car", "subway"),
)


@click.command()
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.option("--bases", type=click.Path(path_type=Path), default="build/bases", help="Reused if they are there.")
@click.option("--new", is_flag=True, help="Also train a new network on each fold's first small data set.")
def main(corpus: Path, bases: Path, new: bool) -> None:
    recipe = DEFAULT_RECIPE
    windows = load_windows(DataChoice(corpus), recipe.training_signal)
    scored = windows.subset(windows.is_fast_enough(recipe.signal))
    with (corpus / "manifest.csv").open(encoding="utf-8") as manifest:
        phone_by_path = {
            row["path"]: f"{row['group']}, {row['person']}, {row['phone']}" for row in csv.DictReader(manifest)
        }
    tuned_rows, default_rows = [], []
    for fold in (1, 2, 3, 4):
        path = bases / f"seed0-fold{fold}.keras"  # as crossval names them
        if not path.exists():
            known = windows.relabel([label for label in windows.labels if label != "tram"])
            split = split_windows(known, "group", 0, fold).drop_slow_held_out(recipe.signal)
            train_new_checkpoint(recipe, split, TrainingOptions(), path)
        base, in_fold = load_checkpoint(path), scored.in_folds([fold])
        with redirect_stderr(StringIO()):
            tuned_rows += measure_fine_tuning(base, scored.subset(in_fold), scored.subset(~in_fold), phone_by_path)
            default_rows += measure_default_training(
                base, scored.subset(in_fold), fold, new, RunFiles(bases / "new.keras")
            )
    header = ["accuracy before", "after", "rest of the fold before", "after", "worst mode's loss", "as estimated"]
    print_rows(["phone", "modes", *header, "worst cluster", "tram recall"], tuned_rows)
    print_rows(["fold", "modes", "accuracy on other sources: the default", "its start", "a new network"], default_rows)


def measure_fine_tuning(
    base: Checkpoint, unseen: WindowSet, seen: WindowSet, phone_by_path: dict[str, str]
) -> Iterator[list]:
    phones = np.array([phone_by_path[origin.name] for origin in unseen.origins])[unseen.origin]
    seen, recalls_before = seen.relabel(base.spec.labels), None
    for phone in np.unique(phones):
        own, others = split_first_recordings(unseen.subset(phones == phone))
        if len(others) < 30 or not {"car", "bus", "train", "subway", "tram"} & set(own.labels):
            continue
        tuned = refit_last_layer(base, own, TrainingOptions())
        elsewhere = unseen.subset(phones != phone).relabel(base.spec.labels)
        labels = tuned.spec.labels
        before, after, *rest = (
            compute_scores(each, part, labels) for part in (others, elsewhere) for each in (base, tuned)
        )
        recalls_before = compute_scores(base, seen).recall if recalls_before is None else recalls_before
        loss = (recalls_before - compute_scores(tuned, seen).recall[: len(recalls_before)]).max()
        modes = estimate_forgetting(base, tuned, 0)
        estimates = max(mode.recall_before - mode.recall_after for mode in modes), max(m.worst_loss for m in modes)
        accuracies = (scores.accuracy for scores in (before, after, *rest))
        tram = after.recall[labels.index("tram")] if "tram" in own.labels else np.nan
        yield [phone, " ".join(own.labels), *accuracies, loss, *estimates, tram]


def split_first_recordings(windows: WindowSet) -> tuple[WindowSet, WindowSet]:
    """Return the start of the first recording of each mode that has several, and those modes' other recordings."""
    is_own, is_other = np.zeros((2, len(windows)), bool)
    for label in np.unique(windows.label):
        has_label = windows.label == label
        is_first = windows.origin == windows.origin[has_label][0]
        if (has_label & ~is_first).any() and windows.labels[label] != "other":
            is_own[np.flatnonzero(is_first)[:OWN_WINDOW_COUNT]] = True
            is_other |= has_label & ~is_first
    own = windows.subset(is_own)
    return own.drop_unused_labels() if len(own) else own, windows.subset(is_other)


def measure_default_training(
    base: Checkpoint, unseen: WindowSet, fold: int, new: bool, files: RunFiles
) -> Iterator[list]:
    """Yield the scores after training on two recordings of each mode, on the other sources of the fold."""
    rng = np.random.default_rng(fold)
    for modes in SMALL_LABEL_SETS:
        windows = unseen.relabel(modes)
        groups, is_own = windows.groups(), np.zeros(len(windows), bool)
        for label in range(len(modes)):
            has_label = windows.label == label
            recordings = np.unique(windows.origin[has_label & (groups == rng.choice(np.unique(groups[has_label])))])
            is_own |= np.isin(windows.origin, rng.permutation(recordings)[:2])
        own, others = windows.subset(is_own), windows.subset(~np.isin(groups, groups[is_own]))
        # Each recording is a group of its own, as in a directory with a subdirectory per label.
        own = replace(own, origins=tuple(each._replace(group=each.name) for each in own.origins))
        new_accuracy = np.nan
        if new and modes == SMALL_LABEL_SETS[0]:
            new_accuracy = compute_scores(
                train_new_network(DEFAULT_RECIPE, own, TrainingOptions(split="none"), files).checkpoint, others
            ).accuracy
        models = (
            adapt_model(base, own, TrainingOptions(), files).checkpoint,
            select_classes(base, {mode: mode for mode in modes}),
        )
        yield [str(fold), " ".join(modes), *(compute_scores(model, others).accuracy for model in models), new_accuracy]


def compute_scores(checkpoint: Checkpoint, windows: WindowSet, labels: tuple[str, ...] = ()) -> Scores:
    windows = windows.relabel(labels or checkpoint.spec.labels)
    return Scores.count(windows.labels, windows.label, predict_checkpoint(checkpoint, windows).argmax(axis=1))


def print_rows(header: list[str], rows: list[list]) -> None:
    means = np.ma.masked_invalid([row[2:] for row in rows]).mean(axis=0).filled(np.nan)
    print_table(
        header,
        ([*row[:2], *("-" if np.isnan(x) else f"{x:.1%}" for x in row[2:])] for row in [*rows, ["mean", "", *means]]),
    )


if __name__ == "__main__":
    main()
