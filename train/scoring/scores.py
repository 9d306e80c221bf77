"""Accuracy, F1 and the confusion matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

NO_ANSWER = -1


@dataclass(frozen=True)
class Scores:
    labels: tuple[str, ...]
    confusion: np.ndarray  # true by predicted
    support: np.ndarray  # windows of each label, those with no answer included

    @classmethod
    def count(cls, labels: Sequence[str], true: np.ndarray, predicted: np.ndarray) -> "Scores":
        """Return the scores of the label indices `predicted` against `true`. NO_ANSWER counts as wrong."""
        size, answered = len(labels), predicted != NO_ANSWER
        confusion = np.bincount(true[answered] * size + predicted[answered], minlength=size * size)
        return cls(tuple(labels), confusion.reshape(size, size), np.bincount(true, minlength=size))

    @classmethod
    def count_names(cls, labels: Sequence[str], true: np.ndarray, predicted: np.ndarray) -> "Scores":
        """Return the scores of arrays of names. A prediction outside `labels`, such as `unknown`, counts as wrong."""
        index_by_label = {label: index for index, label in enumerate(labels)}
        true_indices = np.array([index_by_label[name] for name in true.tolist()])
        return cls.count(
            labels, true_indices, np.array([index_by_label.get(name, NO_ANSWER) for name in predicted.tolist()])
        )

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.support.sum())

    @property
    def precision(self) -> np.ndarray:
        return self.confusion.diagonal() / np.maximum(self.confusion.sum(axis=0), 1)

    @property
    def recall(self) -> np.ndarray:
        return self.confusion.diagonal() / np.maximum(self.support, 1)

    @property
    def f1(self) -> np.ndarray:
        return 2 * self.confusion.diagonal() / np.maximum(self.confusion.sum(axis=0) + self.support, 1)

    @property
    def macro_f1(self) -> float:
        """Over the labels that the data has."""
        return float(self.f1[self.support > 0].mean())

    def to_document(self) -> dict[str, Any]:
        columns = zip(self.labels, self.precision, self.recall, self.f1, self.support, strict=True)
        return {
            "accuracy": self.accuracy,
            "macro_f1": self.macro_f1,
            "window_count": int(self.support.sum()),
            "labels": list(self.labels),
            "per_mode": {
                label: {
                    "precision": float(precision),
                    "recall": float(recall),
                    "f1": float(f1),
                    "support": int(support),
                }
                for label, precision, recall, f1, support in columns
            },
            "confusion": self.confusion.tolist(),
        }
