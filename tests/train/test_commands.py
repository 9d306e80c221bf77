import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from convert.__main__ import main as convert
from convert.targets import MOBILE
from runtime import Recognizer
from runtime.simulate import main as simulate
from runtime.simulate import save_npz, simulate_trip
from tests.train.tiny import invoke_command, write_trips
from train.__main__ import main as train


def test_custom_labels_go_from_training_through_conversion_to_the_runtime(tmp_path, monkeypatch, few_lite_batches):
    monkeypatch.chdir(tmp_path)
    data = write_trips(tmp_path / "data", {"desk": "still", "[b]jog": "run"})
    trained = invoke_command(
        train, "--data", data, "--model", "tcmh-lite", "--epochs", 300, "--role", "Desk=stationary"
    )
    assert "unseen groups" in trained.stdout and "[b]jog" in trained.stdout
    assert "desk=stationary" in trained.stdout and "[b]jog=on_foot" in trained.stdout and "--role" not in trained.stderr
    assert trained.stdout.endswith("python -m convert build/model.keras --int8\n")

    converted = invoke_command(convert, "--int8")
    recommended = json.loads(Path("build/model-report.json").read_text())["targets"][MOBILE]
    assert "Model: build/model.keras" in converted.stderr and converted.stdout.endswith(f"--model {recommended}\n")
    for name in ("model.tflite", "model.onnx", "model-int8.tflite", "model-int8.onnx"):
        predictions = Recognizer(f"build/{name}").classify(simulate_trip([("still", 20), ("run", 30)], seed=999))
        assert [prediction.mode for prediction in predictions if prediction.changed] == ["desk", "[b]jog"]

    seen = invoke_command(train, "evaluate", "build/model.keras", "--data", data, "--json", "--report", "scores.html")
    assert json.loads(seen.stdout)["seen_share"] == 0.75 and "has seen" in seen.stderr
    assert "[b]jog" in (tmp_path / "scores.html").read_text()
    unseen_data = write_trips(
        tmp_path / "unseen_data", {"desk": "still", "[b]jog": "run", "ferry": "car"}, first_seed=50
    )
    unseen, exported = (
        json.loads(invoke_command(train, "evaluate", model, "--data", unseen_data, "--json").stdout)
        for model in ("build/model.keras", "build/model-int8.onnx")
    )
    assert (unseen["seen_share"], exported["seen_share"]) == (0, None)
    assert unseen["confusion"] == exported["confusion"] == [[24, 0], [0, 24]]
    assert unseen["accuracy"] == unseen["macro_f1"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model", "resnet"], "--model must be one of tcmh-lite, tcmh"),
        (["--out", "model.h5"], "must end in .keras"),
        (["--labels", "walk"], "two labels or more"),
        (["--from", "nothing.keras"], "must be a .keras file"),
        (["--from", "tcmh-lite", "--all-layers"], "exactly the modes"),
        (["--test-fold", "1"], "no usable recording is in fold 1"),
        (["--from", "tcmh-lite", "--epochs", "3"], "only with --all-layers"),
        (["--from", "tcmh-lite", "--minutes", "3"], "only with --all-layers"),
        (["--from", "tcmh-lite", "--model", "tcmh"], "--from is a tcmh-lite"),
        (["--model", "tcmh-lite", "--paper"], "--paper applies to"),
        (["--max-loss", "0.1"], "need --from"),
        (["--minutes", "nan"], "must be a number above 0"),
        (["--model", "tcmh-lite", "--family", "ferry=water"], "--family names ferry"),
        (["--model", "tcmh-lite", "--role", "ferry=vehicle"], "--role names ferry"),
        (["--family-only", "tram"], "add --model tcmh-lite"),
        (["--model", "tcmh", "--family-only", "tram"], "labels without an output"),
        (["--model", "tcmh-lite", "--family-only", "walk"], "takes labels of vehicles"),
        (["--model", "tcmh-lite", "--family-only", "tram"], "--family-only names tram"),
        (["--role", "walk=boat"], "ROLE is one of stationary, on_foot"),
        (["--out", f"{__file__}/model.keras"], "cannot write"),
    ],
)
def test_user_error_gets_one_message(trips, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cause in invoke_command(train, *arguments, "--data", trips, status=1).stderr


@pytest.mark.parametrize("command", [["train"], ["train", "evaluate"], ["convert"], ["runtime"], ["tcmh"]])
def test_help_does_not_import_tensorflow(command):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", *command, "--help"], capture_output=True, text=True
    )
    assert result.returncode == 0 and "Usage:" in result.stdout
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported and not {"tensorflow", "keras", "jax"} & imported


def test_the_tcmh_command_works_beside_a_users_own_train_py_on_a_console_without_emoji(tmp_path):
    (tmp_path / "train.py").write_text("raise SystemExit('my own script')")
    write_trips(tmp_path / "data", {"desk": "still", "jog🏃": "run"}, trip_count=2)
    # -P keeps the working directory off the import path, as it is for an installed command.
    result = subprocess.run(
        [sys.executable, "-P", "-m", "tcmh", "train", "--data", "data"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONPATH": str(Path(__file__).parents[2])},
        capture_output=True,
        encoding="cp1252",
    )
    assert result.returncode == 0, result.stderr
    assert r"jog\U0001f3c3" in result.stdout and result.stdout.endswith("tcmh convert build/model.keras --int8\n")


def test_control_characters_in_a_name_are_escaped():
    assert r"\x1b[2Jgone" in invoke_command(train, "--data", ".", "--from", "\x1b[2Jgone", status=1).stderr


def test_the_simulator_replaces_its_own_trip_but_no_recording(tmp_path):
    for _ in range(2):
        invoke_command(simulate, tmp_path / "trip.npz")
    save_npz(simulate_trip(seed=1), tmp_path / "user.npz")
    user_bytes = (tmp_path / "user.npz").read_bytes()
    assert "not overwritten" in invoke_command(simulate, tmp_path / "user.npz", status=1).stderr
    assert (tmp_path / "user.npz").read_bytes() == user_bytes
