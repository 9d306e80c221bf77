"""Train without each fold in turn, and score the pooled predictions of the folds left out."""

import json
import math
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from runtime.console import log_message
from runtime.errors import InputError
from runtime.files import check_output, write_atomically
from train.backend import start_keras
from train.data.cutting import Degrade
from train.data.degrade import CONDITIONS, degrade
from train.data.load import Data, DataChoice, load_windows, reload_windows
from train.data.modes import OTHER
from train.data.releases.find import find_release
from train.data.splits import assign_folds, choose_folds, split_windows
from train.data.window_set import WindowSet
from train.scoring.overlap import compute_seen_fraction
from train.scoring.smoothed import Predicted
from train.scoring.summary import Evaluation

if TYPE_CHECKING:
    from train.checkpoint import Checkpoint
    from train.networks.recipe import Recipe

SLOW_LOG_HZ = 10  # the default of research apps


@dataclass(frozen=True)
class CrossValidation:
    description: str  # the model and the split, to print beside the scores
    seeds: tuple[Evaluation, ...]  # each has its pooled `probabilities` and `answers`
    at_10_hz: tuple[Evaluation, ...]  # by seed; empty if the model refuses that rate, or for SHL and HTC
    before: Evaluation | None  # of the model that was fine-tuned
    conditions: dict[str, Evaluation]  # of the first seed

    def headlines(self) -> list[dict[str, float | None]]:
        """Return each seed's summary metrics."""
        metrics = [evaluation.headlines() for evaluation in self.seeds]
        for seed_metrics, slow in zip(metrics, self.at_10_hz, strict=False):
            seed_metrics[f"macro-F1, families at {SLOW_LOG_HZ} Hz"] = 100 * slow.scores["families"].macro_f1
        return metrics

    def to_document(self) -> dict[str, Any]:
        return {
            "description": self.description,
            "headlines": self.headlines(),
            "seeds": [evaluation.to_document() for evaluation in self.seeds],
            "at_10_hz": [evaluation.to_document() for evaluation in self.at_10_hz],
            "before": self.before and self.before.to_document(),
            "conditions": {name: evaluation.to_document() for name, evaluation in self.conditions.items()},
        }


def crossval(
    data: Data,
    *,
    model: str | None = None,
    base: str | os.PathLike[str] | None = None,
    seeds: int = 3,
    epochs: float | None = None,
    without: Sequence[str] = (),
    family_only: Sequence[str] = (),
    conditions: bool = False,
    out: str | os.PathLike[str] | None = None,
) -> CrossValidation:
    """For each fold and seed, train a new `model` (by default tcmh-lite) or fine-tune the checkpoint `base`.

    `conditions` also scores the first seed on fewer sensors and at other rates. The directory `out` gets the scores,
    each seed's probabilities and each fold's checkpoint; without it, nothing is kept on disk.
    """
    choice = DataChoice.from_data(data)
    is_release = find_release(choice.path) is not None
    if conditions and is_release:
        raise InputError("--conditions changes recordings before they are cut, so it does not apply to SHL or HTC")
    if base and (epochs or without or family_only):
        raise InputError(
            "--from refits only the last layer, so --epochs, --without and --family-only cannot go with it"
        )
    if seeds < 1 or (epochs is not None and not 0 < epochs < math.inf):
        raise InputError(f"--seeds and --epochs must be numbers above 0; got {seeds} and {epochs}")
    if out:
        check_output(Path(out) / "scores.json")
    start_keras()
    recipe, base_checkpoint, name = _load_base(model, base, tuple(without))
    recipe, signal = recipe.with_family_only(family_only), recipe.signal

    loaded = load_windows(choice, signal if base_checkpoint else recipe.training_signal, also=(OTHER,))
    fold_of_group = choose_folds(loaded, may_assign=base_checkpoint is not None)
    folds, loaded = sorted(set(fold_of_group.values())), assign_folds(loaded, fold_of_group)
    scored = loaded.subset(loaded.in_folds(folds) & loaded.is_fast_enough(signal))
    trainable = loaded.relabel(choice.labels or loaded.labels)
    description = f"{name} on unseen folds {', '.join(map(str, folds))}"
    if base_checkpoint and (seen_fraction := compute_seen_fraction(scored, base_checkpoint.fingerprints)):
        description += f", but the starting model has seen {seen_fraction:.0%} of the windows (optimistic)"

    models_by_seed, evaluations = [], []
    with tempfile.TemporaryDirectory() as temporary_directory:
        for seed in range(seeds):
            models = {}
            for fold in folds:
                log_message(f"Training with seed {seed}, without fold {fold}.")
                path = Path(out or temporary_directory) / f"seed{seed}-fold{fold}.keras"
                models[fold] = _train_fold(recipe, base_checkpoint, trainable, fold, seed, epochs, path)
            models_by_seed.append(models)
            evaluations.append(_score_folds(models, scored))
            log_message(f"Seed {seed}: family macro-F1 {evaluations[-1].scores['families'].macro_f1:.1%}.")

    def load_degraded(name: str, change: Degrade) -> WindowSet:
        log_message(f"Scoring again: {name}.")
        return assign_folds(reload_windows(scored, choice, signal, change), fold_of_group)

    at_10_hz = []
    if signal.accepted_rate_hz > SLOW_LOG_HZ:
        log_message(f"The model refuses logs at {SLOW_LOG_HZ} Hz, so it has no score there.")
    elif not is_release:
        slow = load_degraded(f"{SLOW_LOG_HZ} Hz", partial(degrade, rate_hz=SLOW_LOG_HZ))
        at_10_hz = [_score_folds(models, slow) for models in models_by_seed]
    result = CrossValidation(
        description,
        tuple(evaluations),
        tuple(at_10_hz),
        before=_score_folds(dict.fromkeys(folds, base_checkpoint), scored) if base_checkpoint else None,
        conditions={
            name: _score_folds(models_by_seed[0], load_degraded(name, change))
            for name, change in (CONDITIONS if conditions else {}).items()
        },
    )
    if out:
        _save_results(result, Path(out))
    return result


