"""One sensor's samples to one window's grid.

Nothing here keeps state: a window depends on its own samples alone, whatever the hop, chunking or history.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from runtime.spec import SignalSpec


class Coverage(NamedTuple):
    """How a sensor's samples fill a window."""

    used: slice  # the samples to resample
    rate_hz: float  # 0 if there is a gap, which makes the sensor absent
    reaches_edges: bool  # no more than two intervals are missing at either end
    unbroken_until_s: float  # a window that avoids the first gap starts after this time


def measure_coverage(time_s: np.ndarray, start_s: float, signal: SignalSpec, is_held: bool) -> Coverage:
    """Return how rising `time_s` cover the window at `start_s`. With `is_held`, a gap may last `max_hold_s`."""
    end_s = start_s + signal.window_s
    first, stop = int(time_s.searchsorted(start_s)), int(time_s.searchsorted(end_s, "right"))
    if stop - first < (1 if is_held else 2):
        return Coverage(slice(0), 0.0, False, start_s)
    first_s, last_s = time_s.item(first), time_s.item(stop - 1)
    lead_s, tail_s = first_s - start_s, end_s - last_s
    step_in_s = first_s - time_s.item(first - 1) if first else math.inf
    step_out_s = time_s.item(stop) - last_s if stop < len(time_s) else math.inf
    intervals_s = time_s[first + 1 : stop] - time_s[first : stop - 1]
    longest_s = intervals_s.item(intervals_s.argmax()) if len(intervals_s) else 0.0

    gap_s = signal.max_hold_s if is_held else signal.gap_s
    if not is_held and max(longest_s, step_in_s, step_out_s) > gap_s:  # else the median cannot matter
        gap_s = min(max(gap_s, signal.gap_intervals * get_median(intervals_s)), signal.max_hold_s)
    if lead_s > gap_s:
        return Coverage(slice(0), 0.0, False, start_s)
    if longest_s > gap_s:
        return Coverage(slice(0), 0.0, False, time_s.item(first + int((intervals_s > gap_s).argmax())))
    if tail_s > gap_s:
        return Coverage(slice(0), 0.0, False, last_s)

    interval_s = (last_s - first_s) / len(intervals_s) if len(intervals_s) else signal.window_s
    reaches_start = step_in_s <= gap_s or lead_s <= 2 * interval_s
    reaches_end = step_out_s <= gap_s or tail_s <= 2 * interval_s
    used = slice(first - 1 if step_in_s <= gap_s else first, stop)
    return Coverage(used, 1 / interval_s, reaches_start and reaches_end, last_s if reaches_start else start_s)


def resample_sensor(
    offset_s: np.ndarray, values: np.ndarray, rate_hz: float, signal: SignalSpec, out: np.ndarray
) -> None:
    """Write (axes, samples) `values`, timed from the window's start, onto the (axes, grid) `out`.

    A sensor faster than the grid is interpolated to a multiple of its rate, and filtered on the way down.
    """
    factor = 1
    if rate_hz > signal.filter_above_hz:
        factor = min(max(2, round(rate_hz / signal.rate_hz)), 32)
    grid_s, taps = _make_grid_and_taps(
        factor, out.shape[1], signal.rate_hz, signal.filter_cutoff_hz, signal.filter_half_width_s
    )
    for axis in range(len(values)):
        on_grid = np.interp(grid_s, offset_s, values[axis])
        out[axis] = on_grid if factor == 1 else np.convolve(on_grid, taps, "valid")[::factor]


def remove_gravity(acceleration: np.ndarray, signal: SignalSpec) -> np.ndarray:
    """Return (..., grid) `acceleration` minus its centred moving average, which narrows at the window's edges."""
    first, stop, weights = _make_moving_bounds(signal.sample_count, round(signal.gravity_span_s * signal.rate_hz / 2))
    sums = np.zeros((*acceleration.shape[:-1], len(weights) + 1))
    acceleration.cumsum(axis=-1, out=sums[..., 1:])
    return acceleration - (sums.take(stop, axis=-1) - sums.take(first, axis=-1)) * weights


def get_median(values: np.ndarray) -> float:
    """Return the median of `values`, faster than np.median, whose first call also imports masked arrays."""
    ordered = np.sort(values)
    return (ordered.item((len(values) - 1) // 2) + ordered.item(len(values) // 2)) / 2


@lru_cache
def _make_grid_and_taps(
    factor: int, sample_count: int, rate_hz: float, cutoff_hz: float, half_width_s: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the grid oversampled by `factor`, with a margin for the filter, and a Hann-windowed sinc of unit gain."""
    fine_rate_hz = rate_hz * factor
    margin = round(half_width_s * fine_rate_hz) if factor > 1 else 0
    grid_s = np.arange(-margin, (sample_count - 1) * factor + margin + 1) / fine_rate_hz
    taps = np.sinc(2 * cutoff_hz * np.arange(-margin, margin + 1) / fine_rate_hz) * np.hanning(2 * margin + 1)
    return grid_s, taps / taps.sum()


@lru_cache
def _make_moving_bounds(sample_count: int, half_span: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    centre = np.arange(sample_count)
    first, stop = np.maximum(centre - half_span, 0), np.minimum(centre + half_span + 1, sample_count)
    return first, stop, 1 / (stop - first)
