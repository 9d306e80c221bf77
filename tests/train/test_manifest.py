import math
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from runtime import InputError, Recording, Samples
from runtime.commands.legs import legs as legs_command
from runtime.readers.spreadsheet import find_decimal_signs, parse_number
from runtime.simulate import save_npz, simulate_trip
from runtime.spec import SignalSpec
from tests.classify.diary.files import EVENING, write_recording
from train.data.listing import list_recordings
from train.data.load import DataChoice, load_windows
from train.data.splits import split_windows

HEADER = "recording,start_s,end_s,mode\n"


@pytest.fixture
def directory(tmp_path):
    for name in ("a.npz", "b.npz", "-c.npz"):
        (tmp_path / name).touch()
    return tmp_path


def write_table(directory, text, name="legs.csv"):
    (directory / name).write_bytes(text.encode())
    return directory / name


def load_starts_by_label(data, **choices):
    windows = load_windows(DataChoice(data, **choices), SignalSpec())
    return {label: windows.start_s[windows.label == index].tolist() for index, label in enumerate(windows.labels)}


@pytest.mark.parametrize(
    "text",
    [
        "path,label,group,fold\na.npz,walk,anna,1\nb.npz,bus,,\n",
        "\ufeffMy trips\r\n\r\nPath;Label;Group;Fold\r\na.npz;Walk;Anna;1,0\r\n;;;\r\nb.npz;BUS ;;\r\n",
        'fold\tnote\tlabel\tgroup\tpath\n1.0\t"a, b"\twalk\tanna\ta.npz\n\t\tbus\t\tb.npz',
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(directory, text):
    write_table(directory, text, "Manifest.csv")
    assert [
        (entry.name, entry.label, entry.group, entry.fold, entry.is_timed) for entry in list_recordings(directory)
    ] == [
        ("a.npz", "walk", "anna", 1, False),
        ("b.npz", "bus", "b.npz", None, False),
    ]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "'-c.npz,1.5,1234.25,walk\n'-c.npz,1234.25,1300,unknown\n'-c.npz,1300,2000,bus\n",
        HEADER + '-c.npz,"1,300.00",2.00E+03,Bus\n' + HEADER + './-c.npz,1.50,"1,234.25",walk\n-c.npz,1250,1260,\n',
        HEADER + "-c.npz,1.5,600,walk\n-c.npz,600,1234.25,walk\n-c.npz,1300,2000,bus\n",
        "sep=;\r\nRecording;Start (s);End (s);started_at;Mode\r\n"
        "-c.npz;1,5;1.234,25;05.01.27 08:00;walk\r\n-c.npz;1.300;2\u00a0000;46392,35;bus\r\n",
        "path\tstart_s\tend_s\tmode\tlabel\n-c.npz\t1,500\t1234,250\tbike\twalk\n-c.npz\t1300\t2000\tcar\tbus\n",
    ],
)
def test_legs_read_the_same_however_they_were_saved(directory, text):
    (entry,) = list_recordings(write_table(directory, text))
    assert (entry.path.name, entry.legs) == ("-c.npz", ((1.5, 1234.25, "walk"), (1300, 2000, "bus")))


