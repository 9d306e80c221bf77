"""The Java core on an hour of four sensors at 100 Hz, without the model, beside the Python runtime that it mirrors."""

import numpy as np
import pytest

from runtime.sensors import SENSORS
from runtime.simulate import MOTIONS, simulate_trip
from runtime.spec import ModelSpec, SignalSpec
from runtime.windowing.windower import Windower
from tests.android.jvm import start_replay_process
from tests.android.traces import save_spec, save_trace, to_trace

pytestmark = [pytest.mark.system, pytest.mark.parametrize("hop_s", [1, 5])]

SPEC = ModelSpec("the paper's sensors", tuple(MOTIONS), SignalSpec(SENSORS[1:]))
BUDGET_S = 0.2


@pytest.fixture(scope="module")
def hour_recording():
    recording = simulate_trip([("walk", 3600)], sensors=SPEC.signal.sensors)
    rng = np.random.default_rng(0)
    for time_s, _ in recording.sensors.values():
        time_s += rng.uniform(-0.002, 0.002, len(time_s))
    return recording


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    with start_replay_process(tmp_path_factory.mktemp("replay")) as send_command:
        yield send_command


def test_java_core_sample_by_sample(benchmark, java, hour_recording, hop_s, tmp_path):
    benchmark.group = f"an hour of four sensors without the model, hop {hop_s} s"
    request = {"model": save_spec(SPEC, tmp_path), "script": np.eye(len(SPEC.labels)).tolist(), "hop_s": hop_s}
    java(
        "measure", trace=save_trace(to_trace(hour_recording, batch_s=1), tmp_path), **request
    )  # loads the trace for later rounds
    replies = []
    benchmark.pedantic(lambda: replies.append(java("measure", **request)), rounds=15, warmup_rounds=3)
    reply = min(replies, key=lambda reply: reply["cpu_s"])
    benchmark.extra_info |= reply
    assert reply["samples"] == 4 * 360_000
    assert reply["windows"] >= 3590 // hop_s
    assert benchmark.disabled or reply["cpu_s"] < BUDGET_S  # CPU time, which depends less on load


def test_python_windower_on_whole_arrays(benchmark, hour_recording, hop_s):
    benchmark.group = f"an hour of four sensors without the model, hop {hop_s} s"
    windower = Windower(SPEC.signal, lambda window: None, hop_s)
    benchmark.pedantic(windower.push_recording, [hour_recording], rounds=3)
    assert windower.window_count >= 3590 // hop_s
