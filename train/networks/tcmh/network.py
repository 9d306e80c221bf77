"""The paper's network: per channel a temporal convolutional network and self-attention, then one convolution."""

from dataclasses import dataclass

import keras
from keras import KerasTensor, layers, ops

from train.networks.inputs import Blueprint, mask_unseen_sensors, model_inputs, standardize_channels
from train.networks.tcmh.normalization import build_normalization

# A nested model with this prefix maps (signal, present) to zeros where `present` is 0, so those rows can be skipped.
BRANCH_PREFIX = "branch_"


@dataclass(frozen=True)
class TcmhShape:
    filters: int = 32
    kernel_size: int = 3
    dilations: tuple[int, ...] = (1, 2, 4, 8, 16, 32)  # empty for no TCN
    head_count: int = 5  # 0 for no attention
    key_size: int = 64
    merge_filters: int = 64
    merge_kernel_size: int = 3


PAPER_SHAPE = TcmhShape()


def build_tcmh(blueprint: Blueprint, shape: TcmhShape = PAPER_SHAPE) -> keras.Model:
    """Return TCMH with per-window normalization, which generalizes to other phones."""
    inputs = list(model_inputs(blueprint.signal))
    normalized = build_normalization(blueprint)(inputs)
    channels = [
        (signal[:, :, axis : axis + 1], flag[:, :1])
        for signal, flag in zip(normalized[::2], normalized[1::2], strict=True)
        for axis in range(signal.shape[-1])
    ]
    return _build_network(inputs, channels, blueprint, shape)


def build_paper_tcmh(blueprint: Blueprint, absolute_pressure: bool, shape: TcmhShape = PAPER_SHAPE) -> keras.Model:
    """Return TCMH with the paper's z-score normalization."""
    window, present = model_inputs(blueprint.signal)
    usable = mask_unseen_sensors(present, blueprint)
    standardized = standardize_channels(window, blueprint, absolute_pressure)
    channels = [(channel, usable[:, sensor : sensor + 1]) for channel, sensor in standardized]
    return _build_network([window, present], channels, blueprint, shape)


def _build_network(
    inputs: list[KerasTensor], channels: list[tuple[KerasTensor, KerasTensor]], blueprint: Blueprint, shape: TcmhShape
) -> keras.Model:
    branches = [
        _build_branch(f"{BRANCH_PREFIX}{index}", channel.shape[1], shape)([channel, flag])
        for index, (channel, flag) in enumerate(channels)
    ]
    features = layers.Concatenate()(branches)  # (250, 320)
    features = layers.Conv1D(shape.merge_filters, shape.merge_kernel_size, padding="same", activation="relu")(features)
    features = layers.GlobalAveragePooling1D()(layers.MaxPooling1D(2)(features))
    return keras.Model(inputs, layers.Dense(blueprint.label_count, activation="softmax")(features))


def _build_branch(name: str, sample_count: int, shape: TcmhShape) -> keras.Model:
    channel, present = keras.Input((sample_count, 1)), keras.Input((1,))
    features = layers.MaxPooling1D(2)(_build_tcn(channel, shape))  # (250, 32)
    if shape.head_count:
        features = layers.MultiHeadAttention(shape.head_count, shape.key_size)(features, features)
    return keras.Model([channel, present], ops.multiply(features, layers.Reshape((1, 1))(present)), name=name)


def _build_tcn(features: KerasTensor, shape: TcmhShape) -> KerasTensor:
    """Return the sum of the residual blocks' branches, as in the keras-tcn library."""
    branches = []
    for dilation in shape.dilations:
        branch = features
        for _ in range(2):
            branch = layers.Conv1D(
                shape.filters, shape.kernel_size, padding="causal", dilation_rate=dilation, activation="relu"
            )(branch)
        branches.append(branch)
        if features.shape[-1] != shape.filters:
            features = layers.Conv1D(shape.filters, 1)(features)
        features = layers.ReLU()(layers.Add()([features, branch]))
    return layers.Add()(branches) if branches else features
