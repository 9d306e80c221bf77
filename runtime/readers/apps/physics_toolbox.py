"""Physics Toolbox: `gF` is acceleration with gravity in g, `a` is without, and every row repeats the other sensors."""

import re

import numpy as np

from runtime.readers.table.headings import QUANTITIES, Column, strip_unit
from runtime.readers.table.parser import Table
from runtime.readers.units import get_unit_factors

_IOS_DATE_TIME = re.compile(r".{6,30}[ T]\d\d?:\d\d?:\d\d[.,]\d{4}")  # a spreadsheet may reformat the date
_IOS_TIME = re.compile(rf"{_IOS_DATE_TIME.pattern}|\d\d?:\d\d?:\d\d[.,]\d\d")


def adjust_columns(table: Table, columns: dict[int, Column]) -> dict[int, Column] | None:
    """Return `columns` with the app's sensors, units and signs, or None if the app did not write `table`."""
    names = list(map(strip_unit, table.headings))
    if "time" not in names:
        return None
    times = table.get_first_cells(names.index("time"))
    has_android_header = names[:4] == ["time", "ax", "ay", "az"] and not names[-1]
    has_ios_header = "ax" in names and any(map(_IOS_DATE_TIME.fullmatch, times))
    if {"gfx", "at", "atotal"}.isdisjoint(names) and not has_android_header and not has_ios_header:
        return None
    sign = -1 if _is_ios(table, names, times) else 1
    adjusted = {}
    for index, column in columns.items():
        if names[index].startswith("gf"):
            column = column._replace(unit="g", sign=sign)
        elif column.content == "accelerometer":
            column = column._replace(content="linear_acceleration")
        if not column.unit and column.content in QUANTITIES:
            column = column._replace(unit=next(iter(get_unit_factors(QUANTITIES[column.content]))))
        adjusted[index] = column._replace(is_held=True)
    return adjusted


def _is_ios(table: Table, names: list[str], times: list[str]) -> bool:
    """Return whether `gF` changes against `a`, or else whether `names` or `times` have the iOS app's spelling."""
    axes = ["gfx", "gfy", "gfz", "ax", "ay", "az"]
    if set(axes) <= set(names):
        rows = np.nan_to_num(table.parse_first_rows([names.index(axis) for axis in axes]))
        directions = (rows[1:] > rows[:-1]).astype(int) - (rows[1:] < rows[:-1])
        agreement = np.sum(directions[:, :3] * directions[:, 3:])
        if abs(agreement) > len(rows):  # a third of the steps
            return bool(agreement < 0)
    return "gftotal" in names or any(map(_IOS_TIME.fullmatch, times))
