"""Location in Sensor Logger's pushes: recorded on request, and absent from every other output."""

import csv
import subprocess

import orjson
import pytest

from runtime.readers import read_recording
from tests.live.fake_sensor_logger import EPOCH_S, RunningServer, build_bodies, build_body, send_request
from tests.live.helpers import COMMAND, REPOSITORY_ROOT, run_stream, simulate_mode

DURATION_S = 8


def build_fix(second, **values):
    values = {
        "latitude": 47.123456,
        "longitude": 8.654321 + second / 5e4,
        "horizontalAccuracy": 5,
        "speed": 1.5,
    } | values
    return {"name": "location", "time": (EPOCH_S + second) * 10**9, "values": values}


def build_pushes(phone, duration_s=DURATION_S, seed=0):
    """Return a walk whose first message has only a cached fix, and whose others have one fix each."""
    pushes = [build_body([build_fix(-2, speed=-1), {"name": "location", "time": 0, "values": 7}], 0, phone)]
    for second, content in enumerate(build_bodies(simulate_mode(duration_s, seed=seed), phone=phone)):
        message = orjson.loads(content)
        pushes.append(orjson.dumps(message | {"payload": [*message["payload"], build_fix(second)]}))
    return pushes


@pytest.mark.parametrize("options", [[], ["--record-location"]])
def test_location_reaches_only_the_recording_and_only_on_request(tmp_path, options):
    with RunningServer(tmp_path, "--silence=600", f"--record={tmp_path / 'trips'}", *options) as stream:
        pushes = build_pushes("phone")
        replies = [send_request(stream.urls["android"], content) for content in [*pushes, pushes[0], pushes[3]]]
        replies.append(send_request(stream.urls["watch"].replace("/watch", "/phones"), None, "GET"))
        assert stream.stop() == 0
    assert {status for status, _ in replies} == {200} and len(stream.windows) == DURATION_S - 4
    outputs = f"{replies} {stream.windows} {stream.stderr}"
    assert "47.1234" not in outputs and "latitude" not in outputs
    (path,) = (tmp_path / "trips").iterdir()
    recording = read_recording(path)
    assert path.read_text().count("47.123456") == (DURATION_S + 1 if options else 0)
    assert (recording.device, recording.clock.at(EPOCH_S).timestamp()) == ("phone", EPOCH_S)
    if options:
        seconds = [-2, *range(DURATION_S)]
        assert (recording.location.time_s - EPOCH_S).tolist() == seconds
        assert recording.location.longitude_deg.tolist() == [8.654321 + second / 5e4 for second in seconds]
        assert recording.location.accuracy_m.tolist() == [5] * len(seconds)
        assert recording.location.speed_m_s == pytest.approx([float("nan")] + [1.5] * DURATION_S, nan_ok=True)


def test_legs_gives_each_recorded_phone_its_own_timeline_and_distance(tmp_path):
    with RunningServer(tmp_path, "--silence=600", f"--record={tmp_path / 'trips'}", "--record-location") as stream:
        for seed, phone in enumerate("ab"):
            pushes = build_pushes(phone, 120, seed)
            pushes[61:] = [content.replace(b'"session"', b'"second session"') for content in pushes[61:]]
            for content in pushes:
                send_request(stream.urls["android"], content)
        assert stream.stop() == 0
    assert len(list((tmp_path / "trips").iterdir())) == 4
    command = [*COMMAND, "legs", tmp_path / "trips", "--format=csv"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=REPOSITORY_ROOT, check=True)
    distances_m = [float(leg["distance_m"]) for leg in csv.DictReader(result.stdout.splitlines())]
    assert distances_m == pytest.approx([120 * 1.51] * 2, rel=0.2)  # 0.00002 degrees of longitude a second


@pytest.mark.parametrize("source", ["sensor-logger", "-"])
def test_record_location_is_rejected_where_it_would_save_nothing(tmp_path, source):
    result = run_stream(source, "--record-location", *([f"--record={tmp_path}"] if source == "-" else []))
    assert result.returncode == 1 and "needs --record and the source sensor-logger" in result.stderr
