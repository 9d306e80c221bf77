"""`python -m train`."""

import click

from train.commands.crossval import crossval_command
from train.commands.evaluate import evaluate_command
from train.commands.fit import fit_command
from train.commands.study import study_command


class _FitByDefault(click.Group):
    """A group that passes options with no command before them to `fit`, and lists them in its help."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_fit = args and args[0].startswith("-") and args[0] != "--help"
        return super().parse_args(ctx, ["fit", *args] if is_fit else args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        fit_command.format_options(ctx, formatter)
        self.format_commands(ctx, formatter)


main = _FitByDefault(
    commands=[fit_command, evaluate_command, crossval_command, study_command],
    help="Train a transport mode model on labelled recordings, or score one.",
)

if __name__ == "__main__":
    main()
