"""Named columns and units, in files as people really save them."""

import codecs

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime import InputError, Recognizer, Recording, Samples
from runtime.readers import read_recording
from runtime.sensors import GRAVITY_M_S2
from tests.readers.synthetic_exports import (
    PLAIN_HEADER,
    assert_same_samples,
    format_plain_lines,
    list_rows,
    select_sensors,
    simulate_walk,
    write_lines,
)

TRIP = simulate_walk(100)  # several blocks of text
TIME_S, TOTAL = TRIP.sensors["accelerometer"]
ACCELERATION = select_sensors(TRIP, "accelerometer")
TEXT = "\n".join(format_plain_lines(Samples(TIME_S, TOTAL))) + "\n"


def write_motion(path, header, time_factor=1.0, acceleration_factor=1.0, rotation_factor=1.0):
    values = np.hstack([TOTAL * acceleration_factor, TRIP.sensors["gyroscope"].values * rotation_factor])
    return write_lines(path, format_plain_lines(Samples(TIME_S * time_factor, values), header))


@pytest.mark.parametrize(
    ("header", "units"),
    [
        ("Time [ms],Accel X [g],Accel Y [g],Accel Z [g],Gyro X [°/s],Gyro Y [°/s],Gyro Z [°/s]", None),
        ("timestamp_ms,acc_x_g,acc_y_g,acc_z_g,gyro_x_deg_s,gyro_y_deg_s,gyro_z_deg_s", None),
        ("t,ax,ay,az,gx,gy,gz", "deg/s,ms,g"),
        ("Time since start in ms ,accX,accY,accZ,x_gyro (dps),y_gyro (dps),z_gyro (dps)", "s,g,rad/s"),
    ],
)
def test_units_come_from_the_header_and_then_from_the_option(tmp_path, header, units):
    path = write_motion(tmp_path / "trip.csv", header, 1000, 1 / GRAVITY_M_S2, 180 / np.pi)
    assert_same_samples(read_recording(path, units), select_sensors(TRIP, "accelerometer", "gyroscope"))


@pytest.mark.parametrize(
    ("header", "units", "cause"),
    [
        ("t,ax,ay,az,gx,gy,gz", None, r"no units.*--units s,m/s\^2,rad/s"),
        ("t,ax,ay,az,gx,gy,gz", "s,rad/s", "no units are given for 'ax'"),
        ("t,ax,ay,az,gx,gy,gz", "s,ms", "one unit of time"),
        ("t,ax,ay,az,gx,gy,gz", "furlongs", "got 'furlongs'"),
        ("t,ax (ft/s^2),ay,az,gx,gy,gz", "s,g,rad/s", "acceleration must be in"),
        ("t,ax,ay,other,gx,gy,gz", "s,g,rad/s", "needs the columns x, y and z"),
        ("t,ax,ay,az,acc_x,acc_y,acc_z", "s,g", "both hold accelerometer"),
        ("a,b,c,d,e,f,g", "s,g", "no header names a time column"),
    ],
)
def test_unclear_columns_are_rejected_with_the_cause(tmp_path, header, units, cause):
    with pytest.raises(InputError, match=cause):
        read_recording(write_motion(tmp_path / "trip.csv", header), units)


@pytest.mark.parametrize(
    ("factors", "cause"),
    [
        ({"acceleration_factor": 1 / GRAVITY_M_S2}, "total acceleration is implausible.*--units s,"),
        ({"acceleration_factor": GRAVITY_M_S2}, "total acceleration is implausible"),
        ({"time_factor": 1e3}, "timestamps are implausible.*--units ms,"),
        ({"time_factor": 1e-3}, "timestamps are implausible"),
        ({"time_factor": -1}, "timestamps run backward"),
        ({"time_factor": 0}, "timestamps hardly advance"),
    ],
)
def test_wrong_units_are_rejected(tmp_path, factors, cause):
    with pytest.raises(InputError, match=cause):
        Recognizer().classify(
            read_recording(write_motion(tmp_path / "a.csv", "t,ax,ay,az,gx,gy,gz", **factors), "s,m/s^2,rad/s")
        )


def test_a_gyroscope_in_the_wrong_unit_is_skipped_with_a_note(tmp_path):
    path = write_motion(tmp_path / "a.csv", "t,ax,ay,az,gx,gy,gz", rotation_factor=180 / np.pi)
    recognizer = Recognizer()
    assert recognizer.classify(read_recording(path, "s,m/s^2,rad/s"))
    assert "gyroscope is left out" in recognizer.notes[0]


def test_linear_and_total_acceleration_are_not_mistaken_for_each_other(tmp_path):
    sprint = Samples(TIME_S, 3 * TRIP.sensors["linear_acceleration"].values)  # its magnitude is about gravity's
    with pytest.raises(InputError, match="no gravity in it"):
        Recognizer().classify(read_recording(write_lines(tmp_path / "a.csv", format_plain_lines(sprint))))
    with pytest.raises(InputError, match="with gravity in it"):
        Recognizer().classify(read_recording(write_lines(tmp_path / "b.csv", [TEXT.replace("acc_", "linear_acc_")])))


