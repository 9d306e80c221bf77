"""The options that a training run takes, and the result that it returns. Imports no Keras."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from runtime.errors import InputError
from runtime.spec import ModelSpec
from train.roles import normalize_families, normalize_roles
from train.scoring.scores import Scores

SPLIT_KINDS = ("group", "random", "none")
MAX_LOSS = 0.1


@dataclass(frozen=True)
class TrainingOptions:
    """Validated on construction. Training stops at `epochs` or `minutes`, whichever comes first."""

    split: str = "group"
    test_fold: int | None = None
    epochs: float | None = None  # the recipe's default if None
    minutes: float | None = None  # a run that stops by time is not reproducible
    seed: int = 0
    families: Mapping[str, str] = field(default_factory=dict)  # by label
    roles: Mapping[str, str] = field(default_factory=dict)  # by label
    max_loss: float = MAX_LOSS  # the recall that a last-layer refit may cost any cluster of a base class

    def __post_init__(self) -> None:
        if self.split not in SPLIT_KINDS:
            raise InputError(f"--split must be one of {', '.join(SPLIT_KINDS)}; got {self.split!r}")
        for name, value in (("--epochs", self.epochs), ("--minutes", self.minutes)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} must be a number above 0; got {value}")
        if not 0 <= self.seed <= 2**31:
            raise InputError(f"--seed must be from 0 to {2**31}; got {self.seed}")
        if not 0 <= self.max_loss <= 1:
            raise InputError(f"--max-loss must be a fraction from 0 to 1; got {self.max_loss}")
        object.__setattr__(self, "families", normalize_families(self.families))
        object.__setattr__(self, "roles", normalize_roles(self.roles))


@dataclass(frozen=True)
class OldMode:
    """The recall of a base model's class before and after fine-tuning, estimated on replayed embeddings."""

    label: str
    recall_before: float
    recall_after: float
    worst_loss: float  # the largest recall drop among the class's clusters
    lost_to: str | None  # the label that most of the newly misclassified embeddings get


@dataclass(frozen=True)
class Trained:
    """The result of `fit` and `fine_tune`."""

    path: Path  # of the checkpoint
    spec: ModelSpec  # its name, labels, families and roles
    parameter_count: int
    method: str  # a description of how it was trained
    split: str  # a description of the test windows, to print beside the scores
    scores: Scores | None  # on the test windows; None if there are none
    scores_before: Scores | None = None  # of the base model, on the same windows
    old_modes: tuple[OldMode, ...] = ()  # empty unless only the last layer was refitted
    earlier_path: Path | None = None  # the backup of the file that was at `path`


class NoBetterError(InputError):
    """The model is no better than chance, or than its base model. It was saved to `result.path` instead of `out`."""

    def __init__(self, message: str, result: Trained) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple:
        return type(self), (str(self), self.result)  # so that a worker process can raise it
