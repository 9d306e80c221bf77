"""Training, validation and test windows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from runtime.console import log_message
from runtime.errors import InputError
from runtime.spec import SignalSpec
from train.data.window_set import TRAINING_ONLY_FOLD, WindowSet

_TRAIN, _VALIDATION, _TEST = range(3)
_GROUP_SPLIT_NAME = "unseen groups"
_MAX_ASSIGNED_FOLD_COUNT = 5
_PAPER_FRACTIONS = (0.6, 0.2, 0.2)
_GROUP_FRACTIONS = (0.7, 0.15, 0.15)
# The cost of a label's absence from each part, added to the squared error of the fractions.
_EMPTY_PART_COSTS = (1e6, 0.08, 0.12)


class Split(NamedTuple):
    train: WindowSet
    validation: WindowSet  # chooses the checkpoint; may be empty
    test: WindowSet  # scored once, at the end; may be empty
    name: str  # to print beside every score

    def drop_slow_held_out(self, signal: SignalSpec) -> "Split":
        """Return this split without the held-out windows that are too slow for inference on `signal`."""
        validation, test = (part.subset(part.is_fast_enough(signal)) for part in (self.validation, self.test))
        return self._replace(validation=validation, test=test)


def split_windows(windows: WindowSet, kind: str, seed: int, test_fold: int | None = None) -> Split:
    """Return a split of `kind` "group", "random" or "none". Windows recorded together land in the same part."""
    _, first_indices, inverse = np.unique(windows.moments(), return_index=True, return_inverse=True)
    part, name = _choose_parts(windows.subset(first_indices), kind, np.random.default_rng(seed), test_fold)
    train, validation, test = (windows.subset(part[inverse] == index) for index in (_TRAIN, _VALIDATION, _TEST))
    untrained = [label for index, label in enumerate(windows.labels) if index not in train.label]
    if untrained:
        raise InputError(f"this split leaves no window of {', '.join(untrained)} to train on")
    if name.startswith(_GROUP_SPLIT_NAME) and len(scored := test if len(test) else validation):
        name += f"; {describe_phones(train, scored)}"
    return Split(train, validation, test, name)


def describe_phones(train: WindowSet, scored: WindowSet) -> str:
    """Return whether the `scored` windows come from the phones of the `train` windows, as words for a split's name."""
    seen, held_out = ({part.origins[i].device for i in np.unique(part.origin)} for part in (train, scored))
    if seen & held_out - {""}:
        return "same phone as training" if held_out <= seen - {""} else "partly the same phone as training"
    return "phones not identified" if "" in seen | held_out else "other phones"


def choose_folds(windows: WindowSet, may_assign: bool) -> dict[str, int]:
    """Return the fold of each group to score: the manifest's or, with `may_assign` and none there, round-robin."""
    if may_assign and all(origin.fold is None for origin in windows.origins):
        names = sorted({origin.group for origin in windows.origins})
        if len(names) < 2:
            raise InputError("crossval needs at least two recordings in different groups")
        # In the order of their commonest labels, so that each label is spread over the folds.
        order = np.argsort(_count_labels(windows).argmax(axis=1), kind="stable")
        return {names[group]: 1 + index % _MAX_ASSIGNED_FOLD_COUNT for index, group in enumerate(order)}
    folds = {origin.fold for origin in windows.origins if origin.fold not in (None, TRAINING_ONLY_FOLD)}
    if len(folds) < 2:
        raise InputError("crossval needs a manifest whose fold column has at least two folds other than 0")
    for fold in filter(None, folds):
        _get_fold_mask(windows, fold)
    return {origin.group: origin.fold for origin in windows.origins if origin.fold}


def assign_folds(windows: WindowSet, fold_of_group: Mapping[str, int]) -> WindowSet:
    """Return `windows` with the folds of `fold_of_group`."""
    origins = (origin._replace(fold=fold_of_group.get(origin.group, origin.fold)) for origin in windows.origins)
    return replace(windows, origins=tuple(origins))


