"""A colour for each mode, light enough for dark text on it."""

import zlib

from runtime.spec import UNKNOWN

COLOURS = {
    "still": "#a9b8cc",
    "walk": "#5ec48a",
    "run": "#f08a6c",
    "bike": "#e6c84f",
    "car": "#68aef2",
    "bus": "#4fd0d0",
    "train": "#b79af0",
    "subway": "#ee8fc6",
    "road vehicle": "#5cbfe1",
    "rail vehicle": "#d295db",
    UNKNOWN: "#8d8a85",
}


def get_mode_colour(mode: str) -> str:
    """Return the CSS colour of `mode`. A name without an entry gets a hue from its checksum."""
    return COLOURS.get(mode) or f"hsl({zlib.crc32(mode.encode(errors='replace')) % 360} 62% 68%)"
