"""Filter banks and log band energies, as stock layers with fixed weights."""

from collections.abc import Sequence

import numpy as np
from keras import KerasTensor, layers, ops

# The (signals, bands) whose energies are summed into one feature.
BandGroup = tuple[tuple[str, ...], range]
# By signal: the required sensors, an energy below which only sensor noise shows, and a typical energy.
_SIGNALS = {
    "vertical": (("accelerometer",), 3e-5, 1.5e-2),
    "horizontal": ((), 3e-5, 1.5e-2),
    "norm": (("accelerometer",), 3e-5, 1.5e-2),
    "shift": (("gyroscope", "accelerometer"), 3e-5, 1.5e-2),
    "rotation": (("gyroscope",), 2e-6, 7e-4),
    "yaw": (("gyroscope", "accelerometer"), 2e-6, 7e-4),
    "field": (("magnetometer",), 1e-2, 1.0),
    "field_strength": (("magnetometer",), 1e-2, 1.0),
    "pressure": (("pressure",), 2e-6, 3e-5),
}


def build_filter_bank(size: int, bins: range) -> np.ndarray:
    """Return (size, 2 × bins) Hann-windowed cosines and sines, whose squared outputs sum to the mean square."""
    taper = np.hanning(size + 2)[1:-1, None]
    phase = 2 * np.pi * np.outer(np.arange(size), bins) / size
    waves = np.concatenate([np.cos(phase), np.sin(phase)], axis=1)
    if bins.start:  # a bank that starts above 0 Hz must not respond to an offset
        waves -= (taper * waves).sum(axis=0) / taper.sum()
    return _round_to_float16(taper * waves * np.sqrt(2 / (size * (taper**2).sum())))


def compute_power_spectra(waves: KerasTensor, signals: dict[str, KerasTensor]) -> dict[str, KerasTensor]:
    """Return the spectrum of each of `signals` as one row, from `waves`: a filter bank's output for their rows."""
    squares = ops.square(waves)
    leading, count = [slice(None)] * (waves.ndim - 1), waves.shape[-1] // 2
    by_row = ops.add(squares[(*leading, slice(count))], squares[(*leading, slice(count, None))])
    spectra, first = {}, 0
    for name, rows in signals.items():
        signal_rows = by_row[:, first : first + rows.shape[1]]
        spectra[name] = ops.sum(signal_rows, axis=1, keepdims=True) if rows.shape[1] > 1 else signal_rows
        first += rows.shape[1]
    return spectra


def build_band_matrix(edges: Sequence[int], bin_count: int) -> np.ndarray:
    """Return the (bins, bands) matrix that sums bins between `edges`. The bins start at the first edge."""
    bins = edges[0] + np.arange(bin_count)[:, None]
    return (np.array(edges[:-1]) <= bins) & (bins < np.array(edges[1:]))


def compute_log_energies(
    energies: KerasTensor,
    signals: tuple[str, ...],
    groups: Sequence[BandGroup],
    present: KerasTensor,
    sensors: tuple[str, ...],
) -> KerasTensor:
    """Return the log of each of `groups` of `energies`: near 0 for typical motion, and 0 if a sensor is absent."""
    band_count = energies.shape[-1] // len(signals)
    sums, floors = np.zeros((energies.shape[-1], len(groups))), np.zeros(len(groups))
    requirements = np.zeros((len(sensors), len(groups)))
    for index, (names, bands) in enumerate(groups):
        required, floor, typical = _SIGNALS[names[-1]]
        scale = 2.0 ** round(-np.log2(typical))  # a power of two, which float16 holds exactly
        for name in names:
            sums[np.add(bands, signals.index(name) * band_count), index] = scale
        floors[index] = floor * scale
        requirements[[sensors.index(sensor) for sensor in required], index] = 1
    # Zero unless every required sensor is present; then a quarter, which keeps the features within about ±2.
    gains = apply_fixed_layer(
        layers.Dense(len(groups), activation="relu"), [requirements / 4, (1 - requirements.sum(axis=0)) / 4], present
    )
    if energies.ndim == 3:
        gains = layers.Reshape((1, -1))(gains)
    return ops.multiply(ops.log(apply_fixed_layer(layers.Dense(len(groups)), [sums, floors], energies)), gains)


def dot(left: KerasTensor, right: KerasTensor) -> KerasTensor:
    return ops.sum(ops.multiply(left, right), axis=1, keepdims=True)


def apply_kernel(source: KerasTensor, kernel: np.ndarray) -> KerasTensor:
    return apply_fixed_layer(layers.Dense(kernel.shape[1], use_bias=False), [_round_to_float16(kernel)], source)


def apply_fixed_layer(layer: layers.Layer, weights: list[np.ndarray], source: KerasTensor) -> KerasTensor:
    """Return `layer` applied to `source`, with `weights` that are never trained."""
    output = layer(source)
    layer.set_weights(weights)
    layer.trainable = False
    return output


def _round_to_float16(kernel: np.ndarray) -> np.ndarray:
    """Return `kernel` rounded to float16, as int8 files store it, so that they lose nothing."""
    return kernel.astype(np.float16).astype(np.float32)
