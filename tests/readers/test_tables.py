"""Layouts of tables that apps and boards write, and the options for those that say too little."""

import re
from datetime import datetime, timedelta

import numpy as np
import pytest
from click.testing import CliRunner

from runtime import InputError, Recognizer, Recording, Samples
from runtime.commands.classify import classify
from runtime.readers import read_recording
from runtime.sensors import GRAVITY_M_S2
from runtime.simulate import simulate_trip
from tests.readers import synthetic_exports as apps
from tests.readers.synthetic_exports import (
    assert_same_samples,
    make_axis_columns,
    select_sensors,
    write_columns,
    write_lines,
)

TRIP = apps.simulate_walk(6)
TIME_S, TOTAL = TRIP.sensors["accelerometer"]
LINEAR, ROTATION, FIELD = (TRIP.sensors[name].values for name in ("linear_acceleration", "gyroscope", "magnetometer"))
ACCELERATION, MOTION = select_sensors(TRIP, "accelerometer"), select_sensors(TRIP, "accelerometer", "gyroscope")
START = datetime(2024, 1, 22)


def format_clock_times(spelling):
    return [f"{START + timedelta(seconds=time_s):{spelling}}" for time_s in TIME_S]


def get_proposed_units(path, units=None):
    with pytest.raises(InputError, match="values fit") as raised:
        read_recording(path, units)
    return re.search("--units ([^`]+)`", str(raised.value))[1]


@pytest.mark.parametrize(
    ("acceleration", "rotation"),
    [
        ("MPL_Accelerometer.{} (m/s^2)", "MPL_Gyroscope.{} (rad/s)"),
        ("LSM6DSO Acceleration Sensor.{} [m/s²]", "LSM6DSO Gyroscope Sensor.{} [rad/s]"),
        ("imu.accel.{}_mps2", "imu.gyro.{}_rad_s"),
        ("Acc{}_ms2", "Gyro{}_rad_s"),
        ("phone_{}_acc (m/s^2)", "phone_{}_gyro (rad/s)"),
    ],
)
def test_headings_may_carry_a_prefix_and_a_unit(tmp_path, acceleration, rotation):
    decoys = (
        make_axis_columns("angular_acceleration_{} (rad/s^2)", FIELD)
        | make_axis_columns("Rotation_Vector.{}", FIELD)
        | make_axis_columns("pos_m_{}", FIELD)
    )
    columns = (
        {"time_s": TIME_S} | decoys | make_axis_columns(acceleration, TOTAL) | make_axis_columns(rotation, ROTATION)
    )
    assert_same_samples(read_recording(write_columns(tmp_path / "a.csv", columns)), MOTION)


def test_a_calibrated_sensor_is_preferred_unless_it_is_all_zeros(tmp_path):
    columns = (
        {"t": TIME_S}
        | make_axis_columns("gyro_uncalibrated_{}", ROTATION + 1)
        | make_axis_columns("chip_gyro_{}", ROTATION)
    )
    columns |= make_axis_columns("acc_raw_{}", TOTAL) | make_axis_columns("acc_{}", 0 * TOTAL)
    assert_same_samples(read_recording(write_columns(tmp_path / "a.csv", columns), "s,m/s^2,rad/s"), MOTION)


@pytest.mark.parametrize(
    ("heading", "sensor"),
    [
        ("accWithGravity_{}", "accelerometer"),
        ("acc_no_gravity_{}", "linear_acceleration"),
        ("body_acc_{}", "linear_acceleration"),
    ],
)
def test_words_about_gravity_are_no_prefix(tmp_path, heading, sensor):
    path = write_columns(tmp_path / "a.csv", {"t": TIME_S} | make_axis_columns(heading, TOTAL))
    assert list(read_recording(path, "s,m/s^2").sensors) == [sensor]


def test_a_last_column_may_stay_empty(tmp_path):
    path = write_columns(tmp_path / "a.csv", {"t": TIME_S} | make_axis_columns("a{}", TOTAL) | {"pressure": ""})
    recording = read_recording(path, "s,m/s^2")
    assert_same_samples(recording, ACCELERATION)
    assert (recording.faults, recording.notes) == ({}, [])


