"""The tables of one recording, each passed to the reader that its header calls for."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from runtime.errors import InputError
from runtime.readers import native
from runtime.readers.apps import core_motion, phyphox, physics_toolbox, sensor_logger
from runtime.readers.containers import Member
from runtime.readers.errors import NotARecordingError
from runtime.readers.exports import LOCATION_NAME, make_several_recordings_error
from runtime.readers.options import ReadOptions
from runtime.readers.samples import finalize_tracks
from runtime.readers.spool import Spool
from runtime.readers.table.headings import find_mentioned_sensor, find_unsupported_sensor, parse_heading
from runtime.readers.table.mapping import ColumnMapping, is_data_row, is_sensor_header, map_columns
from runtime.readers.table.parser import Table
from runtime.readers.table.reader import TableReader
from runtime.readers.table.unit_hint import EXAMPLE_HEADER
from runtime.readers.units import OUR_FACTORS, parse_units
from runtime.windowing.errors import TooShortError

# Apps whose headings mean something else than in a plain table.
_COLUMN_ADJUSTERS = (physics_toolbox.adjust_columns, core_motion.adjust_columns)


def read_tables(members: list[Member], options: ReadOptions, spool: Spool, is_one_export: bool = True) -> None:
    """Read `members` into `spool`, skipping those without a sensor. Unless `is_one_export`, only one may have any."""
    stated = parse_units(options.units)
    metadata = list(filter(phyphox.is_metadata, members))
    members = [member for member in members if member not in metadata]
    if len({member.path.parent for member in members}) > 1:
        raise make_several_recordings_error(members)
    if sensor_logger.is_export(members):
        sensor_logger.read_export(members, stated.platform, spool)
        return finalize_tracks(spool)

    factors = OUR_FACTORS if metadata else stated.factors  # phyphox's sensors deliver our units
    reader = TableReader(spool, factors, options.rate_hz, options.zone, phyphox.read_events(metadata, spool))
    # Beside `Gyroscope.csv`, a table with bare x, y and z must name its sensor too.
    is_named = len(members) > 1 and any([*metadata, *(find_mentioned_sensor(member.stem) for member in members)])
    found: set[str | None] = set()  # the sensors so far, and None once a table has been a whole recording
    first_line, has_location = None, False
    unrecognised: list[str] = []  # of the tables that are named for a sensor or location, and hold none

    def claim_sensors(sensors: set[str | None]) -> None:
        if found and (not is_one_export or None in found | sensors or found & sensors):
            raise make_several_recordings_error(members)
        found.update(sensors)

    for member in members:
        with _open_table(member, [] if metadata else options.headings, spool, len(members) > 1) as table:
            mapping, line = None, ",".join(table.headings) or next(filter(str.strip, table.titles), None)
            if native.parse_version(table):
                claim_sensors({None})
                native.read_native(table, spool)
            elif sensor_logger.is_combined_header(table.headings):
                claim_sensors({None})
                sensor_logger.read_combined(table, members, stated.platform, spool)
            elif sensor_logger.is_sensor_logger_header(table.headings):
                raise NotARecordingError("Sensor Logger tells its sensors by file name alone: keep the export's names")
            else:
                mapping = _map_member(table, member, is_named, uses_own_header=table.headings != options.headings)
                if line and not mapping and (find_mentioned_sensor(member.stem) or LOCATION_NAME.search(member.stem)):
                    unrecognised.append(f"{member.path} is left out: {_explain_header(member, line, options)}")
            if mapping and mapping.axes:
                claim_sensors({*mapping.axes} if mapping.sensor_column is None else {None})
                reader.read_table(table, mapping)
            elif mapping:
                has_location = True
                try:
                    reader.read_table(table, mapping)
                except InputError as error:  # location is optional beside other tables
                    if len(members) == 1:
                        raise
                    spool.notes.append(f"{member.path} is left out: {error}")
            first_line = first_line or line
    if members and not found and not has_location:
        raise _make_header_error(members[0], first_line, options.headings)
    if unrecognised and not found:
        raise NotARecordingError(unrecognised[0])
    spool.notes += unrecognised
    if len(members) == 1 and not table.first_rows:
        raise TooShortError("it has a header but no rows")
    reader.finish()
    if has_location and not spool.location:
        spool.notes.append("its table of location has no valid fix")
    return finalize_tracks(spool)


def _map_member(table: Table, member: Member, is_named: bool, uses_own_header: bool) -> ColumnMapping | None:
    """Return the mapping of `table`. Bare axes are acceleration unless `is_named` or the path names another sensor."""
    columns = {index: column for index, column in enumerate(map(parse_heading, table.headings)) if column}
    for adjust_columns in _COLUMN_ADJUSTERS if uses_own_header else ():
        columns = adjust_columns(table, columns) or columns
    names = [member.stem] if is_named or find_unsupported_sensor(member.stem) else [member.stem, member.directory_name]
    is_other_sensor = is_named or any(map(find_unsupported_sensor, names))
    return map_columns(table, columns, names, None if is_other_sensor else "accelerometer")


@contextmanager
def _open_table(member: Member, headings: list[str], spool: Spool, is_among_others: bool) -> Iterator[Table]:
    """Open `member` under `headings` if they fit its rows and it is not in our format, or else under its header."""
    try:
        if headings:
            with member.open_text(spool.faults) as text:
                table = Table(text, partial(is_data_row, headings), headings)
                if table.headings and not native.parse_version(table):
                    yield table
                    return
        with member.open_text(spool.faults) as text:
            yield Table(text, is_sensor_header)
    except InputError as error:
        if is_among_others and not str(error).startswith("it holds several"):
            raise InputError(f"{member.path}: {error}") from error
        raise


def _explain_header(member: Member, first_line: str, options: ReadOptions) -> str:
    """Return why the table `member`, which starts with `first_line`, does not hold what its name says."""
    if find_mentioned_sensor(member.stem):
        return str(_make_header_error(member, first_line, options.headings))
    return f"no header names a time, a latitude and a longitude; it starts {first_line[:80]!r}"


def _make_header_error(member: Member, first_line: str | None, headings: list[str]) -> InputError:
    """Return the error for a `member` that starts with `first_line` and holds no sensor."""
    if first_line is None:
        return TooShortError("it is empty")
    if "\0" in first_line:
        return NotARecordingError("it is not UTF-8 text, nor a zip, Excel or .npz file: save it as CSV UTF-8")
    if sensor := find_unsupported_sensor(member.stem) or find_unsupported_sensor(member.directory_name):
        return NotARecordingError(
            f"its path says {sensor}, and no header names a motion sensor. If it holds acceleration, name the columns "
            "acc_x, acc_y and acc_z, in the header or with --columns"
        )
    if headings:
        return InputError(
            f"--columns names {len(headings)} columns, and no row has that many cells with numbers for its sensors: "
            f"give a name or - for every column; it starts {first_line[:80]!r}"
        )
    return NotARecordingError(
        f"no header names a time column and a motion sensor, as `{EXAMPLE_HEADER}` does; it starts "
        f"{first_line[:80]!r}. To name the columns yourself, pass --columns, as in `--columns time,-,acc_x,acc_y,acc_z`"
    )
