"""The Java core against the Python runtime, on the same raw traces."""

import csv
import hashlib
from dataclasses import replace
from itertools import cycle, product
from pathlib import Path

import numpy as np
import pytest

from runtime import Model, Recognizer, Recording, TooSlowError
from runtime.commands.doctor import TOLERANCE
from runtime.metadata import encode_metadata, write_checksum
from runtime.readers import read_recording
from runtime.sensors import AXIS_COUNTS, SENSORS
from runtime.simulate import MOTIONS, simulate_trip
from runtime.spec import ModelSpec, SignalSpec, SmootherSpec
from runtime.windowing.errors import ImplausibleError
from tests.android.traces import add_jitter, cut_gap, generate_faulty_trace, save_spec, save_trace, to_trace
from tests.runtime.fault_injection import STAMPS, freeze_sensor, scale_sensor, simulate_resting_phone, transform_times

pytestmark = pytest.mark.system

VEHICLES = {"car": "road", "bus": "road", "train": "rail", "subway": "rail"}
# Weak cues and strong windows, so that a script reaches every mode while each term still counts.
RIDE = replace(Model().spec.ride, window_power=8, vehicle_power=0.2, rest_power=0.05, family_power=0.1)
SPECS = (
    ModelSpec("every sensor", tuple(MOTIONS), families=VEHICLES, ride=RIDE),
    ModelSpec("the paper's sensors", tuple(MOTIONS), SignalSpec(SENSORS[1:]), families=VEHICLES, ride=RIDE),
    ModelSpec(
        "retrained",
        ("vélo", 'a "ferry"', "parked", "tram"),
        SignalSpec(("pressure", "linear_acceleration"), 50, 2.57, 10, 0.4, 3, 2, 60, 20, 0.1, 1.1),
        SmootherSpec(dwell_s=60, evidence_weight=0.8, max_stop_s=20),
        {'a "ferry"': "public", "tram": "public"},
        roles={"parked": "stationary"},
    ),
)
# By the digest of a case. tests/web runs the same cases, and pushing them sample by sample takes most of their time.
PYTHON_RESULTS = {}


class ScriptedModel(Model):
    def __init__(self, spec, script, directory):
        outputs = cycle(np.float32(script))
        self.spec, self.path, self.script = spec, save_spec(spec, directory), np.float32(script).tolist()
        self.predict = lambda window, present: next(outputs)


def classify_in_python(model, trace, hop_s):
    """Return the predictions, the model's inputs, and the faults, notes and errors."""
    case = (model.spec, getattr(model, "script", None), hop_s)
    key = hashlib.sha256(repr(case).encode() + trace.tobytes()).digest()
    if key not in PYTHON_RESULTS:
        PYTHON_RESULTS[key] = push_trace(model, trace, hop_s)
    return PYTHON_RESULTS[key]


def push_trace(model, trace, hop_s):
    inputs, predict = [], model.predict

    def spy(window, present):
        inputs.append(np.concatenate([window.ravel(), present]))
        return predict(window, present)

    model.predict = spy
    recognizer, predictions, errors = Recognizer(model, hop_s), [], []

    def attempt(step, *arguments):
        try:
            predictions.extend(step(*arguments))
        except ImplausibleError as error:
            errors.append(str(error))
        except TooSlowError:
            pass  # Java has refusal() for that

    for time_s, sensor, values in trace.tolist():
        attempt(recognizer.push, SENSORS[sensor], time_s, values[: AXIS_COUNTS[SENSORS[sensor]]])
    attempt(recognizer.flush)
    described = [one._asdict() | {"cues": [None if np.isnan(cue) else cue for cue in one.cues]} for one in predictions]
    return described, np.ravel(inputs), {"faults": +recognizer.faults, "notes": recognizer.notes, "errors": errors}


def classify_in_java(java, model, trace, hop_s, directory, **request):
    reply = java(
        "classify",
        model=model.path,
        trace=save_trace(trace, directory),
        hop_s=hop_s,
        windows=directory / "in",
        **request,
    )
    assert "error" not in reply
    return (
        reply["predictions"],
        np.fromfile(directory / "in", "<f4"),
        {key: reply[key] for key in ("faults", "notes", "errors")},
    )


def assert_same(actual, expected):
    assert actual[2] == expected[2]
    np.testing.assert_allclose(actual[1], expected[1], rtol=0, atol=1e-4)
    # The windows agree to float32's precision, which is coarse for a change of pressure.
    assert actual[0] == [
        prediction | {key: pytest.approx(prediction[key], abs=1e-4) for key in ("confidence", "cues")}
        for prediction in expected[0]
    ]