def test_two_devices_in_one_table_are_never_chosen_between(tmp_path):
    path = write_columns(
        tmp_path / "a.csv",
        {"t": TIME_S} | make_axis_columns("wrist_acc_{}", -TOTAL) | make_axis_columns("hip_acc_{}", TOTAL),
    )
    with pytest.raises(InputError, match="'wrist_acc_x' and 'hip_acc_x' both hold"):
        read_recording(path, "s,m/s^2")
    assert_same_samples(read_recording(path, "s,m/s^2", "t,-,-,-,ax,ay,az"), ACCELERATION)


def format_sensor_rows(names, order=0):
    rows = [
        (time_s, name, ",".join(map(repr, [time_s, *values])))
        for name, sensor in names.items()
        for time_s, *values in apps.list_rows(TRIP.sensors[sensor])
    ]
    return [f"{name},{cells}" for _, name, cells in sorted(rows, key=lambda row: row[order])]


@pytest.mark.parametrize("order", [0, 1], ids=["by time", "by sensor"])
@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("type", ["acc", "gyr", "baro"]),
        ("tag", ["A", "G", "P"]),
        ("Sensor Name", ["android.sensor.accelerometer", "TYPE_GYROSCOPE", "Pressure"]),
    ],
)
def test_a_column_may_name_each_rows_sensor(tmp_path, heading, names, order):
    sensors = dict(zip(names, ["accelerometer", "gyroscope", "pressure"], strict=True))
    others = {"gyroscope_uncalibrated": "magnetometer", "orientation": "magnetometer"}
    path = write_lines(tmp_path / "a.csv", [f"{heading},time (s),x,y,z", *format_sensor_rows(sensors | others, order)])
    assert get_proposed_units(path) == "m/s^2,rad/s,hPa"
    recording = read_recording(path, "m/s^2,rad/s,hPa")
    assert_same_samples(recording, select_sensors(TRIP, *sensors.values()))
    assert recording.faults == {"rows of other sensors": len(TIME_S)}


def test_rows_of_sensors_without_known_names_are_never_read_as_one(tmp_path):
    path = write_lines(
        tmp_path / "a.csv", ["type,time,x,y,z", *format_sensor_rows({"1": "accelerometer", "4": "gyroscope"})]
    )
    with pytest.raises(InputError, match=r"'type' should name each row's sensor.*got 1, 4"):
        read_recording(path, "s,m/s^2")


def test_each_sensor_may_have_its_own_clock_anywhere_in_the_row(tmp_path):
    held = np.arange(len(TIME_S)) - (np.arange(len(TIME_S)) % 10 == 9)  # the gyroscope misses every tenth row
    columns = (
        make_axis_columns("acc_{}", TOTAL)
        | make_axis_columns("gyro_{}", ROTATION[held])
        | {"gyro_time": TIME_S[held] + 0.5}
    )
    path = write_columns(tmp_path / "a.csv", columns | {"acc_time": TIME_S})
    rotation = Samples(TIME_S[np.unique(held)] + 0.5, ROTATION[np.unique(held)])
    assert_same_samples(read_recording(path, "s,m/s^2,rad/s"), Recording(MOTION.sensors | {"gyroscope": rotation}))


def test_a_time_heading_can_name_the_sensor_of_bare_axes(tmp_path):
    columns = {"AngularVelocity_Timestamp": format_clock_times("%d-%b-%Y %H:%M:%S.%f")} | make_axis_columns(
        "{}", ROTATION
    )
    assert_same_samples(
        read_recording(write_columns(tmp_path / "a.csv", columns), "rad/s"), select_sensors(TRIP, "gyroscope")
    )


@pytest.mark.parametrize("ending", ["", ";", ",", ",;"])
@pytest.mark.parametrize("header", [[], ["user,what,when,u,v,w"]])
def test_columns_name_a_file_without_a_usable_header(tmp_path, header, ending):
    rows = [f"1,Walking,{round(t * 1e9)},{x},{y},{z}{ending}" for t, x, y, z in apps.list_rows(Samples(TIME_S, TOTAL))]
    path = write_lines(tmp_path / "a.txt", header + rows)
    with pytest.raises(InputError, match="--columns"):
        read_recording(path)
    with pytest.raises(InputError, match="--columns names 4 columns"):
        read_recording(path, "ns,m/s^2", "time,acc_x,acc_y,acc_z")
    assert_same_samples(read_recording(path, "ns,m/s^2", "-,-,time,acc_x,acc_y,acc_z"), ACCELERATION)


