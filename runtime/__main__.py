"""python -m runtime"""

import click

from runtime.commands.group import RUNTIME_COMMANDS, LazyGroup


@click.group(cls=LazyGroup, path_by_command=RUNTIME_COMMANDS)
def main() -> None:
    """Tell the mode of transport from a phone's motion sensors."""


if __name__ == "__main__":
    main()
