"""A recording as a phone with fewer sensors or another sample rate would have made it."""

from dataclasses import replace
from functools import partial

import numpy as np

from runtime.sensors import ACCELERATION_SENSORS, DEFAULT_SENSORS, SENSOR_TABLE, Recording, Samples
from runtime.spec import SignalSpec

# The motion sensors that a phone has as hardware. Linear acceleration is computed from them.
THREE_SENSORS = tuple(
    sensor for sensor in DEFAULT_SENSORS if sensor not in ACCELERATION_SENSORS[1:] and not SENSOR_TABLE[sensor].is_held
)


def degrade(recording: Recording, sensors: tuple[str, ...] = (), rate_hz: float | None = None) -> Recording:
    """Return `recording` with only `sensors`, if any are given, and at `rate_hz`, if that is given."""
    kept = {sensor: samples for sensor, samples in recording.sensors.items() if not sensors or sensor in sensors}
    if rate_hz:
        kept = {sensor: _resample_points(samples, rate_hz) for sensor, samples in kept.items()}
    return replace(recording, sensors=kept)


CONDITIONS = {
    f"{THREE_SENSORS[0]} alone": partial(degrade, sensors=THREE_SENSORS[:1]),
    **{", ".join(sensors): partial(degrade, sensors=sensors) for sensors in (THREE_SENSORS[:2], THREE_SENSORS)},
    **{f"{rate_hz} Hz": partial(degrade, rate_hz=rate_hz) for rate_hz in (25, 50, 100, 200)},
}


def _resample_points(samples: Samples, rate_hz: float) -> Samples:
    """Return `samples` at `rate_hz` with no filter, as from a polled sensor. Gaps and slow sensors are unchanged."""
    time_s, first_indices = np.unique(samples.time_s[np.isfinite(samples.time_s)], return_index=True)
    intervals_s, limits = np.diff(time_s), SignalSpec()
    if not len(intervals_s) or np.median(intervals_s) > 1 / min(limits.min_rate_hz, rate_hz):
        return samples
    segments = np.split(time_s, np.flatnonzero(intervals_s > limits.gap_s) + 1)
    grid_s = np.concatenate([np.arange(segment[0], segment[-1], 1 / rate_hz) for segment in segments])
    values = samples.values[np.isfinite(samples.time_s)][first_indices]
    return Samples(grid_s, np.column_stack([np.interp(grid_s, time_s, axis) for axis in values.T]))
