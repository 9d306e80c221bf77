import csv
import gzip
import json
import re
import subprocess
import sys

import pytest

from runtime import Recording, Samples
from runtime.simulate import save_npz
from tests.classify.diary.files import write_recording
from tests.readers import synthetic_exports as apps


def parse_jsonl(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_timeline_ends_with_segments_and_time_in_each_mode(classify, trip_path, threshold_model):
    result = classify(trip_path)
    assert result.exit_code == 0
    assert result.stderr == f"Model: {threshold_model}\n"
    timeline, segments, totals = result.stdout.split("\n\n")
    assert len(timeline.splitlines()) == 2 + 16
    assert [line.split()[:4] for line in segments.splitlines()[1:]] == [
        ["0:00:00", "0:00:30", "still", "0:00:30"],
        ["0:00:30", "0:01:20", "walk", "0:00:50"],
    ]
    assert [line.split() for line in totals.splitlines()[1:]] == [
        ["walk", "0:00:50", "62%"],
        ["still", "0:00:30", "38%"],
    ]


def test_rows_stay_causal_while_segments_are_decoded_offline(classify, tmp_path):
    before = classify(write_recording(tmp_path / "a.csv", ("still", 60), ("walk", 10)), "--format", "jsonl")
    whole = classify(
        write_recording(tmp_path / "a.csv", ("still", 60), ("walk", 10), ("still", 60)), "--format", "jsonl"
    )
    modes = [line["mode"] for line in parse_jsonl(before)]
    assert [line["mode"] for line in parse_jsonl(whole)][:14] == modes
    assert modes[-1] == "walk"
    assert "walk" not in whole.stderr.partition("Segments")[2]


@pytest.mark.parametrize("command", ["classify", "legs"])
def test_a_sensor_that_is_dropped_is_noted_once(request, command, trip, trip_path, tmp_path):
    time_s, values = trip.sensors["gyroscope"]
    save_npz(Recording(trip.sensors | {"gyroscope": Samples(time_s, 0 * values)}), tmp_path / "dead.npz")
    result = request.getfixturevalue(command)(tmp_path / "dead.npz", trip_path, "--report", tmp_path / "page.html")
    for text in (result.stderr, (tmp_path / "page.html").read_text(encoding="utf-8")):
        assert re.findall(r"Note on \S*/(\w+).npz: [^<]*?(gyroscope)", text) == [("dead", "gyroscope")]


def test_jsonl_has_a_line_for_each_window_and_nothing_else(classify, trip_path):
    as_given = f"{trip_path.parent}/./trip.npz"
    result = classify(as_given, "--format", "jsonl", "--hop", "2.5")
    lines = parse_jsonl(result)
    assert [(line["start_s"], line["end_s"]) for line in lines] == [(2.5 * i, 2.5 * i + 5) for i in range(31)]
    assert lines[-1] == {
        "recording": as_given,
        "start_s": 75,
        "end_s": 80,
        "window_mode": "walk",
        "probabilities": pytest.approx({"still": 0, "walk": 1}, abs=0.01),
        "mode": "walk",
        "confidence": pytest.approx(1, abs=0.01),
        "family": "walk",
    }
    assert "Time in each mode" in result.stderr


def test_csv_has_one_header_and_no_formula(classify, trip_path, monkeypatch):
    monkeypatch.chdir(trip_path.parent)
    save_npz(apps.simulate_walk(80), trip_path.with_name('=1+1,"a".npz'))
    rows = list(csv.DictReader(classify("trip.npz", '=1+1,"a".npz', "--format", "csv").stdout.splitlines()))
    assert [row["recording"] for row in rows] == ["trip.npz"] * 16 + ['\'=1+1,"a".npz'] * 16
    assert (rows[0]["mode"], round(float(rows[0]["p_still"]), 2)) == ("still", 1)


@pytest.mark.parametrize("hop_s", [1, 5])
def test_events_are_the_changes_of_mode(classify, trip_path, hop_s):
    lines = parse_jsonl(classify(trip_path, "--events", "--format", "jsonl", "--hop", hop_s))
    assert [line["mode"] for line in lines] == ["still", "walk"]


def test_a_bad_recording_is_reported_and_the_rest_are_classified(classify, trip_path, tmp_path):
    save_npz(apps.simulate_walk(3), tmp_path / "short.npz")
    save_npz(apps.simulate_walk(30, rate_hz=2), tmp_path / "slow.npz")
    result = classify(
        tmp_path / "short.npz", tmp_path / "absent\x1b", trip_path, tmp_path / "slow.npz", "--format", "jsonl"
    )
    assert result.exit_code == 1
    assert len(parse_jsonl(result)) == 16
    for cause in (
        "Skipped .*short.npz: .*shorter than one",
        r"absent\\x1b: No such file",
        "slow.npz: .*2 Hz",
        "2 of 4 files",
    ):
        assert re.search(cause, result.stderr)


def test_faults_are_reported_for_their_own_recording(classify, trip_path, tmp_path):
    lines = apps.format_plain_lines(apps.simulate_walk(80, rate_hz=50).sensors["accelerometer"])
    lines[100], lines[200], lines[300] = lines[99], "1e9,0,0,9.8", "5.98,nan,0,0"
    (tmp_path / "faulty.csv").write_text("\n".join(lines) + "\n80.0,1.")
    result = classify(tmp_path / "faulty.csv", trip_path, "--format", "jsonl")
    assert (result.exit_code, len(parse_jsonl(result))) == (0, 32)
    assert re.findall("Faults in .*/(.*)", result.stderr) == [
        "faulty.csv: duplicate timestamps: 1, invalid samples: 1, truncated last lines: 1, wild timestamps: 1"
    ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_reads_like_a_file(classify, trip, pack):
    text = "\n".join(apps.format_plain_lines(trip.sensors["accelerometer"], "t,x,y,z"))
    lines = parse_jsonl(classify("-", "--units", "s,m/s^2", "--format", "jsonl", stdin=pack(text.encode())))
    assert [line["window_mode"] for line in lines] == ["still"] * 6 + ["walk"] * 10


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--hop", "0"], "hop must be"),
        (["--units", "feet"], "--units takes"),
        (["--model", "nothing"], "model must be"),
    ],
)
def test_a_wrong_option_gets_one_message(classify, trip_path, options, cause):
    result = classify(trip_path, trip_path, *options)
    assert result.exit_code == 1
    assert re.fullmatch(f"Error: .*{cause}.*\n", result.stderr)


def test_the_default_model_runs_without_heavy_libraries(trip_path):
    command = [sys.executable, "-X", "importtime", "-m", "runtime", "classify", trip_path]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Time in each mode" in result.stdout
    assert "Model: bundled tcmh-lite" in result.stderr
    imported = set(re.findall(r"\| +(\w+)$", result.stderr, re.MULTILINE))
    assert imported & {"numpy", "tensorflow", "keras", "pandas", "onnxruntime", "python_calamine", "rich"} == {"numpy"}
