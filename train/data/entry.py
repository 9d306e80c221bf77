"""A labelled recording, before it is read."""

import math
from pathlib import Path
from typing import NamedTuple

from runtime.diary.timelines import Timeline


class Leg(NamedTuple):
    """A time span with one label, on the recording's own clock."""

    start_s: float
    end_s: float
    label: str


class Entry(NamedTuple):
    path: Path  # of its first file, or of the directory that a manifest names
    name: str
    legs: tuple[Leg, ...]  # in time order; one with infinite bounds if a label covers the whole recording
    group: str = ""
    fold: int | None = None
    carried: str = ""
    device: str = ""  # as a manifest names it
    timeline: Timeline = Timeline(())  # the files to read, which `listing` finds

    @property
    def is_timed(self) -> bool:
        return self.legs[0][:2] != (-math.inf, math.inf)

    @property
    def label(self) -> str:
        """The label of the first leg, which is the whole recording unless it is timed."""
        return self.legs[0].label
