"""The server's URLs and their tokens."""

import hmac
import io
import ipaddress
import re
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
import ifaddr
import segno

from runtime.errors import InputError
from runtime.files import write_atomically
from runtime.readers.units import normalize_name

# Lower case without ambiguous characters, for typing on a phone. Sixteen characters are 79 bits.
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"
_SECRET = re.compile(rb"[A-Za-z0-9_-]{16,200}")
_PHONE_NAME = re.compile(r"[^\W_][\w .-]{0,99}")


class Tokens(NamedTuple):
    upload_by_phone: dict[str, str]  # each posts samples, and reads only their result; "" has the shared token
    watch: str  # reads the state of every phone


def load_tokens(secret_path: Path, phone_names: Sequence[str] = ()) -> Tokens:
    """Return the tokens in `secret_path` and its sibling `-watch`, and one derived for each of `phone_names`."""
    shared, watch = load_secret(secret_path), load_secret(secret_path.with_name(f"{secret_path.name}-watch"))
    if not all(map(_PHONE_NAME.fullmatch, phone_names)) or len({*map(normalize_name, phone_names)}) < len(phone_names):
        raise InputError(
            "each --phone must start with a letter or digit, have up to 100 letters, digits, spaces, ., - or _, and "
            f"differ from the others in its letters or digits; got {list(phone_names)}"
        )
    key = f"{shared}/{watch}".encode()  # the holder of either token alone cannot derive a phone's
    own_tokens = {name: hmac.digest(key, name.encode(), "sha256").hex()[:20] for name in phone_names}
    return Tokens(own_tokens | {"": shared}, watch)


def load_secret(path: Path) -> str:
    """Return the token in `path`, first creating the file with mode 0600 if it is missing."""
    if not path.exists():
        with write_atomically(path) as partial:
            partial.touch(0o600)
            partial.write_text("".join(secrets.choice(_ALPHABET) for _ in range(16)) + "\n")
    secret = path.read_bytes().strip()
    if not _SECRET.fullmatch(secret):
        raise InputError(f"{path} must hold from 16 to 200 letters, digits, - or _: delete it to get a new secret")
    return secret.decode()


def is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback


def list_reachable_hosts(address: str) -> list[str]:
    """Return the IP addresses of a server bound to `address`, with virtual adapters last."""
    if not ipaddress.ip_address(address).is_unspecified:
        return [address]
    adapters = sorted(ifaddr.get_adapters(), key=lambda adapter: adapter.nice_name.startswith(("docker", "br-", "vir")))
    addresses = [address.ip for adapter in adapters for address in adapter.ips if isinstance(address.ip, str)]
    return [address for address in addresses if not address.startswith(("127.", "169.254."))] or ["127.0.0.1"]


def format_origin(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"


def describe_urls(source_name: str, origin: str, tokens: Tokens) -> list[str]:
    """Return the lines that tell the user which URLs of `origin` to open for `source_name`."""
    lines = []
    for phone, token in tokens.upload_by_phone.items():
        base = f"{origin}/{token}"
        if len(tokens.upload_by_phone) > 1:
            lines.append(f"For {phone} alone:" if phone else "For any other phone:")
        if source_name == "browser":
            lines += [*_render_qr_code(f"{base}/phone"), f"Open this on the phone, and tap Start:  {base}/phone"]
        elif source_name == "sensor-logger":
            lines += [f"  Android  {base}/android", f"  iOS      {base}/ios"]
    if source_name == "sensor-logger":
        lines.insert(0, "In Sensor Logger's settings, turn on HTTP Push and enter the URL for your phone:")
        lines.append("With standardisation turned on in the app, an iPhone takes the Android URL.")
    return [*lines, f"Watch every phone at:  {origin}/{tokens.watch}/watch"]


def _render_qr_code(url: str) -> list[str]:
    drawing = io.StringIO()
    segno.make_qr(url, error="l").terminal(drawing, compact=True, border=2)
    # The blocks stand for light squares, whatever the terminal's own colours.
    return [click.style(line, fg="bright_white", bg="black") for line in drawing.getvalue().splitlines()]
