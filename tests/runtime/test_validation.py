"""No answer comes from bad samples, and no real motion is rejected, whether they are pushed or read."""

import pickle
import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime import InputError, Recognizer, Recording, Samples
from runtime.readers import read_recording
from runtime.sensors import GRAVITY_M_S2, SENSORS
from runtime.simulate import simulate_trip
from runtime.spec import SignalSpec
from runtime.windowing.buffer import SampleBuffer
from runtime.windowing.errors import ImplausibleError, TooGappyError, TooShortError, TooSlowError
from runtime.windowing.windower import Windower, cut_windows
from tests.runtime.fault_injection import (
    STAMPS,
    freeze_sensor,
    scale_sensor,
    simulate_resting_phone,
    transform_sensor,
    transform_times,
)

SIGNAL = SignalSpec()
TRIP = simulate_trip([("walk", 30)], 50)
TOTAL, LINEAR = (Recording({sensor: TRIP.sensors[sensor]}) for sensor in SENSORS[:2])


def iterate_pushes(recording, chunk_size):
    for first in range(0, max(len(time_s) for time_s, _ in recording.sensors.values()), chunk_size):
        for sensor, (time_s, values) in recording.sensors.items():
            chunk = first if chunk_size == 1 else slice(first, first + chunk_size)
            yield sensor, time_s[chunk], values[chunk]


def run_windower(recording, pushes=None, signal=SIGNAL):
    """Return the windows and the windower, of `recording` or else of `pushes`."""
    windows = []
    windower = Windower(signal, windows.append, 5.0)
    if pushes is None:
        windower.push_recording(recording)
    else:
        for push in pushes:
            windower.push(*push)
        windower.flush()
    return windows, windower


def assert_same_windows(actual, expected):
    assert [(window.start_s, window.rates_hz) for window in actual] == [(one.start_s, one.rates_hz) for one in expected]
    np.testing.assert_array_equal([window.values for window in actual], [window.values for window in expected])


def cut_file_and_pushes(recording):
    """Return the windows and windower of `recording`, after asserting that pushed samples and chunks agree."""
    windows, windower = run_windower(recording)
    for chunk_size in (1, 37):
        pushed, pushed_windower = run_windower(recording, iterate_pushes(recording, chunk_size))
        assert_same_windows(pushed, windows)
        assert pushed_windower.notes == windower.notes
    return windows, windower


@pytest.mark.parametrize(
    ("recording", "cause"),
    [
        (
            scale_sensor(TRIP, "accelerometer", 1 / GRAVITY_M_S2),
            r"total acceleration is implausible, at 1\.?\d* m/s\^2",
        ),
        (scale_sensor(TRIP, "accelerometer", GRAVITY_M_S2), "total acceleration is implausible.*check its unit"),
        (Recording({"accelerometer": scale_sensor(LINEAR, SENSORS[1], 2).sensors[SENSORS[1]]}), "no gravity in it"),
        (Recording({"linear_acceleration": TRIP.sensors["accelerometer"]}), "with gravity in it"),
        (transform_times(TRIP, lambda time_s: time_s * 1e3), "timestamps are implausible, at 20 s between"),
        (transform_times(TRIP, lambda time_s: 1.7e18 + time_s * 1e9), "timestamps are implausible, at 20000000 s"),
        (transform_times(simulate_trip([("walk", 60)], 50), lambda time_s: time_s / 1e3), "implausible, at 0.00002 s"),
        (transform_times(simulate_trip([("walk", 60)], 50), lambda time_s: time_s * 0), "hardly advance"),
    ],
)
@pytest.mark.parametrize("chunk_size", [1, 50, 10_000])
def test_wrong_units_get_the_same_error_from_a_file_and_from_push(recording, cause, chunk_size):
    with pytest.raises(ImplausibleError, match=cause):
        Recognizer().classify(recording)
    recognizer = Recognizer()
    with pytest.raises(ImplausibleError, match=cause):
        for push in iterate_pushes(recording, chunk_size):
            assert not recognizer.push(*push)
        recognizer.flush()


def test_a_readers_hint_and_notes_are_passed_on():
    in_g = replace(scale_sensor(TOTAL, "accelerometer", 0.1), unit_hint="try g", notes=["no unit"])
    recognizer = Recognizer()
    with pytest.raises(ImplausibleError, match=r"; try g$") as raised:
        recognizer.classify(in_g)
    assert (raised.value.sensor, raised.value.measured) == ("accelerometer", pytest.approx(1, abs=0.2))
    assert recognizer.notes == ["no unit"]


