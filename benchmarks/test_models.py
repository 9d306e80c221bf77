"""One window through Keras, the stock exports and ours; and how long each way of converting takes."""

import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import numpy as np
import pytest
from onnxruntime.quantization import quantize_dynamic

from benchmarks.peak_memory import measure_peak_mb
from runtime.model import load_interpreter
from train.backend import start_keras

start_keras()

from benchmarks.stock import STOCK_EXPORTS, run_keras  # noqa: E402
from convert.parity import predict_with_file, simulate_batch  # noqa: E402
from train.checkpoint import BUNDLED_DIR, load_checkpoint  # noqa: E402
from train.scoring.predict import make_keras_predictor, predict_batch  # noqa: E402

OURS = [
    f"{name}{tag}{suffix}" for name in ("tcmh", "tcmh-lite") for suffix in (".tflite", ".onnx") for tag in ("", "-int8")
]
NO_INTEGER = "no-integer/tcmh-int8.tflite"
RUN_FILE = (
    "import sys, numpy; from runtime.model import load_interpreter;"
    "load_interpreter(open(sys.argv[1], 'rb').read())[1](*(numpy.ones(eval(shape), 'f') for shape in sys.argv[2:]))"
)
RUN_KERAS = (
    "import sys, keras, numpy; model = keras.saving.load_model(sys.argv[1]);"
    "model([numpy.ones((1, *tensor.shape[1:]), 'f') for tensor in model.inputs])"
)


@cache
def load_bundled(name):
    """Return the bundled checkpoint `name`, simulated windows for it, and Keras's labels for them."""
    checkpoint = load_checkpoint(BUNDLED_DIR / f"{name}.keras")
    batch = simulate_batch(checkpoint.spec.signal, 64, seed=2)
    return checkpoint, batch, predict_batch(make_keras_predictor(checkpoint.model), batch).argmax(axis=1)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("exports")


@pytest.fixture(scope="module")
def write_stock(directory):
    """Return a function that writes the stock export `name` once, and returns its duration in seconds."""

    @cache
    def write(name):
        started_s = time.perf_counter()
        (directory / name).write_bytes(STOCK_EXPORTS[name](BUNDLED_DIR / "tcmh.keras"))
        return time.perf_counter() - started_s

    return write


def run_convert(name, directory, *options):
    command = [sys.executable, "-m", "convert", name, "--int8", *options, "--out", directory]
    subprocess.run(command, check=True, capture_output=True)


def time_windows(benchmark, predict, batch, rounds):
    # Every sensor present, so that nothing could be skipped.
    benchmark.pedantic(predict, (batch.window[1], np.ones_like(batch.present[1])), rounds=rounds, warmup_rounds=5)
    p50_ms, p99_ms = 1000 * np.percentile(benchmark.stats.stats.data, [50, 99])
    benchmark.extra_info |= {"p50 ms": f"{p50_ms:.3g}", "p99 ms": f"{p99_ms:.3g}"}


@pytest.mark.benchmark(group="conversion")
def test_convert_with_verification(benchmark, directory, write_stock):
    """Our time is of a whole process. The stock total excludes imports and verification."""
    benchmark.pedantic(run_convert, ("tcmh", directory), rounds=1)
    stock_s = sum(write_stock(name) for name in STOCK_EXPORTS)
    started_s = time.perf_counter()
    quantize_dynamic(str(directory / "stock ONNX, float"), str(directory / "stock ONNX, int8"))
    stock_s += time.perf_counter() - started_s
    benchmark.extra_info |= {"ours s": f"{benchmark.stats.stats.mean:.1f}", "stock s": f"{stock_s:.1f}"}


@pytest.mark.benchmark(group="one window")
def test_keras(benchmark, monkeypatch):
    # In a process with TensorFlow's own settings: ours turn oneDNN on, which is very slow for a batch of one.
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS", raising=False)
    (_, batch, _), path = load_bundled("tcmh"), BUNDLED_DIR / "tcmh.keras"
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        time_windows(benchmark, lambda *inputs: pool.submit(run_keras, path, *inputs).result(), batch, 100)
    benchmark.extra_info |= {
        "KB": path.stat().st_size // 1000,
        "peak MB": measure_peak_mb([sys.executable, "-c", RUN_KERAS, path]),
    }


@pytest.mark.benchmark(group="one window")
@pytest.mark.parametrize("name", [*STOCK_EXPORTS, *OURS, NO_INTEGER])
def test_file(benchmark, directory, write_stock, name):
    model_name, path = "tcmh-lite" if name.startswith("tcmh-lite") else "tcmh", directory / name
    if name in STOCK_EXPORTS:
        write_stock(name)
    elif name == NO_INTEGER:
        run_convert(model_name, path.parent, "--no-integer")
    elif not path.exists():
        run_convert(model_name, directory)
    _, batch, keras_labels = load_bundled(model_name)
    rounds = 5000 if model_name == "tcmh-lite" else 200
    time_windows(benchmark, load_interpreter(path.read_bytes())[1], batch, rounds)
    agreement = np.mean(predict_with_file(path.read_bytes(), batch).argmax(axis=1) == keras_labels)
    benchmark.extra_info |= {
        "KB": path.stat().st_size // 1000,
        "peak MB": measure_peak_mb(
            [sys.executable, "-c", RUN_FILE, path, batch.window[0].shape, batch.present[0].shape]
        ),
        "agreement, 64 simulated": f"{agreement:.0%}",
    }
