"""Time each stage of the int8 TCMH file, beside this processor's lower bound for its arithmetic.

OPENBLAS_NUM_THREADS=1 python -m benchmarks.profile_tcmh

XNNPACK runs the file as one operator, so each stage is timed as the difference between two truncated graphs.
"""

import math
import timeit

import numpy as np

from convert import graph
from convert.graph import Graph, Node
from runtime.model import load_interpreter
from train.backend import start_keras
from train.scoring.tables import print_table

STAGE_ENDS = {
    "normalisation and temporal convolutions": lambda node: node.kind == "max_pool" and node.shape[-1] == 32,
    "queries, keys and scores: FULLY_CONNECTED, BATCH_MATMUL": lambda node: node.options.get("transpose_right"),
    "SOFTMAX": lambda node: node.kind == "softmax" and len(node.shape) == 3,
    "values and output: BATCH_MATMUL, FULLY_CONNECTED": lambda node: (
        node.kind == "concatenate" and node.shape[-1] == 320
    ),
    "merging CONV_2D in int8, and the last layer": lambda node: node.kind == "softmax" and len(node.shape) == 2,
}


def count_multiply_adds(node: Node) -> int:
    if "kernel" in node.options:
        return math.prod(node.shape[:-1]) * node.options["kernel"].size
    return math.prod(node.shape) * node.inputs[0].shape[-1] if node.kind == "matmul" else 0


def main() -> None:
    start_keras()
    from convert.formats.tflite import write_tflite
    from convert.variants import build_optimized_variants
    from train.checkpoint import BUNDLED_DIR, load_checkpoint

    checkpoint = load_checkpoint(BUNDLED_DIR / "tcmh.keras")
    full_graph = build_optimized_variants(checkpoint, int8=True)[0].graph
    square = np.ones((1024, 1024), np.float32)
    peak_per_ms = 1024**3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=10)) / 1000
    inputs = np.ones(full_graph.window.shape[1:], np.float32), np.ones(full_graph.present.shape[1:], np.float32)
    rows, before = [], np.zeros(2)
    for stage, is_end in STAGE_ENDS.items():
        corners = [graph.crop(node, (slice(1),) * len(node.shape)) for node in full_graph.nodes() if is_end(node)]
        part = Graph(
            full_graph.window, full_graph.present, graph.concatenate(corners, -1) if corners[1:] else corners[0]
        )
        _, predict = load_interpreter(write_tflite(part, b"", int8=True))
        durations_s = timeit.repeat(lambda predict=predict: predict(*inputs), number=1, repeat=200)
        cumulative = np.array([1000 * np.median(durations_s), sum(map(count_multiply_adds, part.nodes()))])
        (stage_ms, count), before = cumulative - before, cumulative
        rows.append([stage, f"{stage_ms:.2f}", f"{count / 1e6:.0f}", f"{count / peak_per_ms:.2f}"])
    print_table(["stage", "ms", "million multiply-adds", "ms at the speed of a large float32 product"], rows)


if __name__ == "__main__":
    main()