def test_one_implausible_window_is_a_fault_and_no_error():
    time_s = TOTAL.sensors["accelerometer"].time_s[:, None]
    spiked = transform_sensor(TOTAL, "accelerometer", values=lambda values: np.where(time_s == 17, 9e4, values))
    recognizer = Recognizer()
    predictions = [found for push in iterate_pushes(spiked, 1) for found in recognizer.push(*push)] + recognizer.flush()
    assert [prediction.start_s for prediction in predictions] == [0, 5, 10, 20, 25]
    assert recognizer.faults == {"windows with implausible acceleration": 1}


@pytest.mark.parametrize(
    ("sensor", "recording", "cause"),
    [
        ("gyroscope", scale_sensor(TRIP, "gyroscope", 0), "only zeros"),
        ("gyroscope", scale_sensor(TRIP, "gyroscope", 180 / np.pi), "implausible"),
        ("gyroscope", freeze_sensor(TRIP, "gyroscope"), "frozen"),
        ("magnetometer", scale_sensor(TRIP, "magnetometer", 1000), "implausible"),
        ("magnetometer", scale_sensor(TRIP, "magnetometer", 0.01), "implausible"),
        ("pressure", scale_sensor(TRIP, "pressure", 0.0018), r"implausible, at 1\.8"),
        ("accelerometer", scale_sensor(TRIP, "accelerometer", 0), "only zeros"),
        ("linear_acceleration", scale_sensor(TRIP, "linear_acceleration", 0), "only zeros"),
        (
            "linear_acceleration",
            transform_sensor(TRIP, SENSORS[1], values=lambda _: TRIP.sensors[SENSORS[0]].values),
            "gravity",
        ),
        *[
            (
                sensor,
                transform_sensor(TRIP, sensor, time=lambda time_s, shift_s=shift_s: time_s + shift_s),
                "never overlap",
            )
            for sensor in ("linear_acceleration", "gyroscope")
            for shift_s in (86400, -86400)
        ],
    ],
)
def test_a_bad_optional_sensor_is_skipped_with_one_note(sensor, recording, cause):
    windows, windower = cut_file_and_pushes(recording)
    others = Recording({name: samples for name, samples in TRIP.sensors.items() if name != sensor})
    assert_same_windows(windows, cut_windows(others, SIGNAL))
    (note,) = windower.notes
    assert "is left out" in note and not +windower.faults
    assert re.search(cause, note)


@pytest.mark.parametrize(
    ("sensor", "offset"), [("magnetometer", 1400), ("magnetometer", 4800), ("gyroscope", 18), ("accelerometer", 35)]
)
def test_values_within_a_sensors_full_scale_are_used(sensor, offset):
    windows, windower = run_windower(transform_sensor(TRIP, sensor, values=lambda values: values + offset))
    assert [sensor in window.rates_hz for window in windows] == [True] * 6 and not windower.notes


def test_a_sensor_is_used_again_once_it_recovers():
    windows, _ = cut_file_and_pushes(freeze_sensor(TRIP, "gyroscope", 0, 15))
    assert ["gyroscope" in window.rates_hz for window in windows] == [False] * 3 + [True] * 3


def test_a_gyroscope_in_degrees_stays_skipped_in_low_motion():
    windows, _ = run_windower(scale_sensor(simulate_trip([("walk", 10), ("still", 30)], 50), "gyroscope", 180 / np.pi))
    assert len(windows) == 8 and not any("gyroscope" in window.rates_hz for window in windows)


def test_a_barometer_is_frozen_only_after_a_minute():
    windows, windower = run_windower(freeze_sensor(simulate_trip([("walk", 80)], 20), "pressure"))
    assert ["pressure" in window.rates_hz for window in windows] == [True] * 12 + [False] * 4
    assert windower.notes == ["pressure is left out where it is frozen at one value"]


@pytest.mark.parametrize("mode", ["walk", "still", "train"])
def test_a_frozen_accelerometer_is_a_fault_even_beside_working_sensors(mode):
    windows, windower = cut_file_and_pushes(freeze_sensor(simulate_trip([(mode, 30)], 50), "accelerometer", 15, 25))
    assert [window.start_s for window in windows] == [0, 5, 10, 25]
    assert +windower.faults == {"windows with frozen acceleration": 2}


