"""Lower a Keras model to the optimized graph, from its public configuration.

Any layer or option without a rule here raises UnsupportedOperationError.
"""

import inspect
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import keras
import numpy as np

from convert import graph
from convert.attention import EXACT, Approximation, lower_self_attention
from convert.graph import Graph, Node, UnsupportedOperationError
from train.checkpoint import Checkpoint
from train.networks.attention_moments import find_moments

# Names and suffixes of the options that do not affect inference.
_IGNORED = ("name", "trainable", "dtype", "seed", "dropout", "_initializer", "_regularizer", "_constraint")


class _Rule(NamedTuple):
    lower: Callable[..., Node]
    options: tuple[str, ...] = ()  # that `lower` supports; any other must have its default


def lower_checkpoint(checkpoint: Checkpoint, approximation: Approximation = EXACT) -> Graph:
    """Return the graph of the model of `checkpoint`, with `approximation` applied to each attention layer."""

    def lower_model(model: keras.Model, inputs: list[Node] | Node) -> Any:
        moments = find_moments(checkpoint.arrays, model.name)
        attention = partial(lower_self_attention, approximation=approximation, moments=moments)
        rules = _LAYERS | {
            "MultiHeadAttention": _Rule(attention, ("num_heads", "key_dim", "value_dim", "attention_axes")),
            "Functional": _Rule(lower_model),
            "Sequential": _Rule(lower_model),
        }
        if isinstance(model, keras.Sequential):
            return reduce(lambda source, layer: _lower_layer(layer, [source], rules), model.layers, inputs)
        return _lower_functional(model, keras.tree.flatten(inputs), rules)

    window, present = (Node("input", (1, *tensor.shape[1:])) for tensor in checkpoint.model.inputs)
    return Graph(window, present, lower_model(checkpoint.model, [window, present]))


