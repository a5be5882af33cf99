#!/usr/bin/env python3
"""Real DKMS against nvbuild, in alternation: same runfile, kernel, compiler, modules and -j.

Usage: dkms.py [--runs N] [CASE...], where a case is 12, 13 or both. docs/performance.md has the method.
"""
import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from measure import DRIVER, JOBS, NVBUILD, TOP, Timing, compare, in_a_row, median, quietly, report, timed

MODULES = ["nvidia", "nvidia-uvm", "nvidia-modeset", "nvidia-peermem"]
RELEASES = {"12": ("bookworm", "6.1"), "13": ("trixie", "6.12")}
# How many times as fast as one DKMS build.
TARGETS = {"cold": 2.3, "--stock-build": None, "cold, and its boot test": 1, "another key": 20, "another format": 20,
           "the same again": 150}
DKMS_PACKAGES = "dkms base-files bash libtinfo6 kmod libkmod2 xz-utils gzip openssl"


class Target:
    """One Debian release: nvbuild's downloads, and a root in which DKMS can run."""

    def __init__(self, work: Path, version: str, jobs: str = JOBS) -> None:
        codename, series = RELEASES[version]
        self.jobs = jobs
        self.work, self.root, self.downloads = work, work / f"root{version}", work / f"downloads{version}"
        self.request = ["--os", f"debian:{version}", "--kernel", series, "--kernel-flavor", "cloud", "--driver", DRIVER]
        lock_path = work / "lock.json"
        quietly(NVBUILD, "resolve", *self.request, "--cache", self.downloads, "--write-lock", lock_path)
        quietly(NVBUILD, "fetch", "--lock", lock_path, "--cache", self.downloads)
        self.lock = json.loads(lock_path.read_text())
        self.release = self.lock["kernels"][0]["release"]
        self.make_root(codename)

    def blobs(self, *roles: str) -> list[Path]:
        return [self.downloads / "sha256" / item["sha256"] for item in self.lock["inputs"] if item["role"] in roles]

    def make_root(self, codename: str) -> None:
        for name in ["bin", "lib", "lib64", "sbin"]:
            (self.root / "usr" / name).mkdir(parents=True)
            (self.root / name).symlink_to(f"usr/{name}")
        loose, archive = self.work / f"loose-{codename}", self.work / "files.tar"
        quietly(TOP / "scripts/debian-unpack.sh", loose, codename, *DKMS_PACKAGES.split())
        for blob in self.blobs("headers", "toolchain"):
            quietly("dpkg-deb", "-x", blob, loose)
        quietly("tar", "-cf", archive, "-C", loose, ".")
        quietly("tar", "-xf", archive, "--keep-directory-symlink", "-C", self.root)
        shutil.rmtree(loose)
        (self.root / "usr/bin/awk").symlink_to("mawk")
        self.compiler = next(path.name for path in (self.root / "usr/bin").glob("gcc-1[0-9]"))
        runfile = self.blobs("driver")[0].read_bytes()
        skip = int(re.findall(rb"\nskip=(\d+)", runfile[:4096])[0])
        subprocess.run(["tar", "-x", "-I", "zstd --long=27", "-C", self.root / "usr/src", "kernel", "kernel-open"],
                       input=runfile.split(b"\n", skip - 1)[-1], check=True)

    def inside(self) -> list[object]:
        return ["bwrap", "--unshare-all", "--uid", "0", "--gid", "0", "--bind", self.root, "/", "--dev", "/dev",
                "--proc", "/proc", "--dir", "/tmp", "--clearenv", "--setenv", "PATH", "/usr/bin:/usr/sbin"]

    def dkms(self, flavor: str, fixes: list[str]) -> Timing:
        """As NVIDIA's installer sets it up, with the fixes that nvbuild applied, and likewise without BTF."""
        source = self.root / f"usr/src/nvidia-{DRIVER}"
        for directory in [source, self.root / "var/lib/dkms/nvidia"]:
            shutil.rmtree(directory, ignore_errors=True)
        shutil.copytree(self.root / "usr/src" / ("kernel-open" if flavor == "open" else "kernel"), source)
        for edit in [edit for fix in self.lock["fixes"] if fix["id"] in fixes for edit in fix["edits"]]:
            (source / edit["file"]).write_text((source / edit["file"]).read_text().replace(edit["find"], edit["replace"]))
        modules = "".join(f'BUILT_MODULE_NAME[{i}]="{name}"\nDEST_MODULE_LOCATION[{i}]="/kernel/drivers/video"\n'
                          for i, name in enumerate(MODULES))
        text = (source / "dkms.conf").read_text().replace(
            " modules\"", f" CC={self.compiler} CONFIG_DEBUG_INFO_BTF_MODULES= modules\"")
        for name, value in {"VERSION_STRING": DRIVER, "JOBS": self.jobs, "EXCLUDE_MODULES": "nvidia-drm",
                            "DKMS_MODULES": modules}.items():
            text = text.replace(f"__{name}", value)
        (source / "dkms.conf").write_text(text)
        quietly(*self.inside(), "dkms", "add", f"nvidia/{DRIVER}")
        timing = timed(*self.inside(), "dkms", "build", f"nvidia/{DRIVER}", "-k", self.release, "-j", self.jobs)
        built = list((self.root / "var/lib/dkms/nvidia").glob("*/*/*/module/*.ko*"))
        if len(built) != len(MODULES):
            sys.exit(f"DKMS built {built}:\n{timing.messages}")
        return timing

    def empty_cache(self) -> None:
        """Leaves the downloads alone."""
        for directory in ["cache", "out"]:
            shutil.rmtree(self.work / directory, ignore_errors=True)
        shutil.copytree(self.downloads, self.work / "cache", copy_function=os.link)
        shutil.rmtree(self.work / "cache/derived")

    def nvbuild(self, key: str, *options: str) -> Timing:
        return timed(NVBUILD, *self.request, "--cache", self.work / "cache", "-o", self.work / "out", "-j", self.jobs,
                     "--key", self.work / key / "signing-key.pem", "--cert", self.work / key / "signing-cert.der", *options)

    def boot_test(self) -> Timing:
        return timed(NVBUILD, "test", next((self.work / "out").glob("*.tar.zst")), "--cache", self.work / "cache", "--no-kvm")

    def applied_fixes(self, flavor: str) -> list[str]:
        described = json.loads(quietly(NVBUILD, "inspect", "--json", next((self.work / "out").glob("*.tar.zst"))))
        return next(build["fixes"] for build in described["kernels"][0]["builds"] if build["flavor"] == flavor)


