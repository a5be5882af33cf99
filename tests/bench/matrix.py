#!/usr/bin/env python3
"""Ten targets against one, with the downloads present: at most ten times the time, in the same memory.

Usage: matrix.py [DRIVER], a version or the absolute path of a runfile.
"""
import json
import shutil
import sys
import tempfile
from pathlib import Path

from dkms import DRIVER, NVBUILD, Timing, quietly, timed

# The same kernel and modules, so that each target is the same work; a patch makes it a compile of its own.
PATCH = "--- /dev/null\n+++ b/target\n@@ -0,0 +1 @@\n+{number}\n"


def run_matrix(work: Path, driver: str, count: int) -> Timing:
    for number in range(count):
        (work / f"{number}.patch").write_text(PATCH.format(number=number))
    (work / "matrix.yaml").write_text(json.dumps({
        "format": "nvbuild-matrix", "version": 1, "kernels": ["6.1"], "drivers": [driver],
        "systems": [{"os": "debian:12", "build": {"patch": f"{number}.patch"}} for number in range(count)],
        "build": {"kernel-flavor": "cloud"}}))
    shutil.rmtree(work / "out", ignore_errors=True)
    return timed(NVBUILD, "matrix", work / "matrix.yaml", "--rebuild", "--no-sign", "-o", work / "out")


def main() -> int:
    driver = sys.argv[1] if len(sys.argv) > 1 else DRIVER
    quietly(NVBUILD, "fetch", "--kernel", "6.1", "--kernel-flavor", "cloud", "--runfile" if "/" in driver else "--driver", driver)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        one, ten = run_matrix(Path(folder), driver, 1), run_matrix(Path(folder), driver, 10)
    met = ten.wall <= 10 * one.wall and ten.peak <= 1.1 * one.peak
    print(f"ten targets {ten.wall:.0f} s and {ten.peak / 1e6:.0f} MB, one {one.wall:.0f} s and {one.peak / 1e6:.0f} MB: "
          f"{ten.wall / one.wall:.1f}x the time (target 10), {ten.peak / one.peak:.2f}x the memory (target 1.1) "
          f"{'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
