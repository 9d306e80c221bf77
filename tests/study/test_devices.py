import json
import os
import subprocess
import sys
import threading
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from runtime import InputError
from tests.study.tiny import SIGNAL, build_tiny_recipe, build_tiny_split
from train import progress
from train.backend import start_keras
from train.fitting.types import TrainingOptions


@pytest.fixture
def fake_gpus(tmp_path, monkeypatch):
    """A function that makes Keras and nvidia-smi report GPUs, while computation stays on the CPU."""
    build_tiny_recipe()

    def install_gpus(count=1, compute_capability="9.0", memory_mib=81559):
        script = f'case "$1" in *compute_cap) echo "{compute_capability}";; *) echo "{memory_mib}";; esac'
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
        for module in ("train.fitting.devices", "train.networks.tcmh.fast_view"):
            monkeypatch.setattr(f"{module}.count_gpus", lambda: count)

    return install_gpus


def test_two_devices_compute_the_same_step_as_one_and_save_a_plain_checkpoint(tmp_path):
    run = subprocess.run(
        [sys.executable, "-m", "tests.study.two_devices", tmp_path / "model.keras"],
        env=os.environ | {"KERAS_BACKEND": "tensorflow"},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    found = json.loads(run.stdout)
    assert found["device_count"] == 2
    assert found["step_error"] < 1e-4
    assert found["accuracy"] == 1


@pytest.mark.filterwarnings("ignore:Gradients do not exist")  # for the key bias, which cancels
def test_mixed_precision_under_xla_computes_in_16_bits_and_keeps_32_bit_weights(fake_gpus):
    recipe, split = build_tiny_recipe(), build_tiny_split()
    import keras

    from train.fitting.devices import compile_model, find_devices
    from train.fitting.training import build_untrained_checkpoint

    fake_gpus()
    model = build_untrained_checkpoint(recipe, split, TrainingOptions()).model
    batch, labels = list(split.train.batch(slice(8), SIGNAL.sensors)), split.train.label[:8]
    compiled = compile_model(find_devices(8), model, recipe, lambda: keras.optimizers.Adam(0.02))
    assert compiled.jit_compile
    assert 1e-6 < np.abs(compiled.predict_on_batch(batch) - model.predict_on_batch(batch)).max() < 5e-2
    first_loss = compiled.train_on_batch(batch, labels)
    for _ in range(30):
        compiled.reset_metrics()
        loss = compiled.train_on_batch(batch, labels)
    assert loss < first_loss / 2
    assert {weight.dtype for weight in model.get_weights()} == {np.dtype("float32")}


def test_absent_barometer_does_not_overflow_float16_attention(fake_gpus):
    fake_gpus()
    import keras

    from train.data.window_set import Batch
    from train.networks.inputs import Blueprint
    from train.networks.tcmh.fast_view import build_fast_view
    from train.networks.tcmh.network import TcmhShape, build_paper_tcmh

    keras.utils.set_random_seed(0)
    window, present = build_tiny_split().train.batch(slice(8), SIGNAL.sensors)
    shape = TcmhShape(filters=4, dilations=(1, 2), head_count=2, key_size=4, merge_filters=8)
    model = build_paper_tcmh(Blueprint(SIGNAL, 2, Batch(window, present)), absolute_pressure=True, shape=shape)
    window[0], present[0] = 0, 0  # 0 hPa, which is far from the mean that z-scoring subtracts
    view = build_fast_view(model, "mixed_float16")
    np.testing.assert_allclose(view([window, present]), model([window, present]), atol=1e-2)
    present[0] = 1  # the same value overflows unless it is masked
    assert np.isnan(view([window, present])[0]).all() and np.isfinite(model([window, present])).all()


@pytest.mark.parametrize(("bad_steps", "is_stopped"), [({3, 31}, False), (range(45, 1000), True)])
def test_non_finite_steps_are_rolled_back_and_the_best_weights_are_kept(tmp_path, capsys, bad_steps, is_stopped):
    start_keras()
    from keras import Model, layers, ops

    from train.fitting.training import train_new_checkpoint
    from train.networks.inputs import model_inputs, subtract_mean
    from train.networks.recipe import Feed, Recipe

    def build_linear_model(blueprint):
        window, present = model_inputs(SIGNAL)
        amplitude = 100 * ops.mean(ops.abs(subtract_mean(window)), axis=1) - 4
        return Model([window, present], layers.Dense(2, activation="softmax")(amplitude * present))

    class CorruptedFeed(Feed):
        def steps(self, first_step):
            for step, ((window, present), labels) in enumerate(super().steps(first_step)):
                yield (window, present * (np.nan if step in bad_steps else 1)), labels

    settings = {"augments_samples": False, "batch_size": 8, "learning_rate": 0.1, "callback_steps": 2}
    recipe, split = Recipe("linear", build_linear_model, SIGNAL, feed=CorruptedFeed, **settings), build_tiny_split()
    checkpoint = train_new_checkpoint(recipe, split, TrainingOptions(epochs=20), tmp_path / "model.keras")
    log = capsys.readouterr().err
    assert log.count("were rolled back") == (5 if is_stopped else 2) and ("Training stops" in log) == is_stopped
    assert (checkpoint.run["training"]["step_count"] < 120) == is_stopped
    probabilities = checkpoint.model(list(split.test.batch(slice(None), SIGNAL.sensors)))
    assert np.array_equal(np.argmax(probabilities, axis=1), split.test.label)


@pytest.mark.parametrize(
    ("gpu_count", "compute_capability", "used_count", "precision"),
    [
        (0, "9.0", 0, "float32"),
        (1, "7.5", 0, "float32"),
        (1, "[N/A]", 0, "float32"),
        (2, "8.0", 2, "mixed_bfloat16"),
        (3, "9.0\n7.0", 2, "float32"),
        (8, "12.0", 8, "mixed_bfloat16"),
    ],
)
def test_devices_divide_the_batch_and_use_bfloat16_only_if_all_have_it(
    fake_gpus, monkeypatch, gpu_count, compute_capability, used_count, precision
):
    from train.fitting.devices import find_devices

    fake_gpus(gpu_count, compute_capability)
    devices = find_devices(batch_size=16)
    assert (len(devices.names), devices.precision) == (used_count, precision)
    monkeypatch.setenv("TCMH_PRECISION", "half")
    with pytest.raises(InputError, match="TCMH_PRECISION must be one of float32"):
        find_devices(batch_size=16)


@pytest.mark.parametrize(
    ("gpu_count", "memory_mib", "window_count", "batch_size"),
    [(0, 81559, 10**6, 16), (1, 81559, 10**6, 256), (1, 8192, 10**6, 64), (1, 81559, 30_000, 64), (1, 81559, 100, 16)],
)
def test_batch_size_fits_the_gpu_and_the_budget_except_for_the_paper(
    fake_gpus, gpu_count, memory_mib, window_count, batch_size
):
    from train.fitting.devices import scale_recipe
    from train.networks.tcmh.recipe import PAPER, TCMH

    fake_gpus(gpu_count, memory_mib=memory_mib)
    scaled = scale_recipe(TCMH, window_count)
    assert (scaled.batch_size, scaled.learning_rate) == (batch_size, TCMH.learning_rate * (batch_size / 16) ** 0.5)
    assert scale_recipe(PAPER, window_count) == PAPER


def test_threaded_feed_yields_the_same_batches_in_order():
    recipe, windows = replace(build_tiny_recipe(), augments_samples=True), build_tiny_split().train
    feeds = (recipe.feed(windows, replace(recipe, feed_thread_count=count), 0) for count in (1, 3))
    np.testing.assert_equal(*(list(islice(feed.steps(5), 10)) for feed in feeds))


def test_progress_is_logged_while_a_call_blocks(monkeypatch):
    lines, logged = [], threading.Event()
    monkeypatch.setattr(progress, "_LOG_INTERVAL_S", 0.01)
    monkeypatch.setattr(progress, "log_message", lambda line: (lines.append(line), logged.set()))
    with progress.open_progress_bar("compiling"):
        assert logged.wait(60)
    assert lines[0].endswith("compiling")
