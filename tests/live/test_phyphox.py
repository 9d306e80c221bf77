import threading
import time

import numpy as np
import pytest

from runtime import Samples
from runtime.live.events import End, Fault, SampleBatch
from runtime.live.sources import phyphox
from tests.live.fake_phyphox import EXPERIMENT, FakePhyphox
from tests.live.helpers import (
    TEST_TIMEOUT_S,
    RunningStream,
    assert_classified_as_file,
    assert_same_samples,
    concatenate_batches,
    simulate_mode,
    slice_sensors,
)


@pytest.fixture
def phone():
    with FakePhyphox() as phone:
        yield phone
        phone.shutdown()


@pytest.fixture
def poll(phone, monkeypatch):
    """Return a function that runs three polling rounds and returns their events."""
    for name in ("TICK_S", "POLL_S", "RETRY_S"):
        monkeypatch.setattr(phyphox, name, 0.001)
    monkeypatch.setattr(phyphox, "TIMEOUT_S", TEST_TIMEOUT_S)
    source = phyphox.poll_phyphox(phone.url, threading.Event())
    return lambda: [event for _ in range(3) for event in iter(source.__next__, None)]


def filter_by_type(events, kind):
    return [event for event in events if isinstance(event, kind)]


def shift_times(sensors, offset_s):
    return {sensor: Samples(time_s + offset_s, values) for sensor, (time_s, values) in sensors.items()}


def test_the_command_starts_our_experiment_and_classifies_it(phone):
    recording = simulate_mode(8)
    with RunningStream(phone.url, "--silence=60") as stream:
        stream.wait_for_stderr("accelerometer, linear_acceleration, gyroscope, magnetometer, pressure")
        phone.append_samples(recording.sensors)
        stream.wait_until(lambda: stream.windows)
        assert stream.stop() == 0
    assert phone.commands == ["start"]
    assert_classified_as_file(stream.windows, recording, tolerance=0.05)  # eight digits can move an int8 value


@pytest.mark.parametrize("broken_reply", [b"", b"<html>", b"[]", b'{"status": null}'])
def test_an_outage_loses_and_repeats_nothing(phone, poll, broken_reply):
    recording = simulate_mode(9, sensors=["accelerometer", "pressure"])
    poll()
    phone.append_samples(slice_sensors(recording, 0, 1))
    events = poll()
    phone.broken_reply = broken_reply
    phone.append_samples(slice_sensors(recording, 1, 8))
    events += poll()
    phone.broken_reply = None
    events += poll()
    phone.resends_all = True
    phone.append_samples(slice_sensors(recording, 8, 9))
    events += poll()
    assert len(filter_by_type(events, Fault)) == 3 and not filter_by_type(events, End)
    assert_same_samples(concatenate_batches(filter_by_type(events, SampleBatch)), recording.sensors, tolerance=1e-6)


@pytest.mark.parametrize("session", ["a1", "b2"])
def test_a_reset_begins_a_new_recording(phone, poll, session):
    poll()
    phone.append_samples(simulate_mode(4).sensors)
    poll()
    second = simulate_mode(2, "run")
    phone.session = session
    phone.clear()
    phone.append_samples(second.sensors)
    events = poll()
    assert isinstance(events[0], End)
    assert_same_samples(concatenate_batches(filter_by_type(events, SampleBatch)), second.sensors, tolerance=1e-6)


def test_a_pause_ends_the_recording_and_sends_no_command(phone, poll):
    poll()
    phone.is_measuring = False
    assert len(filter_by_type(poll(), End)) == 1
    assert phone.commands == ["start"]


@pytest.mark.parametrize(("is_measuring", "first_s"), [(True, 25), (False, 30)])
def test_old_data_on_the_phone_is_skipped(phone, poll, is_measuring, first_s):
    recording = simulate_mode(31, sensors=["accelerometer"])
    phone.append_samples(slice_sensors(recording, 0, 30))
    phone.is_measuring = is_measuring
    events = poll()
    phone.append_samples(slice_sensors(recording, 30, 31))
    assert concatenate_batches(filter_by_type(events + poll(), SampleBatch))["accelerometer"].time_s[
        0
    ] == pytest.approx(first_s, abs=0.011)


@pytest.mark.parametrize(("title", "commands"), [(phyphox.EXPERIMENT_TITLE, ["clear", "start"]), ("My own", [])])
def test_only_tcmhs_experiment_is_restarted_before_timestamps_lose_precision(phone, poll, title, commands):
    assert phone.title == phyphox.EXPERIMENT_TITLE
    phone.title, phone.is_measuring = title, True
    phone.append_samples(shift_times(simulate_mode(1).sensors, phyphox.RESTART_AFTER_S))
    poll()
    assert phone.commands == commands


def test_null_is_a_missing_value(phone, poll):
    recording = simulate_mode(1)
    recording.sensors["gyroscope"].values[5, 1] = np.nan
    poll()
    phone.append_samples(recording.sensors)
    assert_same_samples(concatenate_batches(filter_by_type(poll(), SampleBatch)), recording.sensors, tolerance=1e-6)


def test_the_wrong_experiment_is_named_and_the_right_one_is_then_read(phone, poll):
    outputs, phone.outputs = phone.outputs, {"pressure": phone.outputs["pressure"]}
    assert "records no acceleration" in poll()[0].detail
    phone.outputs = outputs
    poll()
    phone.append_samples(simulate_mode(1).sensors)
    assert filter_by_type(poll(), SampleBatch)


def test_a_failed_request_suggests_that_the_phone_is_locked(phone, poll):
    poll()
    phone.broken_reply = b""
    assert "phyphox stops when the phone is locked" in filter_by_type(poll(), Fault)[0].detail


def test_samples_are_dated_by_their_arrival(phone, poll):
    poll()
    phone.append_samples(simulate_mode(3).sensors)
    before_s = time.time()
    (batch,) = filter_by_type(poll(), SampleBatch)
    assert before_s - 0.001 < batch.clock.at(2.99).timestamp() < time.time()


def test_our_experiment_takes_samples_as_the_sensors_deliver_them():
    assert {sensor.get("rateStrategy") for sensor in EXPERIMENT.find("input")} == {"request"}
