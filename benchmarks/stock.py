"""The stock converters' exports of a checkpoint, which are the baseline for ours.

python -m benchmarks.stock CHECKPOINT FILE...

This times each exported FILE beside the stock TFLite exports of CHECKPOINT, which are faster than the ONNX one.
"""

import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from runtime.model import load_interpreter
from train.backend import start_keras


@cache
def _load_function(path: Path) -> Any:
    import keras

    from convert.stock import make_single_window_function

    return make_single_window_function(keras.saving.load_model(path))


def run_keras(path: Path, window: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Return the output of the Keras model at `path` for one window, through a `tf.function`."""
    return _load_function(path)(window[None], present[None]).numpy()


def export_stock_tflite(path: Path, quantize: bool = False) -> bytes:
    """Return the float export of `path`, or with `quantize` the dynamic-range one. Full int8 cannot be loaded."""
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    frozen = convert_variables_to_constants_v2(_load_function(path).get_concrete_function())
    converter = tf.lite.TFLiteConverter.from_concrete_functions([frozen])
    converter.optimizations = [tf.lite.Optimize.DEFAULT] if quantize else []
    return converter.convert()


def export_stock_onnx(path: Path) -> bytes:
    """Return tf2onnx's float export of the Keras model at `path`."""
    import tf2onnx

    function = _load_function(path)
    return tf2onnx.convert.from_function(function, function.input_signature, opset=17)[0].SerializeToString()


STOCK_EXPORTS = {
    "stock TFLite, float": export_stock_tflite,
    "stock TFLite, dynamic range": lambda path: export_stock_tflite(path, quantize=True),
    "stock ONNX, float": export_stock_onnx,
}


def main(checkpoint_path: Path, *file_paths: Path) -> None:
    start_keras()
    from convert.latency import measure_latencies_ms
    from convert.parity import simulate_batch
    from runtime import Model
    from train.scoring.tables import print_table

    stock = {name: export(checkpoint_path) for name, export in STOCK_EXPORTS.items() if "TFLite" in name}
    contents = stock | {str(path): path.read_bytes() for path in file_paths}
    batch = simulate_batch(Model(file_paths[0]).spec.signal, 2, seed=0)
    predictors = [load_interpreter(content)[1] for content in contents.values()]
    latencies_ms = measure_latencies_ms(predictors, batch.window[1], np.ones_like(batch.present[1]))
    stock_ms = min(latencies_ms[: len(stock)])
    rows = ([name, f"{ms:.3g}", f"{stock_ms / ms:.2f}"] for name, ms in zip(contents, latencies_ms, strict=True))
    print_table(["file", "ms", "times faster than the fastest stock export"], rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
