"""Labelled windows, with where each came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from runtime.sensors import AXIS_COUNTS, get_channel_slices
from runtime.spec import SignalSpec
from runtime.windowing.windower import Window
from train.data.entry import Entry

TRAINING_ONLY_FOLD = 0


class Origin(NamedTuple):
    """A recording that windows were cut from."""

    name: str
    group: str  # never on both sides of a grouped split
    fold: int | None
    fingerprint: str  # of its samples, so that a renamed copy is still recognised
    carried: str = ""  # where the phone was, if the manifest says
    timed: Entry | None = None  # its entry, if the manifest gives it legs
    device: str = ""  # the phone, if the files or the manifest identify it


class Batch(NamedTuple):
    """A network's two inputs."""

    window: np.ndarray  # (windows, samples, channels) float32
    present: np.ndarray  # (windows, sensors) float32

    @classmethod
    def from_windows(cls, windows: Sequence[Window]) -> "Batch":
        return cls(np.array([window.values for window in windows]), np.array([window.present for window in windows]))


@dataclass(frozen=True)
class WindowSet:
    """Non-overlapping windows, each recording's in time order. Subsets share `store`, which may be memory-mapped."""

    sensors: tuple[str, ...]
    labels: tuple[str, ...]
    origins: tuple[Origin, ...]
    store: np.ndarray  # (stored windows, samples, channels)
    # One entry a window:
    row: np.ndarray  # in `store`
    present: np.ndarray  # (windows, sensors) bool
    label: np.ndarray  # index into `labels`
    origin: np.ndarray  # index into `origins`
    start_s: np.ndarray
    rate_hz: np.ndarray  # of the acceleration as it was logged
    # What has been computed from `store`, by purpose. Subsets share it, so folds and seeds do not repeat the work.
    derived: dict[str, Any] = field(default_factory=dict)
    skipped: tuple[tuple[str, str], ...] = ()  # the name of each file that gave no window, and the cause

    def __len__(self) -> int:
        return len(self.row)

    def subset(self, selection: np.ndarray) -> "WindowSet":
        """Return the windows in `selection`, a mask or an array of indices."""
        return replace(
            self,
            row=self.row[selection],
            present=self.present[selection],
            label=self.label[selection],
            origin=self.origin[selection],
            start_s=self.start_s[selection],
            rate_hz=self.rate_hz[selection],
        )

    def sample(self, size: int, seed: int) -> "WindowSet":
        """Return up to `size` windows at random, stratified by label."""
        shuffled = np.random.default_rng(seed).permutation(len(self))
        by_label = shuffled[np.argsort(self.label[shuffled], kind="stable")]
        return self.subset(np.sort(by_label[np.linspace(0, len(self) - 1, min(size, len(self))).astype(int)]))

    def relabel(self, labels: Sequence[str]) -> "WindowSet":
        """Return the windows that have one of `labels`, indexed by that list."""
        new_index = np.array([labels.index(label) if label in labels else -1 for label in self.labels])[self.label]
        return replace(self, labels=tuple(labels), label=new_index).subset(new_index >= 0)

    def drop_unused_labels(self) -> "WindowSet":
        return self.relabel([self.labels[index] for index in np.unique(self.label)])

    def groups(self) -> np.ndarray:
        """Return each window's group, as an index."""
        return np.unique([origin.group for origin in self.origins], return_inverse=True)[1][self.origin]

    def moments(self) -> np.ndarray:
        """Return a key for each window, shared by those that several phones recorded together."""
        return np.arange(len(self))

    def split_runs(self) -> list[np.ndarray]:
        """Return the indices of each run of consecutive windows that share a recording and a label."""
        is_first = (np.diff(self.origin) != 0) | (np.diff(self.label) != 0)
        return np.split(np.arange(len(self)), np.flatnonzero(is_first) + 1)

    def in_folds(self, folds: Sequence[int]) -> np.ndarray:
        return np.array([origin.fold in folds for origin in self.origins], bool)[self.origin]

    def has(self, sensor: str) -> np.ndarray:
        return self.present[:, self.sensors.index(sensor)] if sensor in self.sensors else np.zeros(len(self), bool)

    def is_fast_enough(self, signal: SignalSpec) -> np.ndarray:
        return self.rate_hz >= signal.accepted_rate_hz

    def fingerprints(self) -> frozenset[str]:
        return frozenset(self.origins[index].fingerprint for index in np.unique(self.origin))

    def batch(self, indices: np.ndarray | slice, sensors: tuple[str, ...]) -> Batch:
        """Return a copy of the windows `indices`, laid out for a model that takes `sensors`."""
        stored, stored_present = np.asarray(self.store[self.row[indices]], np.float32), self.present[indices]
        if sensors == self.sensors:
            return Batch(stored, stored_present.astype(np.float32))
        window = np.zeros((*stored.shape[:2], sum(AXIS_COUNTS[sensor] for sensor in sensors)), np.float32)
        present = np.zeros((len(stored), len(sensors)), np.float32)
        stored_channels = get_channel_slices(self.sensors)
        for index, (sensor, channels) in enumerate(get_channel_slices(sensors).items()):
            if sensor in stored_channels:
                window[..., channels] = stored[..., stored_channels[sensor]]
                present[:, index] = stored_present[:, self.sensors.index(sensor)]
        return Batch(window, present)
