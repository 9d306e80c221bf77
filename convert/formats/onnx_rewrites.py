"""Exact rewrites of the optimized graph that suit ONNX Runtime's kernels."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from convert import graph
from convert.graph import Graph, Node
from convert.quantize import MIN_WEIGHT_COUNT


class _Affine(NamedTuple):
    """A tensor as `root` times `matrix` plus `bias`, along one axis."""

    root: Node
    matrix: np.ndarray  # (size in `root`, size)
    bias: np.ndarray
    operation_count: int


def hoist_transposes(whole: Graph) -> Graph:
    """Return `whole` with each (time, channels) transpose moved ahead of the arithmetic, crops and pools before it.

    Broadcasting over a short last axis is several times slower than over a long one.
    """

    @cache
    def transpose_node(node: Node) -> Node:
        shape = (1, *node.shape[:0:-1])
        if node.kind in ("add", "subtract", "multiply") and all(len(source.shape) == 3 for source in node.inputs):
            return replace(node, shape=shape, inputs=tuple(map(transpose_node, node.inputs)))
        if node.kind == "crop":
            *_, row, column = node.options["padded_starts"]
            key = (slice(None), slice(column, column + shape[1]), slice(row, row + shape[2]))
            return graph.crop(transpose_node(node.inputs[0]), key)
        if node.kind == "average_pool":  # a row_pool is the same along the last axis
            return replace(node, kind="row_pool", shape=shape, inputs=(transpose_node(node.inputs[0]),))
        return graph.transpose(node, (0, 2, 1))

    rewritten = {whole.window: whole.window, whole.present: whole.present}
    for node in whole.nodes()[2:]:
        copy = replace(node, inputs=tuple(rewritten[source] for source in node.inputs))
        is_hoisted = node.kind == "transpose" and len(node.shape) == 3 and node.options["padded_axes"] == [0, 1, 3, 2]
        rewritten[node] = transpose_node(copy.inputs[0]) if is_hoisted else copy
    return replace(whole, output=rewritten[whole.output])


def fuse_affine_operations(whole: Graph, axis: int) -> Graph:
    """Return `whole` with each chain of crops, sums and scalings of one tensor along `axis` as one matrix product.

    `axis` is -1, which gives dense nodes, or -2, which gives row_dense nodes: the same along that axis.
    """
    rewritten = {whole.window: whole.window, whole.present: whole.present}
    affines: dict[Node, _Affine] = {}
    for node in whole.nodes()[2:]:
        rewritten[node] = replace(node, inputs=tuple(rewritten[source] for source in node.inputs))
        sizes = [tensor.padded_shape[axis] for tensor in (node, *node.inputs)]
        if node.kind == "constant" or max(sizes) >= MIN_WEIGHT_COUNT // 8:
            continue
        parts = [
            affines.get(source) or _Affine(source, np.eye(size), np.zeros(size), 0)
            for source, size in zip(node.inputs, sizes[1:], strict=True)
            if source.kind != "constant"
        ]
        if len({part.root for part in parts}) > 1 or not (composed := _compose_affine(node, parts, axis)):
            continue
        affine = _Affine(parts[0].root, *composed, 1 + sum(part.operation_count for part in parts))
        if affine.operation_count > 1 and affine.matrix.size < MIN_WEIGHT_COUNT:  # so that it is never quantized
            options = {"kernel": affine.matrix.astype(np.float32), "bias": affine.bias.astype(np.float32)}
            kind = "dense" if axis == -1 else "row_dense"
            rewritten[node] = replace(node, kind=kind, inputs=(rewritten[affine.root],), options=options)
        # A bias ends the chain: scaling first would round away small changes of a large value, such as pressure.
        if not node.relu and not affine.bias.any():
            affines[node] = affine
    return replace(whole, output=rewritten[whole.output])


def _compose_affine(node: Node, parts: list[_Affine], axis: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the matrix and bias of `node`, given the `parts` of its inputs; None unless it is affine along `axis`."""
    size, matrices = node.padded_shape[axis], [part.matrix for part in parts]
    zeros, first, last = np.zeros(size), node.inputs[0], node.inputs[-1]
    if np.delete(first.padded_shape, axis).tolist() != np.delete(node.padded_shape, axis).tolist():
        return None
    if last.kind == "constant":
        if last.options["value"].size != last.padded_shape[axis] or first.padded_shape != node.padded_shape:
            return None
        values = last.options["value"].ravel() + zeros
        return {"multiply": (matrices[0] * values, zeros), "add": (matrices[0], values)}.get(node.kind)
    match node.kind:
        case "crop":
            return matrices[0][:, node.options["padded_starts"][axis] :][:, :size], zeros
        case "sum" | "mean" if node.options["axis"] == axis:
            return getattr(matrices[0], node.kind)(axis=1, keepdims=True), zeros
        case "concatenate" if node.options["axis"] == axis:
            return np.hstack(matrices), zeros
        case "add" | "subtract" if len(parts) == 2 and first.padded_shape == last.padded_shape:
            return getattr(np, node.kind)(*matrices), zeros
        case "dense" if axis == -1:
            return matrices[0] @ node.options["kernel"], node.options["bias"]
        case "reshape" if first.padded_shape == node.padded_shape:
            return matrices[0], zeros
    return None
