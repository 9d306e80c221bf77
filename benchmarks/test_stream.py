"""`stream` as fast as data can be fed to it, with the default model. Each baseline only parses the same JSON."""

import json
import os
import re
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import redirect_stdout
from multiprocessing import get_context
from pathlib import Path

import pytest

from runtime import Model, Samples
from runtime.live.outputs import LineOutput
from runtime.live.phone import Settings
from runtime.live.sources.push.message import parse_message
from runtime.live.sources.push.session import Sessions
from runtime.live.stream import Stream
from runtime.output import make_writer
from tests.live.fake_sensor_logger import RunningServer, build_bodies, send_request
from tests.live.helpers import format_json_lines, run_stream, simulate_mode

LOADS = [pytest.param(1, 300, id="1 phone"), pytest.param(100, 40, id="100 phones")]
LINES_DURATION_S = 600


def read_memory_mb(process_id, field):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{process_id}/status").read_text())[1]) / 1024


@pytest.mark.parametrize(("phone_count", "duration_s"), LOADS)
def test_phones_push_at_once_and_no_window_is_lost(benchmark, tmp_path, phone_count, duration_s):
    benchmark.group = f"stream: {phone_count} phone(s) push {duration_s} s each"
    pushes, phones = (
        build_bodies(simulate_mode(duration_s), phone="NAME"),
        [f"phone-{index}" for index in range(phone_count)],
    )
    window_count = duration_s - 4

    def push_all(phone):
        return {
            send_request(stream.urls["android"], content.replace(b"NAME", phone.encode(), 1))[0] for content in pushes
        }

    def push_from_all_phones():
        with ThreadPoolExecutor(phone_count) as pool:
            statuses = pool.map(push_all, phones)
            # Each phone's last window comes with the flush.
            stream.wait_until(lambda: len(stream.windows) >= phone_count * (window_count - 1))
        assert set().union(*statuses) == {200}

    with RunningServer(tmp_path) as stream:
        benchmark.pedantic(push_from_all_phones, rounds=1)
        benchmark.extra_info["peak_memory_mb"] = round(read_memory_mb(stream.process.pid, "VmHWM"), 1)
        assert stream.stop() == 0
    windows = {(line["recording"], line["start_s"]) for line in stream.windows if line["window_mode"] != "unknown"}
    assert Counter(phone for phone, _ in windows) == dict.fromkeys(phones, window_count)
    assert "Faults" not in stream.stderr


@pytest.mark.parametrize(("phone_count", "duration_s"), LOADS)
def test_json_loads_on_the_same_pushes(benchmark, phone_count, duration_s):
    benchmark.group = f"stream: {phone_count} phone(s) push {duration_s} s each"
    pushes = build_bodies(simulate_mode(duration_s)) * phone_count
    assert benchmark.pedantic(lambda: sum(len(json.loads(content)["payload"]) for content in pushes), rounds=1)


@pytest.fixture(scope="module")
def lines():
    return format_json_lines(simulate_mode(LINES_DURATION_S).sensors)


@pytest.mark.benchmark(group="stream: ten minutes of JSON lines")
def test_json_lines_from_process_start(benchmark, lines):
    result = benchmark.pedantic(run_stream, ("-", "--format=jsonl"), {"stdin": lines}, rounds=2)
    assert result.stdout.count("\n") == LINES_DURATION_S - 4


@pytest.mark.benchmark(group="stream: ten minutes of JSON lines")
def test_json_loads_on_the_same_lines(benchmark, lines):
    assert benchmark.pedantic(lambda: sum(len(json.loads(line)) for line in lines.splitlines()), rounds=2)


def stream_for_a_day():
    """Stream one parsed push per second for a day. Return the window count and the memory after each hour."""
    minute = [parse_message(content, False) for content in build_bodies(simulate_mode(60))]
    second, hourly_mb, sessions = 0, [], Sessions()

    def generate_events():
        nonlocal second
        for second in range(24 * 3600):
            message, shift_s = minute[second % 60], second - second % 60
            readings = {name: Samples(time_s + shift_s, values) for name, (time_s, values) in message.readings.items()}
            yield from sessions.add_message(message._replace(number=second, readings=readings), second)
            if second % 3600 == 3599:
                hourly_mb.append(read_memory_mb("self", "VmRSS"))

    model = Model()
    stream = Stream(Settings(model, hop_s=5), LineOutput(make_writer("jsonl", model.spec.labels)), clock=lambda: second)
    with Path(os.devnull).open("w") as null_file, redirect_stdout(null_file):
        stream.run(generate_events())
    return stream.window_count, hourly_mb


@pytest.mark.benchmark(group="stream: 24 simulated hours")
def test_memory_stays_flat_for_a_day(benchmark):
    # In a fresh process, where no earlier benchmark has left free heap that would mask a leak.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        window_count, hourly_mb = benchmark.pedantic(lambda: pool.submit(stream_for_a_day).result(), rounds=1)
    benchmark.extra_info |= {"after_1_h_mb": round(hourly_mb[0], 1), "after_24_h_mb": round(hourly_mb[-1], 1)}
    assert window_count == 24 * 3600 // 5
    assert max(hourly_mb) - hourly_mb[0] < 2
