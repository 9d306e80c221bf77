"""Sensor Logger's exports: a table for each sensor, or one that combines them."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from runtime.clock import WallClock, find_zone
from runtime.errors import InputError
from runtime.readers.apps.core_motion import MAX_GRAVITY_IN_G
from runtime.readers.apps.sensor_logger_conventions import (
    GRAVITY,
    IOS_SCALES,
    LOCATION,
    LOCATION_FIELDS,
    SENSOR_NAMES,
    UNCALIBRATED_NAMES,
    get_scale,
    get_value_fields,
    parse_location,
)
from runtime.readers.containers import Member
from runtime.readers.location import make_fixes, mark_changed_rows
from runtime.readers.samples import drop_held_rows, measure_steady_magnitude
from runtime.readers.spool import Spool
from runtime.readers.table.cells import Columns
from runtime.readers.table.parser import Table, has_columns, stack_columns
from runtime.readers.table.times import make_epoch_mark
from runtime.readers.units import PLATFORMS, normalize_name
from runtime.sensors import Samples

APP_NAMES = SENSOR_NAMES | UNCALIBRATED_NAMES
ELAPSED = "seconds_elapsed"


def is_sensor_logger_header(headings: list[str]) -> bool:
    """Return whether `headings` are those of the app's table for one sensor."""
    return has_columns(headings, "time", ELAPSED, "x", "y", "z")


def is_combined_header(headings: list[str]) -> bool:
    """Return whether `headings` have the app's own sensor names or order z, y, x, and so its meanings."""
    names = list(map(normalize_name, headings))
    found = [name for name in APP_NAMES if {f"{name}x", f"{name}z"} <= set(names)]
    return normalize_name(ELAPSED) in names and any(
        name in ("totalacceleration", *UNCALIBRATED_NAMES) or names.index(f"{name}z") < names.index(f"{name}x")
        for name in found
    )


def is_export(members: list[Member]) -> bool:
    """Return whether some of `members` has the name and header of the app's table for one sensor."""
    for member in members:
        if normalize_name(member.stem) in APP_NAMES:
            with member.open_text(Counter()) as text:
                if normalize_name(ELAPSED) in normalize_name(text.read(500)):
                    return True
    return False


def read_export(members: list[Member], platform: str | None, spool: Spool) -> None:
    """Read the needed tables among `members` into `spool`. `platform` is used if no metadata names one."""
    by_name = {normalize_name(member.stem): member for member in members}
    origins: list[tuple[float, float]] = []

    def read_log(name: str) -> None:
        if name in spool.tracks or name not in by_name:
            return
        with by_name[name].open_text(spool.faults) as text:
            fields = [ELAPSED, *get_value_fields(name)]
            table = Table(text, lambda headings: has_columns(headings, *fields))
            if table.headings:
                origins.extend(_parse_origins(table))
                time, *axes = table.find_columns(*fields)
                for batch in table.read_batches(spool.faults, [time, *axes], []):
                    spool.add(name, batch[time], stack_columns(batch, axes))
            elif any(table.titles):  # the app leaves an empty file for a sensor that never fired
                raise InputError(f"{by_name[name].path} needs the columns {', '.join(fields)}")

    if LOCATION in by_name:
        _read_location(by_name[LOCATION], spool)
    metadata = _read_metadata(members)
    convert_tracks(spool, metadata, platform, read_log)
    apply_metadata(spool, metadata, origins)


def read_combined(table: Table, members: list[Member], platform: str | None, spool: Spool) -> None:
    """Read a `table` of all sensors into `spool`, with the metadata among `members` or else `platform`."""
    headings = {name: [f"{name}_{field}" for field in get_value_fields(name)] for name in APP_NAMES}
    axes = {
        name: table.find_columns(*headings[name]) for name in APP_NAMES if has_columns(table.headings, *headings[name])
    }
    origins, time = _parse_origins(table), table.find_columns(ELAPSED)[0]
    numbers = [time, *(index for name in axes for index in axes[name])]
    location, location_rows = _find_location_columns(table, prefix=LOCATION), array("d")
    for batch in table.read_batches(spool.faults, numbers, [], optional_columns=list(location.values())):
        location_rows.extend(_extract_location(batch, time, location))
        for name, indices in axes.items():
            spool.add(name, *drop_held_rows(Samples(batch[time], stack_columns(batch, indices))))
    spool.location = make_fixes(location_rows)
    metadata = _read_metadata(members)
    convert_tracks(spool, metadata, platform)
    apply_metadata(spool, metadata, origins)


