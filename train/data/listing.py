"""The recordings that `--data` stands for, with their labels and groups."""

import math
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from runtime.console import log_message
from runtime.diary.timelines import Plan, Timeline, find_timelines, plan_timelines
from runtime.diary.timelines.planning import format_skipped
from runtime.errors import InputError
from runtime.labels import normalize_label
from runtime.readers import ReadOptions
from runtime.readers.containers import HIDDEN_PREFIXES
from runtime.spec import UNKNOWN
from train.data.entry import Entry, Leg
from train.data.manifest import read_manifest

_LAYOUTS = "a manifest.csv (columns path and label), one subdirectory per label, or an SHL or HTC release"
_DEFAULT_OPTIONS = ReadOptions()
_MIN_TRIP_GAP_S = 1800.0  # a longer pause in a phone's files separates two trips


def list_recordings(
    data: Path, options: ReadOptions = _DEFAULT_OPTIONS, skipped: dict[str, str] | None = None
) -> list[Entry]:
    """Return the entries of `data`. The files that they omit go into `skipped` with the reason, or else are logged."""
    if not data.is_file() and not data.is_dir():
        raise InputError(f"--data must be a CSV file of legs, or a directory with {_LAYOUTS}; {data} is neither")
    manifest = data if data.is_file() else next((p for p in data.iterdir() if p.name.lower() == "manifest.csv"), None)
    reasons: dict[str, str] = {}
    root = (manifest.parent if manifest else data).resolve()
    entries = (
        _list_manifest(manifest, options, reasons) if manifest else _list_label_directories(root, options, reasons)
    )
    reasons = {_get_relative_name(name, root): reason for name, reason in reasons.items()}
    if skipped is not None:
        skipped.update(reasons)
    for line in format_skipped(reasons):
        log_message(line)
    if not entries:
        raise InputError(
            f"{manifest} has no labelled row"
            if manifest
            else f"found no recordings in {data}: it must hold {_LAYOUTS}. For a table of legs, name the file itself"
        )
    return entries


def _list_label_directories(data: Path, options: ReadOptions, skipped: dict[str, str]) -> list[Entry]:
    """Return an entry for each section of a timeline that lies in one subdirectory of `data`, and extend `skipped`."""
    label_by_directory = {}
    for path in sorted(path for path in data.iterdir() if not path.name.startswith(HIDDEN_PREFIXES)):
        if not path.is_dir():
            skipped[str(path)] = "it is in no label's directory"
        elif (label := normalize_label(path.name)) == UNKNOWN:
            raise InputError(f"{UNKNOWN!r} cannot be a label, because the runtime says it when unsure: rename it")
        else:
            label_by_directory[path] = label
    plan = plan_timelines(label_by_directory, options)
    _add_unused_files(plan, skipped)
    entries: list[Entry] = []
    for timeline in plan.timelines:
        directories = [data / Path(part.source.name).relative_to(data).parts[0] for part in timeline.parts]
        for directory in dict.fromkeys(directories):
            parts = tuple(part for part, other in zip(timeline.parts, directories, strict=True) if other == directory)
            legs = (Leg(-math.inf, math.inf, label_by_directory[directory]),)
            entries += _split_entry(Entry(data, "", legs, timeline=timeline._replace(parts=parts)), data)
    used = {Path(entry.name).parts[0] for entry in entries}
    skipped.update((str(path), "it holds no recording") for path in label_by_directory if path.name not in used)
    return _assign_groups(sorted(entries, key=lambda entry: entry.path), plan.timelines)


def _list_manifest(manifest: Path, options: ReadOptions, skipped: dict[str, str]) -> list[Entry]:
    """Return an entry for each section of a timeline that `manifest` labels, and extend `skipped`."""
    listed = read_manifest(manifest)
    spans_by_path = {entry.path: [leg[:2] for leg in entry.legs] for entry in listed if entry.is_timed}
    timeline_by_path = find_timelines(spans_by_path, options)
    entries: list[Entry] = []
    for entry in listed:
        if entry.is_timed:
            timelines = [timeline_by_path[entry.path]]
            _check_legs_overlap(entry, timelines[0])
        else:
            plan = plan_timelines([entry.path], options)
            _add_unused_files(plan, skipped)
            timelines = plan.timelines
        for timeline in timelines:
            entries += _split_entry(entry._replace(timeline=timeline), manifest.parent.resolve())
    parts = (part for entry in entries if not entry.group for part in entry.timeline.parts)
    return _assign_groups(entries, plan_timelines((path for p in parts for path in p.source.paths), options).timelines)


def _split_entry(entry: Entry, root: Path) -> Iterator[Entry]:
    """Yield `entry` for each section of its timeline, named after the section's first file relative to `root`."""
    for section in entry.timeline.split_at_gaps():
        path = Path(section.name)
        name = entry.name if entry.name and path == entry.path else _get_relative_name(section.name, root)
        legs = tuple(leg for leg in entry.legs if section.overlaps(leg.start_s, leg.end_s))
        yield entry._replace(path=path, name=name, legs=legs, timeline=section)


def _check_legs_overlap(entry: Entry, timeline: Timeline) -> None:
    """Raise InputError for a leg of `entry` outside `timeline`, since its other legs may be on the wrong clock too."""
    for leg in entry.legs:
        if not timeline.overlaps(leg.start_s, leg.end_s):
            raise InputError(
                f"{entry.name} runs from {timeline.start_s:.1f} to {timeline.end_s:.1f} s, so its {leg.label} from "
                f"{leg.start_s:.1f} to {leg.end_s:.1f} s lies outside it: start_s and end_s are the times that "
                "`tcmh legs` gives"
            )


def _assign_groups(entries: list[Entry], timelines: list[Timeline]) -> list[Entry]:
    """Return `entries`, giving those without a group the group of their timeline among `timelines`.

    A timeline that has a label of its own could never be held out, so each of its trips is a group instead.
    """
    indices_by_path = {
        os.path.realpath(path): (timeline_index, trip_index)
        for timeline_index, timeline in enumerate(timelines)
        for trip_index, trip in enumerate(timeline.split_at_gaps(_MIN_TRIP_GAP_S))
        for part in trip.parts
        for path in part.source.paths
    }
    paths = [os.path.realpath(entry.timeline.parts[0].source.paths[0]) for entry in entries]
    indices = [(e.group, 0) if e.group else indices_by_path.get(p, (p, 0)) for e, p in zip(entries, paths, strict=True)]
    pairs = {(owner, leg.label) for entry, (owner, _) in zip(entries, indices, strict=True) for leg in entry.legs}
    owner_counts = Counter(label for _, label in pairs)
    divided = {owner for owner, label in pairs if owner_counts[label] == 1}
    names: dict[tuple, str] = {}
    return [
        entry._replace(
            group=entry.group or names.setdefault((owner, owner in divided and trip, entry.fold), entry.name)
        )
        for entry, (owner, trip) in zip(entries, indices, strict=True)
    ]


def _add_unused_files(plan: Plan, skipped: dict[str, str]) -> None:
    skipped.update(plan.skipped | {name: str(error) for name, error in plan.errors.items()})


def _get_relative_name(path: str, root: Path) -> str:
    return (Path(path).relative_to(root) if Path(path).is_relative_to(root) else Path(path)).as_posix()
