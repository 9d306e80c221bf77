import re
import zipfile

import pytest
from click.testing import CliRunner

from android_demo.build_aar import LIBRARY_DIR, MODEL_ASSET
from android_demo.build_apk import ABIS, main
from android_demo.toolchain import run_command
from runtime import Model
from tests.android.dex import find_missing_at_api_26


def get_signer(apk):
    return re.search(r"certificate SHA-256 digest: (\w+)", run_command("apksigner", "verify", "--print-certs", apk))[1]


def test_core_imports_nothing_from_android():
    sources = "".join(path.read_text() for path in (LIBRARY_DIR / "tcmh" / "core").glob("*.java"))
    assert set(re.findall(r"^import (?!tcmh\.core)(java|org\.json|.*)\b", sources, re.MULTILINE)) == {
        "java",
        "org.json",
    }


def test_missing_tools_are_named_with_their_packages(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = CliRunner().invoke(main, ["--out", tmp_path / "demo.apk"])
    assert result.exit_code == 1
    assert "aapt2" in result.output
    assert "apt-get install default-jdk-headless maven aapt zipalign apksigner" in result.output


def test_damaged_model_is_rejected_and_the_old_apk_is_kept(tmp_path):
    (tmp_path / "cut.tflite").write_bytes(Model().path.read_bytes()[:-1])
    (tmp_path / "demo.apk").write_text("old")
    result = CliRunner().invoke(main, ["--model", tmp_path / "cut.tflite", "--out", tmp_path / "demo.apk"])
    assert result.exit_code == 1
    assert "cannot use the model" in result.output
    assert (tmp_path / "demo.apk").read_text() == "old"


@pytest.mark.system
def test_apk_is_signed_and_aligned(apk):
    assert "(APK Signature Scheme v2): true" in run_command("apksigner", "verify", "--verbose", apk)
    assert "Verification succes" in run_command("zipalign", "-c", "-v", "4", apk)


@pytest.mark.system
def test_apk_holds_the_model_uncompressed_and_each_interpreter(apk):
    with zipfile.ZipFile(apk) as archive:
        assert archive.read(MODEL_ASSET) == Model().path.read_bytes()
        for name in (MODEL_ASSET, "resources.arsc"):  # Android refuses to install compressed resources
            assert archive.getinfo(name).compress_type == zipfile.ZIP_STORED
        machines = [archive.read(f"lib/{abi}/libtensorflowlite_jni.so")[18] for abi in ABIS]
    assert machines == [183, 40, 62]  # ELF's numbers for AArch64, 32-bit ARM and x86-64


@pytest.mark.system
def test_manifest_requests_neither_internet_nor_location(apk):
    badging = run_command("aapt", "dump", "badging", apk)
    assert "sdkVersion:'26'" in badging
    assert "targetSdkVersion:'36'" in badging
    assert "launchable-activity: name='tcmh.demo.MainActivity'" in badging
    assert set(re.findall(r"uses-permission: name='android.permission.(\w+)'", badging)) == {
        *("FOREGROUND_SERVICE", "FOREGROUND_SERVICE_HEALTH", "HIGH_SAMPLING_RATE_SENSORS"),
        *("POST_NOTIFICATIONS", "RECEIVE_BOOT_COMPLETED", "WAKE_LOCK"),
    }
    manifest = run_command("aapt2", "dump", "xmltree", "--file", "AndroidManifest.xml", apk)
    assert re.findall(r"foregroundServiceType\S*=(\w+)", manifest) == ["0x00000100"] * 2  # the app's and the library's


@pytest.mark.system
def test_dex_needs_only_api_26_outside_version_checks(apk):
    dump = run_command("dexdump", "-d", apk.with_name("classes.dex"))
    assert "invoke-custom" not in dump  # D8 has desugared every lambda
    missing, version_checkers = find_missing_at_api_26(dump)
    assert {method: members for method, members in missing.items() if method not in version_checkers} == {}
    newer_calls = {member.split("(")[0] for members in missing.values() for _, member in members}
    assert newer_calls == {"setForegroundServiceBehavior", "getAppStandbyBucket"}


@pytest.mark.system
def test_rebuild_with_another_model_installs_over_the_first(apk, monkeypatch, tmp_path):
    monkeypatch.setenv("ANDROID_USER_HOME", str(apk.parent))
    model, rebuilt = tmp_path / "my model.tflite", tmp_path / "new" / "demo.apk"
    model.write_bytes(Model("tcmh").path.read_bytes())
    result = CliRunner().invoke(main, ["--model", model, "--out", rebuilt])
    assert result.exit_code == 0, result.output
    assert str(model) in result.output
    with zipfile.ZipFile(rebuilt) as archive:
        assert archive.read(MODEL_ASSET) == model.read_bytes()
    assert get_signer(rebuilt) == get_signer(apk)
