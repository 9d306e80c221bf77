"""Build, check and write the model files of a checkpoint."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from convert.formats import FORMATS, Format, Serializer
from convert.golden import compute_golden_cases
from convert.graph import UnsupportedOperationError
from convert.latency import measure_latencies_ms
from convert.parity import Reference, check_parity
from convert.results import ExportedFile
from convert.stock import ConversionError, freeze_model, report_conversion_errors
from convert.variants import INTEGER_METHOD, Variant, build_optimized_variants
from runtime.console import log_message
from runtime.errors import InputError
from runtime.files import check_output, write_atomically
from runtime.metadata import encode_metadata, write_checksum
from runtime.native_logs import suppress_native_logs
from runtime.spec import ModelSpec
from train.checkpoint import Checkpoint
from train.data.window_set import Batch

_METADATA_MARKER = b'{"tcmh_format":'

Candidate = tuple[str, Callable[[], Serializer]]  # a value of `ExportedFile.method`, and the conversion


class Output(NamedTuple):
    path: Path
    file_format: Format
    is_int8: bool


def list_outputs(stem: Path, int8: bool) -> list[Output]:
    """Return the float file of each format for the path prefix `stem` and then, with `int8`, the int8 ones."""
    return [
        Output(stem.with_name(stem.name + tag + suffix), file_format, bool(tag))
        for tag in (["", "-int8"] if int8 else [""])
        for suffix, file_format in FORMATS.items()
    ]


def check_outputs(outputs: Sequence[Output]) -> None:
    """Raise InputError if one of `outputs` is not writable, or would replace a file that tcmh did not write."""
    for path, _, _ in outputs:
        check_output(path)
        if path.exists() and not _is_tcmh_model(path):
            raise InputError(f"{path} was not written by tcmh, so it was not overwritten: move it, or change --out")


def write_files(
    checkpoint: Checkpoint,
    stem: Path,
    int8: bool,
    integer: bool | None,
    reference: Reference,
    calibration: Batch | None,
) -> tuple[ExportedFile, ...]:
    """Write each output of `stem` that converts and passes the parity check. No existing file is ever deleted."""
    outputs = list_outputs(stem, int8)
    list_candidates = _prepare_conversion(checkpoint, int8, integer, calibration)
    with suppress_native_logs():
        built = [_build_file(output, list_candidates(output), checkpoint.spec, reference) for output in outputs]
        files, contents = map(list, zip(*built, strict=True))
        passed = [index for index, file in enumerate(files) if not file.failure]
        predictors = [outputs[index].file_format.load(contents[index])[1] for index in passed]
        window, present = (array[-1] for array in reference.batch)
        latencies_ms = measure_latencies_ms(predictors, window, np.ones_like(present))
    check_outputs(outputs)  # again, since conversion can take minutes
    for index, latency_ms in zip(passed, latencies_ms, strict=True):
        files[index] = replace(files[index], latency_ms=latency_ms)
        with write_atomically(files[index].path) as partial_path:
            partial_path.write_bytes(contents[index])

    if integer and not any(file.method.endswith(INTEGER_METHOD) for file in files):
        log_message(
            "Warning: --integer has no effect, and the files are those of --int8: this network has no large "
            "convolution between two ReLUs in the tuned graph, or integer activations change its output too much."
        )
    written = {files[index].path for index in passed}
    for path, _, _ in list_outputs(stem, int8=True):
        if path not in written and _is_tcmh_model(path):
            log_message(f"Warning: {path} is from an earlier export, and was kept. It may hold other weights.")
    return tuple(files)


def _is_tcmh_model(path: Path) -> bool:
    return path.is_file() and _METADATA_MARKER in path.read_bytes()


def _prepare_conversion(
    checkpoint: Checkpoint, int8: bool, integer: bool | None, calibration: Batch | None
) -> Callable[[Output], Iterator[Candidate]]:
    """Return a function that lists the conversions of `checkpoint` to try for an output, fastest first."""
    try:
        with suppress_native_logs():
            variants = build_optimized_variants(checkpoint, int8, integer, calibration)
    except UnsupportedOperationError as error:
        log_message(f"The tuned graph does not support {error}, so the stock converters are used.")
        with suppress_native_logs():
            frozen = freeze_model(checkpoint.model)
        return lambda output: iter(
            [("general converter", partial(output.file_format.convert_function, frozen, output.is_int8))]
        )

    def serialize(variant: Variant, output: Output) -> Serializer:
        return lambda metadata: output.file_format.write_graph(variant.graph, metadata, output.is_int8)

    return lambda output: (
        (f"tuned graph, {variant.description}", partial(serialize, variant, output))
        for variant in (variants if output.is_int8 else variants[-1:])
        if output.file_format.runs_fixed_point or not variant.is_fixed_point
    )


def _build_file(
    output: Output, candidates: Iterator[Candidate], spec: ModelSpec, reference: Reference
) -> tuple[ExportedFile, bytes]:
    """Return the result and the content of the first of `candidates` that passes, or else of the last."""
    load = output.file_format.load
    for method, convert in candidates:
        try:
            serialize = convert()
            with report_conversion_errors("its interpreter cannot run it"):
                golden = compute_golden_cases(serialize(b""), spec.signal, load)
            content = write_checksum(serialize(encode_metadata(replace(spec, golden=golden))))
        except ConversionError as error:
            file, content = ExportedFile(output.path, method=method, failure=str(error)), b""
            continue
        parity = check_parity(content, reference, output.is_int8, load)
        file = ExportedFile(output.path, len(content) / 1000, method, **asdict(parity))
        if not file.failure:
            break
    return file, content
