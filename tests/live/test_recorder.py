from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from runtime import InputError, Model, Samples
from runtime.clock import ClockMark, WallClock
from runtime.labels import normalize_label
from runtime.live import recorder as recorder_module
from runtime.live.events import UNIX_CLOCK, SampleBatch
from runtime.live.phone import Settings
from runtime.live.recorder import ROTATE_AFTER_S, Recorder, validate_directory_label
from runtime.live.stream import Stream
from runtime.readers import read_recording
from tests.live.helpers import assert_same_samples, concatenate_batches, simulate_mode, slice_sensors
from tests.live.test_stream import CollectingOutput


def test_files_rotate_and_together_hold_every_sample(tmp_path):
    recording, recorder = simulate_mode(6), Recorder(tmp_path / "trips" / "bus")
    for second in range(6):
        recorder.write(SampleBatch("phone", slice_sensors(recording, second, second + 1)), second * ROTATE_AFTER_S / 2)
    recorder.close("phone")
    paths = sorted((tmp_path / "trips" / "bus").iterdir())
    assert len(paths) == 3
    assert_same_samples(concatenate_batches(map(read_recording, paths)), recording.sensors)


def test_rows_follow_the_format(tmp_path):
    recorder = Recorder(tmp_path)
    sensors = {
        "gyroscope": Samples(np.array([1.8e9 + 0.001]), np.array([[0.5, -1.0, 2.0]])),
        "pressure": Samples(np.array([2.0]), np.array([[1013.25]])),
    }
    recorder.write(SampleBatch("-", sensors), 0.0)
    recorder.close("-")
    (path,) = tmp_path.glob("stream_*.csv")
    rows = "gyroscope,1800000000.001,0.5,-1,2\npressure,2.0,1013.25,,\n"
    assert path.read_text() == "# tcmh recording 1\n# device -\nsensor,time_s,x,y,z\n" + rows


def test_similar_phone_names_get_distinct_files_inside_the_directory(tmp_path):
    recorder, phones = Recorder(tmp_path / "trips"), ["../a", "/a", "a", "\0", "x" * 300]
    for phone in phones:
        recorder.write(SampleBatch(phone, simulate_mode(1).sensors), 0.0)
        recorder.close(phone)
    assert [path.parent.name for path in tmp_path.rglob("*.csv")] == ["trips"] * len(phones)


def test_a_full_disk_pauses_recording_but_not_modes(tmp_path, monkeypatch):
    recording, console = simulate_mode(12), CollectingOutput()

    def generate_events():
        for second in range(12):
            monkeypatch.setattr(recorder_module, "MIN_FREE_BYTES", 2**62 if second < 4 else 0)
            yield SampleBatch("phone", slice_sensors(recording, second, second + 1))

    Stream(Settings(Model()), console, Recorder(tmp_path)).run(generate_events())
    assert len(console.predictions) == 8
    assert console.messages[-1] == "Faults in the stream: batches not recorded: 4"
    (path,) = tmp_path.iterdir()
    assert len(read_recording(path).sensors["gyroscope"].time_s) == 800


def test_every_file_is_dated_and_follows_a_step_of_the_clock(tmp_path):
    recording, recorder, noon = simulate_mode(6), Recorder(tmp_path), datetime(2026, 3, 1, 12, tzinfo=UTC)
    for second, error_s in enumerate([0, 0.3, -0.3, 0, 3600, 3600]):
        clock = WallClock((ClockMark(0.0, noon + timedelta(seconds=error_s)),))
        recorder.write(
            SampleBatch("Pixel 8", slice_sensors(recording, second, second + 1), clock), second // 3 * ROTATE_AFTER_S
        )
    recorder.close("Pixel 8")
    first, second = map(read_recording, sorted(tmp_path.iterdir()))
    assert first.device == second.device == "Pixel 8"
    assert first.clock.marks == (ClockMark(0.0, noon),)
    assert [(second.clock.at(time_s) - noon).total_seconds() for time_s in (3.5, 5.5)] == [3.5, 3605.5]


@pytest.mark.parametrize("time_s", [0.0, 1e300, np.nan])
def test_a_time_that_is_no_date_is_recorded_without_one(tmp_path, time_s):
    recorder = Recorder(tmp_path)
    recorder.write(
        SampleBatch("a\nb", {"pressure": Samples(np.array([time_s]), np.array([[1000.0]]))}, UNIX_CLOCK), 0.0
    )
    recorder.close("a\nb")
    (path,) = tmp_path.iterdir()
    assert [line[:8] for line in path.read_text().splitlines()] == ["# tcmh r", "# device", "sensor,t", "pressure"]


@pytest.mark.parametrize(
    ("text", "label"), [(" Bus ", "bus"), ("E-Scooter  2", "e-scooter 2"), ("बस", "बस"), ("\uff22us", "bus"), (" ", "")]
)
def test_labels_are_normalized_as_in_training(text, label):
    assert validate_directory_label(text) == label


@pytest.mark.parametrize("text", ["..", "../a", "/a", "a\\b", "c:a", "manifest.csv", "-a", "a\0", "x" * 41, "Unknown"])
def test_unsafe_labels_are_rejected(text):
    with pytest.raises(InputError, match="label"):
        validate_directory_label(text)


@given(st.text(st.characters(categories=["L", "Nd"]), min_size=1, max_size=20))
def test_a_label_in_any_script_is_one_subdirectory(tmp_path_factory, text):
    directory = tmp_path_factory.mktemp("trips")
    recorder, sensors = Recorder(directory), {"pressure": Samples(np.array([1.0]), np.array([[1000.0]]))}
    try:
        label = validate_directory_label(text)
    except InputError:  # NFKC expands a few letters, such as U+013F, to punctuation
        reject()
    recorder.write(SampleBatch("phone", sensors, label=label), 0.0)
    recorder.close("phone")
    assert [path.parent for path in directory.rglob("*.csv")] == [directory / normalize_label(text)]
