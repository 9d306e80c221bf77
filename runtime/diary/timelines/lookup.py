"""The timeline that a table of legs refers to by its first file."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from runtime.diary.timelines.planning import plan_timelines
from runtime.diary.timelines.summary import find_phone_directory
from runtime.diary.timelines.timeline import Part, Source, Timeline
from runtime.readers import ReadOptions
from runtime.readers.table.headings import find_mentioned_sensor

_TOLERANCE_S = 5.0  # by which a leg may reach past the samples


def find_timelines(
    spans_by_path: Mapping[Path, Sequence[tuple[float, float]]], options: ReadOptions, finds_tracks: bool = False
) -> dict[Path, Timeline]:
    """Return, for each absolute path of a source, the parts of its timeline that its (start_s, end_s) spans need.

    Spans and parts are on the clock of that source. Where the spans reach past it, its directory is searched for the
    phone's other files, and then the directory above.
    """

    @cache
    def plan_root(root: Path) -> dict[Path, tuple[Timeline, Part]]:
        timelines = plan_timelines([root], options, finds_tracks=finds_tracks, reads_single=True).timelines
        return {Path(part.source.name): (timeline, part) for timeline in timelines for part in timeline.parts}

    found = {}
    for path, spans in spans_by_path.items():
        found[path] = Timeline((Part(Source(str(path), path)),))  # reading it names the cause
        for root in _list_roots(path):
            if (root == path.parent.parent and Path.home().is_relative_to(root)) or path not in plan_root(root):
                break
            timeline, named = plan_root(root)[path]
            parts = [part.shift_by(-named.shift_s) for part in timeline.parts]
            needed = [p for p in parts if any(p.start_s <= end_s and start_s <= p.end_s for start_s, end_s in spans)]
            found[path] = timeline._replace(parts=tuple(needed) or (named.shift_by(-named.shift_s),))
            is_open_ended = root == path and any(end_s == math.inf for _, end_s in spans)
            if (_covers_spans(found[path], spans) and not is_open_ended) or (root != path and not timeline.device):
                break
    return found


def _list_roots(path: Path) -> list[Path]:
    """Return where to search for the timeline of `path`, from the nearest root that can hold all its sensors."""
    roots = [path, path.parent, path.parent.parent]
    if path.is_dir():
        return roots
    return roots[2:] if find_phone_directory(path) else roots[1:] if find_mentioned_sensor(path.name.lower()) else roots


def _covers_spans(timeline: Timeline, spans: Sequence[tuple[float, float]]) -> bool:
    """Return whether each of `spans`, ignoring an infinite end, lies within a section of `timeline` without gaps."""
    sections = [(s.start_s - _TOLERANCE_S, s.end_s + _TOLERANCE_S) for s in timeline.split_at_gaps(_TOLERANCE_S)]
    return all(
        any(all(first_s <= time_s <= last_s for time_s in filter(math.isfinite, span)) for first_s, last_s in sections)
        for span in spans
    )