def test_a_rate_replaces_times_and_raw_counts_are_skipped(tmp_path):
    columns = (
        {"SampleID": range(len(TOTAL))}
        | make_axis_columns("Acc{}_ms2", TOTAL)
        | make_axis_columns("Gyro{}_dps", np.degrees(ROTATION))
    )
    path = write_columns(tmp_path / "a.csv", columns | make_axis_columns("Mag{}", 30 * FIELD))
    with pytest.raises(InputError, match="--rate"):
        read_recording(path)
    recording = read_recording(path, rate_hz=50)
    assert_same_samples(recording, MOTION)
    assert recording.notes == ["the magnetometer is left out, as 'Magx' is in none of uT, nT, mT, gauss"]


def test_options_do_not_affect_files_that_need_none(tmp_path):
    native = write_lines(tmp_path / "a.csv", apps.format_native_lines(TRIP))
    for path in (native, apps.write_phyphox(tmp_path / "b", TRIP)):
        for columns in ("-,time,gx,gy,gz", "time,gx,gy,gz"):
            assert_same_samples(read_recording(path, "ms,g,deg/s", columns, 20), TRIP)


@pytest.mark.parametrize(("option", "cause"), [("--columns=t,acx", "got 'acx'"), ("--rate=nan", "--rate takes")])
def test_an_invalid_option_is_one_message(option, cause):
    result = CliRunner().invoke(classify, ["a.csv", "b.csv", option])
    assert result.exit_code == 1
    assert result.stderr.count(cause) == 1


def test_the_command_takes_columns_and_a_rate(tmp_path):
    path = write_lines(tmp_path / "a.txt", [f"me {x} {y} {z}" for x, y, z in TOTAL])
    options = ["--columns", "-,ax,ay,az", "--rate", "50", "--units", "m/s^2", "--format", "jsonl"]
    assert '"end_s":5.0' in CliRunner().invoke(classify, [str(path), *options]).stdout.replace(" ", "")


@pytest.mark.parametrize("mode", ["walk", "run", "car"])
@pytest.mark.parametrize(
    ("units", "factors"),
    [
        ("s,m/s^2,rad/s,uT,hPa", [1, 1, 1, 1, 1]),
        ("ms,g,deg/s,gauss,kPa", [1e3, 1 / GRAVITY_M_S2, 180 / np.pi, 0.01, 0.1]),
        ("ns,mg,rad/s,nT,Pa", [1e9, 1000 / GRAVITY_M_S2, 1, 1000, 100]),
    ],
)
def test_the_hint_proposes_the_units_of_every_file_in_a_directory(tmp_path, mode, units, factors):
    trip = select_sensors(simulate_trip([(mode, 10)], 50), "accelerometer", "gyroscope", "magnetometer", "pressure")
    for (name, (time_s, values)), factor in zip(trip.sensors.items(), factors[1:], strict=True):
        samples = Samples(time_s * factors[0], values.astype(float) * factor)
        write_lines(
            tmp_path / f"my_{name}.csv", apps.format_plain_lines(samples, "t,p" if name == "pressure" else "t,x,y,z")
        )
    assert get_proposed_units(tmp_path) == units
    assert_same_samples(read_recording(tmp_path, units), trip)


def test_the_hint_corrects_units_that_were_passed(tmp_path):
    columns = {
        "timestamp": 1.7e12 + 1000 * TIME_S,
        "UTC time": format_clock_times("%Y-%m-%dT%H:%M:%S.%f"),
        "accuracy": "no",
    }
    path = write_columns(tmp_path / "a.csv", columns | make_axis_columns("{}", TOTAL / GRAVITY_M_S2))
    assert get_proposed_units(path) == get_proposed_units(path, "s") == "ms,g"
    with pytest.raises(InputError, match="--units ms,g"):
        apps.cut_default_windows(read_recording(path, "ms,m/s^2"))


def test_no_unit_is_proposed_for_acceleration_without_gravity(tmp_path):
    with pytest.raises(InputError, match="name the columns lin_acc_x"):
        read_recording(
            write_columns(tmp_path / "a.csv", {"t": TIME_S} | make_axis_columns("a{}", LINEAR - LINEAR.mean(axis=0)))
        )


