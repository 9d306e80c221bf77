import os
import subprocess
import sys
import zipfile
from dataclasses import replace
from functools import partial, partialmethod

import keras
import numpy as np
import pytest

from convert.formats.tflite import write_tflite
from convert.lower import lower_checkpoint
from convert.parity import predict_with_file
from runtime import InputError
from tests.train.tiny import SHAPE, TINY
from train.checkpoint import BUNDLED_DIR, load_checkpoint
from train.data.degrade import degrade
from train.data.load import DataChoice, load_windows
from train.data.splits import split_windows
from train.fitting import files
from train.fitting.files import RunFiles
from train.fitting.training import build_untrained_checkpoint, train_new_checkpoint
from train.fitting.types import TrainingOptions
from train.networks.lite.front_end import FRONT_END_NAME
from train.networks.lite.network import CLASSIFIER_NAME, ENSEMBLE_SIZE
from train.networks.recipe import Feed
from train.networks.tcmh.fast_view import build_fast_view
from train.networks.tcmh.network import build_paper_tcmh
from train.networks.tcmh.tied import TiedTcmh
from train.recipes import RECIPES


@pytest.fixture(scope="module")
def split(trips):
    return split_windows(load_windows(DataChoice(trips), TINY.signal), "group", 0)


def test_fast_view_has_the_outputs_and_gradients_of_the_plain_model(split):
    import tensorflow as tf

    plain = build_untrained_checkpoint(TINY, split, TrainingOptions()).model
    rng = np.random.default_rng(0)
    plain.set_weights([weights + rng.normal(0, 0.05, weights.shape) for weights in plain.get_weights()])
    batch = split.train.batch(slice(None, None, 5), TINY.signal.sensors)
    assert 0 < batch.present[:, 1].mean() < 1
    results = []
    for model in (plain, build_fast_view(plain)):
        with tf.GradientTape() as tape:
            probabilities = model(list(batch))
            loss = tf.reduce_mean(tf.math.log(probabilities[:, 0]))
        variables = [variable.value for variable in plain.trainable_variables]
        results.append([probabilities, *tape.gradient(loss, variables, unconnected_gradients="zero")])
    for expected, actual in zip(*results, strict=True):
        np.testing.assert_allclose(expected, actual, atol=2e-4, rtol=2e-3)


@pytest.mark.parametrize("recipe", [TINY, RECIPES["tcmh-lite"]], ids=["tcmh", "tcmh-lite"])
def test_sensor_absent_from_training_does_not_change_predictions(trips, recipe, tmp_path):
    windows = load_windows(DataChoice(trips), recipe.signal)
    reduced = load_windows(DataChoice(trips), recipe.signal, partial(degrade, sensors=("accelerometer",)))
    train_new_checkpoint(recipe, split_windows(reduced, "none", 0), TrainingOptions(epochs=1), tmp_path / "model.keras")
    assert windows.has("pressure").any() and not reduced.has("pressure").any()
    content = write_tflite(lower_checkpoint(load_checkpoint(tmp_path / "model.keras")), b"", int8=False)
    probabilities = [
        predict_with_file(content, data.batch(slice(None), recipe.signal.sensors)) for data in (windows, reduced)
    ]
    np.testing.assert_allclose(*probabilities, atol=1e-6)


@pytest.mark.parametrize("kept", ["accelerometer", "linear_acceleration"])
def test_lite_submodels_mask_unseen_sensors_like_the_whole_model(trips, kept):
    recipe = RECIPES["tcmh-lite"]
    windows = load_windows(DataChoice(trips), recipe.signal)
    reduced = replace(windows, present=windows.present & np.isin(windows.sensors, [kept, "linear_acceleration"]))
    model = build_untrained_checkpoint(recipe, split_windows(reduced, "none", 0), TrainingOptions()).model
    window, present = windows.batch(slice(None), recipe.signal.sensors)
    features = model.get_layer(FRONT_END_NAME)([window, present])
    member_weights = np.full((len(window), ENSEMBLE_SIZE), np.float16(1 / ENSEMBLE_SIZE), np.float32)  # as stored
    by_parts = model.get_layer(CLASSIFIER_NAME).predict_on_batch([*map(np.asarray, features), present, member_weights])
    np.testing.assert_allclose(by_parts, model.predict_on_batch([window, present]), atol=1e-6)


def test_synthetic_windows_replace_only_stationary_labels(trips):
    windows = load_windows(DataChoice(trips), TINY.signal, partial(degrade, sensors=("accelerometer",)))
    windows = replace(windows, labels=("desk", "still", "run"))
    recipe = replace(TINY, roles={"desk": "stationary", "still": "on_foot"})
    augmented, plain = (Feed(windows, replace(recipe, augments_samples=flag), 0) for flag in (True, False))
    (batch, labels), (original, _) = augmented.draw(0, 300), plain.draw(0, 300)
    # Rotation keeps a window's energy, so only a replaced one differs.
    is_replaced = ~np.isclose(*((part.window**2).sum(axis=(1, 2)) for part in (batch, original)), rtol=1e-3)
    assert {windows.labels[label] for label in labels[is_replaced]} == {"desk"}
    assert 10 < is_replaced.sum() < 30
    assert batch.present[is_replaced, 1].any() and not batch.present[~is_replaced, 1].any()


