"""Location fixes read the same from every app, on the samples' clock, with NaN for each app's "none"."""

import io
import json
from datetime import UTC, datetime

import numpy as np
import pytest

from runtime import InputError
from runtime.clock import ClockMark, WallClock
from runtime.readers import read_recording
from runtime.readers.gpx import read_gpx
from runtime.sensors import GRAVITY_M_S2
from tests.readers import synthetic_exports as apps
from tests.readers.synthetic_exports import make_axis_columns, write_columns, write_lines

TRIP = apps.simulate_walk(4, rate_hz=25)
TIME_S, TOTAL = TRIP.sensors["accelerometer"]
FIXES = np.array([[0, 52.1, 4.1, 8, 1.5], [1, 52.2, 4.2, 9, np.nan], [2, 52.3, 4.3, 7, 0], [3, 52.4, -4.4, 6, 2.5]])
HELD = FIXES[TIME_S.astype(int)].T  # the last fix at each motion row
UNIX_START_S = 1_700_000_000


def assert_fixes(actual, expected=FIXES):
    np.testing.assert_allclose(np.column_stack(actual), expected, rtol=0, atol=1e-5)


def make_sensor_logger_records(platform):
    none = "-1" if platform == "ios" else "0"
    return apps.make_app_records(TRIP, platform) | {
        "Location": [
            {"time": str(int(UNIX_START_S + time_s) * 10**9), "seconds_elapsed": str(time_s)}
            | (
                {"speed": none, "speedAccuracy": none}
                if np.isnan(speed)
                else {"speed": str(speed), "speedAccuracy": "1"}
            )
            | {"horizontalAccuracy": str(accuracy), "longitude": str(longitude), "latitude": str(latitude)}
            for time_s, latitude, longitude, accuracy, speed in FIXES.tolist()
        ]
    }


@pytest.mark.parametrize("platform", ["android", "ios"])
def test_sensor_logger_location_reads_as_directory_zip_and_json(tmp_path, platform):
    records = make_sensor_logger_records(platform)
    directory = apps.write_sensor_logger(tmp_path / "trip", records)
    assert_fixes(read_recording(directory).location)
    assert_fixes(read_recording(apps.zip_directory(directory, tmp_path / "trip.zip")).location)
    assert_fixes(read_recording(apps.write_sensor_logger_json(tmp_path / "trip.json", records)).location)


def test_sensor_logger_location_reads_from_push_messages(tmp_path):
    payload = [
        {"name": name.lower(), "time": int(row["time"]), "values": {key: float(cell) for key, cell in row.items()}}
        for name in ("TotalAcceleration", "Location")
        for row in make_sensor_logger_records("android")[name]
    ]
    recording = read_recording(write_lines(tmp_path / "a.jsonl", [json.dumps({"deviceId": "d1", "payload": payload})]))
    assert_fixes(recording.location, FIXES + np.array([UNIX_START_S, 0, 0, 0, 0]))
    assert recording.device == "d1"


def test_sensor_logger_location_reads_from_the_combined_table(tmp_path):
    columns = {"seconds_elapsed": TIME_S} | make_axis_columns("totalAcceleration_{}", TOTAL)
    for name, values in zip(["latitude", "longitude", "horizontalAccuracy", "speed"], HELD[1:], strict=True):
        columns[f"location_{name}"] = np.where(TIME_S % 1 < 0.05, values.astype(str), "")
    assert_fixes(read_recording(write_columns(tmp_path / "a.csv", columns)).location)


@pytest.mark.parametrize("none", ["NaN", "-1"])
def test_phyphox_location_skips_pauses_like_the_samples(tmp_path, none):
    apps.write_phyphox(tmp_path, TRIP, pauses=[(1.5, 60.0)])
    header = (
        '"Time (s)";"Latitude (°)";"Longitude (°)";"Horizontal Accuracy (m)";"Velocity (m/s)";"Vertical Accuracy (°)"'
    )
    rows = [";".join(f"{n:.9E}" for n in [*row, 3]).replace("NAN", none).replace(".", ",") for row in FIXES]
    write_lines(tmp_path / "Location.csv", [header, *rows])
    expected = FIXES.copy()
    expected[2:, 0] += 60
    assert_fixes(read_recording(tmp_path).location, expected)


def test_fixes_that_rows_repeat_appear_once_and_cost_no_motion_row(tmp_path):
    columns = make_axis_columns("ACCELEROMETER {} (m/s²)", TOTAL, "XYZ") | {"Time since start in ms ": 1000 * TIME_S}
    columns |= {"LOCATION Latitude : ": HELD[1].astype(str), "LOCATION Longitude : ": HELD[2]}
    columns |= {"LOCATION Speed ( Kmh)": np.char.replace((3.6 * HELD[4]).astype(str), "nan", "")}
    columns["LOCATION Latitude : "][24] = "searching"
    recording = read_recording(write_columns(tmp_path / "a.csv", columns | {"LOCATION Accuracy ( m)": HELD[3]}))
    assert_fixes(recording.location)
    apps.assert_same_samples(recording, apps.select_sensors(TRIP, "accelerometer"))


