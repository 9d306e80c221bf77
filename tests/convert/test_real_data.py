import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from convert.__main__ import main as convert
from runtime import Model, Recognizer
from runtime.readers import read_recording
from tests.train.tiny import invoke_command
from train.checkpoint import BUNDLED_DIR, load_checkpoint
from train.data.load import DataChoice, load_windows_for
from train.recipes import predict_checkpoint
from train.scoring.predict import make_interpreter_predictor, predict_windows


def test_every_file_keeps_parity_on_2000_real_windows(shared, tmp_path):
    name = "tcmh-lite"
    result = invoke_command(
        convert, name, "--int8", "--data", shared / "corpus", "--folds", "1,2,3,4", "--out", tmp_path
    )
    assert "2,000 real windows" in result.stdout
    rows = json.loads((tmp_path / f"{name}-report.json").read_text())["files"]
    assert max(row["max_error"] for row in rows[:2]) <= 1e-5
    assert all(row["agreement"] >= 0.99 and abs(row["macro_f1_change"]) <= 0.005 for row in rows[2:])
    # The same size means the same approximations: what passed here is what ships.
    assert rows[2]["size_kb"] == pytest.approx(Model(name).path.stat().st_size / 1000, abs=0.2)


@pytest.mark.system
def test_the_shipped_tcmh_agrees_with_its_checkpoint_on_real_windows(shared):
    """Converting it on 2,000 windows takes minutes, so that is a benchmark (docs/methods.md)."""
    model, checkpoint = Model("tcmh"), load_checkpoint(BUNDLED_DIR / "tcmh.keras")
    windows = load_windows_for(model.spec, DataChoice(shared / "corpus", folds=(4,))).sample(200, seed=0)
    actual = predict_windows(make_interpreter_predictor(model.predict), windows, model.spec.signal.sensors)
    assert (actual.argmax(axis=1) == predict_checkpoint(checkpoint, windows).argmax(axis=1)).mean() >= 0.99


@pytest.mark.parametrize("name", ["tcmh", "tcmh-lite"])
def test_the_real_car_ride_is_a_road_trip(shared, name):
    """The ride is in the training corpus, so this checks the path from file to mode, not accuracy."""
    predictions = Recognizer(name).classify(read_recording(shared / "recordings/phyphox/ios-car"))
    assert len(predictions) >= 23 and sum(prediction.family == "road" for prediction in predictions) >= 16


@pytest.mark.system
@pytest.mark.skipif(sys.version_info >= (3, 12) or sys.platform != "linux", reason="tflite-runtime has no wheel here")
def test_the_bundled_files_give_their_golden_values_in_tflite_runtime_2_14(tmp_path):
    packages = ["tflite-runtime==2.14.0", "numpy<2", "click", "orjson"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--target", tmp_path, *packages], check=True
    )
    shutil.copytree(Path(__file__).parents[2] / "runtime", tmp_path / "runtime")
    for name in ("tcmh", "tcmh-lite"):
        command = [sys.executable, "-S", "-m", "runtime", "doctor", "--no-latency", "--model", name]
        output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": ""}, text=True)
        assert "tflite-runtime 2.14.0" in output and "pass" in output
