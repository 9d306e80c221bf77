"""How well found legs match true ones."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple

from runtime.spec import UNKNOWN

Span = tuple[float, float, str]  # start_s, end_s, mode
_TOUCHING_S = 5.0  # true legs that are further apart have no known boundary between them


class LegScores(NamedTuple):
    true_leg_count: int
    legs_per_true_leg: float
    boundary_count: int
    missed_boundary_count: int
    median_boundary_error_s: float | None  # a missed boundary counts as infinite; None if half are missed
    median_lateness_s: float | None  # of the boundaries that were found; negative is early
    macro_f1: float  # by time, over the modes of the true legs, from 0 to 1
    f1_by_mode: dict[str, float]


def score_legs(recordings: Iterable[tuple[Sequence[Span], Sequence[Span]]]) -> LegScores:
    """Return the pooled scores of the (true, found) legs in `recordings`, which must have a true leg and no overlaps.

    Time outside the true legs, or in one of `unknown`, is not scored. A true boundary takes the nearest found one
    between the middles of its two legs, so that none is taken twice.
    """
    true_s: dict[str, float] = defaultdict(float)
    found_s: dict[str, float] = defaultdict(float)
    correct_s: dict[str, float] = defaultdict(float)
    true_count, found_count = 0, 0
    lateness_s: list[float] = []
    for true_spans, found_spans in recordings:
        true = join_spans(sorted(span for span in true_spans if span[2] != UNKNOWN))
        found = sorted(found_spans)
        starts_s, ends_s = [span[0] for span in found], [span[1] for span in found]
        scored: set[int] = set()
        for start_s, end_s, mode in true:
            true_s[mode] += end_s - start_s
            for index in range(bisect_right(ends_s, start_s), bisect_left(starts_s, end_s)):
                overlap_s = min(end_s, ends_s[index]) - max(start_s, starts_s[index])
                found_s[found[index][2]] += overlap_s
                correct_s[mode] += overlap_s * (found[index][2] == mode)
                if overlap_s > min(_TOUCHING_S, (ends_s[index] - starts_s[index]) / 2):
                    scored.add(index)
        true_count, found_count = true_count + len(true), found_count + len(scored)
        lateness_s += _measure_lateness_s(true, starts_s[1:])
    f1_by_mode = {mode: 2 * correct_s[mode] / (true_s[mode] + found_s[mode]) for mode in true_s}
    matched_s = list(filter(math.isfinite, lateness_s))
    error_s = median(map(abs, lateness_s)) if lateness_s else math.inf
    return LegScores(
        true_leg_count=true_count,
        legs_per_true_leg=found_count / true_count,
        boundary_count=len(lateness_s),
        missed_boundary_count=len(lateness_s) - len(matched_s),
        median_boundary_error_s=error_s if math.isfinite(error_s) else None,
        median_lateness_s=median(matched_s) if matched_s else None,
        macro_f1=fmean(f1_by_mode.values()),
        f1_by_mode=f1_by_mode,
    )


def join_spans(spans: Iterable[Span]) -> list[Span]:
    """Return `spans` with neighbours of one mode joined, which turns smoothed windows into live legs."""
    joined: list[Span] = []
    for start_s, end_s, mode in spans:
        if joined and joined[-1][2] == mode and start_s <= joined[-1][1] + _TOUCHING_S:
            joined[-1] = (joined[-1][0], end_s, mode)
        else:
            joined.append((max(start_s, joined[-1][1]) if joined else start_s, end_s, mode))
    return joined


def _measure_lateness_s(true: list[Span], found_s: list[float]) -> Iterator[float]:
    for before, after in pairwise(true):
        if after[0] <= before[1] + _TOUCHING_S:
            boundary_s = (before[1] + after[0]) / 2
            near_s = found_s[bisect_left(found_s, fmean(before[:2])) : bisect_left(found_s, fmean(after[:2]))]
            yield min((time_s - boundary_s for time_s in near_s), key=abs, default=math.inf)
