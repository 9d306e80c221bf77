import math
import re
from concurrent.futures import Future
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime import InputError, Recognizer, Recording, Samples
from runtime.live.events import End, Fault, SampleBatch
from runtime.live.sources.push.message import parse_message
from runtime.live.sources.push.receiver import MAX_PHONES, PHONE_TIMEOUT_S, Receiver
from runtime.live.sources.push.session import MAX_BUFFERED_MESSAGES, REORDER_TIMEOUT_S, Sessions
from runtime.live.web.page_state import PageState
from runtime.live.web.server import MAX_BODY_BYTES, Post
from runtime.readers import read_recording
from tests.live.fake_sensor_logger import EPOCH_S, RunningServer, build_bodies, build_body, build_payload, send_request
from tests.live.helpers import assert_classified_as_file, assert_same_samples, concatenate_batches, simulate_mode

# Timestamps since the epoch are rounded to 0.2 µs, which can move an int8 value by a step.
ROUNDING_TOLERANCE = 0.05


def build_message(number, second=None, name="gyroscope", **ids):
    record = {"name": name, "time": (number if second is None else second) * 10**9, "values": dict.fromkeys("xyz", 1)}
    return parse_message(build_body([record], number, **ids), False)


def get_times_s(events, is_late=False):
    return [
        event.sensors["gyroscope"].time_s[0]
        for event in events
        if isinstance(event, SampleBatch) and event.is_late == is_late
    ]


def test_two_phones_out_of_order_give_their_own_files_windows_and_recordings(tmp_path):
    trips = {"android": simulate_mode(8, "run"), "ios": simulate_mode(8, "car", seed=1)}
    timeout_name = "runtime.live.sources.push.session.REORDER_TIMEOUT_S"
    with RunningServer(
        tmp_path, "--silence=60", f"--record={tmp_path / 'trips'}", raised_timeout=timeout_name
    ) as stream:
        pushes = {name: build_bodies(recording, name, phone=f"../{name}") for name, recording in trips.items()}
        for index in (1, 0, 2, 5, 4, 3, 6, 7):
            for name in trips:
                assert send_request(stream.urls[name], pushes[name][index]) == (200, "OK")
        assert stream.stop() == 0
    assert "Faults" not in stream.stderr
    for name, recording in trips.items():
        windows = [window for window in stream.windows if window["recording"] == f"../{name}"]
        assert_classified_as_file(windows, recording, EPOCH_S, ROUNDING_TOLERANCE)
        (path,) = (tmp_path / "trips").glob(f"{name}_*.csv")
        saved = read_recording(path).sensors
        start_s = saved["accelerometer"].time_s[0]
        saved = {sensor: Samples(time_s - start_s, values) for sensor, (time_s, values) in saved.items()}
        assert_same_samples(saved, recording.sensors, tolerance=1e-5)


def test_bad_requests_are_rejected_and_counted_and_the_stream_continues(tmp_path):
    recording = simulate_mode(6)
    pushes = build_bodies(recording)
    with RunningServer(tmp_path, "--silence=60") as stream:
        url = stream.urls["android"]
        assert url.startswith("http://127.0.0.1:")
        root, secret, _ = url.rsplit("/", 2)
        for wrong in ("/", "/android", f"/{secret[:-1]}/android", "/%C3%A9/android"):
            assert send_request(root + wrong, pushes[0])[0] == 403
        assert send_request(f"{root}/{secret}", pushes[0]) == (499, "the URL must end in /ios or /android")
        for content in (
            b"",
            pushes[0][:100],
            b"[]",
            b"[" * 100_000,
            build_body([], "1"),
            build_body([], 1, phone="x" * 101),
        ):
            assert send_request(url, content)[0] == 499
        assert send_request(url, None, headers={"Content-Length": str(MAX_BODY_BYTES + 1)})[0] == 413
        assert send_request(url, None, "GET")[0] == 200
        assert send_request(url, build_body([7, {"name": "gyroscope"}, {"name": []}, {"name": "test"}], 0))[0] == 200
        for content in pushes:
            send_request(url, content)
        assert stream.stop() == 0
    assert "bad messages: 8, messages with bad records: 1, requests without the secret: 4" in stream.stderr
    assert_classified_as_file(stream.windows, recording, EPOCH_S, ROUNDING_TOLERANCE)


