"""What the command lines share: log messages on standard error, and user errors as one message."""

import errno
import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from runtime.errors import InputError

# Control characters but tab and newline, and those that reverse the direction of text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_control_characters(text: str) -> str:
    """Return `text` with its control characters escaped, so that a label or file name cannot control the terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def log_message(message: str) -> None:
    click.echo(escape_control_characters(message), err=True)


def format_command(python_form: str) -> str:
    """Return `python_form`, such as "runtime classify", as a command line in the form that the user invoked."""
    context = click.get_current_context(silent=True)
    if context and context.find_root().command.name == "tcmh":
        return f"tcmh {python_form.split()[-1]}"
    return f"python -m {python_form}"


@contextmanager
def handle_user_errors() -> Iterator[None]:
    """Turn InputError and OSError into one message and exit status 1. It also works as a decorator."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may hold what the console's encoding lacks
    try:
        yield
    except InputError as error:
        raise click.ClickException(escape_control_characters(str(error))) from error
    except OSError as error:
        if error.errno == errno.EPIPE:  # click ends quietly when `head` closes the pipe
            raise
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        raise click.ClickException(escape_control_characters(message)) from error
