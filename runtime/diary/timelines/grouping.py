"""Which files are one phone's, and where each lies on that phone's clock."""

import math
import os
from collections.abc import Callable, Hashable, Iterable
from heapq import heappop, heappush, heapreplace
from pathlib import Path
from typing import TypeVar

from runtime.diary.timelines.summary import MAX_CLOCK_DRIFT_S, Summary
from runtime.diary.timelines.timeline import Part, Timeline

Item = TypeVar("Item")
_MAX_CONTINUATION_GAP_S = 1.0
_MAX_OVERLAP_S = 10.0  # of consecutive files, since one sensor's batch may lag another's


class _Chain:
    """Files on one clock that overlap with equal samples or follow each other without a gap."""

    def __init__(self, summaries: list[Summary]) -> None:
        self.summaries, self.first = summaries, summaries[0]
        self.start_s, self.end_s = self.first.start_s, max(summary.end_s for summary in summaries)
        self.phone = next(filter(None, (summary.phone for summary in summaries)), None)
        offsets_s = [summary.unix_offset_s for summary in summaries if summary.unix_offset_s is not None]
        self.is_dated = bool(offsets_s)
        self.start_offset_s, self.end_offset_s = (offsets_s[0], offsets_s[-1]) if offsets_s else (0.0, 0.0)


def group_timelines(duplicate_groups: list[list[Summary]]) -> list[Timeline]:
    """Return the timelines that `duplicate_groups` form. Each group is in time order, and stays together."""
    chains = [
        chain
        for candidates in _group_by(map(_Chain, duplicate_groups), _get_continuation_key)
        for chain in _join_continuations(candidates)
    ]
    timelines: list[Timeline] = []
    for of_phone in _group_by(chains, lambda chain: (chain.phone or id(chain), chain.is_dated)):
        if of_phone[0].is_dated:
            timelines += map(_align_clocks, _separate_phones(of_phone))
        else:
            timelines += (_make_timeline((chain, 0.0) for chain in run) for run in _split_at_restarts(of_phone))
    return timelines


def _get_continuation_key(chain: _Chain) -> Hashable:
    """Return what two chains must share to join. Without a phone, that is their directory."""
    source = chain.first.source
    return chain.phone or (source.path if source.files else source.path.parent), chain.first.sensor


def _join_continuations(chains: list[_Chain]) -> list[_Chain]:
    """Return `chains`, joined wherever one starts as another ends and no third chain could take either's role."""
    chains = sorted(chains, key=lambda chain: (chain.start_s, chain.end_s))
    runs: list[list[Summary]] = []
    ends: list[tuple[float, int]] = []  # a heap of (end_s, index in `runs`)
    closed_s = -math.inf  # a run that ends by then had several possible successors, or one with several predecessors
    for chain, next_start_s in zip(chains, [*(chain.start_s for chain in chains[1:]), math.inf], strict=True):
        while ends and ends[0][0] + _MAX_CONTINUATION_GAP_S < chain.start_s:
            heappop(ends)
        ended_count = sum(end_s <= chain.start_s for end_s, _ in ends[:3])  # which hold the two earliest
        is_joined = False
        if ended_count == 1 and closed_s < ends[0][0]:
            end_s, index = ends[0]
            has_rival = next_start_s < chain.end_s and next_start_s <= end_s + _MAX_CONTINUATION_GAP_S
            # A phone's wall clock may be corrected while its samples continue.
            is_joined = not has_rival and bool(chain.phone or chain.first.shares_clock(runs[index][-1]))
        if is_joined:
            heapreplace(ends, (chain.end_s, index))
            runs[index] += chain.summaries
        else:
            closed_s = chain.start_s if ended_count else closed_s
            heappush(ends, (chain.end_s, len(runs)))
            runs.append(list(chain.summaries))
    return list(map(_Chain, runs))


def _separate_phones(chains: list[_Chain]) -> list[list[_Chain]]:
    """Return the dated `chains` of one device name, by subdirectory if two of those differ at the same time."""
    chains = sorted(chains, key=lambda chain: chain.start_s + chain.start_offset_s)
    latest: dict[str, tuple[float, Path]] = {}  # by sensor
    for chain in chains:
        directory = chain.first.source.path.parent
        end_s, other_directory = latest.get(chain.first.sensor, (-math.inf, directory))
        if directory != other_directory and chain.start_s + chain.start_offset_s < end_s - _MAX_OVERLAP_S:
            depth = len(Path(os.path.commonpath([directory, other_directory])).parts) + 1
            return _group_by(chains, lambda chain: chain.first.source.path.parent.parts[:depth])  # noqa: B023
        latest[chain.first.sensor] = max((end_s, other_directory), (chain.end_s + chain.end_offset_s, directory))
    return [chains]


def _align_clocks(chains: list[_Chain]) -> Timeline:
    """Return the timeline of the dated `chains`, on the first one's clock, which the dates extend past restarts."""
    shifts_s, offset_s = [], chains[0].start_offset_s
    shift_s = 0.0
    for chain in chains:
        if abs(chain.start_offset_s - offset_s) > MAX_CLOCK_DRIFT_S:
            shift_s += chain.start_offset_s - offset_s
        shifts_s.append(shift_s)
        offset_s = chain.end_offset_s
    return _make_timeline(zip(chains, shifts_s, strict=True))


def _split_at_restarts(chains: list[_Chain]) -> list[list[_Chain]]:
    """Return one phone's undated `chains` in the order of their file names, split where the clock restarts."""
    runs: list[list[_Chain]] = []
    latest: dict[str, _Chain] = {}  # by sensor
    for chain in sorted(chains, key=lambda chain: chain.first.source.path.name):
        previous = latest.get(chain.first.sensor)
        if not runs or (previous and chain.start_s <= max(previous.start_s, previous.end_s - _MAX_OVERLAP_S)):
            runs.append([])
            latest.clear()
        runs[-1].append(chain)
        latest[chain.first.sensor] = chain
    return runs


def _make_timeline(shifted_chains: Iterable[tuple[_Chain, float]]) -> Timeline:
    """Return the timeline of the chains, each moved by its shift, on the clock of the earliest file."""
    parts, phone = [], None
    for chain, shift_s in shifted_chains:
        parts += [Part(s.source, s.start_s + shift_s, s.end_s + shift_s, s.shift_s + shift_s) for s in chain.summaries]
        phone = chain.phone
    parts.sort(key=lambda part: part.start_s)
    return Timeline(tuple(part.shift_by(-parts[0].shift_s) for part in parts), phone)


def _group_by(items: Iterable[Item], get_key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(get_key(item), []).append(item)
    return list(groups.values())
