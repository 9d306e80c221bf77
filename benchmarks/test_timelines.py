"""The time to plan 200 and 2,000 files into timelines, and `legs` on a four-hour CSV beside `pandas.read_csv`.

    pytest benchmarks/test_timelines.py

Planning is linear if ten times the files take ten times as long.
"""

import sys

import numpy as np
import pytest

from benchmarks.peak_memory import measure_peak_mb
from runtime.diary.timelines import plan_timelines
from runtime.readers import ReadOptions
from runtime.readers.native import FIRST_LINE, HEADER
from runtime.simulate import simulate_trip

UNIX_S = 1.75e9
FILE_S = 60
PLAIN_HEADER = "time (s),acc_x (m/s^2),acc_y (m/s^2),acc_z (m/s^2)"
LAYOUTS = {  # the header, each row's prefix, the time from one file's start to the next, and whether they join
    "one phone": (f"{FIRST_LINE}\n# device P\n{HEADER}", "accelerometer,", FILE_S, True),
    "many phones at once": (PLAIN_HEADER, "", 0.1, False),
}


def format_rows(row_format, *columns):
    table = np.column_stack(columns)
    return row_format * len(table) % tuple(table.ravel().tolist())


@pytest.mark.benchmark(group="plan timelines")
@pytest.mark.parametrize("file_count", [200, 2000], ids="{}-files".format)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_plan(benchmark, tmp_path, layout, file_count):
    header, prefix, step_s, is_one_phone = LAYOUTS[layout]
    rng, time_s = np.random.default_rng(0), np.arange(0, FILE_S, 0.05)
    for index in range(file_count):
        values = rng.normal([0, 0, 9.8], 1, (len(time_s), 3))
        rows = format_rows(prefix + "%.2f,%.3f,%.3f,%.3f\n", UNIX_S + step_s * index + time_s, values)
        (tmp_path / f"{index}.csv").write_text(f"{header}\n{rows}")
    plan = benchmark.pedantic(plan_timelines, [[tmp_path], ReadOptions()], rounds=3 if file_count == 200 else 1)
    assert len(plan.timelines) == (1 if is_one_phone else file_count)
    for path in tmp_path.iterdir():
        path.unlink()


@pytest.fixture(scope="module")
def four_hours(tmp_path_factory):
    """A table of three sensors at 100 Hz."""
    path = tmp_path_factory.mktemp("table") / "four-hours.csv"
    units = {"accelerometer": "m/s^2", "gyroscope": "rad/s", "magnetometer": "uT"}
    sensors = simulate_trip([("still", 200), ("walk", 100), ("bus", 300)], 100, list(units)).sensors
    rows = format_rows("%%.2f" + ",%.6f" * 9 + "\n", *(samples.values for samples in sensors.values()))
    with path.open("w") as file:
        file.write(
            ",".join(["time (s)", *(f"{name}_{axis} ({units[name]})" for name in sensors for axis in "xyz")]) + "\n"
        )
        for start_s in range(0, 4 * 3600, 600):
            file.write(rows % tuple((start_s + sensors["accelerometer"].time_s).tolist()))
    yield path
    path.unlink()


@pytest.mark.usefixtures("cached_bytecode")
@pytest.mark.benchmark(group="four hours of CSV, from process start to exit")
@pytest.mark.parametrize("program", ["legs", "pandas.read_csv"])
def test_four_hours(benchmark, four_hours, program):
    arguments = (
        ["-m", "runtime", "legs"] if program == "legs" else ["-c", "import sys, pandas; pandas.read_csv(sys.argv[1])"]
    )
    command = [sys.executable, *arguments, four_hours]
    benchmark.extra_info["peak_mb"] = benchmark.pedantic(measure_peak_mb, [command], rounds=2, warmup_rounds=1)
