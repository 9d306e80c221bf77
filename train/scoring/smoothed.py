"""A model's probabilities for labelled windows, and what the runtime makes of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from runtime.recognizer import Prediction
from runtime.smoother import Smoother
from runtime.spec import ModelSpec
from train.data.cues import iterate_cues
from train.data.modes import get_families
from train.data.window_set import WindowSet


@dataclass(frozen=True)
class Predicted:
    """The windows keep the data's labels, which may be more or fewer than the model's."""

    spec: ModelSpec
    windows: WindowSet
    probabilities: np.ndarray  # (windows, the model's labels)

    def smooth(self, indices: np.ndarray, start_s: np.ndarray) -> list[Prediction]:
        """Return the runtime's predictions for a stream of the windows `indices`, which start at `start_s`."""
        spec, smoother, predictions = self.spec, Smoother(self.spec), []
        probabilities = self.probabilities[indices]
        window_modes = [spec.labels[index] for index in probabilities.argmax(axis=1)]
        is_on_foot = np.array([spec.roles[mode] == "on_foot" for mode in window_modes])
        all_cues = iterate_cues(self.windows.subset(indices), spec.signal, start_s, is_on_foot)
        for time_s, top, row, cues in zip(
            start_s.tolist(), window_modes, probabilities.tolist(), all_cues, strict=True
        ):
            end_s, by_label = time_s + spec.signal.window_s, dict(zip(spec.labels, row, strict=True))
            mode, family, confidence = smoother.update(end_s, row, cues)
            predictions.append(Prediction(time_s, end_s, top, by_label, mode, confidence, family, False, {}, cues))
        return predictions

    @cached_property
    def predictions(self) -> list[Prediction]:
        """One for each window, with each recording as a stream of its own."""
        return [one for rows in self.split_recordings() for one in self.smooth(rows, self.windows.start_s[rows])]

    def split_recordings(self) -> list[np.ndarray]:
        """Return the indices of each recording's windows."""
        return np.split(np.arange(len(self.windows)), np.flatnonzero(np.diff(self.windows.origin)) + 1)

    def get_true_modes(self) -> np.ndarray:
        return np.array(self.windows.labels)[self.windows.label]

    def get_true_families(self) -> np.ndarray:
        spec = self.spec
        families = get_families(self.windows.labels) | dict(zip(spec.labels, spec.family_by_label, strict=True))
        return np.array([families.get(label, label) for label in self.windows.labels])[self.windows.label]
