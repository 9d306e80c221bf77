"""Approximate attention, against the exact graph of a network whose attention weights are far from uniform."""

import keras
import numpy as np
import pytest

from convert.attention import EXACT, Approximation
from convert.formats import FORMATS
from convert.lower import lower_checkpoint
from convert.parity import predict_with_file
from convert.variants import build_optimized_variants
from runtime.spec import ModelSpec, SignalSpec
from train.checkpoint import Checkpoint
from train.data.window_set import Batch
from train.networks.attention_moments import compute_moment_arrays
from train.networks.inputs import model_inputs

SIGNAL = SignalSpec(sensors=("accelerometer",), window_s=1)
RANDOM_WINDOWS = np.random.default_rng(0).normal(size=(16, 100, 3)).astype("f")


@pytest.fixture(scope="module")
def checkpoint():
    """The 32 features are an affine function of 3 channels, so rank 3 is exact and a lower rank is not."""
    keras.utils.set_random_seed(0)
    window, present = model_inputs(SIGNAL)
    initializer = keras.initializers.RandomNormal(stddev=0.3, seed=1)
    features = keras.layers.Dense(32, bias_initializer="random_normal")(window)
    attended = keras.layers.MultiHeadAttention(2, 8, kernel_initializer=initializer, bias_initializer="random_normal")(
        features, features
    )
    pooled = keras.layers.GlobalAveragePooling1D()(keras.layers.ReLU()(attended)) * present
    model = keras.Model([window, present], keras.layers.Dense(3, "softmax")(pooled))
    arrays = compute_moment_arrays(model.name, keras.Model(window, features)(RANDOM_WINDOWS).numpy())
    return Checkpoint(model, ModelSpec("attention", ("a", "b", "c"), SIGNAL), arrays=arrays)


def make_batch(windows):
    return Batch(windows, np.ones((len(windows), 1), "f"))


def measure_errors(checkpoint, approximation, windows):
    """Return each format's largest difference from Keras on `windows`."""
    graph, batch = lower_checkpoint(checkpoint, approximation), make_batch(windows)
    expected = checkpoint.model(list(batch))
    contents = (file_format.write_graph(graph, b"", False) for file_format in FORMATS.values())
    return [np.abs(predict_with_file(content, batch) - expected).max() for content in contents]


def test_low_rank_attention_is_exact_at_the_rank_of_its_input_and_not_below(checkpoint):
    windows = np.random.default_rng(1).normal(0.5, 1, (4, 100, 3)).astype("f")
    for approximation in (EXACT, Approximation(1, 1, 3, 3), Approximation(1, 1, 8, 16)):
        assert max(measure_errors(checkpoint, approximation, windows)) < 1e-4
    for approximation in (Approximation(1, 1, 1, 3), Approximation(1, 1, 3, 1)):
        assert min(measure_errors(checkpoint, approximation, windows)) > 1e-2


def test_pooled_attention_is_exact_on_a_signal_that_is_constant_within_each_stride(checkpoint):
    windows = np.repeat(RANDOM_WINDOWS[:4, :20], 5, axis=1)
    for approximation in (Approximation(5, 5), Approximation(5), Approximation(5, 1, 8, 16)):
        assert max(measure_errors(checkpoint, approximation, windows)) < 1e-4
        assert min(measure_errors(checkpoint, approximation, RANDOM_WINDOWS[:4])) > 1e-2


def test_the_calibration_windows_decide_the_approximation(checkpoint):
    for windows, expected in [
        (np.repeat(RANDOM_WINDOWS[:, :20], 5, axis=1), "attention over every 5 steps and"),
        (RANDOM_WINDOWS, "attention of rank 8 and 16 and"),
    ]:
        variants = build_optimized_variants(checkpoint, int8=True, calibration=make_batch(windows))
        assert variants[0].description.startswith(expected)
