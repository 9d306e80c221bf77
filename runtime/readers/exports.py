"""Which files are the sensor tables of one export. Apps tell these apart by name alone."""

import os
import re
from pathlib import Path

from runtime.errors import InputError
from runtime.readers.apps import phyphox
from runtime.readers.apps.sensor_logger import APP_NAMES
from runtime.readers.containers import TABLE_SUFFIXES, WHOLE_SUFFIXES, Member, has_data_suffix, list_directory_members
from runtime.readers.errors import SeveralRecordingsError
from runtime.readers.table.headings import find_mentioned_sensor, match_sensor_name

LOCATION_NAME = re.compile(r"(?<![a-z])(locations?|gps|gnss)(?![a-z])|^location")
_SENSOR_QUALIFIERS = ("field", "relative", "total", "user", "uncalibrated")


def is_recording(path: str | os.PathLike[str]) -> bool:
    """Return whether `path` is, by names alone, one recording: a data file, or a directory with a single export."""
    path = Path(path)
    if not path.is_dir():
        return path.is_file() and has_data_suffix(path.name)
    members = list_directory_members(path)
    return not path.name.startswith(".") and (len(members) == 1 or is_named_as_one_export(members))


def export_files(folder: str | os.PathLike[str]) -> list[Path]:
    """Return the files of the export that was unpacked directly into `folder`; empty unless there is exactly one."""
    members = [member for member in list_directory_members(Path(folder)) if (Path(folder) / member.path).is_file()]
    exports = find_exports(members)
    return [Path(folder) / member.path for member in exports[0]] if len(exports) == 1 else []


def find_exports(members: list[Member]) -> list[list[Member]]:
    """Return the sensor, location and metadata tables of each export among the `members` of one directory."""
    tables = [member for member in members if member.suffix in (*TABLE_SUFFIXES, ".txt", ".dat")]
    metadata = [table for table in tables if phyphox.is_metadata(table) or table.stem == "metadata"]
    tables = [table for table in tables if table not in metadata]
    if any(map(phyphox.is_metadata, metadata)) and not any(map(_get_sensor, tables)):
        return [tables + metadata] if tables else []  # phyphox translates file names
    tables_by_name: dict[str, list[Member]] = {}
    for table in tables:
        if _get_sensor(table) or LOCATION_NAME.search(table.stem):
            tables_by_name.setdefault(remove_sensor_words(table.stem), []).append(table)
    if "" in tables_by_name:
        if any(table.stem in ("metadata", "totalacceleration") for table in tables + metadata):  # Sensor Logger's
            tables_by_name[""] = [t for t in tables_by_name[""] if t.stem in APP_NAMES or not _get_sensor(t)]
        tables_by_name[""] += metadata
    elif all(len(group) == 1 for group in tables_by_name.values()):
        # The names may differ in more than the sensor, as when each has its own start time.
        named = list(filter(_get_sensor, tables))
        tables_by_name = {"": named + metadata} if len(set(map(_get_sensor, named))) == len(named) else {}
    groups = tables_by_name.values()
    return [group for group in groups if len({table.stem for table in group}) > 1 and any(map(_get_sensor, group))]


def is_named_as_one_export(members: list[Member]) -> bool:
    """Return whether the names of `members` are those of a single export."""
    if sum(member.suffix in WHOLE_SUFFIXES and member.suffix != ".json" for member in members) > 1:
        return False  # one may be the zip that the tables came from, and JSON may be an export's notes
    tables = [member for member in members if member.suffix in TABLE_SUFFIXES]
    if any(phyphox.is_metadata(table) or table.stem in APP_NAMES for table in tables):
        return True
    sensors = [sensor for table in tables if (sensor := find_mentioned_sensor(table.stem))]
    return 1 < len(sensors) == len(set(sensors))


def make_several_recordings_error(members: list[Member]) -> InputError:
    """Return the error for a container whose `members` are more than one recording."""
    names = ", ".join(str(member.path) for member in members[:3]) + (", ..." if len(members) > 3 else "")
    return SeveralRecordingsError(f"it holds several recordings ({names}): unpack it, or read each one by itself")


def _get_sensor(table: Member) -> str | None:
    """Return the sensor that the name of `table` mentions, or that name if it is an app's own."""
    return table.stem if table.stem in (*APP_NAMES, "raw data") else find_mentioned_sensor(table.stem)


def remove_sensor_words(stem: str) -> str:
    """Return the words of the lower-case name `stem` that do not name a sensor, which one export's tables share."""
    if stem in (*APP_NAMES, "raw data") or match_sensor_name(stem):
        return ""
    words = re.findall(r"[^\W\d_]+|\d+", stem)
    return " ".join(
        word
        for word in words
        if not (match_sensor_name(word) or LOCATION_NAME.match(word) or word in _SENSOR_QUALIFIERS)
    )
