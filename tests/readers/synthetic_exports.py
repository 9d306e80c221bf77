"""One recording, written as each app writes it."""

import json
import zipfile

import numpy as np

from runtime.readers import native
from runtime.sensors import GRAVITY_M_S2, Recording, Samples
from runtime.simulate import simulate_trip
from runtime.spec import SignalSpec
from runtime.windowing.windower import Windower

PHYPHOX_NAMES = {
    "android": {
        "accelerometer": ("Accelerometer", "Acceleration {} (m/s^2)"),
        "linear_acceleration": ("Linear Acceleration", "Linear Acceleration {} (m/s^2)"),
        "gyroscope": ("Gyroscope", "Gyroscope {} (rad/s)"),
        "magnetometer": ("Magnetometer", "Magnetic field {} (µT)"),
        "pressure": ("Pressure", "Pressure (hPa)"),
    },
    "ios": {
        "accelerometer": ("Accelerometer", "{} (m/s^2)"),
        "linear_acceleration": ("Linear Accelerometer", "{} (m/s^2)"),
        "gyroscope": ("Gyroscope", "{} (rad/s)"),
        "magnetometer": ("Magnetometer", "{} (µT)"),
        "pressure": ("Barometer", "{} (hPa)"),
    },
}
PLAIN_HEADER = "time (s),acc_x (m/s^2),acc_y (m/s^2),acc_z (m/s^2)"


def simulate_walk(duration_s=11.0, rate_hz=50.0, **options):
    return simulate_trip([("walk", duration_s)], rate_hz, **options)


def select_sensors(recording, *sensors):
    return Recording({sensor: recording.sensors[sensor] for sensor in sensors})


def cut_default_windows(recording):
    windows = []
    Windower(SignalSpec(), windows.append, hop_s=5).push_recording(recording)
    return windows


def assert_same_samples(actual, expected):
    assert actual.sensors.keys() == expected.sensors.keys()
    for sensor, (time_s, values) in expected.sensors.items():
        np.testing.assert_allclose(actual.sensors[sensor].time_s, time_s, rtol=0, atol=1e-6)
        np.testing.assert_allclose(actual.sensors[sensor].values, values, rtol=1e-6, atol=1e-5)


def list_rows(samples):
    return np.column_stack(samples).tolist()


def format_plain_lines(samples, header=PLAIN_HEADER):
    return [header, *(",".join(map(repr, row)) for row in list_rows(samples))]


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def make_axis_columns(heading, values, axes="xyz"):
    return {heading.format(axis): column for axis, column in zip(axes, values.astype(float).T, strict=True)}


def write_columns(path, columns):
    """Write `columns`, which are cells by heading, to `path` and return it. A single value fills its column."""
    rows = zip(*(column.tolist() for column in np.broadcast_arrays(*map(np.asarray, columns.values()))), strict=True)
    return write_lines(path, [",".join(columns), *(",".join(map(str, row)) for row in rows)])


def make_phyphox_tables(recording, platform="android", pauses=()):
    """Return rows by file name. A pause is (experiment time, seconds)."""
    tables = {}
    for sensor, samples in recording.sensors.items():
        name, heading = PHYPHOX_NAMES[platform][sensor]
        axes = ("XYZ" if platform == "ios" else "xyz")[: samples.values.shape[1]]
        tables[name] = [["Time (s)", *map(heading.format, axes)], *list_rows(samples)]
    system_s, text = 1.75e9, "2025-06-15 11:06:40.000 UTC-04:00"
    events = [["event", "experiment time", "system time", "system time text"], ["START", 0.0, system_s, text]]
    for time_s, pause_s in pauses:
        events += [["PAUSE", time_s, system_s + time_s, text], ["START", time_s, system_s + time_s + pause_s, text]]
        system_s += pause_s
    return tables | {"meta/time": events, "meta/device": [["property", "value"], ["version", "1.2.0"]]}


def write_phyphox(directory, recording, platform="android", delimiter=",", decimal_sign=".", pauses=()):
    for name, (header, *rows) in make_phyphox_tables(recording, platform, pauses).items():
        number = "{:.15E}" if name == "meta/time" else "{:.9E}"
        template = delimiter.join('"{}"' if isinstance(cell, str) else number for cell in rows[0])
        body = "\n".join(template.format(*row) for row in rows).replace("E+0", "E").replace("E-0", "E-")
        heading = delimiter.join(f'"{cell}"' for cell in header)
        write_lines(directory / f"{name}.csv", [heading, body.replace(".", decimal_sign)])
    return directory


def write_phyphox_workbook(path, recording, pauses=()):
    import openpyxl

    workbook = openpyxl.Workbook(write_only=True)
    for name, rows in make_phyphox_tables(recording, pauses=pauses).items():
        sheet = workbook.create_sheet(name.replace("meta/", "Metadata ").title())
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def make_app_records(recording, platform, standardised=False):
    """Return records by the app's sensor name, every value a string."""
    time_s, total = recording.sensors["accelerometer"]
    linear = recording.sensors["linear_acceleration"].values
    is_negated = platform == "ios" and not standardised
    sign = -1 if is_negated else 1
    logs = {
        "Accelerometer": Samples(time_s, sign * linear),
        "Gravity": Samples(time_s, sign * (total - linear)),
        "AccelerometerUncalibrated": Samples(time_s, -total / GRAVITY_M_S2 if is_negated else total),
        "Gyroscope": recording.sensors["gyroscope"],
        "Magnetometer": recording.sensors["magnetometer"],
        "Barometer": recording.sensors["pressure"],
    } | ({"TotalAcceleration": Samples(time_s, total)} if platform == "android" else {})
    records = {"Metadata": [{"version": "3", "platform": platform, "standardisation": str(standardised).lower()}]}
    for name, samples in logs.items():
        records[name] = [
            {"time": str(1_700_000_000 * 10**9 + round(elapsed_s * 1e9)), "seconds_elapsed": repr(elapsed_s)}
            | dict(zip("zyx", map(repr, values[::-1]), strict=True) if name != "Barometer" else {})
            | ({"relativeAltitude": "0", "pressure": repr(values[0])} if name == "Barometer" else {})
            for elapsed_s, *values in list_rows(samples)
        ]
    return records


def write_sensor_logger(directory, records):
    for name, rows in records.items():
        write_lines(directory / f"{name}.csv", [",".join(rows[0]), *(",".join(row.values()) for row in rows)])
    (directory / "Annotation.csv").touch()
    return directory


def write_sensor_logger_json(path, records, **options):
    path.write_text(json.dumps([{"sensor": name} | row for name, rows in records.items() for row in rows], **options))
    return path


def format_native_lines(recording):
    rows = [(row, sensor) for sensor, samples in recording.sensors.items() for row in list_rows(samples)]
    rows.sort(key=lambda item: item[0][0])
    lines = (",".join([sensor, *map(repr, row), "", ""][:5]) for row, sensor in rows)
    return [native.FIRST_LINE, native.HEADER, *lines]


def zip_directory(directory, path, prefix=""):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(directory.rglob("*.*")):
            archive.write(file, prefix + file.relative_to(directory).as_posix())
    return path
