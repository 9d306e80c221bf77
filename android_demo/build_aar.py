"""Build the library as an Android archive, and a local Maven repository that holds it, with only a JDK and Maven."""

import hashlib
import shutil
import tempfile
import tomllib
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import click

from android_demo import toolchain
from android_demo.toolchain import ANDROID_XML, ROOT
from runtime.console import handle_user_errors, log_message
from runtime.errors import InputError
from runtime.files import write_atomically
from runtime.model import DEFAULT_MODEL, Model
from runtime.native_logs import suppress_native_logs

MODULE_DIR = ROOT / "android_demo" / "library"
LIBRARY_DIR = MODULE_DIR / "src" / "main" / "java"
LIBRARY_MANIFEST = LIBRARY_DIR.with_name("AndroidManifest.xml")
MODEL_ASSET = "assets/tcmh.tflite"
MIN_SDK = 26
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
POM = f"""\
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>tcmh</groupId>
  <artifactId>tcmh</artifactId>
  <version>{VERSION}</version>
  <packaging>aar</packaging>
  <licenses><license><name>Apache-2.0</name></license></licenses>
  <dependencies>
    <dependency>
      <groupId>com.google.ai.edge.litert</groupId>
      <artifactId>litert</artifactId>
      <version>1.4.0</version>
      <type>aar</type>
      <scope>runtime</scope>
    </dependency>
  </dependencies>
</project>
"""

model_option = click.option(
    "--model", default=DEFAULT_MODEL, show_default=True, help="A bundled name or a .tflite file."
)


def open_model(name_or_path: str) -> Model:
    """Return the model `name_or_path`. Raise InputError unless it is a .tflite file."""
    with suppress_native_logs():
        model = Model(name_or_path)
    if model.path.read_bytes()[4:8] != b"TFL3":
        raise InputError(f"this build needs a .tflite file; got {model.path}")
    log_message(f"Model: {model.description}")
    return model


def build_aar(model: Model, out: Path) -> Path:
    """Write the archive with `model` to `out`, and return the Maven repository that is written beside it."""
    toolchain.require_tools("javac", "mvn")
    manifest = toolchain.read_manifest(LIBRARY_MANIFEST, "tcmh.android")
    manifest.insert(0, ElementTree.Element("uses-sdk", {f"{{{ANDROID_XML}}}minSdkVersion": str(MIN_SDK)}))
    with tempfile.TemporaryDirectory() as temporary, write_atomically(out) as partial:
        classes = Path(temporary) / "classes"
        toolchain.compile_java([LIBRARY_DIR], toolchain.get_compile_classpath(classes.parent), classes, release=8)
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as aar:
            aar.writestr("AndroidManifest.xml", ElementTree.tostring(manifest))
            aar.write(shutil.make_archive(str(classes), "zip", classes), "classes.jar")
            aar.writestr("R.txt", "")
            aar.write(MODULE_DIR / "proguard.txt", "proguard.txt")
            aar.write(ROOT / "LICENSE", "META-INF/LICENSE")
            aar.write(model.path, MODEL_ASSET)
    repository = out.with_name("maven")
    files = {"aar": out.read_bytes(), "pom": POM.encode()}
    files |= {f"{kind}.sha1": hashlib.sha1(content).hexdigest().encode() for kind, content in files.items()}
    for kind, content in files.items():
        with write_atomically(repository / "tcmh" / "tcmh" / VERSION / f"tcmh-{VERSION}.{kind}") as partial:
            partial.write_bytes(content)
    return repository


@click.command()
@model_option
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default="build/tcmh.aar", show_default=True)
@handle_user_errors()
def main(model: str, out: Path) -> None:
    """Build the Android library with a model embedded."""
    repository = build_aar(open_model(model), out)
    click.echo(f"Wrote {out} ({out.stat().st_size / 1e3:.0f} kB), and tcmh:tcmh:{VERSION} in {repository}")


if __name__ == "__main__":
    main()
