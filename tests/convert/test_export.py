import json
import re
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import keras
import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from hypothesis import given, settings
from hypothesis import strategies as st

from convert import ExportedFile, parity
from convert.__main__ import main as convert
from convert.fixed_point import convert_to_fixed_point
from convert.formats import FORMATS
from convert.formats.tflite import write_tflite
from convert.lower import lower_checkpoint
from convert.parity import Reference, check_parity, predict_with_file, simulate_batch
from convert.quantize import get_storage_type
from convert.targets import MICRO, MOBILE, ONNX_RUNTIME, choose_targets
from runtime import Model
from runtime.spec import ModelSpec, SignalSpec
from tests.convert.operators import assert_old_runtime_has_every_operator, list_operators, predict_with_micro
from tests.train.tiny import invoke_command, write_trips
from train.checkpoint import Checkpoint
from train.data.window_set import Batch
from train.networks.inputs import LEVELS_NAME, model_inputs

SLOW_OPERATORS = {"SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND", "WHILE"}
# Running Keras and each candidate file on the default 128 windows takes most of tcmh's conversion.
CONVERT_ON_FEW_WINDOWS = """
from train.backend import start_keras
start_keras()
from convert import __main__, reference
reference._SIMULATED_WINDOW_COUNT, reference._CALIBRATION_WINDOW_COUNT = 16, 48
__main__.main()
"""


@pytest.fixture(scope="module", params=["tcmh", "tcmh-lite"])
def converted(request, tmp_path_factory):
    """Run the command in a real process, where native logs would show. Return the output stem and the result."""
    directory = tmp_path_factory.mktemp("converted")
    options = ["--integer", "--out", directory, "--report", directory / "r.html"]
    program = ["-c", CONVERT_ON_FEW_WINDOWS] if request.param == "tcmh" else ["-m", "convert"]
    command = [sys.executable, *program, request.param, *options]
    return directory / request.param, subprocess.run(command, capture_output=True, text=True, check=True)


def test_conversion_writes_four_verified_files_and_no_log_noise(converted):
    stem, result = converted
    # A slow machine also prints progress.
    first_line, _, *warnings = (line for line in result.stderr.splitlines() if not re.match(r" *\d+% after", line))
    assert first_line == f"Model: bundled {stem.name}"
    assert ["--integer has no effect" in line for line in warnings] == [True] * (stem.name == "tcmh-lite")
    assert "simulated windows" in result.stdout and (stem.parent / "r.html").exists()
    rows = json.loads(stem.with_name(f"{stem.name}-report.json").read_text())["files"]
    assert [row["file"].removeprefix(str(stem)) for row in rows] == [".tflite", ".onnx", "-int8.tflite", "-int8.onnx"]
    assert max(row["max_error"] for row in rows[:2]) <= 1e-5
    for row in rows:
        assert replace(Model(row["file"]).spec, golden=()) == replace(Model(stem.name).spec, golden=())
    onnx.checker.check_model(rows[3]["file"], full_check=True)


def test_the_terminal_the_page_and_the_report_name_the_file_to_ship(converted):
    stem, result = converted
    targets = json.loads(stem.with_name(f"{stem.name}-report.json").read_text())["targets"]
    assert [Path(path).suffix for path in targets.values()] == [".tflite", ".onnx", ".tflite"]
    assert targets[MICRO] == f"{stem}.tflite"
    for target, path in targets.items():
        assert re.search(f"{target} +{re.escape(path)}", result.stdout)
        assert f"<td>{target}</td><td>{path}</td>" in (stem.parent / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("float_ms", "int8_ms", "expected"),
    [(10, 5, "a-int8.onnx"), (10, 11, "a-int8.onnx"), (0.1, 0.3, "a-int8.onnx"), (1, 2, "a.onnx"), (10, 13, "a.onnx")],
)
def test_the_smaller_file_is_chosen_unless_it_is_clearly_slower(float_ms, int8_ms, expected):
    files = [ExportedFile(Path("a.onnx"), 40, "", float_ms), ExportedFile(Path("a-int8.onnx"), 10, "", int8_ms)]
    files.append(ExportedFile(Path("a.tflite"), failure="not converted"))
    assert choose_targets(files, []) == {MOBILE: None, ONNX_RUNTIME: Path(expected), MICRO: None}


def test_the_float_file_gives_its_golden_values_in_tflite_micro(converted):
    stem, _ = converted
    spec = Model(f"{stem}.tflite").spec
    windows = np.array([case.make_window(spec.signal) for case in spec.golden])
    batch = Batch(windows, np.ones((len(windows), len(spec.signal.sensors)), "f"))
    arena_bytes = 1024 * (192 if stem.name == "tcmh-lite" else 4096)
    actual = predict_with_micro(f"{stem}.tflite", batch, arena_bytes)
    np.testing.assert_allclose(actual, [case.probabilities for case in spec.golden], atol=1e-5)


