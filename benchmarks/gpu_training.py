"""Measure TCMH's training throughput with its feed, beside that of one cached batch, which is the device's limit.

KERAS_BACKEND=jax python -m benchmarks.gpu_training --data CORPUS
"""

import math
import time
from dataclasses import replace
from itertools import repeat

import click

from train.backend import start_keras
from train.commands.options import data_options
from train.data.load import DataChoice, load_windows
from train.data.splits import split_windows

start_keras()

import keras  # noqa: E402

from train.fitting.devices import compile_model, find_devices, scale_recipe  # noqa: E402
from train.fitting.training import build_untrained_checkpoint  # noqa: E402
from train.fitting.types import TrainingOptions  # noqa: E402
from train.networks.tcmh.recipe import TCMH  # noqa: E402


@click.command()
@data_options()
@click.option("--steps", "step_count", default=200, show_default=True)
@click.option("--unscaled", is_flag=True, help="Use the CPU's batch size and feed.")
def main(data: DataChoice, step_count: int, unscaled: bool) -> None:
    recipe = TCMH if unscaled else scale_recipe(TCMH, math.inf)
    split = split_windows(load_windows(data, recipe.training_signal), "none", seed=0)
    devices, untrained = find_devices(recipe.batch_size), build_untrained_checkpoint(recipe, split, TrainingOptions())
    model = compile_model(devices, untrained.model, recipe, lambda: keras.optimizers.Adam(1e-5, global_clipnorm=1.0))

    def steps(thread_count: int):
        return recipe.feed(split.train, replace(recipe, feed_thread_count=thread_count), 0).steps(0)

    def measure_rate(batches, step_count: int) -> float:
        started_s, epochs = time.perf_counter(), max(step_count // recipe.callback_steps, 1)
        model.fit(
            (batch for batch in batches), epochs=epochs, steps_per_epoch=recipe.callback_steps, shuffle=False, verbose=0
        )
        return epochs * recipe.callback_steps * recipe.batch_size / (time.perf_counter() - started_s)

    measure_rate(steps(1), 1)  # compiles
    print(f"Windows a second, in {devices.precision} and batches of {recipe.batch_size}:")
    print(f"one cached batch: {measure_rate(repeat(next(steps(1))), step_count):,.0f}")
    for thread_count in sorted({1, recipe.feed_thread_count}):
        print(f"feed on {thread_count} thread(s): {measure_rate(steps(thread_count), step_count):,.0f}")


if __name__ == "__main__":
    main()
