"""docs/extending.md, followed on a copy of the project."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from runtime import Recognizer
from runtime.simulate import save_npz, simulate_trip

ROOT = Path(__file__).parents[1]
PROGRAM = """
import convert, train
from runtime import Recognizer
Recognizer().push("light", 0.0, 300.0)
train.fit("data", model="small", epochs=30)
convert.export("build/model.keras")
"""


def replace_in_file(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(encoding="utf-8"), count=1, flags=re.DOTALL)
    assert count
    path.write_text(text, encoding="utf-8")


def test_a_new_network_trains_and_converts_beside_a_new_sensor(tmp_path):
    network, sensor = re.findall(r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text("utf-8"), re.DOTALL)
    for package in ("runtime", "train", "convert"):
        shutil.copytree(ROOT / package, tmp_path / package)
    directory = tmp_path / "train/networks/small"
    directory.mkdir()
    (directory / "__init__.py").touch()
    (directory / "recipe.py").write_text(network)
    replace_in_file(
        tmp_path / "train/recipes.py", r"(RECIPES = .*?\()", r"from train.networks.small.recipe import SMALL\n\1SMALL, "
    )
    replace_in_file(tmp_path / "runtime/sensors.py", r"(SENSOR_TABLE = \{.*?\n)\}", rf"\1{sensor}}}")
    for seed, mode in enumerate(["still", "run"] * 2):
        save_npz(simulate_trip([(mode, 40)], seed=seed), tmp_path / "data" / mode / f"{seed}.npz")

    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=os.environ | {"PYTHONPATH": "."}, check=True)
    recognizer = Recognizer(tmp_path / "build/model.tflite")
    predictions = recognizer.classify(simulate_trip([("still", 10), ("run", 10)], seed=9))
    assert recognizer.model.spec.name == "small"
    assert (predictions[0].window_mode, predictions[-1].window_mode) == ("still", "run")
