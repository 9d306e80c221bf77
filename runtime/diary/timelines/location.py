"""Which timeline a GPX file or a table of location fixes belongs to."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable
from itertools import accumulate, pairwise
from typing import NamedTuple

from runtime.diary.timelines.summary import LOCATION, Summary
from runtime.diary.timelines.timeline import Source, Timeline


class _Span(NamedTuple):
    start_s: float  # Unix time
    end_s: float
    source: Source
    timeline_index: int


class _SpanIndex:
    def __init__(self, spans: list[_Span]) -> None:
        self._spans = sorted(spans)
        self._latest_ends_s = list(accumulate((span.end_s for span in self._spans), max))

    def find_overlapping(self, start_s: float, end_s: float) -> list[_Span]:
        """Return the spans that have time between `start_s` and `end_s`."""
        first, stop = (
            bisect_left(self._latest_ends_s, start_s),
            bisect_right(self._spans, end_s, key=lambda s: s.start_s),
        )
        return [span for span in self._spans[first:stop] if span.end_s >= start_s]


def attach_location(timelines: list[Timeline], summaries: list[Summary]) -> tuple[list[Timeline], dict[Source, str]]:
    """Return `timelines` with the location files among `summaries`, and for each unused one the reason."""
    summary_by_source = {summary.source: summary for summary in summaries}
    spans_by_key: dict[Hashable, list[_Span]] = {}
    for index, timeline in enumerate(timelines):
        for part in timeline.parts:
            summary = summary_by_source[part.source]
            if (offset_s := summary.unix_offset_s) is not None:
                span = _Span(summary.start_s + offset_s, summary.end_s + offset_s, part.source, index)
                for key in [index, *_list_keys(summary)]:
                    spans_by_key.setdefault(key, []).append(span)

    indices = {key: _SpanIndex(spans) for key, spans in spans_by_key.items()}
    attached: dict[Source, list[Source]] = {}
    unused = {}
    for track in (summary for summary in summaries if summary.sensor == LOCATION):
        spans = _find_overlapping_spans(track, indices)
        if not spans:
            unused[track.source] = "it holds only location, and no dated recording beside it covers the same time"
        elif any(b.start_s < a.end_s and a.timeline_index != b.timeline_index for a, b in pairwise(spans)):
            unused[track.source] = "its location fits several phones: give it the file name of its recording"
        else:
            for span in spans:
                attached.setdefault(span.source, []).append(track.source)
    for index, timeline in enumerate(timelines := list(timelines)):
        parts = (part._replace(location_sources=tuple(attached.get(part.source, ()))) for part in timeline.parts)
        timelines[index] = timeline._replace(parts=tuple(parts))
    return timelines, unused


def _find_overlapping_spans(track: Summary, indices: dict[Hashable, _SpanIndex]) -> list[_Span]:
    """Return the spans that overlap `track` in the timelines that share its most specific key, in time order."""
    if track.unix_offset_s is None:
        return []
    start_s, end_s = track.start_s + track.unix_offset_s, track.end_s + track.unix_offset_s
    for key in filter(indices.__contains__, _list_keys(track)):
        if owners := {span.timeline_index for span in indices[key].find_overlapping(start_s, end_s)}:
            return sorted(span for owner in owners for span in indices[owner].find_overlapping(start_s, end_s))
    return []


def _list_keys(summary: Summary) -> list[Hashable]:
    """Return what `summary` may share with another file of its phone, the most specific first."""
    path = summary.source.path
    directories = [path, path.parent] if summary.source.files else [path.parent]
    keys = [summary.device, summary.implied_device, (path.parent, path.name.partition(".")[0])]
    # A location table that identifies its phone belongs to no other.
    return [key for key in keys + ([] if summary.sensor == LOCATION and summary.device else directories) if key]
