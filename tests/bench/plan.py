#!/usr/bin/env python3
"""Planning a matrix: 50 targets against the first release, and growth over 100, 300 and 1,000 targets."""
import json
import statistics
import sys
import tempfile
from pathlib import Path

from dkms import NVBUILD, TOP, Timing, quietly, timed

FIRST_RELEASE = "0decc05"
RUNS = 3
SYSTEMS = {"debian:12": "6.1", "debian:13": "6.12"}
FLAVORS = ["general", "cloud"]
DRIVERS = ["535.274.02", "550.163.01"]


def first_release() -> str:
    """Builds it once, from this repository's history."""
    folder = TOP / "build" / f"release-{FIRST_RELEASE}"
    if not (folder / "build/nvbuild").exists():
        folder.mkdir(parents=True, exist_ok=True)
        quietly("git", "archive", "-o", folder / "source.tar", FIRST_RELEASE, cwd=TOP)
        quietly("tar", "-xf", "source.tar", cwd=folder)
        quietly("env", "-u", "MAKEFLAGS", "make", "-j2", "build/nvbuild", cwd=folder)
    return str(folder / "build/nvbuild")


def write_matrix(work: Path, count: int) -> Path:
    """Every system, flavor and driver in turn. A setting makes each target a build of its own."""
    kinds = [(system, flavor, driver) for driver in DRIVERS for flavor in FLAVORS for system in SYSTEMS]
    systems = []
    for number in range(count):
        system, flavor, driver = kinds[number % len(kinds)]
        systems.append({"os": system, "kernels": [SYSTEMS[system]], "drivers": [driver],
                        "build": {"kernel-flavor": flavor, "set": {"options.nvidia": f"Target={number}"}}})
    path = work / f"{count}.yaml"
    path.write_text(json.dumps({"format": "nvbuild-matrix", "version": 1, "systems": systems}))
    return path


def measure(work: Path, cases: list[tuple[str, int]]) -> list[list[Timing]]:
    """Runs the cases in alternation. Each program has its own cache, which a first plan has filled."""
    def plan(program: str, count: int) -> Timing:
        return timed(program, "matrix", write_matrix(work, count), "--dry-run", "-o", work / "out",
                     "--cache", work / ("cache" if program == NVBUILD else "old-cache"))

    for program in {program for program, _ in cases}:
        plan(program, len(SYSTEMS))
    rounds = [[plan(*case) for case in cases] for _ in range(RUNS)]
    return [list(timings) for timings in zip(*rounds)]


def median(timings: list[Timing]) -> float:
    return statistics.median(timing.wall for timing in timings)


def spread(timings: list[Timing]) -> str:
    walls = [timing.wall for timing in timings]
    return f"{median(timings):.2f} s ({min(walls):.2f} to {max(walls):.2f})"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def main() -> int:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        old, new = measure(Path(folder), [(first_release(), 50), (NVBUILD, 50)])
        small, middle, large = measure(Path(folder), [(NVBUILD, 100), (NVBUILD, 300), (NVBUILD, 1000)])
    speedup, growth = median(old) / median(new), median(large) / median(small)
    peak = max(timing.peak for timing in large) / 1e6
    is_fast, scales = speedup >= 5, growth <= 12 and peak < 400
    print(f"50 targets {spread(new)}, and {spread(old)} in the first release: {speedup:.1f}x as fast (target 5) {verdict(is_fast)}")
    print(f"100 targets {spread(small)}, 300 {spread(middle)}, 1,000 {spread(large)} and {peak:.0f} MB: "
          f"{growth:.1f}x the time of 100 (target 12, and 400 MB) {verdict(scales)}")
    return 0 if is_fast and scales else 1


if __name__ == "__main__":
    sys.exit(main())
