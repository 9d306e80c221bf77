"""The npm package: its API beyond the golden traces, and the docs' example in a fresh Vite project."""

import json
import os
import re
import subprocess
import tarfile
from pathlib import Path

import pytest

from android_demo.toolchain import ROOT, run_command
from runtime import Model, Prediction, Recognizer, TooSlowError
from runtime.cues import Cues
from runtime.metadata import encode_metadata, write_checksum
from runtime.sensors import SENSORS
from runtime.simulate import simulate_trip
from tests.android.traces import to_trace
from tests.live.chromium import PhoneBrowser
from tests.web.motion import DISABLE_TIMEOUTS, dispatch_trip, start_sensing
from web.build import WEB_DIR

pytestmark = pytest.mark.system

VITE = "vite@8.4.6"


@pytest.fixture
def run_script(package_page, host):
    """A function that returns the result of a JavaScript function body, given `model` and the `rows` of a trace."""

    def run_body(body, trace=None):
        host.files["/trace"] = b"" if trace is None else trace.tobytes()
        return package_page.evaluate(f"""async () => {{
            const [model, rows] = [await tcmh.loadModel(), await replay.readTrace('/trace')];
            try {{ {body} }} finally {{ model.close() }}
        }}""")

    return run_body


def test_spec_and_prediction_have_the_python_fields(run_script):
    body = """const recognizer = new tcmh.Recognizer(model);
        rows.forEach((row) => recognizer.push(...row));
        recognizer.push('pressure', 6, 1000);
        return [model.spec, recognizer.flush()[0] ?? null];"""
    spec, prediction = run_script(body, to_trace(simulate_trip([("walk", 6)], sensors=SENSORS[:1])))
    expected = Model().spec
    assert (spec["name"], spec["labels"], spec["roles"]) == (expected.name, list(expected.labels), expected.roles)
    assert spec["signal"] == json.loads(json.dumps({key: getattr(expected.signal, key) for key in spec["signal"]}))
    assert (tuple(prediction), tuple(prediction["cues"])) == (Prediction._fields, Cues._fields)


def test_transitions_are_dated_at_the_change_and_end_with_each_stream_or_clock(run_script):
    body = """const transitions = [];
        const recognizer = new tcmh.Recognizer(model, {onTransition: (found) => transitions.push(found)});
        for (const offsetS of [1000, 0]) {
            for (const [sensor, timeS, values] of rows) recognizer.push(sensor, offsetS + timeS, values);
        }
        recognizer.flush();
        recognizer.flush();
        return transitions.map((found) => [tcmh.formatMode(found), found.time_s]);"""
    transitions = run_script(body, to_trace(simulate_trip([("walk", 30), ("run", 30)], sensors=SENSORS[:1])))
    modes, times_s = zip(*transitions, strict=True)
    assert modes == ("walk", "run", "unknown") * 2
    assert times_s == pytest.approx([1000, 1028, 1059, 0, 28, 59], abs=4)


def test_too_slow_error_is_thrown_at_the_same_calls_as_in_python(run_script):
    body = """const recognizer = new tcmh.Recognizer(model, {hop_s: 1}), errors = [];
        for (const [index, row] of [...rows, null].entries()) {
            try { row ? recognizer.push(...row) : recognizer.flush() } catch (error) {
                if (!(error instanceof tcmh.TooSlowError && error instanceof tcmh.InputError)) throw error;
                errors.push([index, error.message]);
            }
        }
        return errors;"""
    trace = to_trace(simulate_trip([("walk", 12)], 5, SENSORS[:1]))
    recognizer, expected = Recognizer(hop_s=1), []
    for index, row in enumerate([*trace.tolist(), None]):
        try:
            recognizer.push(SENSORS[0], row[0], row[2]) if row else recognizer.flush()
        except TooSlowError as error:
            expected.append([index, str(error).partition(":")[0]])  # the rest is advice about logging apps
    assert run_script(body, trace) == expected and len(expected) > 5


def test_listener_that_throws_does_not_disturb_later_windows(run_script):
    body = """const startsS = [];
        const onPrediction = ({start_s}) => { if (startsS.push(start_s) === 2) throw new Error('listener') };
        const recognizer = new tcmh.Recognizer(model, {onPrediction});
        let errorCount = 0;
        for (const row of rows) try { recognizer.push(...row) } catch { errorCount++ }
        return [startsS, errorCount];"""
    assert run_script(body, to_trace(simulate_trip([("walk", 9.5)]))) == [[0, 1, 2, 3, 4], 1]


