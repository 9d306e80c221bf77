"""ONNX files, in standard operators of opset 17: from the optimized graph, or from any network by tf2onnx."""

from collections.abc import Callable
from copy import deepcopy
from functools import lru_cache, partial
from typing import Any

import numpy as np
from onnx import TensorProto, checker, helper, numpy_helper

from convert.formats.onnx_graph import build_onnx_graph
from convert.graph import Graph
from convert.quantize import MIN_WEIGHT_COUNT, quantize_kernel
from convert.stock import report_conversion_errors
from train.backend import require_extra

_OPSET = 17


def write_onnx(graph: Graph, metadata: bytes, int8: bool) -> bytes:
    """Return the file for `graph`, with the `metadata` line. With `int8`, large kernels are stored in 8 bits."""
    model = helper.make_model(
        build_onnx_graph(graph, int8),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=8,
        producer_name="tcmh",
    )
    return _serialize_model(model, metadata)


def convert_onnx(function: Any, int8: bool) -> Callable[[bytes], bytes]:
    """Return the serializer of the frozen `tf.function`. With `int8`, large kernels are stored in 8 bits."""
    require_extra("tf2onnx", "convert")
    with report_conversion_errors("tf2onnx cannot export this network in standard operators"):
        model = deepcopy(_run_tf2onnx(function))
    for graph in _list_graphs(model.graph) if int8 else ():
        _store_in_int8(graph)
    return partial(_serialize_model, model)


@lru_cache(maxsize=1)  # the float and the int8 file share one conversion
def _run_tf2onnx(function: Any) -> Any:
    import tf2onnx

    model, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=_OPSET)
    for graph in _list_graphs(model.graph):
        _expand_erfc(graph)
    checker.check_model(model)  # tf2onnx keeps unknown operators without raising
    return model


def _list_graphs(graph: Any) -> list[Any]:
    """Return `graph` and the bodies of its loops and branches, at any depth."""
    bodies = (attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g"))
    return [graph, *(nested for body in bodies for nested in _list_graphs(body))]


def _expand_erfc(graph: Any) -> None:
    """Replace each Erfc of `graph`, which TensorFlow's GELU uses and ONNX lacks, with 1 - Erf."""
    for index in reversed([index for index, node in enumerate(graph.node) if node.op_type == "Erfc"]):
        source, result = graph.node[index].input[0], graph.node[index].output[0]
        graph.initializer.append(numpy_helper.from_array(np.array(1, np.float32), f"{result}/one"))
        graph.node[index].CopyFrom(helper.make_node("Sub", [f"{result}/one", f"{result}/erf"], [result]))
        graph.node.insert(index, helper.make_node("Erf", [source], [f"{result}/erf"]))


def _store_in_int8(graph: Any) -> None:
    """Replace each large kernel of `graph` with int8 values, their scales and the operators that restore it."""
    is_convolved = {node.input[1] for node in graph.node if node.op_type == "Conv"}
    for constant in list(graph.initializer):
        name, kernel = constant.name, numpy_helper.to_array(constant)
        if kernel.dtype == np.float32 and kernel.size >= MIN_WEIGHT_COUNT and kernel.squeeze().ndim > 1:
            axis = 0 if name in is_convolved else -1  # of the output channels
            values, scales = quantize_kernel(kernel.swapaxes(axis, -1))
            scales = scales.reshape((1,) * (kernel.ndim - 1) + (-1,))
            constant.CopyFrom(numpy_helper.from_array(values.swapaxes(axis, -1), f"{name}/int8"))
            graph.initializer.append(numpy_helper.from_array(scales.swapaxes(axis, -1), f"{name}/scales"))
            graph.node.insert(0, helper.make_node("Mul", [f"{name}/levels", f"{name}/scales"], [name]))
            graph.node.insert(0, helper.make_node("Cast", [constant.name], [f"{name}/levels"], to=TensorProto.FLOAT))


def _serialize_model(model: Any, metadata: bytes) -> bytes:
    helper.set_model_props(model, {"tcmh": metadata.decode("ascii")})
    return model.SerializeToString()
