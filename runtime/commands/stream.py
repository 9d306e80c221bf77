"""python -m runtime stream"""

from pathlib import Path
from typing import Any

import click

from runtime.commands.options import events_option, format_option, hop_option, model_option, reading_options
from runtime.console import handle_user_errors
from runtime.live.phone import DEFAULT_SILENCE_S
from runtime.live.runner import DEFAULT_HOST, StreamOptions, run_stream

_EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("source_name", metavar="SOURCE")
@model_option
@hop_option(1.0)
@format_option
@events_option
@click.option(
    "--record",
    "record_directory",
    metavar="DIRECTORY",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also save the samples, in files that classify and train read.",
)
@click.option("--record-location", "records_location", is_flag=True, help="Also save Sensor Logger's location fixes.")
@click.option(
    "--silence",
    "silence_s",
    metavar="SECONDS",
    type=click.FloatRange(min=0.5),
    default=DEFAULT_SILENCE_S,
    help="Report unknown once data is overdue by this long.",
    show_default=True,
)
@click.option("--mqtt", "mqtt_url", metavar="URL", help="Also publish each phone's mode, as to mqtt://HOST.")
@click.option("--watch", is_flag=True, help="Serve the watch page. browser, sensor-logger and --host do so anyway.")
@click.option("--host", show_default=DEFAULT_HOST, help="The server's address. 0.0.0.0 lets phones connect.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="The server's port.")
@click.option(
    "--secret-file",
    type=click.Path(dir_okay=False, path_type=Path),
    default=Path(click.get_app_dir("tcmh"), "secret"),
    show_default=True,
    help="The file of the upload token. The watch token and the self-signed certificate are stored beside it.",
)
@click.option(
    "--phone",
    "phone_names",
    metavar="NAME",
    multiple=True,
    help="Print an upload URL for this phone alone, and reserve the name for it. Repeat for each phone.",
)
@click.option("--certificate", "certificate_file", type=_EXISTING_FILE, help="Serve HTTPS with this PEM certificate.")
@click.option("--key", "key_file", type=_EXISTING_FILE, help="Its private key, unless that is in the same file.")
@click.option(
    "--iio-root",
    type=click.Path(file_okay=False, path_type=Path),
    default="/",
    show_default=True,
    help="iio: the directory that holds sys and dev.",
)
@click.option(
    "--speed",
    metavar="FACTOR",
    type=click.FloatRange(min=1),
    default=1.0,
    help="Replay: how many times faster than real time; inf never waits.",
)
@reading_options()
@handle_user_errors()
def stream(**options: Any) -> None:
    """Classify live sensor data, until Ctrl-C.

    \b
    SOURCE is one of:
      browser            serve a page that sends a phone's sensors; add --host 0.0.0.0
      sensor-logger      serve the Sensor Logger app's HTTP push
      http://PHONE:PORT  poll phyphox, at the address that its remote access shows
      iio                read this board's own sensors
      -                  read one JSON sample a line from standard input
      RECORDING          replay anything that classify reads
    """
    run_stream(StreamOptions(**options))
