"""The terminal output: the current state at the bottom, with mode changes and log messages scrolling above it."""

import sys
from collections.abc import Collection, Sequence

from rich.bar import Bar
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from runtime.console import escape_control_characters
from runtime.live.outputs import ConsoleOutput
from runtime.live.phone import Phone
from runtime.output import format_mode, format_time
from runtime.recognizer import Prediction
from runtime.spec import UNKNOWN

_SHORT_NAMES = {"accelerometer": "acc", "linear_acceleration": "lin", "gyroscope": "gyr", "magnetometer": "mag"}


class Dashboard(ConsoleOutput):
    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False)
        self._live = Live(console=self._console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False)
        self._rendered_state: object = None
        self._modes: dict[str, str] = {}  # by phone; `unknown` is not stored, so an ended phone leaves no entry

    def write_predictions(self, phone: str, predictions: Sequence[Prediction]) -> None:
        for prediction in predictions:
            mode = format_mode(prediction.mode, prediction.family)
            if mode != self._modes.pop(phone, UNKNOWN):
                self._console.print(
                    format_time(prediction.end_s), escape_control_characters(phone), _style_mode(mode), sep="  "
                )
            if mode != UNKNOWN:
                self._modes[phone] = mode

    def log_message(self, text: str) -> None:
        if sys.stderr.isatty():
            self._console.print(text, soft_wrap=True)  # keeps a URL on one line
        else:
            super().log_message(text)

    def update_phones(self, phones: Collection[Phone]) -> None:
        state = self._console.size, [(phone.name, phone.latest, phone.error_message) for phone in phones]
        if state != self._rendered_state:
            self._rendered_state = state
            self._live.start()
            self._live.update(self._render_phones(phones), refresh=True)

    def close(self) -> None:
        self._live.stop()

    def _render_phones(self, phones: Collection[Phone]) -> RenderableType:
        if not phones:
            return Text("Waiting for data. Ctrl-C stops.", "dim")
        if len(phones) == 1:
            return _render_phone_panel(*phones)
        return _render_phone_table(phones, row_count=max(self._console.height - 6, 1))


def _render_phone_panel(phone: Phone) -> RenderableType:
    headline, latest = _style_mode(phone.display_mode), phone.latest
    parts: list[RenderableType] = [headline]
    if latest is None or not latest.rates_hz:
        headline.append(f"  {phone.error_message or 'filling the first window'}", "not bold dim")
    else:
        family = "" if latest.mode in (latest.family, UNKNOWN) else f"  ({escape_control_characters(latest.family)})"
        headline.append(f"  {latest.confidence:.0%}{family}", "not bold")
        bars, rates = _create_table("this window", "", ""), _create_table("sensor", "rate")
        bars.columns[2].justify = rates.columns[1].justify = "right"
        for label, probability in latest.probabilities.items():
            bars.add_row(
                escape_control_characters(label), Bar(1, 0, probability, width=20, color="cyan"), f"{probability:4.0%}"
            )
        for sensor in dict.fromkeys([*latest.rates_hz, *phone.recognizer.model.spec.signal.sensors]):
            rates.add_row(sensor, f"{latest.rates_hz[sensor]:.1f} Hz" if sensor in latest.rates_hz else "absent")
        side_by_side = Table.grid(padding=(0, 4))
        side_by_side.add_row(bars, rates)
        parts += ["", side_by_side]
    return Panel(Group(*parts), title=Text(escape_control_characters(phone.name)), title_align="left", expand=False)


def _render_phone_table(phones: Collection[Phone], row_count: int) -> RenderableType:
    table = _create_table("phone", "mode", "", "this window", "rates (Hz)")
    table.columns[0].max_width = 12
    table.caption = f"and {len(phones) - row_count} more" if len(phones) > row_count else None
    for phone in sorted(phones, key=lambda phone: bool(phone.error_message))[:row_count]:
        latest = phone.latest
        if latest is None or not latest.rates_hz:
            details = ["", "", phone.error_message[:40] or "filling the first window"]
        else:
            details = [
                f"{latest.confidence:4.0%}",
                f"{escape_control_characters(latest.window_mode)} {latest.probabilities[latest.window_mode]:.0%}",
                " ".join(f"{_SHORT_NAMES.get(sensor, 'bar')} {hz:.0f}" for sensor, hz in latest.rates_hz.items()),
            ]
        table.add_row(escape_control_characters(phone.name), _style_mode(phone.display_mode), *details)
    return Panel(table, expand=False)


def _create_table(*headings: str) -> Table:
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style="dim")
    for heading in headings:
        table.add_column(heading, no_wrap=True)
    return table


def _style_mode(mode: str) -> Text:
    return Text(escape_control_characters(mode), "bold yellow" if mode == UNKNOWN else "bold green")
