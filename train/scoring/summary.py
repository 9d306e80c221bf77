"""Every metric that `evaluate` and `crossval` give for windows, from a model's probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from runtime.errors import InputError
from runtime.spec import UNKNOWN
from train.data.modes import OTHER
from train.scoring.answers import Answers
from train.scoring.rides import measure_rides
from train.scoring.scores import Scores
from train.scoring.smoothed import Predicted
from train.scoring.transitions import Transitions, measure_transitions

CONFIDENT = 0.9
HAND_POSITIONS = ("hand", "swing", "ear")  # values of the manifest's `carried`
Views = dict[str, Scores]  # "window" is each window alone; "smoothed" and "families" are the smoother's answers


class Tally(NamedTuple):
    hit_count: int
    window_count: int

    @classmethod
    def count_hits(cls, hits: np.ndarray) -> "Tally":
        return cls(int(hits.sum()), len(hits))

    @property
    def fraction(self) -> float:
        return self.hit_count / self.window_count


@dataclass(frozen=True)
class Evaluation:
    """Windows labelled `other` are no way of travelling, so they count in `other` and in no other metric.

    A vehicle for which the model has no output counts toward its family, and in no score of modes.
    """

    scores: Views  # with two more views, of the recordings that have three sensors, if any has
    by_group: dict[str, Views] = field(repr=False)
    by_carried: dict[str, Views] = field(repr=False)
    in_the_hand: Scores | None = field(repr=False)  # smoothed
    confident: dict[str, Tally]  # by answer: how often it is right when its confidence is CONFIDENT or more
    other: Tally | None  # how often a window labelled `other` gets a confident answer
    transitions: Transitions | None
    rides: dict[str, float]  # percentages by name, by source
    answers: Answers = field(repr=False)
    predicted: tuple[Predicted, ...] = field(repr=False)  # what all this was measured from

    @classmethod
    def measure(cls, parts: Sequence[Predicted]) -> "Evaluation":
        """Return the pooled metrics of `parts`, such as the folds of a cross-validation, each under its own spec."""
        all_answers = Answers.from_parts(parts)
        is_other = all_answers.true_mode == OTHER
        if is_other.all():
            raise InputError(f"the data has no mode to score: {OTHER!r} stands for motion that is no way of travelling")
        answers = all_answers.subset(~is_other)
        labels = _merge_names(*(part.spec.labels for part in parts))
        families = _merge_names(*(part.spec.family_by_label for part in parts))
        is_family_only = ~np.isin(answers.true_mode, labels) & np.isin(answers.true_family, families)
        if is_family_only.all():
            is_family_only[:] = False
        labels = _merge_names(labels, np.unique(answers.true_mode[~is_family_only]).tolist())
        families = _merge_names(families, np.unique(answers.true_family).tolist())

        def score_views(rows: np.ndarray) -> Views:
            selected, named = answers.subset(rows), answers.subset(rows[~is_family_only[rows]])
            return {
                "window": Scores.count_names(labels, named.true_mode, named.window_mode),
                "smoothed": Scores.count_names(labels, named.true_mode, named.mode),
                "families": Scores.count_names(sorted(families), selected.true_family, selected.family),
            }

        def score_groups(column: np.ndarray) -> dict[str, Views]:
            groups = _group_rows(column).items()
            return {name: score_views(rows) for name, rows in groups if name and not is_family_only[rows].all()}

        scores = score_views(np.arange(len(answers.mode)))
        if (answers.has_three_sensors & ~is_family_only).any():
            views = score_views(np.flatnonzero(answers.has_three_sensors))
            scores |= {f"three_sensors_{view}": views[view] for view in ("window", "smoothed")}
        is_in_hand = np.isin(answers.carried, HAND_POSITIONS) & ~is_family_only
        return cls(
            scores,
            by_group=score_groups(answers.group),
            by_carried=score_groups(answers.carried),
            in_the_hand=score_views(np.flatnonzero(is_in_hand))["smoothed"] if is_in_hand.any() else None,
            confident=_tally_confident(answers, _merge_names(labels, families)),
            other=Tally.count_hits(_get_confident_names(all_answers.subset(is_other)) != UNKNOWN)
            if is_other.any()
            else None,
            transitions=measure_transitions(parts),
            rides=measure_rides(parts),
            answers=all_answers,
            predicted=tuple(parts),
        )

    @property
    def probabilities(self) -> np.ndarray:
        """A row for each of `answers`, and a column for each label of the scores."""
        labels = self.scores["window"].labels
        return np.concatenate(
            [part.probabilities @ np.equal.outer(part.spec.labels, labels) for part in self.predicted]
        )

    def headlines(self) -> dict[str, float | None]:
        """Return the summary metrics that the data allows, with F1 in points. A delay of None means never."""
        fractions = {f"macro-F1, {view.replace('_', ' ')}": scores.macro_f1 for view, scores in self.scores.items()}
        roles = self.predicted[0].spec.roles
        for scores, name in (
            (self.scores["smoothed"], "recall of {}, %"),
            (self.in_the_hand, "{} right in the hand, %"),
        ):
            for label, recall, support in (
                zip(scores.labels, scores.recall, scores.support, strict=True) if scores else ()
            ):
                if support and roles.get(label) in ("stationary", "on_foot", "cycle"):
                    fractions[name.format(label)] = float(recall)
        if self.other:
            fractions[f"{OTHER} given a confident mode, %"] = self.other.fraction
        metrics: dict[str, float | None] = {name: 100 * fraction for name, fraction in fractions.items()}
        metrics |= self.rides
        if self.transitions:
            metrics["median delay of a family change, s"] = self.transitions.median_delay_s
            metrics["false family changes an hour"] = self.transitions.false_changes_per_hour
        return metrics

    def to_document(self) -> dict[str, Any]:
        views = _to_documents(self.scores)
        return {
            **views.pop("window"),
            **views,
            "by_group": {group: _to_documents(scores) for group, scores in self.by_group.items()},
            "by_carried": {position: _to_documents(scores) for position, scores in self.by_carried.items()},
            "in_the_hand": self.in_the_hand and self.in_the_hand.to_document(),
            "confident": {answer: tally._asdict() for answer, tally in self.confident.items()},
            "other": self.other and self.other._asdict(),
            "rides": self.rides,
            "transitions": self.transitions and self.transitions._asdict(),
        }


def _get_confident_names(answers: Answers) -> np.ndarray:
    """Return each window's mode, or its family while the mode is unknown, or `unknown` if it is not confident."""
    shown = np.where(answers.mode == UNKNOWN, answers.family, answers.mode)
    return np.where((answers.confidence >= CONFIDENT) & (shown != OTHER), shown, UNKNOWN)


def _tally_confident(answers: Answers, names: Sequence[str]) -> dict[str, Tally]:
    shown = _get_confident_names(answers)
    is_right = shown == np.where(answers.mode == UNKNOWN, answers.true_family, answers.true_mode)
    return {name: Tally.count_hits(is_right[shown == name]) for name in names if name in shown}


def _group_rows(column: np.ndarray) -> dict[str, np.ndarray]:
    rows: dict[str, list[int]] = {}
    for row, value in enumerate(column):
        rows.setdefault(value, []).append(row)
    return {value: np.array(rows[value]) for value in sorted(rows)}


def _merge_names(*name_lists: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for names in name_lists for name in names))


def _to_documents(views: Views) -> dict[str, Any]:
    return {view: scores.to_document() for view, scores in views.items()}