@pytest.mark.parametrize(
    "recording", [freeze_sensor(simulate_resting_phone(1e-3, 0.01), "accelerometer"), simulate_resting_phone(0.1, 0, 3)]
)
def test_a_recording_that_is_frozen_throughout_is_rejected(recording):
    with pytest.raises(InputError, match="frozen at one value"):
        Recognizer().classify(recording)


@pytest.mark.parametrize(
    "table",
    [
        simulate_resting_phone(0.1, 0),
        simulate_resting_phone(GRAVITY_M_S2 / 64, 0),
        simulate_resting_phone(GRAVITY_M_S2 / 256, 0.002),
        simulate_resting_phone(0.04, 0.005, offset_m_s2=0.0123),
    ],
)
def test_a_quiet_and_coarse_accelerometer_on_a_table_is_still(table):
    recognizer = Recognizer()
    assert [prediction.window_mode for prediction in recognizer.classify(table)] == ["still"] * 6
    assert not +recognizer.faults and not recognizer.notes


def test_turning_the_phone_over_is_no_lack_of_gravity():
    time_s = np.arange(251) / 50
    angle = np.pi * np.clip(time_s - 2, 0, 1)
    values = GRAVITY_M_S2 * np.stack([0 * angle, np.sin(angle), np.cos(angle)], axis=1)
    assert len(cut_windows(Recording({"accelerometer": Samples(time_s, values)}), SIGNAL)) == 1


@pytest.mark.parametrize("stamp", STAMPS)
def test_samples_that_share_a_time_are_spread_over_their_batch(stamp):
    time_s = np.arange(3100) / 100
    ramp = Samples(time_s, time_s[:, None] * [0.1, 0, 0] + [0, 0, 9.8])  # tells each sample's true time
    windows, windower = cut_file_and_pushes(transform_times(Recording({"accelerometer": ramp}), STAMPS[stamp]))
    assert len(windows) == 6 and not +windower.faults
    for window in windows:
        true_s = window.values[:, 0] / 0.1
        np.testing.assert_allclose(true_s - true_s[0], np.arange(500) / 100, atol=0.02)


def test_a_lost_batch_is_a_gap_and_not_a_slower_batch():
    time_s, values = TOTAL.sensors["accelerometer"]
    kept = np.floor(time_s) != 13
    windows, windower = cut_file_and_pushes(Recording({"accelerometer": Samples(np.floor(time_s)[kept], values[kept])}))
    assert [round(window.start_s) for window in windows] == [0, 5, 13, 18, 23]
    assert +windower.faults == {"gaps": 1}


def test_rows_that_were_written_twice_change_nothing():
    twice = Recording({"accelerometer": Samples(*(part.repeat(2, axis=0) for part in TOTAL.sensors["accelerometer"]))})
    assert_same_windows(cut_file_and_pushes(twice)[0], cut_windows(TOTAL, SIGNAL))


@settings(max_examples=40)
@given(st.integers(0, 2**31), st.sampled_from([1, 0.2, 0.001]), st.sampled_from([0.01, 0.5, 1]))
def test_a_buffer_takes_faulty_times_equally_in_one_array_or_one_by_one(seed, batch_s, batched_fraction):
    rng = np.random.default_rng(seed)
    time_s, values = np.arange(900) / 100, rng.integers(2, size=(900, 1)).astype(float)
    time_s = np.where(rng.random(900) < batched_fraction, np.floor(time_s / batch_s) * batch_s, time_s)
    time_s[rng.integers(900, size=4)] += [np.nan, 1e4, -1e4, np.inf]
    time_s[rng.integers(900) :] += rng.choice([0, 3, 100, -100])
    faults = Counter(), Counter()
    whole, single = (SampleBuffer(1, 9000, counter, None) for counter in faults)
    whole.extend(time_s, values)
    for sample in zip(time_s.tolist(), values, strict=True):
        single.add(*sample)
    assert faults[0] == faults[1] and (np.diff(whole.time_s[: whole.count]) > 0).all()
    np.testing.assert_array_equal(whole.time_s[: whole.count], single.time_s[: single.count])
    np.testing.assert_array_equal(whole.values[:, : whole.count], single.values[:, : single.count])


