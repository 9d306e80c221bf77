"""A study's results as tables, in Markdown and CSV."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from runtime.files import write_atomically
from train.study.paper import get_paper_accuracy, get_paper_macro_f1, get_paper_scores
from train.study.results import Result
from train.study.rows import EXPERIMENTS

_METRICS = {"precision": "precision", "recall": "recall", "f1": "F1"}
SUMMARY_HEADER = ("row", "accuracy", "macro-F1", "parameters", "multiply-adds")


def describe_conditions(settings: dict[str, Any]) -> str:
    """Return a caption with the split, budget and augmentation of `settings`."""
    epochs = settings["training_windows"] / settings["training_set_size"]
    return (
        f"Split: {settings['split']}. Each row trained on {settings['training_windows']:,} windows "
        f"({epochs:.3g} epochs), {'with' if settings['augment'] else 'without'} augmentation, and scored on the same "
        f"{settings['test_windows']:,} test windows. Scores are in per cent"
        + (f", with the paper's for {settings['data_set']} in brackets." if settings["data_set"] else ".")
    )


def format_summary_rows(results: dict[str, Result], data_set: str | None) -> list[list[str]]:
    return [
        [
            row,
            _format_score(result.scores["accuracy"], get_paper_accuracy(data_set, row)),
            _format_score(result.scores["macro_f1"], get_paper_macro_f1(data_set, row)),
            f"{result.parameters:,}",
            f"{result.multiply_adds / 1e6:,.1f} M" if result.multiply_adds else "-",
        ]
        for row, result in results.items()
    ]


def write_tables(directory: Path, settings: dict[str, Any], results: dict[str, Result]) -> None:
    data_set, labels = settings["data_set"], settings["labels"]
    sections = ["# Study", _escape_markdown(describe_conditions(settings))]
    for experiment, rows in EXPERIMENTS.items():
        found = {row: results[row] for row in rows if row in results}
        if set(found) - {"tcmh"} or (found and experiment == "baselines"):
            per_mode = [
                [row, title, *_format_mode_cells(result, metric, get_paper_scores(data_set, row, metric))]
                for row, result in found.items()
                for metric, title in _METRICS.items()
            ]
            sections += [
                f"## {experiment.title()}",
                _format_markdown(SUMMARY_HEADER, format_summary_rows(found, data_set)),
                _format_markdown(["row", "metric", *labels], per_mode),
            ]
    with write_atomically(directory / "tables.md") as partial:
        partial.write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    with write_atomically(directory / "scores.csv") as partial, partial.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("row", "measure", "value", "paper"), *_generate_csv_rows(results, data_set)])


def _generate_csv_rows(results: dict[str, Result], data_set: str | None) -> Iterable[tuple]:
    """Yield the rows of scores.csv. No cell starts with a label, which a spreadsheet could evaluate as a formula."""
    for row, result in results.items():
        yield row, "parameters", result.parameters, None
        yield row, "multiply_adds", result.multiply_adds, None
        yield row, "accuracy", round(100 * result.scores["accuracy"], 2), get_paper_accuracy(data_set, row)
        paper = get_paper_macro_f1(data_set, row)
        yield row, "macro_f1", round(100 * result.scores["macro_f1"], 2), paper and round(paper, 2)
        for label, mode in result.scores["per_mode"].items():
            for metric in _METRICS if mode["support"] else ():
                paper = get_paper_scores(data_set, row, metric).get(label)
                yield row, f"{metric} {label}", round(100 * mode[metric], 2), paper


def _format_mode_cells(result: Result, metric: str, paper: dict[str, float]) -> list[str]:
    modes = result.scores["per_mode"].items()
    return [_format_score(mode[metric], paper.get(label)) if mode["support"] else "-" for label, mode in modes]


def _format_score(fraction: float, paper: float | None) -> str:
    return f"{100 * fraction:.1f}" + ("" if paper is None else f" ({paper:.2f})")


def _format_markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [list(map(_escape_markdown, header)), ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _escape_markdown(text: str) -> str:
    """Return `text`, which may hold the user's labels, with Markdown syntax escaped."""
    return re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", " ".join(text.split()))
