"""Probabilities for a set of windows, from a Keras model or an exported file."""

from collections.abc import Callable
from typing import Any

import numpy as np

from runtime.model import Predict
from train.data.window_set import Batch, WindowSet
from train.progress import track_progress

PredictBatch = Callable[[Batch], np.ndarray]
_BATCH_SIZE = 16  # TCMH's attention scores for more would not fit the processor's cache


def make_keras_predictor(model: Any) -> PredictBatch:
    return lambda batch: model.predict_on_batch(list(batch))


def make_interpreter_predictor(predict: Predict) -> PredictBatch:
    return lambda batch: np.array([predict(window, present) for window, present in zip(*batch, strict=True)])


def predict_windows(
    predict: PredictBatch,
    windows: WindowSet,
    sensors: tuple[str, ...],
    description: str | None = None,
    batch_size: int = _BATCH_SIZE,
) -> np.ndarray:
    """Return the (windows, labels) probabilities of `windows`. With a `description`, a terminal shows progress."""
    return _predict_in_batches(
        lambda indices: predict(windows.batch(indices, sensors)), len(windows), description, batch_size
    )


def predict_batch(predict: PredictBatch, batch: Batch, description: str | None = None) -> np.ndarray:
    def predict_part(indices: np.ndarray) -> np.ndarray:
        return predict(Batch(batch.window[indices], batch.present[indices]))

    return _predict_in_batches(predict_part, len(batch.window), description, _BATCH_SIZE)


def _predict_in_batches(
    predict: Callable[[np.ndarray], np.ndarray], count: int, description: str | None, batch_size: int
) -> np.ndarray:
    firsts = range(0, count, batch_size)
    # The last part repeats a window to keep its size, which avoids a second compilation.
    parts = [
        predict(np.minimum(np.arange(first, first + batch_size), count - 1))
        for first in (track_progress(firsts, description) if description else firsts)
    ]
    return np.concatenate(parts)[:count]
