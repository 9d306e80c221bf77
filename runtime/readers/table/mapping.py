"""Which columns of a table hold which sensor, and on which clock."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from runtime.errors import InputError
from runtime.readers.samples import get_quantile
from runtime.readers.table.headings import (
    DATE,
    DEVICE,
    QUANTITIES,
    SENSOR,
    Column,
    find_mentioned_sensor,
    match_sensor_name,
    parse_heading,
    parse_sensor_cell,
    strip_unit,
)
from runtime.readers.table.location import LocationColumns, find_location_columns
from runtime.readers.table.parser import Table
from runtime.readers.table.times import EPOCH_RANGE_S, has_date, is_clock_time
from runtime.readers.units import TIME, find_unit, get_unit_factors, normalize_name
from runtime.sensors import AXIS_COUNTS, GRAVITY, SENSORS

PER_ROW = "each row's sensor"  # replaces a sensor's name
LOCATION = "location"
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+−]?\d+)?|nan", re.IGNORECASE)
_SENSOR_STEMS = {"gyr": "gyroscope", "mag": "magnetometer"}


class ColumnMapping(NamedTuple):
    """The role of each column of a table. Columns are given by their index."""

    columns: dict[int, Column]
    axes: dict[str, list[int]]  # by sensor, in the order x, y, z
    location: LocationColumns | None
    clocks: dict[str, int]  # by sensor or LOCATION; empty if there is no time column
    text_clocks: list[int]  # the time columns that hold clock times, not numbers
    wall_column: int | None  # holds the date and time
    epoch_factor: float | None  # from that column to seconds, if it holds numbers
    date_column: int | None  # holds the date of clock times that have none
    sensor_column: int | None  # names each row's sensor
    device_column: int | None
    notes: list[str]


def is_sensor_header(headings: list[str]) -> bool:
    """Return whether `headings` name three axes, or a time and enough values not to be the words of a title."""
    columns = [column for column in map(parse_heading, headings) if column]
    values = [column for column in columns if column.is_value]
    time_count = sum(column.content == TIME for column in columns)
    if len({column.axis for column in values}) == 3 or (time_count and find_location_columns(headings, False)):
        return True
    is_enough = len(values) > 1 or any(column.unit for column in values) or len(values) + time_count == len(headings)
    return bool(is_enough and values and time_count)


def is_data_row(headings: list[str], cells: list[str]) -> bool:
    """Return whether `cells` are as many as `headings`, with numbers where those name values."""
    if len(cells) < len(headings) or any(cells[len(headings) :]):
        return False
    named = ((parse_heading(heading), cell) for heading, cell in zip(headings, cells, strict=False))
    values = [cell for column, cell in named if cell and column and column.is_value]
    return bool(values) and all(map(_NUMBER.fullmatch, values))


def map_columns(
    table: Table, columns: dict[int, Column], path_names: Sequence[str], default_sensor: str | None
) -> ColumnMapping | None:
    """Return the mapping of `table`, given its parsed `columns`, or None if it holds neither a sensor nor location.

    `path_names` may name the sensor of bare x, y and z, and the first that does counts; else it is `default_sensor`.
    """
    indices = range(len(table.headings))
    text_clocks = [index for index in indices if _is_majority(map(is_clock_time, table.get_first_cells(index)[:5]))]
    for index in text_clocks:
        is_named = index in columns and columns[index].content == TIME
        columns[index] = Column(TIME, 0, "s", columns[index].prefix if is_named else "?")

    has_named_axes = any(column.axis and column.content for column in columns.values())
    sensor_column = None if has_named_axes else _find_sensor_column(table, columns)
    path_sensor = next(filter(None, map(match_sensor_name, path_names)), None)
    for index, column in columns.items():
        if column.content is None and not has_named_axes:
            sensor = _find_axis_sensor(index, columns, path_names, default_sensor) if sensor_column is None else PER_ROW
            columns[index] = column._replace(content=sensor)
        elif column.content == "accelerometer" and path_sensor in (GRAVITY, "linear_acceleration"):
            columns[index] = column._replace(content=path_sensor)  # phyphox heads all three "Acceleration"
    axes = _group_axes(table, columns)
    if _lacks_gravity(table, columns, axes):
        axes["linear_acceleration"] = axes.pop("accelerometer")
    times = [index for index in sorted(columns) if columns[index].content == TIME and table.get_first_cells(index)]
    location = find_location_columns(table.headings, bool(axes)) if times else None
    if not axes and not location:
        return None
    location_times = [index for index in times if columns[index].prefix == LOCATION]
    sensor_times = [index for index in times if index not in location_times] or times
    clocks = {sensor: _choose_clock(axis[0], sensor_times, columns, table) for sensor, axis in axes.items() if times}
    wall_column, epoch_factor = _find_wall_column(table, times, text_clocks, clocks)
    if location:
        clocks[LOCATION] = _choose_clock(location.used_columns[0], location_times or times, columns, table)
    first_by_content = {column.content: i for i, column in reversed(columns.items()) if table.get_first_cells(i)}
    has_dates = any(has_date(cell) for index in text_clocks for cell in table.get_first_cells(index)[:5])
    return ColumnMapping(
        columns,
        axes,
        location,
        clocks,
        text_clocks,
        wall_column,
        epoch_factor,
        date_column=first_by_content.get(DATE) if text_clocks and not has_dates else None,
        sensor_column=sensor_column if PER_ROW in axes else None,
        device_column=first_by_content.get(DEVICE),
        notes=_describe_unrecognised_axes(table, columns, axes),
    )


def _is_majority(flags: Iterable[object]) -> bool:
    booleans = list(map(bool, flags))
    return 2 * sum(booleans) > len(booleans)


def _find_sensor_column(table: Table, columns: dict[int, Column]) -> int | None:
    """Return the column that may name each row's sensor, by its heading or its cells, or None."""
    for index, heading in enumerate(table.headings):
        if index in columns:
            if columns[index].content == SENSOR:
                return index
            continue
        cells = table.get_first_cells(index)
        # Two points are required, since a column of subjects can be all `A`, and one of activities be headed `type`.
        scores = [
            _is_majority(cell[:1].isalpha() and parse_sensor_cell(cell) for cell in cells)
            * (1 + any(len(cell) > 1 for cell in cells)),
            bool(re.fullmatch("sensor(id)?|(event|data)?type|tag", normalize_name(heading))),
            sum(map(str.__ne__, cells, cells[1:])) > 3,
        ]
        if sum(scores) > 1:
            return index
    return None


