"""Publishes each phone's mode to an MQTT broker, with Home Assistant discovery."""

import hashlib
import os
import re
import socket
import sys
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import orjson

from runtime.console import escape_control_characters, log_message
from runtime.errors import InputError
from runtime.live.events import Fault
from runtime.live.outputs import Output
from runtime.live.phone import Phone
from runtime.recognizer import Prediction
from runtime.spec import UNKNOWN

try:
    from paho.mqtt.client import Client
    from paho.mqtt.enums import CallbackAPIVersion
except ImportError as error:
    raise InputError("--mqtt needs the mqtt extra: in tcmh's directory, run pip install '.[mqtt]'") from error

# Modes are repeated and expire, rather than retained: a retained `walk` would outlive the process that published it.
REPEAT_EVERY_S = 5.0
EXPIRE_AFTER_S = 30
_KEEPALIVE_S = 15
_RESPONSE_TIMEOUT_S = 3.0
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_FAILURES = "MQTT failures"


class Broker(NamedTuple):
    host: str
    port: int
    is_encrypted: bool
    topic: str  # the prefix of every topic except discovery


class Publisher(Output):
    """Never blocks the stream: while the broker is unreachable, states are dropped."""

    def __init__(self, url: str, source_name: str, report_fault: Callable[[Fault], None]) -> None:
        self._broker, username, password = _parse_url(url, source_name)
        self._report_fault = report_fault
        self._name = f"the MQTT broker at {self._broker.host}, port {self._broker.port}"
        self._status_topic = f"{self._broker.topic}/status"
        self._sent: dict[str, tuple[str, str, float]] = {}  # by phone, on this connection: mode, family and time
        self._responded, self._connect_error = threading.Event(), ""
        # A fixed client ID makes a restart replace the old connection, so its last will cannot arrive later.
        client = self._client = Client(CallbackAPIVersion.VERSION2, _format_topic_level(self._broker.topic))
        if username:
            client.username_pw_set(username, password)
        if self._broker.is_encrypted:
            client.tls_set()
        client.will_set(self._status_topic, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 10)
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_disconnect = self._on_disconnect

    def __enter__(self) -> "Publisher":
        """Connect. Raise InputError for rejected credentials, but retry an unreachable broker in the background."""
        self._client.connect_async(self._broker.host, self._broker.port, _KEEPALIVE_S)
        self._client.loop_start()
        if not self._responded.wait(_RESPONSE_TIMEOUT_S):
            self._report_fault(Fault(_FAILURES, f"{self._name} does not respond. Retrying"))
        if self._connect_error:
            self.__exit__()
            raise InputError(self._connect_error)
        log_message(f"Publishing to {self._name}, under {escape_control_characters(self._broker.topic)}/")
        return self

    def __exit__(self, *_: object) -> None:
        client = self._client
        client.on_disconnect = None
        if client.is_connected():  # a broker drops the will of a client that disconnects cleanly
            for phone in list(self._sent):
                self._publish_state(phone, None)
            with suppress(RuntimeError):
                client.publish(self._status_topic, "offline", qos=1, retain=True).wait_for_publish(_RESPONSE_TIMEOUT_S)
        client.disconnect()
        client.loop_stop()

    def write_predictions(self, phone: str, predictions: Sequence[Prediction]) -> None:
        self._publish_state(phone, predictions[-1])

    def update_phones(self, phones: Collection[Phone]) -> None:
        for phone in phones:
            self._publish_state(phone.name, phone.latest)
        for name in self._sent.keys() - {phone.name for phone in phones}:
            self._sent.pop(name, None)

    def _publish_state(self, phone: str, latest: Prediction | None) -> None:
        sent, now_s = self._sent, time.monotonic()
        mode, family, confidence = (latest.mode, latest.family, latest.confidence) if latest else (UNKNOWN, UNKNOWN, 0)
        last = sent.get(phone)
        if not self._client.is_connected() or (
            last and last[:2] == (mode, family) and now_s - last[2] < REPEAT_EVERY_S
        ):
            return
        topic = f"{self._broker.topic}/{_format_topic_level(phone)}/state"
        if not last:
            self._publish_discovery(escape_control_characters(phone), topic)
        state = {
            "phone": escape_control_characters(phone),
            "mode": mode,
            "family": family,
            "confidence": round(confidence, 3),
        }
        self._client.publish(topic, orjson.dumps(state))
        sent[phone] = mode, family, now_s

    def _publish_discovery(self, phone: str, state_topic: str) -> None:
        device_id = _format_topic_level(state_topic.removesuffix("/state"))
        for field in ("mode", "family"):
            configuration = {
                "name": field.capitalize(),
                "unique_id": f"{device_id}_{field}",
                "state_topic": state_topic,
                "value_template": f"{{{{ value_json.{field} }}}}",
                "availability_topic": self._status_topic,
                "expire_after": EXPIRE_AFTER_S,
                "icon": "mdi:train-car",
                "device": {"identifiers": [device_id], "name": f"tcmh {phone}"},
                "origin": {"name": "tcmh"},
            }
            topic = f"homeassistant/sensor/{device_id}/{field}/config"
            self._client.publish(topic, orjson.dumps(configuration), retain=True)

    def _on_connect(self, client: Client, _: Any, __: Any, reason: Any, ___: Any) -> None:
        if reason.is_failure:
            self._connect_error = (
                f"{self._name} rejected the connection ({reason}): check TCMH_MQTT_USERNAME and TCMH_MQTT_PASSWORD, "
                "or the credentials in the URL"
            )
        else:
            self._connect_error, self._sent = "", {}  # a restarted broker may have lost what it retained
            client.publish(self._status_topic, "online", retain=True)
        self._responded.set()

    def _on_connect_fail(self, *_: Any) -> None:
        # paho passes no cause, but calls this while it handles the exception.
        self._report_fault(Fault(_FAILURES, f"cannot reach {self._name}: {sys.exception()}. Retrying"))
        self._responded.set()

    def _on_disconnect(self, *_: Any) -> None:
        self._report_fault(
            Fault(_FAILURES, f"{self._connect_error or f'lost the connection to {self._name}'}. Retrying")
        )


