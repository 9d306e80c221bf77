"""The sources under files and directories. No other module walks a directory of recordings."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from runtime.diary.timelines.timeline import Source
from runtime.errors import InputError
from runtime.readers.containers import HIDDEN_PREFIXES, has_data_suffix, make_member
from runtime.readers.exports import find_exports

STANDARD_INPUT = "-"


def list_sources(names: Iterable[str], skipped: dict[str, str]) -> list[Source]:
    """Return each file under `names` once, an export's tables together. Add the rest to `skipped`, with the reason."""
    names = list(dict.fromkeys(names))
    if STANDARD_INPUT in names:
        if len(names) > 1:
            raise InputError("standard input (-) must be the only recording")
        return [Source(STANDARD_INPUT, Path(STANDARD_INPUT))]
    files: dict[str, Source] = {}
    visited: set[Path] = set()
    for name in names:
        found = list(_walk(Path(name), Path(name).resolve(), visited, skipped)) if Path(name).is_dir() else []
        if not found and (not Path(name).is_dir() or len(names) == 1):  # reading an empty directory names the cause
            found = [Source(name, Path(name).absolute())]
        for source in found:
            files.setdefault(os.path.realpath(source.path), source)
    return _group_exports(list(files.values()))


def list_nearby_tracks(sources: list[Source]) -> list[Source]:
    """Return the GPX files in the directories that hold `sources`, except those that are among `sources`."""
    listed = {os.path.realpath(source.path) for source in sources}
    directories = dict.fromkeys(Path(source.name).parent for source in sources)
    paths = [path for directory in directories for path in sorted(directory.glob("[!.]*.[gG][pP][xX]"))]
    return [Source(str(path), path.absolute()) for path in paths if os.path.realpath(path) not in listed]


def _walk(directory: Path, root: Path, visited: set[Path], skipped: dict[str, str]) -> Iterator[Source]:
    """Yield a source for each visible file under `directory`, which lies in `root`, and extend `visited`."""
    resolved = directory.resolve()
    if resolved in visited or resolved in root.parents:
        if directory.is_symlink():
            skipped[str(directory)] = "it links to a directory that is read anyway, or that contains the one given"
        return
    visited.add(resolved)
    try:
        paths = sorted(path for path in directory.iterdir() if not path.name.startswith(HIDDEN_PREFIXES))
    except OSError:
        yield Source(str(directory), directory.absolute())  # reading it names the cause
        return
    subdirectories = []
    for path in paths:
        if path.is_dir():
            subdirectories.append(path)
        elif not path.is_file():
            skipped[str(path)] = "it is a broken link, or not a regular file"
        elif path.name.lower() == "manifest.csv":
            skipped[str(path)] = "it is a manifest"
        else:
            yield Source(str(path), path.absolute(), is_optional=not has_data_suffix(path.name))
    for subdirectory in sorted(subdirectories, key=Path.is_symlink):
        yield from _walk(subdirectory, root, visited, skipped)


def _group_exports(files: list[Source]) -> list[Source]:
    """Return `files` with the tables of each export replaced by one source, at the position of the first."""
    files_by_directory: dict[Path, list[Source]] = {}
    for file in files:
        directory = Path(file.name).parent
        files_by_directory.setdefault(directory.parent if directory.name == "meta" else directory, []).append(file)
    replacements: dict[Path, Source] = {}
    for directory, siblings in files_by_directory.items():
        root = directory.absolute()
        exports = find_exports([make_member(file.path, root) for file in siblings]) if siblings[1:] else []
        if exports:  # an app also exports tables that hold no supported sensor
            replacements |= {file.path: file._replace(is_optional=True) for file in siblings}
        for export in exports:
            paths = tuple(root / member.path for member in export)
            name = directory if len(exports) == 1 else directory / export[0].path
            replacements |= dict.fromkeys(paths, Source(str(name), root, paths))
    return list(dict.fromkeys(replacements.get(file.path, file) for file in files))
