"""The --report option, which arrives as `report_path`."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from runtime.errors import InputError
from runtime.files import check_output


def make_report_option(contents: str) -> Callable[[Any], Any]:
    file = click.Path(dir_okay=False, path_type=Path)
    return click.option(
        "--report", "report_path", metavar="FILE.html", type=file, help=f"Also write a page {contents}."
    )


def check_report(path: Path, recordings: Iterable[str]) -> None:
    """Raise InputError unless `path` is a writable .html name. `--report *.csv` must not overwrite `recordings`."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report takes a name that ends in .html; got {path}")
    check_output(path, map(Path, recordings), replaces=b"<html")


@contextmanager
def ignore_broken_pipe(report_path: Path | None) -> Iterator[None]:
    """With a `report_path`, discard further output once its reader has exited, so that the page is still written."""
    try:
        yield
    except BrokenPipeError:
        if not report_path:
            raise
        shares_pipe = os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
        with Path(os.devnull).open("wb") as null:
            for stream in (sys.stdout, sys.stderr) if shares_pipe else (sys.stdout,):
                os.dup2(null.fileno(), stream.fileno())
