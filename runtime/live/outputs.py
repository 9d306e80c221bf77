"""The interface of a stream's outputs, and the line-based console output."""

from collections.abc import Collection, Sequence

from runtime import console
from runtime.live.phone import Phone
from runtime.output import Writer
from runtime.recognizer import Prediction


class Output:
    def write_predictions(self, phone: str, predictions: Sequence[Prediction]) -> None:
        raise NotImplementedError

    def update_phones(self, phones: Collection[Phone]) -> None:
        """Receive the current `phones`, about every TICK_S."""


class ConsoleOutput(Output):
    """The output that also receives log messages."""

    def log_message(self, text: str) -> None:
        console.log_message(text)

    def close(self) -> None:
        """Release the terminal, after the last prediction."""


class LineOutput(ConsoleOutput):
    """Prints one line per prediction, for pipes, logs and `--events`."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    def write_predictions(self, phone: str, predictions: Sequence[Prediction]) -> None:
        self._writer.write(phone, predictions)
