"""Window predictions for the decoder, computed in this process or on a pool."""

import math
import multiprocessing
import os
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import islice
from typing import NamedTuple

from runtime.cues import HISTORY_FRAME_COUNT
from runtime.diary.workers import LazyRunner
from runtime.errors import InputError
from runtime.model import BUNDLED_DIR, Model
from runtime.native_logs import suppress_native_logs
from runtime.recognizer import Prediction, Recognizer
from runtime.sensors import ChunkedRecording
from runtime.windowing.windower import Window

_BATCH_WINDOW_COUNT = 96
_CUE_MARGIN_WINDOW_COUNT = 2  # one precedes the history's first step, and a walk suspends the cues for one more
_thread_state = threading.local()


class ModelReference(NamedTuple):
    """What a worker needs to load a model once for each run."""

    run_id: uuid.UUID
    name_or_path: str | os.PathLike[str]


def make_model_reference(model: Model) -> ModelReference:
    # A cluster's workers have their own current directory, and their own copy of the bundled models.
    is_bundled = model.path.parent == BUNDLED_DIR
    name_or_path = model.path.name.removesuffix("-int8.tflite") if is_bundled else model.path.absolute()
    return ModelReference(uuid.uuid4(), name_or_path)


@contextmanager
def acquire_recognizer(reference: ModelReference) -> Iterator[Recognizer]:
    """Yield this thread's cached recognizer for `reference`. It is discarded after an exception."""
    cache = vars(_thread_state)
    if not (recognizer := cache.pop(str(reference.run_id), None)):
        # The interpreter logs a line once in each process.
        with suppress_native_logs() if multiprocessing.parent_process() else nullcontext():
            recognizer = Recognizer(reference.name_or_path)
    cache.clear()
    yield recognizer
    cache[str(reference.run_id)] = recognizer


def predict_on_pool(
    run_tasks: LazyRunner, reference: ModelReference, recognizer: Recognizer, recording: ChunkedRecording
) -> Iterator[Prediction]:
    """Yield the unsmoothed predictions of `recording`. `recognizer` cuts the windows, and `run_tasks` classifies them.

    Each batch repeats enough earlier windows to restore the cues, which then equal one stream's up to rounding.
    """
    context_count = math.ceil(HISTORY_FRAME_COUNT / recognizer.model.spec.signal.window_s) + _CUE_MARGIN_WINDOW_COUNT
    windows = recognizer.iterate_windows(recording)

    def iterate_tasks() -> Iterator[partial[list[Prediction]]]:
        context: list[Window] = []
        while batch := list(islice(windows, _BATCH_WINDOW_COUNT)):
            yield partial(_classify_batch, reference, context, batch)
            context = (context + batch)[-context_count:]

    for outcome in run_tasks(iterate_tasks()):
        if isinstance(outcome, InputError):
            raise outcome
        yield from outcome


def _classify_batch(reference: ModelReference, context: list[Window], batch: list[Window]) -> list[Prediction]:
    with acquire_recognizer(reference) as recognizer:
        recognizer.flush()
        return recognizer.classify_windows(context + batch, smooth=False)[len(context) :]
