import json
import re
from dataclasses import asdict, replace

import pytest
from click.testing import CliRunner

from runtime import Model
from runtime.commands.doctor import TOLERANCE, doctor
from runtime.metadata import write_checksum


def run_doctor_with_golden(directory, cases):
    """Return the result of `doctor` on a valid model file whose golden values are replaced by `cases`."""
    content = Model().path.read_bytes()
    recorded = re.search(rb'"golden":\[.*?\}\]', content)[0]
    changed = b'"golden":' + json.dumps(list(map(asdict, cases))).encode()
    (directory / "model.tflite").write_bytes(write_checksum(content.replace(recorded, changed.ljust(len(recorded)))))
    return CliRunner().invoke(doctor, ["--model", str(directory / "model.tflite"), "--no-latency"])


@pytest.mark.parametrize("name", ["tcmh-lite", "tcmh"])
def test_a_bundled_model_passes(name):
    result = CliRunner().invoke(doctor, ["--model", name])
    assert result.exit_code == 0, result.output
    assert re.search(
        rf"bundled {name},.*\nInterpreter +ai-edge-litert \d.*\nLatency +[\d.]+ ms.*\n.* pass", result.output
    )


@pytest.mark.parametrize(("tolerance_factor", "status", "expected_text"), [(0.5, 0, "pass"), (1.5, 1, "FAIL")])
def test_the_tolerance_holds_for_each_probability(tmp_path, tolerance_factor, status, expected_text):
    case = Model().spec.golden[0]
    *others, last = case.probabilities
    result = run_doctor_with_golden(
        tmp_path, [replace(case, probabilities=(*others, last + tolerance_factor * TOLERANCE))]
    )
    assert result.exit_code == status and expected_text in result.output


def test_identical_golden_outputs_give_a_warning(tmp_path):
    assert "weak" in run_doctor_with_golden(tmp_path, Model().spec.golden[:1] * 2).output


def test_a_model_without_golden_values_does_not_pass(tmp_path):
    result = run_doctor_with_golden(tmp_path, [])
    assert result.exit_code == 1 and "no golden values" in result.output
