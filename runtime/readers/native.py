"""The project's own CSV format: a version line, a header, then one row for each sample in the order of arrival."""

import math
import re
from contextlib import suppress
from datetime import datetime

import numpy as np

from runtime.clock import ClockMark, WallClock, find_zone
from runtime.errors import InputError
from runtime.location import Fixes
from runtime.readers.location import make_fixes
from runtime.readers.samples import sort_late_samples
from runtime.readers.spool import Spool
from runtime.readers.table.parser import Table, has_columns
from runtime.sensors import AXIS_COUNTS, SENSORS
from runtime.windowing.buffer import JUMP_S

FORMAT_VERSION = 1
SIGNATURE = "# tcmh recording"
FIRST_LINE = f"{SIGNATURE} {FORMAT_VERSION}"
HEADER = "sensor,time_s,x,y,z"  # pressure and speed fill x and leave y and z empty

_CODES = {name: 7001 + index for index, name in enumerate((*SENSORS, "location", "speed"))}
# A spreadsheet may have added quotes and empty cells.
_CLOCK_LINE = re.compile(r'"?# clock (\S+) ([\w:.+-]+)(?: ([\w/+-]+))?', re.IGNORECASE)
_DEVICE_LINE = re.compile(r'"?# device (.*?)"?[,;\t]*$', re.IGNORECASE)


def format_clock_line(time_s: float, moment: datetime) -> str:
    """Return the line that dates the timestamp `time_s` at `moment`, which is in this machine's zone if it is naive."""
    moment = moment if moment.tzinfo else moment.astimezone()
    return f"# clock {float(time_s)!r} {moment.isoformat(timespec='milliseconds')}"


def format_device_line(name: str) -> str:
    """Return the line that identifies the phone as `name`."""
    return f"# device {' '.join(name.split())}"


def format_location_rows(fixes: Fixes) -> str:
    """Return a `location` row for each of `fixes`, and a `speed` row for each that has a speed."""
    return "".join(
        f"location,{time_s!r},{latitude_deg!r},{longitude_deg!r},{'' if math.isnan(accuracy_m) else accuracy_m}\n"
        + ("" if math.isnan(speed_m_s) else f"speed,{time_s!r},{speed_m_s!r},,\n")
        for time_s, latitude_deg, longitude_deg, accuracy_m, speed_m_s in np.column_stack(fixes).tolist()
    )


def parse_version(table: Table) -> int | None:
    """Return the format version above `table`, if any. Raise InputError if it is newer than `FORMAT_VERSION`."""
    match = re.search(rf"{SIGNATURE} (\d{{1,9}})", "\n".join(table.titles), re.IGNORECASE)
    if match and int(match[1]) > FORMAT_VERSION:
        raise InputError(
            f"it has recording format {match[1]}, and this tcmh reads up to {FORMAT_VERSION}: upgrade tcmh"
        )
    return int(match[1]) if match else None


def read_native(table: Table, spool: Spool) -> None:
    """Fill `spool` with the samples, location, clock and device of `table`."""
    if not has_columns(table.headings, *HEADER.split(",")):
        raise InputError(f"the header of a tcmh recording must be {HEADER}; got {','.join(table.headings)!r}")
    name_column, time_column, *axes = table.find_columns(*HEADER.split(","))
    clock = _ClockReader(table)
    location_rows: dict[str, list[np.ndarray]] = {"location": [], "speed": []}
    for batch in table.read_batches(spool.faults, [name_column, time_column, *axes], [], codes=_CODES):
        time_s = clock.continue_across_restarts(batch[time_column])
        for name, code in _CODES.items():
            if not len(rows := np.flatnonzero(batch[name_column] == code)):
                continue
            values = np.column_stack([batch[axis][rows] for axis in axes[: AXIS_COUNTS.get(name)]])
            if name in location_rows:
                location_rows[name].append(np.column_stack([time_s[rows], values]))
            else:
                spool.add(name, time_s[rows], values)
    sort_late_samples(spool)
    if location_rows["location"]:
        speed_by_time = {row[0]: row[1] for rows in location_rows["speed"] for row in rows.tolist()}
        fixes = np.concatenate(location_rows["location"])
        spool.location = make_fixes(np.column_stack([fixes, [speed_by_time.get(t, math.nan) for t in fixes[:, 0]]]))
    spool.is_native, spool.clock = True, clock.finish()
    lines = table.titles + table.comments
    spool.device = next((match[1] for line in lines if (match := _DEVICE_LINE.match(line[:300]))), None)


class _ClockReader:
    """Follows the `# clock` lines of `table` while its rows are read."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._marks = list(filter(None, map(_parse_clock_line, table.titles)))
        self._comment_count = self._row_count = 0
        self._shift_s, self._last_s = 0.0, -math.inf

    def continue_across_restarts(self, time_s: np.ndarray) -> np.ndarray:
        """Return the next rows' `time_s`, which keeps rising by the wall clock where a clock line follows a restart."""
        time_s = time_s + self._shift_s
        for line, row in self._take_comments(self._row_count + len(time_s)):
            if mark := _parse_clock_line(line):
                index, mark_s = row - self._row_count, mark.time_s + self._shift_s
                previous_s = time_s[index - 1] if index else self._last_s
                if self._marks and max(mark_s, time_s[index]) < previous_s - JUMP_S:
                    last = self._marks[-1]
                    step_s = last.time_s + mark.moment.timestamp() - last.moment.timestamp() - mark_s
                    if mark_s + step_s > previous_s - JUMP_S:  # or else the rows are only late
                        time_s[index:] += step_s
                        self._shift_s += step_s
                self._marks.append(mark._replace(time_s=mark.time_s + self._shift_s))
        self._row_count, self._last_s = self._row_count + len(time_s), time_s[-1]
        return time_s

    def finish(self) -> WallClock | None:
        """Return the wall clock of all rows, or None if the table has no clock line."""
        marks = filter(None, (_parse_clock_line(line) for line, _ in self._take_comments(math.inf)))
        self._marks += [mark._replace(time_s=mark.time_s + self._shift_s) for mark in marks]
        return WallClock(tuple(self._marks)) if self._marks else None

    def _take_comments(self, row_stop: float) -> list[tuple[str, int]]:
        """Return the new comments that precede a row whose index is below `row_stop`, each with that index."""
        first = self._comment_count
        comments = zip(self._table.comments[first:], self._table.comment_rows[first:], strict=True)
        taken = [(line, row) for line, row in comments if row < row_stop]
        self._comment_count += len(taken)
        return taken


def _parse_clock_line(line: str) -> ClockMark | None:
    if match := _CLOCK_LINE.match(line):
        with suppress(ValueError, OverflowError):
            time_s, moment = float(match[1].replace(",", ".")), datetime.fromisoformat(match[2].upper())
            if moment.tzinfo and abs(time_s) < 1e10:
                return ClockMark(time_s, moment.astimezone(find_zone(match[3] or "") or moment.tzinfo))
    return None
