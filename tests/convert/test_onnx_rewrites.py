import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from convert import graph
from convert.formats.onnx import write_onnx
from convert.formats.onnx_rewrites import fuse_affine_operations
from convert.formats.tflite import write_tflite
from convert.graph import Graph, Node
from convert.parity import predict_with_file
from train.data.window_set import Batch

OPERATIONS = {
    "crop rows": lambda x, rng: graph.crop(x, (slice(None), slice(x.shape[1] // 3, None))),
    "crop columns": lambda x, rng: graph.crop(x, (slice(None), slice(None), slice(x.shape[2] // 3, None))),
    "crop both": lambda x, rng: graph.crop(x, (slice(None), slice(x.shape[1] // 3, None), slice(3))),
    "sum": lambda x, rng: graph.reduce("sum", x, int(rng.integers(1, 3)), keepdims=True),
    "centre": lambda x, rng: graph.elementwise("subtract", x, graph.reduce("mean", x, int(rng.integers(1, 3)), True)),
    "scale": lambda x, rng: graph.elementwise("multiply", rng.normal(), graph.elementwise("multiply", x, 0.5)),
    "scale columns": lambda x, rng: graph.elementwise("multiply", x, rng.normal(size=x.shape[2])),
    "shift rows": lambda x, rng: graph.elementwise("add", x, rng.normal(size=(x.shape[1], 1))),
    "difference": lambda x, rng: graph.elementwise("subtract", graph.elementwise("multiply", x, 3.0), x),
    "relu": lambda x, rng: graph.relu(x),
    "dense": lambda x, rng: graph.dense(x, rng.normal(size=(x.shape[2], 4)), rng.normal(size=4) * rng.integers(2)),
    "concatenate": lambda x, rng: graph.concatenate(
        [x, graph.elementwise("multiply", x, 2.0)], int(rng.integers(1, 3))
    ),
    "pool": lambda x, rng: graph.pool("average_pool", x, 2, 2, is_padded=True),
    "transpose": lambda x, rng: graph.transpose(x, (0, 2, 1)),
}


def build_graph(names):
    window, present, rng = Node("input", (1, 6, 5)), Node("input", (1, 1)), np.random.default_rng(0)
    node = window
    for name in names:
        node = OPERATIONS[name](node, rng)
    return Graph(window, present, graph.elementwise("multiply", graph.reshape(node, (1, -1)), present))


@settings(max_examples=150)
@given(st.lists(st.sampled_from(list(OPERATIONS)), min_size=2, max_size=6))
def test_the_rewritten_onnx_graph_matches_the_unrewritten_tflite_one(names):
    whole = build_graph(names)
    batch = Batch(np.random.default_rng(1).normal(size=(1, 6, 5)).astype("f"), np.ones((1, 1), "f"))
    actual, expected = (predict_with_file(write(whole, b"", False), batch) for write in (write_onnx, write_tflite))
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)


def test_a_chain_becomes_one_product_and_ends_at_its_bias():
    fused = fuse_affine_operations(build_graph(["crop rows", "difference", "shift rows", "crop rows"]), -2)
    kinds = [node.kind for node in fused.nodes()[2:]]
    assert kinds == ["row_dense", "crop", "reshape", "multiply"]
