"""Every file that tells the date and time keeps it."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime import InputError, Recording, Samples
from runtime.readers import native, read_recording
from runtime.simulate import save_npz
from tests.readers import synthetic_exports as apps
from tests.readers.synthetic_exports import make_axis_columns, write_columns, write_lines

TRIP = apps.simulate_walk(8, rate_hz=25)
TIME_S, TOTAL = TRIP.sensors["accelerometer"]
AMSTERDAM = ZoneInfo("Europe/Amsterdam")
# Each is four seconds before the change.
CHANGES = {
    "midnight": datetime(2024, 12, 31, 22, 59, 56, tzinfo=UTC),
    "noon": datetime(2025, 6, 23, 9, 59, 56, tzinfo=UTC),
    "spring": datetime(2025, 3, 30, 0, 59, 56, tzinfo=UTC),
    "autumn": datetime(2025, 10, 26, 0, 59, 56, tzinfo=UTC),
}
SPELLINGS = [
    "%Y-%m-%dT%H:%M:%S.%f%z",
    "%Y-%m-%d %H:%M:%S.%f UTC%z",
    "%Y-%m-%d %H:%M:%S.%f",
    "%Y-%m-%d %H:%M:%S:%f",
    "%Y-%m-%d_%H-%M-%S_%f",
    "%Y%m%d %H:%M:%S.%f",
    "%d-%b-%Y %H:%M:%S.%f",
    "%d.%m.%y %H:%M:%S.%f",
    "%d/%m/%Y %H:%M:%S.%f",
    "%m/%d/%Y %I:%M:%S.%f %p",
    "%a %b %d %H:%M:%S.%f GMT%z %Y",
    "%Y-%-m-%-d %-H:%-M:%-S.%f",
    "%a %b %d %H:%M:%S.%f %Z %Y",
    "%Y-%m-%dT%H:%M:%S.%f[Europe/Amsterdam]",
]


def make_datetimes(start, time_s=TIME_S):
    return [(start + timedelta(seconds=t)).astimezone(AMSTERDAM) for t in time_s]


def read_table(directory, columns, timezone=AMSTERDAM):
    return read_recording(
        write_columns(directory / "a.csv", columns | make_axis_columns("acc_{} (m/s^2)", TOTAL)), timezone=timezone
    )


def read_start(directory, template, timezone=AMSTERDAM):
    """Return the first sample's date and time, from a table whose times are `template` with the seconds filled in."""
    recording = read_table(directory, {"time": [template.format(time_s) for time_s in TIME_S]}, timezone)
    return recording.clock.at(recording.sensors["accelerometer"].time_s[0], timezone)


def assert_times(recording, start, zone=AMSTERDAM, true_s=TIME_S, logged_s=None):
    time_s = recording.sensors["accelerometer"].time_s
    np.testing.assert_allclose(time_s - time_s[0], true_s if logged_s is None else logged_s, atol=1e-5)
    for index in (0, 99, 101, -1):
        found, expected = recording.clock.at(time_s[index], zone), make_datetimes(start, true_s)[index]
        assert found.timestamp() == pytest.approx(expected.timestamp(), abs=1e-3)
        assert found.utcoffset() == expected.utcoffset()


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_clock_times_run_on_through_midnight_and_daylight_saving(tmp_path, spelling, change):
    recording = read_table(
        tmp_path, {"time": [f"{local_time:{spelling}}" for local_time in make_datetimes(CHANGES[change])]}
    )
    has_zone = "%z" in spelling.lower() or "Europe" in spelling
    assert recording.clock.has_zone == has_zone
    assert_times(recording, CHANGES[change], None if has_zone else AMSTERDAM)


