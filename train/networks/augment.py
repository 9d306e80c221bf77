"""Label-preserving augmentations that imitate other phones. Each changes a batch in place."""

import numpy as np
from scipy.fft import dct, idct

from runtime.sensors import AXIS_COUNTS, get_channel_slices
from runtime.simulate import sample_rotations
from runtime.spec import SignalSpec
from train.data.stationary import generate_stationary_batch
from train.data.window_set import Batch, WindowSet

# These change slowly, and hardly depend on how the phone is carried.
ENVIRONMENT_SENSORS = ("magnetometer", "pressure")
_DROP_PROBABILITIES = {"gyroscope": 0.2, "magnetometer": 0.3, "pressure": 0.5}
# The standard deviation of a sample's noise, from the best sensors to cheap ones.
_NOISE_RANGES = {
    "accelerometer": (3e-3, 0.05),
    "linear_acceleration": (3e-3, 0.05),
    "gyroscope": (3e-4, 6e-3),
    "magnetometer": (0.05, 1.2),
    "pressure": (2e-3, 0.04),
}
_SLOW_RATES_HZ = (15, 70)


def compute_balanced_weights(windows: WindowSet) -> np.ndarray:
    """Return each window's sampling weight: equal by label, and within one, by the square root of a group's size."""
    _, source, sizes = np.unique(
        windows.groups() * len(windows.labels) + windows.label, return_inverse=True, return_counts=True
    )
    weights = sizes[source] ** -0.5
    return weights / np.bincount(windows.label, weights)[windows.label]


class SensorImputer:
    """Copies a missing environment sensor from a window of the same label, so that presence reveals no label."""

    def __init__(self, windows: WindowSet) -> None:
        """`windows` may be too slow to train on, since these sensors need only a few samples a second."""
        self._sources = {sensor: windows.subset(windows.has(sensor)) for sensor in ENVIRONMENT_SENSORS}
        self._cumulative = {}
        for sensor, sources in self._sources.items():
            if len(sources):
                # A label without any recording of the sensor samples from all the others.
                is_same_label = sources.label == np.arange(len(windows.labels))[:, None]
                probabilities = np.cumsum(
                    compute_balanced_weights(sources) * (is_same_label | ~is_same_label.any(axis=1, keepdims=True)),
                    axis=1,
                )
                self._cumulative[sensor] = probabilities / probabilities[:, -1:]

    def impute(self, batch: Batch, labels: np.ndarray, sensors: tuple[str, ...], rng: np.random.Generator) -> None:
        for index, (sensor, channels) in enumerate(get_channel_slices(sensors).items()):
            rows = np.flatnonzero(batch.present[:, index] == 0)
            if sensor in self._cumulative and len(rows):
                indices = [
                    self._cumulative[sensor][label].searchsorted(rng.random(), "right") for label in labels[rows]
                ]
                batch.window[rows, :, channels] = self._sources[sensor].batch(np.array(indices), (sensor,)).window
                batch.present[rows, index] = 1


def augment(
    batch: Batch,
    synthetic_rows: np.ndarray,
    signal: SignalSpec,
    rng: np.random.Generator,
    drop_probabilities: dict[str, float] = _DROP_PROBABILITIES,
) -> None:
    """Replace `synthetic_rows` with synthetic stationary windows, then rotate each window and drop sensors."""
    if len(synthetic_rows):
        synthetic = generate_stationary_batch(signal, len(synthetic_rows), rng)
        batch.window[synthetic_rows], batch.present[synthetic_rows] = synthetic
    _rotate_sensors(batch, signal.sensors, rng)
    _drop_sensors(batch, signal.sensors, drop_probabilities, rng)


def vary_phones(batch: Batch, signal: SignalSpec, rng: np.random.Generator) -> None:
    """Apply a random frequency response, sensor noise and a slower sensor's low-pass filter to `batch`."""
    count, sample_count, _ = batch.window.shape
    # A DCT, since filtering with an FFT would wrap a window's end around to its start.
    frequency_hz = np.maximum(np.fft.rfftfreq(2 * sample_count, 1 / signal.rate_hz)[:-1], 0.1)
    rate_hz = _sample_log_uniform(_SLOW_RATES_HZ, (count, 1), rng)
    low_pass = np.where(rng.random((count, 1)) < 0.4, np.sinc(frequency_hz / rate_hz) ** 2, 1)
    mount_gains = _sample_log_gains(count, frequency_hz, rng)
    for index, (sensor, channels) in enumerate(get_channel_slices(signal.sensors).items()):
        rows = np.flatnonzero(batch.present[:, index])
        values = batch.window[rows, :, channels]
        mean = values.mean(axis=1, keepdims=True, dtype=np.float64)
        values = (values - mean).astype(np.float32)
        deviation = _sample_log_uniform(_NOISE_RANGES.get(sensor, (1e-9, 1e-9)), (len(rows), 1, 1), rng)
        noise = deviation.astype(np.float32) * rng.standard_normal(values.shape, np.float32)
        if sensor in ENVIRONMENT_SENSORS:
            values = values * np.exp(0.3 * rng.normal(size=(len(rows), 1, 1))) + noise
        else:
            # Below 1 Hz, rotation and acceleration are coupled and share a gain; above it they differ.
            gyroscope_weight = 0.6 * np.clip(frequency_hz - 1, 0, 1)
            gyroscope_gains = (
                gyroscope_weight * _sample_log_gains(len(rows), frequency_hz, rng) if sensor == "gyroscope" else 0
            )
            spectrum = dct(values, axis=1)
            spectrum *= np.exp(mount_gains[rows] + gyroscope_gains)[..., None].astype(np.float32)
            spectrum += dct(noise, axis=1)
            values = idct(spectrum * low_pass[rows, :, None].astype(np.float32), axis=1)
        batch.window[rows, :, channels] = mean + values


def _sample_log_uniform(bounds: tuple[float, float], shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    return np.exp(rng.uniform(np.log(bounds[0]), np.log(bounds[1]), shape))


def _sample_log_gains(count: int, frequency_hz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return (count, frequencies) smooth random log gains, which grow with frequency as a mount's resonances do."""
    octaves, onset = np.log(frequency_hz), np.minimum(frequency_hz / 4, 1) / 2
    tilt = np.maximum(octaves - np.log(2), 0) / 2
    shapes = [np.full_like(octaves, 0.7), tilt, onset * np.sin(2 * octaves), onset * np.cos(3 * octaves)]
    return 0.22 * rng.normal(size=(count, len(shapes))) @ shapes


def _rotate_sensors(batch: Batch, sensors: tuple[str, ...], rng: np.random.Generator) -> None:
    """Apply one random rotation per window to the three-axis `sensors`."""
    rotations = sample_rotations(len(batch.window), rng).astype(np.float32)
    for sensor, channels in get_channel_slices(sensors).items():
        if AXIS_COUNTS[sensor] == 3:
            batch.window[..., channels] = batch.window[..., channels] @ rotations


def _drop_sensors(
    batch: Batch, sensors: tuple[str, ...], probabilities: dict[str, float], rng: np.random.Generator
) -> None:
    """Zero each sensor with its entry in `probabilities`, except the only acceleration sensor."""
    for index, (sensor, channels) in enumerate(get_channel_slices(sensors).items()):
        is_required = sensor == "accelerometer" and "linear_acceleration" not in sensors
        dropped = rng.random(len(batch.window)) < (0.0 if is_required else probabilities.get(sensor, 0.0))
        batch.present[dropped, index] = 0
        batch.window[dropped, :, channels] = 0