def _parse_url(url: str, source_name: str) -> tuple[Broker, str, str | None]:
    """Return the broker, user name and password of `url`. Errors never quote `url`, which may hold credentials."""
    try:
        parts = urlsplit(url)
        host, port, topic = parts.hostname or "", parts.port or _PORTS[parts.scheme], unquote(parts.path).strip("/")
        is_valid = parts.scheme in _PORTS and host.encode("idna") and not re.search(r"[@#+$?\0]", topic)
    except (ValueError, KeyError):
        is_valid = False
    if not is_valid or parts.query or parts.fragment:
        raise InputError(
            "--mqtt takes mqtt://HOST[:PORT][/TOPIC], or mqtts:// for TLS. "
            "Put credentials in TCMH_MQTT_USERNAME and TCMH_MQTT_PASSWORD, or percent-encode them in the URL"
        )
    username = unquote(parts.username or "") or os.environ.get("TCMH_MQTT_USERNAME", "")
    password = unquote(parts.password or "") or os.environ.get("TCMH_MQTT_PASSWORD")
    # Each stream on each machine has a topic of its own, so that the end of one does not mark another as offline.
    levels = socket.gethostname().partition(".")[0], "stdin" if source_name == "-" else Path(source_name).name
    topic = topic or "/".join(["tcmh", *map(_format_topic_level, levels)])
    return Broker(host, port, parts.scheme == "mqtts", topic), username, password


def _format_topic_level(name: str) -> str:
    """Return `name` in the characters that discovery allows, with a hash suffix if any was replaced."""
    sanitized = re.sub("[^A-Za-z0-9_-]+", "-", name).strip("-")[-100:]
    return (
        sanitized
        if sanitized == name
        else f"{sanitized}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"
    )
