"""The tables of an export, and the page of `convert --report`."""

import os

from convert.results import Export, ExportedFile
from runtime.report.page import render_metrics, render_table, render_tag, write_page

FILE_HEADINGS = ["file", "KB", "ms", "max error", "agreement", "macro-F1 change", "parity"]
TARGET_HEADINGS = ["target", "file to ship"]


def format_file_row(file: ExportedFile) -> list[str]:
    """Return the cells of `file` under FILE_HEADINGS."""
    f1_change_points = None if file.macro_f1_change is None else 100 * file.macro_f1_change
    values = (file.size_kb, file.latency_ms, file.max_error, file.agreement, f1_change_points)
    pairs = zip(values, (",.0f", ".3g", ".1e", ".2%", "+.2f"), strict=True)
    cells = ["-" if value is None else format(value, format_spec) for value, format_spec in pairs]
    return [str(file.path), *cells, "FAILED" if file.failure else "ok"]


def format_target_rows(result: Export) -> list[list[str]]:
    """Return the cells of each target of `result` under TARGET_HEADINGS."""
    return [[target, str(path or "none of these files")] for target, path in result.targets.items()]


def write_exports_report(path: str | os.PathLike[str], result: Export) -> None:
    """Write `result` to `path` as an HTML page."""
    passed_count = sum(not file.failure for file in result.files)
    outcomes = (
        render_tag("p", f"{file.path} was not written: {file.failure}.", class_="bad")
        if file.failure
        else render_tag("p", f"{file.path}: {file.method}.")
        for file in result.files
    )
    sections = [
        render_tag(
            "section",
            render_metrics({"files keep parity with Keras": f"{passed_count} of {len(result.files)}"}),
            render_table(TARGET_HEADINGS, format_target_rows(result)),
        ),
        render_tag(
            "section",
            render_tag("h2", "Size, latency and parity with Keras"),
            render_tag("p", f"On {result.parity_data}. Latency is of one window, on the machine that converted."),
            render_table(FILE_HEADINGS, map(format_file_row, result.files)),
        ),
        render_tag("section", render_tag("h2", "Conversion of each file"), *outcomes),
    ]
    write_page(path, "Exports", f"Model: {result.model}", sections)
