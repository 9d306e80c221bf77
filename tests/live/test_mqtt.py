"""The MQTT output, against a real Mosquitto on loopback."""

import json
import os
import queue
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from runtime import InputError
from runtime.live.mqtt import Publisher
from runtime.live.web.certificate import load_or_create_certificate
from runtime.simulate import save_npz
from tests.live.fake_sensor_logger import RunningServer, send_request
from tests.live.helpers import TEST_TIMEOUT_S, RunningStream, format_json_lines, run_stream, simulate_mode
from tests.live.test_location import build_pushes

PASSWORD = "p@ss/w0rd"
RESPONSE_TIMEOUT_NAME = "runtime.live.mqtt._RESPONSE_TIMEOUT_S"


class Mosquitto:
    """A broker without persistence, with a plain port and a TLS port."""

    def __init__(self, directory):
        self._program = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
        if not self._program:
            pytest.skip("mosquitto is not installed")
        with socket.create_server(("127.0.0.1", 0)) as plain, socket.create_server(("127.0.0.1", 0)) as encrypted:
            self.port, self.tls_port = plain.getsockname()[1], encrypted.getsockname()[1]
        self.certificate, self._settings = directory / "broker.pem", directory / "mosquitto.conf"
        load_or_create_certificate(self.certificate, ["127.0.0.1"])
        subprocess.run(["mosquitto_passwd", "-b", "-c", directory / "passwords", "anna", PASSWORD], check=True)
        self._settings.write_text(
            f"user root\npassword_file {directory / 'passwords'}\nlistener {self.port} 127.0.0.1\n"
            f"listener {self.tls_port} 127.0.0.1\ncertfile {self.certificate}\nkeyfile {self.certificate}\n"
        )

    def start(self):
        self._process = subprocess.Popen([self._program, "-c", self._settings], stderr=subprocess.PIPE, text=True)
        assert any("running" in line for line in self._process.stderr)

    def stop(self):
        self._process.kill()
        self._process.communicate()

    @contextmanager
    def subscribe_all(self):
        """Yield a function that waits for a matching message and returns the latest payload of each topic."""
        arrivals, latest = queue.SimpleQueue(), {}
        client = Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set("anna", PASSWORD)
        client.on_message = lambda _, __, message: arrivals.put((message.topic, message.payload.decode()))
        client.on_subscribe = lambda *_: arrivals.put(None)
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        client.loop_start()
        assert arrivals.get(timeout=TEST_TIMEOUT_S) is None

        def wait_for_message(topic_end, text):
            while not any(topic.endswith(topic_end) and text in payload for topic, payload in latest.items()):
                latest.update([arrivals.get(timeout=TEST_TIMEOUT_S)])
            return latest

        yield wait_for_message
        client.disconnect()
        client.loop_stop()


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.setenv("TCMH_MQTT_USERNAME", "anna")
    monkeypatch.setenv("TCMH_MQTT_PASSWORD", PASSWORD)
    broker = Mosquitto(tmp_path)
    broker.start()
    yield broker
    broker.stop()


def test_states_are_republished_after_a_broker_restart_and_never_retained(broker):
    broker.stop()
    with RunningStream("-", "--silence=60", f"--mqtt=mqtt://127.0.0.1:{broker.port}/home") as stream:
        stream.wait_for_stderr("cannot reach the MQTT broker")
        stream.write(format_json_lines(simulate_mode(8, "run").sensors))
        stream.wait_until(lambda: len(stream.windows) == 3)
        mode = stream.windows[-1]["mode"]
        assert mode != "unknown"
        for is_restart in (False, True):
            if is_restart:
                broker.stop()
            broker.start()
            with broker.subscribe_all() as wait_for_message:
                wait_for_message("home/status", "online")
                wait_for_message("/mode/config", "")
                latest = wait_for_message("home/stdin/state", f'"mode":"{mode}"')
            (discovery,) = [json.loads(text) for topic, text in latest.items() if topic.endswith("/mode/config")]
            assert json.loads(latest[discovery["state_topic"]])["mode"] == mode
            assert discovery["value_template"] == "{{ value_json.mode }}"
            assert latest[discovery["availability_topic"]] == "online"
        with broker.subscribe_all() as wait_for_message:
            stream.stop(signal.SIGKILL)
            wait_for_message("home/status", "offline")
    with broker.subscribe_all() as wait_for_message:  # all that is retained
        wait_for_message("/mode/config", "")
        assert not any(topic.endswith("/state") for topic in wait_for_message("home/status", "offline"))
    assert PASSWORD not in stream.stderr


