"""A TCMH and a data set small enough to train in seconds."""

from dataclasses import replace
from functools import partial

import numpy as np

from runtime.spec import SignalSpec
from train.backend import start_keras
from train.data.splits import split_windows
from train.data.window_set import Origin, WindowSet

SIGNAL = SignalSpec(sensors=("pressure",), rate_hz=8, min_rate_hz=8)


def build_tiny_split():
    """Return a split of windows whose pressure is steady or noisy."""
    label = np.arange(80) % 2
    noise = np.random.default_rng(0).normal(size=(80, SIGNAL.sample_count, 1))
    store = (1000 + noise * np.where(label, 0.1, 0.005)[:, None, None]).astype(np.float32)
    columns = (np.arange(80), np.ones((80, 1), bool), label, np.zeros(80, int), 5.0 * np.arange(80), np.full(80, 8))
    windows = WindowSet(SIGNAL.sensors, ("still", "car"), (Origin("a", "a", None, "a"),), store, *columns)
    return split_windows(windows, "random", seed=0)


def build_tiny_recipe():
    start_keras()
    from train.networks.tcmh.network import TcmhShape, build_tcmh
    from train.networks.tcmh.recipe import TCMH

    shape = TcmhShape(filters=4, dilations=(1, 2), head_count=2, key_size=4, merge_filters=8)
    return replace(
        TCMH,
        name="tiny",
        build=partial(build_tcmh, shape=shape),
        signal=SIGNAL,
        augments_samples=False,
        relative=None,
        batch_size=8,
        learning_rate=0.02,
    )
