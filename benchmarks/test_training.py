"""A training step of TCMH beside the same network in plain Keras layers, and how long a step waits for its input."""

import time

import numpy as np
import pytest

from tests.releases import layouts
from train.backend import start_keras
from train.data.load import DataChoice, load_windows
from train.data.modes import PAPER_MODES
from train.data.splits import split_windows

pytestmark = pytest.mark.filterwarnings("ignore:Gradients do not exist")  # for the key bias, which cancels


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    """An untrained TCMH, and its batches from the cache of a generated day of SHL."""
    start_keras()
    from train.fitting.training import build_untrained_checkpoint
    from train.fitting.types import TrainingOptions
    from train.recipes import RECIPES

    root, recipe = tmp_path_factory.mktemp("shl"), RECIPES["tcmh"]
    layouts.write_day(root / "User1/220617", *layouts.simulate_labelled_trip([(mode, 40) for mode in PAPER_MODES]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TCMH_CACHE", str(tmp_path_factory.mktemp("cache")))
        split = split_windows(load_windows(DataChoice(root), recipe.signal), "none", seed=0)
    model = build_untrained_checkpoint(recipe, split, TrainingOptions()).model
    # With every sensor present, so that no branch can be skipped.
    batch = (list(split.train.batch(slice(None, None, 4), recipe.signal.sensors)), split.train.label[::4])
    return model, batch, recipe.feed(split.train, recipe, seed=0)


@pytest.fixture(scope="module")
def steps():
    """The loss and gradient of the first implementation, which the other must match."""
    return {}


@pytest.mark.benchmark(group="a training step of TCMH on 16 windows")
@pytest.mark.parametrize("form", ["plain Keras layers", "tcmh"])
def test_training_step(benchmark, training, steps, form):
    import keras

    from train.networks.tcmh.fast_view import build_fast_view

    plain, batch, feed = training
    model, before = build_fast_view(plain) if form == "tcmh" else plain, plain.get_weights()
    model.compile(keras.optimizers.SGD(1.0), "sparse_categorical_crossentropy")  # so a weight moves by its gradient
    loss = model.train_on_batch(*batch)
    gradient = np.concatenate([(old - new).ravel() for old, new in zip(before, plain.get_weights(), strict=True)])
    first_loss, first_gradient = steps.setdefault("first", (loss, gradient))
    assert loss == pytest.approx(first_loss, rel=1e-5)
    assert np.linalg.norm(gradient - first_gradient) < 1e-3 * np.linalg.norm(gradient)
    plain.set_weights(before)
    model.optimizer.learning_rate = 0.0

    started_s = time.process_time()
    benchmark.pedantic(model.train_on_batch, batch, rounds=10)
    step_s = benchmark.extra_info["cpu_s"] = round((time.process_time() - started_s) / 10, 3)
    # Augmentation drops sensors, whose branches our step skips. The first pass compiles kernels for each size.
    batches = [feed.draw(step, 16) for step in range(10)]
    for _ in range(2):
        started_s = time.perf_counter()
        for inputs, labels in batches:
            model.train_on_batch(list(inputs), labels)
    benchmark.extra_info["s a step as training draws them"] = round((time.perf_counter() - started_s) / len(batches), 3)
    if form == "tcmh":
        # Keras draws the next batch during a step, so the real wait is shorter still.
        started_s = time.process_time()
        for step in range(20):
            feed.draw(step, 16)
        benchmark.extra_info["input_share"] = round((time.process_time() - started_s) / 20 / step_s, 4)


@pytest.mark.benchmark(group="a training step of TCMH on 16 windows")
def test_draw_and_augment_a_batch_from_the_cache(benchmark, training):
    batch, _ = benchmark.pedantic(training[2].draw, [0, 16], rounds=50)
    assert batch.window.shape == (16, 500, 13)
