"""The training methods of `fit` and `fine_tune`, the choice of a default, and the acceptance check of the result."""

from dataclasses import dataclass, replace
from typing import Any

import keras
import numpy as np
from scipy.optimize import linear_sum_assignment

from runtime.console import log_message
from runtime.errors import InputError
from runtime.labels import ROLES, infer_role
from train.backend import count_gpus
from train.checkpoint import Checkpoint, find_checkpoint, load_checkpoint
from train.data.modes import OTHER, get_families
from train.data.splits import Split, split_windows
from train.data.window_set import WindowSet
from train.fitting.files import RunFiles
from train.fitting.last_layer import NEW_DATA_WEIGHT, estimate_forgetting, refit_last_layer, select_classes
from train.fitting.training import (
    build_untrained_checkpoint,
    get_continuation_recipe,
    merge_unused_validation,
    train_checkpoint,
)
from train.fitting.types import NoBetterError, OldMode, Trained, TrainingOptions
from train.networks.recipe import Recipe
from train.recipes import DEFAULT_RECIPE, predict_checkpoint
from train.roles import override_labels, rename_labels, warn_missing_roles
from train.scoring.overlap import compute_seen_fraction
from train.scoring.scores import Scores
from train.scoring.smoothed import Predicted

_DEFAULT_CPU_MINUTES = 20.0
_MIN_NEW_NETWORK_WINDOW_COUNT = 10_000  # 14 hours: about the size of the bundled model's training set
_MIN_NEW_NETWORK_CPU_MINUTES = 2.0
# Below NEW_DATA_WEIGHT, which adapts a model to one phone: the default's model should also work on others.
_KNOWN_LABELS_DATA_WEIGHT, _NEW_LABELS_DATA_WEIGHT = 0.1, 0.3
_SAMPLE_SIZE = 500  # windows


@dataclass(frozen=True)
class Candidate:
    """A trained checkpoint that has not passed the acceptance check yet."""

    checkpoint: Checkpoint
    method: str
    split: Split
    scores: Scores  # as `_score_checkpoint` returns them
    base: Checkpoint | None = None
    base_scores: Scores | None = None  # if the checkpoint must exceed them
    old_modes: tuple[OldMode, ...] = ()


def train_default_model(windows: WindowSet, options: TrainingOptions, files: RunFiles) -> Candidate:
    """Return a new default network if the data and the budget suffice, else the bundled one adapted to `windows`."""
    recipe = DEFAULT_RECIPE
    _require_two_modes(windows.labels)
    usable = windows.subset(windows.is_fast_enough(recipe.signal))
    amount = f"{len(usable) * recipe.signal.window_s / 60:,.0f} minutes of recordings"
    if len(usable) < _MIN_NEW_NETWORK_WINDOW_COUNT:
        reason = f"{amount} are too few for a new network to generalize to other phones"
    elif options.minutes and options.minutes < _MIN_NEW_NETWORK_CPU_MINUTES and not count_gpus():
        reason = f"a new network needs {_MIN_NEW_NETWORK_CPU_MINUTES:g} minutes or more on a CPU"
    else:
        log_message(f"Chose a new {recipe.name}, since {amount} are enough for one. --model chooses another network.")
        return train_new_network(recipe, windows, options, files)
    log_message(f"Chose to adapt the bundled {recipe.name} to your labels, since {reason}. --model trains a new one.")
    if options.minutes and not options.epochs:
        log_message("That takes seconds, so --minutes has no effect.")
    if len(usable) < len(windows):
        cause = f"acceleration under {recipe.signal.min_rate_hz:g} Hz"
        if missing := [label for index, label in enumerate(windows.labels) if index not in usable.label]:
            raise InputError(f"every recording of {', '.join(missing)} is too slow for this model ({cause})")
        log_message(f"Skipped {len(windows) - len(usable):,} windows with {cause}.")
    return adapt_model(load_checkpoint(find_checkpoint(recipe.name)[0]), usable, options, files)