def _choose_parts(
    windows: WindowSet, kind: str, rng: np.random.Generator, test_fold: int | None
) -> tuple[np.ndarray, str]:
    """Return the part of each of `windows`, and the split's name."""
    part = np.full(len(windows), _TRAIN)
    free = ~windows.in_folds([TRAINING_ONLY_FOLD])
    if test_fold is not None:
        if kind == "random":
            raise InputError("--test-fold holds out whole groups, so it cannot go with --split random")
        part[_get_fold_mask(windows, test_fold)] = _TEST
        free &= part == _TRAIN
    if kind == "random":
        part[rng.permutation(np.flatnonzero(free))] = _assign_consecutive_parts(int(free.sum()), _PAPER_FRACTIONS)
        name = "random 3:1:1 split of windows (optimistic: the same trips are on both sides)"
    elif kind == "group":
        fractions = _GROUP_FRACTIONS if test_fold is None else (0.9, 0.1, 0.0)
        part[free], timed_labels = _split_by_group(windows.subset(free), np.array(fractions), rng)
        name = _GROUP_SPLIT_NAME
        if timed_labels and test_fold is None:
            name += f", but {', '.join(timed_labels)} split by time (optimistic)"
    else:
        name = "no split"
    if test_fold is not None:
        name = f"{_GROUP_SPLIT_NAME} (fold {test_fold})"
    return part, name


def _get_fold_mask(windows: WindowSet, fold: int) -> np.ndarray:
    """Return a mask of the `windows` in `fold`. Raise InputError if there are none, or if it divides a group."""
    in_fold, groups = windows.in_folds([fold]), windows.groups()
    if not in_fold.any():
        raise InputError(f"no usable recording is in fold {fold}; folds come from the manifest's fold column")
    straddling = np.flatnonzero(in_fold & np.isin(groups, groups[~in_fold]))
    if len(straddling):
        group = windows.origins[windows.origin[straddling[0]]].group
        raise InputError(f"the group {group} lies both inside and outside fold {fold}; a fold must hold whole groups")
    return in_fold


def _assign_consecutive_parts(count: int, fractions: np.ndarray | tuple[float, ...]) -> np.ndarray:
    return np.cumsum(fractions)[:-1].searchsorted(np.arange(count) / max(count, 1), "right")


def _split_by_group(
    windows: WindowSet, fractions: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, list[str]]:
    """Return the part of each of `windows`, and the labels that had to be split by time."""
    groups, counts = windows.groups(), _count_labels(windows)
    group_counts = np.count_nonzero(counts, axis=0)
    # A recording with legs is never divided: its group trains whole if no other has one of its labels.
    has_legs = np.array([origin.timed is not None for origin in windows.origins])[windows.origin]
    is_by_time = (group_counts == 1) & ~np.isin(np.arange(len(windows.labels)), windows.label[has_legs])
    spread = counts[:, (group_counts > 0) & ~is_by_time]
    part = _assign_groups(spread / spread.sum(axis=0), fractions, rng)[groups]
    timed_labels = []
    for index in np.flatnonzero(is_by_time):
        of_label = windows.label == index
        part[of_label] = _assign_consecutive_parts(int(of_label.sum()), fractions)
        timed_labels.append(windows.labels[index])
    if timed_labels:
        log_message(
            f"Warning: only one group has {', '.join(timed_labels)}, so its windows are split by time and its score is "
            "optimistic. Record it on another trip or phone too."
        )
    if unscored := [windows.labels[index] for index in np.flatnonzero((group_counts == 1) & ~is_by_time)]:
        log_message(f"Only one group has {', '.join(unscored)}, so that group trains whole and is not scored.")
    return part, timed_labels


def _count_labels(windows: WindowSet) -> np.ndarray:
    """Return the number of `windows` by group and label, in an array of that shape."""
    counts = np.zeros((len({origin.group for origin in windows.origins}), len(windows.labels)))
    np.add.at(counts, (windows.groups(), windows.label), 1)
    return counts


def _assign_groups(label_fractions: np.ndarray, fractions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return each group's part, after greedy moves in random order that bring every label near to `fractions`."""
    parts = np.flatnonzero(fractions)
    part_of_group = np.full(len(label_fractions), _TRAIN)
    totals = np.zeros((3, label_fractions.shape[1]))
    totals[_TRAIN] = 1
    for group in np.concatenate([rng.permutation(len(label_fractions)) for _ in range(3)]):
        totals[part_of_group[group]] -= label_fractions[group]
        options = totals + np.eye(3)[parts, :, None] * label_fractions[group]  # (option, part, label)
        costs = (options - fractions[:, None]) ** 2 + (options < 1e-9) * np.array(_EMPTY_PART_COSTS)[:, None]
        best = costs.sum(axis=(1, 2)).argmin()
        part_of_group[group], totals = parts[best], options[best]
    return part_of_group
