"""NumPy archives that hold NAME and NAME_time for each sensor, in our units."""

import math
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING

import numpy as np

from runtime.errors import InputError
from runtime.readers.errors import NotARecordingError
from runtime.readers.spool import PIECE_SAMPLES, Spool
from runtime.sensors import AXIS_COUNTS, SENSORS

if TYPE_CHECKING:
    from zipfile import ZipFile


def read_npz(archive: "ZipFile", spool: Spool, first_sensor_only: bool = False) -> None:
    """Add the arrays of `archive` to `spool`."""
    names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
    sensors = [sensor for sensor in SENSORS if sensor in names]
    if not sensors:
        raise NotARecordingError(f"its arrays must be named {', '.join(SENSORS)}; got {', '.join(names[:10])}")
    for sensor in sensors[:1] if first_sensor_only else sensors:
        if f"{sensor}_time" not in names:
            raise InputError(f"it has the array {sensor} but no {sensor}_time")
        with archive.open(f"{sensor}_time.npy") as time_file, archive.open(f"{sensor}.npy") as value_file:
            times, values = _ArrayReader(time_file, f"{sensor}_time"), _ArrayReader(value_file, sensor)
            shape = (*values.shape, 1) if len(values.shape) == 1 else values.shape
            if len(times.shape) != 1 or shape != (*times.shape, AXIS_COUNTS[sensor]):
                raise InputError(
                    f"{sensor} must have {AXIS_COUNTS[sensor]} value(s) for each time; got shape {shape} "
                    f"for times of shape {times.shape}"
                )
            for time_s, block in zip(times.read_blocks(), values.read_blocks(), strict=True):
                spool.add(sensor, time_s[:, 0], block)


class _ArrayReader:
    """Reads a .npy file in blocks, where np.load would allocate any shape that its header declares."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self._name = file, name
        try:
            is_first_version = np.lib.format.read_magic(file) == (1, 0)
            read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
            self.shape, self._is_fortran, self._dtype = read(file)
            if self._dtype.kind not in "fiu":
                raise ValueError(f"it holds {self._dtype}, not numbers")
        except (ValueError, OverflowError) as error:
            raise InputError(f"the array {name} cannot be read: {error}") from error

    def read_blocks(self) -> Iterator[np.ndarray]:
        """Yield arrays of shape (rows, axes). An array in Fortran order is read whole first."""
        row_count, axis_count = self.shape[0], math.prod(self.shape[1:])
        whole = self._read_values(row_count * axis_count).reshape(axis_count, -1).T if self._is_fortran else None
        for first in range(0, row_count, PIECE_SAMPLES):
            count = min(PIECE_SAMPLES, row_count - first)
            yield (
                self._read_values(count * axis_count).reshape(count, -1)
                if whole is None
                else whole[first : first + count]
            )

    def _read_values(self, count: int) -> np.ndarray:
        try:
            return np.frombuffer(self._file.read(count * self._dtype.itemsize), self._dtype, count)
        except (ValueError, OverflowError) as error:
            raise InputError(f"the array {self._name} cannot be read: {error}") from error
