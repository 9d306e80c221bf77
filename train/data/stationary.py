"""Generated windows of a phone lying on a table, which real recordings rarely hold."""

import numpy as np

from runtime.sensors import AXIS_COUNTS, GRAVITY_M_S2, SENSOR_TABLE, Recording, Samples
from runtime.simulate import sample_rotations
from runtime.spec import SignalSpec
from runtime.windowing.windower import cut_windows
from train.data.window_set import Batch

# One sample's deviation, from below the best sensors' to above the worst ones'. Any other sensor is absent.
_NOISE_RANGES = {
    "accelerometer": (2e-3, 0.18),
    "gyroscope": (2e-4, 0.025),
    "magnetometer": (0.02, 1.5),
    "pressure": (5e-4, 0.05),
}


def generate_stationary_batch(signal: SignalSpec, window_count: int, rng: np.random.Generator) -> Batch:
    """Return `window_count` windows of a phone at rest, each with a random orientation, rate and noise."""
    return Batch.from_windows(
        [cut_windows(_generate_recording(signal.window_s, rng), signal)[0] for _ in range(window_count)]
    )


def _generate_recording(duration_s: float, rng: np.random.Generator) -> Recording:
    rotation, rate_hz = sample_rotations(1, rng)[0], rng.choice([20, 25, 50, 100, 200])
    levels = {
        "accelerometer": GRAVITY_M_S2 * rotation[2],
        "gyroscope": rng.normal(size=3) * 10 ** rng.uniform(-4.5, -1.7),  # its bias
        "magnetometer": rng.uniform(25, 150) * rotation[0],
        "pressure": np.array([1000.0]),
    }
    sensors = {}
    for sensor, (lowest, highest) in _NOISE_RANGES.items():
        sensor_rate_hz = rng.choice([1, 5, 25]) if SENSOR_TABLE[sensor].is_held else rate_hz
        time_s = np.arange(round(duration_s * sensor_rate_hz) + 1) / sensor_rate_hz
        # Noisy sensors are the hard case, so they are sampled more often than log-uniformly.
        deviation = lowest + (highest - lowest) * rng.random() ** 2
        values = levels[sensor] + deviation * rng.normal(size=(len(time_s), AXIS_COUNTS[sensor]))
        step = deviation * rng.uniform(0.1, 3)  # the converter's resolution
        sensors[sensor] = Samples(time_s, np.round(values / step) * step)
    return Recording(sensors)
