"""An app that R8 has shrunk and obfuscated with the archive's keep rules."""

import zipfile

import pytest

from android_demo import toolchain
from android_demo.build_aar import LIBRARY_DIR, MODULE_DIR
from tests.android.jvm import JAVA_DIR
from tests.android.robolectric import assert_passed, compile_tests, run_tests

pytestmark = pytest.mark.system

# What the Gradle plugin adds: the entry points, the manifest's components, and its defaults for JNI and enums.
APP_RULES = """
-keep class tcmh.host.Host { public static *; }
-keep class tcmh.android.TrackerService { <init>(); }
-keep class tcmh.android.TrackerReceiver { <init>(); }
-keepclasseswithmembernames,includedescriptorclasses class * { native <methods>; }
-keepclassmembers enum * { public static **[] values(); public static ** valueOf(java.lang.String); }
"""


def test_shrunk_app_finds_its_listener_and_model(apk, native_dir, tmp_path):
    android, *interpreter = toolchain.get_compile_classpath(tmp_path)
    toolchain.compile_java([LIBRARY_DIR, JAVA_DIR / "host"], [android, *interpreter], tmp_path / "host", release=8)
    rules = APP_RULES + (MODULE_DIR / "proguard.txt").read_text()
    with zipfile.ZipFile(toolchain.TFLITE.find_in(toolchain.fetch_build_libraries())) as archive:
        rules += archive.read("proguard.txt").decode()
    (tmp_path / "rules.txt").write_text(rules)
    shrunk = tmp_path / "shrunk.jar"
    program = [*(tmp_path / "host").rglob("*.class"), *interpreter]
    toolchain.run_r8_tool("R8", "--classfile", "--pg-conf", tmp_path / "rules.txt", "--output", shrunk, *program)
    with zipfile.ZipFile(shrunk) as archive:
        assert "tcmh/core/SensingPolicy.class" not in archive.namelist()

    libraries = compile_tests(apk, tmp_path, ["shrunk"], shrunk)
    # With no `options`, the JVM verifies R8's bytecode.
    assert_passed(run_tests(["tcmh.shrunk.ShrunkTest"], libraries, 34, native_dir, tmp_path, shadows=(), options=()))
