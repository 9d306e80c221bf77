"""The physics in tcmh-lite's front end and augmentation, on signals whose answer is known."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from runtime.sensors import GRAVITY_M_S2
from train.data.window_set import Batch
from train.networks.inputs import Blueprint
from train.networks.lite import augment
from train.networks.lite.augment import ROTATION, TOTAL
from train.networks.lite.front_end import build_front_end
from train.networks.lite.recipe import LITE

TIME_S = np.arange(500) / 100


def make_batch(total, rotation=0.0):
    window = np.zeros((1, 500, 13), np.float32)
    window[0, :, TOTAL], window[0, :, ROTATION] = total, rotation
    return Batch(window, np.float32([[1, 1, 1, 0, 0]]))


def make_bouncing_batch(step_hz):
    return make_batch(np.outer(GRAVITY_M_S2 + np.sin(2 * np.pi * step_hz * TIME_S), [0.6, 0, 0.8]))


@pytest.fixture(scope="module")
def motion_features():
    front_end = build_front_end(Blueprint(LITE.signal, 2, None))
    return lambda batch: front_end.predict_on_batch(list(batch))[0][0]


def test_the_gyroscope_tells_a_tilting_phone_from_a_swaying_one(motion_features):
    angle, turn_rad_s = 0.1 * np.sin(np.pi * TIME_S), 0.1 * np.pi * np.cos(np.pi * TIME_S)
    total = Rotation.from_rotvec(np.outer(angle, [1, 0, 0])).inv().apply([0, 0, GRAVITY_M_S2])
    tilting, backward = (motion_features(make_batch(total, np.outer(sign * turn_rad_s, [1, 0, 0]))) for sign in (1, -1))
    # Only the features of the shift see the sign of the turn. Levels are a quarter of the energy's logarithm.
    assert (tilting - backward).max() < 1e-3 and (tilting - backward).min() < -np.log(1000) / 4


def test_an_arm_swings_once_in_two_steps_about_a_horizontal_axis():
    batch = make_bouncing_batch(2.0)
    augment.swing_arm(batch, np.array([0]), 100, np.random.default_rng(0))
    total, rotation = batch.window[0, :, TOTAL], batch.window[0, :, ROTATION]
    assert np.abs(np.fft.rfft(rotation, axis=0)).sum(axis=1).argmax() == 5  # 1 Hz: once in two steps
    assert np.abs(rotation @ [0.6, 0, 0.8]).max() < 0.01  # about a horizontal axis
    assert np.linalg.norm(total.mean(axis=0)) == pytest.approx(GRAVITY_M_S2, rel=0.2)  # plus the pull along the arm


def test_a_change_of_pace_moves_the_step_rate():
    batch = make_bouncing_batch(2.0)
    augment.change_pace(batch, np.array([0.8]))
    assert np.abs(np.fft.rfft(batch.window[0, :, 2]))[1:].argmax() + 1 == 8


def test_handling_is_turned_so_that_up_stays_up():
    batch, hand = make_batch([0, GRAVITY_M_S2, 0]), make_bouncing_batch(2.0)
    augment.add_handling(batch, np.array([0]), hand, np.random.default_rng(0))
    across, up, ahead = batch.window[0, :, TOTAL].std(axis=0)
    assert up > 0.1 and max(across, ahead) < 1e-4


def test_slow_polling_folds_vibration_down_as_a_real_logger_does():
    batch = make_bouncing_batch(12.0)
    augment.poll_slowly(batch, np.array([0]), 10)
    assert np.abs(np.fft.rfft(batch.window[0, :, 2]))[1:].argmax() + 1 == 10  # 2 Hz
