"""The shell and elements that all pages share. A page is one file, and loads nothing."""

import base64
import hashlib
import os
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from runtime.console import escape_control_characters
from runtime.files import write_atomically
from runtime.report.colours import get_mode_colour


class Html(str):
    """Markup. Any other string is text, and is escaped on its way into a page."""


def render_tag(name: str, *children: str, **attributes: str) -> Html:
    """Return the element `name`. In `attributes`, `class_` stands for class, and `data_leg` for data-leg."""
    pairs = "".join(f' {key.rstrip("_").replace("_", "-")}="{_to_markup(value)}"' for key, value in attributes.items())
    return Html(f"<{name}{pairs}>{join_html(children)}</{name}>")


def join_html(children: Iterable[str]) -> Html:
    """Return `children` concatenated, with text escaped."""
    return Html("".join(map(_to_markup, children)))


def render_table(headings: Sequence[str], rows: Iterable[Sequence[str]], class_: str = "") -> Html:
    head = render_tag("tr", *(render_tag("th", heading, scope="col") for heading in headings))
    body = (render_tag("tr", *(render_tag("td", cell) for cell in row)) for row in rows)
    return render_tag(
        "div",
        render_tag("table", render_tag("thead", head), render_tag("tbody", *body)),
        class_=f"scroll {class_}".strip(),
    )


def render_bar(text: str, share: float, fill: str = "var(--accent)") -> Html:
    """Return `text` followed by a bar whose fraction `share` is in the colour `fill`."""
    return join_html([text, render_tag("span", class_="bar", style=f"--share:{share:.1%};--colour:{fill}")])


def render_swatch(mode: str) -> Html:
    """Return `mode` preceded by a square of its colour."""
    return join_html([render_tag("span", class_="swatch", style=f"--colour:{get_mode_colour(mode)}"), mode])


def render_rejection(recording: str, cause: str) -> Html:
    """Return the section that gives the `cause` for which `recording` was rejected."""
    return render_tag("section", render_tag("h2", recording), render_tag("p", f"Not classified: {cause}", class_="bad"))


def render_metrics(values_by_name: dict[str, str]) -> Html:
    return render_tag(
        "div",
        *(render_tag("div", render_tag("b", value), name) for name, value in values_by_name.items()),
        class_="figures",
    )


def write_page(
    path: str | os.PathLike[str],
    title: str,
    subtitle: str,
    sections: Iterable[Html],
    style_path: Path | None = None,
    script_path: Path | None = None,
) -> None:
    """Write a page to `path` atomically, with page.css and the files at `style_path` and `script_path` inlined."""
    style_paths = filter(None, [Path(__file__).with_name("page.css"), style_path])
    style = Html("".join(file.read_text(encoding="utf-8") for file in style_paths))
    policy, script = "default-src 'none'; style-src 'unsafe-inline'", Html()
    if script_path:
        source = script_path.read_text(encoding="utf-8")
        policy += f"; script-src 'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
        script = render_tag("script", Html(source), type="module")
    main = render_tag("main", render_tag("h1", title), render_tag("p", subtitle), *sections)
    page = (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f"{render_tag('title', f'tcmh: {title}')}{render_tag('style', style)}{script}</head>"
        f"{render_tag('body', main)}</html>\n"
    )
    with write_atomically(Path(path)) as partial:
        partial.write_text(page, encoding="utf-8")


def _to_markup(child: str) -> str:
    return child if isinstance(child, Html) else escape(escape_control_characters(child))
