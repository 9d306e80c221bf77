"""A study's directory: its settings, and one file for each finished row."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from runtime.errors import InputError
from runtime.files import write_atomically
from train.study.rows import ROWS

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Result:
    scores: dict[str, Any]  # as `Scores.to_document` returns them
    parameters: int
    multiply_adds: int  # for one window


class StudyDirectory:
    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        """Create or reopen the study at `path`. Raise InputError if it has other `settings`."""
        self.path = path
        self.settings: dict[str, Any] = {"format": FORMAT_VERSION} | settings
        settings_path = path / "study.json"
        if not settings_path.exists():
            _write_json(settings_path, self.settings)
        stored = _read_json(settings_path)
        changed = [key.replace("_", " ") for key, value in self.settings.items() if stored.get(key) != value]
        if changed:
            raise InputError(f"{path} holds a study that differs in {', '.join(changed)}: choose another --out")

    def read_results(self) -> dict[str, Result]:
        """Return the result of each finished row."""
        paths = {row: self.path / f"{row}.json" for row in ROWS}
        documents = {row: _read_json(path) for row, path in paths.items() if path.exists()}
        return {row: Result(*(document[field.name] for field in fields(Result))) for row, document in documents.items()}

    def write_result(self, row: str, result: Result) -> None:
        _write_json(self.path / f"{row}.json", asdict(result))


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: delete it, and the study writes it again") from error


def _write_json(path: Path, document: dict[str, Any]) -> None:
    with write_atomically(path) as partial:
        partial.write_text(json.dumps(document, indent=2))
