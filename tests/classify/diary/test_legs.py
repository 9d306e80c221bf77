import io
import json
from datetime import datetime

import pandas as pd
import pytest

from runtime import InputError, find_legs
from runtime.diary.decoder import Segment
from runtime.diary.legs import make_legs
from tests.classify.diary.files import AMSTERDAM, EVENING, write_recording
from tests.classify.diary.windows import SPEC

STILL, WALK = ("still", 60), ("walk", 60)


def parse_rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def evening(tmp_path_factory):
    durations = [STILL, ("walk", 120), STILL, WALK, ("still", 320), WALK]
    return write_recording(tmp_path_factory.mktemp("evening") / "evening.csv", *durations, moment=EVENING)


@pytest.mark.parametrize(
    ("durations", "trips"),
    [
        ([("still", 10), WALK, ("still", 299), WALK, ("still", 10)], [None, 1, 1, 1, None]),
        ([WALK, ("still", 300), WALK, ("bus", 60)], [1, None, 2, 2]),
        ([WALK, ("unknown", 200), WALK, ("unknown", 200), ("still", 100), WALK], [1, 1, 1, None, None, 2]),
        ([WALK, ("walk", -60), WALK], [1, 2]),  # the clock is reset
        ([STILL], [None]),
    ],
)
def test_a_stay_ends_a_trip(durations, trips):
    segments, start_s = [], 0
    for mode, duration_s in durations:
        segments += [Segment(start_s, start_s + duration_s, mode, mode, 1)] if duration_s > 0 else []
        start_s += duration_s
    assert [leg.trip for leg in make_legs("", segments, SPEC, 300)] == trips


def test_the_table_has_dates_and_ends_with_travel_by_mode(legs, evening):
    table, summary = legs(evening).stdout.split("\n\n")
    assert table.splitlines()[0].endswith("evening.csv  (UTC+02:00)")
    assert [" ".join(line.split()[:-1]) for line in table.splitlines()[2:5]] == [
        "2025-06-03 23:58:00 23:59:00 0:01:00 still",
        "1 2025-06-03 23:59:00 2025-06-04 00:01:00 0:02:00 walk",
        "1 2025-06-04 00:01:00 00:02:00 0:01:00 still",
    ]
    assert [line.split() for line in summary.splitlines()[2:]] == [
        ["walk", "0:04:00", "100%", "2", "100%"],
        ["all", "0:04:00", "100%", "2", "100%"],
    ]


def test_csv_loads_in_pandas_with_typed_times(legs, evening, threshold_model):
    result = legs(evening, "--format", "csv", "--min-stay", 30)
    table = pd.read_csv(io.StringIO(result.stdout), parse_dates=["started_at", "finished_at"])
    assert " ".join(table) == (
        "recording trip start_s end_s started_at finished_at mode family confidence distance_m mean_speed_m_s co2_kg"
    )
    assert table.trip.fillna(0).tolist() == [0, 1, 0, 2, 0, 3]
    assert table.started_at[0] == EVENING
    assert ((table.finished_at - table.started_at).dt.total_seconds() == table.end_s - table.start_s).all()
    assert "Travel by mode" in result.stderr
    from_python = pd.DataFrame(find_legs(evening, threshold_model, min_stay_s=30))
    assert from_python.fillna(0).to_numpy().tolist() == table.fillna(0).to_numpy().tolist()


def test_csv_has_one_header_and_no_formula(legs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("a.csv", "=b.csv")):
        write_recording(tmp_path / name, WALK, start_s=-30.125, seed=seed)
    lines = legs("a.csv", "=b.csv", "./a.csv", "--format", "csv").stdout.splitlines()
    assert lines[1:] == [f"{name},1,-30.12,29.88,,,walk,walk,1.0,,," for name in ("a.csv", "'=b.csv")]


@pytest.mark.parametrize(
    ("options", "times"),
    [
        ([], ["2025-10-26T02:59:30+02:00", "2025-10-26T02:00:30+01:00"]),
        (["--timezone", "Asia/Kolkata"], ["2025-10-26T06:29:30+05:30", "2025-10-26T06:30:30+05:30"]),
    ],
)
def test_times_cross_the_end_of_daylight_saving(legs, tmp_path, options, times):
    path = write_recording(tmp_path / "a.csv", WALK, STILL, moment=datetime(2025, 10, 26, 2, 59, 30, tzinfo=AMSTERDAM))
    first = parse_rows(legs(path, "--format", "jsonl", *options))[0]
    assert [first["started_at"], first["finished_at"]] == times


def test_a_recording_in_memory_and_standard_input(legs, trip, trip_path, threshold_model):
    expected = [(0, 30, "still"), (30, 80, "walk")]
    assert [(leg.start_s, leg.end_s, leg.mode) for leg in find_legs(trip, threshold_model)] == expected
    piped = parse_rows(legs("-", "--format", "jsonl", stdin=trip_path.read_bytes()))
    assert [(row["start_s"], row["end_s"], row["mode"]) for row in piped] == expected


def test_short_gaps_do_not_split_a_real_stay(shared):
    assert [leg.mode for leg in find_legs(shared / "corpus/nl-mixed-a/still-02.npz")] == ["still"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--timezone", "Europe/Atlantis"], "time zone must be"),
        (["--timezone", "Europe"], "time zone must be"),
        (["--timezone", ""], "time zone must be"),
        (["--min-stay", "nan"], "shortest stay"),
        (["--report", "legs.csv"], "ends in .html"),
        (["--map"], "needs --report"),
        (["-"], "only recording"),
    ],
)
def test_an_invalid_option_gets_one_message(legs, evening, options, cause):
    result = legs(evening, *options)
    [message] = result.stderr.splitlines()
    assert (result.exit_code, result.stdout, cause in message) == (1, "", True)


def test_nothing_usable_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        find_legs(tmp_path / "absent.csv")
