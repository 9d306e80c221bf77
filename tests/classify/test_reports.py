import html
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from runtime import Prediction, Recording, Samples
from runtime.diary.decoder import Segment
from runtime.model import Model
from runtime.report.plot import COLUMN_COUNT, Columns
from runtime.report.trip import TripReport
from runtime.simulate import MOTIONS, save_npz
from tests.classify.diary.files import EVENING, write_recording

MARKUP = '<img src=x onerror="alert(1)">'
LABELS = [*list(MOTIONS)[:-1], MARKUP]


def make_prediction(start_s, mode):
    return Prediction(
        start_s,
        start_s + 5,
        mode,
        {label: float(label == mode) for label in MOTIONS},
        mode,
        0.5 + start_s % 7 / 20,
        mode,
        False,
        {},
    )


def read_page_text(path, *headings):
    """Return the text of the page at `path` with | for tags; with `headings`, as a list of the parts between them."""
    text = html.unescape(re.sub(r"(<[^>]*>)+", "|", path.read_text(encoding="utf-8").partition("<body>")[2]))
    return re.split("|".join(headings), text) if headings else text


def test_signals_line_up_with_their_windows_across_a_jump_and_a_reset():
    run_s = np.arange(500) / 50
    time_s = np.concatenate([run_s, run_s + 3 * 86400, run_s, run_s + 100])
    values = np.repeat([[0, 0, 9.0], [0, 0, 10], [0, 0, 11], [0, 0, 12]], 500, axis=0)
    predictions = [make_prediction(start_s, "walk") for start_s in time_s[::250]]
    columns = Columns(predictions, [Segment(start_s, start_s + 10, "walk", "walk", 1) for start_s in time_s[::500]])
    envelope = columns.compute_envelopes(Recording({"accelerometer": Samples(time_s, values)}))["accelerometer"]
    np.testing.assert_array_equal(envelope, [np.repeat([9, 10, 11, 12], COLUMN_COUNT // 4)] * 2)
    assert columns.breaks == [200, 400, 600]
    assert columns.get_time_s(300) == pytest.approx(3 * 86400 + 5)


def test_the_trip_page_gives_time_in_each_mode_and_keeps_names_as_text(classify, trip, tmp_path):
    save_npz(trip, tmp_path / MARKUP)
    assert classify(tmp_path / MARKUP, tmp_path / "absent", "--report", tmp_path / "trip.html").exit_code == 1
    text = read_page_text(tmp_path / "trip.html")
    for expected in (
        MARKUP,
        "|walk|0:00:50|62%|",
        "Rotation rate",
        "Sway",
        "Live probability of each mode",
        "Not classified: No such file",
    ):
        assert expected in text
    assert "<img" not in (tmp_path / "trip.html").read_text(encoding="utf-8")


def test_the_trip_page_shows_the_wall_clock(classify, tmp_path):
    path = write_recording(tmp_path / "dated.csv", ("walk", 60), moment=EVENING)
    assert classify(path, "--report", tmp_path / "trip.html").exit_code == 0
    assert f"|walk|{EVENING:%H:%M:%S}|" in read_page_text(tmp_path / "trip.html")


def test_a_report_never_overwrites_a_recording(classify, trip_path):
    before = trip_path.read_bytes()
    assert "ends in .html" in classify("--report", trip_path, trip_path).stderr
    assert trip_path.read_bytes() == before


def test_ten_hours_of_alternating_modes_make_a_small_page(tmp_path):
    time_s = np.arange(0, 36_000, 0.2)
    values = np.random.default_rng(0).normal(size=(len(time_s), 3))
    sensors = dict.fromkeys(("accelerometer", "gyroscope", "magnetometer"), Samples(time_s, values))
    predictions = [make_prediction(5 * index, LABELS[index % 7]) for index in range(7200)]
    segments = [Segment(p.start_s, p.end_s, p.mode, p.family, p.confidence) for p in predictions]
    report = TripReport(1, Model().spec)
    report.add_trip("long", Recording(sensors), predictions, segments, [])
    report.write(tmp_path / "trip.html", "model")
    assert (tmp_path / "trip.html").stat().st_size < 300_000
    assert "The longest 200 of 7,200 segments" in read_page_text(tmp_path / "trip.html")


@pytest.mark.system
def test_pages_fit_a_phone_in_a_real_browser(classify, legs, trip_path, tmp_path):
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    classify(trip_path, "--report", tmp_path / "trip.html")
    day = write_recording(
        tmp_path / (MARKUP * 3), ("still", 60), ("walk", 60), (None, 9000), ("walk", 60), moment=EVENING
    )
    assert legs(day, trip_path, "--report", tmp_path / "diary.html").exit_code == 0
    pages = [tmp_path / "trip.html", tmp_path / "diary.html"]
    frames = "".join(f'<iframe width="360" height="3000" src="{page.name}"></iframe>' for page in pages)
    (tmp_path / "phone.html").write_text(f"""{frames}<script>onload = () => document.body.textContent =
        Array.from(frames, ({{document: page}}) => `width ${{page.documentElement.scrollWidth}},` +
            ` images ${{page.images.length}}, curves ${{
                [...page.querySelectorAll(".signal, .confidence")].filter(path => path.getBBox().width > 790).length
            }}`).join("; ")</script>""")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files dump-dom" + (" no-sandbox" if os.geteuid() == 0 else "")
    command = [chromium, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    result = subprocess.run([*command, (tmp_path / "phone.html").as_uri()], capture_output=True, text=True, timeout=90)
    assert re.findall(r"width (\d+), images (\d+), curves (\d+)", result.stdout) == [
        ("360", "0", "6"),  # four signals, and the probabilities of still and walk
        ("360", "0", "0"),
    ]
