"""Which files are one phone's timeline."""

import gzip
import json
import shutil
import tempfile
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime import Model, find_legs
from runtime.diary.timelines import find_timelines, open_timeline, plan_timelines
from runtime.live.events import SampleBatch
from runtime.live.recorder import Recorder
from runtime.readers import ReadOptions, read_recording, spool, streams
from runtime.readers.native import FIRST_LINE, HEADER
from runtime.simulate import save_npz, simulate_trip
from tests.classify.diary.files import AMSTERDAM, EVENING, make_rows, write_recording, write_rotated
from tests.readers import synthetic_exports as apps
from tests.readers.synthetic_exports import write_lines

STILL, WALK = ("still", 60), ("walk", 60)
UNIX_S = EVENING.timestamp()
PLAIN_HEADER = "time (s),acc_x (m/s^2),acc_y (m/s^2),acc_z (m/s^2)"
OPTIONS = ReadOptions("s,m/s^2,rad/s")


def write_plain(path, *segments, header=PLAIN_HEADER, **options):
    return write_lines(path, [header, *make_rows(*segments, **options)])


def write_gpx(path, unix_times_s, latitude_deg=52):
    times = (datetime.fromtimestamp(unix_s, AMSTERDAM).isoformat() for unix_s in unix_times_s)
    points = [f'<trkpt lat="{latitude_deg}" lon="4"><time>{time}</time></trkpt>' for time in times]
    return write_lines(path, ['<?xml version="1.0"?>', "<gpx><trk><trkseg>", *points, "</trkseg></trk></gpx>"])


def list_names(directory):
    """Return the names of each timeline's sources, relative to `directory`."""
    timelines = plan_timelines([directory], OPTIONS).timelines
    return [[Path(part.source.name).relative_to(directory).as_posix() for part in line.parts] for line in timelines]


def read_timelines(*paths):
    recordings = []
    for timeline in plan_timelines(paths, OPTIONS, finds_tracks=True).timelines:
        with open_timeline(timeline, OPTIONS, {}) as joined:
            recordings.append(joined.read_recording())
    return recordings


def parse_legs(result):
    rows = map(json.loads, result.stdout.splitlines())
    return [(Path(row["recording"]).name, row["mode"], round(row["end_s"] - row["start_s"])) for row in rows]


def make_trip_rows(start_s):
    """Return the native rows of two sensors with jittered times, and a dropout that moves the window grid."""
    trip = simulate_trip([("still", 32), ("walk", 41), ("still", 30)], 20, ("accelerometer", "gyroscope"))
    rng = np.random.default_rng(0)
    rows = [
        (start_s + time_s + rng.uniform(0, 0.01), sensor, *values)
        for sensor, samples in trip.sensors.items()
        for time_s, values in zip(*samples, strict=True)
        if not 41 < time_s < 41.8
    ]
    return [f"{sensor},{time_s:.4f},{x:.4f},{y:.4f},{z:.4f}" for time_s, sensor, x, y, z in sorted(rows)]


def remove_sensor_column(rows):
    return [row.removeprefix("accelerometer,") for row in rows if row.startswith("accelerometer")]


def format_local_time(row):
    """Return `row` with its time as local text that passes midnight after 60 s."""
    time_s, values = row.split(",", 1)
    return f"{datetime(2025, 6, 3, 23, 59) + timedelta(seconds=float(time_s)):%F %T.%f},{values}"


def truncate_time(row):
    time_s, values = row.split(",", 1)
    return f"{int(float(time_s))},{values}"


WHOLE_SECONDS = [PLAIN_HEADER], list(map(truncate_time, make_rows(("still", 32), ("walk", 41), ("still", 30))))
LAYOUTS = {
    "local times": ([PLAIN_HEADER], list(map(format_local_time, remove_sensor_column(make_trip_rows(0))))),
    "dated device": ([FIRST_LINE, "# device P", HEADER, f"# clock 0 {EVENING.isoformat()}"], make_trip_rows(0)),
    "dated table": ([PLAIN_HEADER], remove_sensor_column(make_trip_rows(UNIX_S))),
    "undated table": ([PLAIN_HEADER], remove_sensor_column(make_trip_rows(0))),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=10)
