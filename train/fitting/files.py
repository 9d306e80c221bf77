"""The files of a training run: the output's lock and backups, and the state from which a killed run resumes."""

import json
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from runtime.console import log_message
from runtime.errors import InputError
from runtime.files import check_output, write_atomically
from train.checkpoint import Checkpoint

_SAVE_INTERVAL_S = 20.0


@dataclass
class RunState:
    """The counters of a run. The field names are keys in `.resume` files."""

    settings: str  # a digest of the data, the options and the initial weights
    head_start_step: int = 0  # pretraining steps done
    head_start_s: float = 0.0
    step: int = 0  # while it is 0, the saved variables are the pretraining model's
    elapsed_s: float = 0.0  # since pretraining ended
    validation_count: int = 0
    best_score: float = -1.0
    rollback_count: int = 0


class RunFiles:
    """Writes the checkpoint `path` and its sibling files. `lock_output` creates it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._resume_path: Path | None = None
        self._saved_s = time.monotonic()

    def save_checkpoint(self, checkpoint: Checkpoint, path: Path | None = None) -> None:
        """Write `checkpoint` to `path` or `self.path`, then delete this run's resume file."""
        checkpoint.save(path or self.path)
        if self._resume_path:
            self._resume_path.unlink(missing_ok=True)

    def back_up_checkpoint(self) -> Path | None:
        """Copy the file at `path` to a numbered backup and return that path, or None if there is no file."""
        if not self.path.exists():
            return None
        backup_path = self.get_numbered_path("earlier")
        with write_atomically(backup_path) as partial:
            shutil.copyfile(self.path, partial)
        return backup_path

    def get_numbered_path(self, kind: str) -> Path:
        """Return `STEM-kind-N.keras`, where N is above that of every existing file."""
        prefix = f"{self.path.stem}-{kind}-"
        pattern = re.compile(rf"{re.escape(prefix)}(\d+)\.keras", re.IGNORECASE)
        numbers = (int(match[1]) for path in self.path.parent.iterdir() if (match := pattern.fullmatch(path.name)))
        return self.path.with_stem(f"{prefix}{max(numbers, default=0) + 1}")

    def load_state(self, settings: str) -> tuple[RunState, list[np.ndarray]]:
        """Return the saved state and arrays of the run with the digest `settings`, or a new state and no arrays."""
        default_path, digest_path = (self.path.with_suffix(f"{tag}.resume") for tag in ("", f".{settings[:8]}"))
        path = self._resume_path = digest_path if digest_path.exists() else default_path
        self._saved_s = time.monotonic()
        if not path.exists():
            return RunState(settings), []
        try:
            with path.open("rb") as file, np.load(file) as saved:
                arrays = [saved[f"arr_{index}"] for index in range(len(saved.files) - 1)]
                state = RunState(**json.loads(str(saved["state"])))
        except Exception:  # zipfile, NumPy and JSON each raise their own types
            log_message(f"Starting from step 0: {path} is damaged.")
            return RunState(settings), []
        if state.settings != settings:
            log_message(f"Starting from step 0: {path} belongs to a run with other data or options, and is kept.")
            self._resume_path = digest_path
            return RunState(settings), []
        step = f"{state.step:,}" if state.step else f"{state.head_start_step:,} of pretraining"
        log_message(f"Resuming from step {step}; delete {path} to start again.")
        return state, arrays

    def is_save_due(self) -> bool:
        return time.monotonic() - self._saved_s >= _SAVE_INTERVAL_S

    def save_state(self, state: RunState, arrays: list[np.ndarray]) -> None:
        """Write `state` and `arrays` to the resume file that `load_state` selected."""
        assert self._resume_path
        with write_atomically(self._resume_path) as partial, partial.open("wb") as file:
            np.savez(file, *arrays, state=json.dumps(asdict(state)))
        self._saved_s = time.monotonic()


@contextmanager
def lock_output(path: Path) -> Iterator[RunFiles]:
    """Yield the files of a run that writes `path`, under a lock that the system releases if the process is killed."""
    if path.suffix != ".keras":
        raise InputError(f"--out must end in .keras; got {path}")
    check_output(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_name(f".{path.name}.lock")).acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"another run is writing {path}: wait for it, or choose another --out") from error
    with lock:
        yield RunFiles(path)
