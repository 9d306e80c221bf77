"""What `--data` and its companion options mean."""

import os
import unicodedata
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from runtime.console import log_message
from runtime.errors import InputError
from runtime.labels import normalize_label
from runtime.readers import ReadOptions
from runtime.spec import ModelSpec, SignalSpec
from train.backend import require_extra
from train.data.cutting import Degrade, cut_recordings
from train.data.entry import Entry
from train.data.listing import list_recordings
from train.data.misspellings import check_spelling
from train.data.releases.find import find_release
from train.data.window_set import WindowSet


@dataclass(frozen=True)
class DataChoice:
    """A directory or a manifest, the part of it to use, and how to read its files."""

    path: Path
    labels: tuple[str, ...] = ()  # all, if empty
    folds: tuple[int, ...] = ()  # all, if empty
    units: str | None = None  # for plain CSV files that state none
    positions: tuple[str, ...] = ()  # of the phone, in SHL or HTC; all, if empty
    columns: str | None = None  # for files without a header
    rate_hz: float | None = None  # for files without a time column

    def __post_init__(self) -> None:
        # Normalizes the arguments of callers in Python as the command line does.
        labels = self.labels.split(",") if isinstance(self.labels, str) else self.labels
        object.__setattr__(self, "path", Path(self.path))
        object.__setattr__(self, "labels", tuple(dict.fromkeys(map(normalize_label, labels))))
        self.reading.check()

    @classmethod
    def from_data(cls, data: "Data") -> "DataChoice":
        return data if isinstance(data, DataChoice) else cls(Path(data))

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(self.units, self.columns, self.rate_hz)


Data = str | os.PathLike[str] | DataChoice


def load_windows(
    choice: DataChoice,
    signal: SignalSpec,
    degrade: Degrade | None = None,
    also: Sequence[str] = (),
    known_labels: Sequence[str] = (),
) -> WindowSet:
    """Return the windows of `choice`, and any whose label is in `also`. Every label of the result has at least one.

    A label in `known_labels` is never taken for a misspelling.
    """
    windows = _load_release(choice, signal, degrade)
    if windows is None:
        skipped: dict[str, str] = {}
        entries = _select_entries(choice, also, skipped)
        typed_labels = (leg.label for entry in entries if entry.is_timed for leg in entry.legs)
        check_spelling(typed_labels, {*choice.labels, *also, *known_labels})
        windows = cut_recordings(entries, signal, choice.reading, degrade)
        windows = replace(windows, skipped=(*skipped.items(), *windows.skipped))
    found = windows.drop_unused_labels().labels
    if missing := [label for label in choice.labels if label not in found]:
        raise InputError(f"--labels names {', '.join(missing)}, but {choice.path} has no usable window of that")
    return windows.relabel(tuple(dict.fromkeys([*(choice.labels or found), *filter(found.__contains__, also)])))


def load_windows_for(
    spec: ModelSpec, choice: DataChoice, degrade: Degrade | None = None, also: Sequence[str] = ()
) -> WindowSet:
    """Return the windows of `choice` that the model of `spec` can classify, indexed by its labels and then `also`."""
    spelling = {unicodedata.normalize("NFKC", label): label for label in spec.labels}
    windows = load_windows(choice, spec.signal, degrade, known_labels=list(spelling))
    windows = replace(windows, labels=tuple(spelling.get(label, label) for label in windows.labels))
    if not set(windows.labels) & set(spec.labels):
        raise InputError(f"the data has {', '.join(windows.labels)}, but the model knows only {', '.join(spec.labels)}")
    kept = tuple(dict.fromkeys([*spec.labels, *also]))
    if unknown := [label for label in windows.labels if label not in kept]:
        log_message(f"Left out {', '.join(unknown)}, which the model does not know.")
    windows = windows.relabel(kept)
    for sensor in spec.required_sensors:
        if not (has_sensor := windows.has(sensor)).any():
            raise InputError(f"the model requires the {sensor}, and no window of {choice.path} has it")
        if not has_sensor.all():
            log_message(f"Skipped {(~has_sensor).sum():,} windows without the {sensor}, which the model requires.")
            windows = windows.subset(has_sensor)
    return windows


def reload_windows(windows: WindowSet, choice: DataChoice, signal: SignalSpec, degrade: Degrade) -> WindowSet:
    """Return the groups and labels that `windows` has, cut again after `degrade` has changed their recordings."""
    groups = {windows.origins[index].group for index in set(windows.origin.tolist())}
    entries = [entry for entry in _select_entries(choice, windows.labels, {}) if entry.group in groups]
    return cut_recordings(entries, signal, choice.reading, degrade)


def _load_release(choice: DataChoice, signal: SignalSpec, degrade: Degrade | None) -> WindowSet | None:
    """Return the windows of `choice` if it is a public dataset's release, or else None."""
    release = find_release(choice.path)
    if release is None:
        return None
    if degrade:
        raise InputError(f"{release.data_set} is read as finished windows, so its sensors and rates cannot be changed")
    require_extra("polars", "train")
    from train.data.releases.load import load_release

    return load_release(release, signal, choice.positions, choice.folds, choice.labels)


def _select_entries(choice: DataChoice, also: Container[str], skipped: dict[str, str]) -> list[Entry]:
    """Return the entries in the folds of `choice`, with the legs of its labels and of `also`. Extend `skipped`."""
    if choice.positions:
        raise InputError(f"--positions applies to SHL and HTC, and {choice.path} is neither")
    entries = []
    for entry in list_recordings(choice.path, choice.reading, skipped):
        legs = tuple(leg for leg in entry.legs if not choice.labels or leg.label in choice.labels or leg.label in also)
        if legs and (not choice.folds or entry.fold in choice.folds):
            entries.append(entry._replace(legs=legs))
    if not entries:
        raise InputError(f"no recording in {choice.path} has the labels and folds requested")
    return entries
