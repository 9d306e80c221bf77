"""The optimized graphs of a checkpoint, from the fastest to the exact one."""

from typing import NamedTuple

import numpy as np

from convert.attention import FASTEST_FIRST
from convert.fixed_point import convert_to_fixed_point, is_integer_convolution
from convert.formats.tflite import write_tflite
from convert.graph import Graph
from convert.lower import lower_checkpoint
from convert.parity import predict_with_file
from convert.reference import simulate_calibration
from train.checkpoint import Checkpoint
from train.data.window_set import Batch
from train.networks.inputs import LEVELS_NAME

INTEGER_METHOD = "integer convolutions"
_MAX_MEAN_ERROR = 0.01  # of a window's most changed probability, which about equals the fraction of labels that change


class Variant(NamedTuple):
    description: str
    graph: Graph
    is_fixed_point: bool = False


def build_optimized_variants(
    checkpoint: Checkpoint, int8: bool, integer: bool | None = None, calibration: Batch | None = None
) -> list[Variant]:
    """Return the graphs to try for `checkpoint`, fastest first. The last is exact, and without `int8` the only one.

    The others stay close to it on `calibration`, which also sets integer scales; simulated windows are the default.
    """
    exact = lower_checkpoint(checkpoint)
    variants = [Variant("exact attention and float activations", exact)]
    if integer is None:
        # On raw signals, fixed scales can pass on simulated windows and still confuse real vehicles.
        integer = any(layer.name == LEVELS_NAME for layer in checkpoint.model.layers)
    integer = integer and any(map(is_integer_convolution, exact.nodes()))
    has_attention = any(node.kind == "matmul" for node in exact.nodes())
    if not int8 or not (integer or has_attention):
        return variants
    examples = calibration or simulate_calibration(checkpoint.spec)
    expected = predict_with_file(write_tflite(exact, b"", int8=False), examples)

    def is_close(graph: Graph) -> bool:
        probabilities = predict_with_file(write_tflite(graph, b"", int8=True), examples)
        return np.abs(probabilities - expected).max(axis=1).mean() <= _MAX_MEAN_ERROR

    attention, has_moments = "exact attention", any(name.endswith("_within_window") for name in checkpoint.arrays)
    for approximation in FASTEST_FIRST if has_attention else ():
        if approximation.key_rank and not has_moments:
            continue
        graph = lower_checkpoint(checkpoint, approximation)
        # The graph gains no node if the approximation does not apply, as to a short sequence.
        if len(graph.nodes()) > len(exact.nodes()) and is_close(graph):
            attention = str(approximation)
            variants.insert(0, Variant(f"{attention} and float activations", graph))
            break
    if integer and is_close(graph := convert_to_fixed_point(variants[0].graph, examples)):
        variants.insert(0, Variant(f"{attention} and {INTEGER_METHOD}", graph, is_fixed_point=True))
    return variants
