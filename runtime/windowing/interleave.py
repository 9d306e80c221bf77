"""A whole recording, interleaved in slices of time as a live source would deliver it."""

import math
from collections.abc import Iterator
from itertools import zip_longest

import numpy as np

from runtime.sensors import ACCELERATION_SENSORS, ChunkedRecording, Samples
from runtime.windowing.buffer import JUMP_S

WatermarkedSamples = tuple[Samples, np.ndarray]  # samples, and for each a non-decreasing time


def find_other_clocks(recording: ChunkedRecording, min_span_s: float) -> dict[str, str]:
    """Return each sensor whose times never overlap `min_span_s` or more of acceleration, with that reference sensor."""
    spans_s: dict[str, tuple[float, float]] = {}
    for chunk in recording.pieces():
        for sensor, (time_s, _) in chunk.items():
            first_s, last_s = spans_s.get(sensor, (math.inf, -math.inf))
            first_s, last_s = np.fmin.reduce(time_s, initial=first_s), np.fmax.reduce(time_s, initial=last_s)
            if first_s <= last_s:
                spans_s[sensor] = (float(first_s), float(last_s))
    for reference in ACCELERATION_SENSORS:
        from_s, until_s = spans_s.get(reference, (0, 0))
        if until_s - from_s >= min_span_s:
            return {
                sensor: reference
                for sensor, (first_s, last_s) in spans_s.items()
                if first_s > until_s or last_s < from_s
            }
    return {}


def split_at_clock_resets(sensors: dict[str, Samples]) -> Iterator[dict[str, WatermarkedSamples]]:
    """Yield the segments of `sensors` between backward jumps of the clock; nearly always there is one."""
    segments = [list(_split_sensor_at_resets(samples)) for samples in sensors.values()]
    for together in zip_longest(*segments):
        yield {sensor: part for sensor, part in zip(sensors, together, strict=True) if part is not None}


def iterate_time_slices(segment: dict[str, WatermarkedSamples], max_samples: int) -> Iterator[dict[str, Samples]]:
    """Yield slices of `segment` that end at one time for all sensors, with up to `max_samples` of each."""
    firsts = dict.fromkeys(segment, 0)
    while firsts:
        watermarks_s = {sensor: segment[sensor][1][first : first + max_samples] for sensor, first in firsts.items()}
        until_s = min(
            (watermark_s[-1] for watermark_s in watermarks_s.values() if len(watermark_s) == max_samples),
            default=np.inf,
        )
        chunk = {}
        for sensor, watermark_s in watermarks_s.items():
            samples, first = segment[sensor][0], firsts[sensor]
            stop = firsts[sensor] = first + int(watermark_s.searchsorted(until_s, "right"))
            chunk[sensor] = Samples(samples.time_s[first:stop], samples.values[first:stop])
            if stop == len(samples.time_s):
                del firsts[sensor]
        yield chunk


def _split_sensor_at_resets(samples: Samples) -> Iterator[WatermarkedSamples]:
    time_s = samples.time_s
    if len(time_s) > 1 and (time_s[1:] >= time_s[:-1]).all():
        yield samples, time_s
        return
    timed = np.isfinite(time_s)
    if not timed.any():
        return
    # A sample without a time takes that of the one before it.
    time_s = time_s[np.maximum.accumulate(np.where(timed, np.arange(len(timed)), timed.argmax()))]
    # The median of three neighbours ignores one outlier but follows a real jump.
    padded_s = np.concatenate([[-np.inf], time_s, time_s[-1:]])
    median_s = np.sort([padded_s[:-2], time_s, padded_s[2:]], axis=0)[1]
    resets = np.flatnonzero(np.diff(median_s) < -JUMP_S) + 1
    for first, stop in zip([0, *resets], [*resets, len(time_s)], strict=True):
        part = Samples(samples.time_s[first:stop], samples.values[first:stop])
        yield part, np.maximum.accumulate(median_s[first:stop])