def train_new_network(recipe: Recipe, windows: WindowSet, options: TrainingOptions, files: RunFiles) -> Candidate:
    """Return `recipe` trained on `windows` from random weights."""
    _require_two_modes(recipe.select_modes(windows.labels))
    if not windows.is_fast_enough(recipe.signal).any():
        raise InputError(f"{recipe.name} needs some acceleration logged at {recipe.signal.min_rate_hz:g} Hz or more")
    split = split_windows(windows, options.split, options.seed, options.test_fold).drop_slow_held_out(recipe.signal)
    split = merge_unused_validation(recipe, split)
    initial = build_untrained_checkpoint(recipe, split, options)
    checkpoint = train_checkpoint(initial, recipe, split, _limit_cpu_time(options), files)
    return Candidate(checkpoint, f"a new {recipe.name}", split, _score_checkpoint(checkpoint, split))


def adapt_model(base: Checkpoint, windows: WindowSet, options: TrainingOptions, files: RunFiles) -> Candidate:
    """Return a model of exactly the labels of `windows`, each initialized from the most similar class of `base`."""
    split = split_windows(windows, options.split, options.seed, options.test_fold).drop_slow_held_out(base.spec.signal)
    initial = _match_classes(base, split.train)
    options = replace(options, max_loss=1.0)  # every class has new data, so none needs protection
    weight = _KNOWN_LABELS_DATA_WEIGHT if set(windows.labels) <= set(base.spec.labels) else _NEW_LABELS_DATA_WEIGHT
    if options.epochs:
        initial = refit_last_layer(initial, split.train, options, weight)
        candidate = train_all_layers(initial, split, options, files)
        fallback_method = "with a new last layer, since training every layer did not improve on that"
    else:
        candidate = train_last_layer(initial, windows, split, options, weight)
        fallback_method = "limited to your labels and otherwise unchanged, since your recordings did not improve it"
    assert candidate.base_scores
    is_better = _compute_mean_recall(candidate.scores) > _compute_mean_recall(candidate.base_scores)
    if is_better or len(initial.spec.labels) < len(windows.labels):
        return candidate
    fallback = replace(initial, spec=candidate.checkpoint.spec)
    return Candidate(fallback, f"{base.spec.name} {fallback_method}", split, candidate.base_scores, base)


def train_last_layer(
    base: Checkpoint, windows: WindowSet, split: Split, options: TrainingOptions, weight: float = NEW_DATA_WEIGHT
) -> Candidate:
    """Return `base` with a last layer scored on `split.test`, then refitted on all `windows` unless a fold is held."""
    checkpoint = refit_last_layer(base, windows.subset(~np.isin(windows.row, split.test.row)), options, weight)
    scores, base_scores = (_score_checkpoint(each, split, checkpoint.spec.labels) for each in (checkpoint, base))
    if len(split.test) and options.test_fold is None:
        log_message("Fine-tuning again on every recording, since each one counts when there are few.")
        checkpoint = refit_last_layer(base, windows, options, weight)
    old_modes = estimate_forgetting(base, checkpoint, options.seed)
    return Candidate(checkpoint, f"{base.spec.name} with a new last layer", split, scores, base, base_scores, old_modes)


def train_all_layers(base: Checkpoint, split: Split, options: TrainingOptions, files: RunFiles) -> Candidate:
    """Return a copy of `base` with every layer trained further on `split`."""
    spec = override_labels(base.spec, options.roles, options.families)
    recipe, base_scores = get_continuation_recipe(base, split), _score_checkpoint(base, split)
    split = merge_unused_validation(recipe, split)
    split = split._replace(train=split.train.subset(split.train.is_fast_enough(recipe.training_signal)))
    model = keras.models.clone_model(base.model)
    model.set_weights(base.model.get_weights())
    checkpoint = train_checkpoint(replace(base, model=model, spec=spec), recipe, split, _limit_cpu_time(options), files)
    method = f"{base.spec.name} with every layer trained further"
    return Candidate(checkpoint, method, split, _score_checkpoint(checkpoint, split), base, base_scores)


