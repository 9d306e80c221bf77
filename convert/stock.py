"""Prepare any Keras model for the stock converters: TensorFlow's and tf2onnx."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras

from runtime.errors import InputError

_MAX_REASON_LENGTH = 400


class ConversionError(InputError):
    """A converter or an interpreter rejects the network."""


def make_single_window_function(model: keras.Model) -> Any:
    """Return a `tf.function` that runs `model` on a batch of one (window, present) pair."""
    if keras.backend.backend() != "tensorflow":
        raise InputError("this network needs TensorFlow's converter: run again with KERAS_BACKEND=tensorflow")
    import tensorflow as tf

    for layer in model._flatten_layers():
        if hasattr(layer, "use_cudnn"):
            layer.use_cudnn = False  # with a GPU, an LSTM or GRU would become an operation that only CUDA runs
    signature = [
        tf.TensorSpec((1, *tensor.shape[1:]), name=name)
        for name, tensor in zip(("window", "present"), model.inputs, strict=True)
    ]
    return tf.function(lambda window, present: model([window, present], training=False), input_signature=signature)


def freeze_model(model: keras.Model) -> Any:
    """Return the single-window `tf.function` of `model`, with its weights and captured tensors as constants."""
    function = make_single_window_function(model)
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    with report_conversion_errors("TensorFlow cannot trace this network"):
        frozen = convert_variables_to_constants_v2(function.get_concrete_function(), lower_control_flow=False)
    return tf.function(lambda window, present: frozen(window, present)[0], input_signature=function.input_signature)


@contextmanager
def report_conversion_errors(summary: str) -> Iterator[None]:
    """Raise any exception as a short ConversionError that starts with `summary`. Converters raise many types."""
    try:
        yield
    except Exception as error:
        lines = [line.strip() for line in str(error).splitlines()]
        missing = [line for line in lines if line.startswith(("TF Select ops", "Custom ops"))]
        raise ConversionError(f"{summary}: {' '.join(missing or lines)[:_MAX_REASON_LENGTH]}") from error
