"""Reading recordings, and `classify` from process start to exit."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

from benchmarks.peak_memory import measure_peak_mb
from runtime import Recording, Samples
from runtime.readers import read_recording
from runtime.simulate import save_npz, simulate_trip
from tests.readers import synthetic_exports as apps

pytestmark = pytest.mark.usefixtures("cached_bytecode")
FOUR_SENSORS = ("accelerometer", "gyroscope", "magnetometer", "pressure")
CLASSIFY = [sys.executable, "-m", "runtime", "classify"]
IMPORTS_ALONE = [sys.executable, "-c", "import numpy, ai_edge_litert.interpreter"]


def make_trip(minutes):
    """Return four sensors at 100 Hz, repeating one simulated minute."""
    minute = simulate_trip([("walk", 20), ("car", 40)], sensors=FOUR_SENSORS)
    time_s = np.arange(6000 * minutes) / 100
    return Recording({name: Samples(time_s, np.tile(s.values, (minutes, 1))) for name, s in minute.sensors.items()})


def write_phyphox_export(directory, minutes):
    """Write `minutes` to `directory` and return it. One formatted minute is reused, as ten hours would be slow."""
    apps.write_phyphox(directory, make_trip(1))
    files = {}
    for path in directory.glob("*.csv"):
        header, *lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
        path.write_text(header, encoding="utf-8")
        files[path] = "".join("%s," + line.partition(",")[2] for line in lines)
    for minute in range(minutes):
        times = tuple(
            f"{index / 100:.9E}".replace("E+0", "E").replace("E-0", "E-")
            for index in range(6000 * minute, 6000 * (minute + 1))
        )
        for path, template in files.items():
            with path.open("a", encoding="utf-8") as file:
                file.write(template % times)
    return directory


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """Yield a function that returns a cached phyphox directory of the given minutes."""
    made = {}

    def get_export(minutes):
        if minutes not in made:
            made[minutes] = write_phyphox_export(tmp_path_factory.mktemp("phyphox"), minutes)
        return made[minutes]

    yield get_export
    for path in (path for directory in made.values() for path in directory.glob("*.csv")):
        path.unlink()  # ten hours take 600 MB, and pytest keeps its directories


@pytest.mark.benchmark(group="read an hour of phyphox")
@pytest.mark.parametrize("reader", ["tcmh", "pandas.read_csv"])
def test_read_phyphox(benchmark, exports, reader):
    directory = exports(60)
    if reader == "tcmh":
        tables = benchmark.pedantic(read_recording, [directory], rounds=5).sensors.values()
        assert [len(samples.time_s) for samples in tables] == [360_000] * 4
    else:
        tables = benchmark.pedantic(lambda: [pd.read_csv(path) for path in directory.glob("*.csv")], rounds=5)
        assert [len(table) for table in tables] == [360_000] * 4


@pytest.mark.benchmark(group="read ten minutes of our own format")
@pytest.mark.parametrize("read", [read_recording, partial(pd.read_csv, skiprows=1)], ids=["tcmh", "pandas.read_csv"])
def test_read_native(benchmark, tmp_path, read):
    benchmark.pedantic(
        read, [apps.write_lines(tmp_path / "trip.csv", apps.format_native_lines(make_trip(10)))], rounds=5
    )


@pytest.mark.benchmark(group="process start to exit, on a minute's recording")
@pytest.mark.parametrize("what", ["classify", "import numpy and the interpreter"])
def test_start_up(benchmark, exports, what):
    command = [*CLASSIFY, exports(1)] if what == "classify" else IMPORTS_ALONE
    benchmark.pedantic(subprocess.run, [command], {"check": True, "capture_output": True}, rounds=10, warmup_rounds=1)
    benchmark.extra_info["peak_mb"] = measure_peak_mb(command)


@pytest.mark.benchmark(group="classify a phyphox export")
@pytest.mark.parametrize("minutes", [1, 60, 600])
def test_classify_by_length(benchmark, exports, minutes):
    command = [*CLASSIFY, exports(minutes)]
    benchmark.extra_info["peak_mb"] = benchmark.pedantic(measure_peak_mb, [command], rounds=1 if minutes > 60 else 3)


@pytest.mark.benchmark(group="classify 24 hours of plain CSV")
def test_classify_a_day(benchmark, tmp_path):
    """Three sensors at 50 Hz."""
    sensors = make_trip(1).sensors
    units = {"accelerometer": "m/s^2", "gyroscope": "rad/s", "magnetometer": "uT"}
    rows = np.hstack([sensors[name].values[::2] for name in units])
    minute = "".join("%.2f," + ",".join(f"{value:.4f}" for value in row) + "\n" for row in rows)
    path = tmp_path / "day.csv"
    with path.open("w") as file:
        print("time (s)", *(f"{name}_{axis} ({units[name]})" for name in units for axis in "xyz"), sep=",", file=file)
        for index in range(24 * 60):
            file.write(minute % tuple((60 * index + np.arange(len(rows)) / 50).tolist()))
    benchmark.extra_info["peak_mb"] = benchmark.pedantic(measure_peak_mb, [[*CLASSIFY, path]], rounds=1)
    path.unlink()  # it takes 340 MB, and pytest keeps its directories
    assert benchmark.extra_info["peak_mb"] < 250


@pytest.mark.benchmark(group="classify 500 minutes of .npz")
@pytest.mark.parametrize("file_count", [1, 500])
def test_classify_many_files(benchmark, tmp_path, file_count):
    sensors = make_trip(500 // file_count).sensors
    paths = [tmp_path / f"{index}.npz" for index in range(file_count)]
    for index, path in enumerate(paths):  # copies of one recording would count once
        save_npz(Recording({name: Samples(s.time_s, s.values + 1e-4 * index) for name, s in sensors.items()}), path)
    benchmark.extra_info["peak_mb"] = benchmark.pedantic(measure_peak_mb, [[*CLASSIFY, *paths]], rounds=2)
