"""`Recognizer.push` for a minute of four sensors at 100 Hz, with the model's own time excluded."""

import numpy as np
import pytest

from runtime import Model, Recognizer
from runtime.simulate import simulate_trip

TRIP = simulate_trip([("walk", 60)], sensors=("accelerometer", "gyroscope", "magnetometer", "pressure"))
SAMPLE_COUNT = 4 * 6000


def list_push_calls(batch_size):
    sensors = [(name, time_s, values.astype(np.float64)) for name, (time_s, values) in TRIP.sensors.items()]
    if batch_size == 1:
        return [(name, time_s.item(row), values[row]) for row in range(6000) for name, time_s, values in sensors]
    parts = [slice(first, first + batch_size) for first in range(0, 6000, batch_size)]
    return [(name, time_s[part], values[part]) for part in parts for name, time_s, values in sensors]


def benchmark_per_sample(benchmark, function):
    benchmark(function)
    benchmark.extra_info["ns a sample"] = round(1e9 * benchmark.stats.stats.median / SAMPLE_COUNT)


@pytest.mark.benchmark(group="push")
def test_numpy_row_assignment(benchmark):
    rows, row = np.zeros((SAMPLE_COUNT, 3)), np.ones(3)

    def assign():
        for index in range(SAMPLE_COUNT):
            rows[index] = row

    benchmark_per_sample(benchmark, assign)


@pytest.mark.benchmark(group="push")
@pytest.mark.parametrize("hop_s", [5, 1], ids="hop {} s".format)
@pytest.mark.parametrize("batch_size", [1, 100], ids="{} a call".format)
def test_push(benchmark, batch_size, hop_s):
    model, calls = Model(), list_push_calls(batch_size)
    probabilities = np.array(model.spec.golden[0].probabilities, np.float32)
    model.predict = lambda window, present: probabilities
    recognizer = Recognizer(model, hop_s)

    def stream():
        push = recognizer.push
        for sensor, time_s, values in calls:
            push(sensor, time_s, values)
        recognizer.flush()

    benchmark_per_sample(benchmark, stream)