def convert_tracks(
    spool: Spool, metadata: Mapping[str, Any], platform: str | None, read_log: Callable[[str], None] = lambda name: None
) -> None:
    """Convert the tracks of `spool` to our names, signs and units, calling `read_log` for each one that is needed."""
    chosen: dict[str, str] = {}
    for name, sensor in APP_NAMES.items():
        has_total = "accelerometer" in chosen or {"linear_acceleration", GRAVITY} <= chosen.keys()
        if sensor not in chosen and not (has_total and sensor in ("accelerometer", GRAVITY)):
            read_log(name)
            if name in spool.tracks:
                chosen[sensor] = name
    is_ios = any(name in IOS_SCALES for name in chosen.values()) and _is_ios(spool, metadata, platform, read_log)
    spool.tracks = {sensor: spool.tracks[name] for sensor, name in chosen.items()}
    for sensor, name in chosen.items():
        spool.tracks[sensor].factor = get_scale(name, is_ios)


def apply_metadata(spool: Spool, metadata: Mapping[str, Any], origins: list[tuple[float, float]]) -> None:
    """Set the device and clock of `spool`. `origins` are some samples' seconds elapsed and nanoseconds from 1970."""
    device = " ".join(str(metadata.get("deviceid") or "").split())
    spool.device = device if device.strip("0-") else None
    zone = find_zone(metadata.get("recordingtimezone") or "")
    marks = (make_epoch_mark(elapsed_s, unix_ns / 1e9, zone) for elapsed_s, unix_ns in origins)
    if mark := next(filter(None, marks), None):
        spool.clock = WallClock((mark,), has_zone=zone is not None)


def _read_location(member: Member, spool: Spool) -> None:
    """Set `spool.location` from `member`, or add a note if it is unreadable, since location is optional."""
    try:
        with member.open_text(spool.faults) as text:
            table = Table(text, lambda headings: has_columns(headings, ELAPSED, "latitude", "longitude"))
            if table.headings:
                time, columns = table.find_columns(ELAPSED)[0], _find_location_columns(table, prefix="")
                batches = table.read_batches(spool.faults, [time], [], optional_columns=list(columns.values()))
                values = (value for batch in batches for value in _extract_location(batch, time, columns))
                spool.location = make_fixes(array("d", values))
            elif any(table.titles):
                raise InputError(f"it needs the columns {ELAPSED}, latitude and longitude")
    except InputError as error:
        spool.notes.append(f"{member.path} is left out: {error}")


def _find_location_columns(table: Table, prefix: str) -> dict[str, int]:
    """Return the index of each location field that `table` has under `prefix`."""
    fields = [field for field in LOCATION_FIELDS if has_columns(table.headings, prefix + field)]
    return {field: table.find_columns(prefix + field)[0] for field in fields}


def _extract_location(batch: Columns, time_column: int, columns: dict[str, int]) -> Iterator[float]:
    """Yield the values of a row for `make_fixes` from each row of `batch` whose location `columns` hold a new fix."""
    rows = stack_columns(batch, [time_column, *columns.values()])
    rows = rows[~np.isnan(rows[:, 1:]).all(axis=1)]
    if len(batch) > len(rows.T):  # a combined table may repeat the last fix in other sensors' rows
        rows = rows[mark_changed_rows(rows[:, 1:])]
    for time_s, *values in rows.tolist():
        yield from (time_s, *parse_location(dict(zip(columns, values, strict=True))))


def _parse_origins(table: Table) -> list[tuple[float, float]]:
    if not has_columns(table.headings, "time"):
        return []
    return [(row[0], row[1]) for row in table.parse_first_rows(table.find_columns(ELAPSED, "time"))[:5].tolist()]


def _read_metadata(members: list[Member]) -> dict[str, str]:
    for member in (member for member in members if member.stem == "metadata"):
        with member.open_text(Counter()) as text:
            table = Table(text, lambda headings: has_columns(headings, "platform"))
            for row in table.first_rows:
                return dict(zip(map(normalize_name, table.headings), row, strict=False))
    return {}


def _is_ios(spool: Spool, metadata: Mapping[str, Any], platform: str | None, read_log: Callable[[str], None]) -> bool:
    """Return whether the tracks have iOS's signs and units. Raise InputError if nothing tells."""
    if (named := normalize_name(str(metadata.get("platform")))) in PLATFORMS:
        return named == "ios" and normalize_name(str(metadata.get("standardisation"))) != "true"
    if platform:
        return platform == "ios"
    if "totalacceleration" in spool.tracks:  # only Android writes it
        return False
    # The app writes this sensor either in g with iOS's signs or in m/s² with Android's, and gravity is 1 or 9.8.
    read_log("accelerometeruncalibrated")
    if track := spool.tracks.get("accelerometeruncalibrated"):
        return measure_steady_magnitude(next(spool.read_blocks(track)).values) < MAX_GRAVITY_IN_G
    raise InputError(
        "Sensor Logger's signs depend on the phone, and no metadata names it: give the whole export, with "
        "Metadata.csv, or pass `--units ios` or `--units android` (which also fits the app's standardised units)"
    )
