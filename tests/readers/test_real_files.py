"""Exports as the apps wrote them."""

import re
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from runtime import InputError
from runtime.readers import is_recording, read_recording
from runtime.spec import SignalSpec
from runtime.windowing.errors import explain_no_windows
from tests.readers.synthetic_exports import cut_default_windows

WINDOW_COUNTS = {
    "phyphox/android-comma": 1,
    "phyphox/android-pressure": 2,
    "phyphox/ios-car": 24,
    "phyphox/ios-semicolon-simple": 2,
    "phyphox/ios-tab-zip": 1,
    "sensor-logger/android-1.60": 2,
    "sensor-logger/ios-1.11-all-sensors": 2,
    "sensor-logger/ios-bike": 11,
    "sensor-logger/uncalibrated-mit": 1,
    "physics-toolbox/multi-record": 8,
}
CAUSES = {
    "androsensor/comma": "logged at 2 Hz.*raise the sampling rate",
    "androsensor/semicolon": "logged at 2 Hz",
    "androsensor/spreadsheet-resaved": "logged at 2 Hz",
    "phyphox/android-meta": "no acceleration",
    "phyphox/ios-custom-bus": r"logged at [34]\.?\d* Hz",
    "phyphox/magnetometer-tab": r"no acceleration \(found: magnetometer\)",
    "sensor-logger/http-push": r"no acceleration \(found: pressure\)",
    "sensor-logger/json-2022": "logged at 9.96 Hz",
}


@pytest.mark.parametrize("directory", WINDOW_COUNTS)
def test_real_exports_give_their_windows(shared, directory):
    assert is_recording(shared / "recordings" / directory)
    recording = read_recording(shared / "recordings" / directory)
    assert not recording.faults
    assert len(cut_default_windows(recording)) == WINDOW_COUNTS[directory]


@pytest.mark.parametrize("directory", CAUSES)
def test_unusable_exports_are_rejected_with_the_true_cause(shared, directory):
    recording = read_recording(shared / "recordings" / directory)
    assert not cut_default_windows(recording)
    with pytest.raises(InputError, match=CAUSES[directory]):
        raise explain_no_windows(recording, SignalSpec())


@pytest.mark.parametrize(
    ("name", "start", "duration_s"),
    [
        ("reboot-with-dates.csv", "2025-06-03T08:00:00+02:00", 9 * 3600 + 30),
        ("time-es.csv", "2025-10-21T18:52:00+02:00", 10),
        ("time-autumngap.csv", "2025-10-25T23:00:00+02:00", 10 * 3600 + 120),
        ("rows-sent-twice.csv", "2025-06-03T20:00:00+02:00", 60),
    ],
)
def test_shared_cases_have_their_start_and_duration(shared, name, start, duration_s):
    recording = read_recording(shared / "cases" / name, timezone="Europe/Amsterdam")
    time_s = recording.sensors["accelerometer"].time_s
    assert recording.clock.at(time_s[0], ZoneInfo("Europe/Amsterdam")).isoformat() == start
    assert time_s[-1] - time_s[0] == pytest.approx(duration_s, abs=0.1)


def test_an_iphone_lying_face_up_reads_plus_g_by_either_route(shared):
    directory = shared / "recordings/sensor-logger/ios-1.11-all-sensors"
    for path in (directory, directory / "AccelerometerUncalibrated.csv"):
        total = read_recording(path).sensors["accelerometer"].values
        np.testing.assert_allclose(total.mean(axis=0), [0, 0, 9.8], atol=0.4)


@pytest.mark.parametrize(
    ("name", "options", "sensors", "gravity"),
    [
        ("sensor-in-each-row.csv", ["m/s^2,rad/s,uT"], "acc gyr mag", [-4.7, -5.2, 6.9]),
        ("sensor-logger-combined.csv", [], "acc lin gyr", [0.6, 3.4, -9.2]),
        ("sensorlog-ios.csv", [], "acc lin gyr mag pre", [3.0, 8.8, 2.5]),
        ("physics-toolbox-ios.csv", [], "lin gyr", None),
        ("physics-toolbox-ios-face-up.csv", [], "acc lin", [0, 0, 9.8]),
        ("hyperimu.csv", [], "acc lin gyr mag", [0.6, 3.4, -9.2]),
        ("matlab-mobile.csv", [], "acc", [0.6, 3.4, -9.2]),
        ("beiwe-10hz.csv", [], "acc", [-6.0, 7.3, -1.9]),
        ("no-time-column.csv", [None, None, 50], "acc gyr", [0.6, 3.4, -9.2]),
        ("no-header.txt", ["ns,m/s^2", "-,-,time,acc_x,acc_y,acc_z"], "acc", [3.0, 8.8, 2.5]),
    ],
)
def test_the_layouts_of_other_apps_read_after_at_most_one_hint(shared, name, options, sensors, gravity):
    try:
        recording = read_recording(shared / "cases" / name, *options)
    except InputError as error:
        recording = read_recording(shared / "cases" / name, re.search("--units ([^`]+)`", str(error))[1])
    assert " ".join(sensor[:3] for sensor in recording.sensors) == sensors
    if gravity:
        np.testing.assert_allclose(recording.sensors["accelerometer"].values.mean(axis=0), gravity, atol=0.2)
