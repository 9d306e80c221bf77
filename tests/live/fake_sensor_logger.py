"""Builds and sends the messages of the Sensor Logger app."""

import re
from http.client import HTTPConnection
from urllib.parse import urlsplit

import orjson

from runtime import Samples
from tests.live.helpers import RunningStream, slice_sensors

EPOCH_S = 1_800_000_000


def build_payload(sensors, platform="android"):
    sensors = dict(sensors)
    sign = -1 if platform == "ios" else 1
    readings = {name: sensors[name] for name in ("gyroscope", "magnetometer") if name in sensors}
    if "linear_acceleration" in sensors:
        time_s, linear = sensors["linear_acceleration"]
        readings["accelerometer"] = Samples(time_s, sign * linear)
        readings["gravity"] = Samples(time_s, sign * (sensors["accelerometer"].values - linear))
    if platform == "android":
        readings["totalacceleration"] = sensors["accelerometer"]
    if "pressure" in sensors:
        readings["barometer"] = sensors["pressure"]
    return [
        {
            "name": name,
            "time": EPOCH_S * 10**9 + round(sample_time_s * 1e9),
            "values": dict(zip(["pressure"] if name == "barometer" else "xyz", sample, strict=True)),
        }
        for name, (time_s, values) in readings.items()
        for sample_time_s, sample in zip(time_s.tolist(), values.tolist(), strict=True)
    ]


def build_body(records, number, phone="phone", session="session"):
    return orjson.dumps({"messageId": number, "sessionId": session, "deviceId": phone, "payload": records})


def build_bodies(recording, platform="android", period_s=1, **ids):
    duration_s = round(recording.sensors["accelerometer"].time_s[-1])
    return [
        build_body(build_payload(slice_sensors(recording, start_s, start_s + period_s), platform), number, **ids)
        for number, start_s in enumerate(range(0, duration_s, period_s), 1)
    ]


def send_request(url, content, method="POST", headers=None, source_host="127.0.0.1"):
    address = urlsplit(url)
    connection = HTTPConnection(address.netloc, timeout=60, source_address=(source_host, 0))
    try:
        connection.request(method, address.path, content, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.read().decode()
    finally:
        connection.close()


class RunningServer(RunningStream):
    def __init__(self, directory, *arguments, source="sensor-logger", port=0, **options):
        super().__init__(source, f"--port={port}", f"--secret-file={directory / 'secret'}", *arguments, **options)
        self.wait_for_stderr("--host")
        self.urls = {url.rpartition("/")[2]: url for url in re.findall(r"https?://\S+", self.stderr)}
