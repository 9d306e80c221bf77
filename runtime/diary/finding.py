"""Timelines in, diaries out."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from datetime import tzinfo
from functools import partial
from itertools import chain
from typing import NamedTuple

from runtime.clock import WallClock
from runtime.diary.building import DiaryOptions, build_diary
from runtime.diary.corrected import exclude_corrected_timelines, read_corrected_diaries, separate_tables
from runtime.diary.decoder import RoleCosts, Segment, decode_segments
from runtime.diary.emissions import load_co2_factors
from runtime.diary.inference import ModelReference, acquire_recognizer, make_model_reference, predict_on_pool
from runtime.diary.legs import DEFAULT_MIN_STAY_S, Diary, Leg, has_clock_reset, make_legs
from runtime.diary.speed import compute_role_costs
from runtime.diary.timelines import Timeline, open_timeline, plan_timelines
from runtime.diary.timelines.joining import join_clocks
from runtime.diary.timelines.planning import format_skipped
from runtime.diary.track import Track, build_track
from runtime.diary.workers import make_runner, open_pool, resolve_process_count, run_serially
from runtime.errors import InputError
from runtime.model import DEFAULT_MODEL, Model
from runtime.readers import ReadOptions
from runtime.readers.options import parse_timezone
from runtime.recognizer import Prediction, Recognizer
from runtime.sensors import ChunkedRecording, Recording
from runtime.spec import UNKNOWN

PathName = str | os.PathLike[str]
OnSection = Callable[[Timeline, dict[str, InputError]], None]  # a section is done, with its files' errors by name
_MIN_SHARED_BYTES = 16 * 2**20  # of a section's files; less takes no longer than starting a pool


class _SectionResult(NamedTuple):
    """What a worker returns for one section of a timeline."""

    segments: list[Segment]
    track: Track | None
    clock: WallClock | None
    faults: Counter[str]
    notes: list[str]
    errors: dict[str, InputError]  # of the files that could not be read, by name


def find_legs(
    recordings: Recording | PathName | Iterable[PathName],
    model: PathName | Model = DEFAULT_MODEL,
    *,
    timezone: str | tzinfo | None = None,
    min_stay_s: float = DEFAULT_MIN_STAY_S,
    executor: Executor | None = None,
    jobs: int | None = None,
    units: str | None = None,
    columns: str | None = None,
    rate_hz: float | None = None,
    co2_factors: PathName | None = None,
) -> list[Leg]:
    """Return the legs of `recordings`: a `Recording`, or one or more files, directories and corrected tables.

    Files are read on `executor`, or else on `jobs` processes, by default one for each core. A file that cannot be used
    is skipped with a warning; if none can be used, InputError is raised.
    """
    model = model if isinstance(model, Model) else Model(model)
    reading = ReadOptions(units, columns, rate_hz, parse_timezone(timezone))
    options = DiaryOptions(model.spec, reading.zone, min_stay_s, load_co2_factors(co2_factors))
    if isinstance(recordings, Recording):
        return _make_diary("", [_decode_recording(Recognizer(model), recordings)], options).legs
    run_tasks = make_runner(executor, jobs)
    tables, paths = separate_tables([recordings] if isinstance(recordings, str | os.PathLike) else recordings)
    plan = plan_timelines(paths, reading, run_tasks, finds_tracks=True)
    exclude_corrected_timelines(plan, tables, options)
    diaries = chain(
        read_corrected_diaries(tables, reading, options, plan.errors.update, run_tasks),
        read_diaries(plan.timelines, model, reading, options, lambda _, new: plan.errors.update(new), executor, jobs),
    )
    legs = [leg for diary in diaries for leg in diary.legs]
    messages = [f"{name}: {error}" for name, error in plan.errors.items()]
    if not legs and (causes := messages or format_skipped(plan.skipped)):
        raise InputError(causes[0] + (f" (and none of the {len(messages)} files can be used)" if messages[1:] else ""))
    for message in [f"Skipped {message}" for message in messages] + format_skipped(plan.skipped):
        warnings.warn(message, stacklevel=2)
    return legs


def read_diaries(
    timelines: Sequence[Timeline],
    model: Model,
    reading: ReadOptions,
    options: DiaryOptions,
    on_section: OnSection,
    executor: Executor | None = None,
    process_count: int | None = None,
) -> Iterator[Diary]:
    """Yield a diary for each of `timelines` that has a window, in order.

    Each section is one task for `executor`, or else for `process_count` processes. If one large section holds most of
    the data, the processes share each large section instead.
    """
    decode = partial(_decode_section, make_model_reference(model), reading)
    sections_by_timeline = [timeline.split_at_gaps() for timeline in timelines]
    sizes = [(section, section.count_bytes()) for sections in sections_by_timeline for section in sections]
    min_size = max(_MIN_SHARED_BYTES, sum(size for _, size in sizes) / 2)
    if not executor and any(size > min_size for _, size in sizes):
        process_count = resolve_process_count(process_count)
        tasks = [partial(decode, section, process_count if size > _MIN_SHARED_BYTES else 1) for section, size in sizes]
        outcomes = run_serially(tasks)
    else:
        outcomes = make_runner(executor, process_count)([partial(decode, section, 1) for section, _ in sizes])
    for timeline, sections in zip(timelines, sections_by_timeline, strict=True):
        results = []
        for section, outcome in zip(sections, outcomes, strict=False):
            if isinstance(outcome, InputError):
                on_section(section, {section.name: outcome})
            else:
                on_section(section, outcome.errors)
                results.append(outcome)
        if results:
            diary = _make_diary(timeline.name, results, options)
            yield diary._replace(notes=timeline.describe_parts() + diary.notes)
    next(outcomes, None)  # lets the pool close


def _make_diary(name: str, results: list[_SectionResult], options: DiaryOptions) -> Diary:
    """Return the diary of a timeline whose sections gave `results`. The time between two sections is unknown."""
    segments: list[Segment] = []
    for result in results:
        if segments and segments[-1].end_s < result.segments[0].start_s:
            segments.append(Segment(segments[-1].end_s, result.segments[0].start_s, UNKNOWN, UNKNOWN, 0.0))
        segments += result.segments
    faults = sum((result.faults for result in results), Counter[str]())
    notes = list(dict.fromkeys(note for result in results for note in result.notes))
    clock = join_clocks([(result.segments[0].start_s, result.clock) for result in results if result.clock])
    make_dated_legs = partial(make_legs, name, segments, options.spec, options.min_stay_s)
    try:
        legs = make_dated_legs(partial(clock.at, zone=options.zone) if clock else None)
    except (OverflowError, ValueError):  # the clock jumps past the year 9999
        faults["dates out of range"] += 1
        legs = make_dated_legs(None)
    assumes_zone = options.zone is None and clock is not None and not clock.has_zone
    tracks = [result.track for result in results if result.track]
    return build_diary(legs, tracks, options, assumes_zone, faults, notes)


def _decode_section(
    reference: ModelReference, reading: ReadOptions, section: Timeline, process_count: int
) -> _SectionResult:
    """Return the result of `section`. With a `process_count` above 1, a pool reads its files and runs the model."""
    errors: dict[str, InputError] = {}
    with (
        open_pool(process_count) if process_count > 1 else nullcontext() as run_tasks,
        acquire_recognizer(reference) as recognizer,
        open_timeline(section, reading, errors, run_tasks) as recording,
    ):
        predict = partial(predict_on_pool, run_tasks, reference) if run_tasks else _predict_serially
        return _decode_recording(recognizer, recording, predict)._replace(errors=errors)


def _predict_serially(recognizer: Recognizer, recording: ChunkedRecording) -> Iterator[Prediction]:
    return recognizer.iterate_predictions(recording, smooth=False)


def _decode_recording(
    recognizer: Recognizer,
    recording: ChunkedRecording,
    predict: Callable[[Recognizer, ChunkedRecording], Iterator[Prediction]] = _predict_serially,
) -> _SectionResult:
    """Return the segments that `recognizer` finds in `recording`, with the faults and notes of that alone."""

    def decode(get_role_costs: RoleCosts | None) -> list[Segment]:
        recognizer.faults.clear()
        recognizer.notes.clear()
        predictions = predict(recognizer, recording)
        return list(decode_segments(recognizer.model.spec, predictions, get_role_costs=get_role_costs))

    track = build_track(recording.location) if recording.location else None
    segments = decode(partial(compute_role_costs, track) if track else None)
    if track and has_clock_reset(segments):  # a fix's time could then belong to either side
        segments = decode(None)
    return _SectionResult(segments, track, recording.clock, recognizer.faults.copy(), recognizer.notes.copy(), {})
