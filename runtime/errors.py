"""The error that a user can correct."""


class InputError(ValueError):
    """A file, sample or option that cannot be used. The message names the cause; commands print it alone."""