def stages(timing: Timing) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float)
    for name, figure in re.findall(r"^(\w+) .*\(([\d.]+) s\)$", timing.messages, re.M):
        seconds[name] += float(figure)
    return seconds


def report_own_work(name: str, ours: list[Timing], theirs: list[Timing]) -> bool:
    share = statistics.median(timing.wall - stages(timing)["compile"] for timing in ours) / median(theirs)
    own, whole, dkms = (max(getattr(timing, field) for timing in timings) / 1e6
                        for timings, field in [(ours, "own_peak"), (ours, "whole_peak"), (theirs, "whole_peak")])
    print(f"{name}, stages: " + ", ".join(f"{stage} {statistics.median(stages(timing)[stage] for timing in ours):.1f} s"
                                          for stage in stages(ours[0])))
    return all([report(f"{name}, all but the compile: {share:.1%} of DKMS's time", "10%", share <= 0.1),
                report(f"{name}, memory: {own:.0f} MB in nvbuild's processes, {whole:.0f} MB with the compilers, "
                       f"and {dkms:.0f} MB for DKMS", "400 MB for the first", own < 400)])


def measure(target: Target, name: str, runs: int, with_both: bool) -> bool:
    times: dict[str, list[Timing]] = defaultdict(list)
    for _ in range(runs):
        target.empty_cache()
        times["cold"].append(target.nvbuild("key1"))
        times["the same again"].append(target.nvbuild("key1"))
        times["cold, and its boot test"].append(in_a_row(times["cold"][-1], target.boot_test()))
        times["another key"].append(target.nvbuild("key2"))
        times["another format"].append(target.nvbuild("key1", "--format", "sysext"))
        times["dkms"].append(target.dkms("open", target.applied_fixes("open")))
        target.empty_cache()
        times["--stock-build"].append(target.nvbuild("key1", "--stock-build"))
        if with_both:
            target.empty_cache()
            times["both"].append(target.nvbuild("key1", "--modules", "both"))
            times["two dkms"].append(in_a_row(times["dkms"][-1], target.dkms("proprietary", target.applied_fixes("proprietary"))))
    met = [compare(f"{name}, {case}", times[case], times["dkms"], ratio) for case, ratio in TARGETS.items()]
    compare(f"{name}, cold against --stock-build", times["cold"], times["--stock-build"], None)
    met.append(report_own_work(name, times["cold"], times["dkms"]))
    if with_both:
        met.append(compare(f"{name}, --modules both", times["both"], times["two dkms"], 2.6))
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("cases", nargs="*", default=["12", "13", "both"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        work = Path(directory)
        for key in ["key1", "key2"]:
            quietly(NVBUILD, "keygen", "-o", work / key)
        print(f"driver {DRIVER}, -j{JOBS}, medians of {arguments.runs}", flush=True)
        met = [measure(Target(work, version), f"Debian {version}", arguments.runs,
                       version == "12" and "both" in arguments.cases)
               for version in RELEASES if version in arguments.cases]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
