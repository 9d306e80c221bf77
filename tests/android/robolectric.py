"""Runs JUnit tests under Robolectric, with the built APK's resources, model and interpreter."""

import re
import subprocess
from datetime import UTC, datetime

from android_demo import toolchain
from android_demo.build_apk import PACKAGE
from android_demo.toolchain import SHORT_LIVED_JVM, Artifact
from tests.android.jvm import JAVA_DIR, get_native_environment, require_conda_tool

RUNNER = (
    Artifact("org.robolectric", "robolectric", "4.18.1", with_dependencies=True),
    Artifact("junit", "junit", "4.13.2", with_dependencies=True),
)
# The API levels at which a rule in docs/android.md changes, with the builds that this Robolectric requires.
PLATFORMS = {
    26: "8.0.0_r4-robolectric-r1-i7",
    28: "9-robolectric-4913185-2-i7",
    31: "12-robolectric-7732740-i7",
    33: "13-robolectric-9030017-i7",
    34: "14-robolectric-10818077-i7",
    35: "15-robolectric-14663667-2-i7",
    36: "16-robolectric-13921718-2-i7",
}
FIRST_API_LEVEL_ON_JDK_21 = 36
PLATFORM_DOUBLES = ("Alarms", "Contexts", "Services", "PendingIntents", "WakeLocks", "Notifications", "UsageStats")
SHADOWS = (f"{PACKAGE}.SensorHub", *(f"{PACKAGE}.Platform${name}" for name in PLATFORM_DOUBLES))
# Most of a run is loading classes and native libraries. Only screenshots need the native graphics.
NO_VERIFICATION = ("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote")
NO_NATIVE_LIBRARIES = tuple(
    f"-Drobolectric.{setting}" for setting in ("graphicsMode=LEGACY", "sqliteMode=LEGACY", "conscryptMode=OFF")
)
NATIVE_GRAPHICS = "-Drobolectric.graphicsMode=NATIVE"
OPENED_PACKAGES = ("java.lang", "java.io", "java.util", "java.nio", "jdk.internal.access")


def compile_tests(apk, directory, source_dirs=("robolectric", "replay"), program=None):
    """Compile `source_dirs` into `directory` and return the class path. `program` replaces the classes of `apk`."""
    android, *interpreter = toolchain.get_compile_classpath(directory)
    libraries = [toolchain.extract_classes_jar(library, directory) for library in toolchain.fetch_artifacts(*RUNNER)]
    libraries += [*([program] if program else [apk.with_name("classes"), *interpreter]), android]
    classes = directory / "classes"
    toolchain.compile_java([JAVA_DIR / name for name in source_dirs], libraries, classes, release=17)
    config = classes / "com" / "android" / "tools" / "test_config.properties"
    config.parent.mkdir(parents=True)
    config.write_text(
        f"android_merged_manifest={apk.with_name('AndroidManifest.xml')}\n"
        f"android_resource_apk={apk}\nandroid_custom_package={PACKAGE}\n"
    )
    return [classes, *libraries]


def run_tests(test_classes, libraries, api_level, native_dir, directory, shadows=SHADOWS, options=NO_VERIFICATION):
    """Return the completed JUnit process. Each `api_level` needs a JVM: a native library has one class loader."""
    java = require_conda_tool("java") if api_level >= FIRST_API_LEVEL_ON_JDK_21 else "java"
    # Fetched with Maven, not by Robolectric, so that Maven's settings and cache apply.
    (platform,) = toolchain.fetch_artifacts(
        Artifact("org.robolectric", "android-all-instrumented", PLATFORMS[api_level])
    )
    if api_level == 34:  # the shadow of VirtualDeviceManager refers to a class of API 35
        libraries = [
            *libraries,
            *toolchain.fetch_artifacts(Artifact("org.robolectric", "android-all-instrumented", PLATFORMS[35])),
        ]
    (directory / "robolectric.properties").write_text(
        f"sdk={api_level}\nqualifiers=w400dp-h900dp-xhdpi\nshadows={','.join(shadows)}\n"
    )
    return subprocess.run(
        [
            *(java, *SHORT_LIVED_JVM, "-cp", toolchain.join_classpath([directory, *libraries])),
            *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED_PACKAGES),
            *("-Drobolectric.offline=true", f"-Drobolectric.dependency.dir={platform.parent}"),
            *(*NO_NATIVE_LIBRARIES, *options),
            *(f"-Dtcmh.folder={directory}", "-Djava.awt.headless=true"),
            f"-Duser.timezone=GMT{12 - datetime.now(UTC).hour:+d}",  # about noon, so that no test sees the day change
            *("org.junit.runner.JUnitCore", *test_classes),
        ],
        cwd=directory,
        env=get_native_environment(native_dir),
        capture_output=True,
        text=True,
        timeout=900,
    )


def assert_passed(process):
    """Assert that the JUnit `process` ran at least one test and that none failed."""
    report = re.sub(r"\n\s+at (?!tcmh).*", "", process.stdout + process.stderr)
    assert process.returncode == 0, report
    assert re.search(r"OK \([1-9]\d* tests?\)", report)
