"""Parsing SHL and HTC into the window cache, beside pandas.read_csv on the same files.

TCMH_BENCH_LARGE=1 adds 30 hours of SHL, which needs 3 GB of disk.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from runtime.spec import SignalSpec
from tests.releases import layouts
from train.data.load import DataChoice, load_windows

SIGNAL = SignalSpec(sensors=("linear_acceleration", "gyroscope", "magnetometer", "pressure"))
LARGE = pytest.mark.skipif(not os.environ.get("TCMH_BENCH_LARGE"), reason="set TCMH_BENCH_LARGE=1")
SIZES = [("days", 3), pytest.param(("days", 30), marks=LARGE), ("frames", 3), ("htc", 3)]
MINUTE = [("walk", 20), ("car", 40)]
# Mapped files count towards a process's resident size, but are reclaimable, so only RssAnon is sampled.
PEAK_PRIVATE_MB = """
import re, sys, threading
from pathlib import Path
from runtime.spec import SignalSpec
from train.data.load import DataChoice, load_windows
loading = threading.Thread(target=load_windows, args=(DataChoice(Path(sys.argv[1])), SignalSpec()))
loading.start()
peak_kb = 0
while loading.is_alive():
    peak_kb = max(peak_kb, int(re.search(r"RssAnon:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]))
    loading.join(0.02)
print(peak_kb // 1024)
"""


def repeat_with_times(path, separator, minutes, first_time, step):
    """Repeat the one-minute file at `path` `minutes` times, adding `step` to its time column for each copy."""
    times, rests = zip(*(line.split(separator, 1) for line in path.read_text().splitlines(keepends=True)), strict=True)
    template = "".join(f"%d{separator}{rest}" for rest in rests)
    offsets = np.array(times, float).astype(np.int64) - int(float(times[0]))
    with path.open("w") as file:
        for minute in range(minutes):
            file.write(template % tuple((first_time + minute * step + offsets).tolist()))


def generate_release(root, layout, hours):
    if layout == "days":
        for day in range(hours // 3):
            directory = root / f"User1/{day + 1:02}0617"
            layouts.write_day(directory, *layouts.simulate_labelled_trip(MINUTE, day))
            for path in directory.iterdir():
                repeat_with_times(path, " ", 180, layouts.EPOCH_MS + day * 86_400_000, 60_000)
    elif layout == "frames":
        layouts.write_frames(root / "train/Hips", *layouts.simulate_labelled_trip(MINUTE))
        for path in root.rglob("*.txt"):
            path.write_text(path.read_text() * 60 * hours)
    else:
        for hour in range(hours):
            layouts.write_htc(root / f"walk/{hour}.txt", layouts.make_htc_samples("walk", 60, hour))
            repeat_with_times(root / f"walk/{hour}.txt", "\t", 60, 10**12, 60 * 10**9)


@pytest.fixture(scope="module", params=SIZES, ids=lambda size: f"{size[0]}-{size[1]}h")
def release(request, tmp_path_factory):
    layout, hours = request.param
    root = tmp_path_factory.mktemp(layout)
    generate_release(root, layout, hours)
    yield root, layout, hours
    shutil.rmtree(root)  # pytest keeps its directories


@pytest.fixture
def clear_cache(tmp_path, monkeypatch):
    """Yield a function that deletes the cache directory."""
    monkeypatch.setenv("TCMH_CACHE", str(tmp_path / "cache"))

    def clear():
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)

    yield clear
    clear()


@pytest.mark.parametrize("reader", ["tcmh", "pandas.read_csv"])
def test_ingest(benchmark, release, clear_cache, reader):
    """tcmh also builds the windows and writes them to disk; pandas only parses."""
    root, layout, hours = release
    benchmark.group = f"ingest {hours} hours, {layout}"
    cpu_times_s = []

    def ingest():
        started_s = time.process_time()
        if reader == "tcmh":
            assert len(load_windows(DataChoice(root), SIGNAL)) >= 719 * hours
        else:
            for path in root.rglob("*.txt"):
                pd.read_csv(path, sep="\t" if layout == "htc" else " ", header=None)
        cpu_times_s.append(time.process_time() - started_s)

    benchmark.pedantic(ingest, setup=clear_cache, rounds=3 if hours == 3 else 1)
    benchmark.extra_info["cpu_s"] = round(min(cpu_times_s), 2)
    if reader == "tcmh" and sys.platform == "linux":
        clear_cache()
        command = [sys.executable, "-c", PEAK_PRIVATE_MB, root]
        benchmark.extra_info["private_mb"] = int(subprocess.check_output(command, cwd=Path(__file__).parents[1]))


def test_open_the_cache(benchmark, release, clear_cache):
    root, layout, hours = release
    benchmark.group = f"ingest {hours} hours, {layout}"
    benchmark.pedantic(load_windows, [DataChoice(root), SIGNAL], rounds=5, warmup_rounds=1)
