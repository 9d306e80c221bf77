"""The true labels and the predictions, a row for each window."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from runtime.sensors import ACCELERATION_SENSORS
from train.data.degrade import THREE_SENSORS
from train.scoring.smoothed import Predicted


class Answers(NamedTuple):
    """Columns of equal length: `pandas.DataFrame(answers._asdict())` is their table."""

    recording: np.ndarray
    group: np.ndarray
    carried: np.ndarray  # empty where the manifest does not say
    start_s: np.ndarray
    has_three_sensors: np.ndarray  # somewhere in its recording
    true_mode: np.ndarray
    true_family: np.ndarray
    window_mode: np.ndarray  # of this window alone
    mode: np.ndarray  # this and the rest are the smoother's, restarted at each recording
    family: np.ndarray
    confidence: np.ndarray

    @classmethod
    def from_parts(cls, parts: Sequence[Predicted]) -> "Answers":
        return cls(*map(np.concatenate, zip(*map(_tabulate_part, parts), strict=True)))

    def subset(self, rows: np.ndarray) -> "Answers":
        return Answers(*(column[rows] for column in self))


def _tabulate_part(part: Predicted) -> Answers:
    windows, predictions = part.windows, part.predictions
    has_all = np.all([windows.has(sensor) for sensor in THREE_SENSORS if sensor not in ACCELERATION_SENSORS], axis=0)
    return Answers(
        # As objects, so that a long name is not stored again for each of its windows.
        recording=np.array([origin.name for origin in windows.origins], object)[windows.origin],
        group=np.array([origin.group for origin in windows.origins], object)[windows.origin],
        carried=np.array([origin.carried for origin in windows.origins], object)[windows.origin],
        start_s=windows.start_s,
        has_three_sensors=np.isin(windows.origin, windows.origin[has_all]),
        true_mode=part.get_true_modes(),
        true_family=part.get_true_families(),
        window_mode=np.array(part.spec.labels)[part.probabilities.argmax(axis=1)],
        mode=np.array([prediction.mode for prediction in predictions]),
        family=np.array([prediction.family for prediction in predictions]),
        confidence=np.array([prediction.confidence for prediction in predictions]),
    )