def _load_base(
    model: str | None, base: str | os.PathLike[str] | None, without: tuple[str, ...]
) -> tuple["Recipe", "Checkpoint | None", str]:
    """Return the recipe, the checkpoint `base` if there is one, and a description of the models."""
    from train.checkpoint import find_checkpoint, load_checkpoint
    from train.recipes import find_recipe, get_recipe

    if not base:
        recipe = find_recipe(model or "tcmh-lite").disable_ingredients(without)
        return recipe, None, recipe.name
    path, description = find_checkpoint(str(base))
    base_checkpoint = load_checkpoint(path)
    if model not in (None, base_checkpoint.spec.name):
        raise InputError(f"--model is {model}, but --from is a {base_checkpoint.spec.name}")
    return get_recipe(base_checkpoint), base_checkpoint, f"{description}, fine-tuned,"


def _train_fold(
    recipe: "Recipe",
    base_checkpoint: "Checkpoint | None",
    windows: WindowSet,
    fold: int,
    seed: int,
    epochs: float | None,
    path: Path,
) -> "Checkpoint":
    from train.fitting.last_layer import refit_last_layer
    from train.fitting.training import train_new_checkpoint
    from train.fitting.types import TrainingOptions

    options = TrainingOptions(epochs=epochs, seed=seed)
    if base_checkpoint:
        checkpoint = refit_last_layer(
            base_checkpoint, windows.subset(~windows.in_folds([fold])).drop_unused_labels(), options
        )
        checkpoint.save(path)
        return checkpoint
    split = split_windows(windows, "group", seed, fold).drop_slow_held_out(recipe.signal)
    return train_new_checkpoint(recipe, split, options, path)


def _score_folds(models: dict[int, "Checkpoint"], windows: WindowSet) -> Evaluation:
    from train.recipes import predict_checkpoint

    parts = ((model, windows.subset(windows.in_folds([fold]))) for fold, model in models.items())
    return Evaluation.measure(
        [Predicted(model.spec, part, predict_checkpoint(model, part)) for model, part in parts if len(part)]
    )


def _save_results(result: CrossValidation, out: Path) -> None:
    with write_atomically(out / "scores.json") as path:
        path.write_text(json.dumps(result.to_document()))
    for seed, evaluation in enumerate(result.seeds):
        columns = {
            name: column.astype(str) if column.dtype == object else column  # objects would be pickled
            for name, column in evaluation.answers._asdict().items()
        }
        with write_atomically(out / f"seed{seed}.npz") as path:
            np.savez_compressed(
                path, labels=evaluation.scores["window"].labels, probabilities=evaluation.probabilities, **columns
            )