def _find_axis_sensor(
    index: int, columns: dict[int, Column], path_names: Sequence[str], default_sensor: str | None
) -> str | None:
    """Return the sensor of the bare axis `index`: by its unit, the previous time column's prefix, or `path_names`."""
    prefixes = [columns[other].prefix for other in sorted(columns) if other < index and columns[other].content == TIME]
    candidates = [match_sensor_name("".join(prefixes[-1:])), *map(find_mentioned_sensor, path_names)]
    mentioned = next(filter(None, candidates), None)
    if not columns[index].unit:
        return mentioned or default_sensor
    if (unit := find_unit(columns[index].unit)) is None:
        return mentioned
    return next((sensor for sensor in (mentioned, *SENSORS) if sensor and QUANTITIES[sensor] == unit.quantity), None)


def _group_axes(table: Table, columns: dict[int, Column]) -> dict[str, list[int]]:
    """Return each sensor's columns. Of several sets, the one that is not all zeros and ranks first is chosen."""
    groups: dict[str, dict[tuple[str, int], list[int]]] = {}
    for index, column in sorted(columns.items(), key=lambda item: item[1].axis):
        if column.content and column.is_value:
            groups.setdefault(column.content, {}).setdefault((column.prefix, column.calibration), []).append(index)
    axes = {}
    for sensor, by_name in groups.items():
        ranked = []
        for indices in by_name.values():
            is_complete = len({columns[index].axis for index in indices}) == AXIS_COUNTS.get(sensor, 3)
            if not is_complete and not columns[indices[0]].prefix:
                raise InputError(f"{sensor} needs the columns x, y and z; got {[table.headings[i] for i in indices]}")
            if is_complete:
                is_zero = len(by_name) > 1 and not np.nan_to_num(table.parse_first_rows(indices)).any()
                ranked.append(((is_zero, *columns[indices[0]].rank), indices))
        best = [index for rank, indices in ranked if rank == min(ranked)[0] for index in indices]
        if len(best) > AXIS_COUNTS.get(sensor, 3):
            best.sort(key=lambda index: columns[index].axis)
            pair = next((a, b) for a, b in pairwise(best) if columns[a].axis == columns[b].axis)
            names = " and ".join(repr(table.headings[index]) for index in pair)
            raise InputError(f"the columns {names} both hold {sensor}: remove one, or skip it with --columns")
        if best:
            axes[sensor] = best
    return axes


