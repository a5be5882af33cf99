#!/usr/bin/env python3
"""`nvbuild test` under emulation, against the first release. Each release tests what it built from the same request.

Usage: boot.py [--runs N] [CASE...], where a case is tarball or image. docs/performance.md has the method.
"""
import argparse
import hashlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

from measure import DRIVER, NVBUILD, TOP, Timing, compare, first_release, quietly, report, timed

TARGET = 1.5
KUBERNETES = "1.34.3"
IMAGE = {"format": "nvbuild-image", "version": 1, "build": {"os": "debian:13", "kernel": "6.12", "driver": DRIVER},
         "kubernetes": {"version": KUBERNETES}, "secure_boot": True}
# Checks of the first release that have another name today.
RENAMED = {"nvbuild-node doctor finds no problem": "nvbuild-node doctor finds no problem, but that stand-ins do not answer"}


def publish_kubernetes(mirror: Path) -> None:
    """Lays out the kubelet and kubeadm of scripts/test-tools.sh as a release."""
    directory = mirror / f"v{KUBERNETES}/bin/linux/amd64"
    directory.mkdir(parents=True)
    for name in ["kubelet", "kubeadm"]:
        program = Path(shutil.copy(TOP / "build/tools/kubernetes-node/bin" / name, directory))
        (directory / f"{name}.sha256").write_text(hashlib.sha256(program.read_bytes()).hexdigest())


class Release:
    """One release of nvbuild, with a cache and outputs of its own."""

    def __init__(self, program: list[str], home: Path) -> None:
        self.program, self.home = program, home

    def build(self, case: str) -> Path:
        work, out = self.home.parent, self.home / case
        request: list[object] = (["image", work / "node.yaml", "--mirror", f"kubernetes=file://{work}/kubernetes"] if case == "image"
                                 else ["--os", "debian:13", "--kernel", "6.12", "--kernel-flavor", "cloud", "--driver", DRIVER])
        quietly(*self.program, *request, "--cache", self.home / "cache", "-o", out,
                "--key", work / "key/signing-key.pem", "--cert", work / "key/signing-cert.der")
        if case == "tarball":
            quietly(*self.program, "fetch", "--lock", next(out.glob("*.lock.json")), "--cache", self.home / "cache")
        return next(out.glob("*.qcow2" if case == "image" else "*.tar.zst"))

    def forget_guests(self) -> None:
        for note in (self.home / "cache/derived").glob("guest-*"):
            note.unlink()

    def test(self, artifact: Path) -> Timing:
        return timed(*self.program, "test", artifact, "--no-kvm", "--json", "--cache", self.home / "cache")


def passed(timing: Timing) -> list[tuple[str, str]]:
    """Each check's boot and name."""
    document, _ = json.JSONDecoder().raw_decode(timing.messages, timing.messages.index("\n{") + 1)
    return [(check["group"], check["name"]) for check in document["checks"] if check["result"] == "pass"]


def compare_checks(case: str, ours: Timing, theirs: Timing) -> bool:
    before, after = [(group, RENAMED.get(name, name)) for group, name in passed(theirs)], passed(ours)
    lost = [check for check in before if check not in after]
    for check in after + lost:
        print(f"    {'LOST' if check in lost else 'kept' if check in before else 'new '}  {check[0]}: {check[1]}")
    return report(f"{case}: {len(before)} checks pass in the first release and {len(after)} now, {len(lost)} lost", "none lost", not lost)


def measure(case: str, releases: list[Release], runs: int) -> bool:
    """A tarball's first test makes the guest, and a repeated one finds it in the cache."""
    artifacts = [release.build(case) for release in releases]
    kinds = ["first test", "repeated test"] if case == "tarball" else ["test"]
    times: dict[str, list[list[Timing]]] = {kind: [[] for _ in releases] for kind in kinds}
    for _ in range(runs):
        for number, release in enumerate(releases):
            release.forget_guests()
            for kind in kinds:
                times[kind][number].append(release.test(artifacts[number]))
    met = [compare(f"{case}, {kind}", ours, theirs, TARGET) for kind, (ours, theirs) in times.items()]
    ours, theirs = times[kinds[0]]
    return compare_checks(case, ours[0], theirs[0]) and all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("cases", nargs="*", default=["tarball", "image"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        work = Path(directory)
        quietly(NVBUILD, "keygen", "-o", work / "key")
        (work / "node.yaml").write_text(json.dumps(IMAGE))
        publish_kubernetes(work / "kubernetes")
        releases = [Release([NVBUILD], work / "now"), Release(first_release(), work / "first")]
        met = [measure(case, releases, arguments.runs) for case in arguments.cases]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
