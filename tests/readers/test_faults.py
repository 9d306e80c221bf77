"""Damage is counted, and what cannot be read is rejected with its cause."""

import gzip
import io
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime import InputError, Recognizer, Samples
from runtime.readers import read_recording
from runtime.simulate import save_npz
from tests.readers import synthetic_exports as apps
from tests.readers.synthetic_exports import write_lines

TRIP = apps.simulate_walk()
TIME_S, TOTAL = TRIP.sensors["accelerometer"]


def test_bad_rows_are_skipped_and_counted(tmp_path):
    lines = apps.format_plain_lines(Samples(TIME_S, TOTAL))
    lines[11:17] = ["0.2,NaN,1,1", "0.22,1,inf,1", "0.24,1,1,", "0.26,1,1", "0.28,1,1,1,1", "0.3,1,oops,1"]
    recording = read_recording(write_lines(tmp_path / "trip.csv", lines))
    assert recording.faults == {"invalid samples": 3, "unreadable lines": 3}
    np.testing.assert_array_equal(recording.sensors["accelerometer"].values, np.delete(TOTAL, slice(10, 16), axis=0))


def test_a_short_line_beside_a_long_one_shifts_no_column(tmp_path):
    lines = apps.format_plain_lines(Samples(TIME_S, TOTAL))
    lines[11:13] = ["0.2,1,1", "0.22,1,1,1,1"]
    assert read_recording(write_lines(tmp_path / "trip.csv", lines)).faults == {"unreadable lines": 2}


def test_bad_timestamps_reach_the_windower_as_they_are(tmp_path):
    time_s = TIME_S.copy()
    time_s[300:] += 3 * 86400
    time_s[[0, 40, 41, 80]] = [-1e9, time_s[41], time_s[40], 1e15]
    recording = read_recording(write_lines(tmp_path / "trip.csv", apps.format_plain_lines(Samples(time_s, TOTAL))))
    np.testing.assert_array_equal(recording.sensors["accelerometer"].time_s, time_s)


@pytest.mark.parametrize("cut_count", range(2, 30))
def test_a_cut_phyphox_line_never_gives_a_wrong_value(tmp_path, cut_count):
    path = apps.write_phyphox(tmp_path, apps.select_sensors(TRIP, "accelerometer")) / "Accelerometer.csv"
    path.write_bytes(path.read_bytes()[:-cut_count])
    recording = read_recording(path)
    assert recording.faults == {"truncated last lines": 1}
    np.testing.assert_array_equal(recording.sensors["accelerometer"].values, TOTAL[:-1])


@pytest.mark.parametrize("form", ["plain", "gzip", "json"])
@given(fraction=st.floats(0.3, 0.999))
def test_a_file_cut_anywhere_keeps_the_samples_before_the_cut(tmp_path_factory, form, fraction):
    path = tmp_path_factory.mktemp("cut") / "trip"
    trip = apps.simulate_walk(2)
    if form == "json":
        records = apps.make_app_records(trip, "android")
        content = apps.write_sensor_logger_json(path, {"Gyroscope": records["Gyroscope"]}).read_bytes()
    else:
        content = write_lines(path, apps.format_native_lines(trip)).read_bytes()
        content = gzip.compress(content) if form == "gzip" else content
    content = content[: int(fraction * len(content))]
    path.write_bytes(content)
    recording = read_recording(path)
    values = recording.sensors["gyroscope"].values
    assert len(values) >= 90 * fraction - 5
    np.testing.assert_array_equal(values, trip.sensors["gyroscope"].values[: len(values)])
    assert recording.faults or content.endswith(b"\n")


@pytest.fixture(scope="module")
def small_files(tmp_path_factory):
    directory, trip = tmp_path_factory.mktemp("small"), apps.simulate_walk(0.5)
    save_npz(trip, directory / "a.npz")
    paths = [
        directory / "a.npz",
        apps.zip_directory(apps.write_phyphox(directory / "b", trip), directory / "b.zip"),
        directory / "b/Accelerometer.csv",
        write_lines(directory / "c.csv", apps.format_native_lines(trip)),
        apps.write_sensor_logger_json(directory / "d.json", apps.make_app_records(trip, "ios")),
        apps.write_phyphox_workbook(directory / "e.xlsx", trip),
    ]
    (directory / "f.gz").write_bytes(gzip.compress(paths[3].read_bytes()))
    return [*paths, directory / "f.gz"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("index", range(7))
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.binary(max_size=9)), min_size=1, max_size=4))
def test_any_damage_gives_finite_samples_or_a_message(tmp_path_factory, small_files, index, edits):
    content = bytearray(small_files[index].read_bytes())
    for fraction, size, replacement in edits:
        content[int(fraction * len(content)) : int(fraction * len(content)) + size] = replacement
    path = tmp_path_factory.mktemp("damaged") / "trip"
    path.write_bytes(content)
    with suppress(InputError):
        for time_s, values in read_recording(path).sensors.values():
            assert len(time_s) == len(values)
            assert np.isfinite(values).all()


@pytest.mark.parametrize("name", ["Accelerometer.csv", "accelerometer.npy", "xl/workbook.xml"])
def test_an_archive_with_an_extreme_compression_ratio_is_rejected(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "trip.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, b"0,0,0,9\n" * 2**22)
    with pytest.raises(InputError, match="too large"):
        read_recording(tmp_path / "trip.zip")


def test_a_gzip_file_with_an_extreme_compression_ratio_is_rejected(tmp_path):
    (tmp_path / "trip.gz").write_bytes(
        gzip.compress(f"{apps.PLAIN_HEADER}\n".encode()) + gzip.compress(b"0,0,0,9\n" * 2**17) * 900
    )
    with pytest.raises(InputError, match="too large"):
        read_recording(tmp_path / "trip.gz")


def test_an_array_is_never_unpickled_nor_trusted_for_its_size(tmp_path):
    np.savez(tmp_path / "a.npz", pressure=np.array([{}]), pressure_time=[0.0])
    with pytest.raises(InputError, match="not numbers"):
        read_recording(tmp_path / "a.npz")
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with zipfile.ZipFile(tmp_path / "b.npz", "w") as archive:
        archive.writestr("pressure.npy", header.getvalue())
        archive.writestr("pressure_time.npy", header.getvalue())
    with pytest.raises(InputError, match="pressure_time cannot be read"):
        read_recording(tmp_path / "b.npz")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (apps.PLAIN_HEADER.encode(), "a header but no rows"),
        (b"PK\x03\x04 and then nothing", "damaged or cut short"),
        (apps.PLAIN_HEADER.encode("utf-16"), "not UTF-8"),
        (apps.PLAIN_HEADER.encode() + b"\n" + b"1" * 2**21, "a line of over"),
        (b'{"name": "settings"}', "no motion sensor"),
        (b"[{" + b'"a":[' * 10_000, "no motion sensor"),
    ],
    ids=range(7),
)
def test_other_files_are_rejected_with_the_cause(tmp_path, content, cause):
    (tmp_path / "trip").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_recording(tmp_path / "trip")


def test_an_empty_column_is_named_as_the_cause_of_no_acceleration(tmp_path):
    path = write_lines(tmp_path / "a.csv", [apps.PLAIN_HEADER, *(f"{row / 50},0.1,9.8," for row in range(300))])
    with pytest.raises(InputError, match=r"300 samples lack .* empty column"):
        Recognizer().classify(read_recording(path))
