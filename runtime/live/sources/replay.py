"""The source that replays a recording."""

import threading
import time

from runtime.console import escape_control_characters, log_message
from runtime.errors import InputError
from runtime.live.events import TICK_S, SampleBatch, Source
from runtime.live.steps import split_into_time_steps
from runtime.output import format_faults
from runtime.readers import ReadOptions, read_recording
from runtime.sensors import Recording
from runtime.spec import SignalSpec
from runtime.windowing.errors import explain_no_windows
from runtime.windowing.windower import Windower

MAX_PAUSE_S = 10.0  # limits the wait at a gap or a clock jump


def replay_recording(name: str, recording: Recording, speed: float, stop_event: threading.Event) -> Source:
    """Yield the samples of `recording` as the phone `name`, at `speed` times real time."""
    due_s, previous_s = time.monotonic(), None
    for end_s, step in split_into_time_steps(recording.sensors, min(TICK_S * speed, 1.0)):
        if previous_s is not None:
            due_s += min(max(end_s - previous_s, 0.0), MAX_PAUSE_S) / speed
        previous_s = end_s
        while (remaining_s := due_s - time.monotonic()) > 0 and not stop_event.is_set():
            time.sleep(min(remaining_s, TICK_S))
            yield None
        if stop_event.is_set():
            return
        yield SampleBatch(name, step, recording.clock, device=recording.device)


def read_replayable_recording(path: str, reading: ReadOptions, signal_spec: SignalSpec) -> Recording:
    """Return the recording at `path`. Raise InputError before the replay if it has no valid window."""
    try:
        recording = read_recording(path, *reading)
        windower = Windower(signal_spec, lambda window: None, signal_spec.window_s)
        windower.push_recording(recording)
        if not windower.window_count:
            raise explain_no_windows(recording, signal_spec)
    except InputError as error:
        raise InputError(f"{escape_control_characters(path)}: {error}") from error
    for text in recording.notes:
        log_message(f"{path}: {text}")
    if recording.faults:
        log_message(format_faults(path, recording.faults))
    return recording
