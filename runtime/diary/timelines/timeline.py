"""A timeline: the files of one phone, each with its position on one clock."""

import math
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from runtime.diary.decoder import MAX_GAP_S
from runtime.readers import ReadOptions, open_spool
from runtime.readers.spool import Spool

_MAX_LISTED_NAMES = 10


class Source(NamedTuple):
    """What a reader takes at once: a file, or the tables of an export."""

    name: str  # the path as the user gave it
    path: Path  # absolute, since a cluster's workers have their own current directory; or `-`
    files: tuple[Path, ...] = ()  # the tables of an export, whose directory is `path`
    is_optional: bool = False  # it is no error if it proves not to be a recording

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.files or (self.path,)

    @property
    def is_rereadable(self) -> bool:
        """False for a pipe, standard input, a missing file, and a directory without an export."""
        return bool(self.files) or (self.path.is_absolute() and self.path.is_file())

    def open(self, options: ReadOptions, is_excerpt: bool = False) -> AbstractContextManager[Spool]:
        """Return a context that yields the samples, or with `is_excerpt` at least the first and last ones."""
        return open_spool(self.path, options, self.files, is_excerpt)


class Part(NamedTuple):
    """A source within a timeline. Its span is unbounded if the plan did not have to read it."""

    source: Source
    start_s: float = -math.inf  # on the timeline's clock
    end_s: float = math.inf
    shift_s: float = 0.0  # from the source's clock to the timeline's
    location_sources: tuple[Source, ...] = ()

    def shift_by(self, shift_s: float) -> "Part":
        """Return this part on a clock that reads `shift_s` more."""
        return self._replace(start_s=self.start_s + shift_s, end_s=self.end_s + shift_s, shift_s=self.shift_s + shift_s)


class Timeline(NamedTuple):
    """One phone's parts in time order. `joining.open_timeline` reads them."""

    parts: tuple[Part, ...]
    device: str | None = None  # None if the files do not identify the phone, or if the plan did not read them

    @property
    def name(self) -> str:
        return self.parts[0].source.name

    @property
    def start_s(self) -> float:
        return self.parts[0].start_s

    @property
    def end_s(self) -> float:
        return max(part.end_s for part in self.parts)

    def count_bytes(self) -> int:
        """Return the size of its files. A pipe or a missing file counts as 0."""
        return sum(path.stat().st_size for part in self.parts for path in part.source.paths if path.is_file())

    def overlaps(self, start_s: float, end_s: float) -> bool:
        """Return whether any part has time between `start_s` and `end_s`."""
        return any(part.start_s <= end_s and start_s <= part.end_s for part in self.parts)

    def describe_parts(self) -> list[str]:
        """Return a note that names the files that are joined to the first, or no note if there are none."""
        names = [part.source.name for part in self.parts[1:]]
        return [f"it is joined with {format_names(names)}"] if names else []

    def split_at_gaps(self, min_gap_s: float = MAX_GAP_S) -> list["Timeline"]:
        """Return the sections between gaps of over `min_gap_s`. They keep the clock, and by default the legs."""
        sections: list[list[Part]] = []
        end_s = -math.inf
        for part in self.parts:
            if not sections or part.start_s > end_s + min_gap_s:
                sections.append([])
            sections[-1].append(part)
            end_s = max(end_s, part.end_s)
        return [self._replace(parts=tuple(parts)) for parts in sections]


def format_names(names: list[str]) -> str:
    """Return the first few `names`, and the number of others."""
    other_count = len(names) - _MAX_LISTED_NAMES
    return ", ".join(names[:_MAX_LISTED_NAMES]) + (f" and {other_count:,} more" if other_count > 0 else "")
