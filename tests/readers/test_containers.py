"""Directories, archives and workbooks that hold one recording, and containers that are refused."""

import sqlite3
from contextlib import closing

import openpyxl
import pytest

from runtime import InputError
from runtime.readers import export_files, is_recording, read_recording
from tests.readers import synthetic_exports as apps
from tests.readers.synthetic_exports import assert_same_samples, write_lines

TRIP = apps.simulate_walk(3)
LINES = apps.format_plain_lines(TRIP.sensors["accelerometer"])


def test_a_directory_that_holds_one_export_is_that_export(tmp_path):
    export = apps.write_phyphox(tmp_path / "nested/trip", TRIP)
    for name in ("zip", "json", "csv"):
        write_lines(tmp_path / name / "README.md", ["notes"])
        write_lines(tmp_path / name / "._trip.csv", ["left by a Mac"])
    apps.zip_directory(export, tmp_path / "zip/trip.zip", prefix="My trip/")
    apps.write_sensor_logger_json(tmp_path / "json/trip.json", apps.make_app_records(TRIP, "ios"))
    write_lines(tmp_path / "csv/TRIP.CSV", apps.format_native_lines(TRIP))
    for name in ("nested", "zip", "json", "csv"):
        assert is_recording(tmp_path / name)
        assert_same_samples(read_recording(tmp_path / name), TRIP)


def test_a_file_for_each_sensor_is_one_recording(tmp_path):
    for name, sensor in {"walk_acc": "accelerometer", "walk_gyro": "gyroscope"}.items():
        write_lines(tmp_path / f"{name}.csv", apps.format_plain_lines(TRIP.sensors[sensor], "t,x,y,z"))
    assert is_recording(tmp_path)
    assert_same_samples(
        read_recording(tmp_path, "s,m/s^2,rad/s"), apps.select_sensors(TRIP, "accelerometer", "gyroscope")
    )


def test_several_recordings_are_never_merged(tmp_path):
    write_lines(tmp_path / "files/monday.csv", LINES)
    write_lines(
        tmp_path / "files/tuesday.csv",
        apps.format_plain_lines(TRIP.sensors["gyroscope"], "t (s),wx (rad/s),wy (rad/s),wz (rad/s)"),
    )
    apps.write_phyphox(tmp_path / "exports/monday", apps.select_sensors(TRIP, "accelerometer"))
    apps.write_phyphox(tmp_path / "exports/tuesday", apps.select_sensors(TRIP, "gyroscope"))
    assert not is_recording(tmp_path / "files")
    assert not is_recording(tmp_path / "exports")
    for path in (tmp_path / "files", apps.zip_directory(tmp_path / "exports", tmp_path / "both.zip")):
        with pytest.raises(InputError, match="several recordings"):
            read_recording(path)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("a.csv", True), ("a.CSV.gz", True), ("a.npz", True), ("a.md", False), (".a.csv", False), ("~$a.xlsx", False)],
)
def test_a_file_is_a_recording_by_its_name(tmp_path, name, expected):
    assert not is_recording(tmp_path / name)
    assert is_recording(write_lines(tmp_path / name, ["not parsed"])) == expected


def test_an_export_unpacked_beside_its_zip_reads_but_hides_no_other(tmp_path):
    directory = apps.write_phyphox(tmp_path / "trip", TRIP)
    packed = apps.zip_directory(directory, tmp_path / "trip.zip").read_bytes()
    (directory / "monday.zip").write_bytes(packed)
    assert_same_samples(read_recording(directory), TRIP)
    (directory / "tuesday.zip").write_bytes(packed)
    assert not is_recording(directory)


def test_the_files_of_an_export_are_told_from_recordings_beside_them(tmp_path):
    write_lines(tmp_path / "monday.csv", LINES)
    assert export_files(tmp_path) == []
    apps.write_phyphox(tmp_path, apps.select_sensors(TRIP, "accelerometer", "gyroscope"))
    assert {path.stem for path in export_files(tmp_path)} == {"Accelerometer", "Gyroscope", "time", "device"}
    recording = read_recording(tmp_path, only=export_files(tmp_path))
    assert_same_samples(recording, apps.select_sensors(TRIP, "accelerometer", "gyroscope"))


def test_a_database_or_parquet_file_is_refused_by_its_format(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a")) as database:
        database.execute("create table Accelerometer (time, x, y, z)")
    (tmp_path / "b").write_bytes(b"PAR1\x15\0PAR1")
    for name, cause in (("a", "SQLite.*zip export"), ("b", "Parquet.*zip export")):
        with pytest.raises(InputError, match=cause):
            read_recording(tmp_path / name)


def test_a_stray_cell_is_refused_before_its_range_is_allocated_and_a_style_is_ignored(tmp_path):
    workbook = openpyxl.Workbook()
    for line in LINES:
        workbook.active.append(line.split(","))
    workbook.active["ZZ50000"].number_format = "0.00"
    workbook.save(tmp_path / "styled.xlsx")
    assert_same_samples(read_recording(tmp_path / "styled.xlsx"), apps.select_sensors(TRIP, "accelerometer"))
    workbook.active["ZZ50000"] = 1
    workbook.save(tmp_path / "stray.xlsx")
    with pytest.raises(InputError, match="row 50,000 and column ZZ: delete the stray"):
        read_recording(tmp_path / "stray.xlsx")
