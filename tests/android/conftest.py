import platform

import pytest

from android_demo.build_apk import build_apk
from runtime import Model
from tests.android.bionic import unpack_interpreter
from tests.android.jvm import start_replay_process


@pytest.fixture(scope="session")
def apk(tmp_path_factory):
    """The path of the default build. Its directory also holds the compiled classes and the merged manifest."""
    directory = tmp_path_factory.mktemp("apk")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANDROID_USER_HOME", str(directory))
        build_apk(Model(), directory / "tcmh-demo.apk", directory)
    return directory / "tcmh-demo.apk"


@pytest.fixture(scope="session")
def native_dir(apk, tmp_path_factory):
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        pytest.skip("the APK's interpreter runs outside Android only on x86-64 Linux")
    return unpack_interpreter(apk, tmp_path_factory.mktemp("native"))


@pytest.fixture(scope="session")
def java(native_dir, tmp_path_factory):
    # Without the optimising compiler there is no escape analysis to hide an allocation that Android would make.
    with start_replay_process(
        tmp_path_factory.mktemp("replay"), native_dir, ["-XX:TieredStopAtLevel=1"]
    ) as send_command:
        yield send_command
