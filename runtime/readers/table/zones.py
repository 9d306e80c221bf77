"""The time zone that a cell states: as an offset, a name such as Europe/Amsterdam, or an abbreviation."""

import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from runtime.clock import find_zone

_OFFSET = re.compile(r"(?i:utc|gmt)? ?([-+−])([01]?\d):?([0-5]\d)?(?![\d/.-])")
_UTC = re.compile(r"(?<![^\W\d])(z|utc|gmt)\b", re.IGNORECASE)
_ZONE_NAME = re.compile(r"[A-Z][A-Za-z]+(/[A-Z][A-Za-z_-]+)+")
_ABBREVIATION = re.compile(r"(?<![^\W\d])[A-Z]{3,5}\b", re.IGNORECASE)
_ABBREVIATION_YEARS = (2015, 2025)


def extract_zone(text: str, local_zone: tzinfo | None) -> tuple[tzinfo | None, str]:
    """Return the zone in the `text` after a time of day, or None, and `text` without it.

    The zone is `UTC` itself for `Z` and `UTC`, which say nothing about the place. An abbreviation with several
    offsets has that of `local_zone` (None is this machine's); ValueError is raised if that zone does not use it.
    """
    zone: tzinfo | None = None
    if (match := _ZONE_NAME.search(text)) and (zone := find_zone(match[0])):
        text = text.replace(match[0], " ")
    if match := _OFFSET.search(text):
        minutes = 60 * int(match[2]) + int(match[3] or 0)
        zone = timezone(timedelta(minutes=minutes if match[1] == "+" else -minutes), match[0])
        text = text.replace(match[0], " ")
    if _UTC.search(text):
        zone, text = zone or UTC, _UTC.sub(" ", text)
    for name in _ABBREVIATION.findall(text):
        offsets = _find_offsets(local_zone).get(name.upper()) or _find_all_offsets().get(name.upper())
        if offsets and len(offsets) > 1 and not zone:
            raise ValueError(f"{name} stands for several time zones, so give the recording's in --timezone or TZ")
        if offsets:
            zone, text = zone or timezone(min(offsets), name), text.replace(name, " ")
    return zone, text


@cache
def _find_offsets(zone: tzinfo | None) -> dict[str, set[timedelta]]:
    """Return the offset of each abbreviation that `zone` has in winter or summer."""
    times = (datetime(year, month, 1, tzinfo=UTC).astimezone(zone) for year in _ABBREVIATION_YEARS for month in (1, 7))
    return {str(time.tzname()).upper(): {time.utcoffset() or timedelta()} for time in times}


@cache
def _find_all_offsets() -> dict[str, set[timedelta]]:
    all_offsets = defaultdict[str, set[timedelta]](set)
    for name in available_timezones():
        for abbreviation, offsets in _find_offsets.__wrapped__(ZoneInfo(name)).items():
            all_offsets[abbreviation] |= offsets
    return dict(all_offsets)
