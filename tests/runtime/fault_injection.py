"""Faults of real loggers, injected into a valid recording."""

import numpy as np

from runtime import Recording, Samples


def transform_sensor(recording, sensor, time=lambda time_s: time_s, values=lambda values: values):
    time_s, logged = recording.sensors[sensor]
    return Recording(recording.sensors | {sensor: Samples(time(time_s), values(logged))})


def scale_sensor(recording, sensor, factor):
    return transform_sensor(recording, sensor, values=lambda values: values * np.float32(factor))


def freeze_sensor(recording, sensor, from_s=0.0, until_s=np.inf):
    time_s, values = recording.sensors[sensor]
    during = (time_s >= from_s) & (time_s < until_s)
    return transform_sensor(recording, sensor, values=lambda _: np.where(during[:, None], values[during][0], values))


def transform_times(recording, stamp):
    return Recording({sensor: Samples(stamp(time_s), values) for sensor, (time_s, values) in recording.sensors.items()})


def stamp_on_arrival(time_s, arrivals_s, each_s=0.0):
    """Return the times in whole ms, if a batch arrives at each of `arrivals_s` and a sample takes `each_s`."""
    batch = np.searchsorted(arrivals_s, time_s - 1e-9)
    return np.round(arrivals_s[batch] + each_s * (np.arange(len(batch)) - np.searchsorted(batch, batch)), 3)


def draw_arrival_times_s(time_s):
    return np.cumsum(np.random.default_rng(0).uniform(0.05, 0.3, int(20 * time_s[-1])))


STAMPS = {
    "whole seconds": np.floor,
    "bursts": lambda time_s: stamp_on_arrival(time_s, np.arange(0, time_s[-1] + 1, 0.2)),
    "bursts while the clock ticks": lambda time_s: stamp_on_arrival(time_s, np.arange(0, time_s[-1] + 1, 0.2), 2e-4),
    "irregular bursts": lambda time_s: stamp_on_arrival(time_s, draw_arrival_times_s(time_s)),
    "stalls": lambda time_s: np.where(time_s % 7 > 6.4, np.ceil(time_s / 7) * 7, time_s),
}


def simulate_resting_phone(step_m_s2, noise_m_s2, offset_m_s2=0.0, duration_s=30):
    """Return a resting phone whose accelerometer rounds to `step_m_s2` and is then calibrated by `offset_m_s2`."""
    time_s = np.arange(50 * duration_s) / 50
    values = np.random.default_rng(0).normal([0.31, -0.12, 9.79], noise_m_s2, (len(time_s), 3))
    values = np.round(values / step_m_s2) * step_m_s2 + offset_m_s2
    return Recording({"accelerometer": Samples(time_s, values.astype(np.float32))})