def save_if_accepted(candidate: Candidate, files: RunFiles, recorded_options: dict[str, Any]) -> Trained:
    """Save the checkpoint with `recorded_options` and its scores, and return the result.

    A candidate that is no better than chance or than its base is saved under another name, and raises NoBetterError.
    """
    checkpoint, test, split_name = candidate.checkpoint, candidate.split.test, candidate.split.name
    if candidate.base and len(test) and compute_seen_fraction(test, candidate.base.fingerprints):
        split_name += ", but the starting model has seen some of them (optimistic)"
    scores, base_scores = (_select_test_scores(each, test) for each in (candidate.scores, candidate.base_scores))
    run = {"method": candidate.method, "options": recorded_options, "split": split_name}
    checkpoint = replace(checkpoint, run=checkpoint.run | run | {"scores": scores and scores.to_document()})
    size = checkpoint.model.count_params()
    result = Trained(
        files.path, checkpoint.spec, size, candidate.method, split_name, scores, base_scores, candidate.old_modes
    )
    if reason := _find_rejection_reason(candidate):
        rejected_path = files.get_numbered_path("rejected")
        files.save_checkpoint(checkpoint, rejected_path)
        message = f"{reason}. It was saved as {rejected_path}, and {files.path} was not written."
        raise NoBetterError(message, replace(result, path=rejected_path))
    earlier_path = files.back_up_checkpoint()
    files.save_checkpoint(checkpoint)
    warn_missing_roles(checkpoint.spec)
    return replace(result, earlier_path=earlier_path)


def _require_two_modes(modes: tuple[str, ...]) -> None:
    if len(modes) < 2:
        raise InputError(
            f"a new model needs two labels or more that are modes, and the data has {''.join(modes) or 'none'}: "
            "to add a mode to a model, use --from"
        )


def _limit_cpu_time(options: TrainingOptions) -> TrainingOptions:
    """Return `options`, with the default time limit if they set no budget and there is no GPU."""
    has_budget = options.minutes or options.epochs
    return options if has_budget or count_gpus() else replace(options, minutes=_DEFAULT_CPU_MINUTES)


def _match_classes(base: Checkpoint, windows: WindowSet) -> Checkpoint:
    """Return `base` with one class per label of `windows`: that of the same name, else the most similar unused one.

    A label whose name implies no role takes the role that `base` predicts for most of its windows. It keeps the
    family and ride evidence of its class only if `base` predicts that family for most of them.
    """
    modes, spec = base.spec.labels, base.spec
    probabilities, similarity = np.zeros((2, len(windows.labels), len(modes)))
    for index, label in enumerate(windows.labels):
        if label in modes:
            probabilities[index, modes.index(label)] = 1
            similarity[index, modes.index(label)] = 2 * len(modes)  # above any sum of the other similarities
            continue
        sample = windows.subset(windows.label == index).sample(_SAMPLE_SIZE, seed=0)
        predicted = Predicted(spec, sample, predict_checkpoint(base, sample))
        probabilities[index] = predicted.probabilities.mean(axis=0)
        # Only the smoother's ride evidence separates the modes of a family, such as a train from a subway.
        smoothed_modes = np.array([prediction.mode for prediction in predicted.predictions])
        similarity[index] = probabilities[index] + (smoothed_modes[:, None] == modes).mean(axis=0)

    matches, roles, renamed, ambiguous_families = {}, {}, [], set()
    for index, mode_index in zip(*linear_sum_assignment(similarity, maximize=True), strict=True):
        label, mode, family = windows.labels[index], modes[mode_index], spec.family_by_label[mode_index]
        matches[label], roles[label] = mode, spec.roles[mode] if label == mode else infer_role(label)
        if roles[label] == "none" and label not in (mode, OTHER):
            likely = (role for role in ROLES if probabilities[index] @ [spec.roles[m] == role for m in modes] > 0.5)
            roles[label] = next(likely, "none")
        is_in_family = probabilities[index] @ np.equal(spec.family_by_label, family) > 0.5
        if is_in_family and roles[label] == spec.roles[mode] and get_families([label]).get(label, family) == family:
            renamed.append(label)
            smoothed_fraction = similarity[index, mode_index] - probabilities[index, mode_index]
            if smoothed_fraction <= 0.5:
                ambiguous_families.add(family)
    # A family-only label has ride evidence of its own.
    carried = rename_labels(spec, {label: matches[label] for label in renamed if label not in spec.ride.family_only})
    # An ambiguous match may have swapped two modes of a family, and their terms would then favour the wrong one.
    ambiguous = {label for label in renamed if label not in modes and carried.families.get(label) in ambiguous_families}
    ride = replace(
        carried.ride, modes={key: terms for key, terms in carried.ride.modes.items() if key not in ambiguous}
    )
    families = get_families(matches) | carried.families
    spec = replace(carried, labels=tuple(matches), families=families, roles=roles, ride=ride)
    return replace(select_classes(base, matches), spec=spec)


