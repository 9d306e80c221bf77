"""The result of `evaluate`, and the tables of it that the terminal and the page share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from train.data.window_set import WindowSet
from train.scoring.legs import LegMetrics
from train.scoring.overlap import describe_overlap
from train.scoring.summary import Evaluation


@dataclass(frozen=True)
class ModelScores:
    model: str
    seen_share: float | None  # of the windows, known to be from its training recordings; None for an exported file
    windows: Evaluation
    legs: LegMetrics | None  # if the data has legs
    data: dict[str, Any] = field(default_factory=dict)  # from `describe_data`
    run: dict[str, Any] = field(default_factory=dict)  # the options and scores of training, if a checkpoint has them

    @property
    def split(self) -> str:
        """What is known about the overlap of the data with the model's training data."""
        return describe_overlap(self.seen_share)

    def to_document(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return {
            "model": self.model,
            "split": self.split,
            "seen_share": self.seen_share,
            **self.windows.to_document(),
            "legs": self.legs and self.legs.to_document(),
            "data": self.data,
            "run": self.run,
        }


def describe_data(path: str, windows: WindowSet) -> dict[str, Any]:
    """Return the folds, sensors, range of sample rates and skipped files of `windows`, which were read from `path`."""
    folds = {windows.origins[index].fold for index in np.unique(windows.origin)}
    return {
        "path": path,
        "folds": sorted(fold for fold in folds if fold is not None),
        "sensors": [sensor for sensor in windows.sensors if windows.has(sensor).any()],
        "rate_range_hz": [float(windows.rate_hz.min()), float(windows.rate_hz.max())],
        "skipped": dict(windows.skipped),
    }


def format_data(data: dict[str, Any]) -> str:
    """Return the result of `describe_data` as one sentence."""
    rates = " to ".join(dict.fromkeys(f"{rate_hz:.0f}" for rate_hz in data["rate_range_hz"]))
    return (
        f"Data: {data['path']}; folds: {', '.join(map(str, data['folds'])) or 'none'}; "
        f"sensors: {', '.join(data['sensors'])}; rate: {rates} Hz; skipped files: {len(data['skipped']):,}."
    )


def format_comparison(results: Sequence[ModelScores]) -> list[list[str]]:
    """Return a header row and a row for each metric, with a column for each of `results`."""
    columns = [_format_metrics(result) for result in results]
    options = [result.run.get("options", {}) for result in results]
    for name in dict.fromkeys(name for run_options in options for name in run_options):
        if len({str(run_options.get(name)) for run_options in options if run_options}) > 1:
            for column, run_options in zip(columns, options, strict=True):
                if run_options.get(name) is not None:
                    column[f"trained with {name}"] = str(run_options[name])
    names = dict.fromkeys(name for column in columns for name in column)
    rows = [[name, *(column.get(name, "-") for column in columns)] for name in names]
    return [["figure", *(result.model for result in results)], *rows]


def describe_mismatch(results: Sequence[ModelScores]) -> str | None:
    """Return a warning if `results` are not all scored on the same windows."""
    answers = [result.windows.answers for result in results]
    if len({frozenset(zip(one.recording, one.start_s.round(2).tolist(), strict=True)) for one in answers}) == 1:
        return None
    return (
        "Warning: the models are scored on different windows, because their labels, sensors, lowest rates or window "
        "lengths differ. --labels and --folds narrow the data to what they share."
    )


def _format_metrics(result: ModelScores) -> dict[str, str]:
    scores = result.windows.scores["window"]
    per_mode = zip(scores.labels, scores.f1, scores.support, strict=True)
    metrics = {
        "accuracy, window, %": 100 * scores.accuracy,
        **result.windows.headlines(),
        **{f"F1 of {label}, window": 100 * f1 for label, f1, window_count in per_mode if window_count},
        **({"macro-F1 by time, legs": 100 * result.legs.decoded.macro_f1} if result.legs else {}),
    }
    return {
        "windows": f"{scores.support.sum():,}",
        "seen in training, %": "unknown" if result.seen_share is None else f"{100 * result.seen_share:.0f}",
        **{name: "never" if value is None else f"{value:.1f}" for name, value in metrics.items()},
    }