def test_an_optional_sensor_without_a_unit_is_skipped_with_a_note(tmp_path):
    path = write_columns(
        tmp_path / "a.csv", {"t": TIME_S} | make_axis_columns("a{}", TOTAL) | make_axis_columns("g{}", ROTATION)
    )
    recording = read_recording(path, "s,m/s^2")
    assert_same_samples(recording, ACCELERATION)
    assert recording.notes == ["the gyroscope is left out, as 'gx' has no unit. Its values fit `--units rad/s`"]


@pytest.mark.parametrize("has_metadata", [True, False])
def test_tables_of_other_sensors_are_skipped(tmp_path, has_metadata):
    trip = select_sensors(TRIP, "linear_acceleration") if not has_metadata else TRIP
    apps.write_phyphox(tmp_path, trip)
    write_columns(
        tmp_path / "Orientation.csv",
        {"Time (s)": TIME_S, "w": 1.0} | make_axis_columns("{}", ROTATION) | {"Yaw (°)": 3},
    )
    write_columns(tmp_path / "Light.csv", {"Time (s)": TIME_S, "Illuminance (lx)": 70.0})
    for path in [] if has_metadata else tmp_path.glob("meta/*"):
        path.unlink()
    assert_same_samples(read_recording(tmp_path), trip)


@pytest.mark.parametrize("platform", ["android", "ios"])
def test_sensor_loggers_combined_table_reads_like_its_export(tmp_path, platform):
    records = apps.make_app_records(TRIP, platform)
    columns = {"seconds_elapsed": TIME_S, "location_speed": ["" if index % 50 else 1.3 for index in range(len(TIME_S))]}
    for name in records.keys() - {"Metadata", "Barometer"}:
        columns |= {f"{name[0].lower()}{name[1:]}_{axis}": [row[axis] for row in records[name]] for axis in "zyx"}
    expected = select_sensors(TRIP, "accelerometer", "linear_acceleration", "gyroscope", "magnetometer")
    assert_same_samples(read_recording(write_columns(tmp_path / "a.csv", columns)), expected)


@pytest.mark.parametrize("has_units", [True, False])
def test_sensorlog_has_ios_signs_and_a_clock_for_each_sensor(tmp_path, has_units):
    columns = {
        "loggingTime(txt)": format_clock_times("%Y-%m-%dT%H:%M:%S.%f+01:00"),
        "locationHeadingTimestamp_since1970(s)": 1.7e9,
        **make_axis_columns("locationHeading{}(µT)", -FIELD, "XYZ"),
        "accelerometerTimestamp_sinceReboot(s)": 5000 + TIME_S,
        **make_axis_columns("accelerometerAcceleration{}(G)", -TOTAL / GRAVITY_M_S2, "XYZ"),
        "magnetometerTimestamp_sinceReboot(s)": 4000 + TIME_S,
        **make_axis_columns("magnetometer{}(µT)", FIELD + 300, "XYZ"),
        "motionTimestamp_sinceReboot(s)": 5000.01 + TIME_S,
        **make_axis_columns("motionRotationRate{}(rad/s)", ROTATION, "XYZ"),
        **make_axis_columns("motionUserAcceleration{}(G)", -LINEAR / GRAVITY_M_S2, "XYZ"),
        **make_axis_columns("motionMagneticField{}(µT)", FIELD, "XYZ"),
        "altimeterTimestamp_sinceReboot(s)": 5000 + TIME_S // 1,
        "altimeterPressure(kPa)": 101.3,
    }
    columns = {name if has_units else name.partition("(")[0].lower(): cells for name, cells in columns.items()}
    recording = read_recording(write_columns(tmp_path / "a.csv", columns))
    motion = {"linear_acceleration": LINEAR, "gyroscope": ROTATION, "magnetometer": FIELD}
    expected = {name: Samples(5000.01 + TIME_S, values) for name, values in motion.items()}
    expected |= {"accelerometer": Samples(5000 + TIME_S, TOTAL), "pressure": Samples(5000 + np.arange(6), [[1013]] * 6)}
    assert_same_samples(recording, Recording(expected))
    assert recording.clock.at(5002).isoformat() == "2024-01-22T00:00:02+01:00"


