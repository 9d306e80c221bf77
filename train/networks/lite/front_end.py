"""The front end of tcmh-lite: log band energies, rhythm and shape, all invariant to the phone's orientation.

One filter bank is shared by x, y and z and the energies are summed over the axes, which is exactly invariant to
rotation. Nothing here is learned. Signals are (batch, rows, samples): with time last, operations run along memory.
"""

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from runtime.sensors import get_channel_slices
from train.networks.inputs import Blueprint, mask_unseen_sensors, model_inputs
from train.networks.lite.spectra import (
    BandGroup,
    apply_fixed_layer,
    apply_kernel,
    build_band_matrix,
    build_filter_bank,
    compute_log_energies,
    compute_power_spectra,
    dot,
)

FRONT_END_NAME = "front_end"
_DOWNSAMPLING = 4  # gait and sway need only a quarter of the samples
_FRAME_BAND_EDGES = (1, 2, 3, 4, 5, 7, 9, 12, 15, 19, 25, 33)  # in hertz, for 1 s frames that overlap by half
_WINDOW_BAND_EDGES = (0, 1, 2, 3, 5, 7, 9, 12, 16)  # in cycles a window
_GAIT_BINS = range(3, 40)  # 0.6 to 8 Hz
_GAIT_LAGS_S = np.arange(0.24, 1.52, 0.02).reshape(4, 16)  # from a sprinter's step to a slow stride, in four ranges
_BOTH = ("vertical", "horizontal")
# By signal, an energy under which its rhythm and shape fade out.
_NOISE_FLOORS = {"both": 1e-2, "vertical": 1e-2, "norm": 1e-2, "horizontal": 1e-2, "rotation": 1e-3}

Signals = dict[str, KerasTensor]


def build_front_end(blueprint: Blueprint) -> keras.Model:
    """Return the model from a window to the features of motion, of the ride's spectrum, and of the environment."""
    signal = blueprint.signal
    window, mask = model_inputs(signal)
    present = mask_unseen_sensors(mask, blueprint)
    vibrating, swaying = _derive_signals(window, present, blueprint)

    frames = _compute_frame_energies(vibrating, present, blueprint)
    mean_energies = ops.mean(frames, axis=1, keepdims=True)
    energy_deviations = ops.sqrt(
        ops.add(ops.mean(ops.square(ops.subtract(frames, mean_energies)), axis=1, keepdims=True), 1e-4)
    )
    mean_energies, energy_deviations = _flatten(mean_energies), _flatten(ops.multiply(energy_deviations, 2.0))

    rows = layers.Concatenate(axis=1)(list(swaying.values()))
    spectra = compute_power_spectra(
        apply_kernel(rows, build_filter_bank(rows.shape[2], range(_GAIT_BINS.stop))), swaying
    )
    bands = _flatten(
        apply_kernel(
            layers.Concatenate(axis=1)(list(spectra.values())), build_band_matrix(_WINDOW_BAND_EDGES, _GAIT_BINS.stop)
        )
    )

    def compute_window_energies(*groups: BandGroup) -> KerasTensor:
        return compute_log_energies(bands, tuple(swaying), groups, present, signal.sensors)

    count = len(_WINDOW_BAND_EDGES) - 1
    moving = ("vertical", "horizontal", "rotation", "yaw")
    sway = compute_window_energies(*_list_bands([_BOTH, *zip([*moving, "norm"])], count), *_list_bands([("shift",)], 6))
    # How much of the slowest horizontal acceleration is left once tilting is taken out: nearly none, in a resting hand.
    has_shift = ops.multiply(ops.multiply(present[:, :1], present[:, 2:3]), 2.0)
    untilted = ops.multiply(ops.subtract(sway[:, -6:-2], sway[:, 2 * count : 2 * count + 4]), has_shift)
    rhythm = (
        [] if "rhythm" in blueprint.without else [*_measure_rhythm(spectra, signal.window_s), *_measure_shape(swaying)]
    )
    motion = [mean_energies, energy_deviations, sway, untilted, *rhythm, present[:, :1], present[:, 2:3]]

    slow = _list_bands([("field",), ("field_strength",)], 4) + _list_bands([("pressure",)], 3)  # all below 1 Hz
    slow += [((name,), range(stop)) for name in moving for stop in (3, count)]
    environment = [compute_window_energies(*slow), present[:, :1], present[:, 2:3], present[:, 4:]]
    ride = [
        sway[:, :count],
        mean_energies[:, :4],
    ]  # up to 4 Hz, the suspension's range; above it, the mount matters as much
    outputs = [layers.Concatenate()(parts) for parts in (motion, ride, environment)]
    return keras.Model([window, mask], outputs, name=FRONT_END_NAME)


