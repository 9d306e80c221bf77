import json
import re

import keras
import pytest
from keras import layers, ops

import convert
import train
from convert.__main__ import main
from convert.external import load_external_checkpoint
from convert.graph import UnsupportedOperationError
from convert.lower import lower_checkpoint
from runtime import InputError, Model, Recognizer
from runtime.commands.classify import classify
from runtime.simulate import save_npz, simulate_trip
from tests.train.tiny import invoke_command

pytestmark = pytest.mark.usefixtures("few_simulated_windows")

LABELS, SENSORS = ("still", "walk", "car"), ("gyroscope", "accelerometer")


def save_model(path, body, shape=(40, 6), activation="softmax"):
    keras.utils.set_random_seed(0)
    window = keras.Input(shape)
    features = body(layers.Rescaling(0.1)(window))
    features = layers.GlobalAveragePooling1D()(features) if len(features.shape) == 3 else features
    keras.Model(window, layers.Dense(3, activation=activation)(features)).save(path)
    return path


def test_a_recurrent_model_at_its_own_rate_gives_files_with_roles_that_the_runtime_runs(tmp_path):
    path = save_model(tmp_path / "own.keras", layers.LSTM(24))
    options = ["--labels", "Desk,walk,car", "--sensors", ",".join(SENSORS), "--rate", 20, "--role", "desk=stationary"]
    log = invoke_command(main, path, *options, "--integer", "--out", tmp_path).stderr
    assert "stock converters" in log and "Roles: desk=stationary, walk=on_foot, car=vehicle" in log
    assert "--integer has no effect" in log
    for suffix in (".tflite", ".onnx"):
        model = Model(tmp_path / f"own-int8{suffix}")
        assert (model.spec.roles["desk"], model.spec.families) == ("stationary", {"car": "road"})
        assert [one.end_s for one in Recognizer(model).classify(simulate_trip([("walk", 6)]))] == [2, 4, 6]
        assert model.path.stat().st_size < 0.85 * (tmp_path / f"own{suffix}").stat().st_size


def test_a_model_without_a_present_input_requires_its_sensors(tmp_path):
    path = save_model(tmp_path / "own.keras", layers.Conv1D(4, 3))
    file_path = convert.export(path, labels=LABELS, sensors=SENSORS, rate_hz=20, out=tmp_path).files[0].path
    recording = tmp_path / "data/walk/trip.npz"
    save_npz(simulate_trip([("walk", 6)], sensors=("accelerometer",)), recording)
    result = invoke_command(classify, recording, "--model", file_path, status=1)
    assert "gyroscope" in result.stderr and not result.stdout
    with pytest.raises(InputError, match="requires the gyroscope"):
        train.evaluate(file_path, tmp_path / "data")


def test_a_model_with_a_present_input_runs_without_a_sensor(tmp_path):
    window, present = keras.Input((40, 6)), keras.Input((2,))
    features = layers.Concatenate()([layers.GlobalAveragePooling1D()(window), present])
    keras.Model([window, present], layers.Dense(3, "softmax")(features)).save(tmp_path / "own.keras")
    result = convert.export(tmp_path / "own.keras", labels=LABELS, sensors=SENSORS, rate_hz=20, out=tmp_path)
    assert len(Recognizer(result.files[0].path).classify(simulate_trip([("walk", 6)], sensors=("accelerometer",)))) == 3


def test_a_plain_sequential_model_from_a_gpu_takes_the_tuned_graph_in_float32(tmp_path):
    keras.utils.set_random_seed(0)
    stack = [layers.Conv1D(4, 3, activation="relu", dtype="mixed_float16"), layers.AveragePooling1D(4, 3, "same")]
    stack += [layers.GlobalAveragePooling1D(), layers.Dense(3, "softmax")]
    keras.Sequential([keras.Input((200, 6)), *stack]).save(tmp_path / "own.keras")
    result = convert.export(tmp_path / "own.keras", labels=LABELS, sensors=SENSORS, out=tmp_path)
    assert result.passed and [file.path.name for file in result.files] == ["own.tflite", "own.onnx"]
    assert all(file.method.startswith("tuned graph") for file in result.files)


def apply_shared_layer(window):
    layer = layers.Dense(6)
    return layer(layer(window))


