import io
import json
import os
import subprocess
import sys

import pandas as pd
import pytest

from runtime import find_legs
from runtime.diary.legs import Leg
from runtime.diary.totals import compute_modal_split
from tests.classify.diary.files import EVENING, write_recording
from tests.classify.diary.fixes import LONGITUDE_DEG, METRES_PER_DEGREE, make_fixes, write_gpx
from tests.classify.diary.windows import SPEC


def test_legs_have_distance_speed_and_co2(legs, located, threshold_model, tmp_path):
    (tmp_path / "factors.csv").write_text("Mode;CO2 kg per km\nWalk;0,5\n")
    result = legs(located, "--format", "csv", "--co2-factors", tmp_path / "factors.csv")
    table = pd.read_csv(io.StringIO(result.stdout))
    assert table.distance_m.tolist() == pytest.approx([0, 200, 0, 100], rel=0.06)
    assert table.mean_speed_m_s.tolist() == pytest.approx([0, 1.25, 0, 1.25], rel=0.06)
    assert table.co2_kg.tolist() == pytest.approx((table.distance_m / 2000).tolist(), abs=1e-4)
    assert [leg.co2_kg for leg in find_legs(located, threshold_model, jobs=1)] == [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("mode,grams\ncar,170", "needs a header with the columns mode and co2_kg_per_km"),
        ("mode,co2_kg_per_km\ncar,170", "line 2: co2_kg_per_km must be from 0 to 10, in kilograms"),
        ("mode,co2_kg_per_km\ncar,", "line 2: co2_kg_per_km must be a number"),
        ("mode,co2_kg_per_km\ncar,0.1\nCar,0.2", "line 3: mode car is listed twice"),
    ],
)
def test_invalid_factors_get_one_message(legs, located, tmp_path, content, cause):
    (tmp_path / "factors.csv").write_text(content)
    result = legs(located, "--co2-factors", tmp_path / "factors.csv")
    assert (result.exit_code, result.stdout, cause in result.stderr) == (1, "", True)


def test_a_trip_counts_for_its_main_mode():
    rows = [(1, "walk", 900, 1000), (1, "train", 600, 9000), (2, "walk", 300, None), (2, "bus", 200, 2000)]
    legs = [Leg("a", trip, 0, end_s, None, None, mode, mode, 1, distance_m) for trip, mode, end_s, distance_m in rows]
    split = compute_modal_split(legs, SPEC)
    totals = {mode: total[:3] for mode, total in split.total_by_mode.items()}
    assert totals == {"walk": (1200, 1000, 1), "train": (600, 9000, 1), "bus": (200, 2000, 0)}
    assert split.total[:3] == (2000, 12000, 2)
    assert "exclude 1 of 4 legs" in split.notes[0]


def test_geojson_has_a_feature_for_each_leg(legs, located, trip_path):
    features = json.loads(legs(located, trip_path, "--format", "geojson").stdout)["features"]
    geometries = [feature["geometry"] for feature in features]
    assert [geometry and geometry["type"] for geometry in geometries] == ["Point", "LineString"] * 2 + [None] * 2
    assert geometries[-3]["coordinates"][-1] == pytest.approx([LONGITUDE_DEG + 300 / METRES_PER_DEGREE, 0], abs=5e-5)
    assert tuple(features[1]["properties"]) == Leg._fields


@pytest.mark.system
def test_trackintel_loads_timelines_with_different_offsets(legs, located, trip_path, tmp_path):
    import trackintel

    winter = write_recording(tmp_path / "bob.csv", ("walk", 60), moment=EVENING.replace(month=1))
    write_gpx(tmp_path / "bob.gpx", make_fixes((1.5, 60)), EVENING.replace(month=1))
    result = legs(located, winter, trip_path, "--format", "trackintel")
    triplegs = trackintel.read_triplegs_csv(io.StringIO(result.stdout), index_col="id", crs="EPSG:4326")
    assert triplegs.user_id.tolist() == [str(located), str(located), str(winter)]
    assert triplegs.started_at[2] == EVENING.replace(month=1)
    assert triplegs.to_crs("EPSG:4087").length.tolist() == pytest.approx(triplegs.distance_m.tolist(), abs=0.5)
    assert "4 leg(s) are omitted" in result.stderr


@pytest.mark.parametrize("output_format", ["table", "csv", "jsonl"])
def test_coordinates_appear_only_on_request(legs, located, tmp_path, output_format):
    result = legs(located, "--format", output_format, "--report", tmp_path / "diary.html")
    page = (tmp_path / "diary.html").read_text(encoding="utf-8")
    assert (result.exit_code, "31.41" in result.output + page, "<svg" in page) == (0, False, False)


def test_a_time_just_below_zero_is_printed_as_zero(legs, classify, tmp_path):
    (path := tmp_path / "a.csv").write_text(
        write_recording(path, ("walk", 20)).read_text().replace("accelerometer,0.00,", "accelerometer,-1e-7,")
    )
    for command in (legs, classify):
        assert ",0.0," in command(path, "--format", "csv").stdout.splitlines()[1]
        assert '"start_s": 0.0,' in command(path, "--format", "jsonl").stdout


@pytest.mark.parametrize("closes_stderr", [False, True])
def test_the_page_is_written_after_the_pipe_closes(located, threshold_model, tmp_path, closes_stderr):
    command = [sys.executable, "-m", "runtime", "legs", located, "--model", threshold_model, "--jobs", "1"]
    reader, writer = os.pipe()
    os.close(reader)
    stderr = writer if closes_stderr else subprocess.PIPE
    result = subprocess.run([*command, "--report", tmp_path / "diary.html"], stdout=writer, stderr=stderr, timeout=300)
    os.close(writer)
    assert result.returncode == 0
    assert "Trip 2" in (tmp_path / "diary.html").read_text(encoding="utf-8")
