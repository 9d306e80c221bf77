"""The cues, on generated motion whose physics is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from runtime.cues import CueTracker
from runtime.spec import SignalSpec

SIGNAL = SignalSpec()
TIME_S = np.arange(6000) / 100
PERIOD_S = 10


def generate_samples(surge_m_s2=0.0, tilt_rad=0.0, yaw_rad_s=0.0, gyroscope_bias_rad_s=0.0):
    """Return a minute of a vehicle that surges, or of a hand that tilts the phone, as sines of PERIOD_S."""
    phase = 2 * np.pi * TIME_S / PERIOD_S
    world = np.column_stack([surge_m_s2 * np.sin(phase), 0 * phase, 0 * phase + 9.8])
    samples = np.zeros((len(TIME_S), SIGNAL.channel_count))
    samples[:, :3] = Rotation.from_rotvec(np.outer(tilt_rad * np.sin(phase), [0, 1, 0])).inv().apply(world)
    samples[:, :3] += np.random.default_rng(0).normal(0, 0.05, (len(TIME_S), 3))
    samples[:, 7] = tilt_rad * 2 * np.pi / PERIOD_S * np.cos(phase) + gyroscope_bias_rad_s
    samples[:, 8] = yaw_rad_s
    samples[:, 9] = 40 + 2 * TIME_S
    return samples


def track(samples, hop_s=5, present=(1, 1, 1, 1, 1), on_foot_at_s=None):
    """Return the cues of the last window."""
    tracker = CueTracker(SIGNAL)
    for start_s in np.arange(55 % hop_s, 55.01, hop_s):
        window = np.float32(samples[round(start_s * 100) :][:500])
        cues = tracker.update(start_s, window, np.float32(present), start_s == on_foot_at_s)
    return cues


def test_cues_measure_what_they_name():
    cues = track(generate_samples(surge_m_s2=1.0))
    # A sine's RMS is 0.71 and its mean slope is 4 over its period. Averaging over 3 s keeps 86% of this one.
    assert cues.sway_m_s2 == pytest.approx(0.71 * 0.86, rel=0.05)
    assert cues.jerk_m_s3 == pytest.approx(4 / PERIOD_S, rel=0.05)
    assert cues.heave_m_s3 < 0.03 and cues.turning == 0 and cues.stabilized
    assert cues.magnetic_change_ut_s == pytest.approx(2, rel=0.01)
    assert track(generate_samples()).vibration_m_s2 == pytest.approx(0.05 * 3**0.5, rel=0.1)
    curve, corner = (track(generate_samples(yaw_rad_s=yaw_rad_s)) for yaw_rad_s in (0.04, -0.15))
    assert (curve.turning, curve.cornering, corner.turning, corner.cornering) == pytest.approx((0.25, 0, 1, 1), 0.01)


def test_the_gyroscope_separates_a_tilting_hand_from_a_vehicle():
    hand = generate_samples(tilt_rad=0.3)
    assert track(hand).sway_m_s2 < 0.02
    assert track(generate_samples(1.0, 0.3)).sway_m_s2 == pytest.approx(
        track(generate_samples(1.0)).sway_m_s2, rel=0.03
    )
    without_gyroscope = track(hand, present=(1, 1, 0, 1, 1))
    assert without_gyroscope.sway_m_s2 > 1 and not without_gyroscope.stabilized


@pytest.mark.parametrize("bias_rad_s", [0.002, 0.008, 0.05, 0.15])
def test_a_gyroscope_bias_is_no_sway(bias_rad_s):
    assert track(generate_samples(gyroscope_bias_rad_s=bias_rad_s)).sway_m_s2 < 0.03
    handled = track(generate_samples(tilt_rad=0.2, gyroscope_bias_rad_s=bias_rad_s))
    assert handled.sway_m_s2 < 0.05 or not handled.stabilized


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([0.5, 1, 2.5, 5]))
def test_cues_depend_on_neither_orientation_nor_hop(seed, hop_s):
    samples = generate_samples(0.8, 0.1)
    rotated = samples.copy()
    rotated[:, :12] = (samples[:, :12].reshape(-1, 3) @ Rotation.random(random_state=seed).as_matrix()).reshape(-1, 12)
    assert track(rotated, hop_s) == pytest.approx(track(samples), abs=1e-3, nan_ok=True)


def test_walking_clears_the_history():
    assert np.isnan(track(generate_samples(1.0), on_foot_at_s=45).sway_m_s2)
    assert track(generate_samples(1.0), on_foot_at_s=30).sway_m_s2 > 0.4


def test_moving_the_phone_without_a_gyroscope_is_no_sway():
    samples = generate_samples()
    samples[4000:, :3] = samples[4000:, 2::-1]
    assert track(samples, present=(1, 1, 0, 0, 0)).sway_m_s2 < 0.03
