"""The JSON document inside a model file.

It is one ASCII line that starts with a fixed marker, so any language finds it without a FlatBuffers or protobuf parser.
"""

import json
import re
import zlib

from runtime.errors import InputError
from runtime.spec import ModelSpec

FORMAT_VERSION = 3
_HEADER = re.compile(rb'\{"tcmh_format":(\d{1,9}),"crc32":"([0-9a-f]{8})"')


def encode_metadata(spec: ModelSpec) -> bytes:
    """Return the line that stores `spec` in a model file. `write_checksum` completes it."""
    document = {"tcmh_format": FORMAT_VERSION, "crc32": "0" * 8} | spec.to_document()
    return json.dumps(document, separators=(",", ":")).encode("ascii") + b"\n"


def write_checksum(model: bytes) -> bytes:
    """Return the finished model file `model` with its checksum filled in."""
    header = _find_header(model)
    return model[: header.start(2)] + _compute_checksum(model, header) + model[header.end(2) :]


def read_spec(model: bytes) -> ModelSpec:
    """Return the spec in the model file `model`. Raise InputError if it is damaged, foreign or too new."""
    header = _find_header(model)
    if int(header[1]) > FORMAT_VERSION:
        raise InputError(
            f"it has model format {int(header[1])}, and this tcmh reads up to {FORMAT_VERSION}: upgrade tcmh"
        )
    # Interpreters trust their input, so damage has to be caught before one sees the file.
    if header[2] != _compute_checksum(model, header):
        raise InputError("it is damaged or was edited (its checksum differs): copy or convert it again")
    return ModelSpec.from_document(json.loads(model[header.start() : model.index(b"\n", header.end())]))


def _find_header(model: bytes) -> re.Match[bytes]:
    header = _HEADER.search(model)
    if header is None:
        raise InputError("it holds no tcmh metadata, so it is truncated or was not written by `python -m convert`")
    return header


def _compute_checksum(model: bytes, header: re.Match[bytes]) -> bytes:
    view = memoryview(model)
    return b"%08x" % zlib.crc32(view[header.end(2) :], zlib.crc32(view[: header.start(2)]))
