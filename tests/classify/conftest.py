from functools import partial

import numpy as np
import pytest
from click.testing import CliRunner

from runtime.__main__ import main
from runtime.metadata import encode_metadata, write_checksum
from runtime.simulate import save_npz, simulate_trip
from runtime.spec import ModelSpec


@pytest.fixture(scope="session")
def threshold_model(tmp_path_factory):
    """A real model file whose answers can be worked out by hand: it says `walk` above 0.3 m/s², else `still`."""
    import onnx

    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        threshold (float[1, 500, 13] window, float[1, 5] present) => (float[1, 2] probabilities) {
            sizes = Abs(window)
            means = ReduceMean<axes = [1], keepdims = 0>(sizes)
            logits = Gemm(means, weights, bias)
            probabilities = Softmax(logits)
        }""")
    weights = np.zeros((13, 2), np.float32)
    weights[3:6, 1] = 10
    arrays = {"weights": weights, "bias": np.array([9, 0], np.float32)}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in arrays.items())
    model.doc_string = encode_metadata(ModelSpec("threshold", ("still", "walk")))
    path = tmp_path_factory.mktemp("model") / "threshold.onnx"
    path.write_bytes(write_checksum(model.SerializeToString()))
    return path


def run_command(*arguments, stdin=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)


@pytest.fixture
def classify(threshold_model):
    return partial(run_command, "classify", "--model", threshold_model)


@pytest.fixture
def legs(threshold_model):
    return partial(run_command, "legs", "--model", threshold_model, "--jobs", 1)


@pytest.fixture(scope="session")
def trip():
    return simulate_trip([("still", 30), ("walk", 50)], rate_hz=50)


@pytest.fixture
def trip_path(tmp_path, trip):
    save_npz(trip, tmp_path / "trip.npz")
    return tmp_path / "trip.npz"
