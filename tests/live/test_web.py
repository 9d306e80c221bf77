"""The server without a browser. It listens only on loopback, so its choices for other addresses are unit-tested."""

import json
import os
import re
import socket
import ssl
import stat
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import urlsplit

import numpy as np
import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime import InputError
from runtime.live.web.address import format_origin, list_reachable_hosts, load_secret, load_tokens
from runtime.live.web.certificate import load_certificate, load_or_create_certificate
from runtime.live.web.page_state import TIMELINE_S, PageState, Timeline
from runtime.live.web.startup import CERTIFICATE_NAME, WebSettings, choose_transport
from runtime.readers import read_recording
from runtime.recognizer import Recognizer
from tests.live.fake_sensor_logger import EPOCH_S, RunningServer, build_bodies, build_body, build_payload, send_request
from tests.live.helpers import (
    assert_classified_as_file,
    format_json_lines,
    poll_until,
    run_stream,
    simulate_mode,
    slice_sensors,
)


def send_get(url, tls=None):
    address = urlsplit(url)
    connection = HTTPSConnection(address.netloc, context=tls) if tls else HTTPConnection(address.netloc)
    connection.request("GET", address.path)
    reply = connection.getresponse()
    content = reply.read().decode()
    connection.close()
    return reply, content


def test_any_source_has_a_watch_page_behind_the_secret_over_https(tmp_path):
    certificate = tmp_path / "own.pem"
    load_or_create_certificate(certificate, ["127.0.0.1"])
    tls = ssl.create_default_context(cafile=certificate)
    with RunningServer(tmp_path, "--watch", "--silence=60", f"--certificate={certificate}", source="-") as stream:
        base = stream.urls["watch"].removesuffix("/watch")
        root, _, secret = base.rpartition("/")
        with socket.create_connection(("127.0.0.1", urlsplit(base).port)):  # an idle connection blocks no other
            stream.write(format_json_lines(simulate_mode(8, "run").sensors))
            stream.wait_until(lambda: len(stream.windows) == 3)
            # A window is printed before the page state has it.
            poll_until(
                lambda: sum(span[1] for span in json.loads(send_get(f"{base}/phones", tls)[1])[0]["timeline"]) == 7
            )
            (phone,) = json.loads(send_get(f"{base}/phones", tls)[1])
        replies = {
            path: send_get(root + path, tls)[0] for path in ("/watch", "/phones", f"/{secret}", f"/{secret}/watch")
        }
        with pytest.raises(OSError):
            send_get(f"{base}/watch")  # without TLS
        assert stream.stop() == 0
    assert (phone["name"], phone["mode"]) == ("stdin", stream.windows[2]["mode"])
    assert [reply.status for reply in replies.values()] == [403, 403, 302, 200]
    for reply in replies.values():
        assert reply.getheader("Referrer-Policy") == "no-referrer"
        assert reply.getheader("Content-Security-Policy").startswith("default-src 'self';")


def test_the_upload_token_cannot_watch_and_the_watch_token_cannot_upload(tmp_path):
    (tmp_path / "secret").write_text("secret-of-an-earlier-release\n")
    with RunningServer(tmp_path) as stream:
        upload_base, watch_base = (stream.urls[route].removesuffix(f"/{route}") for route in ("android", "watch"))
        assert upload_base.endswith("/secret-of-an-earlier-release")
        (content,) = build_bodies(simulate_mode(1))
        for route in ("watch", "phones", "PHONES/", "end"):
            assert send_request(f"{upload_base}/{route}", None, "GET")[0] == 403
        for route in ("android", "ios", "browser"):
            assert send_request(f"{watch_base}/{route}", content)[0] == 403
        assert send_request(f"{watch_base}/phones", None, "GET") == (200, "[]")
        assert send_request(f"{upload_base}/android", content) == (200, "OK")
        assert send_get(upload_base)[0].getheader("Location").endswith("/phone")
    assert stat.S_IMODE((tmp_path / "secret-watch").stat().st_mode) == 0o600


