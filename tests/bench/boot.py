#!/usr/bin/env python3
"""Building a node image, and `nvbuild test` under emulation, against an earlier release. Each tests what it built from the same request.

Usage: boot.py [--runs N] COMMIT CASE..., where a case is tarball, build or image. docs/performance.md has the method.
"""
import argparse
import hashlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

from measure import DRIVER, NVBUILD, TOP, Release, Timing, compare, earlier_release, quietly, report, timed

TARGET = 1.5
KUBERNETES = "1.34.3"
OLDER_DRIVER = "535.274.02"
IMAGE = {"format": "nvbuild-image", "version": 1, "build": {"os": "debian:13", "kernel": "6.12", "driver": DRIVER},
         "kubernetes": {"version": KUBERNETES}, "secure_boot": True}
# Checks of an earlier release that have another name today.
RENAMED = {"nvbuild-node doctor finds no problem": "nvbuild-node doctor finds no problem, but that stand-ins do not answer"}


def publish_kubernetes(mirror: Path) -> None:
    """Lays out the kubelet and kubeadm of scripts/test-tools.sh as a release."""
    directory = mirror / f"v{KUBERNETES}/bin/linux/amd64"
    directory.mkdir(parents=True)
    for name in ["kubelet", "kubeadm"]:
        program = Path(shutil.copy(TOP / "build/tools/kubernetes-node/bin" / name, directory))
        (directory / f"{name}.sha256").write_text(hashlib.sha256(program.read_bytes()).hexdigest())


def build_image(release: Release, driver: str) -> Timing:
    work = release.home.parent
    shutil.rmtree(release.out, ignore_errors=True)
    return release.make("image", work / "node.yaml", "--driver", driver, "--mirror", f"kubernetes=file://{work}/kubernetes")


def build(release: Release, case: str) -> Path:
    if case == "image":
        build_image(release, DRIVER)
        return next(release.out.glob("*.qcow2"))
    shutil.rmtree(release.out, ignore_errors=True)
    release.make("--os", "debian:13", "--kernel", "6.12", "--kernel-flavor", "cloud", "--driver", DRIVER)
    quietly(*release.program, "fetch", "--lock", next(release.out.glob("*.lock.json")), "--cache", release.cache)
    return next(release.out.glob("*.tar.zst"))


def forget(release: Release, kind: str) -> None:
    for note in (release.cache / "derived").glob(f"{kind}-*"):
        note.unlink()


def test(release: Release, artifact: Path) -> Timing:
    return timed(*release.program, "test", artifact, "--no-kvm", "--json", "--cache", release.cache)


def measure_building(releases: list[Release], runs: int) -> bool:
    """The downloads and both drivers' modules are in the cache. Of the first image, nothing else is."""
    first: list[list[Timing]] = [[] for _ in releases]
    again: list[list[Timing]] = [[] for _ in releases]
    for release in releases:
        for driver in [OLDER_DRIVER, DRIVER]:
            build_image(release, driver)
        forget(release, "system")
        release.save_cache()
    for _ in range(runs):
        for number, release in enumerate(releases):
            release.restore_cache()
            first[number].append(build_image(release, OLDER_DRIVER))
            again[number].append(build_image(release, DRIVER))
    return all([compare("image, build", first[0], first[1], TARGET), compare("image, again for a new driver", again[0], again[1], 3)])


def passed(timing: Timing) -> list[tuple[str, str]]:
    """Each check's boot and name."""
    document, _ = json.JSONDecoder().raw_decode(timing.messages, timing.messages.index("\n{") + 1)
    return [(check["group"], check["name"]) for check in document["checks"] if check["result"] == "pass"]


def compare_checks(case: str, ours: Timing, theirs: Timing) -> bool:
    before, after = [(group, RENAMED.get(name, name)) for group, name in passed(theirs)], passed(ours)
    lost = [check for check in before if check not in after]
    for check in after + lost:
        print(f"    {'LOST' if check in lost else 'kept' if check in before else 'new '}  {check[0]}: {check[1]}")
    return report(f"{case}: {len(before)} checks pass in the earlier release and {len(after)} now, {len(lost)} lost", "none lost", not lost)


def measure(case: str, releases: list[Release], runs: int) -> bool:
    """A tarball's first test makes the guest, and a repeated one finds it in the cache."""
    artifacts = [build(release, case) for release in releases]
    kinds = ["first test", "repeated test"] if case == "tarball" else ["test"]
    times: dict[str, list[list[Timing]]] = {kind: [[] for _ in releases] for kind in kinds}
    for _ in range(runs):
        for number, release in enumerate(releases):
            forget(release, "guest")
            for kind in kinds:
                times[kind][number].append(test(release, artifacts[number]))
    met = [compare(f"{case}, {kind}", ours, theirs, TARGET) for kind, (ours, theirs) in times.items()]
    ours, theirs = times[kinds[0]]
    return compare_checks(case, ours[0], theirs[0]) and all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("commit")
    parser.add_argument("cases", nargs="+", choices=["tarball", "build", "image"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        work = Path(directory)
        quietly(NVBUILD, "keygen", "-o", work / "key")
        (work / "node.yaml").write_text(json.dumps(IMAGE))
        publish_kubernetes(work / "kubernetes")
        releases = [Release([NVBUILD], work / "now"), Release(earlier_release(arguments.commit), work / "earlier")]
        met = [measure_building(releases, arguments.runs) if case == "build" else measure(case, releases, arguments.runs)
               for case in arguments.cases]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
