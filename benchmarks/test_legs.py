"""`legs` from process start to exit: on 1 and 10 days of rotated files, on 20 and 200 files, and with location.

    pytest benchmarks/test_legs.py

Compare rows of one group: time with size, one core with two, `legs` with `classify`, and location with none.
"""

import resource
import shutil
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from benchmarks.peak_memory import measure_peak_mb
from runtime import Recording
from runtime.readers.native import FIRST_LINE, HEADER, format_clock_line
from runtime.simulate import save_npz, simulate_trip
from tests.classify.diary.fixes import make_fixes, write_gpx

pytestmark = pytest.mark.usefixtures("cached_bytecode")
HOUR = (("still", 1500), ("walk", 300), ("bus", 900), ("walk", 120), ("train", 600), ("walk", 180))
SPEEDS_M_S = {"still": 0, "walk": 1.4, "bus": 8, "train": 25}
START = datetime(2025, 6, 2, tzinfo=UTC)
COMMANDS = {
    "classify": ["classify"],
    "legs, one core": ["legs", "--jobs", "1"],
    "legs, two cores": ["legs", "--jobs", "2"],
}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("legs")
    yield path
    shutil.rmtree(path)


def write_hours(directory, hour_count):
    """Return hourly files of the accelerometer at 25 Hz, as `stream --record` saves them: 1.1 GB for ten days."""
    directory.mkdir(exist_ok=True)
    time_s, values = simulate_trip(HOUR, 25, ["accelerometer"]).sensors["accelerometer"]
    paths = [directory / f"phone_{START + timedelta(hours=hour):%Y%m%d-%H%M%S}.csv" for hour in range(hour_count)]
    for hour, path in enumerate(paths):
        if not path.exists():
            numbers = np.column_stack([time_s + 3600 * hour, values + 1e-4 * hour]).ravel().tolist()
            rows = "accelerometer,%.2f,%.4f,%.4f,%.4f\n" * len(time_s) % tuple(numbers)
            clock_line = format_clock_line(3600.0 * hour, START + timedelta(hours=hour))
            path.write_text(f"{FIRST_LINE}\n{HEADER}\n{clock_line}\n{rows}")
    return paths


def write_study(directory, file_count):
    """Return files of an hour of three sensors at 50 Hz. Their samples differ, or they would count as duplicates."""
    sensors = simulate_trip(HOUR, 50, ["accelerometer", "gyroscope", "magnetometer"]).sensors
    paths = [directory / f"person-{index}.npz" for index in range(file_count)]
    for index, path in enumerate(paths):
        if not path.exists():
            shifted = {
                name: samples._replace(values=samples.values + 1e-4 * index) for name, samples in sensors.items()
            }
            save_npz(Recording(shifted), path)
    return paths


def write_exports(directory, export_count, has_location):
    """Return phyphox exports of an hour of the accelerometer at 100 Hz, and with `has_location` of 1 Hz fixes."""
    time_s, values = simulate_trip(HOUR, 100, ["accelerometer"]).sensors["accelerometer"]
    paths = [directory / f"export-{has_location}-{index}" for index in range(export_count)]
    for index, path in enumerate(paths):
        path.mkdir(exist_ok=True)
        header = "Time (s)," + ",".join(f"Acceleration {axis} (m/s^2)" for axis in "xyz")
        rows = "%.2f,%.4f,%.4f,%.4f\n" * len(time_s) % tuple(np.c_[time_s, values + 1e-3 * index].ravel().tolist())
        (path / "Accelerometer.csv").write_text(f"{header}\n{rows}")
        if has_location:
            header = "Time (s),Latitude (°),Longitude (°),Horizontal Accuracy (m),Velocity (m/s)"
            table = np.column_stack(make_hourly_fixes(1))
            np.savetxt(path / "Location.csv", table, "%.9E", ",", header=header, comments="", encoding="utf-8")
    return paths


def make_hourly_fixes(hour_count):
    return make_fixes(*[(SPEEDS_M_S[mode], duration_s) for mode, duration_s in HOUR] * hour_count, noise_m=3)


def measure_command(benchmark, command, paths, round_count):
    arguments = [sys.executable, "-m", "runtime", *COMMANDS[command], "--format", "csv"]
    measure_peak_mb([*arguments, paths[0]])  # fills the bytecode cache
    before_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    peak = benchmark.pedantic(measure_peak_mb, [[*arguments, *paths]], rounds=round_count)
    cpu_s = (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before_s) / round_count
    benchmark.extra_info.update({"peak_mb of any process": peak, "cpu_s": round(cpu_s, 2)})


@pytest.mark.benchmark(group="legs of one phone")
@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("day_count", [1, 10], ids="{}-days".format)
def test_days(benchmark, directory, day_count, command):
    measure_command(benchmark, command, write_hours(directory / "days", 24 * day_count), 3 if day_count == 1 else 1)


@pytest.mark.benchmark(group="legs of a study")
@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("file_count", [20, 200], ids="{}-files".format)
def test_files(benchmark, directory, file_count, command):
    measure_command(benchmark, command, write_study(directory, file_count), 3 if file_count == 20 else 1)


@pytest.mark.benchmark(group="legs with location")
@pytest.mark.parametrize("has_location", [False, True], ids=["without", "with"])
@pytest.mark.parametrize(("layout", "hour_count"), [("phyphox", 1), ("phyphox", 8), ("gpx", 8)])
def test_location(benchmark, directory, layout, hour_count, has_location):
    if layout == "phyphox":
        paths = write_exports(directory, hour_count, has_location)
    else:
        paths = write_hours(directory / f"gpx-{has_location}", hour_count)
        if has_location:
            write_gpx(paths[0].with_name("track.gpx"), make_hourly_fixes(hour_count), START)
    measure_command(benchmark, "legs, one core", paths, 3)
