"""Diaries from corrected tables. A table holds no coordinates, so location is read again from its recordings."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from runtime.diary.building import DiaryOptions, build_diary
from runtime.diary.decoder import MAX_GAP_S
from runtime.diary.leg_table import CorrectedLegs, is_leg_table, read_leg_table
from runtime.diary.legs import Diary, Leg
from runtime.diary.timelines import Plan, Timeline, find_timelines, open_timeline
from runtime.diary.track import Track, build_track
from runtime.diary.workers import TaskRunner
from runtime.errors import InputError
from runtime.readers import ReadOptions
from runtime.readers.spreadsheet import find_listed_path
from runtime.spec import UNKNOWN


def separate_tables(paths: Iterable[str | os.PathLike[str]]) -> tuple[list[str], list[str]]:
    """Return those of `paths` that are tables of legs, and the others."""
    is_table = {os.fspath(path): is_leg_table(Path(path)) for path in paths}
    return [name for name in is_table if is_table[name]], [name for name in is_table if not is_table[name]]


def exclude_corrected_timelines(plan: Plan, tables: Sequence[str], options: DiaryOptions) -> None:
    """Move the timelines whose legs are in `tables` to the skipped files of `plan`, so that no travel counts twice.

    A timeline with files beyond its legs, such as a later day, becomes an error instead.
    """
    table_paths = set(map(os.path.realpath, tables))
    for name in [name for name in plan.skipped if os.path.realpath(name) in table_paths]:
        del plan.skipped[name]  # a table that is named and also lies in a given directory
    legs_by_path: dict[Path, tuple[str, list[Leg]]] = {}
    for table in tables if plan.timelines else ():
        with suppress(InputError):  # `read_corrected_diaries` reports it
            for name, entry in read_leg_table(Path(table), options).items():
                with suppress(InputError):
                    legs_by_path[find_listed_path(name, Path(table).parent).resolve()] = table, entry.legs
    for timeline in list(plan.timelines) if legs_by_path else ():
        part_by_path = {Path(part.source.name).resolve(): part for part in timeline.parts}
        if path := next(filter(legs_by_path.__contains__, part_by_path), None):
            plan.timelines.remove(timeline)
            (table, legs), shift_s = legs_by_path[path], part_by_path[path].shift_s
            start_s = min(leg.start_s for leg in legs) + shift_s - MAX_GAP_S
            end_s = max(leg.end_s for leg in legs) + shift_s + MAX_GAP_S
            for part in timeline.parts:
                if part.start_s <= end_s and start_s <= part.end_s:
                    plan.skipped[part.source.name] = f"its legs are taken from {table}"
                else:
                    plan.errors[part.source.name] = InputError(
                        f"{table} holds this phone's legs, but not for this file's time: run `legs` on it separately"
                    )


def read_corrected_diaries(
    tables: Iterable[str],
    reading: ReadOptions,
    options: DiaryOptions,
    on_errors: Callable[[dict[str, InputError]], None],
    run_tasks: TaskRunner,
) -> Iterator[Diary]:
    """Yield a diary for each recording in `tables`. `on_errors` receives each unusable table's error, by name."""
    table_by_recording: dict[str, str] = {}
    for table in tables:
        try:
            legs_by_recording = read_leg_table(Path(table), options)
            if repeated := sorted(legs_by_recording.keys() & table_by_recording.keys()):
                raise InputError(f"{repeated[0]} is also in {table_by_recording[repeated[0]]}, and would count twice")
        except InputError as error:
            on_errors({table: error})
            continue
        table_by_recording |= dict.fromkeys(legs_by_recording, table)
        yield from _measure_legs(legs_by_recording, Path(table).parent, reading, options, run_tasks)


def _measure_legs(
    legs_by_recording: dict[str, CorrectedLegs],
    directory: Path,
    reading: ReadOptions,
    options: DiaryOptions,
    run_tasks: TaskRunner,
) -> Iterator[Diary]:
    """Yield each recording's diary. The recordings are looked up from `directory`, if any row has a distance."""
    paths: dict[str, Path] = {}
    causes: dict[str, object] = {}
    for name in legs_by_recording if any(entry.has_location for entry in legs_by_recording.values()) else ():
        try:
            paths[name] = find_listed_path(name, directory)
        except InputError as error:
            causes[name] = error
    spans_by_path = {
        path: [(leg.start_s, leg.end_s) for leg in legs_by_recording[name].legs if leg.family != UNKNOWN]
        for name, path in paths.items()
    }
    timelines = find_timelines(spans_by_path, reading, finds_tracks=True)
    sections = {name: timelines[path].split_at_gaps() for name, path in paths.items()}
    outcomes = run_tasks([partial(_read_track, section, reading) for group in sections.values() for section in group])
    for name, (legs, _, assumes_zone, notes) in legs_by_recording.items():
        tracks = []
        for _, outcome in zip(sections.get(name, ()), outcomes, strict=False):
            if isinstance(outcome, InputError):
                causes[name] = outcome
            elif outcome:
                tracks.append(outcome)
        if name in causes:
            notes = [*notes, f"distances are the table's, and routes are missing: {causes[name]}"]
        yield build_diary(legs, tracks, options, assumes_zone, Counter(), notes)
    next(outcomes, None)  # lets the pool close


def _read_track(section: Timeline, reading: ReadOptions) -> Track | None:
    errors: dict[str, InputError] = {}
    with open_timeline(section, reading, errors) as recording:
        if errors:
            raise next(iter(errors.values()))
        return build_track(recording.location) if recording.location else None