LONG_TRIP = simulate_trip([("walk", 130)], 50)


@settings(max_examples=25)
@given(st.permutations(SENSORS), st.integers(2, 5), st.floats(2, 60), st.integers(0, 2**31))
def test_each_sensor_in_turn_in_chunks_of_up_to_a_minute_gives_what_the_file_gives(order, count, chunk_s, seed):
    rng, sensors = np.random.default_rng(seed), {}
    for sensor in order:
        if sensor in ("accelerometer", *order[:count]):
            time_s, values = LONG_TRIP.sensors[sensor]
            from_s = rng.choice([0, rng.uniform(0, 130)])  # it starts late, pauses or dies
            kept = (time_s < from_s) | (time_s >= from_s + rng.choice([0, 1, 20, 50]))
            sensors[sensor] = Samples(time_s[kept], values[kept])
    pushes = [
        (sensor, time_s[chunk], values[chunk])
        for bounds_s in pairwise(np.arange(0, 200, chunk_s))
        for sensor, (time_s, values) in sensors.items()
        for chunk in [slice(*time_s.searchsorted(bounds_s))]
    ]
    assert_same_windows(run_windower(None, pushes)[0], cut_windows(Recording(sensors), SIGNAL))


def test_a_minute_of_fast_sensors_fits_the_buffers():
    trip = simulate_trip([("walk", 180)], 1000, ("gyroscope", "accelerometer"))
    windows, windower = run_windower(trip, iterate_pushes(trip, 60_000))
    assert_same_windows(windows, cut_windows(trip, SIGNAL))
    assert not +windower.faults


@pytest.mark.parametrize(
    ("stamp", "cause"),
    [
        (lambda time_s: time_s % 4, "clock restarts, and none of its 8 clips lasts one 5 s window"),
        (lambda time_s: -time_s, "run backward"),
        (lambda time_s: np.floor(time_s / 10), "shorter than one 5 s window"),
        (lambda time_s: np.floor(time_s * 10), "logged at 5.1[0-9] Hz|logged at 5.0[0-9] Hz"),
    ],
)
def test_a_clock_that_gives_no_window_is_named(stamp, cause):
    with pytest.raises(InputError, match=cause):
        Recognizer().classify(transform_times(TOTAL, stamp))


@pytest.mark.parametrize(
    ("name", "window_count", "faults", "note"),
    [
        ("bike-zero-gyroscope.csv", 6, {}, "gyroscope is left out where it reads only zeros"),
        ("frozen-accelerometer.csv", 3, {"windows with frozen acceleration": 6}, "frozen at one value"),
        ("run-stamped-in-bursts.csv", 2, {}, None),
        ("whole-second-times.csv", 3, {}, None),
        ("two-clocks.npz", 6, {}, "never overlap"),
    ],
)
def test_shared_cases_give_their_windows_faults_and_notes(shared, name, window_count, faults, note):
    windows, windower = run_windower(read_recording(shared / "cases" / name))
    assert (len(windows), +windower.faults) == (window_count, faults)
    assert [note in text for text in windower.notes] == [True] * bool(note)


def test_no_window_of_the_hardest_real_recordings_is_rejected(shared):
    """Those with the most motion, the slowest and those that repeat samples; benchmarks/corpus_checks.py takes all."""
    patterns = ("*/other-*", "wisdm/run-*", "nl-mixed-c/*", "metrocell/*", "table-clips/*", "motionsense/walk-41")
    paths = [path for pattern in patterns for path in shared.glob(f"corpus/{pattern}.npz")]
    assert paths
    for path in (*paths, shared / "recordings/phyphox/ios-tab-zip"):  # a swung phone, with linear acceleration alone
        windower = Windower(replace(SIGNAL, min_rate_hz=1), lambda window: None, 2.0)
        windower.push_recording(read_recording(path))
        assert not [fault for fault in +windower.faults if "frozen" in fault or "implausible" in fault], path


@pytest.mark.parametrize(
    "error",
    [TooSlowError(2.0, SIGNAL), TooGappyError("gaps"), TooShortError("stub"), ImplausibleError("g", "gyroscope", 57.0)],
)
def test_an_error_survives_pickling_with_its_message_and_fields(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))
