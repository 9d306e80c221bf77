import shutil
import subprocess
import sys
from pathlib import Path

import runtime

PROGRAM = """
from runtime import Recognizer
from runtime.readers import read_recording
from runtime.sensors import SENSORS
from runtime.simulate import simulate_trip
from runtime.spec import SignalSpec

recognizer = Recognizer()
if "light" in SENSORS:
    recognizer.push("light", 0.0, 300.0)
print(len(SENSORS), SignalSpec().sensors, recognizer.classify(simulate_trip([("walk", 10)])))
"""


def test_a_sixth_sensor_is_one_entry_and_changes_no_model(tmp_path):
    def run_program():
        return subprocess.check_output([sys.executable, "-B", "-c", PROGRAM], cwd=tmp_path, text=True).split(" ", 1)

    shutil.copytree(Path(runtime.__file__).parent, tmp_path / "runtime", ignore=shutil.ignore_patterns("*.pyc"))
    before, table = run_program(), tmp_path / "runtime/sensors.py"
    entry = '    "light": Sensor(1, "lx", (0.0, 1e5), is_held=True),\n}\nSENSORS ='
    table.write_text(table.read_text("utf-8").replace("}\nSENSORS =", entry), "utf-8")
    assert run_program() == [str(int(before[0]) + 1), before[1]]
