"""`stream` on standard input and on a recording, as users run it."""

import json
import os
import platform
import pty
import signal
import subprocess
import threading
import time
from contextlib import suppress

import pytest

from runtime import Recognizer, Samples
from runtime.live.events import SampleBatch
from runtime.live.sources.replay import replay_recording
from runtime.readers import read_recording
from runtime.simulate import save_npz, simulate_trip
from tests.live.helpers import (
    COMMAND,
    REPOSITORY_ROOT,
    RunningStream,
    assert_classified_as_file,
    assert_same_samples,
    concatenate_batches,
    format_json_lines,
    poll_until,
    run_stream,
    simulate_mode,
)

BAD_LINES = [
    "hello",
    "[1, 2]",
    "[" * 5000,
    "x" * 300_000,
    '{"sensor": "compass", "time_s": 1, "values": [1, 2, 3]}',
    '{"sensor": ["gyroscope"], "time_s": 1, "values": [1, 2, 3]}',
    '{"sensor": "gyroscope", "time_s": 1, "values": [1, 2]}',
    '{"sensor": "gyroscope", "time_s": 1, "values": [1, null, 3]}',
    '{"sensor": "gyroscope", "time_s": 1, "values": [1, NaN, 3]}',
    '{"sensor": "gyroscope", "time_s": "soon", "values": [1, 2, 3]}',
    '{"sensor": "gyroscope", "values": [1, 2, 3]}',
]


def parse_windows(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_json_lines_give_the_files_windows_despite_bad_lines():
    recording = simulate_mode(12)
    lines = format_json_lines(recording.sensors).splitlines()
    first = json.loads(lines[0])
    lines[0] = json.dumps({"sensor": " Accelerometer", "time_s": "0", "values": list(map(str, first["values"]))})
    lines[700:700] = [*BAD_LINES, "", " "]
    result = run_stream("-", "--format=jsonl", stdin="\ufeff" + "\r\n".join(lines) + '\n{"sensor": "gyr')
    assert_classified_as_file(parse_windows(result), recording)
    assert "line 701 is not JSON" in result.stderr
    assert f"Faults in the stream: bad lines: {len(BAD_LINES) + 1}\n" in result.stderr


@pytest.mark.parametrize(
    ("time_scale", "value_scale", "duration_s", "cause"),
    [
        (1, 1 / 9.81, 8, "total acceleration is implausible"),
        (1000, 1, 8, "timestamps are implausible"),
        (20, 1, 1, "logged at 5 Hz"),
        (1, 1, 2, "ended before"),
    ],
)
def test_unusable_input_fails_with_its_cause(time_scale, value_scale, duration_s, cause):
    time_s, values = simulate_mode(duration_s).sensors["accelerometer"]
    result = run_stream(
        "-", stdin=format_json_lines({"accelerometer": Samples(time_s * time_scale, values * value_scale)})
    )
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["phyphox"], "the source must be"), (["http://:80"], "address that phyphox shows"), (["-", "--hop=0"], "hop")],
)
def test_a_wrong_argument_is_one_message(arguments, cause):
    result = run_stream(*arguments)
    assert result.returncode == 1
    assert cause in result.stderr and "Traceback" not in result.stderr


def test_an_idle_pipe_times_out_to_unknown():
    with RunningStream("-", "--silence=1") as stream:
        stream.write(format_json_lines(simulate_mode(7).sensors))
        stream.wait_until(lambda: stream.windows and stream.windows[-1]["window_mode"] == "unknown")
    assert stream.windows[-1]["mode"] == "unknown"


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_sigkill_loses_no_recorded_sample_and_other_signals_no_window(tmp_path, signal_number):
    recording, start_s = simulate_mode(7), time.time()
    with RunningStream("-", "--silence=60", f"--record={tmp_path}") as stream:
        stream.write(format_json_lines(recording.sensors))
        poll_until(lambda: sum(path.read_text().count("\n") for path in tmp_path.iterdir()) >= 4 + 5 * 700)
        status = stream.stop(signal_number)
    (path,) = tmp_path.iterdir()
    assert_same_samples(read_recording(path).sensors, recording.sensors)
    assert start_s - 7 < read_recording(path).clock.at(0).timestamp() < time.time()
    assert read_recording(path).device == f"stdin@{platform.node()}"
    if signal_number != signal.SIGKILL:
        assert status == 0
        assert_classified_as_file(stream.windows, recording)


def test_replay_gives_the_files_windows_and_events(tmp_path):
    recording = simulate_trip([("still", 20), ("run", 30)])
    save_npz(recording, tmp_path / "trip.npz")
    arguments = tmp_path / "trip.npz", "--speed=inf", "--format=jsonl"
    assert_classified_as_file(parse_windows(run_stream(*arguments)), recording)
    changes = [(p.start_s, p.mode) for p in Recognizer(hop_s=1).classify(recording) if p.changed]
    assert changes
    assert [(event["start_s"], event["mode"]) for event in parse_windows(run_stream(*arguments, "--events"))] == changes


def test_a_recording_without_a_window_is_rejected_before_replay(tmp_path):
    save_npz(simulate_mode(3600, rate_hz=2), tmp_path / "slow.npz")
    result = run_stream(tmp_path / "slow.npz")
    assert result.returncode == 1 and "slow.npz: acceleration was logged at 2 Hz" in result.stderr


def test_replay_follows_the_timestamps_and_caps_the_wait_at_a_clock_jump():
    recording = simulate_mode(10)
    for samples in recording.sensors.values():
        samples.time_s[500:] += 1e6
    recording.device = "Pixel"
    start_s = time.monotonic()
    batches = [
        event for event in replay_recording("trip", recording, 40, threading.Event()) if isinstance(event, SampleBatch)
    ]
    assert time.monotonic() - start_s > (8 + 10) / 40
    assert {batch.device for batch in batches} == {"Pixel"}
    assert_same_samples(concatenate_batches(batches), recording.sensors)


def test_a_terminal_shows_the_mode_probabilities_and_real_rates(tmp_path):
    recording = simulate_mode(7, rate_hz=62.5, sensors=["accelerometer", "gyroscope"])
    save_npz(recording, tmp_path / "[red]trip.npz")
    controller_fd, terminal_fd = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "200", "PYTHONPATH": str(REPOSITORY_ROOT)}
    command = [*COMMAND, "stream", "[red]trip.npz", "--speed=inf"]
    with subprocess.Popen(command, stdout=terminal_fd, stderr=terminal_fd, cwd=tmp_path, env=environment) as process:
        os.close(terminal_fd)
        output = b""
        with suppress(OSError):  # EIO, once the process has closed the terminal
            while chunk := os.read(controller_fd, 2**16):
                output += chunk
    os.close(controller_fd)
    assert process.returncode == 0
    last = Recognizer(hop_s=1).classify(recording)[-1]
    panel = output.decode().rpartition("╭")[2]
    for text in ("[red]trip.npz", last.mode, "62.5 Hz", "absent", f"{last.probabilities[last.window_mode]:.0%}"):
        assert text in panel
    assert "\x1b[?25h" in panel  # the cursor is back
