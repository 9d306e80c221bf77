"""A release (public dataset) and its parts (shards)."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

Layout = Literal["days", "frames", "continuous", "htc"]
_HEAD_BYTES = 2**16


@dataclass(frozen=True)
class Part:
    """One phone's files that are read together, and cached atomically."""

    name: str  # its path within the release
    layout: Layout
    files: dict[str, Path]  # by key, such as "label" or "acc_x"
    sensors: tuple[str, ...]  # the logged sensors
    group: str  # the same for phones that were carried at the same time
    fold: int | None
    position: str | None
    label: str | None = None  # of the whole part, where there is no file of labels

    @property
    def is_split_by_time(self) -> bool:
        """Return True if the part names no user or day, so that time intervals serve as groups."""
        return self.layout in ("frames", "continuous")

    def compute_fingerprint(self) -> str:
        """Return a hash of each file's size and first 64 KB."""
        digest = hashlib.sha256()
        for _, path in sorted(self.files.items()):
            with path.open("rb") as file:
                digest.update(b"%d " % path.stat().st_size + file.read(_HEAD_BYTES))
        return digest.hexdigest()[:16]


class Release(NamedTuple):
    data_set: Literal["SHL", "HTC"]
    root: Path
    parts: list[Part]
