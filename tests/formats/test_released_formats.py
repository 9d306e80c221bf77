"""Files that released versions wrote from simulated data. Never regenerate them.

format1/ is from commit 44cbd22 and format2/ from commit 443de7b. Each probabilities.json holds that version's output
for recording.csv; a checkpoint's is that of its float .tflite export.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import convert
import train
from runtime import Recognizer
from runtime.readers import read_recording
from tests.train.tiny import write_trips

FIXTURE_ROOT = Path(__file__).parent
LABELS = ("still", "walk", "car", "bus")
ROLES = {"still": "stationary", "walk": "on_foot", "car": "vehicle", "bus": "vehicle"}


@pytest.fixture(params=["format1", "format2"])
def directory(request):
    return FIXTURE_ROOT / request.param


def assert_released_output(model_path, fixture_path):
    """Assert that `model_path` gives the probabilities that were stored for `fixture_path`, and smooths them."""
    recognizer = Recognizer(model_path)
    predictions = recognizer.classify(read_recording(fixture_path.with_name("recording.csv")))
    actual = [[prediction.probabilities[label] for label in LABELS] for prediction in predictions]
    expected = json.loads(fixture_path.with_name("probabilities.json").read_text())[fixture_path.name]
    np.testing.assert_allclose(actual, expected, atol=1e-3)
    assert recognizer.model.spec.roles == ROLES and recognizer.model.spec.families == {"car": "road", "bus": "road"}
    assert predictions[0].mode == "still" and "walk" in {prediction.mode for prediction in predictions}


@pytest.mark.parametrize("name", ["tcmh-lite-int8.tflite", "tcmh-lite-int8.onnx"])
def test_a_model_file_gives_the_released_probabilities(directory, name):
    assert_released_output(directory / name, directory / name)


@pytest.mark.parametrize("name", ["tcmh-lite.keras", "tcmh.keras"])
def test_a_checkpoint_converts_and_gives_the_released_probabilities(directory, name, tmp_path, few_simulated_windows):
    for file in convert.export(directory / name, out=tmp_path).files:
        assert_released_output(file.path, directory / name)


@pytest.mark.parametrize("name", ["tcmh-lite.keras", "tcmh.keras"])
def test_a_checkpoint_learns_a_new_mode(directory, name, tmp_path):
    data = write_trips(tmp_path / "data", {"run": "run"}, trip_count=2, duration_s=20)
    result = train.fine_tune(directory / name, data, out=tmp_path / "tuned.keras")
    assert result.spec.labels == (*LABELS, "run") and result.scores.accuracy > 0.7


def test_all_layers_of_a_format_1_checkpoint_are_trainable(tmp_path):
    # Two labels are swapped, so that the base model scores badly.
    motions = {"still": "walk", "walk": "still", "car": "car", "bus": "run"}
    data = write_trips(tmp_path / "data", motions, trip_count=2, duration_s=20)
    base = FIXTURE_ROOT / "format1/tcmh-lite.keras"
    result = train.fine_tune(base, data, all_layers=True, epochs=800, out=tmp_path / "tuned.keras")
    assert result.scores.accuracy > result.scores_before.accuracy + 0.2


def test_a_dated_recording_keeps_its_device_and_its_clock_correction():
    recording = read_recording(FIXTURE_ROOT / "format2/recording.csv")
    assert recording.device == "Pixel 8"
    assert [recording.clock.at(time_s).isoformat() for time_s in (10, 20)] == [
        "2025-06-03T08:00:10+02:00",
        "2025-06-03T08:01:20+02:00",
    ]
