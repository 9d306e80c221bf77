"""Loading of a release's windows through the cache."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from runtime.console import log_message
from runtime.errors import InputError
from runtime.spec import SignalSpec
from train.data.modes import PAPER_MODES
from train.data.releases.cache import Cache, CachedPart, PartParser, is_kept, open_cache
from train.data.releases.htc import parse_htc
from train.data.releases.label_codes import DROP_REASONS
from train.data.releases.parts import Layout, Part, Release
from train.data.releases.shl import parse_continuous
from train.data.releases.shl_frames import parse_frames
from train.data.releases.windows import ReleaseWindows
from train.data.window_set import Origin
from train.progress import open_progress_bar

GROUP_DURATION_S = 3600
_PARSER_BY_LAYOUT: dict[Layout, PartParser] = {
    "days": parse_continuous,
    "continuous": parse_continuous,
    "frames": parse_frames,
    "htc": parse_htc,
}


def load_release(
    release: Release,
    signal: SignalSpec,
    positions: Sequence[str] = (),
    folds: Sequence[int] = (),
    labels: Sequence[str] = (),
) -> ReleaseWindows:
    """Return the windows of `release`, with those sensors of `signal` that it has. An empty filter selects all."""
    logged = {"linear_acceleration", *(sensor for part in release.parts for sensor in part.sensors)}
    signal = replace(signal, sensors=tuple(sensor for sensor in signal.sensors if sensor in logged))
    parts = _deduplicate_parts(_select_parts(release, positions, folds, labels))
    with open_cache(release, signal) as cache:
        cached = _fill_cache(cache, list(parts.values()))
        origins: list[Origin] = []
        chunks = [
            _index_part(part, entry, key, origins) for (key, part), entry in zip(parts.items(), cached, strict=True)
        ]
        row, records, origin = map(np.concatenate, zip(*chunks, strict=True))
        _log_counts(release, cached)
        if not len(row):
            raise InputError(f"{release.root} gave no labelled window of {signal.window_s:g} s")
        store = cache.map_windows()
    columns = (
        records["present"],
        records["label_code"].astype(int) - 1,
        origin,
        records["start_s"],
        records["rate_hz"],
    )
    return ReleaseWindows(signal.sensors, PAPER_MODES, tuple(origins), store, row, *columns, data_set=release.data_set)


def _select_parts(
    release: Release, positions: Sequence[str], folds: Sequence[int], labels: Sequence[str]
) -> list[Part]:
    known = sorted({part.position for part in release.parts if part.position})
    for position in positions:
        if position not in known:
            detail = f"has the positions {', '.join(known)}" if known else "names no positions"
            raise InputError(f"--positions requests {position}, but {release.root} {detail}")
    parts = [
        part
        for part in release.parts
        if (not positions or part.position in positions)
        and (not folds or part.fold in folds)
        and (not labels or part.label in (None, *labels))
    ]
    if not parts:
        raise InputError(f"nothing in {release.root} has the positions, folds and labels requested")
    return parts


def _deduplicate_parts(parts: list[Part]) -> dict[str, Part]:
    """Return the distinct `parts` by fingerprint, since a duplicate could cross a split."""
    originals: dict[str, Part] = {}
    for part in parts:
        original = originals.setdefault(part.compute_fingerprint(), part)
        if original is not part:
            log_message(f"Skipped {part.name}: it duplicates {original.name}")
    return originals


def _fill_cache(cache: Cache, parts: list[Part]) -> list[CachedPart]:
    """Return the cache entry of each of `parts`, parsing those that `cache` lacks."""
    found = {part.name: entry for part in parts if (entry := cache.get(part))}
    missing = [part for part in parts if part.name not in found]
    if missing:
        sizes = np.array([sum(path.stat().st_size for path in part.files.values()) for part in missing])
        log_message(f"Parsing {sizes.sum() / 1e6:,.0f} MB of text into {cache.directory}; later runs start from there.")
        with open_progress_bar() as show:
            for part, done in zip(missing, (sizes.cumsum() - sizes) / max(sizes.sum(), 1), strict=True):
                show(done, part.name)
                found[part.name] = cache.add(part, _PARSER_BY_LAYOUT[part.layout])
    return [found[part.name] for part in parts]


def _index_part(part: Part, cached: CachedPart, fingerprint: str, origins: list[Origin]) -> tuple[np.ndarray, ...]:
    """Return the rows, records and origin indices of the kept windows in time order, and extend `origins`."""
    records = cached.records[is_kept(cached.records["label_code"])]
    order = np.argsort(records["start_s"], kind="stable") if part.is_split_by_time else np.arange(len(records))
    records = records[order]
    time_group = records["start_s"] // GROUP_DURATION_S if part.is_split_by_time else np.zeros(len(records))
    time_groups, origin = np.unique(time_group.astype(int), return_inverse=True)
    origin += len(origins)
    for number in time_groups:
        suffix = f", hour {number}" if part.is_split_by_time else ""
        origins.append(Origin(part.name + suffix, part.group + suffix, part.fold, f"{fingerprint}-{number}"))
    return cached.first_row + order, records, origin


def _log_counts(release: Release, cached: list[CachedPart]) -> None:
    counts = sum(np.bincount(entry.records["label_code"], minlength=max(DROP_REASONS) + 1) for entry in cached)
    dropped = {reason: np.take(counts, label_code) for label_code, reason in DROP_REASONS.items()}
    log_message(
        f"{release.data_set}: kept {np.sum(counts) - sum(dropped.values()):,} windows; dropped "
        + ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
        + "."
    )
    faults = sum((Counter(entry.faults) for entry in cached), Counter[str]())
    for kind, count in faults.most_common():
        log_message(f"Other faults: {count:,} {kind}.")
