"""The same motion reads the same, whichever app or platform wrote it."""

import gzip
import json

import numpy as np
import pytest

from runtime import InputError, Recording, Samples
from runtime.readers import read_recording
from runtime.sensors import GRAVITY_M_S2
from runtime.simulate import save_npz
from tests.readers import synthetic_exports as apps
from tests.readers.synthetic_exports import assert_same_samples, cut_default_windows, select_sensors, write_lines

TRIP = apps.simulate_walk()


@pytest.mark.parametrize("platform", ["android", "ios"])
@pytest.mark.parametrize("signs", [",.", "\t.", "\t,", ";.", ";,"])
def test_phyphox_reads_with_every_separator_and_decimal_sign(tmp_path, platform, signs):
    directory = apps.write_phyphox(tmp_path / "trip", TRIP, platform, *signs)
    assert_same_samples(read_recording(directory), TRIP)
    assert_same_samples(read_recording(apps.zip_directory(directory, tmp_path / "trip.zip")), TRIP)


@pytest.mark.parametrize("platform", ["android", "ios"])
@pytest.mark.parametrize("sensor", list(TRIP.sensors))
def test_one_phyphox_file_reads_alone(tmp_path, platform, sensor):
    apps.write_phyphox(tmp_path, TRIP, platform)
    name = apps.PHYPHOX_NAMES[platform][sensor][0]
    assert_same_samples(read_recording(tmp_path / f"{name}.csv"), select_sensors(TRIP, sensor))


def test_phyphox_gravity_is_not_taken_for_total_acceleration(tmp_path):
    total, linear = TRIP.sensors["accelerometer"], TRIP.sensors["linear_acceleration"]
    apps.write_phyphox(tmp_path, Recording({"accelerometer": Samples(total.time_s, total.values - linear.values)}))
    (tmp_path / "Accelerometer.csv").rename(tmp_path / "Gravity.csv")
    apps.write_phyphox(tmp_path, select_sensors(TRIP, "linear_acceleration"))
    assert_same_samples(read_recording(tmp_path), select_sensors(TRIP, "accelerometer", "linear_acceleration"))


@pytest.mark.parametrize("form", ["directory", "xlsx"])
def test_no_window_bridges_a_phyphox_pause(tmp_path, form):
    trip, pauses = apps.simulate_walk(19), [(7.0, 60.0), (13.0, 2.0)]
    if form == "xlsx":
        path = apps.write_phyphox_workbook(tmp_path / "trip.xlsx", trip, pauses)
    else:
        path = apps.write_phyphox(tmp_path, trip, delimiter=";", decimal_sign=",", pauses=pauses)
    assert [window.start_s for window in cut_default_windows(read_recording(path))] == pytest.approx([0, 67, 75])


def test_phyphox_workbook_reads(tmp_path):
    assert_same_samples(read_recording(apps.write_phyphox_workbook(tmp_path / "trip.xlsx", TRIP)), TRIP)


@pytest.mark.parametrize(("platform", "standardised"), [("android", False), ("ios", False), ("ios", True)])
def test_sensor_logger_reads_as_directory_zip_and_json(tmp_path, platform, standardised):
    records = apps.make_app_records(TRIP, platform, standardised)
    directory = apps.write_sensor_logger(tmp_path / "trip", records)
    for path in (
        directory,
        apps.zip_directory(directory, tmp_path / "trip.zip"),
        apps.write_sensor_logger_json(tmp_path / "trip.json", records),
        apps.write_sensor_logger_json(tmp_path / "indented.json", records, indent=2),
    ):
        recording = read_recording(path)
        assert_same_samples(recording, TRIP)
        assert not recording.faults


@pytest.mark.parametrize("platform", ["android", "ios"])
def test_uncalibrated_acceleration_tells_the_platform_without_metadata(tmp_path, platform):
    name = "AccelerometerUncalibrated"
    apps.write_sensor_logger(tmp_path, {name: apps.make_app_records(TRIP, platform)[name]})
    assert_same_samples(read_recording(tmp_path), select_sensors(TRIP, "accelerometer"))


def test_sensor_logger_signs_are_never_guessed(tmp_path):
    path = apps.write_sensor_logger(tmp_path, apps.make_app_records(TRIP, "ios")) / "Accelerometer.csv"
    with pytest.raises(InputError, match="--units ios"):
        read_recording(path)
    assert_same_samples(read_recording(path, "ios"), select_sensors(TRIP, "linear_acceleration"))
    with pytest.raises(InputError, match="file name"):
        read_recording(path.rename(tmp_path / "walk.csv"), "ios")


def test_an_unknown_platform_is_not_taken_for_android(tmp_path):
    records = apps.make_app_records(TRIP, "ios")
    records["Metadata"][0]["platform"] = "iPhone"
    assert_same_samples(read_recording(apps.write_sensor_logger(tmp_path, records)), TRIP)
    (tmp_path / "AccelerometerUncalibrated.csv").unlink()
    with pytest.raises(InputError, match="--units ios"):
        read_recording(tmp_path)


