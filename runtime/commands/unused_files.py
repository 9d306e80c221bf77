"""How `classify` and `legs` report the files that they do not use."""

import click

from runtime.console import log_message
from runtime.diary.timelines import Plan
from runtime.diary.timelines.planning import format_skipped
from runtime.errors import InputError
from runtime.windowing.errors import TooShortError


class UnusedFiles:
    """A file too short for one window is only noted. Any other error is printed at once, and fails the command."""

    def __init__(self, plan: Plan) -> None:
        self.errors: dict[str, str] = {}  # by name
        self._plan = plan
        self._stubs: dict[str, str] = {}
        self.add_errors(plan.errors)

    def add_errors(self, errors: dict[str, InputError]) -> None:
        """Record `errors`, which are by name."""
        causes = {name: str(error) for name, error in errors.items() if not isinstance(error, TooShortError)}
        self._stubs |= {name: str(error) for name, error in errors.items() if name not in causes}
        self.errors |= causes
        for name, cause in causes.items():
            log_message(f"Error: {name}: {cause}")

    def finish(self, has_result: bool) -> None:
        """Print the skipped files. Exit with status 1 after an error, or unless the command `has_result`."""
        if not has_result:
            self.add_errors({name: InputError(cause) for name, cause in self._stubs.items()})
        for line in format_skipped(self._plan.skipped | (self._stubs if has_result else {})):
            log_message(line)
        if self.errors and (source_count := self._plan.count_sources()) > 1:
            log_message(f"{len(self.errors):,} of {source_count:,} files could not be used.")
        if not has_result and not self.errors:
            raise InputError("found no recording")
        if self.errors:
            raise click.exceptions.Exit(1)