@given(data=st.data())
def test_any_cut_order_and_duplicates_give_the_same_legs(threshold_model, layout, data):
    header, rows = LAYOUTS[layout]
    indices = st.integers(0, len(rows))
    spans = list(pairwise(sorted({0, len(rows), *data.draw(st.lists(indices, max_size=5), label="cuts")})))
    spans += data.draw(st.lists(st.sampled_from(spans) | st.tuples(indices, indices), max_size=3), label="copies")
    spans = data.draw(st.permutations([span for span in spans if span[0] < span[1]]), label="order")
    assert_pieces_give_the_same_legs(threshold_model, header, rows, spans)


@pytest.mark.parametrize(
    "spans",
    [
        [(0, 803), (803, 809), (809, 810), (810, None)],
        [(809, None), (803, 809), (0, 803)],
        [(5, None), (0, 900)],
        [(0, 805), (808, None), (802, 900), (811, 813)],
        [(0, 801), (801, 802), (802, None)],
    ],
)
def test_pieces_that_start_in_the_same_whole_second_give_the_same_legs(threshold_model, spans):
    assert_pieces_give_the_same_legs(threshold_model, *WHOLE_SECONDS, spans)


def test_a_piece_of_one_row_keeps_its_date(threshold_model):
    assert_pieces_give_the_same_legs(
        threshold_model, *LAYOUTS["local times"], [(0, 1), (1, 1300), (1300, 1301), (1301, None)]
    )


def test_an_anonymous_undated_piece_without_acceleration_is_named_and_splits_no_leg(legs, tmp_path):
    rows = make_trip_rows(0)
    index = next(index for index in range(2000, len(rows)) if rows[index].startswith("gyroscope"))
    for name, piece in (("a", rows[:index]), ("b", rows[index : index + 1]), ("c", rows[index + 1 :])):
        write_lines(tmp_path / f"{name}.csv", [FIRST_LINE, HEADER, *piece])
    result = legs(tmp_path, "--format", "jsonl")
    assert [leg[:2] for leg in parse_legs(result)] == [("a.csv", mode) for mode in ("still", "walk", "still")]
    assert result.exit_code == 1 and "b.csv: it has no acceleration" in result.stderr


def assert_pieces_give_the_same_legs(threshold_model, header, rows, spans):
    model = Model(threshold_model)
    with tempfile.TemporaryDirectory() as directory, pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "EXCERPT_BYTES", 2000)
        whole = write_lines(Path(directory, "whole.csv"), header + rows)
        for index, (first, stop) in enumerate(spans):
            write_lines(Path(directory, "cut", f"{index}.csv"), header + rows[first:stop])
        [joined] = read_timelines(Path(directory, "cut"))
        apps.assert_same_samples(joined, read_recording(whole))
        expected, actual = (find_legs(path, model, jobs=1) for path in (whole, Path(directory, "cut")))
    assert [leg.mode for leg in expected] == ["still", "walk", "still"]
    assert [leg[1:] for leg in actual] == [leg[1:] for leg in expected]


