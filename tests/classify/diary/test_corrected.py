import io
import json

import pandas as pd
import pytest

from runtime import find_legs
from tests.classify.diary.files import EVENING, write_recording
from tests.classify.diary.fixes import make_fixes, write_gpx

HEADER = "recording,start_s,end_s,started_at,finished_at,mode,distance_m"


def write_table(path, *rows):
    path.write_text("\n".join([HEADER, *rows]) + "\n")
    return path


@pytest.mark.parametrize("output_format", ["table", "csv", "geojson", "trackintel"])
def test_an_unedited_table_gives_the_same_output(legs, located, trip_path, tmp_path, output_format):
    (tmp_path / "legs.csv").write_text(legs(located, trip_path, "--format", "csv").stdout)
    expected = legs(located, trip_path, "--format", output_format).stdout
    assert legs(tmp_path / "legs.csv", "--format", output_format).stdout == expected


def test_a_stay_corrected_to_a_ride_gets_its_distance_co2_and_trip(legs, tmp_path):
    path = write_recording(tmp_path / "a.csv", ("walk", 60), ("still", 320), ("walk", 60), moment=EVENING)
    write_gpx(tmp_path / "a.gpx", make_fixes((1.4, 60), (2.5, 320), (1.4, 60)), EVENING)
    table = pd.read_csv(io.StringIO(legs(path, "--format", "csv").stdout))
    assert (table.trip.fillna(0).tolist(), table.distance_m[1]) == ([1, 0, 2], 0)
    table.loc[1, "mode"] = "Bus"
    table[::-1].to_csv(tmp_path / "corrected.csv", sep=";", decimal=",", index=False)

    corrected = find_legs(tmp_path / "corrected.csv", jobs=1)
    assert [(leg.trip, leg.family) for leg in corrected] == [(1, "walk"), (1, "road"), (1, "walk")]
    assert (corrected[1].distance_m, corrected[1].co2_kg) == pytest.approx((800, 0.8 * 0.10151), rel=0.02)

    path.unlink()
    result = legs(tmp_path / "corrected.csv", "--format", "jsonl")
    distances_m = [json.loads(line)["distance_m"] for line in result.stdout.splitlines()]
    assert distances_m == [table.distance_m[0], None, table.distance_m[2]]
    assert "routes are missing" in result.stderr


def test_roles_are_inferred_for_labels_that_the_model_lacks(tmp_path):
    modes = ["cycling", "sitting", "tram", "kayak"]
    rows = [f"a,{600 * index},{600 * index + 600},,,{mode},1000" for index, mode in enumerate(modes)]
    legs = find_legs(write_table(tmp_path / "legs.csv", *rows, "a,3000,3600,,,walk,"))
    assert [(leg.trip, leg.co2_kg) for leg in legs] == [(1, 0), (None, 0), (2, 0.02121), (2, None), (3, None)]


def test_dates_follow_edited_times(legs, tmp_path):
    rows = [
        "a,0,60,2025-10-26T02:58:00+02:00,2025-10-26T02:59:00+02:00,still,",
        "a,60,300,2025-10-26T02:59:00+02:00,2025-10-26T02:59:30+02:00,walk,",
    ]
    result = legs(write_table(tmp_path / "legs.csv", *rows), "--format", "csv", "--timezone", "Europe/Amsterdam")
    assert ",2025-10-26T02:59:00+02:00,2025-10-26T02:03:00+01:00,walk" in result.stdout
    assert "such as line 3, disagreed" in result.stderr


def test_legs_across_a_clock_reset_keep_their_order(tmp_path):
    rows = ["a,0,60,,,walk,", "a,60,90,,,bus,", "a,0,60,,,car,"]
    legs = find_legs(write_table(tmp_path / "legs.csv", *rows))
    assert [(leg.trip, leg.mode) for leg in legs] == [(1, "walk"), (1, "bus"), (2, "car")]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "at least one row"),
        (["a,0,60,,,walk,", "a,50,90,,,bus,"], "line 3: the leg overlaps that of line 2"),
        (["a,0,60,,,walk,"] * 2, "line 3: the leg overlaps that of line 2"),
        (["a,60,0,,,walk,"], "line 2: end_s must be after start_s"),
        (["a,0,,,,walk,"], "line 2: every row needs"),
        (["a,0,1:00,,,walk,"], "line 2: end_s must be a number"),
        (["a,0,60,,,walk,-5"], "distance_m from 0"),
        (["a,0,60,03/06/2025 08:00,,walk,"], "line 2: started_at must be like"),
    ],
)
def test_an_invalid_table_gets_a_message(legs, tmp_path, rows, cause):
    result = legs(write_table(tmp_path / "legs.csv", *rows))
    assert (result.exit_code, result.stdout, cause in result.stderr) == (1, "", True)


def test_a_recording_in_two_tables_counts_once(legs, tmp_path):
    result = legs(*(write_table(tmp_path / name, "a,0,60,,,walk,") for name in ("1.csv", "2.csv")), "--format", "jsonl")
    assert (result.exit_code, len(result.stdout.splitlines()), "would count twice" in result.stderr) == (1, 1, True)
