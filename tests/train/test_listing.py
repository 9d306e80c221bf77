import os
import unicodedata

import pytest

from runtime import InputError
from runtime.simulate import save_npz
from runtime.spec import SignalSpec
from tests.classify.diary.files import write_recording
from tests.readers import synthetic_exports
from tests.readers.synthetic_exports import format_plain_lines, simulate_walk, write_lines
from train.data.load import DataChoice, load_windows
from train.data.splits import split_windows


def write_plain(path, seed):
    return write_lines(path, format_plain_lines(simulate_walk(seed=seed).sensors["accelerometer"]))


def write_export(app, directory, seed=0):
    if app == "phyphox":
        return synthetic_exports.write_phyphox(directory, simulate_walk(seed=seed))
    return synthetic_exports.write_sensor_logger(
        directory, synthetic_exports.make_app_records(simulate_walk(seed=seed), "android")
    )


def list_used_names(directory):
    return sorted(origin.name for origin in load_windows(DataChoice(directory), SignalSpec()).origins)


def test_training_takes_any_suffix_and_linked_directorys_and_names_the_rest(tmp_path, capsys):
    data = tmp_path / "data"
    write_plain(data / "walk" / "a.txt", 0)
    write_plain(data / "walk" / "day" / "b.csv", 1)
    write_plain(data / "walk" / "day" / "c.log", 2)
    write_plain(tmp_path / "elsewhere" / "d.csv", 3)
    write_plain(data / "loose.csv", 4)
    (data / "walk" / "linked").symlink_to(tmp_path / "elsewhere")
    (data / "walk" / "up").symlink_to(data)
    (data / "walk" / "day" / "loop").symlink_to(data / "walk")
    (data / "walk" / "gone.csv").symlink_to(tmp_path / "nothing")
    os.mkfifo(data / "walk" / "pipe.csv")
    (data / "walk" / "notes.md").write_text("sunny")
    (data / "bus").mkdir()
    assert list_used_names(data) == ["walk/a.txt", "walk/day/b.csv", "walk/day/c.log", "walk/linked/d.csv"]
    notes = capsys.readouterr().err
    for name in ("loose.csv", "walk/up", "walk/day/loop", "walk/gone.csv", "walk/pipe.csv", "walk/notes.md", "bus"):
        assert name in notes


@pytest.mark.parametrize("app", ["phyphox", "Sensor Logger"])
def test_an_export_unzipped_into_a_labels_directory_is_one_recording(tmp_path, app, capsys):
    directory = write_export(app, tmp_path / "walk")
    windows = load_windows(DataChoice(tmp_path), SignalSpec())
    assert len(windows.origins) == 1 and len(windows) == 2 and windows.present.all()

    synthetic_exports.zip_directory(write_export(app, tmp_path / ".same"), directory / "same.zip")
    save_npz(simulate_walk(seed=1), directory / "b.npz")
    write_plain(directory / "c.csv", 2)
    write_export(app, directory / "d", 3)
    assert list_used_names(tmp_path) == ["walk", "walk/b.npz", "walk/c.csv", "walk/d"]
    assert "samples that another file covers" in capsys.readouterr().err


def test_sensor_files_of_several_trips_are_one_recording_each(tmp_path):
    for trip in range(2):
        for sensor in ("accelerometer", "linear_acceleration"):
            header = f"time (s),{sensor}_x (m/s^2),{sensor}_y (m/s^2),{sensor}_z (m/s^2)"
            lines = format_plain_lines(simulate_walk(seed=trip).sensors[sensor], header)
            write_lines(tmp_path / "walk" / f"trip{trip}_{sensor}.csv", lines)
    write_plain(tmp_path / "walk" / "whole.csv", 2)
    assert list_used_names(tmp_path) == [
        "walk/trip0_accelerometer.csv",
        "walk/trip1_accelerometer.csv",
        "walk/whole.csv",
    ]


def test_the_two_unicode_spellings_of_a_label_are_one_mode(tmp_path):
    spellings = [unicodedata.normalize(form, "Vélo") for form in ("NFC", "NFD")]
    for seed, spelling in enumerate(spellings):
        save_npz(simulate_walk(seed=seed), tmp_path / spelling / f"{seed}.npz")
    windows = load_windows(DataChoice(tmp_path, labels=(spellings[1],)), SignalSpec())
    assert (windows.labels, len(windows)) == (("vélo",), 4)


@pytest.mark.parametrize(("label", "cause"), [("\x1b[2Jwalk", "printable text"), ("Unknown", "cannot be a label")])
def test_a_directory_that_cannot_be_a_label_is_refused(tmp_path, label, cause):
    (tmp_path / label).mkdir()
    with pytest.raises(InputError, match=cause) as error:
        list_used_names(tmp_path)
    assert str(error.value).isprintable()


@pytest.mark.parametrize(("phone_count", "phones"), [(1, "same phone as training"), (4, "other phones")])
def test_the_rotated_files_of_a_trip_stay_on_one_side_and_the_split_names_the_phones(tmp_path, phone_count, phones):
    for day in range(4):
        for index, mode in enumerate(["still", "still", "walk", "walk"]):
            start_s, device = 1.75e9 + 86400 * day + 12 * index, f"phone {day % phone_count}"
            path = tmp_path / mode / f"{day}-{index}.csv"
            write_recording(path, (mode, 12), start_s=start_s, device=device, seed=[day, index])
    split = split_windows(load_windows(DataChoice(tmp_path), SignalSpec()), "group", 0)
    days = [set(((part.start_s - 1.75e9) // 86400).tolist()) for part in split[:3]]
    assert sorted(day for part in days for day in part) == [0, 1, 2, 3] and days[2]
    assert split.name == f"unseen groups; {phones}"
