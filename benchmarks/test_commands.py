"""`train` and `evaluate` from process start to exit, on ten minutes and on ten hours of recordings."""

import sys

import pytest

from benchmarks.peak_memory import measure_peak_mb
from runtime.model import Model
from train.backend import start_keras

pytestmark = pytest.mark.usefixtures("cached_bytecode")
TRAIN = [sys.executable, "-m", "train"]
MODES = ("still", "walk", "run", "bike", "car")
CASES = {
    "train tcmh-lite": ["--model", "tcmh-lite", "--out", "model.keras"],
    "fine-tune tcmh-lite": ["--from", "tcmh-lite", "--out", "model.keras"],
    "evaluate tcmh-lite": ["evaluate", "tcmh-lite"],
    "evaluate tcmh-lite-int8.tflite": ["evaluate", Model("tcmh-lite").path],
}


@pytest.fixture(scope="module", params=[10, 600], ids="{} minutes".format)
def data(request, tmp_path_factory):
    start_keras()  # before anything imports Keras, or the other benchmarks would lose its settings
    from tests.train.tiny import write_trips

    trip_count = 4 if request.param == 10 else 24
    duration_s = 60 * request.param / trip_count / len(MODES)
    return write_trips(tmp_path_factory.mktemp("trips"), dict(zip(MODES, MODES, strict=True)), trip_count, duration_s)


@pytest.mark.benchmark(group="commands")
def test_importing_keras_alone(benchmark):
    """First, since it also fills the bytecode cache."""
    command = [sys.executable, "-c", "import keras"]
    measure_peak_mb(
        [
            sys.executable,
            "-c",
            "import sklearn.cluster, train.__main__, train.fitting.methods",
        ]
    )
    benchmark.extra_info["peak_mb"] = benchmark.pedantic(measure_peak_mb, [command], rounds=2)


@pytest.mark.benchmark(group="commands")
@pytest.mark.parametrize("case", CASES)
def test_command(benchmark, data, case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    benchmark.extra_info["peak_mb"] = benchmark.pedantic(measure_peak_mb, [[*TRAIN, *CASES[case], "--data", data]])
