"""A plain install from the wheel, in a clean environment outside the checkout."""

import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.system
def test_a_plain_install_classifies_and_names_the_extras_that_it_lacks(tmp_path):
    def python(*arguments, check=True):
        command = [tmp_path / "env" / "bin" / "python", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=check)

    venv.create(tmp_path / "env", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env"]
    subprocess.run([*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", ROOT], check=True)
    installed = {path.name.split("-")[0] for path in (tmp_path / "env").glob("lib/*/site-packages/*.dist-info")}
    assert "ai_edge_litert" in installed and not {"tensorflow", "keras"} & installed
    assert len(list((tmp_path / "env").glob("lib/*/site-packages/train/checkpoints/*.keras"))) == 2

    python("-m", "runtime.simulate", "trip.npz")
    for model in ("tcmh", "tcmh-lite"):
        assert "run" in python("-m", "runtime", "classify", "trip.npz", "--model", model).stdout
    for package in ("runtime", "train", "convert"):
        assert list((tmp_path / "env").glob(f"lib/*/site-packages/{package}/py.typed"))

    (tmp_path / "train.py").write_text("raise SystemExit('my own script')")
    for arguments in (["--help"], ["legs", "trip.npz"], ["convert", "--help"]):
        subprocess.run([tmp_path / "env/bin/tcmh", *arguments], cwd=tmp_path, check=True)
    (tmp_path / "train.py").unlink()
    for command, extra in ((["convert", "--int8"], "convert"), (["train", "--data", "."], "train")):
        result = python("-m", *command, check=False)
        assert (
            result.returncode == 1 and f'pip install ".[{extra}]"' in result.stderr and "Traceback" not in result.stderr
        )
