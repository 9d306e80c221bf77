import math
from dataclasses import replace

import keras
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from convert.parity import simulate_batch
from runtime import InputError
from tests.train.tiny import SHAPE
from train.data.load import DataChoice, load_windows
from train.data.window_set import Batch
from train.fitting.files import RunFiles
from train.fitting.loop import Snapshots, pretrain_proxy
from train.networks.augment import compute_balanced_weights, vary_phones
from train.networks.inputs import Blueprint
from train.networks.tcmh.network import build_tcmh
from train.networks.tcmh.normalization import build_normalization
from train.networks.tcmh.recipe import TCMH
from train.networks.tcmh.tied import TiedTcmh

SIGNAL = TCMH.signal


@pytest.fixture(scope="module")
def batch():
    return simulate_batch(SIGNAL, 8, seed=0)


@pytest.fixture(scope="module")
def windows(trips):
    return load_windows(DataChoice(trips), SIGNAL)


def test_normalization_bounds_the_range_and_makes_the_vertical_axis_rotation_invariant(batch):
    normalize = build_normalization(Blueprint(SIGNAL, 3, batch))
    rotated = batch.window.copy()
    rotated[..., :12] = (rotated[..., :12].reshape(-1, 3) @ Rotation.from_rotvec([1, 2, 0]).as_matrix()).reshape(
        8, -1, 12
    )
    linear, rotated_linear = (normalize([window, batch.present])[0].numpy() for window in (batch.window, rotated))
    np.testing.assert_allclose(linear[..., 2], rotated_linear[..., 2], atol=0.05)
    amplitudes = batch.window[..., 3:6].std(axis=(1, 2))
    assert amplitudes.max() > 1000 * amplitudes.min() and np.abs(linear).max() < 7
    assert np.array_equal(np.argsort(linear.mean(axis=(1, 2)))[[0, -1]], np.argsort(amplitudes)[[0, -1]])


def test_tcmh_computes_the_function_of_its_proxy_after_the_copy(batch):
    keras.utils.set_random_seed(0)
    model = build_tcmh(Blueprint(SIGNAL, 3, batch), SHAPE)
    tied, rng = TiedTcmh(model), np.random.default_rng(0)
    tied.model.set_weights([weights + rng.normal(0, 0.05, weights.shape) for weights in tied.model.get_weights()])
    expected = tied.model(list(batch))
    assert np.abs(model(list(batch)) - expected).max() > 0.01
    tied.copy_weights_back()
    np.testing.assert_allclose(model(list(batch)), expected, atol=1e-5)


def test_pretraining_alone_fits_the_training_set(windows, tmp_path):
    keras.utils.set_random_seed(0)
    recipe = replace(TCMH, signal=replace(SIGNAL, sensors=("linear_acceleration",)))
    batch = windows.batch(slice(None), recipe.signal.sensors)
    model = build_tcmh(Blueprint(recipe.signal, 3, batch), SHAPE)
    snapshots = Snapshots(RunFiles(tmp_path / "tcmh.keras"), "settings")
    pretrain_proxy(TiedTcmh(model), recipe.feed(windows, recipe, 0), 16 * 300, math.inf, snapshots)
    assert np.mean(np.argmax(model(list(batch)), axis=1) == windows.label) > 0.9


def test_sensor_presence_in_batches_is_independent_of_the_label(windows):
    present = windows.present.copy()
    present[windows.label != 1, -2:] = False
    (_, sampled_present), labels = TCMH.feed(replace(windows, present=present), TCMH, 0).draw(0, 450)
    fractions = np.array([sampled_present[labels == label, -2:].mean(axis=0) for label in range(3)])
    assert np.ptp(fractions, axis=0).max() < 0.15 and fractions.min() > 0.15


def test_label_with_only_slow_recordings_is_named_in_the_error(windows):
    with pytest.raises(InputError, match="every training recording of walk is slower"):
        TCMH.feed(replace(windows, rate_hz=np.where(windows.label == 1, 5, 50)), TCMH, 0)


def test_windows_of_a_large_group_get_lower_weights(windows):
    uneven = windows.subset(np.flatnonzero(windows.label == 0)[[0, 1, 2, 3, -1]])
    np.testing.assert_allclose(compute_balanced_weights(uneven), [1 / 6] * 4 + [1 / 3])


def test_vary_phones_preserves_gravity_gait_and_absent_sensors(batch):
    varied = Batch(batch.window.copy(), batch.present.copy())
    vary_phones(varied, SIGNAL, np.random.default_rng(0))
    np.testing.assert_allclose(varied.window[..., :3].mean(axis=1), batch.window[..., :3].mean(axis=1), atol=0.01)
    assert np.array_equal(varied.window.any(axis=1), batch.window.any(axis=1))
    walk, varied_walk = batch.window[1, :, 3:6].ravel(), varied.window[1, :, 3:6].ravel()
    assert 0.9 < np.corrcoef(walk, varied_walk)[0, 1] < 0.9999
