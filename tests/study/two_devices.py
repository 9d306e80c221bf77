"""Run by test_devices.py, since a process's devices are fixed once its backend starts."""

import json
import sys
from pathlib import Path
from unittest.mock import patch

import keras
import numpy as np
import tensorflow as tf

from tests.study.tiny import SIGNAL, build_tiny_recipe, build_tiny_split
from train.checkpoint import load_checkpoint
from train.fitting.devices import Devices, compile_model
from train.fitting.training import build_untrained_checkpoint, train_new_checkpoint
from train.fitting.types import TrainingOptions
from train.scoring.predict import make_keras_predictor, predict_windows

(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
recipe, split, out = build_tiny_recipe(), build_tiny_split(), Path(sys.argv[1])
one, two = Devices(), Devices(("cpu:0", "cpu:1"))


def run_one_step(devices):
    """Return the weights' change in one step on `devices`, and the number of replicas."""
    model = build_untrained_checkpoint(recipe, split, TrainingOptions()).model
    batch = (tuple(split.train.batch(slice(8), SIGNAL.sensors)), split.train.label[:8])
    compiled = compile_model(devices, model, recipe, lambda: keras.optimizers.SGD(1.0))
    before = compiled.get_weights()
    compiled.fit((batch for _ in range(2)), steps_per_epoch=1, shuffle=False, verbose=0)
    moved = [(new - old).ravel() for new, old in zip(compiled.get_weights(), before, strict=True)]
    value = compiled.weights[0].value
    return np.concatenate(moved), len(getattr(value, "values", [value]))


(expected, _), (moved, device_count) = run_one_step(one), run_one_step(two)
with patch("train.fitting.training.find_devices", return_value=Devices(two.names, "mixed_float16")):
    train_new_checkpoint(recipe, split, TrainingOptions(epochs=6), out)
predicted = predict_windows(make_keras_predictor(load_checkpoint(out).model), split.test, SIGNAL.sensors).argmax(axis=1)
print(
    json.dumps(
        {
            "device_count": device_count,
            "step_error": float(np.abs(moved - expected).max() / np.abs(expected).max()),
            "accuracy": float(np.mean(predicted == split.test.label)),
        }
    )
)
