import re

import pytest
from numpy.testing import assert_array_equal

from runtime import InputError
from tests.releases import layouts
from tests.releases.reading import edit_line, get_values, load_path
from train.data.releases import text

MOTION, LOG = "User1/220617/Hips_Motion.txt", "data_raw_training/1_Walk/1_Pocket/1.log"


def write_release_with(root, name):
    path, data = root / name, layouts.simulate_labelled_trip([("walk", 60 if "2018" in name else 15)])
    if name.startswith("User1"):
        layouts.write_day(path.parent, *data)
    elif name.startswith("2018"):
        layouts.write_frames(
            path.parent, *layouts.simulate_labelled_trip([("walk", 120)]), 6000, order=[2, 1], sensors=["accelerometer"]
        )
    elif name.startswith("2019"):
        layouts.write_frames(path.parent, *data)
    elif name.startswith("2023"):
        layouts.write_continuous(path.parent, *data)
    else:
        layouts.write_htc(path, layouts.make_htc_samples("walk", 15))
    return path


def drop_last_cell(line):
    return line.rsplit(maxsplit=1)[0]


@pytest.mark.parametrize(
    ("name", "line", "change", "cause"),
    [
        (MOTION, 1, drop_last_cell, "it has 22 numbers, and should have 23"),
        (MOTION, 1234, lambda line: line + " 1", "it has 24 numbers"),
        (MOTION, 1500, lambda line: line.replace(" ", " x", 1), "'x.*' is not a number"),
        (MOTION, 700, lambda line: "NaN " + line.split(" ", 1)[1], "its time is not a number"),
        ("User1/220617/Label.txt", 1400, lambda line: line.replace(" 2 ", " 9 "), "labels are whole numbers from 0"),
        ("2018/train_order.txt", 2, lambda _: "2", "the order must have each number from 1 to 2 once"),
        ("2019/Gyr_y.txt", 3, drop_last_cell, "it has 499 numbers, and should have 500"),
        ("2019/Label.txt", 2, lambda line: "2.5" + line[1:], "labels are whole numbers"),
        ("2023/Mag.txt", 900, lambda line: "2" + line[1:], "its time is not that of Acc.txt"),
        ("walk/1.txt", 2000, drop_last_cell, "it must be a time in ns"),
        ("walk/1.txt", 1999, lambda line: re.sub("[AGM]", "Q", line), "it must be a time in ns"),
        (LOG, 2001, drop_last_cell, "three numbers must follow"),
    ],
)
def test_a_malformed_file_is_named_with_its_line(tmp_path, name, line, change, cause):
    edit_line(write_release_with(tmp_path, name), line, change)
    with pytest.raises(InputError, match=f"{name}, line {line}: {cause}"):
        load_path(tmp_path)


@pytest.mark.parametrize(("name", "line"), [(MOTION, 1500), ("User1/220617/Label.txt", 1500), ("2019/Mag_z.txt", 3)])
def test_a_file_that_is_truncated_is_named(tmp_path, name, line):
    edit_line(write_release_with(tmp_path, name), line, lambda _: "")
    with pytest.raises(InputError, match=f"{name} ends at line {line - 1}, but"):
        load_path(tmp_path)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("2018/train_order.txt", "put their order file"),
        ("2019/Gyr_y.txt", "lacks Gyr_y.txt"),
        ("User1/220617/Label.txt", "has motion files but no Label.txt"),
    ],
)
def test_a_missing_file_is_named(tmp_path, name, cause):
    write_release_with(tmp_path, name).unlink()
    with pytest.raises(InputError, match=cause):
        load_path(tmp_path)


def test_an_overlong_line_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 2**20)
    edit_line(write_release_with(tmp_path, MOTION), 3, lambda _: "1 " * 2**20)
    with pytest.raises(InputError, match="line 3: it is longer than 1 MB"):
        load_path(tmp_path)


@pytest.mark.parametrize("name", [MOTION, "2019/Acc_x.txt", "2023/Gyr.txt", "walk/1.txt", LOG])
def test_spacing_line_ends_and_letter_case_change_nothing(tmp_path, name):
    path = write_release_with(tmp_path, name)
    expected = get_values(load_path(tmp_path))
    content = re.sub("[ \t]", "  ", path.read_text()).replace("\n", " \r\n\r\n").rstrip()
    path.unlink()
    path.with_name(path.name.upper()).write_text(content, encoding="utf-8-sig", newline="")
    assert_array_equal(get_values(load_path(tmp_path)), expected)
