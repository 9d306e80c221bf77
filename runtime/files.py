"""Writing files without losing any."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runtime.errors import InputError

_START_BYTES = 4096


def check_output(path: Path, inputs: Iterable[Path | str] = (), replaces: bytes | None = None) -> None:
    """Raise InputError if `path` cannot be written, or holds a file that must not be replaced.

    That is any of `inputs`, by whatever link or spelling. With `replaces`, it is also any file whose start lacks those
    bytes: `b"<html"` lets a report replace a page, but never a recording or a checkpoint.
    """
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a directory")
    if path.is_file():
        if any(Path(input_path).exists() and path.samefile(input_path) for input_path in inputs):
            raise InputError(f"{path} is an input of this command, so it was not overwritten: choose another name")
        with path.open("rb") as file:
            start = file.read(_START_BYTES)
        if replaces and start and replaces not in start:
            raise InputError(f"{path} holds something else, so it was not overwritten: choose another name")
    directory = next(parent for parent in path.absolute().parents if parent.exists())
    if not directory.is_dir() or not os.access(directory, os.W_OK):
        raise InputError(
            f"cannot write {path}: {directory} is {'read-only' if directory.is_dir() else 'not a directory'}"
        )


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a sibling path, with the same suffix, that replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}-{path.name}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename in (partial, str(partial)):  # a name that the user never gave
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            partial.unlink()
