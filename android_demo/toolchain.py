"""The programs and Maven artifacts that replace the Android SDK."""

import hashlib
import os
import shutil
import subprocess
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from runtime.console import log_message
from runtime.errors import InputError
from runtime.files import write_atomically

ROOT = Path(__file__).parents[1]
CACHE_DIR = ROOT / "build" / "android"
ANDROID_XML = "http://schemas.android.com/apk/res/android"
DEBIAN_PACKAGES = {
    "java": "default-jdk-headless",
    "javac": "default-jdk-headless",
    "keytool": "default-jdk-headless",
    "mvn": "maven",
    "aapt2": "aapt",
    "zipalign": "zipalign",
    "apksigner": "apksigner",
    "node": "nodejs",
    "npm": "npm",
}
# These programs exit within seconds, too soon to gain from the optimizing JIT compiler.
SHORT_LIVED_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


class Artifact(NamedTuple):
    group: str
    name: str
    version: str
    kind: str = "jar"
    with_dependencies: bool = False

    def find_in(self, paths: Iterable[Path]) -> Path:
        """Return this artifact's file among `paths`."""
        return next(path for path in paths if path.name == f"{self.name}-{self.version}.{self.kind}")


# API 34 is the first with the `health` service type, and the last whose resources Debian 12's aapt2 can read.
ANDROID = Artifact("org.robolectric", "android-all", "14-robolectric-10818077")
R8 = Artifact("com.android.tools", "r8", "8.7.18")  # holds D8 too
TFLITE = Artifact("org.tensorflow", "tensorflow-lite", "2.16.1", "aar")
TFLITE_API = Artifact("org.tensorflow", "tensorflow-lite-api", "2.16.1", "aar")


def require_tools(*tools: str) -> None:
    """Raise InputError, naming the Debian packages, if any of `tools` is not on PATH."""
    missing = [tool for tool in tools if shutil.which(tool) is None]
    if missing:
        packages = " ".join(dict.fromkeys(DEBIAN_PACKAGES[tool] for tool in missing))
        raise InputError(
            f"the build needs {', '.join(missing)}: on Debian or Ubuntu, run `sudo apt-get install {packages}`"
        )


def run_command(*command: str | Path) -> str:
    """Run `command` and return its standard output. Raise InputError with all of its output if it fails."""
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise InputError(f"{command[0]} failed:\n{result.stdout}{result.stderr}".rstrip())
    return result.stdout


def fetch_artifacts(*artifacts: Artifact) -> list[Path]:
    """Return the files of `artifacts` in Maven's local repository. Maven runs only if they are not cached."""
    pom = _format_pom(artifacts)
    cache_file = CACHE_DIR / f"{hashlib.sha256(pom.encode()).hexdigest()[:16]}.classpath"
    if not cache_file.exists() or not all(path.exists() for path in _split_classpath(cache_file.read_text())):
        log_message(f"Fetching {', '.join(artifact.name for artifact in artifacts)} with Maven")
        with write_atomically(cache_file) as partial:
            project = cache_file.with_suffix(".pom")
            project.write_text(pom)
            run_command("mvn", "-B", "-q", "-f", project, "dependency:build-classpath", f"-Dmdep.outputFile={partial}")
    return _split_classpath(cache_file.read_text())


def fetch_build_libraries() -> list[Path]:
    """Return the files of Android's classes, R8 and the interpreter."""
    return fetch_artifacts(ANDROID, R8, TFLITE, TFLITE_API)


def get_compile_classpath(directory: Path) -> list[Path]:
    """Return the jar of Android (with org.json), and then the interpreter's, which are extracted into `directory`."""
    fetched = fetch_build_libraries()
    return [extract_classes_jar(artifact.find_in(fetched), directory) for artifact in (ANDROID, TFLITE, TFLITE_API)]


def extract_classes_jar(library: Path, directory: Path) -> Path:
    """Return `library` if it is a jar, or else the AAR's classes.jar, extracted into `directory`."""
    if library.suffix != ".aar":
        return library
    jar = directory / f"{library.stem}.jar"
    with zipfile.ZipFile(library) as archive:
        jar.write_bytes(archive.read("classes.jar"))
    return jar


def compile_java(source_dirs: Sequence[Path], libraries: Sequence[Path], out: Path, release: int) -> None:
    """Compile every Java file under `source_dirs` against `libraries` into `out`, for Java version `release`."""
    sources = sorted(source for directory in source_dirs for source in directory.rglob("*.java"))
    options = ["--release", str(release), "-encoding", "UTF-8", "-proc:none", "-nowarn"]
    run_command(
        "javac",
        *(f"-J{flag}" for flag in SHORT_LIVED_JVM),
        *options,
        "-cp",
        join_classpath(libraries),
        "-d",
        out,
        *sources,
    )


def run_r8_tool(tool: str, *arguments: str | Path) -> None:
    """Run `tool`, "D8" or "R8", with `arguments`, against the classes of Android and of the JDK."""
    fetched = fetch_build_libraries()
    java_home = Path(shutil.which("javac") or "javac").resolve().parents[1]
    run_command(
        *("java", *SHORT_LIVED_JVM, "-cp", R8.find_in(fetched)),
        "-Dcom.android.tools.r8.disableApiModeling=1",  # keeps each newer call in the method that checks the API level
        *(f"com.android.tools.r8.{tool}", "--lib", java_home, "--lib", ANDROID.find_in(fetched), *arguments),
    )


def read_manifest(path: Path, package: str) -> ElementTree.Element:
    """Return the manifest at `path` with `package` set, which archives need and Gradle rejects in the source."""
    ElementTree.register_namespace("android", ANDROID_XML)
    manifest = ElementTree.parse(path).getroot()
    manifest.set("package", package)
    return manifest


def join_classpath(paths: Iterable[Path]) -> str:
    """Return `paths` as the value of Java's -cp option."""
    return os.pathsep.join(map(str, paths))


def _split_classpath(cache_file: str) -> list[Path]:
    return [Path(path) for path in cache_file.strip().split(os.pathsep)]


def _format_pom(artifacts: Sequence[Artifact]) -> str:
    exclusions = "<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>"
    dependencies = "".join(
        f"<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>"
        f"<type>{kind}</type>{'' if with_dependencies else exclusions}</dependency>"
        for group, name, version, kind, with_dependencies in artifacts
    )
    return (
        "<project><modelVersion>4.0.0</modelVersion><groupId>tcmh</groupId><artifactId>fetch</artifactId>"
        f"<version>1</version><dependencies>{dependencies}</dependencies></project>"
    )
