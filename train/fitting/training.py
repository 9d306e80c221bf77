"""Train every layer of a network: from a split to a finished checkpoint."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from runtime.console import log_message
from runtime.spec import ModelSpec, RideSpec
from train.backend import count_gpus, warn_unusable_gpu
from train.checkpoint import Checkpoint
from train.data.modes import get_families, get_family_indices
from train.data.splits import Split
from train.data.window_set import WindowSet
from train.fitting.devices import find_devices, scale_recipe
from train.fitting.files import RunFiles, lock_output
from train.fitting.last_layer import compute_embeddings, fit_replay_clusters, get_last_layer
from train.fitting.loop import run_steps
from train.fitting.rides import fit_rides
from train.fitting.types import TrainingOptions
from train.networks.inputs import Blueprint
from train.networks.recipe import Feed, Recipe
from train.progress import open_progress_bar
from train.recipes import get_recipe
from train.roles import format_roles, override_labels

_MAX_CONTINUED_LEARNING_RATE = 5e-4  # a higher one would erase what a trained network has learned


def train_new_checkpoint(recipe: Recipe, split: Split, options: TrainingOptions, path: Path) -> Checkpoint:
    """Train `recipe` from random weights, replace `path` with the checkpoint, and return it. Nothing is scored."""
    split = merge_unused_validation(recipe, split)
    with lock_output(path) as files:
        checkpoint = train_checkpoint(build_untrained_checkpoint(recipe, split, options), recipe, split, options, files)
        files.save_checkpoint(checkpoint)
    return checkpoint


def build_untrained_checkpoint(recipe: Recipe, split: Split, options: TrainingOptions) -> Checkpoint:
    """Return a checkpoint with random weights for the labels of `split`, and the roles and families of `options`."""
    keras.utils.set_random_seed(options.seed)
    labels = recipe.select_modes(split.train.labels)
    spec = ModelSpec(recipe.name, labels, recipe.signal, recipe.smoother, get_families(labels))
    spec = override_labels(spec, options.roles, options.families)
    blueprint = _build_blueprint(recipe.with_labels_of(spec), split.train, labels, options.seed)
    if unseen := " or ".join(blueprint.unseen_sensors):
        log_message(f"No training window has {unseen}, so the model will ignore that on any phone.")
    return Checkpoint(recipe.build(blueprint), spec)


def train_checkpoint(
    initial: Checkpoint, recipe: Recipe, split: Split, options: TrainingOptions, files: RunFiles
) -> Checkpoint:
    """Train `initial.model` in place and return the finished checkpoint. Only the resume file is written."""
    modes, seed = initial.spec.labels, options.seed
    epochs = options.epochs or recipe.get_default_epochs(len(split.train))
    recipe = scale_recipe(recipe.with_labels_of(initial.spec), epochs * len(split.train))
    devices, device_type = find_devices(recipe.batch_size), "GPU" if count_gpus() else "CPU"
    warn_unusable_gpu()
    log_message(format_roles(initial.spec))  # before a long run, so that a wrong role can be corrected early
    log_message(
        f"Training {recipe.name} on the {device_type}, in {devices.precision} and batches of {recipe.batch_size}: "
        f"{len(split.train):,} training, {len(split.validation):,} validation and {len(split.test):,} test windows."
    )
    fingerprints = initial.fingerprints | split.train.fingerprints() | split.validation.fingerprints()
    checkpoint = Checkpoint(initial.model, initial.spec, fingerprints)
    non_modes = [label for label in split.train.labels if label in recipe.non_modes and label not in modes]
    split = split._replace(train=split.train.relabel([*modes, *non_modes]), validation=split.validation.relabel(modes))
    step_count = run_steps(checkpoint, split, recipe, replace(options, epochs=epochs), devices, files)
    checkpoint.run["training"] = {
        "device": device_type,
        "backend": keras.backend.backend(),
        "precision": devices.precision,
        "batch_size": recipe.batch_size,
        "learning_rate": recipe.learning_rate,
        "step_count": step_count,
        "window_count": len(split.train),
        "seed": seed,
        "without": sorted(recipe.without),
    }
    with open_progress_bar("fitting the ride evidence") as show_progress:
        # A base model keeps its ride evidence, which comes from far more rides than a fine-tuning set has.
        if checkpoint.spec.ride == RideSpec():
            checkpoint.spec = replace(checkpoint.spec, ride=fit_rides(checkpoint.spec, split.train))
        if recipe.finish:
            show_progress(1 / 3, "measuring activations for conversion")
            checkpoint = recipe.finish(checkpoint, split, recipe, seed)
        show_progress(2 / 3, "computing embeddings for fine-tuning")
        replayed = split.train.relabel(modes).sample(recipe.embedding_count, seed)
        checkpoint.arrays |= fit_replay_clusters(*compute_embeddings(checkpoint.model, replayed, recipe, seed))
    return checkpoint


def merge_unused_validation(recipe: Recipe, split: Split) -> Split:
    """Return `split`, with its validation windows moved to training if `recipe.validation_size` is 0."""
    if recipe.validation_size:
        return split
    parts = (split.train, split.validation)
    names = [name for name, value in vars(split.train).items() if isinstance(value, np.ndarray) and name != "store"]
    columns: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    merged = replace(split.train, **columns)
    ordered = merged.subset(np.lexsort((merged.start_s, merged.origin)))
    return split._replace(train=ordered, validation=split.validation.subset(np.zeros(0, int)))


def get_continuation_recipe(checkpoint: Checkpoint, split: Split) -> Recipe:
    """Return the recipe that trains `checkpoint` further; with the default feed if its architecture has changed."""
    recipe, labels = get_recipe(checkpoint), checkpoint.spec.labels
    recipe = replace(recipe, relative=None, learning_rate=min(recipe.learning_rate, _MAX_CONTINUED_LEARNING_RATE))
    try:
        current = recipe.build(_build_blueprint(recipe, split.train, labels, seed=0))
        if _get_shapes(current) == _get_shapes(checkpoint.model) and set(labels).isdisjoint(recipe.non_modes):
            return recipe
    except (ValueError, KeyError):  # the current architecture does not take the checkpoint's sensors
        pass
    return replace(recipe, feed=Feed, loss=Recipe.loss, finish=None, non_modes=(), slowest_rate_hz=None)


def _build_blueprint(recipe: Recipe, windows: WindowSet, labels: tuple[str, ...], seed: int) -> Blueprint:
    examples, _ = Feed(windows, recipe, seed).draw(0, min(recipe.example_count, 4 * len(windows)))
    return Blueprint(
        recipe.signal,
        len(labels),
        examples,
        families=get_family_indices(labels),
        unseen_sensors=tuple(sensor for sensor in recipe.signal.sensors if not windows.has(sensor).any()),
        without=recipe.without,
        labels=labels,
        roles=recipe.get_roles(labels),
    )


def _get_shapes(model: keras.Model) -> list[tuple]:
    return [weight.shape for weight in (*model.weights, *get_last_layer(model).weights)]
