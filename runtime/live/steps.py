"""Interleaving of several sensors' samples in short time steps."""

from collections.abc import Iterator

from runtime.sensors import Samples
from runtime.windowing.interleave import split_at_clock_resets


def split_into_time_steps(sensors: dict[str, Samples], step_s: float) -> Iterator[tuple[float, dict[str, Samples]]]:
    """Yield the end time and samples of each non-empty interval of `step_s` in `sensors`."""
    for segment in split_at_clock_resets(sensors):
        start_indices = dict.fromkeys(segment, 0)
        while start_indices:
            end_s = step_s + min(segment[sensor][1].item(start) for sensor, start in start_indices.items())
            step = {}
            for sensor, start in list(start_indices.items()):
                samples, watermark_s = segment[sensor]
                stop = start_indices[sensor] = int(watermark_s.searchsorted(end_s, "right"))
                if stop > start:
                    step[sensor] = Samples(samples.time_s[start:stop], samples.values[start:stop])
                if stop == len(watermark_s):
                    del start_indices[sensor]
            yield end_s, step
