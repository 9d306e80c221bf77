"""How quickly and how steadily the smoother follows changes, on trips spliced from recordings of one group."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from runtime.spec import UNKNOWN
from train.data.modes import OTHER
from train.scoring.smoothed import Predicted

_MIN_LEG_S = 30.0


class Transitions(NamedTuple):
    median_delay_s: float | None  # None if over half of the changes are never detected
    false_changes_per_hour: float
    change_count: int


def measure_transitions(parts: Sequence[Predicted]) -> Transitions | None:
    """Return the delays and false changes on the spliced trips of `parts`; None if no trip changes family.

    A delay runs from a splice to the end of the first window in the new family. A false change is one into a family
    that is not the recording's, so real walking inside a bus recording counts as one.
    """
    delays_s, false_count, total_s = [], 0, 0.0
    for part in parts:
        window_s, true_families = part.spec.signal.window_s, part.get_true_families()
        for trip in _splice_trips(part):
            true = true_families[trip]
            splices = np.flatnonzero(true[1:] != true[:-1]) + 1
            if not len(splices):
                continue
            predicted = np.array([step.family for step in part.smooth(trip, np.arange(len(trip)) * window_s)])
            for first, stop in zip(splices, [*splices[1:], len(trip)], strict=True):
                is_correct = predicted[first:stop] == true[first]
                delays_s.append((is_correct.argmax() + 1) * window_s if is_correct.any() else np.inf)
            is_known = ~np.isin(predicted, (UNKNOWN, OTHER))
            predicted, true = predicted[is_known], true[is_known]
            false_count += int(np.sum((predicted[1:] != predicted[:-1]) & (predicted[1:] != true[1:])))
            total_s += len(trip) * window_s
    if not delays_s:
        return None
    median_s = float(np.median(delays_s))
    return Transitions(median_s if np.isfinite(median_s) else None, false_count * 3600 / total_s, len(delays_s))


def _splice_trips(part: Predicted) -> Iterator[np.ndarray]:
    """Yield, for each group, the window indices of its recordings in a random order."""
    groups, is_travel = part.windows.groups(), part.get_true_modes() != OTHER
    legs_by_group: dict[int, list[np.ndarray]] = {}
    for recording in part.split_recordings():
        leg = recording[is_travel[recording]]
        if len(leg) * part.spec.signal.window_s >= _MIN_LEG_S:
            legs_by_group.setdefault(groups[leg[0]], []).append(leg)
    rng = np.random.default_rng(0)
    for legs in legs_by_group.values():
        yield np.concatenate([legs[index] for index in rng.permutation(len(legs))])
