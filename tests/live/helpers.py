"""Runs the `stream` command in a subprocess, and builds simulated input for it."""

import json
import queue
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from runtime import Recognizer, Samples
from runtime.simulate import simulate_trip

REPOSITORY_ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "runtime"]
TEST_TIMEOUT_S = 60  # reached only when a test fails


def build_command(raised_timeout):
    """Return the command line, with the constant named by `raised_timeout` set high enough for a loaded machine."""
    if not raised_timeout:
        return COMMAND
    module = raised_timeout.rpartition(".")[0]
    code = f"import runtime.__main__, {module}; assert {raised_timeout}; {raised_timeout} = {TEST_TIMEOUT_S}"
    return [sys.executable, "-c", f"{code}; runtime.__main__.main()"]


def run_stream(*arguments, stdin="", raised_timeout=""):
    command = [*build_command(raised_timeout), "stream", *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, capture_output=True, text=True, cwd=REPOSITORY_ROOT, timeout=TEST_TIMEOUT_S
    )


class RunningStream:
    """A `stream` subprocess whose JSON lines are collected in `windows`."""

    def __init__(self, *arguments, raised_timeout=""):
        command = [*build_command(raised_timeout), "stream", *map(str, arguments), "--format=jsonl"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(command, text=True, cwd=REPOSITORY_ROOT, **pipes)
        self.windows, self.stderr = [], ""
        self._lines = queue.SimpleQueue()
        self._open_pipe_count = 2
        for pipe in (self.process.stdout, self.process.stderr):
            threading.Thread(target=self._read_pipe, args=(pipe,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()

    def write(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()

    def wait_until(self, condition):
        while not condition():
            assert self._open_pipe_count, f"the stream ended early:\n{self.stderr}"
            try:
                pipe, line = self._lines.get(timeout=TEST_TIMEOUT_S)
            except queue.Empty:
                pytest.fail(f"timed out after {len(self.windows)} windows:\n{self.stderr}")
            if not line:
                self._open_pipe_count -= 1
            elif pipe is self.process.stdout:
                self.windows.append(json.loads(line))
            else:
                self.stderr += line

    def wait_for_stderr(self, text):
        self.wait_until(lambda: text in self.stderr)

    def stop(self, signal_number=signal.SIGTERM):
        self.process.send_signal(signal_number)
        self.wait_until(lambda: not self._open_pipe_count)
        assert "Traceback" not in self.stderr
        return self.process.wait()

    def _read_pipe(self, pipe):
        with pipe:
            for line in pipe:
                self._lines.put((pipe, line))
        self._lines.put((pipe, ""))


def poll_until(condition):
    deadline_s = time.monotonic() + TEST_TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline_s, "timed out waiting for `condition`"
        time.sleep(0.05)


def simulate_mode(duration_s=10, mode="walk", **options):
    return simulate_trip([(mode, duration_s)], **options)


def slice_sensors(recording, start_s, stop_s):
    sensors = {}
    for sensor, (time_s, values) in recording.sensors.items():
        selection = slice(*time_s.searchsorted([start_s, stop_s]))
        if selection.stop > selection.start:
            sensors[sensor] = Samples(time_s[selection], values[selection])
    return sensors


def format_json_lines(sensors):
    samples = [
        {"sensor": sensor, "time_s": sample_time_s, "values": sample}
        for sensor, (time_s, values) in sensors.items()
        for sample_time_s, sample in zip(time_s.tolist(), values.tolist(), strict=True)
    ]
    return "".join(json.dumps(sample) + "\n" for sample in sorted(samples, key=lambda sample: sample["time_s"]))


def concatenate_batches(batches):
    """Return the samples of `batches`, concatenated by sensor."""
    parts = {}
    for batch in batches:
        for sensor, samples in batch.sensors.items():
            parts.setdefault(sensor, []).append(samples)
    return {sensor: Samples(*map(np.concatenate, zip(*samples, strict=True))) for sensor, samples in parts.items()}


def assert_same_samples(actual, expected, tolerance=0.0):
    assert actual.keys() == expected.keys()
    for sensor, samples in expected.items():
        np.testing.assert_allclose(actual[sensor].time_s, samples.time_s, rtol=0, atol=tolerance)
        np.testing.assert_allclose(actual[sensor].values, samples.values, rtol=1e-7, atol=tolerance)


def assert_classified_as_file(windows, recording, offset_s=0.0, tolerance=1e-6):
    expected = Recognizer(hop_s=1).classify(recording)
    assert [window["start_s"] - offset_s for window in windows] == pytest.approx(
        [p.start_s for p in expected], abs=1e-5
    )
    for window, prediction in zip(windows, expected, strict=True):
        assert window["probabilities"] == pytest.approx(prediction.probabilities, abs=tolerance)
