"""The page of `evaluate --report`."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from runtime.report.page import Html, render_bar, render_metrics, render_table, render_tag, write_page
from train.scoring.legs import format_leg_rows
from train.scoring.model_scores import ModelScores, describe_mismatch, format_comparison, format_data

PAGE_MARKER = b"<title>tcmh: "  # near the start of every page that tcmh writes


def write_scores_report(path: str | os.PathLike[str], results: Sequence[ModelScores]) -> None:
    """Write the table of summary metrics of `results` to `path`, followed by the details of each model."""
    header, *rows = format_comparison(results)
    summary = [render_tag("h2", "Summary"), render_table(header, rows)]
    if warning := describe_mismatch(results):
        summary.append(render_tag("p", warning, class_="bad"))
    details = [list(_render_model_sections(result, len(results) > 1)) for result in results]
    details[0].insert(1 if len(results) == 1 else 0, render_tag("section", *summary))
    subtitle = f"Model: {', '.join(result.model for result in results)} · Data: {results[0].data['path']}"
    write_page(path, "Scores", subtitle, (section for sections in details for section in sections))


def _render_model_sections(result: ModelScores, is_named: bool) -> Iterator[Html]:
    """Yield the sections for `result`. With `is_named`, each heading names the model."""

    def render_section(heading: str, *children: Html) -> Html:
        return render_tag("section", render_tag("h2", f"{result.model}: {heading}" if is_named else heading), *children)

    scores = result.to_document()
    metrics = {
        "accuracy": f"{scores['accuracy']:.1%}",
        "macro-F1": f"{scores['macro_f1']:.1%}",
        "smoothed macro-F1": f"{scores['smoothed']['macro_f1']:.1%}",
        "windows": f"{scores['window_count']:,}",
    }
    notes = (render_tag("p", text) for text in (format_data(result.data), f"Split: {result.split}"))
    yield render_section("Scores", render_metrics(metrics), *notes)
    mode_rows = (
        [
            label,
            f"{mode['precision']:.1%}",
            f"{mode['recall']:.1%}",
            render_bar(f"{mode['f1']:.1%}", mode["f1"]),
            f"{scores['smoothed']['per_mode'][label]['f1']:.1%}",
            f"{mode['support']:,}",
        ]
        for label, mode in scores["per_mode"].items()
        if mode["support"]
    )
    headings = ["Mode", "Precision", "Recall", "F1", "Smoothed F1", "Windows"]
    yield render_section("Each mode", render_table(headings, mode_rows))
    legend = "Windows by true mode (rows) and predicted mode (columns), shaded by their fraction of the row."
    yield render_section("Confusion matrix", render_tag("p", legend), _render_confusion(scores))
    if scores["legs"]:
        header, *rows = format_leg_rows(scores["legs"])
        yield render_section("Legs", render_table(header, rows))
    for name in ("group", "carried"):
        if len(scores[f"by_{name}"]) > 1:
            yield render_section(f"By {name}", _render_breakdown(name.title(), scores[f"by_{name}"]))
    if skipped := result.data["skipped"]:
        yield render_section("Skipped files", render_table(["File", "Cause"], skipped.items()))


def _render_confusion(scores: dict[str, Any]) -> Html:
    """Return the matrix with a row for each mode in the data, and a column for each mode in the data or predicted."""
    labels, confusion = scores["labels"], scores["confusion"]
    columns = [index for index, row in enumerate(confusion) if any(row) or any(other[index] for other in confusion)]
    rows = (
        [label, *(_render_count(counts[index], sum(counts)) for index in columns)]
        for label, counts in zip(labels, confusion, strict=True)
        if any(counts)
    )
    return render_table(["", *(labels[index] for index in columns)], rows, class_="matrix")


def _render_breakdown(name: str, views_by_value: dict[str, Any]) -> Html:
    rows = (
        [value, f"{views['window']['window_count']:,}", *(f"{view['accuracy']:.1%}" for view in views.values())]
        for value, views in views_by_value.items()
    )
    return render_table([name, "Windows", "Window accuracy", "Smoothed accuracy", "Family accuracy"], rows)


def _render_count(count: int, row_total: int) -> Html:
    percent = f"{count / row_total:.1%}"
    return render_tag("span", f"{count:,}" if count else "·", class_="heat", style=f"--share:{percent}", title=percent)
