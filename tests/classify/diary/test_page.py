from datetime import datetime, timedelta

import pytest

from runtime import find_legs
from runtime.diary.legs import Leg
from runtime.report.days import split_days
from runtime.spec import SignalSpec
from tests.classify.diary.files import AMSTERDAM, EVENING, write_recording
from tests.classify.test_reports import MARKUP, read_page_text
from tests.live.chromium import launch_chromium


def test_a_study_has_an_index_days_and_one_list_of_errors(legs, located, tmp_path):
    named = write_recording(tmp_path / MARKUP, ("walk", 60), seed=1)
    result = legs(located, named, tmp_path / "absent", tmp_path / "missing", "--report", tmp_path / "diary.html")
    assert result.exit_code == 1
    top, tuesday, wednesday = read_page_text(tmp_path / "diary.html", "Tuesday 3 June 2025", "Wednesday 4 June 2025")
    for expected in ("|3|trips|0:05:00|travelling|", "ada.csv|Tue 3 Jun|Wed 4 Jun|", "|2 files could not be used|"):
        assert expected in top
    for expected in ("Europe/Amsterdam, UTC+02:00|", "|23:59 to 00:00, continues past midnight|", "|100%|0:01:00|"):
        assert expected in tuesday
    for expected in ("|00:00 to 00:01, continued from the day before|", "|100%|0:03:00|", MARKUP):
        assert expected in wednesday
    assert "<img" not in (tmp_path / "diary.html").read_text(encoding="utf-8")


def test_unsure_legs_and_stays_come_first_and_an_assumed_zone_is_named(legs, tmp_path):
    rows = [
        f"a,{60 * index},{60 * index + 60},2025-06-03T08:0{index},2025-06-03T08:0{index + 1},{mode},{confidence}"
        for index, (mode, confidence) in enumerate([("walk", 0.65), ("still", 0.52), ("walk", 0.9), ("", 0)])
    ]
    (tmp_path / "a.csv").write_text(
        "\n".join(["recording,start_s,end_s,started_at,finished_at,mode,confidence", *rows])
    )
    legs(tmp_path / "a.csv", "--report", tmp_path / "diary.html")
    _, unsure, day = read_page_text(tmp_path / "diary.html", "Least sure legs", "Tuesday 3 June 2025")
    assert [text for text in unsure.split("|") if "sure" in text] == ["52% sure", "65% sure"]
    assert "(assumed: the file names no time zone)" in day
    assert "|52% sure|" in day


@pytest.mark.parametrize(("mode", "expected_hours"), [("still", [2, 25, 24, 1]), ("unknown", [2, 1])])
def test_legs_are_split_at_local_midnight(mode, expected_hours):
    started_at = datetime(2025, 10, 25, 22, tzinfo=AMSTERDAM)
    leg = Leg("a", None, 0, 52 * 3600, started_at, started_at + timedelta(hours=51), mode, mode, 1)
    assert [day.slices[0].leg.duration_s / 3600 for day in split_days([leg])] == expected_hours


def test_a_clock_that_jumps_by_decades_makes_two_days(legs, tmp_path):
    path = write_recording(tmp_path / "a.csv", ("walk", 60), (None, 10**9), ("walk", 60), moment=EVENING)
    result = legs(path, "--format", "csv", "--report", tmp_path / "diary.html")
    assert [line.split(",")[6] for line in result.stdout.splitlines()[1:]] == ["walk", "unknown", "walk"]
    assert (tmp_path / "diary.html").read_text(encoding="utf-8").count('<section id="day-') == 2


@pytest.mark.system
def test_legs_are_corrected_with_the_keyboard_at_phone_width(legs, located, threshold_model, tmp_path):
    from train.data.load import DataChoice, load_windows

    other = write_recording(tmp_path / f"=a,{MARKUP * 2}.csv", ("walk", 60), seed=1)
    assert legs(located, other, "--map", "--report", tmp_path / "diary.html").exit_code == 0
    with launch_chromium() as browser:
        page = browser.new_context(viewport={"width": 360, "height": 780}, color_scheme="dark").new_page()
        page.set_default_timeout(120_000)
        urls, errors = [], []
        page.on("request", lambda request: urls.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((tmp_path / "diary.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.locator(".map").count() == 2

        page.get_by_role("link", name="Wed 4 Jun").press("Enter")
        page.keyboard.press("Tab")  # the walk that began the day before
        page.keyboard.type("bus")
        page.reload()
        assert page.inner_text("#status") == "1 unsaved"
        assert [select.input_value() for select in page.locator('[data-leg="1"] select').all()] == ["bus", "bus"]
        with page.expect_download() as download:
            page.get_by_role("button", name="Save").press("Enter")
        download.value.save_as(tmp_path / "corrected.csv")
        assert page.inner_text("#status") == "1 saved"

        page.emulate_media(media="print")
        style = "(name) => getComputedStyle(document.querySelector('.ribbon span'))[name]"
        assert page.evaluate(style, "printColorAdjust") == "exact"
        assert (errors, {url.partition("#")[0] for url in urls}) == ([], {(tmp_path / "diary.html").as_uri()})

    corrected = find_legs(tmp_path / "corrected.csv", threshold_model, jobs=1)
    assert [leg.mode for leg in corrected] == ["still", "bus", "still", "walk", "walk"]
    assert (corrected[1].co2_kg, corrected[4].recording) == (pytest.approx(0.2 * 0.10151, rel=0.06), str(other))
    assert set(load_windows(DataChoice(tmp_path / "corrected.csv"), SignalSpec()).labels) == {"still", "bus", "walk"}
