"""Days spliced from clips, and their replay through simulated phones by the Java sensing policy."""

import json
import subprocess
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from android_demo import toolchain
from android_demo.build_aar import LIBRARY_DIR
from tests.android.jvm import JAVA_DIR, get_native_environment

DAY_S = 86_400
# The samples that one real phone reserves; its gyroscope has no FIFO.
FIFO_COUNTS = {"accelerometer": 3000, "magnetometer": 600}
ALARMS_PER_HOUR_BY_BUCKET = {"active": 720, "working set": 10, "frequent": 2, "rare": 1, "restricted": 0}


class Phone(NamedTuple):
    fifo_counts: dict[str, int]
    has_trigger: bool  # a significant-motion sensor
    alarms_per_hour: int = ALARMS_PER_HOUR_BY_BUCKET["active"]  # 0 stands for one a day
    is_continuous: bool = False


CONTINUOUS = Phone({}, False, is_continuous=True)
HARDWARE = {
    "FIFO and significant motion": Phone(FIFO_COUNTS, True),
    "significant motion alone": Phone({}, True),
    "FIFO alone": Phone(FIFO_COUNTS, False),
    "neither": Phone({}, False),
}
PHONES = {
    (name, bucket): phone._replace(alarms_per_hour=alarms_per_hour)
    for name, phone in HARDWARE.items()
    for bucket, alarms_per_hour in ALARMS_PER_HOUR_BY_BUCKET.items()
}


class Clip(NamedTuple):
    directory: Path
    duration_s: float


class Leg(NamedTuple):
    label: str
    start_s: float
    end_s: float


class Transition(NamedTuple):
    mode: str
    family: str
    time_s: float
    reported_s: float  # when the listener was called


class Plan(NamedTuple):
    start_s: float
    end_s: float
    sensors: list[str]
    needs_wake_lock: bool
    awaits_motion: bool


class ReplayResult(NamedTuple):
    transitions: list[Transition]
    problems: list[str | None]
    costs: dict[str, list[float]]  # by day; counts of `alarms` and `triggers`, and otherwise seconds
    plans: list[Plan]  # empty with a real network


def save_clip(sensors, directory):
    """Write `sensors`, (times, values) by name, to `directory` in the layout of Days.java, and return the Clip."""
    directory.mkdir(parents=True)
    first_s, last_s = sensors["accelerometer"][0][[0, -1]]
    for sensor, (time_s, values) in sensors.items():
        np.vstack([time_s - first_s, values.T]).astype("<f8").tofile(directory / sensor)
    return Clip(directory, float(last_s - first_s))


@dataclass
class Days:
    legs: list[Leg] = field(default_factory=list)
    pieces: list[tuple] = field(default_factory=list)  # directory, the clip's origin, start, end
    motions: list[tuple] = field(default_factory=list)  # start, end, latency of significant motion
    continuous_spans: list[tuple] = field(default_factory=list)  # start, end of what CONTINUOUS replays

    @property
    def end_s(self):
        return self.legs[-1].end_s if self.legs else 0.0

    def add_leg(self, label, duration_s, clips, trigger_s=None, skipped_s=0.0):
        """Append a leg that cycles through `clips`, from `skipped_s` into the first.

        Significant motion fires `trigger_s` after each arming, or never if that is None.
        """
        leg = Leg(label, self.end_s, self.end_s + duration_s)
        self.legs.append(leg)
        if trigger_s is not None:
            self.motions.append((leg.start_s, leg.end_s, trigger_s))
        start_s = leg.start_s
        for clip in cycle(clips):
            end_s = min(start_s + clip.duration_s - skipped_s, leg.end_s)
            self.pieces.append((clip.directory, start_s - skipped_s, start_s, end_s))
            start_s, skipped_s = end_s, 0.0
            if end_s == leg.end_s:
                return


def compile_replay(directory):
    """Compile the library and the simulated phone into `directory`, and return the class path."""
    libraries = toolchain.get_compile_classpath(directory)
    toolchain.compile_java([LIBRARY_DIR, JAVA_DIR / "days"], libraries, directory / "classes", release=17)
    return [directory / "classes", *libraries]


def replay_days(days, phones, model_path, libraries, directory, native_dir=None):
    """Return a ReplayResult for each of `phones`. Without `native_dir`, Oracle.java replaces the network."""
    request = {
        "model": model_path,
        "is_oracle": native_dir is None,
        "pieces": days.pieces,
        "motions": days.motions,
        "continuous_spans": days.continuous_spans,
        "phones": [phone._asdict() for phone in phones],
    }
    (directory / "days.json").write_text(json.dumps(request, default=str))
    command = [
        "java",
        "-XX:+UseSerialGC",
        "-cp",
        toolchain.join_classpath(libraries),
        "tcmh.days.ReplayDays",
        "days.json",
    ]
    result = subprocess.run(
        command, cwd=directory, env=native_dir and get_native_environment(native_dir), capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return [
        ReplayResult(
            [Transition(*row) for row in reply["transitions"]],
            reply["problems"],
            reply["costs"],
            [Plan(*row) for row in reply["plans"]],
        )
        for reply in map(json.loads, result.stdout.splitlines())
    ]
