"""The optimized graph as ONNX operators.

ONNX Runtime spends about a microsecond on each operator, whatever its size, so small networks need few operators.
A tensor therefore keeps the rank that its operator gives it, and is reshaped only for a consumer that needs another.
"""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from convert.formats.onnx_rewrites import fuse_affine_operations, hoist_transposes
from convert.graph import Graph, Node
from convert.quantize import get_storage_type, quantize_kernel

_MAX_GATHERED_ELEMENT_COUNT = 64
_OPERATORS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "maximum": "Max",
    "minimum": "Min",
    "log": "Log",
    "sqrt": "Sqrt",
    "tanh": "Tanh",
    "sigmoid": "Sigmoid",
    "softmax": "Softmax",
    "mean": "ReduceMean",
    "max": "ReduceMax",
    "max_pool": "MaxPool",
    "average_pool": "AveragePool",
}


def build_onnx_graph(graph: Graph, int8: bool) -> Any:
    """Return the GraphProto of `graph`. With `int8`, large kernels are stored in 8 bits."""
    graph = fuse_affine_operations(fuse_affine_operations(hoist_transposes(graph), -2), -1)
    writer = _Writer(graph, int8)
    writer.add_operator("Identity", writer.get_tensor(graph.output, len(graph.output.shape)))
    writer.operators[-1].output[0] = "probabilities"
    window, present, output = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, node.shape)
        for name, node in (("window", graph.window), ("present", graph.present), ("probabilities", graph.output))
    )
    return helper.make_graph(writer.operators, "tcmh", [window, present], [output], writer.constants)


def _get_min_rank(node: Node) -> int:
    """Return the rank of `node` without its leading axes of size 1, and at least 2."""
    return next((4 - axis for axis in (0, 1) if node.padded_shape[axis] > 1), 2)