def assert_same_in_java(java, model, trace, hop_s, directory):
    predictions, _, diagnostics = expected = classify_in_python(model, trace, hop_s)
    assert_same(classify_in_java(java, model, trace, hop_s, directory, script=model.script), expected)
    return predictions, diagnostics


def assert_real_model_agrees(java, name, traces, hop_s, directory):
    """Return the number of windows. Two interpreters round int8 differently, which can tip a near tie between modes."""
    are_same = []
    for trace in traces:
        model = Model(name)
        actual, expected = (
            classify_in_java(java, model, trace, hop_s, directory),
            classify_in_python(model, trace, hop_s),
        )
        outputs = [[prediction["probabilities"][label] for label in model.spec.labels] for prediction in actual[0]]
        assert_same(actual, classify_in_python(ScriptedModel(model.spec, outputs, directory), trace, hop_s))
        for in_java, in_python in zip(actual[0], expected[0], strict=True):
            assert in_java["probabilities"] == pytest.approx(in_python["probabilities"], abs=TOLERANCE)
            are_same.append((in_java["mode"], in_java["changed"]) == (in_python["mode"], in_python["changed"]))
    assert are_same.count(False) <= max(2, 0.03 * len(are_same))
    print(f"{name}: the same mode and event in {sum(are_same)} of {len(are_same)} windows")
    return len(are_same)


def test_faulty_traces_give_the_same_windows_and_faults(java, tmp_path):
    seen, window_count = set(), 0
    for seed in range(90):
        spec = SPECS[seed % len(SPECS)]
        model = ScriptedModel(spec, np.eye(len(spec.labels)), tmp_path)
        predictions, diagnostics = assert_same_in_java(
            java, model, generate_faulty_trace(seed), (1, 5)[seed % 2], tmp_path
        )
        seen |= set(diagnostics["faults"])
        window_count += len(predictions)
    assert window_count > 500
    assert seen >= {
        *("gaps", "clock resets", "late samples", "invalid samples", "windows with too slow acceleration"),
        *("wild timestamps", "duplicate timestamps", "backward timestamps", "windows without pressure"),
    }


def generate_bad_traces():
    """Yield traces, each with a text that its diagnostics must hold."""
    trip = simulate_trip([("walk", 15), ("bus", 15)], 50)
    total, linear = (trip.sensors[sensor] for sensor in SENSORS[:2])
    for recording, expected_text in [
        (scale_sensor(trip, "accelerometer", 0.102), "1 g is"),
        (scale_sensor(trip, "accelerometer", 9.81), "check its unit"),
        (scale_sensor(Recording({"accelerometer": linear}), "accelerometer", 2), "no gravity"),
        (Recording({"linear_acceleration": total}), "with gravity"),
        *[(scale_sensor(trip, sensor, 0), "only zeros") for sensor in SENSORS],
        *[
            (scale_sensor(trip, sensor, 1000 if sensor == "magnetometer" else 57.3), "left out where it is implausible")
            for sensor in SENSORS[1:]
        ],
        *[(freeze_sensor(trip, sensor, 7, 21), "frozen") for sensor in SENSORS[:4]],
        (freeze_sensor(simulate_trip([("bus", 80)], 20), "pressure", 5, 75), "frozen"),
        (freeze_sensor(simulate_resting_phone(1e-3, 0.01), "accelerometer"), "frozen"),
        (simulate_resting_phone(0.1, 0), "'faults': Counter(), 'notes': []"),
        (simulate_resting_phone(0.04, 0.005, 0.0123), "'faults': Counter(), 'notes': []"),
        (transform_times(trip, lambda time_s: time_s * 1e3), "at 20 s between"),
        (transform_times(simulate_trip([("walk", 60)], 50), lambda time_s: time_s * 0), "hardly advance"),
        (simulate_trip([("walk", 6)], 3000, SENSORS[:1]), "at 0.000333 s between"),
        *[(transform_times(trip, stamp), "'errors': []") for stamp in STAMPS.values()],
    ]:
        yield to_trace(recording), expected_text
    for sensor, shift_s in product(SENSORS[1:3], (1e5, -1e5)):
        trace = to_trace(trip)
        trace["time_s"][trace["sensor"] == SENSORS.index(sensor)] += shift_s
        yield trace, "never overlap"