def _derive_signals(window: KerasTensor, present: KerasTensor, blueprint: Blueprint) -> tuple[Signals, Signals]:
    """Return the full-rate signals of `window` and the downsampled ones. An absent sensor's are 0 or gated later."""
    slices = get_channel_slices(blueprint.signal.sensors).values()
    # Taking the first sample away is exact, whereas a float32 sum of pressures rounds off what matters.
    changes = ops.subtract(window, window[:, :1])
    downsampled = layers.AveragePooling1D(_DOWNSAMPLING)(changes)
    first, fine, coarse = (layers.Permute((2, 1))(samples) for samples in (window[:, :1], changes, downsampled))
    has_total, has_gyroscope = (layers.Reshape((1, 1))(present[:, index : index + 1]) for index in (0, 2))
    mean = ops.mean(coarse, axis=2, keepdims=True)
    level = ops.add(first, mean)
    total_mean, _, rotation_mean, field_mean, _ = (level[:, axes] for axes in slices)
    gravity = ops.multiply(total_mean, has_total)
    up = ops.divide(gravity, _compute_norm(gravity))  # zero without total acceleration

    def split_vertical(acceleration: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
        vertical = dot(acceleration, up)
        return vertical, ops.subtract(acceleration, ops.multiply(vertical, up))

    def split_motion(centred: KerasTensor) -> Signals:
        total, linear, rotation, _, _ = (centred[:, axes] for axes in slices)
        # Total acceleration is the same on every phone; linear acceleration depends on the maker's filter.
        vertical, horizontal = split_vertical(
            ops.add(ops.multiply(total, has_total), ops.multiply(linear, ops.subtract(1.0, has_total)))
        )
        return {
            "vertical": vertical,
            "horizontal": horizontal,
            "rotation": ops.multiply(ops.add(rotation, rotation_mean), has_gyroscope),
        }

    coarse = ops.subtract(coarse, mean)
    swaying = split_motion(coarse)
    total_change, _, _, field, pressure = (coarse[:, axes] for axes in slices)
    total = ops.multiply(ops.add(total_change, total_mean), has_total)
    # Turning the phone moves gravity from axis to axis. Undoing that leaves what really shifted the phone.
    step_s, steps = _DOWNSAMPLING / blueprint.signal.rate_hz, np.ones((coarse.shape[2],) * 2)
    turned = apply_kernel(_cross(swaying["rotation"], total), step_s * (np.triu(steps) + np.triu(steps, 1)) / 2)
    return split_motion(ops.subtract(fine, mean)), swaying | {
        "norm": ops.multiply(_compute_norm_change(total_mean, total_change), has_total),
        "yaw": dot(swaying["rotation"], up),
        "shift": split_vertical(_subtract_mean(ops.add(total_change, turned)))[1],
        "field": field,
        "field_strength": _compute_norm_change(field_mean, field),
        "pressure": pressure,
    }


def _compute_frame_energies(signals: Signals, present: KerasTensor, blueprint: Blueprint) -> KerasTensor:
    """Return the (batch, frames, features) log band energies of `signals`."""
    size, edges = round(blueprint.signal.rate_hz), _FRAME_BAND_EDGES
    rows = layers.Concatenate(axis=1)(list(signals.values()))
    bank = build_filter_bank(size, range(edges[0], edges[-1]))
    analyse = layers.Conv2D(bank.shape[1], (1, 2), use_bias=False)
    waves = apply_fixed_layer(
        analyse, [bank.reshape(1, 2, -1, bank.shape[1])], layers.Reshape((rows.shape[1], -1, size // 2))(rows)
    )
    sums = build_band_matrix(edges, edges[-1] - edges[0])
    bands = layers.Concatenate()(
        [apply_kernel(spectrum, sums) for spectrum in compute_power_spectra(waves, signals).values()]
    )
    groups = _list_bands([_BOTH, *zip(signals)], len(edges) - 1)
    return compute_log_energies(
        layers.Reshape(bands.shape[2:])(bands), tuple(signals), groups, present, blueprint.signal.sensors
    )


def _measure_rhythm(spectra: Signals, window_s: float) -> list[KerasTensor]:
    """Return the periodicity of `spectra`: the autocorrelation's peaks and trough, and the spectrum's narrowness."""
    spectra = spectra | {"both": ops.add(spectra["vertical"], spectra["horizontal"])}
    gait = layers.Concatenate(axis=1)([spectra[name] for name in _NOISE_FLOORS])[:, :, _GAIT_BINS.start :]
    fractions = ops.divide(gait, _add_noise_floors(ops.sum(gait, axis=2), list(_NOISE_FLOORS)))
    correlations = apply_kernel(fractions, 2 * np.cos(2 * np.pi * np.outer(_GAIT_BINS, _GAIT_LAGS_S) / window_s))
    peaks = ops.max(layers.Reshape((-1, _GAIT_LAGS_S.shape[1]))(correlations), axis=2)
    narrowness = ops.sqrt(ops.add(ops.sum(ops.square(fractions), axis=2), 1e-6))
    return [peaks, ops.max(ops.multiply(correlations, -1.0), axis=2), ops.multiply(narrowness, 2.0)]


def _measure_shape(signals: Signals) -> list[KerasTensor]:
    """Return the skew and evenness of `signals`: a footfall is sharp and one-sided, a pedal stroke round."""
    names = list(_NOISE_FLOORS)[1:]
    rows = [signals[name] if signals[name].shape[1] == 1 else _compute_norm(signals[name]) for name in names]
    waves = _subtract_mean(layers.Concatenate(axis=1)(rows))
    waves = ops.divide(waves, ops.sqrt(_add_noise_floors(ops.mean(ops.square(waves), axis=2), names)))
    squares = ops.square(waves)
    skew = ops.mean(ops.multiply(squares, waves), axis=2)
    evenness = ops.mean(ops.sqrt(ops.add(squares, 1e-4)), axis=2)
    return [layers.Activation("tanh")(ops.multiply(skew, 0.5)), layers.Rescaling(2.0, -1.4)(evenness)]


def _add_noise_floors(energies: KerasTensor, names: list[str]) -> KerasTensor:
    """Return the (batch, signals) `energies` plus the noise floors of `names`, as a column to divide by."""
    return layers.Reshape((-1, 1))(layers.Rescaling(1.0, [_NOISE_FLOORS[name] for name in names])(energies))


def _list_bands(groups: list[tuple[str, ...]], count: int) -> list[BandGroup]:
    return [(group, range(band, band + 1)) for group in groups for band in range(count)]


def _cross(left: KerasTensor, right: KerasTensor) -> KerasTensor:
    left, right = (layers.Concatenate(axis=1)([rows, rows[:, :2]]) for rows in (left, right))
    return ops.subtract(ops.multiply(left[:, 1:4], right[:, 2:5]), ops.multiply(left[:, 2:5], right[:, 1:4]))


def _compute_norm(rows: KerasTensor) -> KerasTensor:
    return ops.sqrt(ops.add(dot(rows, rows), 1e-6))


def _compute_norm_change(mean: KerasTensor, change: KerasTensor) -> KerasTensor:
    """Return the centred norm of `mean` + `change`, without a subtraction that would lose float32's precision."""
    whole = ops.add(mean, change)
    return _subtract_mean(
        ops.divide(dot(change, ops.add(whole, mean)), ops.add(_compute_norm(whole), _compute_norm(mean)))
    )


def _subtract_mean(rows: KerasTensor) -> KerasTensor:
    return ops.subtract(rows, ops.mean(rows, axis=2, keepdims=True))


def _flatten(tensor: KerasTensor) -> KerasTensor:
    return layers.Reshape((-1,))(tensor)