def _lacks_gravity(table: Table, columns: dict[int, Column], axes: dict[str, list[int]]) -> bool:
    """Return whether the only acceleration beside a gravity sensor has under half of that gravity in it."""
    if "linear_acceleration" in axes or not {"accelerometer", GRAVITY} <= axes.keys():
        return False
    indices = axes["accelerometer"] + axes[GRAVITY]
    units = [find_unit(columns[index].unit) for index in indices]
    rows = table.parse_first_rows(indices) * [unit.factor if unit and all(units) else 1 for unit in units]
    acceleration, gravity = np.hsplit(rows[(np.abs(rows) < 1e30).all(axis=1) & rows[:, :3].any(axis=1)], 2)
    return bool(abs(np.sum(acceleration * gravity)) < np.sum(gravity**2) / 2)


def _describe_unrecognised_axes(table: Table, columns: dict[int, Column], axes: dict[str, list[int]]) -> list[str]:
    """Return a note for each sensor that `axes` lacks although an unrecognised x column resembles its name."""
    return [
        f"the column {heading!r} is not recognised: if it holds the {sensor}, name it {sensor}_x, and y and z likewise"
        for index, heading in enumerate(table.headings)
        for stem, sensor in _SENSOR_STEMS.items()
        if index not in columns and sensor not in axes and re.fullmatch(f".*{stem}.*x", strip_unit(heading))
    ]


def _choose_clock(index: int, times: list[int], columns: dict[int, Column], table: Table) -> int:
    """Return the one of `times` for column `index`: with its prefix, else with none; then with a unit; then nearest."""
    heading, sensor = normalize_name(table.headings[index]), columns[index].content if index in columns else LOCATION
    plain = [i for i in times if not columns[i].prefix]
    own = [i for i in times if i not in plain and heading.startswith(columns[i].prefix)]
    own = own or [i for i in times if match_sensor_name(columns[i].prefix) == sensor]
    clocks = own or plain or [i for i in times if not match_sensor_name(columns[i].prefix)] or times
    clocks = [i for i in clocks if columns[i].unit] or clocks
    return max((i for i in clocks if i < index), default=clocks[0])


def _find_wall_column(
    table: Table, times: list[int], text_clocks: list[int], clocks: dict[str, int]
) -> tuple[int | None, float | None]:
    """Return the longest column of clock times, else one that counts from 1970 with its factor to seconds."""
    if text_clocks:
        return max(text_clocks, key=lambda index: len(table.get_first_cells(index)[0])), None
    for index in (index for index in times if index not in clocks.values()):
        numbers = table.parse_first_rows([index])[:, 0]
        for factor in get_unit_factors(TIME).values() if (numbers[1:] > numbers[:-1]).any() else []:
            is_date = EPOCH_RANGE_S[0] < factor * numbers[-1] < EPOCH_RANGE_S[1]
            if is_date and factor * get_quantile(np.diff(numbers), 0.5) <= 1:  # not nanoseconds since an early boot
                return index, factor
    return None, None
