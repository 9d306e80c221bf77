"""Byte streams of text files: decompressed within limits, without NUL padding, or reduced to an excerpt."""

import io
import os
import zlib
from collections import Counter
from typing import IO, Any

from runtime.errors import InputError

MAX_UNPACKED_BYTES = 8 * 2**30
MAX_COMPRESSION_RATIO = 200  # sensor logs compress 3 to 30 times
EXCERPT_BYTES = 2**14  # from each end
UNFINISHED_GZIP = "unfinished gzip streams"
_RATIO_EXEMPT_BYTES = 16 * 2**20
_BLOCK_BYTES = 2**18
_MAX_GZIP_TRAILER_NULS = 3  # the high bytes of the stored size


def check_size(unpacked_bytes: int, packed_bytes: int) -> None:
    """Raise InputError if `unpacked_bytes`, or its ratio to `packed_bytes`, exceeds the limit."""
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise InputError(f"it is too large: a recording may take {MAX_UNPACKED_BYTES // 2**30} GB unpacked")
    if unpacked_bytes > max(_RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * packed_bytes):
        raise InputError(
            f"it is too large: {packed_bytes:,} bytes unpack to over {MAX_COMPRESSION_RATIO} times as many, "
            "which no sensor log does"
        )


def open_content(file: IO[bytes], faults: Counter[str]) -> IO[bytes]:
    """Return the content of `file`, decompressed if it is gzip, without the NUL padding that a power loss leaves."""
    is_gzip = file.read(2) == b"\x1f\x8b"
    if isinstance(file, io.BufferedReader):  # seeking to the end of an archive member would decompress it twice
        size = file.seek(0, os.SEEK_END)
        content_size = _find_padding(file, size) + is_gzip * _MAX_GZIP_TRAILER_NULS
        if content_size < size:
            file = io.BufferedReader(_PrefixReader(file, content_size))
    file.seek(0)
    return io.BufferedReader(_GzipReader(file, faults)) if is_gzip else file


def read_excerpt(content: IO[bytes], delimiter: bytes = b"\n") -> IO[bytes]:
    """Return both ends of `content`, spliced at a `delimiter`. Raise InputError if an end has no whole record."""
    head = content.read(EXCERPT_BYTES)
    skipped_count = 0
    if content.seekable():
        skipped_count = content.seek(max(len(head), content.seek(0, os.SEEK_END) - EXCERPT_BYTES)) - len(head)
    tail = b""
    while block := content.read(_BLOCK_BYTES):
        skipped_count += max(len(tail) + len(block) - EXCERPT_BYTES, 0)
        tail = (tail + block)[-EXCERPT_BYTES:]
    if not skipped_count:
        return io.BytesIO(head + tail)
    if min(head.count(delimiter), tail.count(delimiter)) < 3:
        raise InputError("its records are too long for an excerpt")
    return io.BytesIO(head[: head.rfind(delimiter)] + tail[tail.find(delimiter) :])


def _find_padding(file: IO[bytes], size: int) -> int:
    """Return the offset at which the trailing NUL bytes of `file` start, which is `size` if there are none."""
    block_size = 1
    while size:
        start = file.seek(max(size - block_size, 0))
        if content := file.read(size - start).rstrip(b"\0"):
            return start + len(content)
        size, block_size = start, _BLOCK_BYTES
    return 0


class _PrefixReader(io.RawIOBase):
    """The first `size` bytes of `file`."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file, self._size = file, size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(self._size + offset) if whence == os.SEEK_END else self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        block = self._file.read(max(min(len(buffer), self._size - self._file.tell()), 0))
        buffer[: len(block)] = block
        return len(block)


class _GzipReader(io.RawIOBase):
    """Checks the size limits while it decompresses, since gzip stores no reliable size. Tolerates truncation."""

    def __init__(self, file: IO[bytes], faults: Counter[str]) -> None:
        import gzip

        self._file, self._faults = file, faults
        self._unpacked = gzip.GzipFile(fileobj=file, mode="rb")
        self._is_truncated = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = 0 if self._is_truncated else self._unpacked.readinto1(buffer)
        except EOFError:
            self._faults[UNFINISHED_GZIP] += 1
            self._is_truncated = True
            return 0
        except (OSError, zlib.error) as error:
            raise InputError(f"the gzip file is damaged ({error}): copy it again") from error
        check_size(self._unpacked.tell(), self._file.tell())
        return count
