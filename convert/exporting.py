"""`convert.export`. Importing this module loads no Keras."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from convert.page import write_exports_report
from convert.results import Export
from runtime.console import log_message
from runtime.errors import InputError
from runtime.files import check_output, write_atomically
from train.backend import require_extra, start_keras
from train.data.load import DataChoice
from train.roles import format_roles, override_labels, warn_missing_roles
from train.scoring.page import PAGE_MARKER

StrPath = str | os.PathLike[str]


def export(
    model: StrPath,
    *,
    out: StrPath = "build",
    int8: bool = False,
    integer: bool | None = None,
    data: StrPath | DataChoice | None = None,
    labels: Sequence[str] = (),
    sensors: Sequence[str] = (),
    rate_hz: float | None = None,
    roles: Mapping[str, str] | None = None,
    report: StrPath | None = None,
) -> Export:
    """Write NAME.tflite and NAME.onnx into `out`, and with `int8` NAME-int8.tflite and NAME-int8.onnx too.

    `model` is a bundled name or a .keras file. One that tcmh did not train needs `labels`, in the order of its
    outputs, and `sensors`, in the order of its channels; its `rate_hz` is 100 unless given. `roles` overrides the
    role of each label that it lists.

    In the int8 TFLite file, chains of convolutions compute in integers if the network normalizes each window, as tcmh
    does. `integer` overrides that, and if true implies `int8`.

    Files are calibrated and compared with Keras on `data`, or else on simulated windows. A file that cannot be
    converted or fails the comparison is not written, and its `failure` gives the reason.
    """
    for module in ("onnx", "onnxruntime"):
        require_extra(module, "convert")
    start_keras()
    from convert.external import load_external_checkpoint
    from convert.files import check_outputs, list_outputs, write_files
    from convert.reference import load_reference
    from convert.targets import choose_targets
    from train.checkpoint import find_checkpoint, is_checkpoint, load_checkpoint

    path, description = find_checkpoint(model if isinstance(model, str) else Path(model))
    stem, json_path, int8 = Path(out, path.stem), Path(out, f"{path.stem}-report.json"), int8 or bool(integer)
    check_output(json_path, [path], replaces=b'"parity_data"')
    check_outputs(list_outputs(stem, int8))
    if report is not None:
        check_output(Path(report), [path], replaces=PAGE_MARKER)
    log_message(f"Model: {description}")
    if is_external := not is_checkpoint(path):
        checkpoint = load_external_checkpoint(path, labels, sensors, rate_hz)
    elif labels or sensors or rate_hz is not None:
        raise InputError(f"{description} stores its own labels, sensors and rate: omit those options")
    else:
        checkpoint = load_checkpoint(path)
        if not checkpoint.is_finished:
            raise InputError(f"{description} is from a run that did not finish: train it again")
    if is_external or roles:
        checkpoint = replace(checkpoint, spec=override_labels(checkpoint.spec, roles or {}))
        log_message(format_roles(checkpoint.spec))
        warn_missing_roles(checkpoint.spec)

    reference, calibration = load_reference(checkpoint, None if data is None else DataChoice.from_data(data), int8)
    log_message("Writing the files and checking them in their interpreters.")
    files = write_files(checkpoint, stem, int8, integer, reference, calibration)
    float_paths = [output.path for output in list_outputs(stem, int8=False)]
    result = Export(description, reference.description, files, choose_targets(files, float_paths))
    _write_json_report(json_path, result)
    if report is not None:
        write_exports_report(report, result)
    return result


def _write_json_report(path: Path, result: Export) -> None:
    document = asdict(result)
    for row in document["files"]:
        row |= {"file": row.pop("path"), "passed": not row["failure"]}
    with write_atomically(path) as partial_path:
        partial_path.write_text(json.dumps(document, indent=2, default=str))
