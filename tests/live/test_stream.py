"""The stream's event loop, on a fake clock."""

from itertools import pairwise

import numpy as np
import pytest

from runtime import Model, Recognizer
from runtime.live.events import End, Fault, SampleBatch
from runtime.live.outputs import ConsoleOutput
from runtime.live.phone import Settings
from runtime.live.stream import Stream
from tests.live.helpers import simulate_mode, slice_sensors


class CollectingOutput(ConsoleOutput):
    def __init__(self):
        self.predictions, self.messages = [], []

    def write_predictions(self, phone, predictions):
        self.predictions += predictions

    def log_message(self, text):
        self.messages.append(text)


def run_script(*script):
    """Return the output for the events of `script`, in which an integer is that many idle seconds."""
    now_s, console = 0.0, CollectingOutput()

    def generate_events():
        nonlocal now_s
        for entry in script:
            if isinstance(entry, int):
                for _ in range(entry):
                    now_s += 1
                    yield None
            else:
                yield entry

    Stream(Settings(Model()), console, clock=lambda: now_s).run(generate_events())
    modes = ["unknown"] + [prediction.mode for prediction in console.predictions]
    assert [prediction.changed for prediction in console.predictions] == [a != b for a, b in pairwise(modes)]
    return console


def build_script(recording, start_s, stop_s, period_s=1):
    batches = (
        SampleBatch("phone", slice_sensors(recording, at_s, at_s + period_s))
        for at_s in range(start_s, stop_s, period_s)
    )
    return [entry for batch in batches for entry in (batch, period_s)]


def get_start_times_s(console):
    """Return the start of each prediction in `console`, with None for a timeout's `unknown`."""
    return [None if p.window_mode == "unknown" else round(p.start_s) for p in console.predictions]


@pytest.mark.parametrize("period_s", [1, 3, 30])
def test_any_batch_period_gives_the_files_windows(period_s):
    recording = simulate_mode(60)
    console = run_script(*build_script(recording, 0, 60, period_s))
    assert console.predictions == Recognizer(hop_s=1).classify(recording)
    assert not console.messages


def test_a_timeout_gives_unknown_once_and_new_data_restores_the_mode():
    recording = simulate_mode(70)
    console = run_script(*build_script(recording, 0, 7), 50, *build_script(recording, 57, 64))
    assert get_start_times_s(console) == [0, 1, 2, None, 57, 58, 59]
    assert console.predictions[3].mode == "unknown"
    assert console.messages == ["No mode for phone: data has stopped"]


def test_a_missing_accelerometer_gives_unknown_while_other_sensors_continue():
    console = run_script(
        *build_script(simulate_mode(7), 0, 7), *build_script(simulate_mode(30, sensors=["gyroscope"]), 7, 30)
    )
    assert get_start_times_s(console) == [0, 1, 2, None]
    assert "No mode for phone: no acceleration is coming: turn on the accelerometer" in console.messages


def test_a_low_rate_is_logged_once_and_the_stream_continues():
    console = run_script(*build_script(simulate_mode(20, rate_hz=5), 0, 20), *build_script(simulate_mode(30), 20, 30))
    assert sum("logged at 5 Hz" in log_message for log_message in console.messages) == 1
    assert get_start_times_s(console)[-6:] == [20, 21, 22, 23, 24, 25]


def test_a_drop_below_the_minimum_rate_gives_unknown():
    console = run_script(*build_script(simulate_mode(7), 0, 7), *build_script(simulate_mode(40, rate_hz=5), 7, 40))
    assert get_start_times_s(console)[-1] is None
    assert any("too slow or has too many gaps" in log_message for log_message in console.messages)


def test_a_frozen_accelerometer_gives_unknown_and_is_named():
    recording = simulate_mode(40, sensors=["accelerometer"])
    values = recording.sensors["accelerometer"].values
    values[700:] = values[700]
    console = run_script(*build_script(recording, 0, 40))
    assert get_start_times_s(console)[-1] is None
    assert "No mode for phone: acceleration is frozen at one value" in console.messages


def test_a_skipped_sensor_is_logged_once():
    recording = simulate_mode(40)
    recording.sensors["gyroscope"].values[:] = 0
    console = run_script(*build_script(recording, 0, 10), 20, *build_script(recording, 30, 40))
    assert sum(log_message.startswith("phone: gyroscope is left out") for log_message in console.messages) == 1


def test_no_window_spans_the_end_of_a_recording():
    recording = simulate_mode(12)
    assert get_start_times_s(
        run_script(*build_script(recording, 0, 6), End("phone"), *build_script(recording, 6, 12))
    ) == [0, 1, None, 6, 7]


def test_bad_samples_are_counted_and_give_no_nan():
    recording = simulate_mode(20)
    script = build_script(recording, 0, 20)
    script[4].sensors["gyroscope"].values[7] = np.nan
    script[8].sensors["accelerometer"].time_s[0] = 1e12
    script[12].sensors["magnetometer"].time_s[-1] = np.nan
    console = run_script(*script)
    assert get_start_times_s(console) == list(range(16))
    assert np.isfinite([list(prediction.probabilities.values()) for prediction in console.predictions]).all()
    assert console.messages[-1] == "Faults in phone: invalid samples: 2, wild timestamps: 1"


@pytest.mark.parametrize("jump_s", [-3e5, 3e5])
def test_a_clock_jump_inside_a_batch_costs_under_two_windows(jump_s):
    recording = simulate_mode(30)
    script = build_script(recording, 0, 30)
    for samples in recording.sensors.values():
        samples.time_s[1050:] += jump_s  # the batches are views
    after_jump_s = [p.start_s - jump_s for p in run_script(*script).predictions if abs(p.start_s) > 1e5]
    assert after_jump_s == pytest.approx(np.arange(10.5, 25))


def test_a_days_faults_make_few_lines_and_an_exact_total():
    console = run_script(*[Fault("bad lines", "\x1b[2J"), 10] * 8640)
    assert console.messages[0] == r"Bad lines (1 so far): \x1b[2J"
    assert console.messages[-1] == "Faults in the stream: bad lines: 8,640"
    assert len(console.messages) < 40