class _Writer:
    def __init__(self, graph: Graph, int8: bool) -> None:
        self._int8 = int8
        self.operators: list[Any] = []
        self.constants: list[TensorProto] = []
        # By node, then by rank. The first entry is the tensor that the node's operator gives.
        self._names = {graph.window: {3: "window"}, graph.present: {2: "present"}}
        for node in graph.nodes()[2:]:
            name, rank = self._write_node(node)
            self._names[node] = {rank: self.add_operator("Relu", name) if node.relu else name}

    def get_tensor(self, node: Node, rank: int | None = None) -> str:
        """Return the name of the tensor of `node`, reshaped to `rank` if that is given."""
        names = self._names[node]
        original = next(iter(names.values()))
        if rank is not None and rank not in names:
            names[rank] = self.add_operator("Reshape", original, self._add_integers(node.padded_shape[-rank:]))
        return original if rank is None else names[rank]

    def add_operator(self, operator: str, *sources: str, **attributes: Any) -> str:
        name = f"t{len(self.operators)}"
        self.operators.append(helper.make_node(operator, sources, [name], **attributes))
        return name

    def _write_node(self, node: Node) -> tuple[str, int]:
        """Add the operators of `node`. Return the name and the rank of the result."""
        kind, options, add = node.kind, node.options, self.add_operator
        if kind == "constant":
            return self._add_constant(options["value"]), len(node.shape)
        source = node.inputs[0]
        rank = max(next(iter(self._names[source])) for source in node.inputs)
        match kind:
            case "convolution":
                return self._write_convolution(node)
            case "max_pool" | "average_pool":
                window = {"kernel_shape": [1, options["size"]], "strides": [1, options["stride"]]}
                padding = "SAME_UPPER" if options["is_padded"] else "VALID"
                return self._add_image_operator(_OPERATORS[kind], source, auto_pad=padding, **window), 4
            case "row_pool":
                window = {"kernel_shape": [options["size"]], "strides": [options["stride"]]}
                padding = "SAME_UPPER" if options["is_padded"] else "VALID"
                return add("AveragePool", self.get_tensor(source, 3), auto_pad=padding, **window), 3
            case "sum" if options["axis"] == -2:
                ones = self._add_constant(np.ones((1, source.shape[-2]), np.float32))
                return add("MatMul", ones, self.get_tensor(source)), rank
            case "row_dense":
                left, bias = self._add_constant(options["kernel"].T), options["bias"][:, None]
                if rank == 2 and bias.any():
                    return add("Gemm", left, self.get_tensor(source), self._add_constant(bias)), rank
                product = add("MatMul", left, self.get_tensor(source))
                return add("Add", product, self._add_constant(bias)) if bias.any() else product, rank
            case "dense":
                return self._write_product(node, self.get_tensor(source), rank, options["kernel"])
            case "matmul":
                left, right = (self.get_tensor(operand, rank) for operand in node.inputs)
                if options["transpose_right"]:
                    right = add("Transpose", right, perm=[*range(rank - 2), rank - 1, rank - 2])
                return add("MatMul", left, right), rank
            case "mean" | "max" | "sum":
                rank = max(rank, -options["axis"])
                if kind == "sum":
                    return add("ReduceSum", self.get_tensor(source, rank), self._add_integers([options["axis"]])), rank
                return add(_OPERATORS[kind], self.get_tensor(source, rank), axes=[options["axis"]]), rank
            case "reshape" if node.padded_shape == source.padded_shape:
                return self.get_tensor(source), rank
            case "reshape":
                rank = _get_min_rank(node)
                return add("Reshape", self.get_tensor(source), self._add_integers(node.padded_shape[-rank:])), rank
            case "transpose":
                rank = max(rank, len(node.shape))
                axes = [axis + rank - 4 for axis in options["padded_axes"][-rank:]]
                return add("Transpose", self.get_tensor(source, rank), perm=axes), rank
            case "crop":
                return self._write_crop(node, rank), rank
            case "concatenate":
                rank = max(rank, -options["axis"])
                return add("Concat", *(self.get_tensor(part, rank) for part in node.inputs), axis=options["axis"]), rank
        return add(_OPERATORS[kind], *map(self.get_tensor, node.inputs)), rank

    def _write_crop(self, node: Node, rank: int) -> str:
        source, starts = node.inputs[0], np.array(node.options["padded_starts"])
        stops = starts + node.padded_shape
        axes = [axis for axis in range(-rank, 0) if node.padded_shape[axis] != source.padded_shape[axis]]
        # Gather has less overhead than Slice, but copies along the last axis one element at a time.
        if len(axes) == 1 and (axes[0] < -1 or np.prod(node.shape) <= _MAX_GATHERED_ELEMENT_COUNT):
            indices = self._add_integers(range(starts[axes[0]], stops[axes[0]]))
            return self.add_operator("Gather", self.get_tensor(source), indices, axis=axes[0])
        bounds = (self._add_integers(values[-rank:]) for values in (starts, stops))
        return self.add_operator("Slice", self.get_tensor(source), *bounds)

    def _write_convolution(self, node: Node) -> tuple[str, int]:
        source, options = node.inputs[0], node.options
        (left, right), kernel = options["padding"], options["kernel"]
        if _get_min_rank(source) > 2 and not left + right:
            # ONNX Runtime's Conv is slow on several short rows, so their frames are gathered for a matrix product.
            frame_starts = options["stride"] * np.arange(node.shape[-2])
            indices = self._add_integers(np.add.outer(frame_starts, options["dilation"] * np.arange(len(kernel))))
            frames = self.add_operator("Gather", self.get_tensor(source), indices, axis=-2)
            rank = _get_min_rank(node)
            frames = self.add_operator("Reshape", frames, self._add_integers((*node.padded_shape[-rank:-1], -1)))
            return self._write_product(node, frames, rank, kernel.reshape(-1, kernel.shape[-1]))
        weights = self._add_kernel(node, kernel[None], (3, 2, 0, 1)), self._add_constant(options["bias"])
        steps = {"strides": [1, options["stride"]], "dilations": [1, options["dilation"]]}
        return self._add_image_operator("Conv", source, *weights, pads=[0, left, 0, right], **steps), 4

    def _write_product(self, node: Node, rows: str, rank: int, kernel: np.ndarray) -> tuple[str, int]:
        """Return the tensor `rows` times `kernel`, plus the bias of `node`; and its rank."""
        weights, bias = self._add_kernel(node, kernel, (0, 1)), node.options["bias"]
        if not bias.any():
            return self.add_operator("MatMul", rows, weights), rank
        if _get_min_rank(node) > 2:
            return self.add_operator("Add", self.add_operator("MatMul", rows, weights), self._add_constant(bias)), rank
        if rank != 2:
            rows = self.add_operator("Reshape", rows, self._add_integers((-1, len(kernel))))
        return self.add_operator("Gemm", rows, weights, self._add_constant(bias)), 2

    def _add_image_operator(self, operator: str, source: Node, *weights: str, **attributes: Any) -> str:
        """Apply a channels-first `operator` to `source`. The runtime cancels adjacent transposes."""
        image = self.add_operator("Transpose", self.get_tensor(source, 4), perm=[0, 3, 1, 2])
        result = self.add_operator(operator, image, *weights, **attributes)
        return self.add_operator("Transpose", result, perm=[0, 2, 3, 1])

    def _add_kernel(self, node: Node, kernel: np.ndarray, axes: tuple[int, ...]) -> str:
        """Return the name of `kernel`, transposed by `axes`, stored in the type for `node` and restored to float."""
        storage_type = get_storage_type(node, self._int8)
        if storage_type != "int8":
            stored = self._add_constant(kernel.transpose(axes).astype(storage_type))
            return stored if storage_type == "float32" else self.add_operator("Cast", stored, to=TensorProto.FLOAT)
        values, scales = quantize_kernel(kernel)
        scales = scales.reshape((1,) * (kernel.ndim - 1) + (-1,))
        # Cast and Mul, unlike DequantizeLinear, are constant-folded when the file is loaded.
        restored = self.add_operator("Cast", self._add_constant(values.transpose(axes)), to=TensorProto.FLOAT)
        return self.add_operator("Mul", restored, self._add_constant(scales.transpose(axes)))

    def _add_constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def _add_integers(self, values: Any) -> str:
        return self._add_constant(np.array(values, np.int64))
