"""The binary records, called scans, that an IIO buffer delivers."""

import re
from typing import NamedTuple

import numpy as np

from runtime.errors import InputError

_TYPE = re.compile(r"(?P<order>[bl])e:(?P<sign>[su])(?P<bits>\d+)/(?P<storage>8|16|32|64)(?:>>(?P<shift>\d+))?", re.I)


class ChannelType(NamedTuple):
    storage: np.dtype
    is_signed: bool
    bit_count: int
    shift: int

    @classmethod
    def parse(cls, text: str) -> "ChannelType":
        """Return the type described by `text`, a `*_type` attribute such as `le:s12/16>>4`."""
        parts = _TYPE.fullmatch(text)
        if parts is None:
            raise InputError(f"cannot decode IIO channels of type {text!r}")
        storage = np.dtype(f"{'>' if parts['order'] == 'b' else '<'}u{int(parts['storage']) // 8}")
        return cls(storage, parts["sign"] in "sS", int(parts["bits"]), int(parts["shift"] or 0))


class ScanLayout:
    def __init__(self, types: dict[str, ChannelType]) -> None:
        """`types` holds the enabled channels, in the order of their indices."""
        self._types = types
        # The kernel aligns each channel to its own size, and the scan to its largest channel.
        offsets, size = [], 0
        for channel_type in types.values():
            offsets.append(size + -size % channel_type.storage.itemsize)
            size = offsets[-1] + channel_type.storage.itemsize
        formats = [channel_type.storage for channel_type in types.values()]
        self.size = size + -size % max(storage.itemsize for storage in formats)
        self._scan = np.dtype({"names": list(types), "formats": formats, "offsets": offsets, "itemsize": self.size})

    def decode(self, whole_scans: bytes) -> dict[str, np.ndarray]:
        """Return the raw integers of each channel in `whole_scans`."""
        scans = np.frombuffer(whole_scans, self._scan)
        raw = {}
        for channel, (_, is_signed, bit_count, shift) in self._types.items():
            # Moving a value to the top of 64 bits and back drops its padding and extends its sign.
            left_aligned = scans[channel].astype(np.uint64) << np.uint64(64 - bit_count - shift)
            raw[channel] = (left_aligned.view(np.int64) if is_signed else left_aligned) >> (64 - bit_count)
        return raw
