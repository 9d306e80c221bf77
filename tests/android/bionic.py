"""Lets a Linux JVM load the APK's own x86-64 interpreter, unmodified, with a shim for Android's C library.

The tests thus run the library that ships, and fail if a model needs an operator that it lacks.
"""

import re
import zipfile
from pathlib import Path

from android_demo.toolchain import run_command

LIBRARY = "libtensorflowlite_jni.so"
SHIM_SOURCE = Path(__file__).with_name("bionic.c")


def unpack_interpreter(apk_or_aar, directory):
    """Write the interpreter of `apk_or_aar` and its shim to `directory`, and return that for LD_LIBRARY_PATH."""
    with zipfile.ZipFile(apk_or_aar) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(f"/x86_64/{LIBRARY}"))
        (directory / LIBRARY).write_bytes(archive.read(name))
    shimmed_names = set(re.findall(r"\bbionic_(\w+)", SHIM_SOURCE.read_text()))
    lines = [f'#include "{SHIM_SOURCE}"']
    for name in re.findall(
        r"^\s+U (\w+)", run_command("nm", "-D", "--undefined-only", directory / LIBRARY), re.MULTILINE
    ):
        if name not in shimmed_names:
            lines.append(f'__asm__(".text; .globl bionic_{name}; bionic_{name}: jmp {name}@PLT");')
        lines.append(f'__asm__(".symver bionic_{name}, {name}@LIBC");')
    (directory / "libc.c").write_text("\n".join(lines) + "\n")
    (directory / "versions").write_text("LIBC { global: *; };\n")
    options = ["-shared", "-fPIC", f"-Wl,--version-script={directory / 'versions'}"]
    run_command("gcc", *options, "-o", directory / "libc.so", directory / "libc.c", "-lm")
    for alias in ("libm.so", "libdl.so", "liblog.so"):
        (directory / alias).symlink_to("libc.so")
    return directory
