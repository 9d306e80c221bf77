"""Server startup: chooses HTTP or HTTPS, starts the server and prints its URLs."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import click

from runtime.errors import InputError
from runtime.live.closable_queue import ClosableQueue
from runtime.live.stream import Stream
from runtime.live.web.address import describe_urls, format_origin, is_loopback, list_reachable_hosts, load_tokens
from runtime.live.web.page_state import PageState
from runtime.live.web.server import MAX_OPEN_POSTS, Post, Site, open_listener, run_server

CERTIFICATE_NAME = "tcmh-certificate.pem"


class WebSettings(NamedTuple):
    host: str
    port: int
    secret_file: Path
    certificate_file: Path | None = None
    key_file: Path | None = None
    phone_names: tuple[str, ...] = ()


class Transport(NamedTuple):
    tls: ssl.SSLContext | None
    hosts: list[str]
    notes: list[str]


@contextmanager
def start_web_server(
    stream: Stream, source_name: str, settings: WebSettings, accepts_uploads: bool
) -> Iterator[tuple[PageState, ClosableQueue[Post] | None]]:
    """Serve the pages of `stream`. Yield their state, and the queue of uploads if `accepts_uploads`."""
    posts: ClosableQueue[Post] | None = ClosableQueue(MAX_OPEN_POSTS) if accepts_uploads else None
    tokens = load_tokens(settings.secret_file, settings.phone_names)
    page_state = PageState(stream.phones, stream.settings.model.spec.labels, stream.recorder is not None)
    stream.outputs.append(page_state)
    with open_listener(settings.host, settings.port) as listener:
        address, port, *_ = listener.getsockname()
        tls, (host, *other_hosts), notes = choose_transport(source_name, address, settings)
        lines = describe_urls(source_name, format_origin("https" if tls else "http", host, port), tokens) + notes
        if other_hosts:
            lines.append(f"This machine is also at {', '.join(other_hosts)}.")
        if is_loopback(address):
            lines.append("Only this machine can connect. For a phone on your network, add --host 0.0.0.0.")
        with run_server(listener, tls, Site(tokens, page_state, stream.report_fault, posts)):
            click.echo("\n".join(lines), err=True)  # `log_message` would escape the QR code's colour codes
            yield page_state, posts


def choose_transport(source_name: str, address: str, settings: WebSettings) -> Transport:
    """Return HTTPS for an `address` off loopback, except for Sensor Logger, which cannot accept a self-signed key."""
    hosts = list_reachable_hosts(address)
    if settings.certificate_file:
        from runtime.live.web.certificate import load_certificate

        tls, _, names = load_certificate(settings.certificate_file, settings.key_file)
        return Transport(tls, hosts if is_loopback(address) else names[:1] + hosts, [])
    if settings.key_file:
        raise InputError("--key needs --certificate")
    if is_loopback(address) or source_name == "sensor-logger":
        return Transport(None, hosts, [])
    from runtime.live.web.certificate import load_or_create_certificate

    tls, fingerprint, _ = load_or_create_certificate(settings.secret_file.with_name(CERTIFICATE_NAME), hosts)
    notes = [
        "The browser will warn that the connection is not private, because this machine signed its own certificate.",
        "Continue with Advanced > Proceed (Chrome), or Show Details > visit this website (Safari).",
        f"The certificate's SHA-256 fingerprint is {fingerprint}.",
    ]
    return Transport(tls, hosts, notes)
