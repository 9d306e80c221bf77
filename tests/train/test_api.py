"""`train.fit` and `train.fine_tune`."""

import io
import re
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pytest

import train
from convert.__main__ import main as convert
from runtime import InputError, Recognizer, Recording, Samples
from runtime.simulate import save_npz, simulate_trip
from tests.train.tiny import invoke_command, write_trips
from train.__main__ import main as train_command
from train.checkpoint import BUNDLED_DIR, load_checkpoint
from train.data.load import load_windows
from train.fitting.files import lock_output
from train.fitting.last_layer import refit_last_layer
from train.fitting.types import TrainingOptions
from train.recipes import predict_checkpoint


def simulate_drilling(seed):
    """Return a recording of a mode that no model knows: a stationary phone that vibrates at 21 Hz."""
    sensors = simulate_trip([("still", 40)], sensors=("accelerometer", "gyroscope"), seed=seed).sensors
    time_s, values = sensors["accelerometer"]
    return Recording(sensors | {"accelerometer": Samples(time_s, values + 2 * np.sin(132 * time_s)[:, None])})


def test_every_public_name_resolves():
    assert all(getattr(train, name).__name__ == name for name in train.__all__)


def test_default_adapts_the_bundled_model_carries_roles_backs_up_and_records_the_run(tmp_path, capsys):
    motions = {"zitten": "still", "walk": "walk", "jogging": "run"}
    data, out = write_trips(tmp_path / "data", motions, trip_count=2), tmp_path / "m.keras"
    out.write_bytes(b"latest")
    (tmp_path / "m-earlier-10.keras").write_bytes(b"older")  # the user deleted backups 1 to 9
    result = train.fit(data, out=out, minutes=2, seed=np.int64(3))
    assert "Chose to adapt the bundled tcmh-lite" in capsys.readouterr().err
    assert result.path == out and result.spec.roles == {"zitten": "stationary", "walk": "on_foot", "jogging": "on_foot"}
    assert (result.earlier_path.name, result.earlier_path.read_bytes()) == ("m-earlier-11.keras", b"latest")
    record = load_checkpoint(out).run
    assert [record["options"][name] for name in ("data", "minutes", "seed")] == ["data", 2, 3]
    assert (record["split"], record["scores"]) == (result.split, result.scores.to_document())
    unseen_data = write_trips(tmp_path / "unseen", motions, trip_count=2, first_seed=50)
    assert train.evaluate(out, unseen_data).windows.scores["window"].accuracy > 0.9


def test_default_carries_families_and_ride_evidence_through_renames(shared, tmp_path):
    names = {"walk": "lopen", "car": "auto", "bus": "lijnbus", "train": "trein", "subway": "ondergrondse"}
    paths = {name: sorted((shared / "corpus").glob(f"nl-iphones-?/{label}-*.npz"))[:2] for label, name in names.items()}
    rows = [f"{path},{name}" for name in paths for path in paths[name]]
    (tmp_path / "manifest.csv").write_text("\n".join(["path,label", *rows]))
    spec, base = train.fit(tmp_path, out=tmp_path / "m.keras", split="none").spec, Recognizer().model.spec
    for label, name in names.items():
        assert (spec.roles[name], spec.families.get(name)) == (base.roles[label], base.families.get(label))
        assert spec.ride.modes.get(name) in (base.ride.modes.get(label), None)  # never another mode's
    assert spec.ride.stabilized == base.ride.stabilized


def test_two_runs_cannot_share_an_output(trips, tmp_path):
    with lock_output(tmp_path / "m.keras"), pytest.raises(InputError, match="another run is writing"):
        train.fit(trips, out=tmp_path / "m.keras")


def test_a_model_no_better_than_chance_is_rejected(tmp_path):
    # Each label's two trips move differently, so whichever trains, the other is misclassified or right by chance.
    for label, motions in {"heads": ("still", "run"), "tails": ("run", "still")}.items():
        for fold, motion in enumerate(motions, 1):
            save_npz(simulate_trip([(motion, 60)], seed=ord(label[0]) + fold), tmp_path / f"{label}{fold}.npz")
    rows = [f"{label}{fold}.npz,{label},{fold}" for label in ("heads", "tails") for fold in (1, 2)]
    (tmp_path / "manifest.csv").write_text("\n".join(["path,label,fold", *rows]))
    (tmp_path / "m.keras").write_bytes(b"good")
    result = invoke_command(
        train_command, "--data", tmp_path, "--test-fold", 2, "--out", tmp_path / "m.keras", status=1
    )
    assert "no better than chance" in result.stderr and "convert" not in result.stdout
    assert (tmp_path / "m.keras").read_bytes() == b"good"
    assert load_checkpoint(tmp_path / "m-rejected-1.keras").spec.labels == ("heads", "tails")


