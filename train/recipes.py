"""The table of networks."""

from dataclasses import replace

import keras
import numpy as np

from runtime.errors import InputError
from train.checkpoint import Checkpoint
from train.data.window_set import WindowSet
from train.networks.lite.recipe import LITE
from train.networks.recipe import Recipe
from train.networks.tcmh.recipe import TCMH
from train.scoring.predict import make_keras_predictor, predict_windows

RECIPES = {recipe.name: recipe for recipe in (LITE, TCMH)}
DEFAULT_RECIPE = LITE  # its bundled checkpoint has the same name


def find_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise InputError(f"--model must be one of {', '.join(RECIPES)}; got {name!r}")
    return RECIPES[name]


def find_paper_recipe(name: str | None) -> Recipe:
    """Return the published protocol of the network `name` or, if it is None, of the first that has one."""
    papers = {recipe.name: recipe.paper for recipe in RECIPES.values() if recipe.paper}
    if name is not None and find_recipe(name).name not in papers:
        raise InputError(f"--paper applies to {', '.join(papers)}, which has one; got --model {name}")
    return papers[name or next(iter(papers))]


def get_recipe(checkpoint: Checkpoint) -> Recipe:
    """Return the entry of RECIPES for `checkpoint`, or a default recipe, with the checkpoint's signal and roles."""
    spec = checkpoint.spec
    recipe = RECIPES.get(spec.name) or Recipe(spec.name, lambda _: checkpoint.model, spec.signal)
    return replace(recipe, signal=spec.signal, smoother=spec.smoother).with_labels_of(spec)


def build_fast_model(checkpoint: Checkpoint) -> keras.Model:
    """Return a float32 model that shares the weights of `checkpoint` and predicts faster."""
    return get_recipe(checkpoint).fast_view(checkpoint.model, "float32")


def predict_checkpoint(checkpoint: Checkpoint, windows: WindowSet, description: str | None = None) -> np.ndarray:
    """Return (windows, labels) probabilities. With a `description`, show progress."""
    model, recipe = build_fast_model(checkpoint), get_recipe(checkpoint)
    # Tracing the graph takes as long as about four eager batches. JAX compiles each eager operation too.
    model.run_eagerly = keras.backend.backend() == "tensorflow" and len(windows) <= 2 * recipe.batch_size
    return predict_windows(make_keras_predictor(model), windows, recipe.signal.sensors, description, recipe.batch_size)
