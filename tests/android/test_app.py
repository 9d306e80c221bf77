"""The activity and the service under Robolectric, and the Python readers on the files that they write."""

import csv
import json
import re
import shutil
from collections import Counter
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from runtime import Recognizer
from runtime.diary.legs import Leg
from runtime.output import format_mode
from runtime.readers import read_recording
from runtime.sensors import SENSORS
from runtime.simulate import simulate_trip
from tests.android.robolectric import (
    NATIVE_GRAPHICS,
    NO_VERIFICATION,
    PLATFORMS,
    assert_passed,
    compile_tests,
    run_tests,
)
from tests.android.traces import add_jitter, to_trace
from train.data.listing import list_recordings

pytestmark = pytest.mark.system

TRIP = add_jitter(simulate_trip(), np.random.default_rng(0))
SHORT = add_jitter(simulate_trip([("walk", 12)]), np.random.default_rng(0))
APP_API_LEVELS = (min(PLATFORMS), max(PLATFORMS))


@pytest.fixture(scope="module")
def libraries(apk, tmp_path_factory):
    return compile_tests(apk, tmp_path_factory.mktemp("robolectric"))


def write_inputs(directory):
    """Write the traces and the stored legs that the Java tests read into `directory`, and return it."""
    slow, still = simulate_trip([("walk", 20)], 5), simulate_trip([("still", 12)], 25)
    for name, recording in {"trip": TRIP, "short": SHORT, "slow": slow, "still": still}.items():
        to_trace(recording, batch_s=1).tofile(directory / f"{name}.bin")
    for name, sensor, scale in [("in-g", "accelerometer", 1 / 9.81), ("dead-gyroscope", "gyroscope", 0)]:
        trace = to_trace(SHORT, batch_s=1)
        trace["values"][trace["sensor"] == SENSORS.index(sensor)] *= scale
        trace.tofile(directory / f"{name}.bin")
    shutil.copytree(Path(__file__).with_name("format2"), directory / "format2")
    return directory


@pytest.fixture(scope="module", params=APP_API_LEVELS, ids="api{}".format)
def app_run(request, libraries, native_dir, tmp_path_factory):
    """The output directory of all the Java tests, screenshots included, and their completed process."""
    directory = write_inputs(tmp_path_factory.mktemp(f"api{request.param}-"))
    tests = [f"tcmh.demo.{name}Test" for name in ("Live", "Record", "Today", "Tracker")]
    options = (*NO_VERIFICATION, NATIVE_GRAPHICS)
    return directory, run_tests(tests, libraries, request.param, native_dir, directory, options=options)


def test_app_and_tracker_pass_at_the_oldest_and_newest_api_level(app_run):
    assert_passed(app_run[1])


@pytest.mark.parametrize("api_level", sorted(set(PLATFORMS) - set(APP_API_LEVELS)), ids="api{}".format)
def test_tracker_passes_at_each_api_level_that_changes_a_rule(api_level, libraries, native_dir, tmp_path):
    assert_passed(run_tests(["tcmh.demo.TrackerTest"], libraries, api_level, native_dir, write_inputs(tmp_path)))


def test_time_per_mode_matches_python(app_run):
    directory, _ = app_run
    first, *rest = (
        format_mode(prediction.mode, prediction.family) for prediction in Recognizer(hop_s=1).classify(TRIP)
    )
    expected_s = Counter(rest) + Counter({first: 5})
    shown_s = Counter(json.loads((directory / "times.json").read_text()))
    assert (expected_s - shown_s).total() <= 0.05 * expected_s.total()  # two interpreters may split a near tie


def test_export_unpacks_to_a_directory_that_train_and_classify_read(app_run, tmp_path):
    directory, _ = app_run
    shutil.unpack_archive(directory / "export.zip", tmp_path)
    entries = list_recordings(tmp_path)
    assert sorted(entry.label for entry in entries) == ["e-scooter", "walk"]
    for entry in entries:
        recording = read_recording(entry.path)
        for sensor, samples in SHORT.sensors.items():
            np.testing.assert_allclose(recording.sensors[sensor].values, samples.values, rtol=0, atol=1e-6)
        assert len(Recognizer().classify(recording)) == 2


def test_killed_app_loses_at_most_the_last_two_seconds(app_run):
    directory, _ = app_run
    recording = read_recording(directory / "killed.csv")
    assert not +recording.faults
    for sensor, samples in SHORT.sensors.items():
        assert np.ptp(recording.sensors[sensor].time_s) > np.ptp(samples.time_s) - 2


def test_recording_carries_the_wall_clock(app_run):
    directory, _ = app_run
    recording = read_recording(directory / "killed.csv")
    started_at = recording.clock.at(recording.sensors["accelerometer"].time_s[0])
    assert recording.clock.has_zone
    assert (
        (directory / "short.bin").stat().st_mtime < started_at.timestamp() <= (directory / "killed.csv").stat().st_mtime
    )


def test_exported_legs_are_contiguous_and_have_pythons_columns_and_trips(app_run):
    directory, _ = app_run
    rows = list(csv.DictReader((directory / "legs.csv").read_text(encoding="utf-8").splitlines()))
    assert tuple(rows[0])[: len(Leg._fields)] == Leg._fields
    assert " ".join(f"{row['trip']}:{row['mode']}/{row['family']}" for row in rows) == (
        "1:run/run :still/still 2:walk/walk 2:still/still 2:bus/road 2:walk/walk :still/still :unknown/unknown "
        ":still/still 3:unknown/rail 3:bike/bike :still/still"
    )
    assert [row["end_s"] for row in rows[:-1]] == [row["start_s"] for row in rows[1:]]
    for row in rows:
        elapsed = datetime.fromisoformat(row["finished_at"]) - datetime.fromisoformat(row["started_at"])
        assert elapsed.total_seconds() == float(row["end_s"]) - float(row["start_s"])
    assert re.fullmatch(r"[-\d]{10}T08:00:00[-+]\d\d:00", rows[2]["started_at"])