def test_the_bundled_int8_file_is_the_bundled_checkpoints(converted):
    stem, _ = converted
    bundled = Model(stem.name)
    batch = simulate_batch(bundled.spec.signal, 16, seed=5)
    exported, shipped = (
        predict_with_file(path.read_bytes(), batch) for path in (Model(f"{stem}-int8.tflite").path, bundled.path)
    )
    np.testing.assert_allclose(exported, shipped, atol=0.03)
    assert len({np.argmax(case.probabilities) for case in bundled.spec.golden}) > 1


def test_the_int8_file_holds_only_builtins_that_the_old_runtime_has(converted):
    stem, _ = converted
    content = Model(f"{stem}-int8.tflite").path.read_bytes()
    assert_old_runtime_has_every_operator(content)
    assert not SLOW_OPERATORS & {name for name, _ in list_operators(content)}
    assert len(content) <= 0.6 * stem.with_suffix(".tflite").stat().st_size


def test_every_temporal_convolution_of_tcmh_computes_in_integers(converted):
    stem, _ = converted
    for model in (Model(f"{stem}-int8.tflite"), Model(stem.name)):
        assert list_operators(model.path.read_bytes()).count(("CONV_2D", True)) == (110 if stem.name == "tcmh" else 0)


@pytest.mark.parametrize(
    ("first_layer", "option", "integer_count"),
    [("raw", "--int8", 0), ("raw", "--integer", 1), (LEVELS_NAME, "--int8", 1), (LEVELS_NAME, "--no-integer", 0)],
)
def test_integers_are_the_default_only_behind_levels(tmp_path, first_layer, option, integer_count):
    def body(window):
        features = keras.layers.Activation("tanh", name=first_layer)(window)
        for _ in range(2):
            features = keras.layers.Conv1D(32, 3, activation="relu")(features)
        return keras.layers.GlobalAveragePooling1D()(features)

    finished = replace(make_small_checkpoint(body), arrays={"replay_labels": np.zeros(1)})
    finished.save(tmp_path / "small.keras")
    invoke_command(convert, tmp_path / "small.keras", "--int8", option, "--out", tmp_path)
    assert list_operators((tmp_path / "small-int8.tflite").read_bytes()).count(("CONV_2D", True)) == integer_count


def test_integer_scales_are_calibrated_on_the_data(tmp_path):
    def body(window):
        for _ in range(2):
            window = keras.layers.Conv1D(32, 3, activation="relu")(window)
        return keras.layers.GlobalAveragePooling1D()(window)

    def get_largest_scale(*options):
        invoke_command(convert, tmp_path / "small.keras", "--integer", "--out", tmp_path, *options)
        (graph,) = schema.ModelT.InitFromPackedBuf((tmp_path / "small-int8.tflite").read_bytes()).subgraphs
        activations = [graph.tensors[operator.outputs[0]] for operator in graph.operators]
        return max(tensor.quantization.scale[0] for tensor in activations if tensor.type == schema.TensorType.INT8)

    checkpoint = make_small_checkpoint(body)
    replace(checkpoint, arrays={"replay_labels": np.zeros(1)}).save(tmp_path / "small.keras")
    data = write_trips(tmp_path / "data", {"a": "still"}, trip_count=1, duration_s=10)
    assert get_largest_scale("--data", data) < get_largest_scale() / 50


def test_a_residual_block_runs_in_integers_even_if_one_branch_is_dead():
    def body(window):
        convolution = partial(keras.layers.Conv1D, 32, 3, padding="causal", activation="relu")
        features = convolution()(window)
        dead = convolution(bias_initializer=keras.initializers.Constant(-100))(features)
        features = keras.layers.Add()([convolution()(features), dead, features])
        return keras.layers.GlobalAveragePooling1D()(keras.layers.MaxPooling1D(2)(features))

    checkpoint = make_small_checkpoint(body)
    batch = Batch(np.random.default_rng(0).normal(size=(8, 37, 3)).astype("f"), np.ones((8, 1), "f"))
    content = write_tflite(convert_to_fixed_point(lower_checkpoint(checkpoint), batch), b"", int8=True)
    assert {("CONV_2D", True), ("ADD", True), ("MAX_POOL_2D", True)} <= set(list_operators(content))
    np.testing.assert_allclose(predict_with_file(content, batch), checkpoint.model(list(batch)), atol=0.01)


