import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from runtime import InputError, Model, Recognizer, Recording, Samples, TooSlowError
from runtime.simulate import save_npz, simulate_trip
from runtime.spec import RideSpec
from train.data.load import DataChoice, load_windows

TRIP = simulate_trip([("still", 15), ("run", 25)], 50, ("accelerometer", "gyroscope", "magnetometer", "pressure"))


def push_in_chunks(recognizer, recording, chunk_size):
    predictions = []
    for first in range(0, len(recording.sensors["accelerometer"].time_s), chunk_size):
        for sensor, (time_s, values) in recording.sensors.items():
            chunk = first if chunk_size == 1 else slice(first, first + chunk_size)
            predictions += recognizer.push(sensor, time_s[chunk], values[chunk])
    return predictions + recognizer.flush()


@pytest.mark.parametrize("name", ["tcmh", "tcmh-lite"])
def test_streams_files_and_training_windows_agree(name, tmp_path):
    model = Model(name)
    offline = Recognizer(model).classify(TRIP)
    assert [prediction.start_s for prediction in offline] == list(range(0, 40, 5))
    for chunk_size in (1, 7, 50):
        assert push_in_chunks(Recognizer(model), TRIP, chunk_size) == offline
    save_npz(TRIP, tmp_path / "run" / "trip.npz")
    training = load_windows(DataChoice(tmp_path), model.spec.signal).batch(slice(None), model.spec.signal.sensors)
    from_training = [model.predict(window, present).tolist() for window, present in zip(*training, strict=True)]
    assert from_training == [list(prediction.probabilities.values()) for prediction in offline]


def test_a_mode_change_is_flagged_once_and_at_either_hop():
    for hop_s in (1, 5):
        predictions = Recognizer(hop_s=hop_s).classify(TRIP)
        assert [prediction.mode for prediction in predictions if prediction.changed] == ["still", "run"]


def test_a_recognizer_can_be_used_again_after_a_flush():
    recognizer = Recognizer()
    assert push_in_chunks(recognizer, TRIP, 50) == push_in_chunks(recognizer, TRIP, 50) == recognizer.classify(TRIP)


def test_slow_acceleration_is_rejected_and_the_stream_goes_on_when_it_speeds_up():
    recognizer, (time_s, values) = Recognizer(), TRIP.sensors["accelerometer"]
    for _ in range(2):  # what an earlier stream reached does not count
        recognizer.push("accelerometer", time_s[:600:10], values[:600:10])
        with pytest.raises(TooSlowError, match="at 5 Hz"):
            recognizer.push("accelerometer", time_s[600:610:10], values[600:610:10])
        assert recognizer.push("accelerometer", time_s[610:], values[610:]) + recognizer.flush()


@pytest.mark.parametrize(
    ("sensor", "selection", "cause"),
    [
        ("gyroscope", slice(None), "no acceleration"),
        ("accelerometer", slice(200), "shorter than one 5 s window"),
        ("accelerometer", slice(None, None, 25), "logged at 2 Hz"),
        ("accelerometer", np.arange(2000) % 200 < 150, "without a gap"),
    ],
)
def test_a_recording_without_a_window_is_rejected_with_the_true_cause(sensor, selection, cause):
    time_s, values = TRIP.sensors[sensor]
    with pytest.raises(InputError, match=cause):
        Recognizer().classify(Recording({sensor: Samples(time_s[selection], values[selection])}))


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (lambda content: content[: len(content) // 2], "damaged|truncated"),
        (lambda content: content[:-999] + bytes([content[-999] ^ 1]) + content[-998:], "damaged"),
        (lambda content: content.replace(b'"walk"', b'"skip"'), "damaged"),
        (lambda content: content.replace(b"tcmh_format", b"some_others"), "no tcmh metadata"),
        (lambda content: content.replace(b'"tcmh_format":', b'"tcmh_format":9'), "upgrade tcmh"),
        (lambda content: b"", "no tcmh metadata"),
    ],
)
def test_a_damaged_foreign_or_newer_model_is_rejected(tmp_path, corrupt, cause):
    (tmp_path / "model.tflite").write_bytes(corrupt(Model().path.read_bytes()))
    with pytest.raises(InputError, match=cause):
        Recognizer(tmp_path / "model.tflite")


def test_the_runtime_imports_neither_keras_nor_tensorflow():
    program = (
        "import sys; from runtime import Recognizer; from runtime.simulate import simulate_trip;"
        "assert Recognizer().classify(simulate_trip()); print(*{name.split('.')[0] for name in sys.modules})"
    )
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "runtime" in modules and not {"keras", "tensorflow", "train"} & set(modules)


def test_a_change_of_family_is_an_event_while_the_mode_is_unknown():
    model = Model()
    model.spec = replace(model.spec, ride=RideSpec())
    outputs = iter(np.float32([[0, 0, 0, 0, 0.5, 0.5, 0, 0]] * 6 + [[0, 0, 0, 0, 0, 0, 0.5, 0.5]] * 12))
    model.predict = lambda window, present: next(outputs)
    events = [one for one in Recognizer(model).classify(simulate_trip([("car", 80)])) if one.changed]
    assert [(one.mode, one.family) for one in events if one.family != "unknown"] == [
        ("unknown", "road"),
        ("unknown", "rail"),
    ]