@pytest.mark.parametrize(
    "template",
    [
        "21/10/2025 06:52:{:09.6f} p. m.",
        "21 de octubre de 2025 6:52:{:06.3f} p.\xa0m.",
        "2025/10/21 下午6:52:{:06.3f}",
        "2025年10月21日 午後6:52:{:06.3f}",
        "2025. 10. 21. 오후 6:52:{:06.3f}",
        "٢١/١٠/٢٠٢٥ ٦:٥٢:{:06.3f} م",  # noqa: RUF001
        "21.10.2025 ÖS 6:52:{:06.3f}",
        "21/10/2025 6:52:{:06.3f} μ.μ.",
        "21 Okt. 2025 18:52:{:06.3f}",
        "Tuesday 21st October 2025 at 6:52:{:06.3f}pm",
        "2025-10-21 12:52:{:06.3f} EDT",
        "2025-10-22 01:52:{:06.3f} JST",
        "2025-10-21T16:52:{:06.3f}Z",
    ],
)
def test_words_in_a_time_cell_are_understood(tmp_path, template):
    assert read_start(tmp_path, template).isoformat() == "2025-10-21T18:52:00+02:00"


@pytest.mark.parametrize("other_columns", [{}, {"elapsed (s)": TIME_S}], ids=["only clock", "beside a clock"])
@pytest.mark.parametrize(
    ("suffix", "cause"), [("teatime", "'teatime' is not a month"), ("CST", "several time zones"), ("AM", "before noon")]
)
def test_text_in_a_time_cell_that_is_not_understood_is_an_error(tmp_path, suffix, cause, other_columns):
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path, {"time": [f"2025-01-21 18:52:{t:06.3f} {suffix}" for t in TIME_S]} | other_columns)


def test_the_given_zone_resolves_an_ambiguous_abbreviation(tmp_path):
    start = read_start(tmp_path, "2025-01-21 18:52:{:06.3f} CST", ZoneInfo("America/Chicago"))
    assert start.isoformat() == "2025-01-21T18:52:00-06:00"


@pytest.mark.parametrize(
    ("first", "second", "zone", "gap_h"),
    [
        ("2025-10-25 23:00", "2025-10-26 08:00", "Europe/Amsterdam", 10),
        ("2025-03-29 23:00", "2025-03-30 08:00", "Europe/Amsterdam", 8),
        ("2025-10-25 23:00", "2025-10-26 08:00", "America/New_York", 9),
        ("2025-06-03 01:59", "2025-06-03 03:00", "Europe/Amsterdam", 61 / 60),
    ],
)
def test_the_length_of_a_gap_follows_the_zones_rules(tmp_path, first, second, zone, gap_h):
    times = [f"{first if time_s < 4 else second}:{time_s % 4:06.3f}" for time_s in TIME_S]
    recording = read_table(tmp_path, {"time": times}, zone)
    time_s = recording.sensors["accelerometer"].time_s
    assert time_s[100] - time_s[0] == pytest.approx(3600 * gap_h)
    assert f"{recording.clock.at(time_s[100], ZoneInfo(zone)):%Y-%m-%d %H:%M}" == second


def test_a_clock_that_ignores_daylight_saving_keeps_rising_with_a_note(tmp_path):
    times = [f"2025-03-30 {'02:59' if t < 4 else '03:00'}:{(56 + t) % 60:06.3f}" for t in TIME_S]
    recording = read_table(tmp_path, {"time": times})
    np.testing.assert_allclose(np.diff(recording.sensors["accelerometer"].time_s), 0.04)
    assert "--timezone" in recording.notes[0]


@pytest.mark.parametrize("wall_step_s", [9 * 3600, -9 * 3600])
@pytest.mark.parametrize("form", ["text", "epoch"])
def test_each_segment_between_clock_resets_has_its_own_wall_clock(tmp_path, form, wall_step_s):
    is_rebooted, start = TIME_S >= 4, CHANGES["noon"]
    expected = make_datetimes(start, TIME_S + wall_step_s * is_rebooted)
    wall = [m.isoformat() if form == "text" else 1e3 * m.timestamp() for m in expected]
    recording = read_table(tmp_path, {"timestamp": wall, "time (s)": TIME_S + 500 * ~is_rebooted})
    time_s = recording.sensors["accelerometer"].time_s
    assert (np.diff(time_s) > 0).all()
    actual_s = [recording.clock.at(t).timestamp() for t in time_s]
    np.testing.assert_allclose(actual_s, [m.timestamp() for m in expected], rtol=0, atol=1e-3)