def _lower_functional(model: keras.Model, inputs: list[Node], rules: dict[str, _Rule]) -> Any:
    """Return the output node of `model` for `inputs`, or a list of them."""
    config = model.get_config()
    nodes: dict[str, Any] = {tensor.name: node for tensor, node in zip(model.inputs, inputs, strict=True)}
    layers = {layer.name: layer for layer in model.layers}

    def get_output(name: str, _call_index: int, output_index: int) -> Node:
        return keras.tree.flatten(nodes[name])[output_index]

    def resolve(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [resolve(item) for item in value]
        if isinstance(value, dict) and "class_name" not in value:
            raise UnsupportedOperationError("inputs by name")
        if isinstance(value, dict) and value["class_name"] == "__keras_tensor__":
            return get_output(*value["config"]["keras_history"])
        return keras.saving.deserialize_keras_object(value)

    for entry in config["layers"]:
        name, kind = entry["name"], entry["class_name"]
        if kind == "InputLayer":
            continue
        if len(entry["inbound_nodes"]) != 1:
            raise UnsupportedOperationError(f"a shared {kind} layer")
        (call,) = entry["inbound_nodes"]
        for option, value in call["kwargs"].items():
            if any(part not in (None, False) for part in keras.tree.flatten(value)):
                raise UnsupportedOperationError(f"{kind} called with {option}")
        if name in layers:
            nodes[name] = _lower_layer(layers[name], resolve(call["args"]), rules)
        elif kind in _OPERATIONS:
            options = {key: resolve(value) for key, value in entry["config"].items() if key != "name"}
            nodes[name] = _OPERATIONS[kind](*resolve(call["args"]), **options)
        else:
            raise UnsupportedOperationError(f"the operation {kind}")
    outputs = config["output_layers"]
    if isinstance(outputs, dict):
        raise UnsupportedOperationError("outputs by name")
    return get_output(*outputs) if isinstance(outputs[0], str) else [get_output(*output) for output in outputs]


def _lower_layer(layer: keras.Layer, arguments: list, rules: dict[str, _Rule]) -> Any:
    kind = type(layer).__name__
    if kind not in rules or not type(layer).__module__.startswith("keras."):
        raise UnsupportedOperationError(f"the layer {kind}")
    if not isinstance(layer, keras.Model):
        defaults = {name: parameter.default for name, parameter in inspect.signature(type(layer)).parameters.items()}
        defaults["data_format"] = "channels_last"
        for option, value in layer.get_config().items():
            if not option.endswith(_IGNORED) and option not in rules[kind].options and value != defaults.get(option):
                raise UnsupportedOperationError(f"{kind} with {option}={value}")
    return rules[kind].lower(layer, *arguments)


def _apply_activation(source: Node, activation: Callable) -> Node:
    name = getattr(activation, "__name__", type(activation).__name__)
    if name not in ("linear", "relu", "softmax", "sigmoid", "tanh"):
        raise UnsupportedOperationError(f"the activation {name}")
    return source if name == "linear" else graph.relu(source) if name == "relu" else graph.elementwise(name, source)


def _get_weights(layer: Any) -> tuple[np.ndarray, np.ndarray]:
    kernel = keras.ops.convert_to_numpy(layer.kernel)
    return kernel, layer.bias.numpy() if layer.use_bias else np.zeros(kernel.shape[-1], np.float32)


def _lower_dense(layer: Any, source: Node) -> Node:
    # A frozen layer may be a filter bank, where int8 weights would leak strong bands into weak ones.
    return _apply_activation(
        graph.dense(source, *_get_weights(layer), is_sensitive=not layer.trainable), layer.activation
    )


def _lower_convolution(layer: Any, source: Node) -> Node:
    stride, dilation, size = layer.strides[-1], layer.dilation_rate[-1], layer.kernel_size[-1]
    if np.prod(layer.kernel_size) != size or np.prod(layer.strides) != stride:
        raise UnsupportedOperationError("a convolution along two axes")
    kernel, bias = _get_weights(layer)
    span = (size - 1) * dilation
    total = max(span - (source.shape[-2] - 1) % stride, 0)
    padding = {"valid": (0, 0), "causal": (span, 0), "same": (total // 2, total - total // 2)}[layer.padding]
    kernel = kernel.reshape(kernel.shape[-3:])
    convolved = graph.convolution(source, kernel, bias, stride, dilation, padding, is_sensitive=not layer.trainable)
    return _apply_activation(convolved, layer.activation)


def _lower_pool(kind: str, layer: Any, source: Node) -> Node:
    return graph.pool(kind, source, layer.pool_size[0], layer.strides[0], is_padded=layer.padding == "same")


def _lower_global_pool(kind: str, layer: Any, source: Node) -> Node:
    return graph.reduce(kind, source, 1, layer.keepdims)


def _lower_rescaling(layer: Any, source: Node) -> Node:
    scaled = source if np.array_equal(layer.scale, 1) else graph.elementwise("multiply", source, layer.scale)
    return graph.elementwise("add", scaled, layer.offset) if np.any(layer.offset) else scaled


def _lower_normalization(layer: Any, source: Node) -> Node:
    mean, variance = map(keras.ops.convert_to_numpy, (layer.mean, layer.variance))
    centred = graph.elementwise("subtract", source, mean)
    return graph.elementwise("divide", centred, np.maximum(np.sqrt(variance), keras.config.epsilon()))


def _lower_merge(kind: str, _layer: Any, sources: list[Node]) -> Node:
    if len({len(source.shape) for source in sources}) > 1:
        raise UnsupportedOperationError("merging tensors of different ranks")
    return reduce(partial(graph.elementwise, kind), sources)


def _lower_crop(source: Node, key: Any) -> Node:
    if not isinstance(key, list) or not all(isinstance(part, slice) and part.step is None for part in key):
        raise UnsupportedOperationError("an index or a strided slice")
    return graph.crop(source, tuple(key))


def _lower_reduction(kind: str, source: Node, axis: Any, keepdims: bool, **others: Any) -> Node:
    axes = keras.tree.flatten(axis)
    if len(axes) != 1 or axes[0] is None or any(value is not None for value in others.values()):
        raise UnsupportedOperationError(f"a {kind} other than along one axis")
    return graph.reduce(kind, source, axes[0], keepdims)


_CONVOLUTION = _Rule(
    _lower_convolution, ("filters", "kernel_size", "strides", "padding", "dilation_rate", "activation", "use_bias")
)
_LAYERS = {
    "Conv1D": _CONVOLUTION,
    "Conv2D": _CONVOLUTION,
    "Dense": _Rule(_lower_dense, ("units", "activation", "use_bias")),
    "MaxPooling1D": _Rule(partial(_lower_pool, "max_pool"), ("pool_size", "strides", "padding")),
    "AveragePooling1D": _Rule(partial(_lower_pool, "average_pool"), ("pool_size", "strides", "padding")),
    "GlobalAveragePooling1D": _Rule(partial(_lower_global_pool, "mean"), ("keepdims",)),
    "GlobalMaxPooling1D": _Rule(partial(_lower_global_pool, "max"), ("keepdims",)),
    "Normalization": _Rule(_lower_normalization, ("axis", "mean", "variance")),
    "Flatten": _Rule(lambda _layer, source: graph.reshape(source, (1, -1))),
    "Activation": _Rule(lambda layer, source: _apply_activation(source, layer.activation), ("activation",)),
    "ReLU": _Rule(lambda _layer, source: graph.relu(source)),
    "Rescaling": _Rule(_lower_rescaling, ("scale", "offset")),
    "Dropout": _Rule(lambda _layer, source: source, ("rate", "noise_shape")),
    "Reshape": _Rule(lambda layer, source: graph.reshape(source, (1, *layer.target_shape)), ("target_shape",)),
    "Permute": _Rule(lambda layer, source: graph.transpose(source, (0, *layer.dims)), ("dims",)),
    "Concatenate": _Rule(lambda layer, sources: graph.concatenate(sources, layer.axis), ("axis",)),
    "Add": _Rule(partial(_lower_merge, "add")),
    "Multiply": _Rule(partial(_lower_merge, "multiply")),
}
_OPERATIONS: dict[str, Callable[..., Node]] = {
    "GetItem": _lower_crop,
    "Square": lambda source: graph.elementwise("multiply", source, source),
    "Reshape": lambda source, newshape: graph.reshape(source, newshape),
    **{kind.title(): partial(_lower_reduction, kind) for kind in ("mean", "sum", "max")},
    **{
        kind.title(): partial(graph.elementwise, kind)
        for kind in ("add", "subtract", "multiply", "divide", "maximum", "minimum", "log", "sqrt", "tanh")
    },
}
