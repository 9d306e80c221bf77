"""What every row of a study fractions."""

import hashlib
import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from train.data.splits import Split

CALLBACK_STEPS = 10  # training stops only between callbacks


@dataclass(frozen=True)
class Protocol:
    data_set: str | None  # "SHL" or "HTC", for which the paper has scores
    sensors: tuple[str, ...]  # of every row but tcmh-lite, which has its own
    training_windows: int  # the budget: how many windows each row trains on, repeats included
    batch_size: int
    validation_windows: int  # at most
    augment: bool  # else as in the paper: no augmentation, and absolute pressure
    seed: int

    def describe_settings(self, split: Split) -> dict[str, Any]:
        """Return the settings and a digest of `split`. Results are comparable only if these are equal."""
        digest = hashlib.sha256()
        for windows in (split.train, split.validation, split.test):
            fingerprints = [windows.origins[index].fingerprint for index in np.unique(windows.origin)]
            digest.update(" ".join(fingerprints).encode())
            for column in (windows.label, windows.start_s):
                digest.update(column.tobytes())
        return asdict(self) | {
            "sensors": list(self.sensors),
            "labels": list(split.train.labels),
            "split": split.name,
            "training_set_size": len(split.train),
            "test_windows": len(split.test),
            "data": digest.hexdigest()[:16],
        }


def round_up_budget(window_count: float, batch_size: int) -> int:
    """Return `window_count` rounded up to a multiple of CALLBACK_STEPS batches."""
    return math.ceil(window_count / (batch_size * CALLBACK_STEPS)) * batch_size * CALLBACK_STEPS