def test_normalisation_comes_from_the_training_split_alone(split):
    def get_scales(split):
        build = partial(build_paper_tcmh, absolute_pressure=True, shape=SHAPE)
        model = build_untrained_checkpoint(replace(TINY, build=build, example_count=64), split, TrainingOptions()).model
        return [layer.scale for layer in model.layers if isinstance(layer, keras.layers.Rescaling)]

    assert get_scales(split) == get_scales(split._replace(validation=split.train, test=split.train))
    assert get_scales(split) != get_scales(split._replace(train=split.test))


def test_killed_run_writes_no_checkpoint_and_resumes_to_the_same_weights(split, tmp_path, monkeypatch, capsys):
    def train_weights(name):
        return train_new_checkpoint(recipe, split, TrainingOptions(epochs=3), tmp_path / name).model.get_weights()

    def save_then_interrupt(run_files, counter, state, arrays):
        save_state(run_files, state, arrays)
        if getattr(state, counter) >= 8:
            raise KeyboardInterrupt

    def list_files():
        return sorted(path.name for path in tmp_path.glob("[!.]*"))

    # Tracing takes most of each of the four runs, and one sensor axis has the fewest layers to trace.
    recipe = replace(TINY, relative=TiedTcmh, signal=replace(TINY.signal, sensors=("pressure",)), finish=None)
    (tmp_path / "complete.resume").touch()
    expected_weights, save_state = train_weights("complete.keras"), RunFiles.save_state
    assert "complete.resume is damaged" in capsys.readouterr().err
    for counter in ("head_start_step", "step"):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(files, "_SAVE_INTERVAL_S", 0)
            patch.setattr(RunFiles, "save_state", partialmethod(save_then_interrupt, counter))
            train_weights("killed.keras")
    assert "Resuming from step 8 of pretraining" in capsys.readouterr().err
    assert list_files() == ["complete.keras", "killed.resume"]
    other_run = RunFiles(tmp_path / "killed.keras")
    other_run.save_state(*other_run.load_state("0123456789"))
    for resumed, expected in zip(train_weights("killed.keras"), expected_weights, strict=True):
        np.testing.assert_allclose(resumed, expected, atol=1e-4)
    assert "Resuming from step 8;" in capsys.readouterr().err
    assert list_files() == ["complete.keras", "killed.01234567.resume", "killed.keras"]


def test_jax_trains_without_warnings_and_tensorflow_loads_the_checkpoint(trips, split, tmp_path):
    program = (
        "import sys; from tests.train.tiny import TINY; from train.recipes import RECIPES; import dataclasses;"
        "RECIPES['tcmh'] = dataclasses.replace(TINY, relative=RECIPES['tcmh'].relative);"
        "from train.__main__ import main; main(sys.argv[1:])"
    )
    arguments = [
        "--data",
        trips,
        "--model",
        "tcmh",
        "--epochs",
        "8",
        "--split",
        "none",
        "--out",
        tmp_path / "jax.keras",
    ]
    # Compiling takes longer than the few steps that its optimizations would speed up.
    environment = os.environ | {"KERAS_BACKEND": "jax", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
    result = subprocess.run(
        [sys.executable, "-c", program, *arguments], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0 and "Warning" not in result.stderr, result.stderr
    probabilities = load_checkpoint(tmp_path / "jax.keras").model(
        list(split.train.batch(slice(None), TINY.signal.sensors))
    )
    assert np.mean(np.argmax(probabilities, axis=1) == split.train.label) > 0.9


def test_stock_keras_opens_the_bundled_tcmh_at_the_papers_size():
    assert keras.saving.load_model(BUNDLED_DIR / "tcmh.keras").count_params() == 824_904


@pytest.mark.parametrize(
    ("member", "change", "cause"),
    [
        ("tcmh.json", lambda content: None, "not written by"),
        ("tcmh.json", lambda content: content.replace(b'"format": ', b'"format": 9'), "upgrade tcmh"),
        ("tcmh.json", lambda content: b"[]", "damaged"),
        ("tcmh.json", lambda content: content.replace(b'"still", ', b"", 1), "does not fit its labels"),
        ("tcmh/replay_means.npy", lambda content: content[:3], "damaged"),
        ("config.json", lambda content: b"[]", "damaged"),
        ("model.weights.h5", lambda content: None, "damaged"),
        ("model.weights.h5", lambda content: content[:5000], "cannot use the checkpoint"),
    ],
)
def test_a_foreign_newer_or_damaged_checkpoint_is_rejected(tmp_path, member, change, cause):
    with (
        zipfile.ZipFile(BUNDLED_DIR / "tcmh-lite.keras") as augmented,
        zipfile.ZipFile(tmp_path / "m.keras", "w") as copy,
    ):
        for name in augmented.namelist():
            if content := change(augmented.read(name)) if name == member else augmented.read(name):
                copy.writestr(name, content)
    with pytest.raises(InputError, match=cause):
        load_checkpoint(tmp_path / "m.keras")
