"""Chains of convolutions in 8-bit integers, with scales that are fixed when the file is written.

Only ReLU outputs are quantized, so all 256 levels lie above zero. This suits a network that normalizes each window:
on raw signals, a scale that covers running rounds the vibration of a train to zero.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from convert import graph
from convert.formats.tflite import write_tflite
from convert.graph import Graph, Node
from convert.parity import predict_with_file
from convert.quantize import get_storage_type
from train.data.window_set import Batch

_TOP_LEVEL = 255
_MAX_SCALE_RATIO = 200  # XNNPACK rejects a sum whose scales differ by 256 or more, as a dead layer's would


def convert_to_fixed_point(whole: Graph, examples: Batch) -> Graph:
    """Return `whole` with int8 activations where possible. Each tensor's range is its maximum on `examples`."""
    int8_nodes: dict[Node, None] = {}
    for node in whole.nodes():
        has_int8_input = any(source in int8_nodes for source in node.inputs)
        keeps_shape = all(source.non_negative and source.shape == node.shape for source in node.inputs)
        if is_integer_convolution(node) or (
            has_int8_input and (node.kind == "max_pool" or (node.kind == "add" and keeps_shape))
        ):
            int8_nodes[node] = None
    measured = list({source: None for node in int8_nodes for source in (*node.inputs, node)})
    maxima = _measure_maxima(whole, measured, examples)
    maxima = np.maximum(maxima, max(maxima.max() / _MAX_SCALE_RATIO, 1e-6))
    scales = dict(zip(measured, (maxima / _TOP_LEVEL).tolist(), strict=True))
    rewritten = {whole.window: whole.window, whole.present: whole.present}

    @cache
    def get_int8_node(node: Node) -> Node:
        return (
            rewritten[node]
            if node in int8_nodes
            else Node("quantize", node.shape, (rewritten[node],), scale=scales[node])
        )

    @cache
    def get_float_node(node: Node) -> Node:
        return Node("dequantize", node.shape, (rewritten[node],)) if node in int8_nodes else rewritten[node]

    for node in whole.nodes()[2:]:
        sources = tuple(map(get_int8_node if node in int8_nodes else get_float_node, node.inputs))
        scale = None if node not in int8_nodes else sources[0].scale if node.kind == "max_pool" else scales[node]
        rewritten[node] = replace(node, inputs=sources, scale=scale)
    return replace(whole, output=get_float_node(whole.output))


def is_integer_convolution(node: Node) -> bool:
    """Return True if `node` is a convolution with an int8 kernel between two ReLUs."""
    is_between_relus = node.kind == "convolution" and node.relu and node.inputs[0].non_negative
    return is_between_relus and get_storage_type(node, int8=True) == "int8"


def _measure_maxima(whole: Graph, nodes: list[Node], examples: Batch) -> np.ndarray:
    maxima = [graph.reduce("max", graph.reshape(node, (1, -1)), -1, keepdims=True) for node in nodes]
    probe = replace(whole, output=graph.concatenate(maxima, -1))
    return predict_with_file(write_tflite(probe, b"", int8=False), examples).max(axis=0)
