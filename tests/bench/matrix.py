#!/usr/bin/env python3
"""One, three and ten targets, with the downloads present. Ten may take ten times the time, in the same memory.

Usage: matrix.py [DRIVER], a version or the absolute path of a runfile.
"""
import json
import shutil
import sys
import tempfile
from pathlib import Path

from measure import DRIVER, NVBUILD, Timing, quietly, report, timed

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
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        one, three, ten = (run_matrix(Path(directory), driver, count) for count in [1, 3, 10])
    met = report(f"building 1, 3 and 10 targets: {one.wall:.0f}, {three.wall:.0f} and {ten.wall:.0f} s, in "
                 f"{one.own_peak / 1e6:.0f}, {three.own_peak / 1e6:.0f} and {ten.own_peak / 1e6:.0f} MB: "
                 f"{ten.wall / one.wall:.1f}x the time and {ten.own_peak / one.own_peak:.2f}x the memory", "10x and 1.1x",
                 ten.wall <= 10 * one.wall and ten.own_peak <= 1.1 * one.own_peak)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