def test_sensorlog_fixes_move_from_their_own_clock_to_the_samples(tmp_path):
    columns = {
        "loggingTime(txt)": [datetime.fromtimestamp(UNIX_START_S + time_s, UTC).isoformat() for time_s in TIME_S],
        "locationTimestamp_since1970(s)": UNIX_START_S + HELD[0] - 0.5,
        "locationLatitude(WGS84)": HELD[1],
        "locationLongitude(WGS84)": HELD[2],
        "locationSpeed(m/s)": np.nan_to_num(HELD[4], nan=-1),
        "locationSpeedAccuracy(m/s)": 0.3,
        "locationHorizontalAccuracy(m)": HELD[3],
        "accelerometerTimestamp_sinceReboot(s)": 5000 + TIME_S,
    } | make_axis_columns("accelerometerAcceleration{}(G)", -TOTAL / GRAVITY_M_S2, "XYZ")
    assert_fixes(
        read_recording(write_columns(tmp_path / "a.csv", columns)).location, FIXES + np.array([4999.5, 0, 0, 0, 0])
    )


def test_zero_coordinates_and_a_speed_without_a_unit_are_no_values(tmp_path):
    columns = {"time (s)": TIME_S, "lat": HELD[1] * (TIME_S >= 2), "lon": HELD[2] * (TIME_S >= 2), "speed": 30}
    recording = read_recording(
        write_columns(tmp_path / "a.csv", columns | make_axis_columns("acc_{} (m/s^2)", TOTAL) | {"accuracy": 3})
    )
    assert_fixes(recording.location, FIXES[2:] * [1, 1, 1, np.nan, np.nan])


def test_a_table_of_location_alone_has_no_sensors(tmp_path):
    columns = dict(zip(["timestamp", "latitude", "longitude", "accuracy"], FIXES.T, strict=False))
    recording = read_recording(write_columns(tmp_path / "gps.csv", columns), "s")
    assert_fixes(recording.location, FIXES * [1, 1, 1, 1, np.nan])
    assert not recording.sensors


def test_unreadable_location_is_a_note_and_motion_still_reads(tmp_path):
    directory = apps.write_sensor_logger(tmp_path, apps.make_app_records(TRIP, "ios"))
    write_lines(directory / "Location.csv", ["seconds_elapsed,latitude,longitude", *["oops,1,2"] * 9])
    recording = read_recording(directory)
    apps.assert_same_samples(recording, TRIP)
    assert recording.location is None and "Location.csv is left out" in recording.notes[0]


def test_gpx_points_read_under_any_namespace_up_to_a_cut():
    points = "".join(
        f'<trkpt lat="{latitude}" lon="{longitude}"><time>2023-11-14T23:13:{20 + time_s:02.0f}+01:00</time>'
        f"<extensions><n:hacc>{accuracy}</n:hacc>{f'<n:speed>{speed}</n:speed>' * (speed >= 0)}</extensions></trkpt>"
        for time_s, latitude, longitude, accuracy, speed in FIXES.tolist()
    )
    text = f'<gpx xmlns="urn:a" xmlns:n="urn:b"><trk><trkpt lat="1" lon="2"/>{points}</trk></gpx>'.encode()
    expected = FIXES + np.array([UNIX_START_S, 0, 0, 0, 0])
    assert_fixes(read_gpx(io.BytesIO(text)), expected)
    assert_fixes(read_gpx(io.BytesIO(text[:-30])), expected[:-1])
    with pytest.raises(InputError, match="not valid GPX"):
        read_gpx(io.BytesIO(text[:30]))


def test_a_fix_has_no_sample_time_while_the_sample_clock_was_stopped():
    marks = (ClockMark(t, datetime.fromtimestamp(UNIX_START_S + wall_s, UTC)) for t, wall_s in [(0, 0), (10, 100)])
    time_s = WallClock(tuple(marks)).to_time_s(UNIX_START_S + np.array([-2.0, 5, 50, 101]))
    np.testing.assert_array_equal(time_s, [-2, 5, np.nan, 11])


@pytest.mark.parametrize("name", ["phyphox-car", "phyphox-subway", "phyphox-train", "sensor-logger-bike"])
def test_real_exports_keep_every_fix(shared, name):
    directory = shared / "recordings/with-location" / name
    recording = read_recording(directory)
    assert len(recording.location.time_s) == len(set((directory / "Location.csv").read_text("utf-8").splitlines())) - 1
    assert (recording.location.accuracy_m > 0).all() and not recording.notes