def test_any_phone_name_gets_distinct_topics_and_shutdown_is_published(broker, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(broker.certificate))
    phones = ["a/#", "b/+", "status", "è", "é"]
    url = f"--mqtt=mqtts://127.0.0.1:{broker.tls_port}"
    options = url, f"--record={tmp_path / 'trips'}", "--record-location"
    with broker.subscribe_all() as wait_for_message, RunningServer(tmp_path, *options) as stream:
        wait_for_message("/sensor-logger/status", "online")
        for phone in phones:
            for content in build_pushes(phone)[:2]:
                send_request(stream.urls["android"], content)
        assert stream.stop() == 0
        latest = wait_for_message("/sensor-logger/status", "offline")
    states = [json.loads(text) for topic, text in latest.items() if topic.endswith("/state")]
    assert sorted((state["phone"], state["mode"]) for state in states) == [(phone, "unknown") for phone in phones]
    assert "47.1234" not in str(latest)
    announced = {topic: json.loads(text)["unique_id"] for topic, text in latest.items() if topic.endswith("/config")}
    assert len(set(announced.values())) == 2 * len(phones)
    assert all(re.fullmatch(r"homeassistant/sensor/[\w-]+/\w+/config", topic, re.ASCII) for topic in announced)


def test_a_certificate_that_is_not_trusted_gets_no_credentials(broker, monkeypatch):
    monkeypatch.setattr(RESPONSE_TIMEOUT_NAME, TEST_TIMEOUT_S)
    faults = []
    with Publisher(f"mqtts://127.0.0.1:{broker.tls_port}", "-", faults.append):
        assert "certificate verify failed" in faults[0].detail


def test_credentials_in_the_url_come_first_and_wrong_ones_are_one_message(broker, tmp_path):
    save_npz(simulate_mode(6), tmp_path / "trip.npz")
    url = f"--mqtt=mqtt://anna:hunter2@127.0.0.1:{broker.port}"
    result = run_stream(tmp_path / "trip.npz", url, raised_timeout=RESPONSE_TIMEOUT_NAME)
    assert result.returncode == 1 and "rejected the connection (Not authorized)" in result.stderr
    assert "hunter2" not in result.stderr and "anna" not in result.stderr and "Traceback" not in result.stderr
    with (
        broker.subscribe_all() as wait_for_message,
        Publisher(f"mqtt://anna:p%40ss%2Fw0rd@127.0.0.1:{broker.port}/x", "-", print),
    ):
        wait_for_message("x/status", "online")


@pytest.mark.parametrize(
    "url",
    [
        "",
        "127.0.0.1",
        "http://anna:hunter2@127.0.0.1:1",
        "mqtt://anna:hunter2",
        "mqtt://127.0.0.1:1/hunter2@127.0.0.1",
        "mqtt://127.0.0.1:1#hunter2@127.0.0.1",
        "mqtt://anna:hunter2@127.0.0.1:1/a/+",
    ],
)
def test_a_bad_url_is_rejected_without_being_quoted(url):
    with pytest.raises(InputError, match="--mqtt takes") as raised:
        Publisher(url, "-", print)
    assert "hunter2" not in str(raised.value)


def test_without_the_extra_the_message_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "paho.mqtt.client", None)
    monkeypatch.delitem(sys.modules, "runtime.live.mqtt")
    with pytest.raises(InputError, match=r"\.\[mqtt\]"):
        import runtime.live.mqtt  # noqa: F401