def map_lines(change):
    return "".join(change(line) + "\n" for line in TEXT.splitlines())


SAVED_AS = {
    "windows": codecs.BOM_UTF8.decode() + TEXT.replace("\n", "\r\n"),
    "old mac": TEXT.replace("\n", "\r"),
    "upper case": TEXT.upper(),
    "decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "quoted decimal commas": map_lines(lambda line: '"' + line.replace(",", '","').replace(".", ",") + '"'),
    "spaces after commas": TEXT.replace(",", ", "),
    "titles": "sep=,\nMy trip, time and all\n\n" + TEXT,
    "empty rows": TEXT.replace("5\n", "5\n\n,,,\n"),
    "rows of empty cells": TEXT.replace("5\n", "5\n,,,\n"),
    "empty columns": map_lines(lambda line: f",{line},,"),
    "a text column": map_lines(lambda line: f'"a, note",{line},walk'),
    "no last newline": TEXT.rstrip(),
    "header repeated": TEXT.replace("\n10.0,", f"\n{PLAIN_HEADER}\n10.0,"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_resaved_file_reads_like_the_clean_one(tmp_path, form):
    (tmp_path / "trip.csv").write_bytes(SAVED_AS[form].encode())
    recording = read_recording(tmp_path / "trip.csv")
    assert_same_samples(recording, ACCELERATION)
    assert not recording.faults


def test_unquoted_decimal_commas_among_commas_are_rejected(tmp_path):
    with pytest.raises(InputError, match="line 2 has 8 cells and the header has 4"):
        read_recording(write_lines(tmp_path / "trip.csv", [TEXT.replace(".", ",")]))


@pytest.mark.parametrize("zero_count", [60, 20_000])
def test_decimal_commas_are_found_after_rows_of_whole_numbers(tmp_path, zero_count):
    zeros = [f"{index - zero_count};0;0;0" for index in range(zero_count)]
    header, *rows = SAVED_AS["decimal commas"].splitlines()
    recording = read_recording(write_lines(tmp_path / "trip.csv", [header, *zeros, *rows]))
    assert_same_samples(recording, ACCELERATION)
    assert not recording.faults


def test_rows_that_were_sent_twice_are_dropped_and_counted(tmp_path):
    header, *rows = TEXT.splitlines()
    path = write_lines(tmp_path / "trip.csv", [header, *rows[:2000], *rows[1000:3000], *rows[2990:], *rows[:500]])
    recording = read_recording(path)
    assert_same_samples(recording, ACCELERATION)
    assert recording.faults == {"repeated samples": 1510}


def test_a_slow_sensor_may_leave_its_cells_empty(tmp_path):
    header, *rows = TEXT.splitlines()
    rows = [f"{row},{'' if index % 50 else 101000 + index}" for index, row in enumerate(rows)]
    recording = read_recording(write_lines(tmp_path / "trip.csv", [f"{header},pressure (Pa)", *rows]))
    pressure = Samples(TIME_S[::50], 1010 + np.arange(len(rows))[::50, None] / 100)
    assert_same_samples(recording, Recording(ACCELERATION.sensors | {"pressure": pressure}))
    assert not recording.faults


@given(
    rows=st.lists(
        st.lists(st.floats(-1e6, 1e6), min_size=4, max_size=4),
        min_size=1,
        max_size=7,
        unique_by=lambda row: round(row[0]),
    ),
    spelling=st.sampled_from(["{!r}", "{:.9E}", "{:+.12f}", " {:.12g} ", '"{!r}"']),
    signs=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]),
)
def test_any_spelling_of_any_numbers_reads_back(tmp_path_factory, rows, spelling, signs):
    lines = [signs[0].join(spelling.format(number).replace(".", signs[1]) for number in row) for row in rows]
    path = write_lines(tmp_path_factory.mktemp("csv") / "a.csv", [signs[0].join(["t", "wx", "wy", "wz"]), *lines])
    np.testing.assert_allclose(np.column_stack(read_recording(path, "s,rad/s").sensors["gyroscope"]), rows, 1e-6, 1e-9)


def test_a_comma_is_a_thousands_separator_only_where_it_cannot_be_a_decimal_sign(tmp_path):
    rows = ["time (ms);pressure (hPa)", "1,000;1,013.25", "2,000;1,013", "3,000;1013.5", "4,000;999.5", "5,000;999.5"]
    rows += [f"{time_ms};999.5" for time_ms in (6000, 7000)]
    recording = read_recording(write_lines(tmp_path / "a.csv", rows))
    assert list_rows(recording.sensors["pressure"])[:2] == [[1, 1013.25], [3, 1013.5]]
    assert recording.faults == {"unreadable lines": 1}
