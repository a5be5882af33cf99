#!/usr/bin/env python3
"""Stops a command at each call with which it changes a scratch node, and checks what is left.

Usage, as root in a mount namespace of its own: interruptions.py HOW EVERY ROOT BEFORE,AFTER COMMAND...

HOW is kill, full (that call and all later ones of its kind find no space), or ext4 or xfs (the power fails there).
EVERY is 1 for all calls, or N for every Nth. BEFORE and AFTER name folders of ./trees, or are "none".
"""
import collections
import contextlib
import fcntl
import functools
import os
import re
import shutil
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CREATING = "write mkdirat symlinkat linkat renameat renameat2".split()
CHANGING = [*CREATING, "unlinkat", "fchmod", "fchmodat"]
AGENT = "usr/bin/nvbuild-node"

# Stops a file system at once. With the first flag it saves its journal and no data, and with the second nothing.
SHUT_DOWN, SHUT_DOWN_FLAGS = 0x8004587D, (1, 2)

Point = tuple[str, int]


def run(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, f"{command[:3]} exited with {done.returncode}: {done.stdout}"
    return done.stdout


def find_points(root: Path, command: list[str], how: str) -> list[Point]:
    """Each call that succeeds, as its name and its number among the calls of that name."""
    calls = CREATING if how == "full" else CHANGING if how == "kill" else [*CHANGING, "fsync"]
    run("strace", "-y", "-o", "trace", "-e", "trace=" + ",".join("?" + call for call in calls), *command, "--root", root)
    counts: collections.Counter[str] = collections.Counter()
    points = []
    for line in Path("trace").read_text(errors="replace").splitlines():
        call = line.partition("(")[0]
        counts[call] += 1
        if call in calls and f"<{root}" in line and not re.search(r"= -1 E[A-Z]+ \([^)]*\)$", line):
            points.append((call, counts[call]))
    return points


@functools.cache
def read_trees() -> dict[str, dict[Path, bytes]]:
    return {tree.name: {path.relative_to(tree): path.read_bytes() for path in tree.rglob("*") if path.is_file()}
            for tree in Path("trees").iterdir()}


def driver_of(root: Path) -> str:
    """The version to which the usual paths lead. They must all lead to that one, or none of them anywhere."""
    trees = read_trees()
    index = root / "usr/lib/nvbuild/index"
    if not index.exists():
        left = [path for paths in trees.values() for path in paths if (root / path).exists()]
        assert not left, f"there is no driver, and there is {left[0]}"
        return "none"
    version = index.read_text().split()[1]
    for path in trees[version]:
        # An uninstall takes the gates away first.
        if path.name == "manifest.json" or ".service.d/" in str(path) and not (root / path).exists():
            continue
        assert (root / path).read_bytes() == trees[version][path], f"{path} is not of {version}"
    return version


def check_boot(root: Path, versions: list[str]) -> None:
    kernel = (root / "proc/sys/kernel/osrelease").read_text().strip()
    assert "other.ko" in run("modprobe", "-d", root, "-S", kernel, "--show-depends", "other")
    for name in "modules.dep", "modules.alias", "modules.symbols.bin":
        assert (root / "lib/modules" / kernel / name).stat().st_size > 0, f"{name} is empty"
    version = driver_of(root)
    assert version in versions, f"the driver is {version}"
    if version == "none":
        return
    run(root / AGENT, "start", "--root", root)
    run(root / AGENT, "gate", "kubelet.service", "--root", root)
    loaded = (root / "sys/module/nvidia/version").read_text().strip()
    assert loaded in versions and loaded == driver_of(root), f"{loaded} is loaded"


def listing(root: Path) -> list[str]:
    lines = run("find", root, "-path", "*/var/cache", "-prune", "-o", "-printf", "%P %y %m %l\n")
    return sorted(lines.splitlines())


def unmount(root: Path) -> None:
    """A killed command's child, or another thread's before its exec, may hold it for a moment."""
    deadline = time.monotonic() + 20
    while subprocess.run(["umount", root], capture_output=True).returncode != 0:
        assert time.monotonic() < deadline, f"{root} stays busy"
        time.sleep(0.05)


@contextlib.contextmanager
def fresh_copy(source: Path, how: str, name: str) -> Iterator[Path]:
    """A copy on a file system of its own."""
    root, image = Path("scratch", name).absolute(), Path("scratch", name + ".img")
    root.mkdir()
    if how in ("ext4", "xfs"):
        run("cp", "--sparse=always", "scratch/empty.img", image)
        run("mount", *mount_options(how), image, root)
    else:
        run("mount", "-t", "tmpfs", "-o", "mode=755", "none", root)
    try:
        run("cp", "-a", f"{source}/.", root)
        run("sync", "-f", root)
        yield root
    finally:
        unmount(root)
        image.unlink(missing_ok=True)


def mount_options(how: str) -> list[str]:
    return ["-t", how, "-o", "loop,nouuid" if how == "xfs" else "loop"]


def cut_power(root: Path, how: str, flag: int) -> None:
    descriptor = os.open(root, os.O_RDONLY)
    fcntl.ioctl(descriptor, SHUT_DOWN, struct.pack("I", flag))
    os.close(descriptor)
    unmount(root)
    run("mount", *mount_options(how), f"{root}.img", root)


def main() -> int:
    how, every, source, versions, command = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]), sys.argv[4].split(","), sys.argv[5:]
    Path("scratch").mkdir(exist_ok=True)
    run("mount", "-t", "tmpfs", "none", "scratch")
    os.environ["TMPDIR"] = str(Path("scratch").absolute())
    if how in ("ext4", "xfs"):
        run("truncate", "-s", "320M", "scratch/whole.img")
        run(f"mkfs.{how}", "-q", "scratch/whole.img")
        run("cp", "--sparse=always", "scratch/whole.img", "scratch/empty.img")
    with fresh_copy(source, how, "whole") as root:
        points = find_points(root, command, how)
        if how in ("ext4", "xfs"):
            cut_power(root, how, SHUT_DOWN_FLAGS[0])
        finished = listing(root)
        check_boot(root, versions[1:])

    def try_point(number: int) -> str | None:
        call, count = points[number]
        fault = f"error=ENOSPC:when={count}+" if how == "full" else f"signal=KILL:when={count}"
        with fresh_copy(source, how, str(number)) as root:
            tracer = ["strace", "-o", os.devnull, "-e", f"trace={call}", "-e", f"inject={call}:{fault}"]
            done = subprocess.run([*tracer, *command, "--root", str(root)], capture_output=True)
            if how in ("ext4", "xfs"):
                cut_power(root, how, SHUT_DOWN_FLAGS[number // every % 2])
            booted = Path(f"{root}-booted")
            try:
                # A link that fails is made up for with a copy.
                assert done.returncode != 0 or how == "full" and set(listing(root)) == set(finished), "the command did not notice"
                run("cp", "-a", root, booted)
                check_boot(booted, versions)
                run(*command, "--root", root)
                difference = set(listing(root)) ^ set(finished)
                assert not difference, f"after a second run, this differs: {sorted(difference)[:3]}"
            except (AssertionError, OSError) as error:
                return f"{call} number {count}: {error}"
            finally:
                shutil.rmtree(booted, ignore_errors=True)
        return None

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(try_point, range(0, len(points), every)))
    faults = [result for result in results if result]
    print(f"{len(results)} of {len(points)} points, {len(faults)} bad", *faults[:10], sep="\n")
    return bool(faults) or not results


if __name__ == "__main__":
    sys.exit(main())
