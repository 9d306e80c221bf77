"""The Java library in a JVM that persists between requests."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from android_demo import toolchain
from android_demo.build_aar import LIBRARY_DIR

JAVA_DIR = Path(__file__).parent / "java"


def require_conda_tool(name):
    """Return the path of the program `name` that `make android-tools` installs, or skip the test."""
    path = toolchain.CACHE_DIR / "tools" / "bin" / name
    if not path.exists():
        pytest.skip(f"{path} is absent; run `make android-tools`")
    return path


def get_native_environment(native_dir):
    """Return the environment variables with which a JVM loads the interpreter in `native_dir`."""
    return os.environ | {"LD_LIBRARY_PATH": str(native_dir)}


@contextmanager
def start_replay_process(directory, native_dir=None, options=()):
    """Yield a function that sends a command to Replay.java. Real models need the `native_dir` of bionic.py."""
    libraries = toolchain.get_compile_classpath(directory)
    toolchain.compile_java([LIBRARY_DIR, JAVA_DIR / "replay"], libraries, directory / "classes", release=17)
    command = [
        "java",
        "-Dfile.encoding=UTF-8",
        *options,
        "-cp",
        toolchain.join_classpath([directory / "classes", *libraries]),
        "tcmh.replay.Replay",
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(
        command, cwd=directory, env=native_dir and get_native_environment(native_dir), **pipes
    ) as process:

        def send_command(command, **request):
            print(json.dumps(request | {"command": command}, default=str), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield send_command
