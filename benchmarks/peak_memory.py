"""The peak memory of a fresh process."""

import subprocess
import sys

# A child's peak starts from its parent's size, so a small process has to stand between.
_PEAK_KB = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measure_peak_mb(command: list) -> int:
    return round(int(subprocess.check_output([sys.executable, "-c", _PEAK_KB, *map(str, command)])) / 1024)