def test_fine_tuning_adds_a_mode_to_a_family_keeps_the_others_and_rejects_a_repeat(tmp_path):
    data, out = tmp_path / "data", tmp_path / "mine.keras"
    for seed in range(3):
        save_npz(simulate_drilling(seed), data / "drill" / f"{seed}.npz")
    result = invoke_command(
        train_command, "--from", "tcmh-lite", "--data", data, "--family", "Drill=train", "--out", out
    )
    assert "Before fine-tuning, accuracy on those windows was 0.00%" in result.stdout
    assert "Recall of the starting model's modes" in result.stdout and "precision" not in result.stdout
    invoke_command(convert, out, "--int8", "--out", tmp_path)
    before, after = Recognizer(), Recognizer(tmp_path / "mine-int8.tflite")
    assert after.model.spec.labels == (*before.model.spec.labels, "drill")
    assert after.model.spec.roles == before.model.spec.roles | {"drill": "vehicle"}
    assert after.model.spec.ride == before.model.spec.ride
    assert {(each.window_mode, each.family) for each in after.classify(simulate_drilling(9))[2:]} == {("drill", "rail")}
    trip = simulate_trip([(mode, 60) for mode in ("still", "walk", "run", "bike", "car", "train")])
    pairs = zip(before.classify(trip), after.classify(trip), strict=True)
    assert np.mean([old.window_mode == new.window_mode for old, new in pairs]) > 0.9

    with pytest.raises(train.NoBetterError, match="than the one it started from") as rejection:
        train.fine_tune(out, data, out=out)
    assert rejection.value.result.spec.families["drill"] == "rail" and "has seen" in rejection.value.result.split


def test_fine_tuning_on_two_real_tram_rides_learns_them_and_keeps_subway_recall(shared, tmp_path):
    def load_label(label, pattern):
        rows = [f"{path},{label}" for path in sorted((shared / "corpus").glob(pattern))]
        (tmp_path / "manifest.csv").write_text("\n".join(["path,label", *rows]))
        return load_windows(train.DataChoice(tmp_path), base.spec.signal)

    def measure_recall(checkpoint, windows):
        predicted = np.array(checkpoint.spec.labels)[predict_checkpoint(checkpoint, windows).argmax(axis=1)]
        return np.mean(predicted == windows.labels[0])

    base = load_checkpoint(BUNDLED_DIR / "tcmh-lite.keras")
    trams, subways = load_label("tram", "nl-iphone-c/tram-0[12].npz"), load_label("subway", "*/subway-*.npz")
    is_held_out = trams.start_s // 60 % 3 == 2  # every third minute
    tuned = refit_last_layer(base, trams.subset(~is_held_out), TrainingOptions())
    assert measure_recall(tuned, trams.subset(is_held_out)) > 0.5
    assert measure_recall(base, subways) - measure_recall(tuned, subways) < 0.1


def test_documented_example_runs_with_redirected_streams_as_in_a_notebook(tmp_path, monkeypatch):
    (code,) = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/training.md").read_text("utf-8"), re.DOTALL
    )
    monkeypatch.chdir(tmp_path)
    for seed in range(2):
        save_npz(simulate_drilling(seed), tmp_path / "my-trips" / "tram" / f"{seed}.npz")
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()):
        exec(code, {})
    assert printed.getvalue().startswith("build/tram.keras unseen groups") and "subway" in printed.getvalue()


@pytest.mark.parametrize(("missing_array", "cause"), [("replay_labels", "unfinished run"), ("replay_means", "damaged")])
def test_checkpoint_with_incomplete_replay_arrays_is_not_fine_tuned(trips, tmp_path, missing_array, cause):
    checkpoint = load_checkpoint(BUNDLED_DIR / "tcmh-lite.keras")
    del checkpoint.arrays[missing_array]
    checkpoint.save(tmp_path / "base.keras")
    with pytest.raises(InputError, match=cause):
        train.fine_tune(tmp_path / "base.keras", trips, out=tmp_path / "tuned.keras")