def test_bad_samples_get_the_same_windows_notes_and_errors(java, tmp_path):
    for index, (trace, expected_text) in enumerate(generate_bad_traces()):
        model = ScriptedModel(SPECS[0], np.eye(8), tmp_path)
        _, diagnostics = assert_same_in_java(java, model, trace, (1, 5)[index % 2], tmp_path)
        assert expected_text in str(diagnostics)


def test_faulty_traces_in_batches_give_the_same_windows_and_faults(java, tmp_path):
    for seed in range(20):
        trace, batch_s = generate_faulty_trace(seed), (1, 0.2, 0.01)[seed % 3]
        trace["time_s"] = np.floor(trace["time_s"] / batch_s) * batch_s
        assert_same_in_java(java, ScriptedModel(SPECS[0], np.eye(8), tmp_path), trace, (1, 5)[seed % 2], tmp_path)


def test_a_planned_pause_keeps_the_mode_and_is_no_fault(java, tmp_path):
    trace = cut_gap(to_trace(simulate_trip([("walk", 330)], 20)), 20, 320)
    model = ScriptedModel(SPECS[0], np.eye(8)[[1] * 4 + [2]] * 0.6 + 0.05, tmp_path)
    request = {"script": model.script}
    paused, _, diagnostics = classify_in_java(java, model, trace, 5, tmp_path, pause_at_s=100, **request)
    assert [found["start_s"] for found in paused] == [0, 5, 10, 15, 320, 325]
    assert {found["mode"] for found in paused} == {"walk"} and not diagnostics["faults"]
    unplanned, _, diagnostics = classify_in_java(java, model, trace, 5, tmp_path, **request)
    assert unplanned[4]["mode"] == "run" and diagnostics["faults"] == {"gaps": 1}


