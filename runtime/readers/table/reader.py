"""The general reader, for tables whose headings or rows name their sensors."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date, tzinfo
from typing import NamedTuple

import numpy as np

from runtime.errors import InputError
from runtime.readers.location import make_fixes, mark_changed_rows
from runtime.readers.samples import drop_held_rows, get_quantile, select_samples
from runtime.readers.spool import Spool
from runtime.readers.table.cells import Columns
from runtime.readers.table.clock_link import ClockLink
from runtime.readers.table.headings import QUANTITIES, Column, parse_sensor_cell
from runtime.readers.table.mapping import LOCATION, PER_ROW, ColumnMapping
from runtime.readers.table.parser import MAX_UNREADABLE_FRACTION, Table, stack_columns
from runtime.readers.table.times import EPOCH, EPOCH_RANGE_S, ClockTimeParser
from runtime.readers.table.unit_hint import PREVIEW_ROWS, Preview, check_units
from runtime.readers.units import ACCELERATION, TIME, find_unit, get_unit_factors, normalize_name
from runtime.sensors import ACCELERATION_SENSORS, AXIS_COUNTS, Samples


class _Rows(NamedTuple):
    """One sensor's part of a batch."""

    track_name: str
    sensor: str
    clock_column: int | None
    axis_columns: list[int]
    times: np.ndarray | None  # as written, like the values
    shifts_s: np.ndarray  # to add to the times
    values: np.ndarray


