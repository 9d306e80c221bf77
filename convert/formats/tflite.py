"""TFLite files, in builtin operators: from the optimized graph, or from any network by TensorFlow's converter."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convert.graph import Graph, Node, Shape
from convert.quantize import computes_in_int8, get_storage_type, quantize_kernel
from convert.stock import report_conversion_errors

_OPERATORS = {
    "add": "ADD",
    "subtract": "SUB",
    "multiply": "MUL",
    "divide": "DIV",
    "maximum": "MAXIMUM",
    "minimum": "MINIMUM",
    "log": "LOG",
    "sqrt": "SQRT",
    "tanh": "TANH",
    "sigmoid": "LOGISTIC",
    "mean": "MEAN",
    "sum": "SUM",
    "max": "REDUCE_MAX",
    "max_pool": "MAX_POOL_2D",
    "average_pool": "AVERAGE_POOL_2D",
}
_ARITHMETIC_OPTIONS = {"add": "AddOptions", "subtract": "SubOptions", "multiply": "MulOptions", "divide": "DivOptions"}
_FIXED_POINT_VERSIONS = {"CONV_2D": 3, "ADD": 2, "PAD": 2, "MAX_POOL_2D": 2}
_FIXED_POINT_ZERO = -128


def write_tflite(graph: Graph, metadata: bytes, int8: bool) -> bytes:
    """Return the file for `graph`, with the `metadata` line. With `int8`, large kernels are stored in 8 bits."""
    writer = _Writer(int8)
    inputs = [
        writer.add_tensor(graph.window.shape, name="window"),
        writer.add_tensor(graph.present.shape, name="present"),
    ]
    for node, index in zip((graph.window, graph.present), inputs, strict=True):
        writer.tensor_by_node[node] = writer.add_reshape(index, node.padded_shape)
    for node in graph.nodes()[2:]:
        writer.tensor_by_node[node] = writer.write_node(node)
        if node.scale is not None:
            writer.set_quantization(node.scale)
    output = writer.add_reshape(writer.tensor_by_node[graph.output], graph.output.shape)
    writer.tensors[output].name = "probabilities"

    model = schema.ModelT(version=3, buffers=writer.buffers)
    model.subgraphs = [schema.SubGraphT(tensors=writer.tensors, inputs=inputs, outputs=[output], operators=writer.ops)]
    model.operatorCodes = [
        schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code, version=version)
        for code, version in writer.codes
    ]
    return _serialize_model(model, metadata)


def convert_tflite(function: Any, int8: bool) -> Callable[[bytes], bytes]:
    """Return the serializer of the frozen `tf.function`, with dynamic-range quantization if `int8`."""
    import tensorflow as tf

    with report_conversion_errors("TensorFlow's converter cannot export this network in builtin operators"):
        converter = tf.lite.TFLiteConverter.from_concrete_functions([function.get_concrete_function()])
        converter.optimizations = [tf.lite.Optimize.DEFAULT] if int8 else []
        # Scales by channel need a version of FULLY_CONNECTED that tflite-runtime 2.14 lacks.
        converter._experimental_disable_per_channel_quantization_for_dense_layers = True
        model = schema.ModelT.InitFromPackedBuf(converter.convert())
    model.buffers = [buffer if buffer.data is None else _AlignedBuffer(data=buffer.data) for buffer in model.buffers]
    return partial(_serialize_model, model)


def list_operator_names(content: bytes) -> list[str]:
    """Return the name of each builtin operator that the .tflite file `content` uses."""
    model = schema.Model.GetRootAs(content)
    name_by_code = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    return [name_by_code[model.OperatorCodes(index).BuiltinCode()] for index in range(model.OperatorCodesLength())]


def _serialize_model(model: Any, metadata: bytes) -> bytes:
    model = copy(model)
    model.metadata = [*(model.metadata or []), schema.MetadataT(name="tcmh", buffer=len(model.buffers))]
    model.buffers = [*model.buffers, _AlignedBuffer(data=np.frombuffer(metadata, np.uint8))]
    builder = _Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


class _Builder(flatbuffers.Builder):
    """Writes equal lists of zero points once. At 8 bytes a channel, they would be a twelfth of an integer TCMH."""

    def __init__(self) -> None:
        super().__init__()
        self._offsets: dict[bytes, int] = {}

    def CreateNumpyVector(self, values: np.ndarray) -> int:
        if values.dtype != np.int64:
            return super().CreateNumpyVector(values)
        if values.tobytes() not in self._offsets:
            self._offsets[values.tobytes()] = super().CreateNumpyVector(values)
        return self._offsets[values.tobytes()]


class _AlignedBuffer(schema.BufferT):
    def Pack(self, builder: flatbuffers.Builder) -> int:
        builder.Prep(16, len(self.data))  # the schema asks for this alignment, but its Python packer ignores that
        return super().Pack(builder)


def _make_symmetric_quantization(scales: np.ndarray) -> Any:
    return schema.QuantizationParametersT(scale=scales, zeroPoint=np.zeros(len(scales), np.int64))


class _Writer:
    def __init__(self, int8: bool) -> None:
        self._int8 = int8
        self.tensors: list[Any] = []
        self.ops: list[Any] = []
        self.buffers: list[Any] = [schema.BufferT()]
        self.codes: dict[tuple[int, int], int] = {}
        self.tensor_by_node: dict[Node, int] = {}
        self._integer_tensors: dict[str, int] = {}

    def write_node(self, node: Node) -> int:
        kind, options, shape = node.kind, node.options, node.padded_shape
        sources = [self.tensor_by_node[source] for source in node.inputs]
        fused = {"fusedActivationFunction": schema.ActivationFunctionType.RELU if node.relu else 0}
        match kind:
            case "constant":
                return self._add_constant(options["value"].reshape(shape))
            case "quantize":
                return self._add_operator("QUANTIZE", sources, shape)
            case "dequantize":
                return self._add_operator("DEQUANTIZE", sources, shape, version=2)
            case "convolution":
                return self._write_convolution(node, sources[0], fused)
            case "dense":
                sources += self._add_weights(node, options["kernel"])
                return self._add_operator(
                    "FULLY_CONNECTED", sources, shape, "FullyConnectedOptions", 5, keepNumDims=True, **fused
                )
            case "matmul":
                return self._add_operator(
                    "BATCH_MATMUL", sources, shape, "BatchMatMulOptions", adjY=options["transpose_right"]
                )
            case "softmax":
                return self._add_operator("SOFTMAX", sources, shape, "SoftmaxOptions", beta=1.0)
            case "max_pool" | "average_pool":
                window = {"filterWidth": options["size"], "filterHeight": 1, "strideW": options["stride"], "strideH": 1}
                padding = schema.Padding.SAME if options["is_padded"] else schema.Padding.VALID
                return self._add_operator(_OPERATORS[kind], sources, shape, "Pool2DOptions", padding=padding, **window)
            case "mean" | "sum" | "max":
                sources.append(self._add_integers([4 + options["axis"]]))
                return self._add_operator(_OPERATORS[kind], sources, shape, "ReducerOptions", keepDims=True)
            case "reshape":
                return sources[0] if shape == node.inputs[0].padded_shape else self.add_reshape(sources[0], shape)
            case "transpose":
                return self._add_operator("TRANSPOSE", [*sources, self._add_integers(options["padded_axes"])], shape)
            case "crop":
                return self._add_operator(
                    "SLICE", [*sources, self._add_integers(options["padded_starts"]), self._add_integers(shape)], shape
                )
            case "concatenate":
                return self._add_concatenation(sources, 4 + options["axis"])
            case "add" | "subtract" | "multiply" | "divide":
                return self._add_operator(_OPERATORS[kind], sources, shape, _ARITHMETIC_OPTIONS[kind], **fused)
        return self._add_operator(_OPERATORS[kind], sources, shape)

    def add_reshape(self, source: int, shape: Shape) -> int:
        return self._add_operator("RESHAPE", [source, self._add_integers(shape)], shape)

    def add_tensor(self, shape: Shape, **fields: Any) -> int:
        self.tensors.append(schema.TensorT(shape=list(shape), **fields))
        return len(self.tensors) - 1

    def set_quantization(self, scale: float) -> None:
        """Make the result of the last operator int8, with `scale`."""
        tensor = self.tensors[self.ops[-1].outputs[0]]
        tensor.type = schema.TensorType.INT8
        tensor.quantization = schema.QuantizationParametersT(scale=[scale], zeroPoint=[_FIXED_POINT_ZERO])

    def _write_convolution(self, node: Node, source: int, fused: dict[str, int]) -> int:
        options = node.options
        left, right = options["padding"]
        is_same = options["stride"] == 1 and node.shape[-2] == node.inputs[0].shape[-2] and left == (left + right) // 2
        if left + right and not is_same:
            *outer, step_count, width = node.inputs[0].padded_shape
            paddings = self._add_integers([[0, 0], [0, 0], [left, right], [0, 0]])
            source = self._add_operator("PAD", [source, paddings], (*outer, left + step_count + right, width))
            if input_scale := node.inputs[0].scale:
                self.set_quantization(input_scale)
        weights = self._add_weights(node, options["kernel"][None])
        version = 5 if self._int8 and computes_in_int8(node) else 1
        settings = {"strideW": options["stride"], "strideH": 1, "dilationWFactor": options["dilation"]} | fused
        settings["padding"] = schema.Padding.SAME if is_same else schema.Padding.VALID
        return self._add_operator(
            "CONV_2D", [source, *weights], node.padded_shape, "Conv2DOptions", version, **settings
        )

    def _add_weights(self, node: Node, kernel: np.ndarray) -> list[int]:
        """Return the tensor indices of `kernel`, with output channels first, and of the bias of `node`."""
        storage_type, quantization = get_storage_type(node, self._int8), None
        bias, bias_quantization = node.options["bias"], None
        if storage_type == "int8":
            kernel, scales = quantize_kernel(kernel)
            quantization = _make_symmetric_quantization(scales)
            if input_scale := node.inputs[0].scale:
                bias_quantization = _make_symmetric_quantization(input_scale * scales)
                bias = np.round(bias / bias_quantization.scale).clip(-(2**30), 2**30).astype(np.int32)
        kernel = np.moveaxis(kernel, -1, 0).astype(storage_type)
        tensor = self._add_constant(kernel, quantization)
        if storage_type == "float16" or (storage_type == "int8" and not computes_in_int8(node)):
            tensor = self._add_operator("DEQUANTIZE", [tensor], kernel.shape, version=5)
        return [tensor, self._add_constant(bias, bias_quantization)]

    def _add_concatenation(self, sources: list[int], axis: int) -> int:
        while (
            len(sources) > 4
        ):  # older XNNPACK takes at most four, and an undelegated operator splits the delegated graph
            parts = [sources[first : first + 4] for first in range(0, len(sources), 4)]
            sources = [self._add_concatenation(part, axis) if len(part) > 1 else part[0] for part in parts]
        shape = list(self.tensors[sources[0]].shape)
        shape[axis] = sum(self.tensors[source].shape[axis] for source in sources)
        return self._add_operator("CONCATENATION", sources, tuple(shape), "ConcatenationOptions", axis=axis)

    def _add_constant(self, array: np.ndarray, quantization: Any = None) -> int:
        self.buffers.append(_AlignedBuffer(data=np.frombuffer(array.tobytes(), np.uint8)))
        return self.add_tensor(
            array.shape,
            type=getattr(schema.TensorType, array.dtype.name.upper()),
            buffer=len(self.buffers) - 1,
            quantization=quantization,
        )

    def _add_integers(self, values: Any) -> int:
        if repr(values) not in self._integer_tensors:
            self._integer_tensors[repr(values)] = self._add_constant(np.array(values, np.int32))
        return self._integer_tensors[repr(values)]

    def _add_operator(
        self, name: str, sources: list[int], shape: Shape, options: str | None = None, version: int = 1, **settings: Any
    ) -> int:
        if self.tensors[sources[0]].type == schema.TensorType.INT8:
            version = _FIXED_POINT_VERSIONS.get(name, version)
        code_index = self.codes.setdefault((getattr(schema.BuiltinOperator, name), version), len(self.codes))
        operator = schema.OperatorT(opcodeIndex=code_index, inputs=sources, outputs=[self.add_tensor(shape)])
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            operator.builtinOptions = getattr(schema, f"{options}T")(**settings)
        self.ops.append(operator)
        return operator.outputs[0]
