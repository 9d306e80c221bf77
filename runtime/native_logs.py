"""TensorFlow and the interpreters log to standard error from native code, with no option to disable that."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def suppress_native_logs() -> Iterator[None]:
    """Discard the whole process's standard error in the block, so use it only in commands. Exceptions still rise."""
    sys.stderr.flush()
    original = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as null_device:
            os.dup2(null_device.fileno(), 2)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(original, 2)
        os.close(original)
