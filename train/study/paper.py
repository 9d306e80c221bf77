"""The scores that the paper reports, in per cent, to print beside ours. `paper.csv` names the table of each."""

import csv
from functools import cache
from pathlib import Path
from statistics import mean

from train.data.modes import PAPER_MODES

# Its text gives these; the other accuracies are only plotted.
_ACCURACIES = {
    "SHL": {"rf": 77.23, "tcmh": 90.25, "heads-1": 88.50, "heads-12": 87.20},
    "HTC": {"rf": 82.27, "tcmh": 89.55, "heads-1": 88.05, "heads-12": 88.00},
}


def get_paper_accuracy(data_set: str | None, row: str) -> float | None:
    return _ACCURACIES.get(data_set or "", {}).get(row)


def get_paper_scores(data_set: str | None, row: str, metric: str) -> dict[str, float]:
    """Return `metric` (precision, recall or f1) by mode, or {} if the paper has none for `row`."""
    return _load_paper_scores().get((data_set, row, metric), {})


def get_paper_macro_f1(data_set: str | None, row: str) -> float | None:
    per_mode = get_paper_scores(data_set, row, "f1")
    return mean(per_mode.values()) if per_mode else None


@cache
def _load_paper_scores() -> dict[tuple, dict[str, float]]:
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8", newline="") as file:
        return {
            (line["data_set"], line["row"], line["metric"]): {mode: float(line[mode]) for mode in PAPER_MODES}
            for line in csv.DictReader(file)
        }