@pytest.mark.parametrize(("date", "cause"), [("25/10/21", "day-month-year or year-month-day"), ("10-21", "lack")])
def test_a_date_that_cannot_be_read_is_named_in_a_note(tmp_path, date, cause):
    recording = read_table(tmp_path, {"time": [f"{date} 18:52:{time_s:06.3f}" for time_s in TIME_S]})
    assert recording.clock is None and cause in recording.notes[0]


@pytest.mark.parametrize("offset", ["-04", "-0400", "-04:00", " UTC-4"])
def test_an_offset_after_whole_seconds_is_no_fraction(tmp_path, offset):
    recording = read_table(tmp_path, {"time": [f"2025-06-03T18:52:{int(t):02}{offset}" for t in TIME_S]})
    assert recording.clock.at(recording.sensors["accelerometer"].time_s[0]).isoformat() == "2025-06-03T18:52:00-04:00"


@given(seconds=st.integers(0, 86400 * 3650), spelling=st.sampled_from(SPELLINGS[:8]))
def test_any_datetime_reads_back(tmp_path_factory, seconds, spelling):
    start = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    columns = {"Zeit": [f"{local_time:{spelling}}" for local_time in make_datetimes(start)]}
    assert_times(read_table(tmp_path_factory.mktemp("clock"), columns), start)


@pytest.mark.parametrize("change", CHANGES)
def test_a_time_of_day_has_no_date_unless_a_column_gives_it(tmp_path, change):
    local = make_datetimes(CHANGES[change])
    columns = {"time": [f"{local_time:%H:%M:%S.%f}" for local_time in local]}
    recording = read_table(tmp_path, columns)
    assert recording.clock is None
    if change in ("midnight", "noon"):  # without a date, no rule says when the clocks change
        np.testing.assert_allclose(np.diff(recording.sensors["accelerometer"].time_s), 0.04)
    assert_times(read_table(tmp_path, {"Date": [f"{m:%d.%m.%Y}" for m in local]} | columns), CHANGES[change])


def test_a_date_that_is_ambiguous_is_skipped_until_midnight_resolves_it(tmp_path):
    start = datetime(2025, 2, 1, 22, 59, 56, tzinfo=UTC)
    for spelling in ("%d/%m/%Y %H:%M:%S.%f", "%m/%d/%Y %H:%M:%S.%f"):
        assert_times(read_table(tmp_path, {"time": [f"{m:{spelling}}" for m in make_datetimes(start)]}), start)
        recording = read_table(
            tmp_path, {"time": [f"{m:{spelling}}" for m in make_datetimes(start - timedelta(hours=1))]}
        )
        assert recording.clock is None
        assert "day-month-year or month-day-year" in recording.notes[0]


@pytest.mark.parametrize("form", ["text", "epoch"])
def test_a_column_of_dates_follows_a_clock_that_sleeps(tmp_path, form):
    true_s, start = TIME_S + 600 * (TIME_S > 6), CHANGES["autumn"]
    wall = [
        f"{m:%Y-%m-%d %H:%M:%S.%f}" if form == "text" else 1e3 * m.timestamp() for m in make_datetimes(start, true_s)
    ]
    assert_times(read_table(tmp_path, {"timestamp": wall, "elapsed (s)": TIME_S}), start, AMSTERDAM, true_s, TIME_S)


def test_seconds_since_1970_are_a_clock_without_a_zone(tmp_path):
    start = CHANGES["spring"]
    save_npz(Recording({"accelerometer": Samples(start.timestamp() + TIME_S, TOTAL)}), tmp_path / "a.npz")
    in_ms = read_table(tmp_path, {"time (ms)": 1000 * (start.timestamp() + TIME_S)})
    for recording in (read_recording(tmp_path / "a.npz"), in_ms):
        assert not recording.clock.has_zone
        assert_times(recording, start)
    assert read_table(tmp_path, {"time (s)": TIME_S, "exported": "2025-06-03 18:52:00"}).clock is None


