"""GPX 1.0 and 1.1 tracks, as location fixes."""

import math
from array import array
from contextlib import suppress
from datetime import UTC, datetime
from typing import IO

from runtime.errors import InputError
from runtime.location import Fixes
from runtime.readers.location import make_fixes


def read_gpx(file: IO[bytes]) -> Fixes | None:
    """Return the timed track points of `file`, with times from 1970, or None if it has none.

    A truncated file gives the points before the cut. Raises InputError if the XML is damaged before the first.
    """
    from xml.etree.ElementTree import Element, ParseError, iterparse

    rows, segment = array("d"), Element("")
    try:
        for event, element in iterparse(file, ("start", "end")):
            if event == "start":
                segment = element if element.tag.endswith("trkseg") else segment
            elif element.tag.endswith("trkpt"):
                # Apps put speed and accuracy in extensions, under any namespace.
                texts = {child.tag.rpartition("}")[2]: (child.text or "").strip() for child in element.iter()}
                with suppress(KeyError, ValueError):
                    time = datetime.fromisoformat(texts["time"])
                    cells = element.attrib["lat"], element.attrib["lon"], texts.get("hacc"), texts.get("speed")
                    values = [float(cell or math.nan) for cell in cells]
                    rows.extend([time.replace(tzinfo=time.tzinfo or UTC).timestamp(), *values])
                segment.clear()  # or the tree would keep every point
    except (ParseError, LookupError, ValueError) as error:
        if not rows:
            raise InputError(f"it is not valid GPX ({error}): export it again") from error
    return make_fixes(rows)