@pytest.mark.parametrize("sensors", ["gF", "a", "gF a", "gF a elapsed"])
def test_physics_toolbox_on_ios_has_androids_signs(tmp_path, sensors):
    columns = {"time": TIME_S if "elapsed" in sensors else [t[:-2] for t in format_clock_times("%Y-%m-%d %H:%M:%S.%f")]}
    expected = []
    if "gF" in sensors:
        columns, expected = columns | make_axis_columns("gF{}", -TOTAL / GRAVITY_M_S2), ["accelerometer"]
    if "a" in sensors:
        columns, expected = columns | make_axis_columns("a{}", LINEAR), [*expected, "linear_acceleration"]
    assert_same_samples(read_recording(write_columns(tmp_path / "a.csv", columns)), select_sensors(TRIP, *expected))


@pytest.mark.parametrize("date", ["%Y-%m-%dT", "%d.%m.%Y ", "%m/%d/%y ", "%d %b %Y "])
@pytest.mark.parametrize("sensor", ["accelerometer", "linear_acceleration"])
def test_physics_toolbox_on_ios_survives_respelled_dates_and_moved_columns(tmp_path, date, sensor):
    values = (
        make_axis_columns("gF{}", -TOTAL / GRAVITY_M_S2)
        if sensor == "accelerometer"
        else make_axis_columns("a{}", LINEAR)
    )
    path = write_columns(
        tmp_path / "a.csv", values | {"time": [t[:-2] for t in format_clock_times(f"{date}%H:%M:%S.%f")]}
    )
    assert_same_samples(read_recording(path), select_sensors(TRIP, sensor))


@pytest.mark.parametrize("is_standardised", [False, True])
def test_sensor_loggers_watch_table_has_gravity_added(tmp_path, is_standardised):
    factor = 1 if is_standardised else -1 / GRAVITY_M_S2
    gravity = TOTAL - LINEAR
    linear = LINEAR + 0.7 * gravity  # a swinging arm's centripetal acceleration resembles gravity
    columns = {"time": 1.7e18 + 1e9 * TIME_S, "seconds_elapsed": TIME_S} | make_axis_columns(
        "rotationRate{}", ROTATION, "XYZ"
    )
    columns |= make_axis_columns("gravity{}", factor * gravity, "XYZ") | make_axis_columns(
        "acceleration{}", factor * linear, "XYZ"
    )
    recording = read_recording(write_columns(tmp_path / "a.csv", columns))
    expected = {"accelerometer": linear + gravity, "linear_acceleration": linear, "gyroscope": ROTATION}
    assert_same_samples(recording, Recording({name: Samples(TIME_S, values) for name, values in expected.items()}))
    assert recording.clock.at(2).timestamp() == pytest.approx(1.7e9 + 2, rel=0, abs=1e-3)


@pytest.mark.parametrize("acceleration", [TOTAL, LINEAR], ids=["total", "linear"])
def test_gravity_shows_whether_the_acceleration_beside_it_is_total(tmp_path, acceleration):
    columns = {"t (s)": TIME_S} | make_axis_columns("acc_{} (g)", acceleration / GRAVITY_M_S2)
    path = write_columns(tmp_path / "a.csv", columns | make_axis_columns("gravity_{} (m/s^2)", TOTAL - LINEAR))
    assert_same_samples(select_sensors(read_recording(path), "accelerometer"), ACCELERATION)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_ios_logger_gives_calibrated_sensors_with_androids_signs(tmp_path, encoding):
    columns = {"Timestamp": format_clock_times("%d-%b-%Y %H:%M:%S.%f"), "Pressure(kilopascals)": 101.3}
    columns |= make_axis_columns("accel{}(g)", -TOTAL / GRAVITY_M_S2, "XYZ") | make_axis_columns(
        "accelUser{}(g)", -LINEAR / GRAVITY_M_S2, "XYZ"
    )
    path = write_columns(
        tmp_path / "a.csv",
        columns | make_axis_columns("mag{}(µT)", FIELD + 600, "XYZ") | make_axis_columns("calMag{}(µT)", FIELD, "XYZ"),
    )
    path.write_text(path.read_text("utf-8"), encoding)
    recording = read_recording(path)
    if encoding != "utf-8":
        assert "magnetometer" not in recording.sensors and "UTF-8" in recording.notes[0]
        recording = read_recording(path, "uT")
    np.testing.assert_allclose(recording.sensors.pop("pressure").values, 1013)
    assert_same_samples(recording, select_sensors(TRIP, "accelerometer", "linear_acceleration", "magnetometer"))