@pytest.mark.parametrize(
    ("body", "part"),
    [
        (lambda window: layers.MultiHeadAttention(2, 8)(window, layers.Dense(6)(window)), "attention other than"),
        (lambda window: layers.MultiHeadAttention(2, 8)(window, window, key=ops.square(window)), "called with key"),
        (lambda window: layers.MultiHeadAttention(2, 8)(window, window, use_causal_mask=True), "use_causal_mask"),
        (lambda window: layers.MultiHeadAttention(2, 8, use_bias=False)(window, window), "use_bias"),
        (lambda window: layers.MultiHeadAttention(2, 8, output_shape=4)(window, window), "output_shape"),
        (lambda window: layers.ReLU(max_value=0.5)(window), "max_value"),
        (lambda window: layers.ReLU(negative_slope=0.1)(window), "negative_slope"),
        (lambda window: layers.Conv1D(4, 3, groups=2)(window), "groups"),
        (lambda window: layers.MaxPooling1D(2, data_format="channels_first")(window), "data_format"),
        (lambda window: layers.Dense(4, activation="gelu")(window), "gelu"),
        (lambda window: window[:, -1], "an index"),
        (lambda window: ops.mean(window, axis=(1, 2), keepdims=True), "along one axis"),
        (apply_shared_layer, "shared Dense"),
    ],
)
def test_the_tuned_graph_rejects_an_unsupported_option(tmp_path, body, part):
    with pytest.raises(UnsupportedOperationError, match=part):
        lower_checkpoint(load_external_checkpoint(save_model(tmp_path / "own.keras", body), LABELS, SENSORS, 20))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"labels": ()}, "list its outputs in order with --labels"),
        ({"labels": ("a", "b")}, "each of the 2 --labels"),
        ({"labels": ("a", "b", "Unknown")}, "none of them 'unknown'"),
        ({"sensors": ("accelerometer",)}, r"samples, 3\); it takes \(40, 6\)"),
        ({"sensors": ("gyroscope", "magnetometer")}, "must include accelerometer"),
        ({"sensors": ("accelerometer", "gps")}, "--sensors takes each of"),
        ({"rate_hz": 100}, "last 0.4 s"),
        ({"rate_hz": float("nan")}, "--rate must be from"),
        ({}, "end it with a softmax"),
    ],
)
def test_a_user_error_is_named_and_nothing_is_written(tmp_path, change, cause):
    path = save_model(tmp_path / "own.keras", lambda window: window, activation=None)
    with pytest.raises(InputError, match=cause):
        convert.export(path, out=tmp_path, **{"labels": LABELS, "sensors": SENSORS, "rate_hz": 20} | change)
    assert list(tmp_path.iterdir()) == [path]


def test_an_operation_without_a_builtin_is_named(tmp_path):
    path = save_model(tmp_path / "own.keras", ops.erfinv)
    with pytest.raises(InputError, match="NaN or infinity"):
        convert.export(path, labels=LABELS, sensors=SENSORS, rate_hz=20, out=tmp_path)
    path = save_model(tmp_path / "own.keras", lambda window: ops.erfinv(ops.tanh(window) / 2))
    result = convert.export(path, labels=LABELS, sensors=SENSORS, rate_hz=20, out=tmp_path)
    assert all("Erfinv" in file.failure and not file.path.exists() for file in result.files)


def test_a_format_that_fails_does_not_stop_the_other(tmp_path):
    path = save_model(tmp_path / "<img>.keras", lambda window: ops.sinh(ops.tanh(window)))  # TFLite has no such builtin
    options = ["--labels", ",".join(LABELS), "--sensors", ",".join(SENSORS), "--rate", 20]
    result = invoke_command(main, path, *options, "--out", tmp_path, "--report", tmp_path / "page.html", status=1)
    assert re.search("<img>.tflite was not written: .*Sinh", result.stderr) and "Next:" not in result.stdout
    assert Model(tmp_path / "<img>.onnx").spec.labels == LABELS and not (tmp_path / "<img>.tflite").exists()
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "1 of 2" in page and "Sinh" in page and "<img" not in page
    rows = json.loads((tmp_path / "<img>-report.json").read_text())["files"]
    assert [(row["passed"], row["agreement"]) for row in rows] == [(False, None), (True, 1)]
