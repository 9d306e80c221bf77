"""Run the installed runtime on an emulated Raspberry Pi processor, and compare its output with this machine's.

python deploy/emulate_arm.py arm64|armhf

Needs Debian 12 and the development environment, but not root: the emulator, an ARM Python and the wheels are unpacked
under build/arm, and the system's own packages and dpkg architectures stay as they are.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import Distribution
from pathlib import Path
from typing import Any, NamedTuple

import click
from packaging.requirements import Requirement

from runtime.commands.doctor import TOLERANCE
from runtime.simulate import MOTIONS, save_npz, simulate_trip

REPOSITORY_ROOT = Path(__file__).resolve().parents[1]
CACHE = REPOSITORY_ROOT / "build" / "arm"
MIN_AGREEMENT = 0.9  # of modes; a near tie may differ


class Target(NamedTuple):
    machine: str
    emulator: str
    processor: str
    debian_packages: tuple[str, ...]


TARGETS = {
    "arm64": Target("aarch64", "qemu-aarch64-static", "cortex-a72", ("python3", "libstdc++6")),
    # NumPy publishes no wheel for 32-bit ARM.
    "armhf": Target("armv7l", "qemu-arm-static", "cortex-a7", ("python3", "libstdc++6", "python3-numpy")),
}
# ai-edge-litert reads /proc/cpuinfo, and crashes on the host's. This is a Pi 4's core.
CORE_INFO = (
    "processor\t: {}\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\n"
    "CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n"
)


def run_command(*command: Any, cwd: Path | None = None) -> str:
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    if result.returncode:
        command_line = " ".join(result.args)
        raise click.ClickException(
            f"{command_line} ended with status {result.returncode}:\n{result.stdout}{result.stderr}"
        )
    return result.stdout


def unpack_debian_packages(architecture: str, packages: tuple[str, ...], root: Path) -> None:
    """Unpack packages and their dependencies into the new directory `root`, using an apt state of its own."""
    click.echo(f"Fetching {', '.join(packages)} for {architecture}", err=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as temporary_directory:
        state = Path(temporary_directory)
        for directory in ("lists/partial", "archives/partial", "sources"):
            (state / directory).mkdir(parents=True)
        (state / "status").touch()
        for sources in Path("/etc/apt/sources.list.d").glob("debian*"):  # other vendors' are not needed
            shutil.copy(sources, state / "sources")
        settings = {
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "Dir::State": state,
            "Dir::State::status": state / "status",
            "Dir::Cache": state,
            "Dir::Etc::sourceparts": state / "sources",
        }
        apt = ["apt-get", "--yes", *(f"-o{name}={value}" for name, value in settings.items())]
        run_command(*apt, "update")
        run_command(*apt, "install", "--download-only", "--no-install-recommends", *packages)
        for package in (state / "archives").glob("*.deb"):
            run_command("dpkg-deb", "--extract", package, state / "root")
        (state / "root").rename(root)


def install_runtime(target: Target, python_version: str, site: Path) -> None:
    """Install the repository's wheel and its requirements for `target` into `site`, from wheels only."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", site]
    run_command(*pip, "--no-deps", REPOSITORY_ROOT)
    environment = {"platform_machine": target.machine, "python_version": python_version, "extra": ""}
    declared = map(Requirement, Distribution.at(next(site.glob("tcmh-*.dist-info"))).requires or [])
    requirements = [
        requirement
        for requirement in declared
        if requirement.marker is None or requirement.marker.evaluate(environment)
    ]
    pip += ["--only-binary=:all:", f"--python-version={python_version}", f"--platform=manylinux2014_{target.machine}"]
    pip += [f"--platform=manylinux_2_{glibc}_{target.machine}" for glibc in range(17, 37)]
    if "python3-numpy" in target.debian_packages:
        run_command(
            *pip,
            "--no-deps",
            *(
                f"{requirement.name}{requirement.specifier}"
                for requirement in requirements
                if requirement.name == "tflite-runtime"
            ),
        )
        requirements = [
            requirement for requirement in requirements if requirement.name not in ("numpy", "tflite-runtime")
        ]
    run_command(*pip, *(f"{requirement.name}{requirement.specifier}" for requirement in requirements))


