"""Build the demo APK without the Android SDK: aapt2, javac, D8, zipalign, apksigner."""

import os
import shutil
import tempfile
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import click

from android_demo import toolchain
from android_demo.build_aar import (
    LIBRARY_DIR,
    LIBRARY_MANIFEST,
    MIN_SDK,
    MODEL_ASSET,
    VERSION,
    model_option,
    open_model,
)
from android_demo.toolchain import ROOT, TFLITE, run_command
from runtime.console import handle_user_errors, log_message
from runtime.files import write_atomically
from runtime.model import Model

APP_DIR = ROOT / "android_demo" / "app" / "src" / "main"
PACKAGE = "tcmh.demo"
TARGET_SDK = 36
ABIS = ("arm64-v8a", "armeabi-v7a", "x86_64")
KEY_ALIAS, KEY_PASSWORD = "androiddebugkey", "android"  # the same for every Android debug key


def build_apk(model: Model, out: Path, work_dir: Path) -> None:
    """Write the signed APK with `model` to `out`, and the compiled `classes` and merged manifest to `work_dir`."""
    toolchain.require_tools("java", "javac", "keytool", "mvn", "aapt2", "zipalign", "apksigner")
    fetched = toolchain.fetch_build_libraries()
    android, *interpreter = toolchain.get_compile_classpath(work_dir)
    unsigned, aligned, classes, dex = (work_dir / name for name in ("raw.apk", "aligned.apk", "classes", "classes.dex"))

    generated = _link_resources(android, unsigned, work_dir)
    toolchain.compile_java([LIBRARY_DIR, APP_DIR / "java", generated], [android, *interpreter], classes, release=8)
    program = [*sorted(classes.rglob("*.class")), *interpreter]
    toolchain.run_r8_tool("D8", "--release", "--min-api", str(MIN_SDK), "--output", work_dir, *program)
    with zipfile.ZipFile(unsigned, "a", zipfile.ZIP_DEFLATED, strict_timestamps=False) as apk:
        apk.write(dex, dex.name)
        apk.write(model.path, MODEL_ASSET, zipfile.ZIP_STORED)  # so that the app can map it
        with zipfile.ZipFile(TFLITE.find_in(fetched)) as aar:
            apk.writestr("assets/tensorflow-lite-LICENSE", aar.read("LICENSE"))
            for abi in ABIS:
                library = f"{abi}/libtensorflowlite_jni.so"
                apk.writestr(f"lib/{library}", aar.read(f"jni/{library}"))
    run_command("zipalign", "-f", "4", unsigned, aligned)
    run_command("apksigner", "sign", "--ks", _ensure_debug_keystore(), "--ks-pass", f"pass:{KEY_PASSWORD}", aligned)
    with write_atomically(out) as partial:
        shutil.copyfile(aligned, partial)


def _link_resources(android: Path, apk: Path, work_dir: Path) -> Path:
    """Create `apk` with the manifest and resources, and return the directory of the generated R.java."""
    manifest, compiled, generated = work_dir / "AndroidManifest.xml", work_dir / "res.zip", work_dir / "generated"
    manifest.write_bytes(_merge_manifests())
    run_command("aapt2", "compile", "--dir", APP_DIR / "res", "-o", compiled)
    run_command(
        *("aapt2", "link", "-I", android, "--manifest", manifest, "--java", generated, "-o", apk),
        *("--min-sdk-version", str(MIN_SDK), "--target-sdk-version", str(TARGET_SDK)),
        *("--version-code", "1", "--version-name", VERSION, "-0", ".arsc", compiled),
    )
    return generated


def _merge_manifests() -> bytes:
    """Return the app's manifest with the library's permissions and components, as Gradle would merge them."""
    app = toolchain.read_manifest(APP_DIR / "AndroidManifest.xml", PACKAGE)
    *permissions, components = ElementTree.parse(LIBRARY_MANIFEST).getroot()
    app[:0] = permissions
    app[-1].extend(components)
    return ElementTree.tostring(app)


def _ensure_debug_keystore() -> Path:
    """Return Android Studio's keystore, created if absent. A new key would force an uninstall, which deletes data."""
    keystore = Path(os.environ.get("ANDROID_USER_HOME", Path.home() / ".android")) / "debug.keystore"
    if not keystore.exists():
        log_message(f"Creating the debug key {keystore}")
        with write_atomically(keystore) as partial:
            run_command(
                *("keytool", "-genkeypair", "-keystore", partial, "-alias", KEY_ALIAS),
                *("-storepass", KEY_PASSWORD, "-keypass", KEY_PASSWORD, "-keyalg", "RSA", "-keysize", "2048"),
                *("-validity", "10950", "-dname", "CN=Android Debug,O=Android,C=US"),
            )
    return keystore


@click.command()
@model_option
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), default="build/tcmh-demo.apk", show_default=True
)
@handle_user_errors()
def main(model: str, out: Path) -> None:
    """Build the Android demo app with a model embedded."""
    embedded = open_model(model)
    with tempfile.TemporaryDirectory() as work_dir:
        build_apk(embedded, out, Path(work_dir))
    click.echo(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB). Install it with: adb install -r {out}")


if __name__ == "__main__":
    main()
