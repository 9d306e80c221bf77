"""python -m runtime legs"""

import sys
from itertools import chain
from pathlib import Path

import click

from runtime.commands.options import model_option, reading_options
from runtime.commands.pages import check_report, ignore_broken_pipe, make_report_option
from runtime.commands.unused_files import UnusedFiles
from runtime.console import handle_user_errors, log_message
from runtime.diary.building import DiaryOptions
from runtime.diary.corrected import exclude_corrected_timelines, read_corrected_diaries, separate_tables
from runtime.diary.emissions import load_co2_factors
from runtime.diary.finding import read_diaries
from runtime.diary.legs import DEFAULT_MIN_STAY_S, Diary
from runtime.diary.timelines import Timeline, plan_timelines
from runtime.diary.totals import compute_modal_split
from runtime.diary.workers import make_runner
from runtime.errors import InputError
from runtime.model import Model
from runtime.native_logs import suppress_native_logs
from runtime.output import format_warnings
from runtime.readers import ReadOptions
from runtime.readers.options import parse_timezone
from runtime.report.diary import write_diary_page
from runtime.report.leg_formats import LEG_FORMATS
from runtime.report.text import format_travel_summary


@click.command()
@click.argument("recordings", metavar="RECORDING...", nargs=-1, required=True)
@model_option
@click.option(
    "--format",
    "output_format",
    type=click.Choice(list(LEG_FORMATS)),
    default="table",
    show_default=True,
    help="Output format. Only geojson and trackintel hold coordinates.",
)
@click.option(
    "--timezone", metavar="ZONE", help="Such as Europe/Amsterdam.  [default: the file's, else this machine's]"
)
@click.option(
    "--min-stay",
    "min_stay_s",
    metavar="SECONDS",
    type=float,
    default=DEFAULT_MIN_STAY_S,
    show_default=True,
    help="A stay this long ends a trip.",
)
@click.option("--jobs", metavar="COUNT", type=click.IntRange(1), help="Worker processes.  [default: one per core]")
@reading_options()
@click.option(
    "--co2-factors",
    "co2_factors_path",
    metavar="FILE.csv",
    help="A table with the columns mode and co2_kg_per_km.  [default: the UK Government's factors for 2026]",
)
@make_report_option("with each day's trips and modal split, on which legs can be corrected")
@click.option("--map", "shows_map", is_flag=True, help="Draw routes on the page. They show where people went.")
@handle_user_errors()
def legs(
    recordings: tuple[str, ...],
    model_name: str,
    output_format: str,
    timezone: str | None,
    min_stay_s: float,
    jobs: int | None,
    reading: ReadOptions,
    co2_factors_path: str | None,
    report_path: Path | None,
    shows_map: bool,
) -> None:
    """Print the legs and trips of recordings, as a travel diary.

    A RECORDING is anything that `classify` reads, or a corrected table of legs. One phone's files join into one diary.
    """
    if shows_map and not report_path:
        raise InputError("--map draws on the page, so it needs --report FILE.html")
    reading = reading._replace(zone=parse_timezone(timezone))
    run_tasks = make_runner(process_count=jobs)
    with suppress_native_logs():
        model = Model(model_name)
    options = DiaryOptions(model.spec, reading.zone, min_stay_s, load_co2_factors(co2_factors_path))
    tables, paths = separate_tables(recordings)
    plan = plan_timelines(paths, reading, run_tasks, finds_tracks=True)
    if report_path:
        check_report(report_path, [*tables, *plan.list_files()])
    exclude_corrected_timelines(plan, tables, options)
    with ignore_broken_pipe(report_path):
        log_message(f"Model: {model.description}")
    unused_files = UnusedFiles(plan)
    file_count = sum(len(timeline.parts) for timeline in plan.timelines)
    shows_bar = file_count > 1 and sys.stderr.isatty()
    bar = click.progressbar(length=file_count, label="Files", show_pos=True, file=sys.stderr, hidden=not shows_bar)

    def clear_bar() -> None:
        click.echo("\r\033[K" if shows_bar else "", err=True, nl=False)

    def on_section(section: Timeline, errors: dict[str, InputError]) -> None:
        clear_bar()
        with ignore_broken_pipe(report_path):
            unused_files.add_errors(errors)
        bar.update(len(section.parts))

    leg_format = LEG_FORMATS[output_format]()
    diaries: list[Diary] = []
    with bar:
        for diary in chain(
            read_corrected_diaries(tables, reading, options, unused_files.add_errors, run_tasks),
            read_diaries(plan.timelines, model, reading, options, on_section, process_count=jobs),
        ):
            clear_bar()
            with ignore_broken_pipe(report_path):
                click.echo(leg_format.format_diary(diary), nl=False)
                for warning in format_warnings(diary.recording, diary.faults, diary.notes):
                    log_message(warning)
            diaries.append(diary if shows_map else diary._replace(routes=[None] * len(diary.legs)))
            if shows_bar:
                click.echo(bar.format_progress_line(), err=True, nl=False)

    with ignore_broken_pipe(report_path):
        click.echo(leg_format.format_footer(), nl=False)
        if diaries:
            split = compute_modal_split((leg for diary in diaries for leg in diary.legs), model.spec)
            click.echo(format_travel_summary(split), err=output_format != "table")
        for warning in leg_format.list_warnings():
            log_message(warning)
        if any(diary.assumes_zone for diary in diaries):
            log_message("Where a file names no time zone, times are in this machine's. Set another with --timezone.")
    if diaries and report_path:
        write_diary_page(report_path, diaries, unused_files.errors, options, model.description)
        with ignore_broken_pipe(report_path):
            log_message(f"Report: {report_path}")
    unused_files.finish(has_result=bool(diaries))
