"""The README's and the API page's commands and code, run as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from runtime import Recognizer
from runtime.simulate import save_npz, simulate_trip

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def find_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/runtime.md"])
def test_the_python_example_prints_the_simulated_trip(page):
    (code,) = find_code_blocks(page, "python")
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert re.search(r"still.*walk.*run", output, re.DOTALL)


def test_the_readmes_commands_run(tmp_path):
    for seed in range(3):
        save_npz(simulate_trip([("subway", 30)], seed=seed), tmp_path / "my-trips" / "tram" / f"{seed}.npz")
    lines = [
        re.sub("^tcmh ", "python -m tcmh ", line) for line in "".join(find_code_blocks("README.md", "sh")).splitlines()
    ]
    # A live source would wait for a phone; tests/live covers it.
    runnable = [line for line in lines if line.startswith("python -m") and not re.search("sensor-logger|browser", line)]
    commands = [shlex.split(line, comments=True)[1:] for line in runnable]
    assert len(commands) >= 5
    for command in commands:
        result = subprocess.run([sys.executable, *command], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
    assert "walk" in result.stdout and "build/model-int8.tflite" in result.stderr
    tram = Recognizer(tmp_path / "build/model-int8.tflite").classify(simulate_trip([("subway", 30)], seed=3))
    assert np.mean([one.probabilities["tram"] for one in tram]) > 0.5  # on a recording that it was not trained on


def test_the_readmes_make_targets_exist():
    targets = set(re.findall(r"\bmake ([a-z-]+)", "".join(find_code_blocks("README.md", "sh"))))
    assert "demo" in targets and targets <= set(
        re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
