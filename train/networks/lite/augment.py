"""Augmentations that imitate other people and ways to carry a phone. Each changes `rows` of a batch in place."""

import numpy as np

from runtime.sensors import DEFAULT_SENSORS, get_channel_slices
from train.data.window_set import Batch

TOTAL, LINEAR, ROTATION, FIELD, PRESSURE = get_channel_slices(DEFAULT_SENSORS).values()
HAS_TOTAL, HAS_MOTION, HAS_GYROSCOPE, HAS_FIELD, HAS_PRESSURE = range(len(DEFAULT_SENSORS))
_MOTION = slice(TOTAL.start, ROTATION.stop)
_TILT_PART_COUNT = 20
_STEP_RATES_HZ = np.arange(1.3, 2.5, 0.05)


def change_pace(batch: Batch, speeds: np.ndarray) -> None:
    """Resample each window of `batch` by its factor in `speeds`, about its middle, with reflection at the ends."""
    count, size, _ = batch.window.shape
    last = size - 1
    positions = last - np.abs(last - np.abs(speeds[:, None] * (np.arange(size) - last / 2) + last / 2))
    before = np.minimum(positions.astype(int), last - 1)
    samples, flat = batch.window.reshape(count * size, -1), before + size * np.arange(count)[:, None]
    left, right = samples.take(flat, axis=0), samples.take(flat + 1, axis=0)
    batch.window[:] = left + (right - left) * (positions - before).astype(np.float32)[..., None]
    batch.window[..., ROTATION] *= speeds.astype(np.float32)[:, None, None]


def attenuate_motion(batch: Batch, rows: np.ndarray, rng: np.random.Generator) -> None:
    """Scale down the motion of `rows`, as in a slow walk or a hand that cushions the steps."""
    motion = batch.window[rows, :, _MOTION]
    mean = motion.mean(axis=1, keepdims=True)
    batch.window[rows, :, _MOTION] = mean + (motion - mean) * np.exp(-rng.uniform(0, 0.8, (len(rows), 1, 1)))


def add_handling(batch: Batch, rows: np.ndarray, hands: Batch, rng: np.random.Generator) -> None:
    """Add to `rows` the motion of `hands`, phones handled at rest, rotated so that both have the same vertical."""
    turn = _sample_bases(hands.window[..., TOTAL], rng).transpose(0, 2, 1) @ _sample_bases(
        batch.window[rows, :, TOTAL], rng
    )
    turn *= np.exp(rng.normal(-0.2, 0.4, (len(rows), 1, 1)))
    hands.window[..., TOTAL] -= hands.window[..., TOTAL].mean(axis=1, keepdims=True)
    for channels in (TOTAL, LINEAR, ROTATION):
        batch.window[rows, :, channels] += hands.window[..., channels] @ turn
    batch.present[rows, HAS_GYROSCOPE] *= hands.present[:, HAS_GYROSCOPE]


def compute_tilt_rates_rad_s(batch: Batch) -> np.ndarray:
    """Return how fast each phone tilts, apart from vibration. A vehicle turns it only about the vertical."""
    count = len(batch.window)
    turns = batch.window[..., ROTATION].reshape(count, _TILT_PART_COUNT, -1, 3).mean(axis=2)
    up = batch.window[..., TOTAL].mean(axis=1, keepdims=True) + 1e-6
    tilts = np.cross(turns, up / np.linalg.norm(up, axis=2, keepdims=True))
    return np.sqrt(np.square(tilts).sum(axis=2).mean(axis=1))


def swing_arm(batch: Batch, rows: np.ndarray, rate_hz: float, rng: np.random.Generator) -> None:
    """Add to `rows` the motion of a pendulum that swings once in two steps."""
    total = batch.window[rows, :, TOTAL]
    time_s = np.arange(total.shape[1]) / rate_hz
    norm = np.linalg.norm(total, axis=2)
    rhythm = np.abs((norm - norm.mean(axis=1, keepdims=True)) @ np.exp(2j * np.pi * np.outer(time_s, _STEP_RATES_HZ)))
    swing_rad_s = np.pi * _STEP_RATES_HZ[rhythm.argmax(axis=1), None]
    reach_rad, arm_m, start_rad = (
        rng.uniform(low, high, (len(rows), 1)) for low, high in ((0.1, 0.6), (0.4, 0.7), (0, 2 * np.pi))
    )
    phase = swing_rad_s * time_s + start_rad
    angle, turn_rad_s = reach_rad * np.sin(phase), reach_rad * swing_rad_s * np.cos(phase)
    bases = _sample_bases(total, rng)
    up, _, ahead = np.moveaxis(total @ bases.transpose(0, 2, 1), 2, 0)
    along_arm = up * np.cos(angle) + ahead * np.sin(angle) + arm_m * turn_rad_s**2
    across_arm = ahead * np.cos(angle) - up * np.sin(angle) + arm_m * swing_rad_s**2 * angle
    change = np.stack([along_arm - up, across_arm - ahead], axis=2) @ bases[:, ::2]
    batch.window[rows, :, TOTAL] += change
    batch.window[rows, :, LINEAR] += change
    batch.window[rows, :, ROTATION] += turn_rad_s[..., None] * bases[:, 1:2]


def add_hum(batch: Batch, rows: np.ndarray, rate_hz: float, rng: np.random.Generator) -> None:
    """Add to `rows` the field of mains wiring or a motor, which a magnetometer aliases to a low frequency."""
    size, shape = batch.window.shape[1], (len(rows), 1, 1)
    cycles = 10 ** rng.uniform(-1.2, 0.5, shape) * np.arange(size)[:, None] / rate_hz + rng.random(shape)
    amplitudes_ut = 10 ** rng.uniform(-0.5, 1.3, shape) * rng.normal(size=(len(rows), 1, 3))
    batch.window[rows, :, FIELD] += amplitudes_ut * np.sin(2 * np.pi * cycles)


def poll_slowly(batch: Batch, rows: np.ndarray, step: int) -> None:
    """Keep every `step`th sample of `rows` with no filter, as an app that polls does, and interpolate linearly."""
    size = batch.window.shape[1]
    kept = np.arange(0, size + step, step)
    lines = np.maximum(1 - np.abs(np.arange(size)[:, None] - kept) / step, 0).astype(np.float32)
    samples = batch.window[rows][:, np.minimum(kept, size - 1)]
    batch.window[rows] = samples[:, :1] + lines @ (samples - samples[:, :1])


def _sample_bases(total: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return (windows, 3, 3): up, a random horizontal direction, and the third at right angles to both."""
    up = total.mean(axis=1) + 1e-6
    side = np.cross(up, rng.normal(size=up.shape))
    bases = np.stack([up, side, np.cross(side, up)], axis=1)
    return (bases / np.linalg.norm(bases, axis=2, keepdims=True)).astype(np.float32)
