import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import convert
from runtime import Recognizer
from runtime.simulate import save_npz, simulate_trip
from runtime.spec import SignalSpec
from tests.releases.layouts import make_htc_samples, simulate_labelled_trip, write_day, write_htc
from train.commands.study import study_command
from train.data.modes import PAPER_MODES
from train.study.paper import get_paper_accuracy, get_paper_macro_f1, get_paper_scores

SMALL_BUDGET = ["--windows", "40", "--batch-size", "4", "--validation-windows", "0"]


@pytest.fixture(autouse=True)
def isolate_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TCMH_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def shl(tmp_path_factory):
    root = tmp_path_factory.mktemp("shl")
    for day in range(5):
        write_day(root / f"User1/0{day}0617", *simulate_labelled_trip([("still", 15), ("run", 15)], seed=day))
    return root


def invoke_study(data, out, rows, *options):
    arguments = ["--data", data, "--out", out, "--rows", rows, *SMALL_BUDGET, *options]
    return CliRunner().invoke(study_command, list(map(str, arguments)), catch_exceptions=False)


def test_a_study_on_shl_writes_tables_and_figures_with_the_papers_scores_beside(shl, tmp_path):
    run = invoke_study(shl, tmp_path, "dt,rf,svm")
    assert "Split: unseen groups; phones not identified. Each row trained on 40 windows" in run.stdout
    tables = (tmp_path / "tables.md").read_text()
    assert "| rf | 100.0 (77.23) | 100.0 (76.80) |" in tables
    assert "| svm | recall | 100.0 (84.83) | 100.0 (96.41) |" in tables
    with (tmp_path / "scores.csv").open() as file:
        assert {"row": "rf", "measure": "f1 run", "value": "100.0", "paper": "97.52"} in csv.DictReader(file)
    assert {path.name for path in tmp_path.glob("*.png")} == {"accuracy.png", "confusion.png"}


def test_a_network_is_scored_and_a_killed_study_resumes(shl, tmp_path, monkeypatch):
    assert invoke_study(shl, tmp_path, "cnn").exit_code == 0
    result = json.loads((tmp_path / "cnn.json").read_text())
    assert convert.export(tmp_path / "cnn.keras", out=tmp_path).passed
    assert len(Recognizer(tmp_path / "cnn.tflite").classify(simulate_trip([("run", 10)]))) == 2

    (tmp_path / "cnn.json").unlink()  # as if killed after training
    with monkeypatch.context() as patch:
        patch.setattr("train.study.networks.train_new_checkpoint", None)
        invoke_study(shl, tmp_path, "cnn")
    assert json.loads((tmp_path / "cnn.json").read_text()) == result

    (tmp_path / "cnn.json").write_text(json.dumps(result | {"refusals": {}, "exported": []}))  # as 0.1 wrote it
    assert "Resuming: 1 of 2 rows" in invoke_study(shl, tmp_path, "cnn,dt").stderr


@pytest.mark.system
@pytest.mark.parametrize("row", ["lstm", "msrlstm"])
def test_a_row_with_an_lstm_exports(shl, tmp_path, row, monkeypatch, few_simulated_windows):
    # MSRLSTM has a residual block for each channel, so 4 channels are much faster to trace than 10.
    monkeypatch.setattr("train.networks.tcmh.recipe.PAPER_SIGNAL", SignalSpec(("linear_acceleration", "pressure")))
    invoke_study(shl, tmp_path, row)
    files = convert.export(tmp_path / f"{row}.keras", out=tmp_path, int8=True).files
    assert [file.failure for file in files] == [None] * 4


def test_other_settings_never_mix_with_or_replace_results(shl, tmp_path):
    invoke_study(shl, tmp_path, "dt")
    before = (tmp_path / "tables.md").read_text()
    run = invoke_study(shl, tmp_path, "dt,rf", "--split", "random")
    assert run.exit_code == 1
    assert "holds a study that differs in split" in run.stderr
    assert (tmp_path / "tables.md").read_text() == before


def test_htc_is_studied_on_its_nine_channels(tmp_path):
    for seed, name in enumerate(["still/1.txt", "run/1.txt"]):
        write_htc(tmp_path / "htc" / name, make_htc_samples(Path(name).parent.name, 41, seed))
    assert "(82.27)" in invoke_study(tmp_path / "htc", tmp_path, "rf", "--split", "random").stdout
    assert json.loads((tmp_path / "study.json").read_text())["sensors"] == [
        "accelerometer",
        "gyroscope",
        "magnetometer",
    ]


def test_labels_stay_text_and_other_data_gets_no_scores_of_the_paper(tmp_path):
    for seed, (label, mode) in enumerate([("=$a_|<b>^$", "run"), ("still", "still")]):
        save_npz(simulate_trip([(mode, 40)], seed=seed), tmp_path / "data" / label / "trip.npz")
    assert invoke_study(tmp_path / "data", tmp_path, "rf", "--split", "random").exit_code == 0
    tables = (tmp_path / "tables.md").read_text()
    assert r"| still | =$a\_\|\<b\>^$ |" in tables
    assert "| rf | 100.0 | 100.0 |" in tables
    assert ",=" not in (tmp_path / "scores.csv").read_text()


def test_the_head_sweep_gets_a_table_and_a_figure_of_its_own(shl, tmp_path):
    invoke_study(shl, tmp_path, "dt")
    for row in ("heads-1", "heads-12"):
        (tmp_path / f"{row}.json").write_bytes((tmp_path / "dt.json").read_bytes())
    invoke_study(shl, tmp_path, "heads-1,heads-12")
    assert "(88.50)" in (tmp_path / "tables.md").read_text().partition("## Heads")[2]
    assert (tmp_path / "heads.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--rows", "gru"], "--rows takes baselines, ablations"),
        (["--epochs", "1"], "not both"),
        (["--labels", "run"], "at least two labels"),
    ],
)
def test_user_error_gets_one_message(shl, tmp_path, options, cause):
    run = invoke_study(shl, tmp_path, "dt", *options)
    assert run.exit_code == 1
    assert cause in run.stderr


def test_help_loads_no_heavy_library():
    code = "import sys, train.commands.study; sys.exit(bool({'keras', 'polars', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == 0


@pytest.mark.parametrize("data_set", ["SHL", "HTC"])
def test_the_papers_scores_agree_with_one_another(data_set):
    """F1 follows from precision and recall, which catches a value in the wrong cell."""
    for row in ("dt", "rf", "svm", "cnn", "lstm", "cnn-lstm", "msrlstm", "tcmh", "no-tcn", "no-attention"):
        precision, recall, f1 = (get_paper_scores(data_set, row, metric) for metric in ("precision", "recall", "f1"))
        for mode in PAPER_MODES:
            assert f1[mode] == pytest.approx(2 / (1 / precision[mode] + 1 / recall[mode]), abs=0.02)
    assert get_paper_macro_f1(data_set, "tcmh") == pytest.approx(get_paper_accuracy(data_set, "tcmh"), abs=2)
