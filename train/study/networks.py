"""Train and score one of the study's Keras rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import keras

from train.checkpoint import Checkpoint, load_checkpoint
from train.data.splits import Split
from train.fitting.training import train_new_checkpoint
from train.fitting.types import TrainingOptions
from train.networks.recipe import Recipe
from train.networks.tcmh.network import TcmhShape, build_paper_tcmh
from train.networks.tcmh.recipe import PAPER
from train.recipes import find_recipe
from train.scoring.predict import make_keras_predictor, predict_windows
from train.scoring.scores import Scores
from train.study import baselines
from train.study.costs import count_multiply_adds
from train.study.protocol import CALLBACK_STEPS, Protocol
from train.study.results import Result
from train.study.rows import TCMH_CHANGES

_BASELINES: dict[str, Callable[..., keras.Model]] = {
    "cnn": baselines.build_cnn,
    "lstm": baselines.build_lstm,
    "cnn-lstm": baselines.build_cnn_lstm,
    "msrlstm": baselines.build_msrlstm,
}


def build_row_recipe(row: str, protocol: Protocol) -> Recipe:
    """Return the recipe of `row`, with the sensors, batch size and validation size of `protocol`."""
    signal, absolute_pressure = replace(PAPER.signal, sensors=protocol.sensors), not protocol.augment
    if row in _BASELINES:
        build = partial(_BASELINES[row], absolute_pressure=absolute_pressure)
        recipe = Recipe(row, build, signal, augments_samples=protocol.augment)
    elif row in TCMH_CHANGES:
        build = partial(build_paper_tcmh, absolute_pressure=absolute_pressure, shape=TcmhShape(**TCMH_CHANGES[row]))
        recipe = replace(PAPER, name=row, build=build, signal=signal, augments_samples=protocol.augment)
    else:
        recipe = find_recipe(row)
    return replace(
        recipe,
        batch_size=protocol.batch_size,
        callback_steps=CALLBACK_STEPS,
        validation_size=protocol.validation_windows,
    )


def run_network(row: str, split: Split, protocol: Protocol, directory: Path) -> Result:
    """Return the test scores of `row`, which is trained unless `directory` has its checkpoint."""
    keras.utils.clear_session()  # or the graphs of all rows accumulate
    recipe, test = build_row_recipe(row, protocol), split.test
    model = _load_or_train(recipe, split, protocol, directory / f"{row}.keras").model
    predict = make_keras_predictor(recipe.fast_view(model, "float32"))
    probabilities = predict_windows(predict, test, recipe.signal.sensors, "Scoring")
    scores = Scores.count(test.labels, test.label, probabilities.argmax(axis=1))
    return Result(scores.to_document(), model.count_params(), count_multiply_adds(model))


def _load_or_train(recipe: Recipe, split: Split, protocol: Protocol, path: Path) -> Checkpoint:
    if not path.exists():
        epochs = (protocol.training_windows - 0.5) / len(split.train)  # half a window less, so rounding adds no step
        train_new_checkpoint(recipe, split, TrainingOptions(epochs=epochs, seed=protocol.seed), path)
    return load_checkpoint(path)