def test_the_gate_rejects_fixed_point_where_one_scale_spans_rest_and_running():
    keras.utils.set_random_seed(0)
    signal = SignalSpec(sensors=("linear_acceleration",), window_s=1)
    window, present = model_inputs(signal)
    features = window
    for _ in range(3):
        features = keras.layers.Conv1D(32, 3, activation="relu")(features)
    level = keras.ops.log(keras.ops.mean(keras.ops.mean(features, axis=1), axis=1, keepdims=True) + 1e-6)
    classifier = keras.layers.Dense(2, activation="softmax")
    model = keras.Model([window, present], classifier(level * present))
    batch = simulate_batch(signal, 64, seed=0)
    # A decision boundary below the level at rest, whose samples int8 rounds to zero.
    levels = np.sort(keras.Model(window, level)(batch.window), axis=None)
    classifier.set_weights([np.array([[5, 0]]), np.array([-5 * (levels[0] - 1), 0])])
    reference = Reference(batch, model(list(batch)).numpy(), "simulated")
    exact = lower_checkpoint(Checkpoint(model, ModelSpec("level", ("a", "b"), signal)))
    assert check_parity(write_tflite(exact, b"", int8=True), reference, int8=True).failure is None
    integer = write_tflite(convert_to_fixed_point(exact, batch), b"", int8=True)
    assert list_operators(integer).count(("CONV_2D", True)) == 2
    assert "agrees with Keras on" in check_parity(integer, reference, int8=True).failure


def test_the_gate_checks_macro_f1_and_float_error():
    model = Model("tcmh-lite")
    content, batch = model.path.read_bytes(), simulate_batch(model.spec.signal, 8, seed=0)
    batch = Batch(*(np.repeat(array, parity.FULL_WINDOW_COUNT // 8, axis=0) for array in batch))
    probabilities = predict_with_file(content, batch)
    assert "from Keras's" in check_parity(content, Reference(batch, probabilities + 2e-5, ""), int8=False).failure
    # Keras alone is right about a rare mode: 99.9% agreement, but a whole mode lost.
    expected = probabilities.copy()
    expected[:2] = np.eye(8)[np.bincount(probabilities.argmax(axis=1), minlength=8).argmin()]
    assert (
        "macro-F1" in check_parity(content, Reference(batch, expected, "", expected.argmax(axis=1)), int8=True).failure
    )


def make_small_checkpoint(body):
    keras.utils.set_random_seed(0)
    signal = SignalSpec(sensors=("linear_acceleration",), window_s=0.37)
    window, present = model_inputs(signal)
    features = keras.ops.multiply(body(window), present)
    model = keras.Model([window, present], keras.layers.Dense(3, activation="softmax")(features))
    return Checkpoint(model, ModelSpec("small", ("a", "b", "c"), signal))


@settings(max_examples=12)
@given(
    st.integers(1, 5), st.sampled_from([(1, 1), (1, 4), (2, 1), (3, 1)]), st.sampled_from(["valid", "same", "causal"])
)
def test_any_convolution_and_attention_match_keras_in_both_formats(size, stride_and_dilation, padding):
    def body(window):
        stride, dilation = stride_and_dilation
        random = {"bias_initializer": "random_normal"}
        features = keras.layers.Conv1D(6, size, stride, padding, dilation_rate=dilation, activation="relu", **random)(
            window
        )
        features = keras.layers.MultiHeadAttention(3, 4, **random)(features, features)
        return keras.layers.GlobalAveragePooling1D()(
            keras.layers.MaxPooling1D(size, stride, "valid" if padding == "valid" else "same")(features)
        )

    checkpoint = make_small_checkpoint(body)
    batch = Batch(np.random.default_rng(0).normal(0, 3, (2, 37, 3)).astype("f"), np.ones((2, 1), "f"))
    for file_format in FORMATS.values():
        probabilities = predict_with_file(file_format.write_graph(lower_checkpoint(checkpoint), b"", False), batch)
        np.testing.assert_allclose(probabilities, checkpoint.model(list(batch)), atol=1e-5)


@pytest.mark.parametrize("layer_type", [keras.layers.Dense, partial(keras.layers.Conv1D, kernel_size=1)])
def test_a_fixed_layer_stays_out_of_int8_whatever_its_activation(layer_type):
    def body(window):
        fixed = layer_type(400, activation="softmax", trainable=False)(window)
        return keras.layers.GlobalAveragePooling1D()(fixed)

    nodes = [node for node in lower_checkpoint(make_small_checkpoint(body)).nodes() if "kernel" in node.options]
    assert [get_storage_type(node, int8=True) for node in nodes] == ["float16", "int8"]
