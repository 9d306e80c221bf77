"""The model configuration, `Blueprint`, and the input layers that networks share."""

from dataclasses import dataclass

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from runtime.labels import Role
from runtime.sensors import AXIS_COUNTS, get_channel_slices
from runtime.spec import SignalSpec
from train.data.window_set import Batch

# A layer with this name normalizes every window to about one range, so that later layers can compute in 8 bits.
LEVELS_NAME = "levels"


@dataclass(frozen=True)
class Blueprint:
    signal: SignalSpec
    label_count: int
    examples: Batch  # of the training split alone, for normalization
    families: tuple[int, ...] = ()  # the index of each label's family; if empty, each is its own
    unseen_sensors: tuple[str, ...] = ()  # that no training window has
    without: frozenset[str] = frozenset()  # the ingredients that this run disables
    labels: tuple[str, ...] = ()  # of the outputs
    roles: tuple[Role, ...] = ()  # by label index


def model_inputs(signal: SignalSpec) -> tuple[KerasTensor, KerasTensor]:
    """Return the `window` and `present` inputs of a model for `signal`."""
    window = keras.Input((signal.sample_count, signal.channel_count), name="window")
    return window, keras.Input((len(signal.sensors),), name="present")


def mask_unseen_sensors(present: KerasTensor, blueprint: Blueprint) -> KerasTensor:
    """Return `present` with zeros for `blueprint.unseen_sensors`, whose weights are untrained."""
    if not blueprint.unseen_sensors:
        return present
    is_seen = [sensor not in blueprint.unseen_sensors for sensor in blueprint.signal.sensors]
    return layers.Rescaling(list(map(float, is_seen)))(present)


def subtract_mean(signal: KerasTensor, time_axis: int = 1) -> KerasTensor:
    """Return `signal` minus its mean along `time_axis`."""
    # Subtracting the first sample is exact, whereas a float32 sum of 500 pressures loses their variation.
    relative = ops.subtract(signal, signal[(*[slice(None)] * time_axis, slice(1))])
    return ops.subtract(relative, ops.mean(relative, axis=time_axis, keepdims=True))


def standardize_channels(
    window: KerasTensor, blueprint: Blueprint, absolute_pressure: bool
) -> list[tuple[KerasTensor, int]]:
    """Return each (batch, samples, 1) channel of `window`, z-scored, with the index of its sensor in the mask.

    `absolute_pressure` follows the paper; it lets altitude and weather decide the label.
    """
    standardized = []
    for sensor_index, (sensor, channels) in enumerate(get_channel_slices(blueprint.signal.sensors).items()):
        has_sensor = blueprint.examples.present[:, sensor_index] > 0
        for index in range(channels.start, channels.start + AXIS_COUNTS[sensor]):
            channel = window[:, :, index : index + 1]
            values = blueprint.examples.window[has_sensor, :, index].astype(np.float64)
            if sensor == "pressure" and not absolute_pressure:
                channel, values = subtract_mean(channel), values - values.mean(axis=1, keepdims=True)
            mean, deviation = (float(values.mean()), float(values.std()) or 1.0) if values.size else (0.0, 1.0)
            # Two steps, because scaling 1000 hPa first would round away its changes.
            shifted = ops.subtract(channel, mean)
            standardized.append((layers.Rescaling(1 / deviation)(shifted), sensor_index))
    return standardized
