"""The windows that `doctor` and the app's self-test run, with a model file's output for them."""

from dataclasses import replace

import numpy as np

from convert.parity import predict_with_file
from runtime.model import Loader
from runtime.sensors import AXIS_COUNTS
from runtime.spec import GoldenCase, SignalSpec
from train.data.window_set import Batch

_AT_REST = {"accelerometer": (0, 0, 9.81), "magnetometer": (0, 20, -44), "pressure": (1013,)}
# They resemble rest, a train, a walk and a run, so that a model with a constant output cannot pass.
_FREQUENCIES_HZ = (11.0, 1.3, 1.9, 2.8)
_ACCELERATIONS = (0.01, 0.15, 2.5, 12.0)
_AMPLITUDES = {
    "gyroscope": (0.001, 0.01, 1.0, 3.0),
    "magnetometer": (0.1, 4.0, 5.0, 8.0),
    "pressure": (0.001, 0.01, 0.005, 0.005),
}


def compute_golden_cases(content: bytes, signal: SignalSpec, load: Loader) -> tuple[GoldenCase, ...]:
    """Return the test cases for `signal`, with the probabilities that the model file `content` gives."""
    offsets = tuple(
        float(value) for sensor in signal.sensors for value in _AT_REST.get(sensor, [0] * AXIS_COUNTS[sensor])
    )
    by_channel = [
        _AMPLITUDES.get(sensor, _ACCELERATIONS) for sensor in signal.sensors for _ in range(AXIS_COUNTS[sensor])
    ]
    cases = [
        GoldenCase(offsets, amplitudes, frequency_hz)
        for amplitudes, frequency_hz in zip(zip(*by_channel, strict=True), _FREQUENCIES_HZ, strict=True)
    ]
    present = np.ones((len(cases), len(signal.sensors)), np.float32)
    outputs = predict_with_file(content, Batch(np.array([case.make_window(signal) for case in cases]), present), load)
    return tuple(
        replace(case, probabilities=tuple(round(probability, 6) for probability in output))
        for case, output in zip(cases, outputs.tolist(), strict=True)
    )