def test_a_sensor_that_outruns_acceleration_overflows_alike(java, tmp_path):
    trace = cut_gap(to_trace(simulate_trip([("car", 530)], sensors=SENSORS[:3:2])), 10, 520, SENSORS[:1])
    _, diagnostics = assert_same_in_java(java, ScriptedModel(SPECS[0], np.eye(8), tmp_path), trace, 1, tmp_path)
    assert diagnostics["faults"]["samples that overflowed the buffer"]


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.name)
@pytest.mark.parametrize("hop_s", [1, 5])
def test_smoothers_agree_through_stops_doubt_and_a_long_gap(java, tmp_path, spec, hop_s):
    rng, count = np.random.default_rng(hop_s), len(spec.labels)
    stop = list(spec.roles.values()).index("stationary")
    script = [np.full(count, 1 / count)] * 3
    for _ in range(100):
        concentration = np.eye(count)[stop if rng.random() < 0.3 else rng.integers(count)] * rng.choice([0, 3, 30, 300])
        script += list(rng.dirichlet(concentration + rng.choice([1, 30]), rng.integers(1, 100 // hop_s)))
    legs = [(mode, 250) for mode in MOTIONS] * 2  # so that the cues vary
    trace = cut_gap(to_trace(simulate_trip(legs, 16, SENSORS[: 1 + 2 * (spec is SPECS[0])])), 2000, 2700)
    predictions, _ = assert_same_in_java(java, ScriptedModel(spec, script, tmp_path), trace, hop_s, tmp_path)
    assert sum(prediction["changed"] for prediction in predictions) > 10
    assert {prediction["mode"] for prediction in predictions} >= {"unknown", spec.labels[stop], *spec.families}


@pytest.mark.parametrize("format_name", ["format1", "format2"])
def test_released_formats_migrate_alike(java, tmp_path, format_name):
    path = Path(__file__).parents[1] / "formats" / format_name / "tcmh-lite-int8.tflite"
    spec = Model(path).spec
    script = np.repeat(np.random.default_rng(0).dirichlet(np.full(len(spec.labels), 0.3), 12), 20, axis=0)
    model = ScriptedModel(spec, script, tmp_path)
    model.path = path
    trace = to_trace(simulate_trip([("bus", 400), ("still", 60), ("car", 700)], 16, SENSORS[:1]))
    predictions, _ = assert_same_in_java(java, model, trace, 5, tmp_path)
    assert "road" in {prediction["family"] for prediction in predictions}


# The x86-64 build of the interpreter is slow on tcmh, which therefore gets few windows.
@pytest.mark.parametrize(("name", "hop_s"), [("tcmh-lite", 1), ("tcmh", 45)])
def test_bundled_model_gives_the_same_modes_on_simulated_trips(java, tmp_path, name, hop_s):
    trips = [simulate_trip(sensors=sensors) for sensors in (SENSORS, SENSORS[:1], SENSORS[1:3])]
    traces = [cut_gap(to_trace(add_jitter(trip, np.random.default_rng(0)), batch_s=1), 50, 52) for trip in trips]
    assert assert_real_model_agrees(java, name, traces, hop_s, tmp_path) > 500 / hop_s


@pytest.mark.parametrize(("name", "hop_s"), [("tcmh-lite", 2), ("tcmh", 120)])
def test_bundled_model_gives_the_same_modes_on_real_recordings(java, tmp_path, shared, name, hop_s):
    with (shared / "corpus" / "manifest.csv").open() as manifest:
        one_per_source = {row["group"]: shared / "corpus" / row["path"] for row in csv.DictReader(manifest)}
    traces = [cut_gap(to_trace(read_recording(path)), 120, np.inf) for path in one_per_source.values()]
    assert assert_real_model_agrees(java, name, traces, hop_s, tmp_path) > 800 / hop_s


@pytest.mark.parametrize("name", ["tcmh-lite", "tcmh"])
def test_self_test_passes_in_the_interpreter_that_ships(java, name):
    model = Model(name)
    reply = java("self_test", model=model.path)
    assert reply.get("passed"), reply
    assert len(reply["differences"]) == len(model.spec.golden)


def test_self_test_fails_on_wrong_outputs_and_without_golden_windows(java, tmp_path):
    spec = Model().spec
    wrong = np.eye(len(spec.labels))[[np.argmin(spec.golden[0].probabilities)]].tolist()
    assert not java("self_test", model=save_spec(spec, tmp_path), script=wrong)["passed"]
    assert not java("self_test", model=save_spec(replace(spec, golden=()), tmp_path), script=wrong)["passed"]


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (lambda content: content[:100], "no tcmh metadata"),
        (lambda content: content[:-1], "damaged"),
        (lambda content: bytes([content[0] ^ 1]) + content[1:], "damaged"),
        (lambda content: write_checksum(content.replace(b'"tcmh_format":', b'"tcmh_format":9')), "upgrade"),
        (lambda content: write_checksum(encode_metadata(SPECS[0])), "interpreter cannot load"),
    ],
)
def test_unusable_model_is_refused_with_its_cause(java, tmp_path, corrupt, cause):
    (tmp_path / "model.tflite").write_bytes(corrupt(Model().path.read_bytes()))
    assert cause in java("self_test", model=tmp_path / "model.tflite")["error"]


def test_samples_allocate_nothing(java, tmp_path):
    request = {
        "model": save_spec(SPECS[0], tmp_path),
        "script": np.eye(8).tolist(),
        "hop_s": 5,
        "out": tmp_path / "out",
    }
    allocated = {}
    for rate_hz in (20, 20, 100):  # the first run also loads classes
        trace = to_trace(simulate_trip([("still", 300)], rate_hz)).repeat(2)  # duplicates take the slow path
        allocated[rate_hz] = [
            java(command, trace=save_trace(trace, tmp_path), **request)["stream_bytes"]
            for command in ("measure", "record")
        ]
    assert np.subtract(allocated[100], allocated[20]).max() < 24_000  # 0.1 byte for each additional sample


def test_written_recording_reads_back(java, tmp_path):
    recording = add_jitter(simulate_trip([("run", 10)]), np.random.default_rng(0))
    recording.sensors["gyroscope"].values[:2] = [[-1e-9, 0.9999999, -10], [0, 99999.5, -0.05]]
    trace = to_trace(recording, batch_s=1)
    java("record", trace=save_trace(trace, tmp_path), out=tmp_path / "run.csv")
    assert (tmp_path / "run.csv").read_text().startswith("# tcmh recording 1\nsensor,time_s,x,y,z\n")
    read = read_recording(tmp_path / "run.csv")
    assert read.sensors.keys() == recording.sensors.keys()
    for sensor, (time_s, values) in recording.sensors.items():
        np.testing.assert_allclose(read.sensors[sensor].time_s, time_s - trace["time_s"][0], rtol=0, atol=1e-6)
        np.testing.assert_allclose(read.sensors[sensor].values, values, rtol=0, atol=1e-6)
