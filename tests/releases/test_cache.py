import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from tests.releases.layouts import simulate_labelled_trip, write_day
from tests.releases.reading import get_labels, get_values, load_path
from train.data.releases import load as release_load

KILLED_IN_THE_SECOND_PART = """
import os, sys
from pathlib import Path
from tests.releases.reading import load_path
synced = []
os.fsync = lambda _: os._exit(9) if len(synced) == 2 else synced.append(True)
load_path(Path(sys.argv[1]))
"""


@pytest.fixture
def release(tmp_path):
    for day, mode in enumerate(["walk", "run", "car"]):
        write_day(tmp_path / f"User1/0{day}0617", *simulate_labelled_trip([(mode, 10)]))
    return tmp_path


@pytest.fixture
def parsed(monkeypatch):
    """Return the list to which each parsed day is appended."""
    days, parse = [], release_load._PARSER_BY_LAYOUT["days"]
    monkeypatch.setitem(
        release_load._PARSER_BY_LAYOUT, "days", lambda part, *rest: days.append(part.group) or parse(part, *rest)
    )
    return days


def get_cache_file(name):
    (path,) = Path(os.environ["TCMH_CACHE"]).glob(f"*/{name}")
    return path


def test_only_what_changed_is_parsed_again(release, parsed):
    files = set(release.rglob("*"))
    first = load_path(release)
    expected = get_values(first)
    assert_array_equal(get_values(load_path(release)), expected)
    assert len(parsed) == 3
    write_day(release / "User1/010617", *simulate_labelled_trip([("bus", 10)]))
    assert get_labels(load_path(release)) == ["walk", "walk", "bus", "bus", "car", "car"]
    assert parsed[3:] == ["user1/010617"]
    assert_array_equal(get_values(first), expected)  # a run in progress keeps its windows
    assert set(release.rglob("*")) == files


def test_stale_windows_do_not_accumulate(release):
    first = load_path(release)
    expected, size = get_values(first), get_cache_file("windows.f32").stat().st_size
    for time_s in range(4):
        for path in release.rglob("Label.txt"):
            os.utime(path, (time_s, time_s))
        assert_array_equal(get_values(load_path(release)), expected)
    assert get_cache_file("windows.f32").stat().st_size == size
    assert_array_equal(get_values(first), expected)


def test_a_kill_loses_only_the_current_part(release, parsed, monkeypatch, tmp_path_factory):
    command = [sys.executable, "-c", KILLED_IN_THE_SECOND_PART, release]
    assert subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True).returncode == 9
    resumed = load_path(release)
    assert parsed == ["user1/010617", "user1/020617"]
    monkeypatch.setenv("TCMH_CACHE", str(tmp_path_factory.mktemp("fresh")))
    assert_array_equal(get_values(resumed), get_values(load_path(release)))


def test_two_runs_at_once_parse_once(release, parsed):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(load_path, [release] * 2)
    assert len(parsed) == 3
    assert_array_equal(get_values(first), get_values(second))


def test_a_damaged_cache_is_rebuilt(release):
    expected = get_values(load_path(release))
    os.truncate(get_cache_file("windows.f32"), 1000)
    assert_array_equal(get_values(load_path(release)), expected)
    for content in ("", "no archive", "PK\x03\x04 truncated"):
        next(Path(os.environ["TCMH_CACHE"]).glob("*/*.npz")).write_text(content)
        assert_array_equal(get_values(load_path(release)), expected)
