"""What phyphox adds to named columns: metadata, and a clock that stands still during a pause."""

from collections.abc import Callable

import numpy as np

from runtime.clock import WallClock
from runtime.readers.containers import Member
from runtime.readers.spool import Spool
from runtime.readers.table.parser import Table, has_columns
from runtime.readers.table.times import make_epoch_mark
from runtime.readers.table.zones import extract_zone

_CLOCKS = ("experiment time", "system time")
_TEXT = "system time text"  # ends in the offset, as in UTC+02:00


def is_metadata(member: Member) -> bool:
    """Return whether `member` is one of phyphox's metadata files or sheets."""
    return member.path.parent.name == "meta" or member.stem in ("metadata device", "metadata time")


def read_events(metadata: list[Member], spool: Spool) -> Callable[[np.ndarray], np.ndarray]:
    """Set `spool.clock` from `metadata`, and return a function that adds the pauses to experiment times."""
    events: list[tuple[float, float, str]] = []
    for member in (member for member in metadata if member.stem.endswith("time")):
        with member.open_text(spool.faults) as text:
            table = Table(text, lambda headings: has_columns(headings, *_CLOCKS))
            if table.headings:
                numbers = table.find_columns(*_CLOCKS)
                texts = table.find_columns(_TEXT) if has_columns(table.headings, _TEXT) else []
                for batch in table.read_batches(spool.faults, numbers, texts):
                    cells = batch[texts[0]] if texts else [""] * len(batch[numbers[0]])
                    events += zip(batch[numbers[0]], batch[numbers[1]], cells, strict=True)
    events = [event for event in events if np.isfinite(event[:2]).all()]
    if not events:
        return lambda time_s: time_s
    experiment_s, system_s = np.array([event[:2] for event in events]).T
    # From a PAUSE to the next START, the system's clock runs and the experiment's does not.
    is_pause = np.abs(np.diff(experiment_s)) < 1e-3
    paused_s = np.cumsum([0, *np.abs(np.diff(system_s)) * is_pause])
    zones = [extract_zone(event[2].strip()[-6:], None)[0] for event in events]
    marks = tuple(filter(None, map(make_epoch_mark, (experiment_s + paused_s).tolist(), system_s.tolist(), zones)))
    spool.clock = WallClock(marks, has_zone=all(zones)) if marks else None
    if not is_pause.any():
        return lambda time_s: time_s
    return lambda time_s: time_s + paused_s[experiment_s[1:].searchsorted(time_s, "right")]
