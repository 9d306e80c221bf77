"""The project's own CSV format."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from runtime.location import Fixes
from runtime.readers import read_recording
from runtime.readers.native import format_clock_line, format_location_rows
from runtime.readers.table import parser
from tests.readers import synthetic_exports as apps
from tests.readers.synthetic_exports import assert_same_samples, write_lines

TRIP = apps.simulate_walk(16, rate_hz=25)
HEAD, ROWS = apps.format_native_lines(TRIP)[:2], apps.format_native_lines(TRIP)[2:]


def test_late_rows_are_sorted_and_repeated_rows_are_dropped(tmp_path):
    late = read_recording(write_lines(tmp_path / "a.csv", [*HEAD, *ROWS[:200], *ROWS[300:], *ROWS[200:300]]))
    assert_same_samples(late, TRIP)
    assert_same_samples(read_recording(write_lines(tmp_path / "b.csv", [*HEAD, *ROWS, *ROWS])), TRIP)


@pytest.mark.parametrize("block_characters", [500, 2**17])
def test_each_clock_line_dates_the_rows_after_a_restart(tmp_path, monkeypatch, block_characters):
    monkeypatch.setattr(parser, "BLOCK_CHARACTERS", block_characters)
    monkeypatch.setattr(parser, "BATCH_ROWS", 1)
    moments = [datetime.fromisoformat("2025-06-03T08:00+02:00") + timedelta(hours=hours) for hours in (0, 9, 10)]
    lines = [line for moment in moments for line in (format_clock_line(0, moment), *ROWS)]
    recording = read_recording(write_lines(tmp_path / "a.csv", [*HEAD, *lines]))
    starts_s = recording.sensors["accelerometer"].time_s[::400].tolist()
    assert starts_s == [0, 9 * 3600, 10 * 3600]
    assert list(map(recording.clock.at, starts_s)) == moments


def test_location_rows_round_trip_in_any_order(tmp_path):
    table = np.array([[1.5, 52.123456789, 4.987654321, 8, 1.25], [2.5, -33.9, 151.2, np.nan, np.nan]])
    rows = format_location_rows(Fixes(*table[::-1].T)).splitlines()
    recording = read_recording(write_lines(tmp_path / "a.csv", [*HEAD, *ROWS[:50], *rows, *ROWS[50:], *rows]))
    np.testing.assert_array_equal(np.column_stack(recording.location), table)
    assert_same_samples(recording, TRIP)
    assert not +recording.faults
