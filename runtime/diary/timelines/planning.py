"""From the paths that a user gives to timelines, and to the reason why each other file is in none."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from runtime.diary.leg_table import is_leg_table
from runtime.diary.timelines.duplicates import group_duplicates
from runtime.diary.timelines.grouping import group_timelines
from runtime.diary.timelines.location import attach_location
from runtime.diary.timelines.sources import list_nearby_tracks, list_sources
from runtime.diary.timelines.summary import LOCATION, Summary, find_phone_directory, summarize_source
from runtime.diary.timelines.timeline import Part, Source, Timeline, format_names
from runtime.diary.workers import TaskRunner, run_serially
from runtime.errors import InputError
from runtime.readers import ReadOptions
from runtime.readers.containers import TABLE_SUFFIXES, get_data_suffix
from runtime.readers.errors import NotARecordingError, SeveralRecordingsError
from runtime.readers.units import parse_units

_UNITS_PROPOSAL = re.compile(r"fit `--units ([^`]+)`")


class Plan(NamedTuple):
    """Every visible file under the given paths is in a timeline, in `skipped` or in `errors`."""

    timelines: list[Timeline]  # in the order in which the paths were given
    skipped: dict[str, str]  # by name, why a file that is no recording is not used
    errors: dict[str, InputError]  # by name, why a recording cannot be read

    def count_sources(self) -> int:
        """Return the number of recordings' files, an export counting as one."""
        return len({part.source.name for timeline in self.timelines for part in timeline.parts} | self.errors.keys())

    def list_files(self) -> list[str]:
        """Return the paths of the files that are read."""
        parts = [part for timeline in self.timelines for part in timeline.parts]
        sources = dict.fromkeys(source for part in parts for source in (part.source, *part.location_sources))
        return [*(str(path) for source in sources for path in source.paths), *self.errors]


def plan_timelines(
    paths: Iterable[str | os.PathLike[str]],
    options: ReadOptions,
    run_tasks: TaskRunner = run_serially,
    finds_tracks: bool = False,
    reads_single: bool = False,
) -> Plan:
    """Return the plan for the files and directories `paths`. With `finds_tracks`, GPX files beside them count too.

    `run_tasks` reads the ends of each file. A single file is read only with `reads_single`.
    """
    options.check()
    plan = Plan([], {}, {})
    sources = list_sources((os.fspath(path) for path in paths), plan.skipped)
    readable = [source for source in sources if source.is_rereadable]
    nearby = dict.fromkeys(list_nearby_tracks(readable) if finds_tracks else [])
    if len(readable) == 1 and not (nearby or reads_single or readable[0].files):
        readable = []
    outcomes = _summarize_sources([*readable, *nearby], options, run_tasks)
    summaries = {source: outcome for source, outcome in outcomes.items() if not isinstance(outcome, InputError)}
    unused = dict.fromkeys(_find_companion_tables(list(summaries.values())), "it belongs to the export beside it")
    phone_directories = {find_phone_directory(source.path) for source in summaries}
    for source, error in outcomes.items():
        if isinstance(error, InputError) and source not in nearby:
            is_optional = source.is_optional or source.path.parent.parent in phone_directories
            if is_leg_table(source.path):
                unused[source] = "it is a table of legs, which `legs` and `train` read only if it is named"
            elif is_optional and isinstance(error, NotARecordingError):
                unused[source] = "it holds no supported sensor"
            else:
                plan.errors[source.name] = error
    _merge_unit_proposals(plan.errors, options)

    used = [summary for source, summary in summaries.items() if source not in unused]
    motion = [summary for summary in used if summary.sensor != LOCATION]
    timelines, unattached = attach_location(group_timelines(group_duplicates(motion, options, run_tasks)), used)
    plan.skipped.update((s.name, reason) for s, reason in (unused | unattached).items() if s not in nearby)
    timelines += [Timeline((Part(source),)) for source in set(sources).difference(readable)]
    index_by_path = {path: index for index, source in enumerate(sources) for path in source.paths}
    plan.timelines.extend(sorted(timelines, key=lambda line: min(index_by_path[p.source.paths[0]] for p in line.parts)))
    return plan


def format_skipped(reason_by_name: dict[str, str]) -> list[str]:
    """Return one line for each reason in `reason_by_name`, with the files that it applies to."""
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in reason_by_name.items():
        names_by_reason.setdefault(reason, []).append(name)
    return [f"Skipped {format_names(names)}: {reason}" for reason, names in names_by_reason.items()]


def _summarize_sources(
    sources: list[Source], options: ReadOptions, run_tasks: TaskRunner
) -> dict[Source, Summary | InputError]:
    """Return the summary or error of each of `sources`. Tables that only look like one export are tried one by one."""
    tasks = [partial(summarize_source, source, options) for source in sources]
    outcomes = dict(zip(sources, run_tasks(tasks), strict=True))
    tables = []
    for source in sources:
        if source.files and isinstance(outcomes[source], SeveralRecordingsError):
            directory = Path(source.name).parent if Path(source.name).is_file() else Path(source.name)
            tables += [Source(str(directory / path.relative_to(source.path)), path, (), True) for path in source.files]
            del outcomes[source]
    return outcomes | _summarize_sources(tables, options, run_tasks) if tables else outcomes


def _find_companion_tables(summaries: list[Summary]) -> list[Source]:
    """Return the tables that share an export's directory and its clock's origin, such as a watch's motion."""
    origins_s = {s.source.path: s.unix_offset_s for s in summaries if s.source.files}
    return [
        source
        for source, offset_s in ((summary.source, summary.unix_offset_s) for summary in summaries)
        if not source.files and get_data_suffix(source.path.name) in TABLE_SUFFIXES
        if offset_s and abs(offset_s - (origins_s.get(source.path.parent) or 0)) < 1
    ]


def _merge_unit_proposals(errors: dict[str, InputError], options: ReadOptions) -> None:
    """Make `errors` propose one `--units` for all files if that is consistent, since each may hold one sensor."""
    proposals = [match[1] for error in errors.values() if (match := _UNITS_PROPOSAL.search(str(error)))]
    units = ",".join(dict.fromkeys(",".join([options.units or "", *proposals]).replace(",", " ").split()))
    with suppress(InputError):
        parse_units(units)
        for error in errors.values():
            error.args = (_UNITS_PROPOSAL.sub(f"fit `--units {units}`", str(error)),)
