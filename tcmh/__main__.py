"""`tcmh`: every command under one name."""

import click

from runtime.commands.group import RUNTIME_COMMANDS, LazyGroup

COMMANDS = RUNTIME_COMMANDS | {
    "simulate": "runtime.simulate:main",
    "train": "train.commands.fit:fit_command",
    "evaluate": "train.commands.evaluate:evaluate_command",
    "crossval": "train.commands.crossval:crossval_command",
    "study": "train.commands.study:study_command",
    "convert": "convert.__main__:main",
}


@click.group("tcmh", cls=LazyGroup, path_by_command=COMMANDS)
@click.version_option(package_name="tcmh")
def main() -> None:
    """Tell the mode of transport from a phone's motion sensors, and train and convert the models that do."""


if __name__ == "__main__":
    main()
