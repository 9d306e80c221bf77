"""The networks that the paper compares TCMH with. Where its Table 2 gives none, kernel size is 3 and pool size 2."""

import keras
from keras import KerasTensor, layers, ops

from train.networks.inputs import Blueprint, model_inputs, standardize_channels


def build_cnn(blueprint: Blueprint, absolute_pressure: bool) -> keras.Model:
    inputs, sensors = _build_masked_sensors(blueprint, absolute_pressure)
    features = _convolve_and_pool(_convolve_and_pool(_concatenate_channels(sensors), 64), 128)
    return _build_classifier(inputs, layers.GlobalAveragePooling1D()(features), blueprint)


def build_lstm(blueprint: Blueprint, absolute_pressure: bool) -> keras.Model:
    inputs, sensors = _build_masked_sensors(blueprint, absolute_pressure)
    return _build_classifier(inputs, layers.LSTM(128)(_concatenate_channels(sensors)), blueprint)


def build_cnn_lstm(blueprint: Blueprint, absolute_pressure: bool) -> keras.Model:
    inputs, sensors = _build_masked_sensors(blueprint, absolute_pressure)
    return _build_classifier(
        inputs, layers.LSTM(128)(_convolve_and_pool(_concatenate_channels(sensors), 64)), blueprint
    )


def build_msrlstm(blueprint: Blueprint, absolute_pressure: bool) -> keras.Model:
    """Return Wang et al.'s network: a residual block per channel, a convolution per sensor, and a gated LSTM."""
    inputs, sensors = _build_masked_sensors(blueprint, absolute_pressure)
    per_sensor = [
        layers.Conv1D(32, 3, activation="relu")(_concatenate([_build_residual_block(axis) for axis in axes]))
        for axes in sensors
    ]
    state = layers.Dropout(0.2)(layers.LSTM(128)(_concatenate(per_sensor)))
    gate = layers.Dense(128, activation="softmax")(layers.Dense(128, activation="softmax")(state))
    features = layers.Multiply()([state, gate])
    for width in (128, 256, 512, 1024):
        features = layers.Dropout(0.2)(layers.Dense(width, activation="relu")(features))
    return _build_classifier(inputs, features, blueprint)


def _build_masked_sensors(
    blueprint: Blueprint, absolute_pressure: bool
) -> tuple[list[KerasTensor], list[list[KerasTensor]]]:
    """Return the model's inputs, and each sensor's z-scored (batch, samples, 1) axes, zeroed where it is absent."""
    window, present = model_inputs(blueprint.signal)
    mask = layers.Reshape((1, len(blueprint.signal.sensors)))(present)
    sensors: list[list[KerasTensor]] = [[] for _ in blueprint.signal.sensors]
    for channel, sensor in standardize_channels(window, blueprint, absolute_pressure):
        sensors[sensor].append(ops.multiply(channel, mask[:, :, sensor : sensor + 1]))
    return [window, present], sensors


def _build_residual_block(channel: KerasTensor) -> KerasTensor:
    branch = _convolve_and_pool(_convolve_and_pool(channel, 64), 128)
    shortcut = layers.Conv1D(128, 4, strides=4)(channel)
    return layers.MaxPooling1D(2)(layers.ReLU()(layers.Add()([branch, shortcut])))


def _convolve_and_pool(features: KerasTensor, filters: int) -> KerasTensor:
    return layers.MaxPooling1D(2)(layers.Conv1D(filters, 3, padding="same", activation="relu")(features))


def _concatenate_channels(sensors: list[list[KerasTensor]]) -> KerasTensor:
    return _concatenate([axis for axes in sensors for axis in axes])


def _concatenate(parts: list[KerasTensor]) -> KerasTensor:
    return layers.Concatenate()(parts) if len(parts) > 1 else parts[0]


def _build_classifier(inputs: list[KerasTensor], features: KerasTensor, blueprint: Blueprint) -> keras.Model:
    return keras.Model(inputs, layers.Dense(blueprint.label_count, activation="softmax")(features))
