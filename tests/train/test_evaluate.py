import html
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from runtime import InputError, Model, Recording, Samples, find_legs
from runtime.diary.scores import score_legs
from runtime.simulate import save_npz, simulate_trip
from runtime.spec import SignalSpec
from tests.readers.synthetic_exports import format_native_lines, write_lines
from tests.train.tiny import invoke_command
from train.checkpoint import find_checkpoint, load_checkpoint
from train.commands.evaluate import evaluate_command
from train.data.load import DataChoice, load_windows
from train.evaluation import evaluate

EXPORTED = Model().path
TRUE_LEGS = [(0, 92, "still"), (92, 180, "run")]


def cut_recording(recording, start_s, end_s):
    return Recording(
        {
            sensor: Samples(*(column[(samples.time_s >= start_s) & (samples.time_s < end_s)] for column in samples))
            for sensor, samples in recording.sensors.items()
        }
    )


def write_legs(path, names):
    rows = (f"{name},{start_s},{end_s},{mode},{name[0]}" for name in names for start_s, end_s, mode in TRUE_LEGS)
    return write_lines(path, ["recording,start_s,end_s,mode,group", *rows])


def simulate_day(seed):
    return simulate_trip([("still", 92), ("run", 89)], 25, ("accelerometer", "gyroscope"), seed)


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    directory = tmp_path_factory.mktemp("days")
    for seed, name in enumerate(["a.npz", "b.npz"]):
        save_npz(simulate_day(seed), directory / name)
    return write_legs(directory / "legs.csv", ["a.npz", "b.npz"])


def test_the_leg_figures_are_those_of_the_legs_that_a_user_gets(days):
    found = ([(leg.start_s, leg.end_s, leg.mode) for leg in find_legs(simulate_day(seed))] for seed in range(2))
    expected = score_legs((TRUE_LEGS, legs) for legs in found)
    for model in (EXPORTED, "tcmh-lite"):
        decoded, live = evaluate(model, days).legs
        assert (decoded.true_leg_count, decoded.boundary_count, decoded.legs_per_true_leg) == (4, 2, 1)
        assert decoded.macro_f1 == pytest.approx(expected.macro_f1, abs=0.02)
        assert decoded.median_boundary_error_s < 5 and live.median_lateness_s > 0


def test_tables_document_and_page_have_groups_and_legs(days, tmp_path):
    tables = invoke_command(evaluate_command, EXPORTED, "--data", days, "--report", tmp_path / "scores.html").stdout
    document = json.loads(invoke_command(evaluate_command, EXPORTED, "--data", days, "--json").stdout)
    assert [views["window"]["window_count"] for views in document["by_group"].values()] == [35, 35]
    for text in (tables, (tmp_path / "scores.html").read_text()):
        assert "by group" in text.lower() and "4 true legs, 2 boundaries" in text
        assert all(f"{scores['macro_f1']:.1%}" in text for scores in document["legs"].values())


def test_legs_continue_through_a_phones_rotated_files(tmp_path):
    names = ["pixel_20270105-080000.csv", "pixel_20270105-080100.csv"]
    for name, span_s in zip(names, [(0, 60.5), (60.5, 181)], strict=True):
        write_lines(tmp_path / name, format_native_lines(cut_recording(simulate_day(0), *span_s)))
    result = evaluate(EXPORTED, write_legs(tmp_path / "legs.csv", names[:1]))
    assert len(result.windows.answers.recording) == 35 and len(result.windows.by_group) == 1
    assert result.legs.decoded.legs_per_true_leg == 1 and result.legs.decoded.macro_f1 > 0.9


def test_the_split_claims_only_the_overlap_that_fingerprints_show(tmp_path):
    save_npz(simulate_day(0), tmp_path / "whole" / "still" / "renamed.npz")
    save_npz(cut_recording(simulate_day(0), 0, 60), tmp_path / "piece" / "still" / "a.npz")
    trained_on = load_windows(DataChoice(tmp_path / "whole"), SignalSpec()).fingerprints()
    replace(load_checkpoint(find_checkpoint("tcmh-lite")[0]), fingerprints=trained_on).save(tmp_path / "mine.keras")
    whole, part = (evaluate(tmp_path / "mine.keras", tmp_path / name) for name in ("whole", "piece"))
    assert whole.seen_share == 1 and "optimistic" in whole.split and whole.legs is None
    assert part.seen_share == 0 and "a piece of one" in part.split and "not seen" not in part.split
    assert evaluate(EXPORTED, tmp_path / "piece").seen_share is None


