"""For columns without a unit, the units that fit their values. They are proposed, and never assumed."""

import math
from typing import NamedTuple

import numpy as np

from runtime.errors import InputError
from runtime.readers.samples import get_quantile, measure_steady_magnitude
from runtime.readers.spool import Spool
from runtime.readers.table.headings import QUANTITIES
from runtime.readers.table.times import EPOCH_RANGE_S
from runtime.readers.units import ACCELERATION, FIELD, PRESSURE, ROTATION, TIME, get_unit_factors
from runtime.sensors import ACCELERATION_SENSORS, GRAVITY

PREVIEW_ROWS = 8192
EXAMPLE_HEADER = "time (s),acc_x (m/s^2),acc_y (m/s^2),acc_z (m/s^2)"
# In our units: the minimum, typical and maximum reading. Acceleration's is that of gravity.
_TYPICAL_RANGES = {
    TIME: (4e-4, 0.02, 10.0),
    ACCELERATION: (5.0, 9.8, 18.0),
    FIELD: (10.0, 50.0, 400.0),
    PRESSURE: (250.0, 1000.0, 1200.0),
}
_MIN_STEADY_FRACTION = 0.35  # of the length of total acceleration. Without gravity, vectors cancel out
_RAD_S_PER_M_S2 = 0.25  # rotation is about proportional to acceleration, and rad/s and deg/s differ 57-fold


class Preview(NamedTuple):
    """The first rows of a sensor or a time column."""

    heading: str
    values: np.ndarray  # (rows, axes), as written
    factor: float | None  # None if no unit is given
    has_unit: bool  # in its heading, where --units does not override it


def check_units(previews: dict[str, Preview], given: dict[str, float], spool: Spool) -> None:
    """Raise InputError if time or acceleration has no unit; add a note to `spool` for any other sensor without one.

    Also sets `spool.unit_hint` where the values contradict the header or the `given` factors.
    """
    fitting = propose_units(previews)
    unstated = {name: preview for name, preview in previews.items() if preview.factor is None}
    missing = {QUANTITIES[name] for name in unstated}
    kept = {
        quantity: name for quantity in given for name, f in get_unit_factors(quantity).items() if f == given[quantity]
    }
    proposal = {key: kept.get(key, unit) for key, unit in fitting.items() if key in missing or key in kept}
    for name, preview in previews.items():
        quantity, unit = QUANTITIES[name], fitting[QUANTITIES[name]]
        if (
            name in (TIME, "accelerometer")
            and unit
            and preview.factor
            and abs(preview.factor) != get_unit_factors(quantity)[unit]
        ):
            if preview.has_unit:
                spool.unit_hint = f"the values of {preview.heading!r} fit {unit}: correct the header"
            else:
                proposal[quantity] = unit
    option = "--units " + ",".join(filter(None, proposal.values()))
    if not missing and not proposal.items() <= kept.items():
        spool.unit_hint = f"its values fit `{option}`"
    if missing & {TIME, ACCELERATION} or (missing and not spool.tracks):
        headings = ", ".join(dict.fromkeys(repr(preview.heading) for preview in unstated.values()))
        advice = _format_advice(proposal, option)
        if "linear_acceleration" in unstated and previews.keys().isdisjoint(["accelerometer", GRAVITY]):
            advice += ". Without gravity to go by, g fits as well as m/s^2: look it up in the app"
        if "\ufffd" in headings:
            advice += ". The header is not UTF-8 text, so saving the file as CSV UTF-8 may be enough"
        raise InputError(f"no units are given for {headings}. {advice}")
    for name, preview in unstated.items():
        unit, known = fitting[QUANTITIES[name]], ", ".join(get_unit_factors(QUANTITIES[name]))
        cause = (
            f"has no unit. Its values fit `--units {unit}`"
            if unit and not preview.has_unit
            else f"is in none of {known}"
        )
        if "\ufffd" in preview.heading:
            cause += ", or save the file as CSV UTF-8"
        spool.notes.append(f"the {name.replace('_', ' ')} is left out, as {preview.heading!r} {cause}")


def _format_advice(proposal: dict[str, str | None], option: str) -> str:
    if proposal.get(TIME, "") is None:
        return "No unit fits its times, which should rise from row to row: skip them with --columns and pass --rate"
    if proposal.get(ACCELERATION, "") is None:
        return (
            "In none of m/s^2, g and mg does its acceleration hold gravity. If it is without gravity, name the columns "
            "lin_acc_x and so on, in the header or with --columns; if it is in raw counts, convert it"
        )
    first = f"Their values fit `{option}`: pass that if it is right" if any(proposal.values()) else "Pass --units"
    return f"{first}, or put units in the header, as in `{EXAMPLE_HEADER}`"


def propose_units(previews: dict[str, Preview]) -> dict[str, str | None]:
    """Return the unit that fits `previews` for each quantity; None where none does, as for a sensor's raw counts."""
    units: dict[str, str | None] = {}
    motion_m_s2 = 1.0
    for name in sorted(previews, key=[TIME, "accelerometer", GRAVITY, *QUANTITIES].index):
        quantity, values = QUANTITIES[name], previews[name].values
        values = values[(np.abs(values) < 1e30).all(axis=1)]
        if quantity not in units:
            units[quantity] = _propose_unit(name, values, motion_m_s2) if len(values) else None
        factor = previews[name].factor or get_unit_factors(quantity).get(units[quantity] or "")
        if name in ACCELERATION_SENSORS and factor and len(values):
            motion_m_s2 = abs(factor) * _measure_spread(values)
    return units


def _propose_unit(name: str, values: np.ndarray, motion_m_s2: float) -> str | None:
    quantity = QUANTITIES[name]
    factors = get_unit_factors(quantity)
    if quantity == TIME:
        run = max(1, min(len(values) // 4, 256))  # evens out rows that share a time
        steps = np.diff(values[::run, 0])
        measure, (low, typical, high) = get_quantile(steps, 0.5) / run if len(steps) else 0.0, _TYPICAL_RANGES[TIME]
        for unit, factor in factors.items():
            if EPOCH_RANGE_S[0] < factor * values[-1, 0] < EPOCH_RANGE_S[1] and low <= factor * measure <= high:
                return unit
    elif quantity == ROTATION:
        measure, (low, typical, high) = _measure_spread(values), (0.0, _RAD_S_PER_M_S2 * motion_m_s2, 20.0)
    elif (
        name == "linear_acceleration" or quantity not in _TYPICAL_RANGES
    ):  # alone, it has no gravity to tell the unit by
        return next((unit for unit, factor in factors.items() if factor * _measure_spread(values) < 40), None)
    else:
        measure, (low, typical, high) = measure_steady_magnitude(values), _TYPICAL_RANGES[quantity]
        if quantity == ACCELERATION and measure < _MIN_STEADY_FRACTION * np.linalg.norm(values, axis=1).mean():
            return None
    fitting = [unit for unit, factor in factors.items() if low <= factor * measure <= high]
    return min(
        fitting, key=lambda unit: abs(math.log((factors[unit] * measure + 1e-9) / (typical + 1e-9))), default=None
    )


def _measure_spread(values: np.ndarray) -> float:
    """Return the upper quartile of the distance between each vector in `values` and the mean of its neighbours."""
    size = min(64, len(values))
    runs = values[: len(values) - len(values) % size].reshape(-1, size, values.shape[1])
    return get_quantile(np.linalg.norm(runs - runs.mean(axis=1, keepdims=True), axis=2).mean(axis=1), 0.75)
