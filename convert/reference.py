"""The windows for calibration and for the parity check, with the Keras model's output for the latter."""

import numpy as np

from convert.parity import FULL_WINDOW_COUNT, Reference, simulate_batch
from runtime.errors import InputError
from runtime.spec import ModelSpec
from train.backend import disable_tensor_float32
from train.checkpoint import Checkpoint
from train.data.load import DataChoice, load_windows_for
from train.data.window_set import Batch
from train.scoring.predict import make_keras_predictor, predict_batch

_SIMULATED_WINDOW_COUNT = 128
_CALIBRATION_WINDOW_COUNT = 128


def simulate_calibration(spec: ModelSpec) -> Batch:
    """Return simulated calibration windows for `spec`. They differ from those of the parity check."""
    return simulate_batch(spec.signal, _CALIBRATION_WINDOW_COUNT, 2, spec.required_sensors)


def load_reference(checkpoint: Checkpoint, data: DataChoice | None, int8: bool) -> tuple[Reference, Batch | None]:
    """Return the parity reference, and the calibration windows of `data` if `int8` needs any. The two are disjoint."""
    spec = checkpoint.spec
    true_labels, calibration = None, None
    if data is None:
        batch = simulate_batch(spec.signal, _SIMULATED_WINDOW_COUNT, 0, spec.required_sensors)
        description = f"{len(batch.window)} simulated windows, from rest to a sprint (--data uses real ones)"
    else:
        windows = load_windows_for(spec, data)
        if int8 and len(windows) > 1:
            reserved = windows.sample(min(_CALIBRATION_WINDOW_COUNT, len(windows) // 2), seed=1)
            calibration = reserved.batch(slice(None), spec.signal.sensors)
            windows = windows.subset(~np.isin(windows.row, reserved.row))
        windows = windows.sample(FULL_WINDOW_COUNT, seed=0)
        batch, true_labels = windows.batch(slice(None), spec.signal.sensors), windows.label
        description = f"{len(windows):,} real windows from {data.path}"
    with disable_tensor_float32():
        probabilities = predict_batch(make_keras_predictor(checkpoint.model), batch, "Running Keras")
    if not np.isfinite(probabilities).all():
        raise InputError(f"in Keras itself, the model gives NaN or infinity on some of {description}")
    if probabilities.min() < 0 or not np.allclose(probabilities.sum(axis=1), 1, atol=1e-3):
        raise InputError("the model must give probabilities that add up to 1: end it with a softmax")
    return Reference(batch, probabilities, description, true_labels), calibration
