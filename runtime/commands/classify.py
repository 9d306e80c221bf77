"""python -m runtime classify"""

from pathlib import Path

import click

from runtime.commands.options import events_option, format_option, hop_option, model_option, reading_options
from runtime.commands.pages import check_report, ignore_broken_pipe, make_report_option
from runtime.commands.unused_files import UnusedFiles
from runtime.console import handle_user_errors, log_message
from runtime.diary.decoder import decode_segments
from runtime.diary.timelines import open_timeline, plan_timelines
from runtime.errors import InputError
from runtime.model import Model
from runtime.native_logs import suppress_native_logs
from runtime.output import format_warnings, make_writer
from runtime.readers import ReadOptions
from runtime.recognizer import Recognizer
from runtime.report.text import format_segments_summary


@click.command()
@click.argument("recordings", metavar="RECORDING...", nargs=-1, required=True)
@model_option
@hop_option(None)
@format_option
@events_option
@reading_options()
@make_report_option("with the timeline over the signals")
@handle_user_errors()
def classify(
    recordings: tuple[str, ...],
    model_name: str,
    hop_s: float | None,
    output_format: str,
    events_only: bool,
    reading: ReadOptions,
    report_path: Path | None,
) -> None:
    """Print the timeline of modes in recorded trips.

    A RECORDING is an export of Sensor Logger, phyphox or Physics Toolbox (zip, CSV, JSON or Excel), a CSV file with
    named columns, what `stream --record` saved, an .npz file, a directory of any of these, or - for standard input.
    The files of one phone are joined.
    """
    with suppress_native_logs():
        model = Model(model_name)
    recognizer = Recognizer(model, hop_s)
    plan = plan_timelines(recordings, reading)
    page = None
    if report_path:
        check_report(report_path, plan.list_files())
        from runtime.report.trip import TripReport

        page = TripReport(len(plan.timelines), model.spec)
    writer = make_writer(output_format, model.spec.labels, events_only)
    log_message(f"Model: {model.description}")

    unused_files, has_result = UnusedFiles(plan), False
    for timeline in plan.timelines:
        recognizer.faults.clear()
        recognizer.notes.clear()
        errors: dict[str, InputError] = {}
        try:
            with open_timeline(timeline, reading, errors) as recording:
                predictions = recognizer.classify(recording)
                segments = list(decode_segments(model.spec, predictions))
                notes = timeline.describe_parts() + recognizer.notes
                warnings = format_warnings(timeline.name, recognizer.faults, notes)
                if page:
                    page.add_trip(timeline.name, recording, predictions, segments, warnings)
        except InputError as error:
            unused_files.add_errors(errors | {timeline.name: error})
            continue
        unused_files.add_errors(errors)
        has_result = True
        with ignore_broken_pipe(report_path):
            writer.write(timeline.name, predictions)
            click.echo(format_segments_summary(timeline.name, segments), err=output_format != "table")
        with ignore_broken_pipe(report_path):
            for warning in warnings:
                log_message(warning)
        del recording, predictions  # so that they are freed before the next timeline is read

    if page and report_path and has_result:
        for name, cause in unused_files.errors.items():
            page.add_refusal(name, cause)
        page.write(report_path, model.description)
        log_message(f"Report: {report_path}")
    unused_files.finish(has_result)
