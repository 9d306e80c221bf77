"""Options that describe files which do not describe themselves."""

from datetime import tzinfo
from typing import NamedTuple

from runtime.clock import find_zone
from runtime.errors import InputError
from runtime.readers.table.headings import parse_heading
from runtime.readers.units import parse_units

_RATE_RANGE_HZ = (1, 2000)


class ReadOptions(NamedTuple):
    """`--units`, `--columns`, `--rate` and `--timezone`, in the order in which `read_recording` takes them."""

    units: str | None = None
    columns: str | None = None
    rate_hz: float | None = None
    zone: tzinfo | None = None  # of local times without an offset; None for this machine's

    @property
    def headings(self) -> list[str]:
        return [name.strip() for name in self.columns.split(",")] if self.columns else []

    def check(self) -> None:
        """Raise InputError for an invalid option, so that it is reported once and not for each file."""
        parse_units(self.units)
        unknown = [name for name in self.headings if name not in ("-", "") and not parse_heading(name)]
        if unknown or (self.columns and not any(map(parse_heading, self.headings))):
            raise InputError(
                "--columns takes headings such as time, sensor, acc_x, lin_acc_x, gyro_x, mag_x or pressure, "
                f"and - for a column to skip; got {next(iter(unknown), self.columns)!r}"
            )
        if self.rate_hz is not None and not _RATE_RANGE_HZ[0] <= self.rate_hz <= _RATE_RANGE_HZ[1]:
            raise InputError(f"--rate takes {_RATE_RANGE_HZ[0]} to {_RATE_RANGE_HZ[1]} Hz; got {self.rate_hz:g}")


def parse_timezone(timezone: str | tzinfo | None) -> tzinfo | None:
    """Return the zone that `timezone` names or is. Raise InputError for an unknown name."""
    if not isinstance(timezone, str):
        return timezone
    if zone := find_zone(timezone):
        return zone
    raise InputError(f"the time zone must be a name such as Europe/Amsterdam or UTC; got {timezone}")
