"""Which files share samples. Two phones never report the same values at the same timestamps."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from runtime.diary.timelines.summary import Summary, hash_samples, hash_times
from runtime.diary.workers import TaskRunner
from runtime.errors import InputError
from runtime.readers import ReadOptions

_SKETCH_SAMPLES = 256
_MAX_CANDIDATES = 16  # compared with one file, which keeps the work linear


class _Scan(NamedTuple):
    found_hashes: np.ndarray  # of the other files' first samples that it holds
    sketch: np.ndarray  # (samples, 2): the lowest hashes of its timestamps, each with the hash of the whole sample


def group_duplicates(summaries: list[Summary], options: ReadOptions, run_tasks: TaskRunner) -> list[list[Summary]]:
    """Return `summaries` in groups, linked wherever one file starts within another and their samples agree.

    A file is read in full only if another starts within its span and its excerpt cannot rule that out.
    """
    summaries = sorted(summaries, key=lambda summary: (summary.start_s, -summary.start_count, -summary.end_s))
    first_hashes = np.array([summary.head_hashes[0] for summary in summaries], np.uint64)
    probes = _choose_probes(summaries, first_hashes)

    def scan_files(indices: Iterable[int]) -> dict[int, _Scan]:
        tasks = {i: partial(_scan_file, summaries[i], options, probes.get(i, first_hashes[:0])) for i in indices}
        outcomes = zip(tasks, run_tasks(list(tasks.values())), strict=True)
        return {index: scan for index, scan in outcomes if not isinstance(scan, InputError)}

    scans = scan_files(probes)
    holders: dict[int, list[int]] = {}
    for index, scan in scans.items():
        for found_hash in scan.found_hashes.tolist():
            holders.setdefault(found_hash, []).append(index)
    scans |= scan_files(i for i, first in enumerate(first_hashes.tolist()) if first in holders and i not in probes)

    groups: list[list[Summary]] = []
    group_by_index: list[list[Summary]] = []
    for index, summary in enumerate(summaries):
        candidates = holders.get(int(first_hashes[index]), []) if index in scans else []
        stop = bisect_left(candidates, index)
        for other in reversed(candidates[max(stop - _MAX_CANDIDATES, 0) : stop]):
            is_compatible = summary.device == summaries[other].device and summary.shares_clock(summaries[other])
            if is_compatible and _have_equal_samples(scans[index], scans[other]):
                group = group_by_index[other]
                break
        else:
            groups.append(group := [])
        group.append(summary)
        group_by_index.append(group)
    return groups


def _choose_probes(summaries: list[Summary], first_hashes: np.ndarray) -> dict[int, np.ndarray]:
    """Return, by the index of a file, the hashes of the later files' first samples that it may hold."""
    indices_by_kind: dict[tuple[str | None, str], list[int]] = {}
    for index, summary in enumerate(summaries):
        indices_by_kind.setdefault((summary.device, summary.sensor), []).append(index)
    probes = {}
    for indices in indices_by_kind.values():
        starts_s, hashes = [summaries[index].start_s for index in indices], first_hashes[indices]
        last_index_by_hash = dict(zip(hashes.tolist(), indices, strict=True))
        for position, index in enumerate(indices, 1):
            summary = summaries[index]
            head_stop = bisect_left(starts_s, summary.head_end_s, position)
            stop = bisect_right(starts_s, summary.end_s, position)
            if head_stop < stop or any(last_index_by_hash.get(h, 0) > index for h in summary.head_hashes.tolist()):
                probes[index] = hashes[position:stop]
    return dict(sorted(probes.items()))


def _scan_file(summary: Summary, options: ReadOptions, probes: np.ndarray) -> _Scan:
    found, sketch = [], np.empty((0, 2), np.uint64)
    with summary.source.open(options) as spool:
        for block in spool.read_blocks(spool.tracks[summary.sensor]):
            hashes = hash_samples(block, summary.shift_s)
            found.append(probes[np.isin(probes, hashes)])
            sketch = np.concatenate([sketch, np.column_stack([hash_times(block.time_s + summary.shift_s), hashes])])
            sketch = sketch[np.unique(sketch[:, 0], return_index=True)[1][:_SKETCH_SAMPLES]]
    return _Scan(np.unique(np.concatenate(found)), sketch)


def _have_equal_samples(first: _Scan, second: _Scan) -> bool:
    """Return whether the two sketches have the same values at nearly all their common timestamps."""
    _, rows, other_rows = np.intersect1d(first.sketch[:, 0], second.sketch[:, 0], True, return_indices=True)
    # Where samples share a timestamp, a file may start among them.
    return int(np.count_nonzero(first.sketch[rows, 1] != second.sketch[other_rows, 1])) <= 1
