"""phyphox's remote access, polled over HTTP."""

import math
import threading
import time
from collections.abc import Generator, Iterator
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import numpy as np
import orjson

from runtime.errors import InputError
from runtime.live.events import TICK_S, End, Event, Fault, LogMessage, SampleBatch, Source, create_clock_from_now
from runtime.sensors import ACCELERATION_SENSORS, AXIS_COUNTS, SENSORS, Samples

POLL_S = 0.4
RETRY_S = 1.0
TIMEOUT_S = 3.0
MAX_REPLY_BYTES = 32 * 2**20
FIRST_BACKLOG_S = 5.0  # a window, so that a running experiment gives a mode at once
MAX_BACKLOG_S = 120.0
EXPERIMENT_TITLE = "tcmh live"
# phyphox sends eight digits, which after 100,000 s no longer resolve 10 ms.
RESTART_AFTER_S = 90_000.0
_UNREACHABLE_ADVICE = (
    "phyphox stops when the phone is locked or the app is left: keep it on the screen, with remote access allowed"
)
_SENSORS_BY_SOURCE = {"magnetic_field" if sensor == "magnetometer" else sensor: sensor for sensor in SENSORS}


def poll_phyphox(url: str, stop_event: threading.Event) -> Source:
    """Yield the events of the phyphox app at `url`, retrying after every error until `stop_event` is set."""
    client = PhyphoxClient(url)
    is_connected = False
    while not stop_event.is_set():
        try:
            if not is_connected:
                yield from client.connect()
            is_connected = yield from client.poll()
        except InputError as error:
            is_connected = False
            yield Fault("unusable experiments", str(error))
        except (OSError, HTTPException) as error:
            is_connected = False
            yield Fault("failed requests", f"{client.name}: {error}. {_UNREACHABLE_ADVICE}. Retrying")
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            is_connected = False
            yield Fault("bad replies", f"{client.name} does not answer as phyphox does: {error!r:.100}")
        for _ in range(round((POLL_S if is_connected else RETRY_S) / TICK_S)):
            if not stop_event.is_set():
                time.sleep(TICK_S)
                yield None


class PhyphoxClient:
    """The remote access of one phone, and the read position in each of its buffers."""

    def __init__(self, url: str) -> None:
        try:
            address = urlsplit(url)
            self._host, self._port = address.hostname or "", address.port or 80
            HTTPConnection(self._host.encode("idna").decode(), self._port)  # checks the name without connecting
        except (ValueError, HTTPException):
            self._host = ""
        if not self._host:
            raise InputError(f"give the address that phyphox shows, such as http://192.168.1.23:8080; got {url}")
        self.name = address.netloc
        self._title = ""
        self._session: str | None = None
        self._buffers: dict[str, list[str]] = {}  # by sensor: the name of its time's buffer, then of its axes'
        self._read_until_s: dict[str, float] = {}
        self._was_measuring = False

    def connect(self) -> Iterator[Event]:
        """Fetch the experiment's buffer names, and resume at the read positions or start a new recording."""
        config = self._fetch_json("/config")
        self._title, self._buffers = config.get("title", ""), _find_buffers(config)
        if not self._buffers.keys() & ACCELERATION_SENSORS:
            raise InputError(f"{self._title!r} records no acceleration with its time: open deploy/tcmh.phyphox instead")
        status, latest_s = self._fetch_latest_times()
        if status["session"] == self._session and not self._was_cleared(latest_s):
            for sensor, time_s in latest_s.items():
                self._read_until_s[sensor] = max(self._read_until_s[sensor], time_s - MAX_BACKLOG_S)
            yield LogMessage(f"Reconnected to {self.name}")
            return
        yield End(self.name)
        backlog_s = FIRST_BACKLOG_S if status["measuring"] else 0.0
        if not status["measuring"]:
            self._fetch_json("/control?cmd=start")
        self._read_until_s = {sensor: time_s - backlog_s for sensor, time_s in latest_s.items()}
        self._session, self._was_measuring = status["session"], False
        yield LogMessage(f"Reading {self._title!r} on {self.name}: {', '.join(self._buffers)}")

    def poll(self) -> Generator[Event, None, bool]:
        """Yield the new samples. Return False if the experiment was reset, which requires `connect`."""
        query = {}
        for sensor, (time_name, *axis_names) in self._buffers.items():
            after_s = self._read_until_s[sensor]  # a negative one is misread by some versions
            query[time_name] = "full" if after_s < 0 else f"{after_s:.9f}"
            query |= dict.fromkeys(axis_names, "full" if after_s < 0 else f"{after_s:.9f}|{time_name}")
        reply = self._fetch_json("/get?" + urlencode(query, quote_via=quote))
        if reply["status"]["session"] != self._session:
            return False
        sensors = {}
        for sensor, names in self._buffers.items():
            columns = [reply["buffer"][name]["buffer"] for name in names]
            sample_count = min(map(len, columns))  # a sample can be half written
            table = np.array([column[:sample_count] for column in columns], np.float64).T  # null becomes NaN
            table = table[table[:, 0] > self._read_until_s[sensor]]  # the app may send everything again
            if len(table):
                sensors[sensor] = Samples(table[:, 0], table[:, 1:])
        if sensors:
            self._read_until_s |= {sensor: samples.time_s.item(-1) for sensor, samples in sensors.items()}
            # The app's clock skips pauses, so each batch is dated on arrival.
            clock = create_clock_from_now(max(self._read_until_s.values())) if reply["status"]["measuring"] else None
            yield SampleBatch(self.name, sensors, clock)
        if self._was_measuring and not reply["status"]["measuring"]:
            yield End(self.name)  # the app's clock skips a pause, so a window would otherwise span it
            yield LogMessage(
                f"{self.name} is paused, as it is after the phone was locked: press play in phyphox to continue"
            )
        self._was_measuring = reply["status"]["measuring"]

        # Clearing destroys the phone's data, so only tcmh's experiment, which keeps none, is restarted.
        if self._title == EXPERIMENT_TITLE and max(self._read_until_s.values()) > RESTART_AFTER_S:
            self._fetch_json("/control?cmd=clear")
            return False
        return bool(sensors.keys() & ACCELERATION_SENSORS) or not self._was_cleared(self._fetch_latest_times()[1])

    def _fetch_latest_times(self) -> tuple[dict[str, Any], dict[str, float]]:
        reply = self._fetch_json("/get?" + "&".join(quote(names[0]) for names in self._buffers.values()))
        latest_s = {}
        for sensor, names in self._buffers.items():
            time_s, *_ = reply["buffer"][names[0]]["buffer"] or [None]
            latest_s[sensor] = -math.inf if time_s is None else float(time_s)
        return reply["status"], latest_s

    def _was_cleared(self, latest_s: dict[str, float]) -> bool:
        return any(time_s < self._read_until_s.get(sensor, math.inf) for sensor, time_s in latest_s.items())

    def _fetch_json(self, path: str) -> Any:
        connection = HTTPConnection(self._host, self._port, timeout=TIMEOUT_S)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            if response.status != 200:
                raise HTTPException(f"status {response.status}")
            return orjson.loads(response.read(MAX_REPLY_BYTES))
        finally:
            connection.close()


def _find_buffers(config: dict[str, Any]) -> dict[str, list[str]]:
    buffers = {}
    for source in config["inputs"]:
        if sensor := _SENSORS_BY_SOURCE.get(source["source"]):
            names = {component: name for output in source["outputs"] for component, name in output.items()}
            components = "txyz"[: 1 + AXIS_COUNTS[sensor]]
            if names.keys() >= set(components):
                buffers[sensor] = [names[component] for component in components]
    return buffers
