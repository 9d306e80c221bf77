"""Connects a stream's source, recorder and outputs, and runs it. Optional libraries are imported on demand."""

import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from runtime.console import escape_control_characters, log_message
from runtime.errors import InputError
from runtime.live.events import Source
from runtime.live.outputs import ConsoleOutput, LineOutput
from runtime.live.phone import Settings
from runtime.live.recorder import Recorder
from runtime.live.sources.json_lines import UNITS_ADVICE, read_json_lines
from runtime.live.sources.replay import read_replayable_recording, replay_recording
from runtime.live.stream import Stream
from runtime.model import Model
from runtime.native_logs import suppress_native_logs
from runtime.output import make_writer
from runtime.readers import ReadOptions
from runtime.spec import SignalSpec
from runtime.windowing.errors import ImplausibleError

DEFAULT_HOST = "127.0.0.1"


@dataclass(frozen=True)
class StreamOptions:
    """The arguments of `tcmh stream`, whose help describes them."""

    source_name: str
    model_name: str
    hop_s: float
    output_format: str
    events_only: bool
    record_directory: Path | None
    records_location: bool
    silence_s: float
    speed: float
    reading: ReadOptions
    iio_root: Path
    mqtt_url: str | None
    watch: bool
    host: str | None
    port: int
    secret_file: Path
    phone_names: tuple[str, ...]
    certificate_file: Path | None
    key_file: Path | None


def run_stream(options: StreamOptions) -> None:
    """Print predictions for the source in `options` until it ends, or until SIGINT or SIGTERM."""
    source_name = options.source_name
    if options.records_location and not (options.record_directory and source_name == "sensor-logger"):
        raise InputError("--record-location needs --record and the source sensor-logger")
    is_pushed = source_name in ("browser", "sensor-logger")
    if options.phone_names and not is_pushed:
        raise InputError("--phone needs the source browser or sensor-logger")
    with suppress_native_logs():
        model = Model(options.model_name)
    log_message(f"Model: {escape_control_characters(model.description)}")
    stop_event = threading.Event()
    if not is_pushed:
        source = _open_source(options, model.spec.signal, stop_event)
    stream = Stream(
        Settings(model, options.hop_s, options.silence_s, raises_on_wrong_units=source_name == "-"),
        _create_console_output(model, options.output_format, options.events_only),
        Recorder(options.record_directory) if options.record_directory else None,
    )
    with _set_on_signal(stop_event), ExitStack() as outputs:
        if options.mqtt_url is not None:
            from runtime.live.mqtt import Publisher

            stream.outputs.append(outputs.enter_context(Publisher(options.mqtt_url, source_name, stream.report_fault)))
        if is_pushed or options.watch or options.host:
            from runtime.live.sources.push.receiver import Receiver, receive_pushes
            from runtime.live.web.startup import WebSettings, start_web_server

            host = options.host or DEFAULT_HOST
            files = options.secret_file, options.certificate_file, options.key_file
            settings = WebSettings(host, options.port, *files, options.phone_names)
            page_state, posts = outputs.enter_context(start_web_server(stream, source_name, settings, is_pushed))
            if posts:
                receiver = Receiver(page_state, options.records_location, options.phone_names)
                source = receive_pushes(posts, receiver, stop_event)
        try:
            with closing(source):
                stream.run(source)
        except ImplausibleError as error:
            raise InputError(f"standard input: {error}. {UNITS_ADVICE}") from error
    if not stream.window_count and not stop_event.is_set():
        raise InputError("the input ended before its acceleration filled a window")


def _open_source(options: StreamOptions, signal_spec: SignalSpec, stop_event: threading.Event) -> Source:
    """Return the source that `options.source_name` names, of those that need no server."""
    name = options.source_name
    if name.lower().startswith("http://"):
        from runtime.live.sources.phyphox import poll_phyphox

        return poll_phyphox(name, stop_event)
    if name == "iio":
        from runtime.live.sources.iio.reader import read_iio

        return read_iio(options.iio_root, stop_event)
    if name == "-":
        return read_json_lines(sys.stdin.fileno(), stop_event)
    if not Path(name).exists():
        raise InputError(  # without a URL's credentials
            "the source must be browser, sensor-logger, phyphox's address (such as http://192.168.1.23:8080), iio, - "
            f"or a recording that exists; got {escape_control_characters(re.sub('//.*@', '//', name))}"
        )
    recording = read_replayable_recording(name, options.reading, signal_spec)
    return replay_recording(name, recording, options.speed, stop_event)


def _create_console_output(model: Model, output_format: str, events_only: bool) -> ConsoleOutput:
    if output_format == "table" and not events_only and sys.stdout.isatty():
        from runtime.live.dashboard import Dashboard

        return Dashboard()
    return LineOutput(make_writer(output_format, model.spec.labels, events_only))


@contextmanager
def _set_on_signal(stop_event: threading.Event) -> Iterator[None]:
    """Set `stop_event` on the first SIGINT or SIGTERM, for a clean shutdown. A second signal ends the process."""

    def restore_handlers() -> None:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)

    def handle_signal(*_: object) -> None:
        restore_handlers()
        stop_event.set()

    previous_handlers = {number: signal.signal(number, handle_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        restore_handlers()