def prepare_emulated_python(architecture: str, site: Path) -> list[Any]:
    """Install the runtime in `site`, and return the command that starts Python on `architecture`."""
    target, root = TARGETS[architecture], CACHE / architecture
    emulator = Path(shutil.which(target.emulator) or CACHE / "qemu/usr/bin" / target.emulator)
    if not emulator.exists():
        unpack_debian_packages(
            run_command("dpkg", "--print-architecture").strip(), ("qemu-user-static",), CACHE / "qemu"
        )
    if not root.exists():
        unpack_debian_packages(architecture, target.debian_packages, root)
    if architecture == "arm64":
        (root / "proc").mkdir(exist_ok=True)
        (root / "proc/cpuinfo").write_text("".join(map(CORE_INFO.format, range(os.cpu_count() or 1))))
    python = (root / "usr/bin/python3").resolve()
    install_runtime(target, python.name.removeprefix("python"), site)
    libraries = ":".join(str(path) for name in ("blas", "lapack") for path in root.glob(f"usr/lib/*/{name}"))
    environment = ["-E", f"PYTHONPATH={site}", "-E", f"LD_LIBRARY_PATH={libraries}"]
    return [emulator, "-L", root, "-cpu", target.processor, *environment, python, "-s"]


def compare_windows(emulated: list[dict[str, Any]], native: list[dict[str, Any]]) -> tuple[bool, str]:
    """Return whether the windows of `emulated` and `native` agree, and a summary of their differences."""
    if not native or [window["start_s"] for window in emulated] != [window["start_s"] for window in native]:
        return False, f"the windows differ: {len(emulated)} emulated, {len(native)} here"
    pairs = list(zip(emulated, native, strict=True))
    differences = [
        abs(emulated_window["probabilities"][label] - probability)
        for emulated_window, native_window in pairs
        for label, probability in native_window["probabilities"].items()
    ]
    same_count = sum(
        all(emulated_window[key] == native_window[key] for key in ("mode", "window_mode"))
        for emulated_window, native_window in pairs
    )
    agrees = all(difference <= TOLERANCE for difference in differences) and same_count >= MIN_AGREEMENT * len(pairs)
    return agrees, (
        f"the same modes in {same_count} of {len(pairs)} windows; "
        f"probabilities differ by up to {max(differences):.2g} (allowed: {TOLERANCE:g})"
    )


@click.command(help=__doc__)
@click.argument("architecture", type=click.Choice(list(TARGETS)))
@click.option(
    "--model", "models", multiple=True, default=("tcmh-lite", "tcmh"), help="Bundled name or file. Repeatable."
)
def main(architecture: str, models: tuple[str, ...]) -> None:
    failed = []
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(
            temporary_directory
        )  # outside the checkout, so that only the installed runtime can be imported
        pythons = prepare_emulated_python(architecture, directory / "site"), [sys.executable]
        save_npz(simulate_trip([(mode, 10.0) for mode in MOTIONS]), directory / "trip.npz")
        for model in models:
            model_option = f"--model={Path(model).resolve() if Path(model).is_file() else model}"
            click.echo(
                run_command(*pythons[0], "-m", "runtime", "doctor", model_option, "--no-latency", cwd=directory),
                nl=False,
            )
            replay = ["-m", "runtime", "stream", "trip.npz", "--speed=inf", "--hop=5", "--format=jsonl", model_option]
            replay += ["--watch", "--port=0", "--secret-file=secret"]  # so that the server's libraries must load too
            runs = [[*map(json.loads, run_command(*python, *replay, cwd=directory).splitlines())] for python in pythons]
            agrees, summary = compare_windows(*runs)
            click.echo(f"Simulated trip {summary}\n")
            if not agrees:
                failed.append(model)
    if failed:
        raise click.ClickException(f"emulated {architecture} disagrees with this machine on {', '.join(failed)}")


if __name__ == "__main__":
    main()