def test_an_export_hides_no_other_recording_and_every_other_file_is_named(legs, tmp_path):
    apps.write_sensor_logger(tmp_path, apps.make_app_records(apps.simulate_walk(20), "android"))
    write_lines(tmp_path / "Orientation.csv", ["time,seconds_elapsed,yaw", "1,0,0"])
    write_plain(tmp_path / "b.txt", WALK, seed=1)
    write_plain(tmp_path / "c.dat", STILL, seed=2)
    save_npz(apps.simulate_walk(31, seed=3), tmp_path / "d.npz")
    write_plain(tmp_path / "stub.csv", ("still", 1), seed=4)
    write_lines(tmp_path / "notes.md", ["sunny"])
    (tmp_path / "empty.csv").touch()
    result = legs(tmp_path, "--format", "jsonl")
    assert result.exit_code == 0
    assert [leg[:2] for leg in parse_legs(result)] == [
        (tmp_path.name, "walk"),
        ("b.txt", "walk"),
        ("c.dat", "still"),
        ("d.npz", "walk"),
    ]
    skipped = " ".join(line for line in result.stderr.splitlines() if line.startswith("Skipped"))
    assert all(name in skipped for name in ("Orientation.csv", "notes.md", "stub.csv", "empty.csv"))
    assert legs(tmp_path / "stub.csv").exit_code == 1


def test_the_sensor_tables_of_several_trips_are_one_export_each(tmp_path):
    for trip in (1, 2):
        for sensor in ("acc", "gyro"):
            write_plain(tmp_path / f"trip{trip}_{sensor}.csv", WALK, header="t,x,y,z", seed=trip)
    assert [list(recording.sensors) for recording in read_timelines(tmp_path)] == [["accelerometer", "gyroscope"]] * 2


def test_names_that_resemble_an_export_hide_nothing_and_an_exports_other_tables_add_nothing(tmp_path):
    for seed, name in enumerate(("accel_walk.csv", "gyro_test.csv")):
        write_plain(tmp_path / "alike" / name, WALK, seed=seed)
    export = apps.write_sensor_logger(tmp_path / "logger", apps.make_app_records(apps.simulate_walk(20), "android"))
    first_row = (export / "TotalAcceleration.csv").read_text().splitlines()[1].split(",")
    origin_ns = int(first_row[0]) - round(float(first_row[1]) * 1e9)
    rows = [f"{origin_ns + 50_000_000 * index},{row}" for index, row in enumerate(make_rows(WALK, seed=2))]
    write_lines(export / "WristMotion.csv", ["time,seconds_elapsed,acc_x (g),acc_y (g),acc_z (g)", *rows])
    write_plain(export / "acc.csv", WALK, seed=3)
    translated = apps.write_phyphox(
        tmp_path / "phyphox", apps.select_sensors(apps.simulate_walk(20, seed=4), "accelerometer")
    )
    (translated / "Accelerometer.csv").rename(translated / "Beschleunigung.csv")
    assert sorted(list_names(tmp_path)) == [
        [name] for name in ("alike/accel_walk.csv", "alike/gyro_test.csv", "logger", "logger/acc.csv", "phyphox")
    ]


def test_what_the_recorder_rotates_and_labels_is_one_timeline(classify, legs, tmp_path):
    samples = read_recording(write_recording(tmp_path / "walk.csv", ("walk", 92))).sensors["accelerometer"]
    recorder = Recorder(tmp_path / "recorded")
    for hour, label in enumerate(["", "walk", "walk", ""]):
        part = type(samples)(*(array[460 * hour : 460 * hour + 460] for array in samples))
        recorder.write(SampleBatch("phone", {"accelerometer": part}, label=label), 3600.0 * hour)
    recorder.close("phone")
    assert [leg[1:] for leg in parse_legs(legs(tmp_path / "recorded", "--format", "jsonl"))] == [("walk", 90)]
    assert len(classify(tmp_path / "recorded" / "walk", "--format", "jsonl").stdout.splitlines()) == 46 // 5