def _score_checkpoint(checkpoint: Checkpoint, split: Split, labels: tuple[str, ...] = ()) -> Scores:
    """Return the scores on the test windows and, for each label without any, on a sample of its training windows.

    The scores cover `labels` and the checkpoint's own. A label that the checkpoint lacks has a recall of 0.
    """
    labels = tuple(dict.fromkeys([*labels, *checkpoint.spec.labels]))
    label_index_by_output = np.array([labels.index(label) for label in checkpoint.spec.labels])
    test, train = split.test.relabel(labels), split.train.relabel(labels)
    untested = train.subset(~np.isin(train.label, test.label) & train.is_fast_enough(checkpoint.spec.signal))
    parts = [part for part in (test, untested.sample(_SAMPLE_SIZE, seed=0)) if len(part)]
    outputs = np.concatenate([predict_checkpoint(checkpoint, part, "Scoring").argmax(axis=1) for part in parts])
    return Scores.count(labels, np.concatenate([part.label for part in parts]), label_index_by_output[outputs])


def _select_test_scores(scores: Scores | None, test: WindowSet) -> Scores | None:
    """Return `scores` without the labels that were scored on training windows, or None if that leaves none."""
    if not scores:
        return None
    is_tested = np.isin(np.arange(len(scores.labels)), test.relabel(scores.labels).label)
    tested = replace(scores, confusion=scores.confusion * is_tested[:, None], support=scores.support * is_tested)
    return tested if is_tested.any() else None


def _compute_mean_recall(scores: Scores) -> float:
    return float(scores.recall[scores.support > 0].mean())


def _find_rejection_reason(candidate: Candidate) -> str | None:
    supports, recall = candidate.scores.support[candidate.scores.support > 0], _compute_mean_recall(candidate.scores)
    chance = 1 / (len(supports) if len(supports) > 1 else len(candidate.scores.labels))
    standard_error = np.sqrt(chance * (1 - chance) * (1 / supports).sum()) / len(supports)
    # With very few windows, two standard errors would exceed what any model can score.
    if recall <= chance + min(2 * standard_error, (1 - chance) / 2):
        return (
            f"the model is no better than chance (mean recall {recall:.0%}, against {chance:.0%}). "
            "Check the labels, add recordings, or train for longer"
        )
    if candidate.base_scores and recall <= (base_recall := _compute_mean_recall(candidate.base_scores)):
        return (
            f"the model is no better than the one it started from (mean recall {recall:.1%}, against "
            f"{base_recall:.1%}). Keep using that one, or add recordings that it gets wrong"
        )
    return None