def test_no_sender_can_write_to_or_read_from_another_phones_stream(tmp_path):
    own_trip, other_trip = simulate_mode(6), simulate_mode(6, "run")
    arguments = "--silence=600", "--phone=anna", "--phone=ben", f"--record={tmp_path / 'trips'}"
    with RunningServer(tmp_path, *arguments) as stream:
        anna, ben, shared = re.findall(r"(http\S+)/android", stream.stderr)
        senders = [  # (URL, deviceId, sessionId, source address); the first three own their names
            (f"{anna}/android", "id", "a", "127.0.0.1"),
            (f"{shared}/android", "app", "b", "127.0.0.1"),
            (f"{shared}/browser", "page", "c", "127.0.0.1"),
            (f"{ben}/android", "anna", "a", "127.0.0.1"),
            (f"{anna}/android", "second-id", "d", "127.0.0.1"),
            (f"{shared}/android", "anna", "a", "127.0.0.1"),
            (f"{shared}/android", "app", "e", "127.0.0.2"),
            (f"{shared}/android", "app;", "f", "127.0.0.1"),
            (f"{shared}/android", "page", "c", "127.0.0.1"),
            (f"{shared}/browser", "app", "b", "127.0.0.1"),
            (f"{shared}/browser", "page", "g", "127.0.0.1"),
        ]
        for second in range(6):
            for index, (url, phone, session, source_host) in enumerate(senders):
                records = build_payload(slice_sensors(own_trip if index < 3 else other_trip, second, second + 1))
                status, text = send_request(url, build_body(records, second, phone, session), source_host=source_host)
                assert status == 200
        assert json.loads(text)["name"].startswith("page (")
        assert stream.stop() == 0
    recordings = {recording.device: recording for recording in map(read_recording, (tmp_path / "trips").iterdir())}
    assert len(recordings) == len(senders) and {"anna", "app", "page", "ben"} < recordings.keys()
    for name, recording in recordings.items():
        expected = own_trip if name in ("anna", "app", "page") else other_trip
        np.testing.assert_allclose(recording.sensors["gyroscope"].values, expected.sensors["gyroscope"].values)
        windows = [window for window in stream.windows if window["recording"] == name]
        assert_classified_as_file(windows, expected, EPOCH_S, 0.05)


def test_a_phones_token_is_stable_and_its_name_is_validated(tmp_path):
    tokens, later, other = (
        load_tokens(tmp_path / file_name, names).upload_by_phone
        for file_name, names in (("a", ["anna"]), ("a", ["ben", "anna"]), ("b", ["anna"]))
    )
    assert tokens["anna"] == later["anna"] not in (other["anna"], later["ben"], later[""])
    for names in ([""], ["a\nb"], ["anna", "Anna"]):
        with pytest.raises(InputError, match="--phone"):
            load_tokens(tmp_path / "a", names)


def test_page_messages_get_the_phones_state_and_are_recorded_by_label(tmp_path):
    labels = ["", "Bus ", "bus", "../../out", "<b>", "", "tram"]
    with RunningServer(tmp_path, "--silence=60", f"--record={tmp_path / 'a' / 'trips'}", source="browser") as stream:
        url = stream.urls["phone"].replace("/phone", "/browser")
        messages = [orjson.loads(content) for content in build_bodies(simulate_mode(7))]
        replies = [
            send_request(url, orjson.dumps(m | {"label": label})) for m, label in zip(messages, labels, strict=True)
        ]
        with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as garbled:
            garbled.sendall(f"GET {urlsplit(url).path} nonsense\r\n\r\n".encode())
            assert b"400" in garbled.recv(100)
        assert stream.stop() == 0
    states = [json.loads(text) for _, text in replies]
    assert [bool(state["label_problem"]) for state in states] == [False] * 3 + [True] * 2 + [False] * 2
    assert [state["is_saved"] for state in states] == [True] * 3 + [False] * 2 + [True] * 2
    assert states[-1]["mode"] == stream.windows[1]["mode"]
    row_counts = {}
    for path in tmp_path.rglob("*.csv"):
        directory = path.parent.relative_to(tmp_path / "a" / "trips").name
        row_counts[directory] = row_counts.get(directory, 0) + path.read_text().count("gyroscope")
    assert row_counts == {"": 400, "bus": 200, "tram": 100}
    assert urlsplit(url).path not in stream.stderr and "requests that the server rejected: 1" in stream.stderr