@given(st.integers(-(10**12), 10**12), st.sampled_from(["", ",", ".", " ", "'"]), st.sampled_from(".,"))
def test_a_time_survives_any_grouping_and_decimal_sign(hundredths, grouping, sign):
    cell = f"{hundredths / 100:_.2f}".replace(".", sign).replace("_", grouping.replace(sign, ""))
    assert parse_number(cell, find_decimal_signs([cell], ";")) == hundredths / 100


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,mode\na.npz,walk", "columns path and label"),
        ("path,label\nd.npz,walk", "line 2: d.npz does not exist"),
        ("path,label\na.npz,", "line 2: every row needs"),
        ("path,label\na.npz,walk\n./a.npz,bus", "line 3: a.npz is listed twice"),
        ("path,label,fold\na.npz,walk,1.5", "whole number"),
        ("path,label\na.npz,Unknown", "no labelled row"),
        ("path,label\na.npz,\x1b[2Jwalk", r"printable text; got '\\x1b"),
        ("path,label,label\na.npz,walk,bus", "two columns named label"),
        ("path,label,start_s\na.npz,walk,5", "needs both start_s and end_s"),
        ("recording,mode,started_at,finished_at\na.npz,walk,08:00,08:10", "needs both start_s and end_s"),
        (HEADER + "a.npz,50,90,bus\na.npz,0,60,walk", "line 3: a.npz has a leg that overlaps line 2"),
        (HEADER + "a.npz,,,bus\na.npz,0,60,walk", "overlaps"),
        (HEADER + "a.npz,1.8E+09,1.8E+09,bus", "line 2: end_s must be after start_s"),
        (HEADER + "a.npz,01. Aug,60,bus", "line 2: start_s must be a number.*a date"),
        (HEADER + "a.npz,0,nan,bus", "end_s must be a number"),
        (HEADER + "a.npz,0,60,5,bus", "more cells than the header"),
        ("recording;start_s;end_s;mode\na.npz;0;1.234;bus", "may be 1.234 or 1234"),
        ("path,start_s,end_s,label,group\na.npz,0,9,bus,x\na.npz,9,20,walk,y", "one side of a split"),
        ("path,start_s,end_s,label,fold\na.npz,0,9,bus,1\na.npz,9,20,walk,2", "one side of a split"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_cause(directory, text, cause):
    with pytest.raises(InputError, match=cause):
        list_recordings(write_table(directory, text))


def test_a_recording_is_found_beside_the_table_or_from_the_current_directory(directory, monkeypatch):
    (directory / "out").mkdir()
    monkeypatch.chdir(directory)
    table = write_table(Path("out"), HEADER + "a.npz,,60,walk")
    (entry,) = list_recordings(table)
    assert (entry.path, entry.legs) == (directory / "a.npz", ((-math.inf, 60, "walk"),))
    (directory / "out" / "a.npz").touch()
    with pytest.raises(InputError, match="both in out and in the current directory"):
        list_recordings(table)


def test_edited_dates_are_reported_as_unused(directory, capsys):
    rows = "a.npz,0,60,walk,2027-01-05T08:00:00+01:00,2027-01-05T08:0{}:00+01:00"
    for minute, is_noted in ((1, False), (2, True)):
        list_recordings(write_table(directory, HEADER.strip() + ",started_at,finished_at\n" + rows.format(minute)))
        assert ("Only start_s and end_s are used" in capsys.readouterr().err) == is_noted


def test_a_window_takes_the_label_of_the_leg_that_holds_all_of_it(tmp_path):
    save_npz(simulate_trip([("walk", 61)], 50), tmp_path / "day.npz")
    legs = "day.npz,0.3,17,walk\nday.npz,17,30,bus\nday.npz,30,40,unknown\nday.npz,50,,walk\n"
    table = write_table(tmp_path, HEADER + legs)
    assert load_starts_by_label(table) == {"walk": [0, 5, 10, 50, 55], "bus": [20, 25]}
    assert load_starts_by_label(table, labels=("Bus",)) == {"bus": [20, 25]}
    with pytest.raises(InputError, match=r"runs from 0.0 to 61.0 s, so its bus from 100.0 to 200.0 s lies outside"):
        load_starts_by_label(write_table(tmp_path, HEADER + "day.npz,0,30,walk\nday.npz,100,200,bus"))


def test_a_recording_whose_clock_restarts_is_skipped_with_none_of_its_windows(tmp_path, capsys):
    time_s, values = simulate_trip([("run", 60)], 50).sensors["accelerometer"]
    save_npz(Recording({"accelerometer": Samples(time_s % 30, values)}), tmp_path / "twice.npz")
    save_npz(simulate_trip([("still", 21)], 50), tmp_path / "once.npz")
    table = write_table(tmp_path, HEADER + "twice.npz,0,30,run\nonce.npz,0,20,still")
    windows = load_windows(DataChoice(table), SignalSpec())
    assert windows.labels == ("still",) and "twice.npz: its clock restarts" in capsys.readouterr().err
    assert windows.batch(slice(None), ("linear_acceleration",)).window.std() < 0.1


def test_a_recording_with_legs_stays_on_one_side_even_if_no_other_has_its_mode(tmp_path):
    rows = []
    for day in range(5):
        save_npz(simulate_trip([("walk", 61)], 25, ("accelerometer",), seed=day), tmp_path / f"{day}.npz")
        rows.append(f"{day}.npz,0,30,walk\n{day}.npz,30,60,{'bus' if day else 'ferry'}\n")
    windows = load_windows(DataChoice(write_table(tmp_path, HEADER + "".join(rows))), SignalSpec())
    for seed in range(5):
        train, validation, test = (set(part.origin) for part in split_windows(windows, "group", seed)[:3])
        assert 0 in train and test and len(train) + len(validation) + len(test) == 5


def test_the_table_that_legs_writes_is_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_npz(simulate_trip([("still", 60), ("run", 61)], 50), tmp_path / "=day.npz")
    table = CliRunner().invoke(legs_command, ["=day.npz", "--format", "csv"], catch_exceptions=False).stdout
    starts = load_starts_by_label(write_table(tmp_path, table.replace(",run,", ",skating,")))
    assert list(starts) == ["still", "skating"] and np.abs(np.array(starts["skating"][0]) - 60) <= 5
    assert len(starts["still"]) + len(starts["skating"]) >= 23


@pytest.mark.parametrize("names", [("caf\xe9.npz", "cafe\u0301.npz"), ("cafe\u0301.npz", "caf\xe9.npz")])
def test_an_accent_finds_its_file_however_it_is_composed(tmp_path, names):
    on_disk, typed = names
    (tmp_path / on_disk).touch()
    (entry,) = list_recordings(write_table(tmp_path, f"path,label\n{typed},walk\n"))
    assert entry.path.samefile(tmp_path / on_disk)


def test_a_table_of_legs_reaches_all_files_of_the_timeline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, (name, minutes) in enumerate({"walk/a.csv": 0, "b.csv": 1, "bus/c.csv": 600}.items()):
        moment = EVENING + timedelta(minutes=minutes)
        write_recording(tmp_path / "phone" / name, ("walk", 60), moment=moment, device="P", seed=seed)
    table = write_table(tmp_path, HEADER + "phone/walk/a.csv,50,70,walk\nphone/walk/a.csv,36000,36010,bus")
    assert load_starts_by_label(table) == {"walk": [50, 55, 60, 65], "bus": [36000, 36005]}


def test_missing_values_are_no_labels_and_a_misspelling_is_no_new_mode(tmp_path):
    save_npz(simulate_trip([("walk", 61)], 25), tmp_path / "a.npz")

    def write_labels(*labels):
        return write_table(tmp_path, HEADER + "".join(f"a.npz,{5 * i},{5 * i + 5},{x}\n" for i, x in enumerate(labels)))

    assert list(load_starts_by_label(write_labels("NA", "?", "#N/A", "-", "bus?", "tram", "fiets"))) == [
        "fiets",
        "tram",
    ]
    for labels in (["wlak"], ["buss"], ["subwy"], ["fiets", "feits", "fiets"]):
        with pytest.raises(InputError, match="looks like a misspelling"):
            load_starts_by_label(write_labels(*labels))
    assert list(load_starts_by_label(write_labels("cab", "walk"), labels=("cab", "walk"))) == ["cab", "walk"]