def test_a_push_in_g_gets_a_files_message_and_no_mode(tmp_path):
    time_s, values = simulate_mode(12).sensors["accelerometer"]
    in_g = Recording({"accelerometer": Samples(time_s, values / 9.81)})
    with pytest.raises(InputError, match="implausible") as as_file:
        Recognizer().classify(in_g)
    with RunningServer(tmp_path, "--silence=60") as stream:
        status, text = send_request(stream.urls["android"], build_body(build_payload(in_g.sensors), 0))
        assert send_request(stream.urls["android"], build_bodies(simulate_mode(1), phone="another")[0]) == (200, "OK")
        assert stream.stop() == 0
    remove_numbers = partial(re.sub, r"[\d.]+", "")
    assert (status, remove_numbers(text)) == (499, remove_numbers(str(as_file.value)))
    assert stream.stderr.count(f"No mode for phone: {text}") == 1 and not stream.windows


def test_a_phone_over_the_limit_gets_the_reason(tmp_path):
    with RunningServer(tmp_path) as stream:
        replies = [
            send_request(stream.urls["ios"], build_body([], 1, phone=str(n))) for n in [*range(MAX_PHONES + 1), 0]
        ]
    assert [status for status, _ in replies] == [200] * MAX_PHONES + [499, 200]
    assert "200 phones" in replies[-2][1]


def test_an_idle_phone_times_out():
    receiver, events = Receiver(PageState({}, [], is_recording=False)), []
    for phone, now_s in (("a", 0), ("b", PHONE_TIMEOUT_S)):
        events += receiver.handle_post(
            Post("android", build_bodies(simulate_mode(1), phone=phone)[0], "", Future()), now_s
        )
        events += receiver.check_timeouts(now_s + REORDER_TIMEOUT_S)
    assert [(type(event), event.phone) for event in events] == [(SampleBatch, "a"), (SampleBatch, "b"), (End, "a")]


def test_a_phone_keeps_its_name_across_addresses_and_recordings_until_it_is_idle():
    receiver, names = Receiver(PageState({}, [], is_recording=False)), []
    records, idle_s = build_payload(simulate_mode(1).sensors), PHONE_TIMEOUT_S + 1
    for session, number, address, now_s in [
        ("a", 0, "wifi", 0),
        ("a", 1, "mobile", 0),
        ("b", 0, "mobile", 0),
        ("c", 0, "other", 0),
        ("c", 1, "other", PHONE_TIMEOUT_S),
        ("c", 2, "other", idle_s),
        ("d", 0, "wifi", idle_s),
    ]:
        list(receiver.check_timeouts(now_s))
        events = receiver.handle_post(
            Post("android", build_body(records, number, session=session), address, Future()), now_s
        )
        names += [event.phone for event in events if isinstance(event, SampleBatch)]
    assert [name == "phone" for name in names] == [True, True, True, False, False, False, True]


def test_a_late_message_is_recorded_once_and_read_back_in_time_order(tmp_path):
    recording = simulate_mode(9)
    pushes = build_bodies(recording)
    with RunningServer(tmp_path, "--silence=60", f"--record={tmp_path / 'trips'}") as stream:
        replies = [send_request(stream.urls["android"], pushes[index]) for index in (0, 1, 2, 4, 5)]
        stream.wait_for_stderr("number 4 from phone is missing")
        replies += [send_request(stream.urls["android"], pushes[index]) for index in (6, 3, 3, 5, 7, 8)]
        assert stream.stop() == 0
    assert set(replies) == {(200, "OK")}
    assert "late messages: 1, repeated messages: 2" in stream.stderr
    (path,) = (tmp_path / "trips").iterdir()
    saved = read_recording(path)
    sensors = {sensor: Samples(time_s - EPOCH_S, values) for sensor, (time_s, values) in saved.sensors.items()}
    assert_same_samples(sensors, recording.sensors, tolerance=1e-5)
    assert (saved.device, saved.clock.at(EPOCH_S).timestamp()) == ("phone", EPOCH_S)


