"""Build the npm tarball and the static site, with a JDK, Maven and Node.js."""

import hashlib
import json
import shutil
import tempfile
from pathlib import Path

import click

from android_demo import toolchain
from android_demo.build_aar import LIBRARY_DIR, VERSION, model_option, open_model
from android_demo.toolchain import ROOT, Artifact
from runtime.console import handle_user_errors, log_message
from runtime.files import write_atomically
from runtime.model import Model
from runtime.output import format_mode
from runtime.report.colours import get_mode_colour
from runtime.spec import UNKNOWN

WEB_DIR = ROOT / "web"
CACHE_DIR = ROOT / "build" / "teavm"
JAVA_DIRS = (LIBRARY_DIR / "tcmh" / "core", WEB_DIR / "java")
ARTIFACTS = (
    *(Artifact("org.teavm", f"teavm-{name}", "0.16.0", with_dependencies=True) for name in ("tooling", "classlib")),
    Artifact("com.vaadin.external.google", "android-json", "0.0.20131108.vaadin1"),  # Android's org.json
)
PACKAGE_MANIFEST = {
    "name": "tcmh",
    "version": VERSION,
    "description": "On-device transport mode recognition from a phone's motion sensors",
    "license": "Apache-2.0",
    "type": "module",
    "exports": {"types": "./types/index.d.ts", "default": "./dist/tcmh.js"},
}


def compile_core() -> Path:
    """Return the path of the Java core as an ES module, which is cached by the hash of its sources."""
    sources = sorted(source for directory in JAVA_DIRS for source in directory.rglob("*.java"))
    digest = hashlib.sha256(repr(ARTIFACTS).encode() + b"".join(map(Path.read_bytes, sources)))
    core_path = CACHE_DIR / f"core-{digest.hexdigest()[:16]}.js"
    if not core_path.exists():
        libraries = toolchain.fetch_artifacts(*ARTIFACTS)
        log_message("Compiling the Java core with TeaVM")
        with tempfile.TemporaryDirectory() as temporary, write_atomically(core_path) as partial:
            toolchain.compile_java(JAVA_DIRS, libraries, Path(temporary), release=17)
            classpath = toolchain.join_classpath([Path(temporary), *libraries])
            toolchain.run_command("java", *toolchain.SHORT_LIVED_JVM, "-cp", classpath, "tcmh.web.Compiler", partial)
    return core_path


def write_bundles(model: Model, package_directory: Path, site_directory: Path) -> None:
    """Write the npm package's files to `package_directory` and the site's to `site_directory`, both with `model`."""
    dist_directory = package_directory / "dist"
    dist_directory.mkdir(parents=True)
    shutil.copyfile(model.path, dist_directory / "model.tflite")
    shutil.copyfile(ROOT / "LICENSE", dist_directory / "LICENSE.txt")
    shutil.copyfile(WEB_DIR / "NOTICE.txt", dist_directory / "NOTICE.txt")
    modes = [*model.spec.labels, UNKNOWN, *(format_mode(UNKNOWN, family) for family in model.spec.families.values())]
    settings = {
        "corePath": compile_core(),
        "distDirectory": dist_directory,
        "siteDirectory": site_directory,
        "labels": model.spec.labels,
        "colours": {mode: get_mode_colour(mode) for mode in modes},
    }
    toolchain.run_command("node", WEB_DIR / "bundle.js", json.dumps(settings, default=str))


def pack_tarball(package_directory: Path, tarball_path: Path) -> None:
    """Add the typings and the manifest to `package_directory`, and write its archive to `tarball_path`."""
    (package_directory / "package.json").write_text(json.dumps(PACKAGE_MANIFEST, indent=2))
    with tempfile.TemporaryDirectory() as temporary:
        options = ("--declaration", "--emitDeclarationOnly", "--outDir", temporary)
        toolchain.run_command("node", WEB_DIR / "node_modules/typescript/bin/tsc", "--project", WEB_DIR, *options)
        shutil.copytree(Path(temporary, "web", "src"), package_directory / "types")
        name = toolchain.run_command(
            "npm", "pack", "--silent", "--pack-destination", temporary, package_directory
        ).strip()
        with write_atomically(tarball_path) as partial:
            shutil.copyfile(Path(temporary, name), partial)


def build_web(model: Model, output_directory: Path) -> tuple[Path, Path]:
    """Write the site's directory and the tarball under `output_directory`, with `model`; return their paths."""
    toolchain.require_tools("java", "javac", "mvn", "node", "npm")
    toolchain.run_command("npm", "--prefix", WEB_DIR, "install", "--prefer-offline", "--no-audit", "--no-fund")
    site_directory, tarball_path = output_directory / "web", output_directory / f"tcmh-{VERSION}.tgz"
    with tempfile.TemporaryDirectory() as temporary:
        package_directory, staging_directory = Path(temporary, "package"), Path(temporary, "site")
        write_bundles(model, package_directory, staging_directory)
        pack_tarball(package_directory, tarball_path)
        for path in staging_directory.iterdir():
            with write_atomically(site_directory / path.name) as partial:
                shutil.copyfile(path, partial)
    return site_directory, tarball_path


@click.command()
@model_option
@handle_user_errors()
def main(model: str) -> None:
    """Build the static site and the npm tarball, with a model embedded."""
    site_directory, tarball_path = build_web(open_model(model), Path("build"))
    site_bytes = sum(path.stat().st_size for path in site_directory.iterdir())
    click.echo(f"Wrote {site_directory}/ ({site_bytes / 1e6:.2f} MB) and {tarball_path}")


if __name__ == "__main__":
    main()