@pytest.mark.parametrize(
    ("source", "address", "is_https"),
    [
        ("browser", "0.0.0.0", True),
        ("iio", "192.0.2.1", True),
        ("browser", "127.0.0.1", False),
        ("browser", "::1", False),
        ("sensor-logger", "0.0.0.0", False),
    ],
)
def test_https_is_served_off_loopback_but_not_to_the_app(tmp_path, source, address, is_https):
    transport = choose_transport(source, address, WebSettings(address, 0, tmp_path / "secret"))
    assert bool(transport.tls) == (tmp_path / CERTIFICATE_NAME).exists() == ("warn" in str(transport.notes)) == is_https


def test_the_certificate_is_private_kept_and_renewed_before_it_expires(tmp_path):
    path = tmp_path / CERTIFICATE_NAME
    fingerprint = load_or_create_certificate(path, ["192.0.2.1"]).fingerprint
    assert load_or_create_certificate(path, ["192.0.2.2"]).fingerprint == fingerprint
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    os.utime(path, (0, path.stat().st_mtime - 810 * 86400))
    assert load_or_create_certificate(path, ["192.0.2.1"]).fingerprint != fingerprint
    path.write_text("torn")
    with pytest.raises(InputError, match="delete it"):
        load_or_create_certificate(path, ["192.0.2.1"])


def test_a_key_of_another_certificate_is_one_message(tmp_path):
    for name in "ab":
        load_or_create_certificate(tmp_path / name, ["127.0.0.1"])
    with pytest.raises(InputError, match="the private key that belongs to it"):
        load_certificate(tmp_path / "a", tmp_path / "b")


def test_a_port_in_use_is_one_message(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as occupied:
        result = run_stream("sensor-logger", f"--port={occupied.getsockname()[1]}", f"--secret-file={tmp_path / 's'}")
    assert result.returncode == 1
    assert "try another --port" in result.stderr and "Traceback" not in result.stderr


def test_a_token_is_private_persistent_and_validated(tmp_path):
    path = tmp_path / "new" / "secret"
    assert load_secret(path) == load_secret(path) != load_secret(tmp_path / "other")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.write_text("\n")
    with pytest.raises(InputError, match="delete it"):
        load_secret(path)


def test_urls_name_an_address_that_a_phone_can_use():
    assert "0.0.0.0" not in list_reachable_hosts("0.0.0.0")
    assert format_origin("http", *list_reachable_hosts("::1"), 8000) == "http://[::1]:8000"


def test_the_timeline_shows_families_and_gaps_and_survives_a_clock_reset():
    page_state, window = PageState({}, [], is_recording=False), Recognizer().classify(simulate_mode(6))[0]
    for start_s, mode, family in [
        (0, "walk", "walk"),
        (1, "walk", "walk"),
        (26, "unknown", "road"),
        (0, "car", "road"),
    ]:
        page_state.write_predictions(
            "phone", [window._replace(start_s=start_s, end_s=start_s + 5, mode=mode, family=family)]
        )
    *spans, since_it_ended = [span[:2] for span in page_state.describe_phone("phone")["timeline"]]
    assert spans == [("walk", 6), ("no data", 20), ("road vehicle", 5), ("car", 5)] and since_it_ended[0] == "no data"


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(1, 900)), min_size=1))
def test_a_timeline_is_the_last_ten_minutes(spans):
    timeline = Timeline()
    for span in spans:
        timeline = timeline.append_span(*span)
    expanded = "".join(mode * length_s for mode, length_s in spans)
    assert "".join(mode * round(length_s) for mode, length_s in timeline.spans) == expanded[-round(TIMELINE_S) :]