def test_captured_pushes_give_pressure(shared):
    lines = (shared / "recordings/sensor-logger/http-push/log.jsonl").read_bytes().splitlines()
    sessions = Sessions()
    events = [event for line in lines for event in sessions.add_message(parse_message(line, True), 0.0)]
    pressure = concatenate_batches([*events, *sessions.release_messages(math.inf)])["pressure"]
    assert np.diff(pressure.time_s) == pytest.approx([1, 1])
    assert ((pressure.values > 950) & (pressure.values < 1050)).all()


@given(st.permutations(range(30, 40)))
def test_any_order_within_the_timeout_is_sorted(numbers):
    sessions = Sessions()
    events = [event for number in numbers for event in sessions.add_message(build_message(number), 0.0)]
    events += sessions.release_messages(REORDER_TIMEOUT_S)
    assert get_times_s(events) == sorted(numbers) and len(events) == len(numbers)


def test_a_missing_message_times_out_and_is_only_recorded_if_it_arrives():
    sessions = Sessions()
    arrivals = [(1, 0), (2, 3), (4, 4), (5, 5), (6, 7), (3, 8), (6, 8), (7, 8)]
    events = [event for number, now_s in arrivals for event in sessions.add_message(build_message(number), now_s)]
    assert get_times_s(events) == [1, 2, 4, 5, 6, 7]
    kinds = [event.kind for event in events if isinstance(event, Fault)]
    assert kinds == ["breaks in the messages", "late messages", "repeated messages"]
    assert get_times_s(events, is_late=True) == [3]


@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from([0, 3])), max_size=30))
def test_every_message_is_yielded_once_however_late_or_repeated(arrivals):
    sessions, events, now_s = Sessions(), [], 0
    for number, delay_s in arrivals:
        now_s += delay_s
        events += sessions.add_message(build_message(number), now_s)
    events += sessions.release_messages(math.inf)
    assert sorted(get_times_s(events) + get_times_s(events, is_late=True)) == sorted({number for number, _ in arrivals})
    assert get_times_s(events) == sorted(get_times_s(events))


def test_the_reorder_buffer_is_bounded():
    sessions = Sessions()
    events = [event for number in range(2, 402, 2) for event in sessions.add_message(build_message(number), 0.0)]
    assert len(get_times_s(events)) == 200 - MAX_BUFFERED_MESSAGES


def test_an_outlier_message_number_does_not_end_the_stream():
    sessions = Sessions()
    arrivals = [build_message(1), build_message(10**9, second=2), build_message(3), build_message(4)]
    events = []
    for index, arrival in enumerate(arrivals):
        events += [*sessions.add_message(arrival, 10 * index), *sessions.release_messages(10 * index + 5)]
    assert get_times_s(events) == [1, 2, 3, 4]


def test_a_new_recording_ends_the_last_but_the_test_button_does_not():
    sessions = Sessions()
    arrivals = [
        build_message(1, session="a"),
        build_message(0, name="test", session="button"),
        build_message(2, session="a"),
        build_message(1, second=50, session="b"),
        build_message(3, session="a"),
    ]
    events = [event for arrival in arrivals for event in sessions.add_message(arrival, 0.0)] + [
        *sessions.release_messages(math.inf)
    ]
    assert [type(event) for event in events] == [SampleBatch, SampleBatch, End, Fault, SampleBatch, SampleBatch]
    assert (get_times_s(events), get_times_s(events, is_late=True)) == ([1, 2, 50], [3])


def test_an_uncalibrated_sensor_is_a_fallback_only_for_one_never_received():
    def build_record(name, z):
        return {"name": name, "time": 10**9, "values": {"x": 0, "y": 0, "z": z}}

    sessions = Sessions()
    uncalibrated = [build_record("accelerometeruncalibrated", -1), build_record("magnetometeruncalibrated", 500)]
    for number, records in enumerate([[*uncalibrated, build_record("magnetometer", 40)], uncalibrated], 1):
        assert not list(sessions.add_message(parse_message(build_body(records, number), True), 0.0))
    sensors = concatenate_batches(sessions.release_messages(math.inf))
    assert sensors["accelerometer"].values[:, 2] == pytest.approx([9.80665] * 2)
    assert sensors["magnetometer"].values[:, 2].tolist() == [40]
