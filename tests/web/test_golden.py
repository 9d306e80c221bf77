"""The golden traces that hold the Java core to Python, run on the JavaScript package in Chromium."""

import json
from pathlib import Path

import pytest

from tests.android.test_core import (  # noqa: F401
    test_a_sensor_that_outruns_acceleration_overflows_alike,
    test_bad_samples_get_the_same_windows_notes_and_errors,
    test_bundled_model_gives_the_same_modes_on_real_recordings,
    test_bundled_model_gives_the_same_modes_on_simulated_trips,
    test_faulty_traces_give_the_same_windows_and_faults,
    test_faulty_traces_in_batches_give_the_same_windows_and_faults,
    test_released_formats_migrate_alike,
    test_self_test_fails_on_wrong_outputs_and_without_golden_windows,
    test_self_test_passes_in_the_interpreter_that_ships,
    test_smoothers_agree_through_stops_doubt_and_a_long_gap,
    test_unusable_model_is_refused_with_its_cause,
)

pytestmark = pytest.mark.system

RELEASED_MODELS = sorted(Path(__file__).parents[1].glob("formats/*/*.tflite"))


@pytest.fixture
def java(package_page, host):
    """Replaces the fixture of the same name in tests/android with one that sends its requests to replay.js."""

    def send_request(command, **request):
        paths = {f"/{key}": request[key] for key in ("model", "trace") if key in request}
        host.files |= {url: path.read_bytes() for url, path in paths.items()}
        urls = {key: f"/{key}" for key in ("model", "trace", "windows")}
        reply = package_page.evaluate(
            "(json) => replay.handleRequest(json)", json.dumps(request | urls | {"command": command})
        )
        if "windows" in request:
            request["windows"].write_bytes(host.files.pop("/windows"))
        return json.loads(reply)

    return send_request


@pytest.mark.parametrize("path", RELEASED_MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_released_model_file_passes_the_self_test(java, path):
    assert java("self_test", model=path)["passed"]
