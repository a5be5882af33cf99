#!/usr/bin/env python3
"""Packing the real driver with its modules in the cache, against an earlier release; and reading what was packed.

Usage: pack.py [--runs N] COMMIT. docs/performance.md has the method.
"""
import argparse
import json
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from measure import DRIVER, NVBUILD, Release, Timing, compare, earlier_release, quietly, report, timed

SIX = "tar,gke,sysext,deb,oci,operator"
SHARING = "deb,oci,operator"
# How many times as fast as the earlier release.
TARGETS = {"tar": 1, "oci": 2.5, "six formats": 2.5, "the next kernel": 8}
SUFFIXES = [".tar.zst", ".gke.tar.zst", ".raw", ".deb", ".oci.tar", ".operator.tar"]


def newest_kernels(cache: Path) -> list[str]:
    listed = json.loads(quietly(NVBUILD, "list", "kernels", "--os", "debian:13", "--kernel-flavor", "cloud", "--json", "--cache", cache))
    return [kernel["release"] for kernel in listed["kernels"] if kernel["version"].startswith("6.12.")][-2:]


def pack(release: Release, kernel: str, formats: str) -> Timing:
    shutil.rmtree(release.out, ignore_errors=True)
    return release.make("--os", "debian:13", "--kernel", kernel, "--driver", DRIVER, "--format", formats)


def largest(directory: Path, suffix: str) -> Path:
    return max((path for path in directory.glob(f"*{suffix}") if suffix != ".tar.zst" or ".gke." not in path.name),
               key=lambda path: path.stat().st_size)


def measure_packing(releases: list[Release], kernels: list[str], runs: int) -> bool:
    times: dict[str, list[list[Timing]]] = defaultdict(lambda: [[] for _ in releases])
    for release in releases:
        for kernel in kernels:
            pack(release, kernel, "tar")
        release.save_cache()
    for _ in range(runs):
        for number, release in enumerate(releases):
            release.restore_cache()
            pack(release, kernels[0], SHARING)
            times["the next kernel"][number].append(pack(release, kernels[1], SHARING))
            for case, formats in {"tar": "tar", "oci": "oci", "six formats": SIX}.items():
                release.restore_cache()
                times[case][number].append(pack(release, kernels[0], formats))
    met = [compare(case, times[case][0], times[case][1], target) for case, target in TARGETS.items()]
    ours, theirs = (largest(release.out, ".tar.zst").stat().st_size for release in releases)
    return report(f"the tarball: {ours / 1e6:.1f} MB against {theirs / 1e6:.1f} MB: {1 - ours / theirs:.1%} smaller",
                  "5%", ours <= 0.95 * theirs) and all(met)


def measure_reading(artifact: Path, suffix: str, runs: int) -> bool:
    commands: dict[str, list[object]] = {"verify": [artifact], "inspect": [artifact], "diff": [artifact, artifact]}
    times: dict[str, list[Timing]] = defaultdict(list)
    for _ in range(runs):
        for command, operands in commands.items():
            times[command].append(timed(NVBUILD, command, *operands))
    return all([compare(f"{command} of {suffix}, against verify", times[command], times["verify"], 10) for command in ["inspect", "diff"]])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("commit")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        work = Path(directory)
        quietly(NVBUILD, "keygen", "-o", work / "key")
        releases = [Release([NVBUILD], work / "now"), Release(earlier_release(arguments.commit), work / "earlier")]
        met = [measure_packing(releases, newest_kernels(releases[0].cache), arguments.runs)]
        met += [measure_reading(largest(releases[0].out, suffix), suffix, arguments.runs) for suffix in SUFFIXES]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