def test_null_value_is_an_invalid_sample(run_script):
    body = """const recognizer = new tcmh.Recognizer(model);
        rows[9][2] = [0, null, 9.8];
        rows.forEach((row) => recognizer.push(...row));
        return recognizer.faults;"""
    assert run_script(body, to_trace(simulate_trip([("walk", 9)], sensors=SENSORS[:1]))) == {"invalid samples": 1}


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("recognizer.push('compass', 0, [0, 0, 0])", "the sensor must be one of accelerometer, linear_acceleration"),
        ("recognizer.push('gyroscope', 0, [0, 0])", "gyroscope takes 3 value(s); got [0,0]"),
        ("recognizer.push('gyroscope', 0, {x: 0, y: 0, z: 0})", "gyroscope takes 3 value(s)"),
        ("recognizer.push('gyroscope', '0', [0, 0, 0])", "must be numbers"),
        ("new tcmh.Recognizer(model, {hop_s: 0})", "the hop must be at least"),
        ("new tcmh.Recognizer(tcmh.loadModel())", "await loadModel()"),
        ("await tcmh.loadModel('/absent.tflite')", "/absent.tflite: HTTP status 404"),
        ("await tcmh.loadModel(new Blob(['<html>']))", "no tcmh metadata"),
        ("await tcmh.loadModel('/model.onnx')", "not a .tflite file"),
        ("await tcmh.loadModel('/no-graph.tflite')", "the interpreter cannot load the model"),
        ("model.close(); model.runSelfTest()", "the model is closed"),
    ],
)
def test_bad_input_throws_an_input_error(run_script, host, statement, message):
    host.files["/model.onnx"] = (ROOT / "tests" / "formats" / "format1" / "tcmh-lite-int8.onnx").read_bytes()
    host.files["/no-graph.tflite"] = write_checksum(b"\xff\xff\0\0TFL3" + encode_metadata(Model().spec))
    body = f"""const recognizer = new tcmh.Recognizer(model);
        try {{ {statement} }} catch (error) {{ return [error instanceof tcmh.InputError, error.message] }}"""
    is_input_error, found = run_script(body)
    assert is_input_error and message in found


@pytest.fixture(scope="module")
def vite_project(web_build, tmp_path_factory):
    """A directory with Vite and the tarball installed, and the docs' example as its sources."""
    directory = tmp_path_factory.mktemp("vite")
    examples = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / "web.md").read_text(encoding="utf-8"), re.DOTALL)
    for language, name in [("html", "index.html"), ("ts", "main.ts")]:
        (directory / name).write_text(dict(reversed(examples))[language], encoding="utf-8")
    (directory / "package.json").write_text('{"type": "module"}')
    run_command(
        "npm", "--prefix", directory, "install", "--prefer-offline", "--no-audit", "--no-fund", VITE, web_build[1]
    )
    return directory


def assert_example_shows_modes(browser, url):
    phone = PhoneBrowser(browser, url, has_sensors=False, script=DISABLE_TIMEOUTS)
    start_sensing(phone)
    dispatch_trip(phone.page, [("walk", 20), ("run", 20)])
    assert phone.page.inner_text("output").startswith("run") and not phone.errors
    phone.context.close()


def test_docs_example_type_checks_and_runs_from_a_production_build(vite_project, browser, host):
    options = ("--ignoreConfig", "--noEmit", "--strict", "--module", "nodenext", "--lib", "es2022,dom")
    run_command("node", WEB_DIR / "node_modules/typescript/bin/tsc", *options, vite_project / "main.ts")
    run_command(vite_project / "node_modules/.bin/vite", "build", vite_project, "--base", "/example/")
    assert_example_shows_modes(browser, host.add_directory(vite_project / "dist", "/example/"))


def test_docs_example_runs_from_the_development_server(vite_project, browser):
    command = [vite_project / "node_modules/.bin/vite", "--host", "127.0.0.1", "--port", "0"]
    environment = os.environ | {"NO_COLOR": "1"}
    with subprocess.Popen(command, cwd=vite_project, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(match[0] for line in server.stdout if (match := re.search(r"http://127\S+", line)))
            assert_example_shows_modes(browser, url)
        finally:
            server.terminate()


def test_tarball_holds_the_model_and_the_licences(web_build):
    with tarfile.open(web_build[1]) as tarball:
        assert tarball.extractfile("package/dist/model.tflite").read() == Model().path.read_bytes()
        assert {"LICENSE.txt", "NOTICE.txt"} <= {Path(name).name for name in tarball.getnames()}
