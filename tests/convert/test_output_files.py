"""What an export replaces, keeps and imports."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from keras import Model, layers

from convert.__main__ import main as convert
from runtime.spec import ModelSpec, SignalSpec
from tests.train.tiny import invoke_command
from train.checkpoint import Checkpoint, load_checkpoint
from train.networks.inputs import model_inputs

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}


@pytest.fixture
def model(tmp_path):
    """Return the path of a small checkpoint, whose first kernel is large enough for int8."""
    signal = SignalSpec(sensors=("accelerometer",), window_s=1)
    window, present = model_inputs(signal)
    dense = layers.Dense(4, "softmax")
    network = Model([window, present], dense(layers.Flatten()(window) * present))
    dense.set_weights([np.full((300, 4), 1e-5) * [1, 2, 3, 4], np.array([1, 0, 0, 0])])
    spec = ModelSpec("small", ("still", "walk", "run", "car"), signal)
    Checkpoint(network, spec, arrays={"replay_labels": np.zeros(1)}).save(tmp_path / "model.keras")
    return tmp_path / "model.keras"


def test_another_tools_file_is_neither_overwritten_nor_deleted(model, tmp_path):
    foreign = tmp_path / "model-int8.tflite"
    foreign.write_bytes(b"\x1c\0\0\0TFL3 from another tool")
    assert "not written by tcmh" in invoke_command(convert, model, "--int8", "--out", tmp_path, status=1).stderr
    assert sorted(tmp_path.iterdir()) == [foreign, model]
    assert foreign.name not in invoke_command(convert, model, "--out", tmp_path).output
    assert foreign.read_bytes().endswith(b"from another tool")


def test_a_report_replaces_no_input_and_no_other_page(model, tmp_path):
    (tmp_path / "notes.html").write_text("<html><title>notes</title></html>")
    for path in (model, tmp_path / "notes.html"):
        assert (
            "was not overwritten"
            in invoke_command(convert, model, "--out", tmp_path, "--report", path, status=1).stderr
        )


def test_a_good_file_is_kept_until_another_passes(model, tmp_path, monkeypatch):
    path = tmp_path / "model-int8.tflite"
    invoke_command(convert, model, "--int8", "--out", tmp_path)
    content = path.read_bytes()
    assert f"{path} is from an earlier export" in invoke_command(convert, model, "--out", tmp_path).stderr
    with monkeypatch.context() as patch:
        patch.setattr(
            "convert.formats.tflite.quantize_kernel", lambda kernel: (np.sign(kernel), np.arange(4, dtype="f"))
        )
        result = invoke_command(convert, model, "--int8", "--out", tmp_path, status=1)
    assert f"{path} was not written: it agrees with Keras on" in result.stderr and "Next:" not in result.stdout
    assert f"{path} is from an earlier export" in result.stderr and path.read_bytes() == content
    assert (
        "earlier export"
        not in invoke_command(convert, model, "--int8", "--role", "car=cycle", "--out", tmp_path).stderr
    )
    assert b'"car":"cycle"' in path.read_bytes()


def test_a_checkpoint_takes_no_labels_and_must_be_finished(model, tmp_path):
    assert (
        "stores its own labels" in invoke_command(convert, model, "--out", tmp_path, "--labels", "a,b", status=1).stderr
    )
    replace(load_checkpoint(model), arrays={}).save(model)
    assert "did not finish" in invoke_command(convert, model, "--out", tmp_path, status=1).stderr


@pytest.mark.parametrize("name", ["train.py", "runtime.py", "train/__init__.py"])
def test_a_users_module_with_a_packages_name_never_runs(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("open('executed', 'w')")
    (tmp_path / "script.py").write_text("import convert\nconvert.export('tcmh-lite')")
    options = {"cwd": tmp_path, "env": ENVIRONMENT, "capture_output": True, "text": True}
    assert (
        f"ImportError: {tmp_path / name} has the name"
        in subprocess.run([sys.executable, "script.py"], **options).stderr
    )
    assert "--int8" in subprocess.run([sys.executable, "-m", "convert", "--help"], **options).stdout
    assert not (tmp_path / "executed").exists()