@pytest.mark.parametrize("has_clock", [True, False])
def test_files_without_a_device_line_join_by_name_even_as_daylight_saving_ends(tmp_path, threshold_model, has_clock):
    moment = datetime(2025, 10, 26 if has_clock else 20, 2, 58, tzinfo=AMSTERDAM)
    paths = write_rotated(
        tmp_path, "pixel", moment, [STILL, WALK], [WALK, (None, 20)], [WALK, STILL], has_clock=has_clock
    )
    [other] = write_rotated(tmp_path, "pixel_2", moment, [WALK])
    found = find_legs([*reversed(paths), other], threshold_model, jobs=1)
    assert [(leg.recording, leg.trip, leg.start_s, leg.mode) for leg in found] == [
        (str(paths[0]), None, 0, "still"),
        (str(paths[0]), 1, 60, "walk"),
        (str(paths[0]), None, 260, "still"),
        (str(other), 1, 0, "walk"),
    ]
    assert str(found[2].started_at) == ("2025-10-26 02:02:20+01:00" if has_clock else "None")


def test_dates_continue_a_clock_that_restarts_and_without_dates_it_is_another_timeline(tmp_path, threshold_model):
    for directory, moment in (("dated", EVENING), ("undated", None)):
        write_recording(tmp_path / directory / "1.csv", WALK, start_s=500, moment=moment, device=directory)
        later = moment and moment + timedelta(hours=9)
        write_recording(tmp_path / directory / "2.csv", STILL, start_s=530, moment=later, device=directory, seed=1)
    assert list_names(tmp_path) == [["dated/1.csv", "dated/2.csv"], ["undated/1.csv"], ["undated/2.csv"]]
    assert [
        (leg.mode, leg.start_s, leg.started_at - EVENING)
        for leg in find_legs(tmp_path / "dated", threshold_model, jobs=1)
    ] == [
        ("walk", 500, timedelta(0)),
        ("unknown", 560, timedelta(minutes=1)),
        ("still", 500 + 9 * 3600, timedelta(hours=9)),
    ]
    second = tmp_path / "dated" / "2.csv"
    [part] = find_timelines({second: [(530, 590)]}, OPTIONS)[second].parts
    assert (part.source.path, part.shift_s) == (second, 0)


def test_different_phones_never_join(tmp_path):
    write_recording(tmp_path / "devices/stream_20250603-080000.csv", WALK, start_s=UNIX_S, device="A")
    write_recording(tmp_path / "devices/stream_20250603-080100.csv", WALK, start_s=UNIX_S + 60, device="B")
    for seed, person in enumerate(("anna", "ben"), 1):
        write_recording(tmp_path / "same name" / person / "a.csv", WALK, moment=EVENING, device="iio", seed=seed)
        write_plain(tmp_path / "accelerometer" / f"{person}.csv", WALK, start_s=UNIX_S + 600 * seed, seed=10 + seed)
        write_plain(tmp_path / "overlapping" / f"{person}.csv", WALK, start_s=UNIX_S + 20 * seed, seed=20 + seed)
        write_plain(tmp_path / "adjacent" / person / "a.csv", WALK, start_s=UNIX_S + 60 * seed, seed=30 + seed)
        write_plain(tmp_path / f"{person}_acc" / "a.csv", WALK, start_s=UNIX_S + 600 * seed, seed=50 + seed)
        for minute in range(2):
            start_s = UNIX_S + 60 * minute
            write_plain(tmp_path / "ambiguous" / f"{minute}{person}.csv", WALK, start_s=start_s, seed=[seed, minute, 1])
    write_plain(tmp_path / "same ends/a.csv", STILL, WALK, STILL, seed=40)
    write_plain(tmp_path / "same ends/b.csv", STILL, STILL, STILL, seed=40)
    assert list(map(len, list_names(tmp_path))) == [1] * 18


