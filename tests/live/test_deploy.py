import re
import shlex
import subprocess
import sys

import pytest

from deploy.emulate_arm import compare_windows
from runtime.commands.doctor import TOLERANCE
from runtime.commands.stream import stream
from tests.live.helpers import REPOSITORY_ROOT


def test_the_units_command_line_is_one_that_stream_takes():
    unit = (REPOSITORY_ROOT / "deploy" / "tcmh.service").read_text()
    variables = dict(re.findall(r'^Environment="(\w+)=(.*)"$', unit, re.MULTILINE))
    line = re.sub(
        r"\$(\w+)", lambda name: variables[name[1]], re.search(r"ExecStart=.* -m runtime stream (.*)", unit)[1]
    )
    options = stream.make_context("stream", shlex.split(line)).params
    assert (options["source_name"], options["host"], options["events_only"]) == ("sensor-logger", "0.0.0.0", True)


@pytest.mark.parametrize(
    ("change", "agrees"),
    [
        ({"probabilities": {"car": 0.5 + TOLERANCE / 2}}, True),
        ({"probabilities": {"car": 0.5 + TOLERANCE * 2}}, False),
        ({"probabilities": {"car": float("nan")}}, False),
        ({"mode": "bus"}, False),
        ({"start_s": 1}, False),
    ],
)
def test_the_comparison_with_arm_can_fail(change, agrees):
    window = {"start_s": 0, "mode": "car", "window_mode": "car", "probabilities": {"car": 0.5}}
    assert compare_windows([window | change], [window])[0] is agrees


@pytest.mark.system
def test_the_installed_runtime_agrees_on_emulated_64_bit_arm():
    command = [sys.executable, REPOSITORY_ROOT / "deploy" / "emulate_arm.py", "arm64"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("Linux on aarch64") == result.stdout.count("Simulated trip") == 2
