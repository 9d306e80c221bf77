"""Errors that only readers raise."""

from runtime.errors import InputError


class NotARecordingError(InputError):
    """The file holds no supported sensor, as opposed to a recording that is damaged or lacks a unit."""


class SeveralRecordingsError(InputError):
    """A directory or archive that was read as one recording holds several."""
