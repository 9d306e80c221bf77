"""Load an external Keras model, which tcmh did not train, as a checkpoint."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
from keras import layers, ops

from runtime.errors import InputError
from runtime.labels import normalize_label
from runtime.sensors import ACCELERATION_SENSORS, AXIS_COUNTS
from runtime.spec import UNKNOWN, ModelSpec, SignalSpec
from train.checkpoint import Checkpoint, load_keras_model
from train.data.modes import get_families
from train.networks.inputs import model_inputs

_RATE_RANGE_HZ = (10, 400)
_WINDOW_RANGE_S = (1, 60)


def load_external_checkpoint(
    path: Path, labels: Sequence[str], sensors: Sequence[str], rate_hz: float | None
) -> Checkpoint:
    """Return the model at `path` with a spec of `labels`, `sensors` and `rate_hz`.

    The model takes a (samples, channels) window. Unless it also takes the (sensors,) mask, it requires every sensor.
    """
    model = load_keras_model(path)
    if not labels or not sensors or isinstance(labels, str) or isinstance(sensors, str):
        raise InputError(
            f"{path} was not trained by tcmh, so list its outputs in order with --labels and its channels' sensors "
            f"in order with --sensors (of {', '.join(AXIS_COUNTS)})"
        )
    labels = tuple(map(normalize_label, labels))
    if len(set(labels) - {UNKNOWN, ""}) < max(len(labels), 2):
        raise InputError(f"--labels must be two or more different names, none of them {UNKNOWN!r}; got {labels}")
    if not hasattr(model, "inputs"):
        raise InputError(f"{path} has no input shape: start the model with keras.Input, and save it again")
    shapes, sensors = [tensor.shape[1:] for tensor in model.inputs], _normalize_sensors(sensors)
    channel_count = sum(AXIS_COUNTS[sensor] for sensor in sensors)
    if shapes[0][1:] != (channel_count,) or not shapes[0][0] or shapes[1:] not in ([], [(len(sensors),)]):
        raise InputError(
            f"with {', '.join(sensors)}, the model must take one window of shape (a fixed number of samples, "
            f"{channel_count}); it takes {' and '.join(map(str, shapes))}"
        )
    if (output_shapes := [tensor.shape[1:] for tensor in model.outputs]) != [(len(labels),)]:
        raise InputError(
            f"the model must give one probability for each of the {len(labels)} --labels; "
            f"it gives shape {' and '.join(map(str, output_shapes))}"
        )
    signal = _make_signal_spec(sensors, shapes[0][0], SignalSpec.rate_hz if rate_hz is None else rate_hz)
    required_sensors = sensors if len(shapes) == 1 else ()
    spec = ModelSpec(path.stem, labels, signal, families=get_families(labels), required_sensors=required_sensors)
    return Checkpoint(_add_mask_input(model, signal), spec)


def _normalize_sensors(sensors: Sequence[str]) -> tuple[str, ...]:
    names = tuple(sensor.strip().lower() for sensor in sensors)
    if len(set(names) & set(AXIS_COUNTS)) < len(names):
        raise InputError(f"--sensors takes each of {', '.join(AXIS_COUNTS)} at most once; got {', '.join(sensors)}")
    if not set(names) & set(ACCELERATION_SENSORS):
        raise InputError(f"--sensors must include {' or '.join(ACCELERATION_SENSORS)}, by which windows are cut")
    return names


def _make_signal_spec(sensors: tuple[str, ...], sample_count: int, rate_hz: float) -> SignalSpec:
    if not _RATE_RANGE_HZ[0] <= rate_hz <= _RATE_RANGE_HZ[1]:
        raise InputError(f"--rate must be from {_RATE_RANGE_HZ[0]} to {_RATE_RANGE_HZ[1]} Hz; got {rate_hz:g}")
    default, window_s = SignalSpec(), sample_count / rate_hz
    if not _WINDOW_RANGE_S[0] <= window_s <= _WINDOW_RANGE_S[1]:
        raise InputError(
            f"a window must last from {_WINDOW_RANGE_S[0]} to {_WINDOW_RANGE_S[1]} s; "
            f"{sample_count} samples at {rate_hz:g} Hz last {window_s:g} s: check --rate"
        )
    ratio = rate_hz / default.rate_hz  # the anti-aliasing filter scales with the rate
    return replace(
        default,
        sensors=sensors,
        rate_hz=float(rate_hz),
        window_s=window_s,
        min_rate_hz=min(default.min_rate_hz, rate_hz),
        filter_above_hz=default.filter_above_hz * ratio,
        filter_cutoff_hz=default.filter_cutoff_hz * ratio,
        filter_half_width_s=default.filter_half_width_s / ratio,
    )


def _add_mask_input(model: keras.Model, signal: SignalSpec) -> keras.Model:
    """Return `model` in float32, with the (window, present) inputs that every model file has."""
    for layer in model._flatten_layers():
        layer.dtype_policy = "float32"  # a model from a GPU may ask for 16 bits, which the files do not compute in
    window, present = model_inputs(signal)
    if len(model.inputs) == 2:
        return keras.Model([window, present], model(keras.tree.pack_sequence_as(model.input, [window, present])))
    # Keras rejects an input that no output depends on.
    sensor_indices = np.repeat(np.arange(len(signal.sensors)), [AXIS_COUNTS[sensor] for sensor in signal.sensors])
    mask = layers.Reshape((1, -1))(
        layers.Concatenate()([present[:, index : index + 1] for index in sensor_indices.tolist()])
    )
    return keras.Model([window, present], model(ops.multiply(window, mask)))