@pytest.mark.parametrize("input_name", ["a.npz", "legs.csv", "model.tflite"])
def test_a_report_never_replaces_an_input(days, tmp_path, input_name):
    shutil.copytree(days.parent, tmp_path, dirs_exist_ok=True)
    shutil.copy(EXPORTED, tmp_path / "model.tflite")
    content = (tmp_path / input_name).read_bytes()
    arguments = [tmp_path / "model.tflite", "--data", tmp_path / "legs.csv", "--report", tmp_path / input_name]
    assert "was not overwritten" in invoke_command(evaluate_command, *arguments, status=1).stderr
    assert (tmp_path / input_name).read_bytes() == content


def test_fewer_sensors_change_the_probabilities_and_a_misspelled_one_is_rejected(days):
    both, alone = (evaluate(EXPORTED, days, sensors=sensors).windows for sensors in ((), ["accelerometer"]))
    assert not np.allclose(both.probabilities, alone.probabilities)
    with pytest.raises(InputError, match="got 'gyro'"):
        evaluate(EXPORTED, days, sensors=["gyro"])


def read_page_text(path):
    """Return the text of the page at `path`, with a bar in place of each run of tags."""
    return html.unescape(re.sub(r"(<[^>]*>)+", "|", path.read_text(encoding="utf-8")))


def test_the_page_states_the_data_and_the_terminals_figures_and_omits_absent_modes(tmp_path):
    rows = []
    for fold, mode in [(1, "still"), (2, "run"), (3, "walk")]:
        save_npz(simulate_trip([(mode, 31)], 50, seed=fold), tmp_path / f"{mode}.npz")
        rows.append(f"{mode}.npz,{mode},<img {fold}>,{fold}")
    save_npz(simulate_trip([("run", 2)], 50), tmp_path / "short.npz")
    write_lines(tmp_path / "manifest.csv", ["path,label,group,fold", *rows, "short.npz,run,<img 2>,2"])
    page = tmp_path / "scores.html"
    options = ["--folds", "1,2", "--sensors", "accelerometer,gyroscope", "--rate", 25, "--report", page]
    terminal = invoke_command(evaluate_command, EXPORTED, "--data", tmp_path, *options).stdout
    text = read_page_text(page)
    data = "folds: 1, 2; sensors: accelerometer, linear_acceleration, gyroscope; rate: 25 Hz; skipped files: 1."
    assert data in text and data in terminal and "|short.npz|" in text
    assert "|run|" in text and "|subway|" not in text and "|walk|" not in text
    assert "|<img 1>|" in text and "<img" not in page.read_text(encoding="utf-8")
    assert f"|macro-F1, smoothed|{re.search(r'macro-F1, smoothed +([0-9.]+)', terminal)[1]}|" in text


def test_a_report_replaces_only_a_page_of_tcmh(days, tmp_path):
    page = tmp_path / "scores.html"
    for _ in range(2):
        evaluate(EXPORTED, days, report=page)
    page.write_text("<html><title>notes</title></html>")
    with pytest.raises(InputError, match="was not overwritten"):
        evaluate(EXPORTED, days, report=page)


def test_several_models_are_compared_in_one_table(days, tmp_path):
    base = load_checkpoint(find_checkpoint("tcmh-lite")[0])
    replace(base, run={"options": {"seed": 1, "split": "group"}}).save(tmp_path / "a.keras")
    # The same network with the names of two outputs swapped, so that it scores worse.
    labels = tuple({"still": "run", "run": "still"}.get(label, label) for label in base.spec.labels)
    swapped = replace(base, spec=replace(base.spec, labels=labels), run={"options": {"seed": 2, "split": "group"}})
    swapped.save(tmp_path / "b.keras")
    models = [tmp_path / "a.keras", tmp_path / "b.keras", EXPORTED]
    result = invoke_command(evaluate_command, *models, "--data", days, "--report", tmp_path / "scores.html")
    rows = {name: cells for name, *cells in (re.split(r"  +", line.strip()) for line in result.stdout.splitlines())}
    assert rows["figure"] == list(map(str, models)) and rows["windows"] == ["70"] * 3
    first, second, exported = map(float, rows["macro-F1, window"])
    assert first > 90 > 10 > second and exported == round(100 * evaluate(EXPORTED, days).to_document()["macro_f1"], 1)
    assert rows["trained with seed"] == ["1", "2", "-"] and "trained with split" not in rows
    assert "|".join(["macro-F1, window", *rows["macro-F1, window"]]) in read_page_text(tmp_path / "scores.html")
    assert "different windows" not in result.stderr


def test_a_comparison_on_different_windows_is_flagged(days):
    without_run = Path(__file__).parents[1] / "formats/format2/tcmh-lite-int8.tflite"
    result = invoke_command(evaluate_command, EXPORTED, without_run, "--data", days, "--json")
    assert [document["window_count"] for document in json.loads(result.stdout)] == [70, 36]
    assert "scored on different windows" in result.stderr