def test_tables_that_start_either_side_of_midnight_share_a_clock(tmp_path):
    for name, late_s in (("acc", 0), ("gyro", 5)):
        times = [
            f"{local_time:%Y-%m-%d %H:%M:%S.%f}" for local_time in make_datetimes(CHANGES["midnight"], TIME_S + late_s)
        ]
        write_columns(tmp_path / f"{name}.csv", {"time": times} | make_axis_columns("{}", TOTAL))
    sensors = read_recording(tmp_path, "m/s^2,rad/s").sensors
    np.testing.assert_allclose(sensors["gyroscope"].time_s - sensors["accelerometer"].time_s, 5)


@pytest.mark.parametrize("form", ["directory", "xlsx"])
def test_phyphox_gives_the_time_after_each_pause(tmp_path, form):
    write = apps.write_phyphox_workbook if form == "xlsx" else apps.write_phyphox
    recording = read_recording(write(tmp_path / "trip", TRIP, pauses=[(2.0, 3600.0), (5.0, 60.0)]))
    time_s = recording.sensors["accelerometer"].time_s
    times = [recording.clock.at(time_s[index]).isoformat() for index in (0, 75, 150)]
    assert times == ["2025-06-15T11:06:40-04:00", "2025-06-15T12:06:43-04:00", "2025-06-15T12:07:46-04:00"]


@pytest.mark.parametrize("zone", ["Europe/Amsterdam", "Nowhere/../Known"])
def test_sensor_logger_gives_the_time_and_perhaps_the_zone(tmp_path, zone):
    records = apps.make_app_records(TRIP, "ios")
    records["Metadata"][0]["recording timezone"] = zone
    directory = apps.write_sensor_logger(tmp_path / "trip", records)
    for path in (directory, apps.write_sensor_logger_json(tmp_path / "a.json", records)):
        recording = read_recording(path)
        assert recording.clock.has_zone == (zone == "Europe/Amsterdam")
        assert_times(recording, datetime.fromtimestamp(1.7e9, UTC), None if recording.clock.has_zone else AMSTERDAM)


@pytest.mark.parametrize("padding", ["", ",,,,"])
def test_our_own_format_carries_its_clock_and_device(tmp_path, padding):
    start, lines = CHANGES["spring"], apps.format_native_lines(apps.select_sensors(TRIP, "accelerometer"))
    recording = read_recording(write_lines(tmp_path / "old.csv", lines))
    assert (recording.clock, recording.device) == (None, None)

    first, later = (native.format_clock_line(t, make_datetimes(start, [t])[0]) + padding for t in (0, 4))
    device = native.format_device_line("my\nphone") + padding
    by_offsets = [lines[0], device, lines[1], first, *lines[2:102], later, *lines[102:]]
    by_zone = [*lines[:2], f"# clock 0.0 2025-03-30T00:59:56Z Europe/Amsterdam{padding}", device, *lines[2:]]
    for form in (by_offsets, by_zone):
        recording = read_recording(write_lines(tmp_path / "new.csv", form))
        assert_times(recording, start, zone=None)
        assert (recording.device, recording.faults) == ("my phone", {})


@pytest.mark.parametrize(
    ("directory", "time_s", "expected"),
    [
        ("phyphox/ios-car", 0, "2025-06-03T18:52:00+02:00"),
        ("phyphox/android-meta", 50, "2026-02-16T09:42:14+02:00"),
        ("sensor-logger/android-1.60", 0, "2026-06-18T13:48:55-03:00"),
    ],
)
def test_real_exports_tell_their_local_time(shared, directory, time_s, expected):
    assert read_recording(shared / "recordings" / directory).clock.at(time_s).isoformat(timespec="seconds") == expected
