from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime import InputError, Recording, Samples
from runtime.sensors import get_channel_slices
from runtime.simulate import simulate_trip
from runtime.spec import SignalSpec
from runtime.windowing.windower import Windower, cut_windows

SIGNAL = SignalSpec()
CHANNELS = get_channel_slices(SIGNAL.sensors)


def make_tone(rate_hz, frequency_hz=1.0, duration_s=20.0, start_s=0.0, offset=(0, 0, 9.8)):
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    return Samples(start_s + time_s, np.sin(2 * np.pi * frequency_hz * time_s)[:, None] + offset)


def remove_span(samples, from_s, until_s):
    kept = (samples.time_s < from_s) | (samples.time_s >= until_s)
    return Samples(samples.time_s[kept], samples.values[kept])


def get_start_times(windows):
    return [round(window.start_s, 2) for window in windows]


def has_sensor(window, sensor):
    return bool(window.present[SIGNAL.sensors.index(sensor)])


def run_stream(pushes, hop_s=5.0):
    windows = []
    windower = Windower(SIGNAL, windows.append, hop_s)
    for push in pushes:
        windower.push(*push)
    windower.flush()
    return windows, windower.faults


def make_single_pushes(samples, sensor="accelerometer"):
    return [(sensor, float(time_s), values) for time_s, values in zip(*samples, strict=True)]


@pytest.mark.parametrize("rate_hz", [20, 50, 62.5, 100, 200, 417, 1000])
def test_a_slow_tone_lands_on_the_grid_at_any_rate(rate_hz):
    window = cut_windows(Recording({"accelerometer": make_tone(rate_hz)}), SIGNAL)[1]
    expected = np.sin(2 * np.pi * (5 + np.arange(500) / 100))
    np.testing.assert_allclose(window.values[5:-5, 0], expected[5:-5], atol=0.015)
    assert window.rates_hz == {"accelerometer": pytest.approx(rate_hz)}


@pytest.mark.parametrize(("rate_hz", "frequency_hz"), [(200, 70), (200, 95), (400, 90), (400, 130), (500, 205)])
def test_a_tone_above_the_grids_range_is_filtered_out_not_aliased(rate_hz, frequency_hz):
    window = cut_windows(Recording({"accelerometer": make_tone(rate_hz, frequency_hz)}), SIGNAL)[1]
    assert np.abs(window.values[10:-10, 0]).max() < 0.02


def test_linear_acceleration_is_derived_when_the_phone_gives_none():
    time_s, motion = make_tone(100, 2.0, offset=(0, 0, 0))
    window = cut_windows(Recording({"accelerometer": Samples(time_s, motion + np.array([1, -4, 8.9]))}), SIGNAL)[0]
    assert window.present.tolist() == [1, 1, 0, 0, 0]
    np.testing.assert_allclose(window.values[:, CHANNELS["linear_acceleration"]], motion[:500], atol=0.15)


