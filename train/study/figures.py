"""A study's results as figures."""

import math
import textwrap
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from runtime.files import write_atomically
from train.study.paper import get_paper_accuracy
from train.study.results import Result
from train.study.rows import EXPERIMENTS, HEAD_COUNTS
from train.study.tables import describe_conditions

_STYLE: Any = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
_TCMH_COLOUR, _BASELINE_COLOUR, _PAPER_COLOUR = "#2563eb", "#94a3b8", "#ea580c"


def write_figures(directory: Path, settings: dict[str, Any], results: dict[str, Result]) -> None:
    """Write heads.png for the head sweep in `results`, and accuracy.png and confusion.png for the other rows."""
    swept = {row: results[row] for row in EXPERIMENTS["heads"] if row in results}
    others = {row: result for row, result in results.items() if row == "tcmh" or row not in swept}
    with matplotlib.rc_context(_STYLE):
        figures = (
            {"accuracy": _plot_accuracies(others, settings), "confusion": _plot_confusions(others)} if others else {}
        )
        if set(swept) - {"tcmh"}:
            figures["heads"] = _plot_head_sweep(swept, settings)
        caption = describe_conditions(settings | {"data_set": None})
        for name, figure in figures.items():
            figure.supxlabel(textwrap.fill(caption, round(15 * figure.get_figwidth())), fontsize=8, color="#475569")
            with write_atomically(directory / f"{name}.png") as partial:
                figure.savefig(partial, dpi=110)


def _plot_accuracies(results: dict[str, Result], settings: dict[str, Any]) -> Figure:
    figure = Figure((7, 1.4 + 0.3 * len(results)), layout="constrained")
    axes = figure.add_subplot(xlim=(0, 100), xlabel="accuracy (%)")
    colours = [_TCMH_COLOUR if row.startswith("tcmh") else _BASELINE_COLOUR for row in results]
    bars = axes.barh(list(results), _get_accuracies(results), color=colours)
    axes.bar_label(bars, fmt="%.1f", label_type="center", color="white", fontweight="bold")
    axes.invert_yaxis()
    known = _get_paper_accuracies(results, settings)
    _plot_paper_scores(axes, list(known.values()), list(known))
    return figure


def _plot_head_sweep(results: dict[str, Result], settings: dict[str, Any]) -> Figure:
    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.add_subplot(xticks=list(HEAD_COUNTS.values()), xlabel="attention heads", ylabel="accuracy (%)")
    axes.plot([HEAD_COUNTS[row] for row in results], _get_accuracies(results), "o-", color=_TCMH_COLOUR)
    known = _get_paper_accuracies(results, settings)
    _plot_paper_scores(axes, [HEAD_COUNTS[row] for row in known], list(known.values()))
    return figure


def _plot_confusions(results: dict[str, Result]) -> Figure:
    column_count = min(len(results), 4)
    row_count = math.ceil(len(results) / column_count)
    figure = Figure((1 + 2.9 * column_count, 1 + 2.9 * row_count), layout="constrained")
    figure.suptitle("Per cent of each true mode (rows) by predicted mode")
    for index, (row, result) in enumerate(results.items(), 1):
        labels, counts = result.scores["labels"], np.array(result.scores["confusion"])
        fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes = figure.add_subplot(row_count, column_count, index, title=row)
        axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(labels)), labels, rotation=90)
        axes.set_yticks(range(len(labels)), labels)
        for true, predicted in np.argwhere(fractions >= 0.005):
            fraction = fractions[true, predicted]
            colour = "white" if fraction > 0.5 else "black"
            axes.text(predicted, true, f"{100 * fraction:.0f}", ha="center", va="center", size=7, color=colour)
    return figure


def _get_accuracies(results: dict[str, Result]) -> list[float]:
    return [100 * result.scores["accuracy"] for result in results.values()]


def _get_paper_accuracies(results: dict[str, Result], settings: dict[str, Any]) -> dict[str, float]:
    return {row: accuracy for row in results if (accuracy := get_paper_accuracy(settings["data_set"], row))}


def _plot_paper_scores(axes: Axes, x: list, y: list) -> None:
    if x:
        axes.scatter(x, y, marker="D", color=_PAPER_COLOUR, zorder=3, label="the paper")
        axes.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
