"""The result types of `convert.export`."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class ExportedFile:
    """One output file. The measurements are None if it could not be converted or loaded."""

    path: Path  # written only if `failure` is None
    size_kb: float | None = None
    method: str = ""  # the conversion path and its approximations
    latency_ms: float | None = None  # of one window, on one thread
    max_error: float | None = None  # in any probability
    agreement: float | None = None  # the fraction of windows with Keras's top label
    macro_f1_change: float | None = None  # from 0 to 1; None without labelled data
    failure: str | None = None  # why it was not written


@dataclass(frozen=True)
class Export:
    model: str
    parity_data: str  # describes the windows of the parity check
    files: tuple[ExportedFile, ...]
    targets: dict[str, Path | None] = field(default_factory=dict)  # the file to ship, by platform

    @property
    def passed(self) -> bool:
        return not any(file.failure for file in self.files)