def test_hourly_files_in_a_directory_for_each_sensor_join(legs, tmp_path):
    for person, name in enumerate(("anna", "ben")):
        for hour in range(2):
            options = {"start_s": UNIX_S + 90 * hour, "header": "time,x,y,z", "seed": [person, hour]}
            for sensor in ("android_phone_acceleration", "android_phone_gyroscope"):
                write_plain(tmp_path / name / sensor / f"20250603_{18 + hour}00.csv", WALK, **options)
        write_lines(tmp_path / name / "power_state" / "20250603_1800.csv", ["time,event", "1,on"])
    recordings = read_timelines(tmp_path)
    assert [{sensor: len(samples.time_s) for sensor, samples in r.sensors.items()} for r in recordings] == [
        {"accelerometer": 2400, "gyroscope": 2400}
    ] * 2
    result = legs(tmp_path, "--units", OPTIONS.units, "--format", "jsonl")
    assert (result.exit_code, [leg[1:] for leg in parse_legs(result)]) == (0, [("walk", 150)] * 2)
    first = tmp_path / "anna/android_phone_acceleration/20250603_1800.csv"
    assert len(find_timelines({first: [(UNIX_S, UNIX_S + 30)]}, OPTIONS)[first].parts) == 2


@pytest.mark.parametrize("padding", [b"", b"\0" * 2**21], ids=["truncated", "NUL-padded"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_a_damaged_file_gives_what_it_has(legs, tmp_path, compress, padding):
    _, middle, _ = write_rotated(tmp_path, "pi", EVENING, [WALK], [WALK], [WALK])
    content = compress(middle.read_bytes())
    middle.write_bytes(content[: len(content) // 2] + padding)
    result = legs(tmp_path, "--format", "jsonl")
    assert (result.exit_code, [leg[1:] for leg in parse_legs(result)]) == (0, [("walk", 180)])
    assert f"{middle} is truncated" in result.stderr
    assert 2900 < len(read_timelines(tmp_path)[0].sensors["accelerometer"].time_s) < 3100


def test_overlapping_files_count_once_and_fill_each_others_gaps(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 1000)
    write_recording(tmp_path / "a.csv", ("walk", 20), (None, 10), ("walk", 20), moment=EVENING, device="P")
    later = EVENING + timedelta(seconds=10.02)
    write_recording(tmp_path / "b.csv", WALK, start_s=10.02, moment=later, device="P", seed=1)
    [recording] = read_timelines(tmp_path)
    time_s = recording.sensors["accelerometer"].time_s
    assert (time_s[0], time_s[-1]) == (0, 69.97)
    assert np.diff(time_s).min() > 0 and np.diff(time_s).max() < 0.051 and len(time_s) == 1402
    assert recording.faults == {"samples that another file covers": 598}


def test_a_copy_in_another_directory_counts_once(tmp_path):
    export = apps.write_phyphox(tmp_path / "trip", apps.simulate_walk(20))
    apps.zip_directory(export, tmp_path / "trip.zip")
    shutil.copytree(export, tmp_path / "backup" / "trip")
    [recording] = read_timelines(tmp_path)
    apps.assert_same_samples(recording, read_recording(export))


def test_a_gpx_file_gives_location_to_the_dated_recording_beside_it(tmp_path):
    paths = write_rotated(tmp_path, "pi", EVENING, [WALK], [WALK])
    write_gpx(tmp_path / "a.gpx", UNIX_S + np.arange(-3600, 80, 10))
    write_gpx(tmp_path / "b.gpx", UNIX_S + np.arange(50, 120, 10))
    write_gpx(tmp_path / "yesterday.gpx", [UNIX_S - 86400])
    for given_paths in ([tmp_path], paths):
        [recording] = read_timelines(*given_paths)
        assert recording.location.time_s.tolist() == list(range(-60, 120, 10))
    assert list(plan_timelines([tmp_path], OPTIONS).skipped) == [str(tmp_path / "yesterday.gpx")]


def test_location_goes_to_no_other_phone(tmp_path):
    for seed, person in enumerate(("anna", "ben")):
        write_plain(tmp_path / f"{person}.csv", WALK, start_s=UNIX_S, seed=seed)
        write_gpx(tmp_path / f"{person}.gpx", [UNIX_S + 5], latitude_deg=50 + seed)
    write_gpx(tmp_path / "anyone.gpx", [UNIX_S + 9])
    assert [recording.location.latitude_deg.tolist() for recording in read_timelines(tmp_path)] == [[50], [51]]
    assert "several phones" in plan_timelines([tmp_path], OPTIONS).skipped[str(tmp_path / "anyone.gpx")]


@pytest.mark.parametrize(
    ("name", "units", "expected"),
    [
        ("export-plus-others", "s", [("walk", 50), ("still", 20), ("walk", 60), ("walk", 40)]),
        ("txt-in-folder", "s", [("walk", 30), ("walk", 40), ("walk", 50)]),
        ("labelled-stretch", "s", [("walk", 150)]),
        ("two-phones", "s", [("walk", 30), ("still", 30)]),
        ("cut-gz", "s", [("walk", 180)]),
        ("rows-sent-twice.csv", "s", [("walk", 60)]),
        ("hourly-files", "ms,g", [("walk", 40)]),
        ("folder-per-sensor", "s,g,rad/s,uT", [("walk", 30)]),
    ],
)
def test_shared_cases(legs, shared, name, units, expected):
    result = legs(shared / "cases" / name, "--units", units, "--format", "jsonl")
    assert (result.exit_code, [leg[1:] for leg in parse_legs(result)]) == (0, expected)


def test_one_proposal_of_units_fits_the_files_of_all_sensors(legs, shared):
    result = legs(shared / "cases" / "folder-per-sensor", "--units", "s,g")
    assert result.stderr.count("`--units s,g,rad/s,uT`") == 2


def test_an_exports_table_with_an_unknown_header_is_named(legs, tmp_path):
    write_lines(tmp_path / "locations.csv", ["time (s),lat,lon", "1,52,4"])
    write_plain(tmp_path / "accelerometer.csv", WALK, header="time (s),values_0,values_1,values_2")
    result = legs(tmp_path)
    assert result.exit_code == 1 and "accelerometer.csv is left out: no header names" in result.stderr
    write_plain(tmp_path / "accelerometer.csv", WALK)
    write_plain(tmp_path / "gyroscope.csv", WALK, header="time (s),values_0,values_1,values_2")
    write_lines(tmp_path / "locations.csv", ["time (s),northing,easting", "1,52,4"])
    result = legs(tmp_path)
    assert result.exit_code == 0
    assert all(f"{name}.csv is left out: no header names" in result.stderr for name in ("gyroscope", "locations"))


def test_a_corrected_table_replaces_the_timelines_that_it_names(legs, tmp_path):
    write_rotated(tmp_path, "anna", EVENING, [WALK], [WALK])
    table = tmp_path / "corrected.csv"
    table.write_text(legs(tmp_path, "--format", "csv").stdout.replace("walk", "run"))
    write_recording(tmp_path / "ben.csv", STILL)
    result = legs(tmp_path, "--format", "jsonl")
    assert result.exit_code == 0 and f"Skipped {table}: it is a table of legs" in result.stderr
    for expected_status in (0, 1):
        result = legs(table, tmp_path, "--format", "jsonl")
        assert [leg[1:] for leg in parse_legs(result)] == [("run", 120), ("still", 60)]
        assert result.exit_code == expected_status and "is a table of legs" not in result.stderr
        [next_day] = write_rotated(tmp_path, "anna", EVENING + timedelta(days=1), [WALK])
    assert f"Error: {next_day}: {table} holds this phone's legs" in result.stderr


def test_a_location_table_without_a_readable_fix_is_reported(legs, tmp_path):
    write_plain(tmp_path / "export" / "accelerometer.csv", WALK)
    write_lines(tmp_path / "export" / "gps.csv", ["time (s),lat,lon", "1,52°22'N,4°53'E"])
    write_lines(tmp_path / "gps" / "a.csv", ["time (s),lat,lon", "1,52,4", *["damaged"] * 9])
    result = legs(tmp_path)
    assert "location has no valid fix" in result.stderr and "a.csv: 9 lines cannot be read" in result.stderr
