"""The group behind `tcmh` and `python -m runtime`."""

from pkgutil import resolve_name
from typing import Any

import click

RUNTIME_COMMANDS = {name: f"runtime.commands.{name}:{name}" for name in ("classify", "legs", "stream", "doctor")}


class LazyGroup(click.Group):
    """Imports a command only when it is requested, so that none pays for another's libraries."""

    def __init__(self, *args: Any, path_by_command: dict[str, str], **kwargs: Any) -> None:
        super().__init__(*args, context_settings={"help_option_names": ["-h", "--help"]}, **kwargs)
        self._path_by_command = path_by_command

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._path_by_command)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(self._path_by_command[cmd_name]) if cmd_name in self._path_by_command else None