def test_the_phones_own_linear_acceleration_is_used_as_it_is():
    linear = make_tone(100, 0.1, offset=(0, 0, 0))
    window = cut_windows(Recording({"accelerometer": make_tone(100), "linear_acceleration": linear}), SIGNAL)[0]
    np.testing.assert_allclose(window.values[:, 3], linear.values[:500, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("rate_hz", "gap_s", "expected"),
    [(100, 0.2, [0, 5, 10, 15]), (100, 0.3, [0, 7.3, 12.3]), (16, 0.2, [0, 5, 10, 15]), (16, 0.5, [0, 7.5, 12.5])],
)
def test_no_window_bridges_a_gap_and_windows_restart_after_it(rate_hz, gap_s, expected):
    samples = remove_span(make_tone(rate_hz), 7, 7 + gap_s)
    assert get_start_times(cut_windows(Recording({"accelerometer": samples}), SIGNAL)) == expected


def test_a_gap_that_begins_just_before_a_windows_end_invalidates_it():
    assert get_start_times(cut_windows(Recording({"accelerometer": remove_span(make_tone(100), 4.9, 12)}), SIGNAL)) == [
        12
    ]


def test_a_sensor_is_absent_and_zero_while_it_is_late_or_dead():
    gyroscope = remove_span(remove_span(make_tone(100, duration_s=25), 0, 3), 17, 25)
    windows = cut_windows(Recording({"accelerometer": make_tone(100, duration_s=25), "gyroscope": gyroscope}), SIGNAL)
    assert [has_sensor(window, "gyroscope") for window in windows] == [False, True, True, False, False]
    assert not windows[3].values[:, CHANNELS["gyroscope"]].any()


def test_pressure_is_held_for_three_seconds_and_no_longer():
    pressure = Samples(np.array([1.0, 3.5, 6.0, 7.5, 11.0]), np.full((5, 1), 1001.5))
    windows = cut_windows(Recording({"accelerometer": make_tone(100), "pressure": pressure}), SIGNAL)
    assert [has_sensor(window, "pressure") for window in windows] == [True, True, False, False]
    assert (windows[1].values[:, -1] == 1001.5).all()


def test_only_training_admits_slow_acceleration():
    recording = Recording({"accelerometer": make_tone(5)})
    assert not cut_windows(recording, SIGNAL)
    assert len(cut_windows(recording, replace(SIGNAL, min_rate_hz=1))) == 4


@st.composite
def draw_irregular_recording(draw):
    """Return a recording in which every sensor has its own rate, start, jitter and gaps."""
    rng = np.random.default_rng(draw(st.integers(0, 2**31)))
    trip = simulate_trip([("walk", 24)], rate_hz=200)
    names = draw(st.sets(st.sampled_from(SIGNAL.sensors))) | {draw(st.sampled_from(SIGNAL.sensors[:2]))}
    sensors = {}
    for name in sorted(names):
        step = 200 if name == "pressure" else int(rng.choice([1, 2, 4, 9]))
        first = int(rng.choice([0, 3, 700]))
        time_s, values = (array[first::step] for array in trip.sensors[name])
        sensors[name] = Samples(time_s + rng.uniform(0, 0.004, len(time_s)), values)
        for gap_start_s in rng.uniform(0, 24, rng.integers(3)):
            sensors[name] = remove_span(sensors[name], gap_start_s, gap_start_s + rng.choice([0.1, 0.4, 2, 7]))
    return Recording(sensors)


@given(draw_irregular_recording(), st.sampled_from([1.0, 2.5, 5.0]), st.integers(0, 2**31))
def test_any_chunks_in_any_order_within_the_lag_give_the_offline_windows(recording, hop_s, seed):
    rng, arrivals = np.random.default_rng(seed), []
    for sensor, (time_s, values) in recording.sensors.items():
        delay_s, chunk_s = rng.uniform(0, 0.9), rng.choice([0.001, 0.1, 1.0])
        for chunk in np.split(np.arange(len(time_s)), np.flatnonzero(np.diff(time_s // chunk_s)) + 1):
            push = (time_s[chunk], values[chunk]) if len(chunk) > 1 else (time_s[chunk[0]], values[chunk[0]])
            arrivals.append((time_s[chunk[-1]] + delay_s, (sensor, *push)))
    live, faults = run_stream([push for _, push in sorted(arrivals, key=lambda arrival: arrival[0])], hop_s)
    offline = cut_windows(recording, SIGNAL, hop_s)
    assert [window.start_s for window in live] == [window.start_s for window in offline]
    for actual, expected in zip(live, offline, strict=True):
        np.testing.assert_array_equal(actual.values, expected.values)
        np.testing.assert_array_equal(actual.present, expected.present)
    assert not faults["backward timestamps"]


def test_samples_later_than_the_lag_are_counted():
    windows, faults = run_stream([*make_single_pushes(make_tone(100)), ("gyroscope", *make_tone(100))])
    assert [has_sensor(window, "gyroscope") for window in windows] == [False, False, False, True]
    assert faults["late samples"] == 1500


def inject_fault(kind):
    time_s, values = make_tone(100, duration_s=40, start_s=1e6)
    match kind:
        case "nan" | "inf" | "1e30":
            values[1200, 1] = float(kind)
        case "nan time":
            time_s[1200] = np.nan
        case "duplicate":
            time_s[1200], values[1200] = time_s[1199], values[1199]
        case "backward":
            time_s[1200] -= 1
        case "outlier ahead" | "outlier behind":
            time_s[1200] += 9e5 if "ahead" in kind else -9e5
        case "days ahead" | "days back":
            time_s[1200:] += 3e5 if "ahead" in kind else -3e5
    return Samples(time_s, values)


@pytest.mark.parametrize(
    ("kind", "fault", "window_count"),
    [
        *[(kind, "invalid samples", 8) for kind in ("nan", "inf", "1e30", "nan time")],
        ("duplicate", "duplicate timestamps", 8),
        ("backward", "backward timestamps", 8),
        ("outlier ahead", "wild timestamps", 8),
        ("outlier behind", "wild timestamps", 8),
        ("days ahead", "gaps", 7),
        ("days back", "clock resets", 7),
    ],
)
def test_a_fault_is_counted_and_costs_at_most_a_window_however_the_samples_come(kind, fault, window_count):
    samples, offline = inject_fault(kind), []
    windower = Windower(SIGNAL, offline.append, 5.0)
    windower.push_recording(Recording({"accelerometer": samples, "gyroscope": samples}))
    live = [
        push
        for pair in zip(make_single_pushes(samples), make_single_pushes(samples, "gyroscope"), strict=True)
        for push in pair
    ]
    for windows, faults in ((offline, windower.faults), run_stream(live)):
        assert faults[fault] in (1, 2)  # once, or once for each sensor
        assert len(windows) == window_count
        assert all(np.abs(window.values).max() < 11 and has_sensor(window, "gyroscope") for window in windows)


@pytest.mark.parametrize("index", [0, 1, -1])
@pytest.mark.parametrize("jump_s", [-9e5, 9e5])
def test_an_outlier_timestamp_at_either_end_is_survived(index, jump_s):
    time_s, values = make_tone(100, duration_s=21, start_s=1e6)
    time_s[index] += jump_s
    recording = Recording({"accelerometer": Samples(time_s, values), "gyroscope": make_tone(100, 1, 21, 1e6)})
    windows = cut_windows(recording, SIGNAL)
    assert len(windows) == 4 and all(has_sensor(window, "gyroscope") for window in windows)
    assert len(run_stream(make_single_pushes(Samples(time_s, values)))[0]) == 4


@given(st.lists(st.tuples(st.integers(0, 1499), st.floats(), st.floats()), max_size=12))
def test_after_any_invalid_samples_the_stream_recovers_and_stays_finite(garbage):
    time_s, values = make_tone(50, duration_s=50)
    for index, bad_time_s, bad_value in garbage:
        time_s[index], values[(index * 7) % 1500] = bad_time_s, bad_value
    windows, _ = run_stream([("accelerometer", time_s, values)])
    assert all(np.isfinite(window.values).all() for window in windows)
    assert windows[-1].start_s > 40


def test_a_sensor_that_runs_on_without_acceleration_cannot_grow_the_buffer():
    _, faults = run_stream([("gyroscope", *make_tone(100, duration_s=1000))])
    assert faults["samples that overflowed the buffer"] > 50_000


@pytest.mark.parametrize(
    ("push", "cause"),
    [
        (("accel", 0.0, (1, 2, 3)), "must be one of"),
        (("gyroscope", 0.0, 1.0), "takes 3"),
        (("gyroscope", 0.0, (1, 2)), "takes 3"),
        (("gyroscope", np.arange(5), np.zeros((3, 5))), "takes 3"),
        (("gyroscope", 0.0, ("a", "b", "c")), "must be numbers"),
        (("pressure", 0.0, (1, 2, 3)), "takes 1"),
    ],
)
def test_a_malformed_push_names_its_cause(push, cause):
    with pytest.raises(InputError, match=cause):
        run_stream([push])
