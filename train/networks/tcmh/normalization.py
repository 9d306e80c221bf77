"""The per-window normalization ahead of TCMH's branches. It has no trainable weights.

A sprint has a thousand times a train's amplitude, and a phone lies at any angle. So each sensor's signal is aligned
with gravity and scaled to unit RMS, and its log amplitude is added as an offset. The range then fits in 8 bits.
"""

import keras
from keras import KerasTensor, layers, ops

from runtime.sensors import get_channel_slices
from train.networks.augment import ENVIRONMENT_SENSORS
from train.networks.inputs import LEVELS_NAME, Blueprint, mask_unseen_sensors, model_inputs, subtract_mean

# By sensor, the RMS that a phone's own noise can reach.
_NOISE_FLOORS = {
    "accelerometer": 0.03,
    "linear_acceleration": 0.03,
    "gyroscope": 0.005,
    "magnetometer": 0.3,
    "pressure": 0.01,
}
_ENVIRONMENT_AVERAGE_S = 0.5  # higher frequencies identify the sensor chip, and slow recordings lack them
_PEAK = 4.0  # in root mean squares


def build_normalization(blueprint: Blueprint) -> keras.Model:
    """Return a model from (window, present) to each sensor's (batch, samples, axes) signal and its flag."""
    window, present = model_inputs(blueprint.signal)
    mask, slices = mask_unseen_sensors(present, blueprint), get_channel_slices(blueprint.signal.sensors)
    signals = {sensor: window[:, :, channels] for sensor, channels in slices.items()}
    flags = {sensor: mask[:, index : index + 1] for index, sensor in enumerate(slices)}
    normal = None
    if "accelerometer" in signals and "linear_acceleration" in signals:  # then it serves only for alignment
        normal = _compute_householder_normal(signals.pop("accelerometer"), flags["accelerometer"])
    outputs = []
    for sensor, signal in signals.items():
        if sensor in ENVIRONMENT_SENSORS:
            signal = _average_over_time(subtract_mean(signal), round(_ENVIRONMENT_AVERAGE_S * blueprint.signal.rate_hz))
        elif sensor == "accelerometer":
            signal = subtract_mean(signal)
        elif normal is not None:
            signal = ops.subtract(signal, ops.multiply(normal, _dot(signal, normal)))
        outputs += [_compress_range(signal, _NOISE_FLOORS[sensor]), flags[sensor]]
    return keras.Model([window, present], outputs, name=LEVELS_NAME)


def _compute_householder_normal(total: KerasTensor, flag: KerasTensor) -> KerasTensor:
    """Return the normal, of length √2, of the reflection that maps gravity to the z axis; without gravity, z's."""
    gravity = ops.multiply(ops.mean(total, axis=1, keepdims=True), layers.Reshape((1, 1))(flag))
    up = ops.divide(gravity, ops.sqrt(ops.add(_dot(gravity, gravity), 1e-6)))
    normal = layers.Rescaling(1.0, [0.0, 0.0, 1.0])(up)
    # The normal tends to zero for a phone that lies face down, whose gravity is on the z axis already.
    return ops.divide(normal, ops.sqrt(layers.Rescaling(0.5, 5e-4)(_dot(normal, normal))))


def _average_over_time(signal: KerasTensor, sample_count: int) -> KerasTensor:
    return layers.AveragePooling1D(max(sample_count, 1), strides=1, padding="same")(signal)


def _compress_range(signal: KerasTensor, noise_floor: float) -> KerasTensor:
    """Return `signal` at unit RMS, soft-clipped at _PEAK, plus an offset that is linear in its log power."""
    power = ops.mean(ops.mean(ops.square(signal), axis=1, keepdims=True), axis=2, keepdims=True)
    relative_power = layers.Rescaling(noise_floor**-2, 0.25)(power)  # the floor limits the gain on pure noise
    waveform = ops.tanh(ops.multiply(signal, ops.divide(1 / (noise_floor * _PEAK), ops.sqrt(relative_power))))
    level = layers.Rescaling(0.25, -0.75)(ops.log(relative_power))
    return ops.add(ops.multiply(waveform, _PEAK), level)


def _dot(left: KerasTensor, right: KerasTensor) -> KerasTensor:
    return ops.sum(ops.multiply(left, right), axis=-1, keepdims=True)