@pytest.mark.parametrize("has_own_clock", [True, False])
def test_a_steady_barometer_is_in_every_window(tmp_path, has_own_clock):
    time_s, total = apps.simulate_walk(41, rate_hz=20).sensors["accelerometer"]
    columns = {
        "time (s)": time_s,
        **make_axis_columns("acc_{} (m/s^2)", total),
        "pressure (hPa)": 1001 + 0.01 * (time_s // 9.03),
    }
    columns |= {"pressure_time (s)": time_s // 1} if has_own_clock else {}
    windows = apps.cut_default_windows(read_recording(write_columns(tmp_path / "a.csv", columns)))
    assert ["pressure" in window.rates_hz for window in windows] == [True] * 8


@pytest.mark.parametrize(("heading", "factor"), [("Milliseconds", 1e3), ("microseconds", 1e6), ("Nanos", 1e9)])
def test_a_unit_of_time_is_a_heading(tmp_path, heading, factor):
    path = write_columns(tmp_path / "a.csv", {heading: factor * TIME_S} | make_axis_columns("{}", TOTAL))
    assert_same_samples(read_recording(path, "m/s^2"), ACCELERATION)


def test_a_magnetometer_is_read_or_named_in_a_note(tmp_path):
    columns = {"t": TIME_S} | make_axis_columns("acc{}", TOTAL)
    known, unknown = (
        read_recording(write_columns(tmp_path / "a.csv", columns | make_axis_columns(heading, FIELD)), "s,m/s^2,uT")
        for heading in ("magfield{}", "magflux{}")
    )
    assert_same_samples(known, select_sensors(TRIP, "accelerometer", "magnetometer"))
    assert "'magfluxx' is not recognised" in unknown.notes[0]


@pytest.mark.parametrize("heading", ["device", "Device ID", "key.sourceId"])
def test_a_device_column_names_one_phone(tmp_path, heading):
    columns = {"t (s)": TIME_S} | make_axis_columns("acc_{} (m/s^2)", TOTAL)
    assert read_recording(write_columns(tmp_path / "a.csv", columns | {heading: "phone-1"})).device == "phone-1"
    path = write_columns(tmp_path / "b.csv", columns | {heading: np.resize(["phone-1", "phone-2"], len(TIME_S))})
    with pytest.raises(InputError, match=f"{heading!r} names several phones"):
        read_recording(path)


def test_the_path_names_the_sensor_of_bare_axes(tmp_path):
    def read_sensors(name):
        path = write_columns(tmp_path / name, {"t": TIME_S} | make_axis_columns("{}", TOTAL))
        return list(read_recording(path, "s,m/s^2,rad/s").sensors)

    assert read_sensors("android_phone_gyroscope/1800.csv") == read_sensors("accelerometer/gyro.csv") == ["gyroscope"]
    assert read_sensors("monday/1800.csv") == ["accelerometer"]
    for name in ("orientation/1800.csv", "accelerometer/rotation_vector.csv"):
        with pytest.raises(InputError, match=r"its path says (orientation|rotationvector)"):
            read_sensors(name)


def test_a_nominal_10_hz_that_arrives_late_is_classified(tmp_path):
    lines = apps.format_plain_lines(apps.simulate_walk(11, rate_hz=1 / 0.106).sensors["accelerometer"])
    assert len(Recognizer().classify(read_recording(write_lines(tmp_path / "a.csv", lines)))) == 2


def test_physics_toolbox_on_ios_may_leave_times_unpadded(tmp_path):
    columns = {"time": [f"20:8:{time_s:05.2f}" for time_s in TIME_S]} | make_axis_columns("gF{}", -TOTAL / GRAVITY_M_S2)
    expected = Recording({"accelerometer": Samples(20 * 3600 + 8 * 60 + TIME_S, TOTAL)})
    assert_same_samples(read_recording(write_columns(tmp_path / "a.csv", columns)), expected)


def test_a_word_among_clock_times_costs_one_sample(tmp_path):
    times = format_clock_times("%H:%M:%S.%f")
    times[1] = "Time"
    recording = read_recording(
        write_columns(tmp_path / "a.csv", {"time": times} | make_axis_columns("a{}", TOTAL)), "m/s^2"
    )
    assert recording.faults == {"invalid samples": 1}
    np.testing.assert_array_equal(recording.sensors["accelerometer"].values, np.delete(TOTAL, 1, axis=0))