def test_gravity_is_added_by_time_when_rows_differ(tmp_path):
    records = apps.make_app_records(TRIP, "ios")
    del records["Gravity"][100:103]
    assert_same_samples(read_recording(apps.write_sensor_logger(tmp_path, records)), TRIP)


def write_physics_toolbox(path, sensors, delimiter=",", decimal_sign="."):
    """Write a row for each event, with the other sensors held, and zeros until they first fire."""
    events = sorted((row[0], index, row[1:]) for index, s in enumerate(sensors) for row in apps.list_rows(s))
    state, lines = [[0.0] * 3] * 3, ["", "time,gFx,gFy,gFz,ax,ay,az,wx,wy,wz,".replace(",", delimiter)]
    for time_s, index, values in events:
        state[index] = values if index else [value / GRAVITY_M_S2 for value in values]
        line = delimiter.join([*(f"{number:.8f}" for number in [time_s, *np.ravel(state)]), ""])
        lines.append(line if decimal_sign == "." else line.replace(".", ",").replace("-", "−"))
    return write_lines(path, lines)


@pytest.mark.parametrize("signs", [",.", ";,"])
def test_physics_toolbox_loses_its_held_values_and_leading_zeros(tmp_path, signs):
    names = ("accelerometer", "linear_acceleration", "gyroscope")
    staggered = {
        name: Samples(TRIP.sensors[name].time_s + 0.004 * i, TRIP.sensors[name].values) for i, name in enumerate(names)
    }
    path = write_physics_toolbox(tmp_path / "trip.csv", staggered.values(), *signs)
    assert_same_samples(read_recording(path), Recording(staggered))


def test_a_resting_phone_that_repeats_its_reading_leaves_no_gap(tmp_path):
    time_s, total = TRIP.sensors["accelerometer"]
    resting = total.copy()
    resting[100:400] = [0, 0, 9.81]
    sensors = [Samples(time_s, resting), TRIP.sensors["linear_acceleration"], TRIP.sensors["gyroscope"]]
    windows = cut_default_windows(read_recording(write_physics_toolbox(tmp_path / "trip.csv", sensors)))
    assert [window.rates_hz["accelerometer"] for window in windows] == pytest.approx([50, 50], abs=1)


def test_physics_toolbox_acceleration_alone_is_without_gravity(tmp_path):
    rows = [f"{line},1.0" for line in apps.format_plain_lines(TRIP.sensors["linear_acceleration"])[1:]]
    path = write_lines(tmp_path / "trip.csv", ["time,ax (m/s^2),ay (m/s^2),az (m/s^2),aT (m/s^2)", *rows])
    assert_same_samples(read_recording(path), select_sensors(TRIP, "linear_acceleration"))


def test_our_own_format_reads_plain_and_gzipped(tmp_path):
    path = write_lines(tmp_path / "trip.csv", apps.format_native_lines(TRIP))
    (tmp_path / "trip.csv.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert_same_samples(read_recording(path), TRIP)
    assert_same_samples(read_recording(tmp_path / "trip.csv.gz"), TRIP)


def test_our_own_format_lists_its_sensors_when_a_name_is_wrong(tmp_path):
    lines = [line.replace("gyroscope", "gyro") for line in apps.format_native_lines(TRIP)]
    with pytest.raises(InputError, match=r"should hold one of accelerometer, .*gyroscope.*'gyro,"):
        read_recording(write_lines(tmp_path / "trip.csv", lines))


def test_version_1_of_our_own_format_keeps_its_meaning(tmp_path):
    lines = [
        "# tcmh recording 1",
        "sensor,time_s,x,y,z",
        "gyroscope,2.5,1.0E-5,2,3",
        "pressure,2,1013.25,,",
        "gyroscope,2.4,4,5,6",
    ]
    expected = {"gyroscope": Samples([2.5, 2.4], [[1e-5, 2, 3], [4, 5, 6]]), "pressure": Samples([2], [[1013.25]])}
    assert_same_samples(read_recording(write_lines(tmp_path / "trip.csv", lines)), Recording(expected))


def test_our_own_format_may_hold_nothing_but_pressure(tmp_path):
    trip = select_sensors(TRIP, "pressure")
    assert_same_samples(read_recording(write_lines(tmp_path / "trip.csv", apps.format_native_lines(trip))), trip)


def test_a_newer_version_of_our_own_format_asks_for_an_upgrade(tmp_path):
    with pytest.raises(InputError, match=r"format 2.*upgrade tcmh"):
        read_recording(write_lines(tmp_path / "trip.csv", ["# tcmh recording 2", "something,else"]))


def test_json_lines_read(tmp_path):
    lines = [
        json.dumps({"sensor": sensor, "time_s": time_s, "values": values})
        for sensor, samples in TRIP.sensors.items()
        for time_s, *values in apps.list_rows(samples)
    ]
    assert_same_samples(read_recording(write_lines(tmp_path / "trip.jsonl", lines)), TRIP)


def test_npz_reads_even_when_slow(tmp_path):
    slow = apps.simulate_walk(60, rate_hz=1)
    save_npz(slow, tmp_path / "trip.npz")
    assert_same_samples(read_recording(tmp_path / "trip.npz"), slow)
