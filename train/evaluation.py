"""Score checkpoints and exported models on labelled recordings."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, overload

import numpy as np

from runtime.console import log_message
from runtime.errors import InputError
from runtime.files import check_output
from runtime.model import Model
from runtime.native_logs import suppress_native_logs
from runtime.sensors import SENSORS
from train.backend import start_keras
from train.data.degrade import degrade
from train.data.load import Data, DataChoice, load_windows_for
from train.data.modes import OTHER
from train.data.window_set import Batch, WindowSet
from train.scoring.legs import measure_legs
from train.scoring.model_scores import ModelScores, describe_data, describe_mismatch
from train.scoring.overlap import compute_seen_fraction
from train.scoring.page import PAGE_MARKER, write_scores_report
from train.scoring.predict import make_interpreter_predictor, make_keras_predictor, predict_windows
from train.scoring.smoothed import Predicted
from train.scoring.summary import Evaluation

if TYPE_CHECKING:
    from train.checkpoint import Checkpoint

StrPath = str | os.PathLike[str]


class CheckpointModel(Model):
    """A checkpoint with the interface of a model file, for the runtime's recognizer."""

    def __init__(self, checkpoint: "Checkpoint", description: str) -> None:
        from train.recipes import build_fast_model

        self.checkpoint, self.spec, self.description = checkpoint, checkpoint.spec, description
        predict = make_keras_predictor(build_fast_model(checkpoint))
        self.predict = lambda window, present: predict(Batch(window[None], present[None]))[0]


@overload
def evaluate(
    model: StrPath,
    data: Data,
    *,
    sensors: Sequence[str] = (),
    rate_hz: float | None = None,
    report: StrPath | None = None,
) -> ModelScores: ...
@overload
def evaluate(
    model: list[StrPath],
    data: Data,
    *,
    sensors: Sequence[str] = (),
    rate_hz: float | None = None,
    report: StrPath | None = None,
) -> list[ModelScores]: ...
def evaluate(
    model: StrPath | list[StrPath],
    data: Data,
    *,
    sensors: Sequence[str] = (),
    rate_hz: float | None = None,
    report: StrPath | None = None,
) -> ModelScores | list[ModelScores]:
    """Return the scores on `data` of `model`: a bundled name, or a .keras, .tflite or .onnx file.

    A list of models gives a list of scores. `sensors` and `rate_hz` score as if the phone had only those sensors, or
    had logged at that rate. `report` is an HTML page to write.
    """
    is_single = isinstance(model, str | os.PathLike)
    names = [str(name) for name in ([model] if isinstance(model, str | os.PathLike) else model)]
    choice = DataChoice.from_data(data)
    if not names:
        raise InputError("the list of models is empty")
    if unknown := [sensor for sensor in sensors if sensor not in SENSORS]:
        raise InputError(f"a sensor is one of {', '.join(SENSORS)}; got {unknown[0]!r}")
    if rate_hz is not None and not 1 <= rate_hz <= 1000:
        raise InputError(f"the rate must be from 1 to 1000 Hz; got {rate_hz:g}")
    choice = replace(choice, rate_hz=choice.rate_hz or rate_hz)  # for files without a time column
    if report:
        check_output(Path(report), [*names, choice.path], replaces=PAGE_MARKER)
    models = [_open_model(name) for name in names]  # all of them first, so that a wrong name fails at once

    transform = partial(degrade, sensors=tuple(sensors), rate_hz=rate_hz) if sensors or rate_hz else None
    results = []
    windows_by_input: dict[tuple, WindowSet] = {}
    for opened in models:
        spec = opened.spec
        log_message(f"Model: {opened.description}")
        if (key := (spec.signal, spec.labels, spec.required_sensors)) not in windows_by_input:
            windows_by_input[key] = load_windows_for(spec, choice, transform, also=(OTHER,))
        windows = windows_by_input[key]
        checkpoint = opened.checkpoint if isinstance(opened, CheckpointModel) else None
        result = ModelScores(
            opened.description,
            compute_seen_fraction(windows, checkpoint.fingerprints) if checkpoint else None,
            Evaluation.measure([Predicted(spec, windows, _predict_probabilities(opened, windows))]),
            measure_legs(opened, windows, choice.reading, transform),
            describe_data(str(choice.path), windows),
            checkpoint.run if checkpoint else {},
        )
        if result.seen_share:
            log_message(f"Warning: {result.split}.")
        results.append(result)
    if warning := describe_mismatch(results):
        log_message(warning)
    if report:
        write_scores_report(report, results)
    return results[0] if is_single else results


def _open_model(name: str) -> Model:
    if Path(name).suffix.lower() in (".tflite", ".onnx"):
        with suppress_native_logs():
            return Model(name)
    start_keras()
    from train.checkpoint import find_checkpoint, load_checkpoint

    path, description = find_checkpoint(name)
    return CheckpointModel(load_checkpoint(path), description)


def _predict_probabilities(model: Model, windows: WindowSet) -> np.ndarray:
    """Return the output of `model` for each of `windows`. A checkpoint runs in batches."""
    if isinstance(model, CheckpointModel):
        from train.recipes import predict_checkpoint

        return predict_checkpoint(model.checkpoint, windows, description="Scoring")
    return predict_windows(make_interpreter_predictor(model.predict), windows, model.spec.signal.sensors, "Scoring")
