"""Results as tables on standard output. Given several evaluations, one for each seed, a table shows their mean."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click
import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from runtime.console import escape_control_characters
from runtime.spec import UNKNOWN
from train.scoring.legs import format_leg_rows
from train.scoring.scores import Scores
from train.scoring.summary import CONFIDENT, Evaluation, Views

Metrics = Mapping[str, float | None]
_VIEWS = ("window", "smoothed", "families")
_MAX_ROW_COUNT = 40


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(escape_control_characters(title), justify="right" if index else "left")
    for row in rows:
        table.add_row(*map(escape_control_characters, row))
    # No markup, so that a label stays text; no width limit, so that no number is truncated.
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(table)


def print_scores(scores: Scores, split_name: str) -> None:
    """Print `scores`, with a row for each mode that the data has, and the confusion matrix."""
    click.echo(
        f"Accuracy {scores.accuracy:.2%}, macro-F1 {scores.macro_f1:.2%} "
        f"on {scores.support.sum():,} windows; {escape_control_characters(split_name)}"
    )
    columns = zip(scores.labels, scores.precision, scores.recall, scores.f1, scores.support, strict=True)
    print_table(
        ["mode", "precision", "recall", "F1", "windows"],
        ([label, *(f"{value:.1%}" for value in values), f"{count:,}"] for label, *values, count in columns if count),
    )
    print_confusion([scores], "predicted")


def print_confusion(scores: Sequence[Scores], answer_name: str) -> None:
    names, counts, support = list(scores[0].labels), np.mean([one.confusion for one in scores], 0), scores[0].support
    if any(one.confusion.sum() < support.sum() for one in scores):
        names, counts = [*names, UNKNOWN], np.column_stack([counts, np.maximum(support - counts.sum(axis=1), 0)])
    print_table(
        [f"true \\ {answer_name}", *names],
        ([names[index], *(f"{count:.0f}" for count in counts[index])] for index in support.nonzero()[0]),
    )


def print_headlines(by_seed: Sequence[Metrics], before: Metrics | None = None) -> None:
    header = ["value"] if len(by_seed) == 1 else ["mean", "deviation", "lowest", "highest"]
    rows = []
    for name in dict.fromkeys(name for metrics in by_seed for name in metrics):
        values = np.array([metrics[name] for metrics in by_seed if name in metrics], float)
        cells = list(map(_format_metric, (values.mean(), values.std(), values.min(), values.max())))[: len(header)]
        rows.append([name, *([_format_metric(before[name]) if name in before else ""] if before else []), *cells])
    print_table(["metric", *(["before fine-tuning"] if before else []), *header], rows)


def print_f1_by_mode(evaluations: Sequence[Evaluation], before: Evaluation | None = None) -> None:
    for views in ([view for view in evaluations[0].scores if view != "families"], ["families"]):
        rows = {view.replace("_", " "): [evaluation.scores[view] for evaluation in evaluations] for view in views}
        if before:
            rows |= {f"{view}, before fine-tuning": [before.scores[view]] for view in views if view in _VIEWS}
        labels = _list_supported_labels(evaluations[0].scores[views[0]])
        print_table(["F1", *labels], ([name, *_format_by_label(scores, "f1", labels)] for name, scores in rows.items()))


def print_confident(evaluations: Sequence[Evaluation]) -> None:
    rows = []
    for answer in dict.fromkeys(answer for evaluation in evaluations for answer in evaluation.confident):
        tallies = [evaluation.confident.get(answer, (0, 0)) for evaluation in evaluations]
        hit_count, window_count = np.mean(tallies, axis=0)
        rows.append([answer, f"{window_count:,.0f}", f"{hit_count / window_count:.1%}"])
    if rows:
        print_table([f"answer at confidence {CONFIDENT} or more", "windows", "right"], rows)


def print_breakdowns(evaluations: Sequence[Evaluation], before: Evaluation | None = None) -> None:
    """Print the accuracy of `evaluations` in each group and for each way of carrying the phone."""
    by_group, by_carried = (before.by_group, before.by_carried) if before else ({}, {})
    if len(evaluations[0].by_group) > 1:
        _print_breakdown("group", [evaluation.by_group for evaluation in evaluations], by_group)
    if evaluations[0].by_carried:
        _print_breakdown("carried", [evaluation.by_carried for evaluation in evaluations], by_carried)


def print_legs(document: dict[str, Any]) -> None:
    header, *rows = format_leg_rows(document)
    print_table(header, rows)


def print_conditions(by_condition: Mapping[str, Evaluation]) -> None:
    rows = (
        [
            name,
            f"{result.scores['window'].support.sum():,}",
            *(f"{100 * result.scores[view].macro_f1:.1f}" for view in _VIEWS),
        ]
        for name, result in by_condition.items()
    )
    print_table(["macro-F1 of seed 0", "windows", *_VIEWS], rows)


def _print_breakdown(title: str, by_seed: Sequence[Mapping[str, Views]], before: Mapping[str, Views]) -> None:
    def get_accuracy(name: str, view: str) -> float:
        return 100 * float(np.mean([views[name][view].accuracy for views in by_seed]))

    names = list(by_seed[0])
    if len(names) > _MAX_ROW_COUNT:
        title += f" (the worst {_MAX_ROW_COUNT} of {len(names):,})"
        names = sorted(names, key=lambda name: get_accuracy(name, "smoothed"))[:_MAX_ROW_COUNT]
    labels = _list_supported_labels(*(by_seed[0][name]["smoothed"] for name in names))
    rows = (
        [
            name,
            f"{by_seed[0][name]['window'].support.sum():,}",
            *([f"{100 * before[name]['smoothed'].accuracy:.0f}"] if before else []),
            *(f"{get_accuracy(name, view):.0f}" for view in _VIEWS),
            *_format_by_label([views[name]["smoothed"] for views in by_seed], "recall", labels),
        ]
        for name in names
    )
    print_table([f"% right by {title}", "windows", *(["smoothed, before"] if before else []), *_VIEWS, *labels], rows)


def _list_supported_labels(*scores: Scores) -> list[str]:
    support = np.sum([one.support for one in scores], axis=0)
    return [label for label, count in zip(scores[0].labels, support, strict=True) if count]


def _format_by_label(scores: Sequence[Scores], measure: str, labels: Sequence[str]) -> list[str]:
    """Return the mean `measure` of each of `labels`, in points; empty for a label that has no windows."""
    means = dict(zip(scores[0].labels, np.mean([getattr(one, measure) for one in scores], axis=0), strict=True))
    return [f"{100 * means[label]:.0f}" if label in _list_supported_labels(scores[0]) else "" for label in labels]


def _format_metric(value: float | None) -> str:
    return "never" if value is None or np.isnan(value) else f"{value:.1f}"
