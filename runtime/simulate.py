"""Simulated trips, from rest to a sprint. They prove plumbing and exercise a model's range, never its accuracy.

python -m runtime.simulate trip.npz
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from runtime.console import handle_user_errors, log_message
from runtime.files import check_output, write_atomically
from runtime.sensors import DEFAULT_SENSORS, GRAVITY_M_S2, Recording, Samples


class Motion(NamedTuple):
    """RMS amplitudes of a mode's motion, near those of real recordings."""

    cadence_hz: float
    stride_m_s2: float
    sway_m_s2: float
    vibration_hz: float
    vibration_m_s2: float
    turn_rad_s: float
    field_change_ut: float


MOTIONS = {
    "still": Motion(1.0, 0.0, 0.003, 20.0, 0.005, 0.002, 0.05),
    "walk": Motion(1.85, 3.4, 0.3, 7.0, 1.0, 1.4, 0.6),
    "run": Motion(2.75, 12.0, 0.4, 9.0, 3.0, 2.6, 0.3),
    "bike": Motion(1.15, 0.7, 0.3, 8.0, 1.0, 0.7, 1.0),
    "car": Motion(1.5, 0.0, 0.4, 13.0, 0.35, 0.04, 1.5),
    "bus": Motion(1.2, 0.0, 0.45, 22.0, 0.3, 0.06, 3.0),
    "train": Motion(1.0, 0.0, 0.12, 9.0, 0.12, 0.015, 4.0),
    "subway": Motion(1.0, 0.0, 0.25, 7.0, 0.18, 0.02, 20.0),
}
DEMO_LEGS = (("still", 30.0), ("walk", 40.0), ("run", 40.0), ("walk", 30.0), ("car", 60.0))


def simulate_trip(
    legs: Sequence[tuple[str, float]] = DEMO_LEGS,
    rate_hz: float = 100.0,
    sensors: Sequence[str] = DEFAULT_SENSORS,
    seed: int = 0,
) -> Recording:
    """Return a recording of the (mode, seconds) `legs`, from time 0, by a phone held at a random angle."""
    rng = np.random.default_rng(seed)
    parts = [_simulate_leg(MOTIONS[mode], round(duration_s * rate_hz), rate_hz, rng) for mode, duration_s in legs]
    linear, turn, field_change = np.concatenate(parts, axis=1)
    rotation = sample_rotations(1, rng)[0]
    values = {
        "accelerometer": (linear + np.array([0, 0, GRAVITY_M_S2])) @ rotation,
        "linear_acceleration": linear @ rotation,
        "gyroscope": turn @ rotation,
        "magnetometer": (field_change + np.array([0, 20, -44])) @ rotation,
        "pressure": rng.uniform(990, 1025) + 0.01 * _generate_band_noise(len(linear), rate_hz, 0.2, rng)[:, :1],
    }
    time_s = np.arange(len(linear)) / rate_hz
    return Recording({sensor: Samples(time_s.copy(), values[sensor].astype(np.float32)) for sensor in sensors})


def sample_rotations(count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` uniformly distributed 3 × 3 rotation matrices."""
    orthogonal, triangular = np.linalg.qr(rng.normal(size=(count, 3, 3)))
    orthogonal *= np.sign(np.diagonal(triangular, axis1=1, axis2=2))[:, None, :]
    return orthogonal * np.linalg.det(orthogonal)[:, None, None]


def save_npz(recording: Recording, path: Path) -> None:
    """Write the samples of `recording` to the .npz file `path`, atomically."""
    arrays = {sensor: samples.values for sensor, samples in recording.sensors.items()}
    arrays |= {f"{sensor}_time": samples.time_s for sensor, samples in recording.sensors.items()}
    with write_atomically(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def _simulate_leg(motion: Motion, count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
    """Return linear acceleration, rotation rate and change of the field, as (3, count, 3) with z up."""
    gain = rng.uniform(0.8, 1.25)
    cadence_hz = motion.cadence_hz * (
        rng.uniform(0.92, 1.08) + 0.02 * _generate_band_noise(count, rate_hz, 0.3, rng)[:, :1]
    )
    phase = 2 * np.pi * np.cumsum(cadence_hz, axis=0) / rate_hz
    stride = sum(
        np.array(direction) * np.sin(harmonic * phase + rng.uniform(0, 2 * np.pi, 3))
        for harmonic, direction in ((0.5, (0.2, 0.3, 0.1)), (1, (0.6, 0.2, 1.2)), (2, (0.4, 0.2, 0.5)), (3, (0.2,) * 3))
    )
    impacts = np.exp(40 * (np.cos(phase) - 1)) * np.sin(7 * phase + rng.uniform(0, 2 * np.pi, 3))  # of each footfall
    linear = (
        motion.stride_m_s2 * (stride + rng.uniform(2, 4) * impacts)
        + motion.sway_m_s2 * _generate_band_noise(count, rate_hz, 0.6, rng)
        + motion.vibration_m_s2 * _generate_band_noise(count, rate_hz, motion.vibration_hz, rng)
    )
    turn = motion.turn_rad_s * (0.6 * _generate_band_noise(count, rate_hz, 1.5, rng))
    if motion.stride_m_s2:
        turn += motion.turn_rad_s * np.sin(phase / 2 + rng.uniform(0, 2 * np.pi, 3))
    field_change = motion.field_change_ut * _generate_band_noise(count, rate_hz, 0.3, rng)
    noise_floor = np.array([0.005, 0.001, 0.3])[:, None, None] * rng.normal(size=(3, count, 3))
    return gain * np.stack([linear, turn, field_change]) + noise_floor


def _generate_band_noise(count: int, rate_hz: float, peak_hz: float, rng: np.random.Generator) -> np.ndarray:
    """Return (count, 3) noise of unit deviation in a broad band around `peak_hz`."""
    ratio = np.fft.rfftfreq(count, 1 / rate_hz)[:, None] / peak_hz
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=(count, 3)), axis=0) * ratio / (1 + ratio**3), count, axis=0)
    return noise / (noise.std() or 1.0)


@click.command()
@click.argument("path", type=click.Path(dir_okay=False, path_type=Path))
@handle_user_errors()
def main(path: Path) -> None:
    """Write a simulated trip (still, walk, run, walk, car) to an .npz file."""
    trip = simulate_trip()
    # The trip is always the same, so its first sample tells an earlier copy from a real recording.
    check_output(path, replaces=trip.sensors["accelerometer"].values[0].tobytes())
    save_npz(trip, path)
    log_message(
        f"Wrote {path}, a simulated trip: " + ", ".join(f"{mode} for {time_s:g} s" for mode, time_s in DEMO_LEGS)
    )


if __name__ == "__main__":
    main()
