#!/usr/bin/env python3
"""Planning a matrix: 50 targets against an earlier release, and growth over 100, 300 and 1,000 targets.

Usage: plan.py COMMIT
"""
import json
import sys
import tempfile
from pathlib import Path

from measure import NVBUILD, Timing, compare, earlier_release, median, report, spread, timed

RUNS = 3
SYSTEMS = {"debian:12": "6.1", "debian:13": "6.12"}
FLAVORS = ["general", "cloud"]
DRIVERS = ["535.274.02", "550.163.01"]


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


def measure(work: Path, cases: list[tuple[list[str], int]]) -> list[list[Timing]]:
    """Runs the cases in alternation. Each program has its own cache, which a first plan has filled."""
    def plan(program: list[str], count: int) -> Timing:
        return timed(*program, "matrix", write_matrix(work, count), "--dry-run", "-o", work / "out",
                     "--cache", work / ("cache" if program == [NVBUILD] else "old-cache"))

    for program, _ in cases:
        plan(program, len(SYSTEMS))
    rounds = [[plan(*case) for case in cases] for _ in range(RUNS)]
    return [list(timings) for timings in zip(*rounds)]


def main(commit: str) -> int:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        old, new = measure(Path(directory), [(earlier_release(commit), 50), ([NVBUILD], 50)])
        small, middle, large = measure(Path(directory), [([NVBUILD], count) for count in [100, 300, 1000]])
    growth, peak = median(large) / median(small), max(timing.own_peak for timing in large) / 1e6
    met = [compare(f"the plan of 50 targets, against {commit}", new, old, 5),
           report(f"the plan of 100 targets {spread(small)}, of 300 {spread(middle)}, of 1,000 {spread(large)} "
                  f"in {peak:.0f} MB: {growth:.1f}x the time of 100", "12x, and 400 MB", growth <= 12 and peak < 400)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