class TableReader:
    """Reads the tables of one recording into `spool`; call `finish` after the last.

    `factors` are by quantity, for columns that name no unit. `rate_hz` is for tables without times, and `zone` for
    local times. `retime` maps the times of every table, in seconds.
    """

    def __init__(
        self,
        spool: Spool,
        factors: dict[str, float],
        rate_hz: float | None,
        zone: tzinfo | None,
        retime: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self._spool, self._factors, self._rate_hz, self._zone, self._retime = spool, factors, rate_hz, zone, retime
        self._previews: dict[str, Preview] = {}
        self._first_dates: dict[str, date] = {}
        self._row_counts: Counter[str] = Counter()
        self._last_rows: dict[str, np.ndarray] = {}  # by track name
        self._location_rows: list[np.ndarray] = []

    def read_table(self, table: Table, mapping: ColumnMapping) -> None:
        """Add the samples and fixes of `table`. Raise InputError if it cannot be read as `mapping` says."""
        if not table.first_rows:
            return
        if not mapping.clocks and not self._rate_hz:
            raise InputError(
                f"no column of times is among {','.join(table.headings)[:80]!r}: pass its sampling rate, as in "
                "`--rate 50`, or name the columns, as in `--columns time,acc_x,acc_y,acc_z`"
            )
        self._spool.notes += mapping.notes
        row_sensors: dict[str, Column] = {}  # by track name
        for batch, shifts_s in self._read_timed_batches(table, mapping):
            if mapping.device_column is not None:
                self._set_device(batch[mapping.device_column], table.headings[mapping.device_column])
            self._add_location(table, mapping, batch, shifts_s)
            for sensor, indices in mapping.axes.items():
                clock, values = mapping.clocks.get(sensor), stack_columns(batch, indices)
                times = None if clock is None else batch[clock]
                if mapping.sensor_column is None or sensor != PER_ROW:
                    self._add_samples(table, mapping, _Rows(sensor, sensor, clock, indices, times, shifts_s, values))
                    continue
                for cell, rows in _group_rows(batch[mapping.sensor_column]).items():
                    if (column := parse_sensor_cell(cell.strip())) and column.content:
                        name, count = f"rows of {normalize_name(cell)}", AXIS_COUNTS.get(column.content, 3)
                        row_sensors[name] = column
                        own = None if times is None else times[rows], shifts_s[rows], values[rows, :count]
                        self._add_samples(table, mapping, _Rows(name, column.content, clock, indices[:count], *own))
                    elif cell:
                        self._spool.faults["rows of other sensors"] += len(rows)
        if mapping.sensor_column is not None:
            self._choose_tracks(row_sensors, table, mapping.sensor_column)

    def finish(self) -> None:
        """Raise InputError for a missing unit, and else set the spool's location."""
        spool = self._spool
        check_units(self._previews, self._factors, spool)
        if not self._location_rows:
            return
        rows, self._location_rows = np.concatenate(self._location_rows), []
        first_block = next((block for track in spool.tracks.values() for block in spool.read_blocks(track)), None)
        if spool.clock and first_block and get_quantile(first_block.time_s, 0.5) < EPOCH_RANGE_S[0]:
            is_unix = rows[:, 0] > EPOCH_RANGE_S[0]  # SensorLog's fixes count from 1970, and its samples from boot
            rows[is_unix, 0] = spool.clock.to_time_s(rows[is_unix, 0], self._zone)
        spool.location = make_fixes(rows)

    def _set_device(self, cells: np.ndarray, heading: str) -> None:
        devices = sorted({cell.strip() for cell in {*cells.tolist(), self._spool.device or ""}} - {""})
        if len(set(map(normalize_name, devices))) > 1:
            names = ", ".join(repr(name[:40]) for name in devices[:3])
            raise InputError(f"the column {heading!r} names several phones ({names}): save a file for each")
        self._spool.device = next(iter(devices), None)

    def _add_location(self, table: Table, mapping: ColumnMapping, batch: Columns, shifts_s: np.ndarray) -> None:
        if not mapping.location:
            return
        clock, values = mapping.clocks[LOCATION], mapping.location.extract_values(batch)
        time_factor = self._get_factor(table, mapping, clock, TIME)
        if time_factor is None:
            preview = Preview(table.headings[clock], batch[clock][:PREVIEW_ROWS, None], None, False)
            self._previews.setdefault(TIME, preview)
            return
        with np.errstate(over="ignore"):
            time_s = batch[clock] * time_factor
        has_own_clock = list(mapping.clocks.values()).count(clock) == 1
        filled = np.flatnonzero(~np.isnan(values).all(axis=1))
        # Without a clock of its own, a fix that the rows only repeat cannot be told from a new one.
        compared = np.column_stack([time_s, values]) if has_own_clock else values
        rows = filled[self._mark_new_rows(LOCATION, compared[filled])]
        time_s = time_s[rows] + shifts_s[rows] * (not has_own_clock or time_s[rows] < EPOCH_RANGE_S[0])
        self._location_rows.append(np.column_stack([self._retime(time_s), values[rows]]))

    def _add_samples(self, table: Table, mapping: ColumnMapping, rows: _Rows) -> None:
        name, sensor, clock, axes, times, shifts_s, values = rows
        factor, *others = {self._get_factor(table, mapping, index, QUANTITIES[sensor]) for index in axes}
        if others:
            raise InputError(f"the axes of {sensor} must share one unit; got {[table.headings[i] for i in axes]}")
        time_factor = 1 / (self._rate_hz or 1) if clock is None else self._get_factor(table, mapping, clock, TIME)
        if sensor not in self._previews and (is_filled := ~np.isnan(values).all(axis=1)).any():
            for content, index, numbers, by in ((sensor, axes[0], values, factor), (TIME, clock, times, time_factor)):
                old = self._previews.get(content)
                is_preferred = not old or (by is None, sensor in ACCELERATION_SENSORS) > (old.factor is None, False)
                if index is not None and numbers is not None and is_preferred:
                    first_rows = np.column_stack([numbers[is_filled][:PREVIEW_ROWS]])
                    self._previews[content] = Preview(
                        table.headings[index], first_rows, by, _has_unit(mapping.columns[index])
                    )
        if factor is None or time_factor is None:
            return
        if times is None:
            times = self._row_counts[name] + np.arange(len(values))
            self._row_counts[name] += len(values)
        clocks = [mapping.clocks.get(other) for other in mapping.axes]
        with np.errstate(over="ignore", invalid="ignore"):
            samples = Samples(self._retime(times * time_factor + shifts_s), values * factor if factor != 1 else values)
            if len(set(clocks)) > 1:  # a sensor's clock stands still in the rows of others
                is_new = self._mark_new_rows(name, np.column_stack([times, values]))
                samples = select_samples(samples, is_new & ~np.isnan(values).all(axis=1))
            if clocks.count(clock) > 1:
                samples = drop_held_rows(samples, mapping.columns[axes[0]].is_held)
            self._spool.add(name, *samples)

    def _mark_new_rows(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Return a mask of the `rows` that differ from the previous one of track `name`, across batches."""
        previous = self._last_rows.get(name, rows[:0])
        rows = np.concatenate([previous, rows])
        self._last_rows[name] = rows[-1:].copy()
        return mark_changed_rows(rows)[len(previous) :]

    def _read_timed_batches(self, table: Table, mapping: ColumnMapping) -> Iterator[tuple[Columns, np.ndarray]]:
        """Yield each batch, with clock times as seconds, and its rows' shifts. Set the wall clock at the end."""
        wall, clocks = mapping.wall_column, mapping.clocks
        times = sorted({*clocks.values(), *([] if wall is None else [wall])})
        parsers = {
            index: ClockTimeParser(self._first_dates, "utc" in table.headings[index].lower(), self._zone)
            for index in times
            if index in mapping.text_clocks
        }
        main = next((clocks[sensor] for sensor in (*ACCELERATION_SENSORS, *clocks) if sensor in clocks), None)
        link, main_factor = ClockLink(), None if main is None else self._get_factor(table, mapping, main, TIME)
        required = {main, wall, *map(clocks.get, mapping.axes)}
        numbers = [index for indices in mapping.axes.values() for index in indices]
        numbers += [index for index in times if index in required and index not in parsers]
        optional = [index for index in times if index not in required and index not in parsers]
        optional += mapping.location.used_columns if mapping.location else []
        others = (mapping.sensor_column, mapping.date_column, mapping.device_column)
        texts = [*parsers, *(index for index in others if index is not None)]
        is_ragged = mapping.sensor_column is not None
        for batch in table.read_batches(self._spool.faults, numbers, texts, is_ragged, optional_columns=optional):
            for index, parser in parsers.items():
                cells = batch[index] if mapping.date_column is None else batch[mapping.date_column] + " " + batch[index]
                is_filled, batch[index] = batch[index].astype(bool), parser.parse_cells(cells.tolist())
                is_unreadable = np.isnan(batch[index]) & is_filled
                if is_unreadable.sum() > max(2, MAX_UNREADABLE_FRACTION * len(cells)):
                    raise InputError(
                        f"the time {cells[is_unreadable.argmax()][:80]!r} should be like 2025-06-03 18:52:00.272"
                        + (parser.error and f": {parser.error}")
                    )
            if wall is not None and main is not None and main_factor:
                yield batch, link.add_rows(batch[main] * main_factor, batch[wall] * (mapping.epoch_factor or 1.0))
            else:
                yield batch, np.zeros(len(next(iter(batch.values()))))
            if not main_factor and main is not None:
                return  # it will be rejected, and these rows are enough to propose units
        if wall is not None and self._spool.clock is None and (mapping.axes or not self._spool.tracks):
            column_clock = parsers[wall].get_wall_clock() if wall in parsers else EPOCH
            self._spool.clock = column_clock and link.get_wall_clock(column_clock)
            notes = parsers[wall].get_notes() if wall in parsers else []
            self._spool.notes += [note for note in notes if note not in self._spool.notes]

    def _get_factor(self, table: Table, mapping: ColumnMapping, index: int, quantity: str) -> float | None:
        """Return the factor from column `index` to our unit of `quantity`, or None if its unit is unknown."""
        column = mapping.columns[index]
        unit = find_unit(column.unit) if _has_unit(column) else None
        if unit and unit.quantity == quantity:
            return unit.factor * column.sign
        if not _has_unit(column) or (unit and mapping.sensor_column is not None and quantity != TIME):  # other rows'
            return self._factors[quantity] * column.sign if quantity in self._factors else None
        if quantity in (TIME, ACCELERATION):
            units = ", ".join(get_unit_factors(quantity))
            raise InputError(f"{quantity} must be in {units}; got {table.headings[index]!r}")
        return None

    def _choose_tracks(self, row_sensors: dict[str, Column], table: Table, sensor_column: int) -> None:
        """Rename each sensor's best track after it, as rows may come from `gyroscope` and `gyroscope_uncalibrated`."""
        if not row_sensors:
            found = ", ".join(list(dict.fromkeys(table.get_first_cells(sensor_column)))[:5])[:80]
            raise InputError(
                f"the column {table.headings[sensor_column]!r} should name each row's sensor, as acc, gyro and mag do; "
                f"got {found}. If all rows are of one sensor, skip it with --columns"
            )
        tracks, chosen = self._spool.tracks, dict[str | None, str]()
        for name in sorted(row_sensors.keys() & tracks.keys(), key=lambda name: (row_sensors[name].rank, name)):
            track, sensor = tracks.pop(name), row_sensors[name].content
            if (best := chosen.setdefault(sensor, name)) == name:
                tracks[str(sensor)] = track
            elif row_sensors[best].rank == row_sensors[name].rank:
                raise InputError(f"{best} and {name} both hold {sensor}: remove one kind")


def _has_unit(column: Column) -> bool:
    """Return whether the heading of `column` states a unit that survived decoding."""
    return bool(column.unit) and "\ufffd" not in column.unit


def _group_rows(names: np.ndarray) -> dict[str, np.ndarray]:
    """Return the indices of the rows that hold each text in `names`."""
    cells = names.tolist()
    codes = {name: code for code, name in enumerate(dict.fromkeys(cells))}
    coded = np.fromiter(map(codes.__getitem__, cells), int, len(cells))
    return dict(zip(codes, np.split(coded.argsort(kind="stable"), np.bincount(coded).cumsum()[:-1]), strict=True))
