"""CO2 factors by mode."""

import os
from collections.abc import Mapping
from pathlib import Path

from runtime.errors import InputError
from runtime.labels import Role
from runtime.readers.spreadsheet import find_decimal_signs, parse_label, parse_number, read_sheet

# kg CO2e per passenger-km, without fuel supply or manufacture. From the UK Government's GHG Conversion Factors for
# Company Reporting 2026; docs/diary.md has the citation. Each comment names the row.
DEFAULT_CO2_FACTORS = {
    "car": 0.16591,  # Average car, unknown fuel; per vehicle-km, so for one occupant
    "bus": 0.10151,  # Average local bus
    "train": 0.03092,  # National rail
    "tram": 0.02121,  # Light rail and tram
    "subway": 0.01549,  # London Underground
}
_FACTOR_COLUMN = "co2_kg_per_km"
_MAX_FACTOR = 10.0  # a larger value is in grams


def get_co2_factor(factors: Mapping[str, float], mode: str, role: Role) -> float | None:
    """Return the factor of `mode` in kg per km. Without an entry it is 0, or None if `role` may have an engine."""
    return factors.get(mode, None if role in ("vehicle", "none") else 0.0)


def load_co2_factors(path: str | os.PathLike[str] | None) -> dict[str, float]:
    """Return kg per km by mode, from the table at `path`, or the defaults if it is None."""
    if path is None:
        return DEFAULT_CO2_FACTORS
    sheet = read_sheet(Path(path), lambda headings: {"mode", _FACTOR_COLUMN} <= set(headings))
    if sheet is None:
        raise InputError(f"{path} needs a header with the columns mode and {_FACTOR_COLUMN}")
    signs = find_decimal_signs((cells[_FACTOR_COLUMN] for _, cells in sheet.rows), sheet.separator)
    factors: dict[str, float] = {}
    for line_number, cells in sheet.rows:
        if (mode := parse_label(cells["mode"])) in factors:
            raise InputError(f"{path}, line {line_number}: mode {mode} is listed twice")
        try:
            factors[mode] = parse_number(cells[_FACTOR_COLUMN], signs)
            if not 0 <= factors[mode] <= _MAX_FACTOR:
                raise InputError(f"must be from 0 to {_MAX_FACTOR:g}, in kilograms; got {cells[_FACTOR_COLUMN]}")
        except InputError as error:
            raise InputError(f"{path}, line {line_number}: {_FACTOR_COLUMN} {error}") from None
    return factors
