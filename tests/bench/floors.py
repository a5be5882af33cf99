#!/usr/bin/env python3
"""Each command beside the plain program that moves the same bytes, for a tiny driver and for 535, now and in an earlier release.

Usage: floors.py COMMIT. It prints medians of three runs as Markdown, and has no target.
"""
import hashlib
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from measure import NVBUILD, TOP, Release, earlier_release, quietly

RUNS = 3
Command = list[object]


def new_root(root: Path, kernel: str) -> None:
    for name in ["usr/bin", "usr/sbin", f"usr/lib/modules/{kernel}", "etc", "sys/bus/pci/devices"]:
        (root / name).mkdir(parents=True)
    for name in ["bin", "lib", "sbin"]:
        (root / name).symlink_to(f"usr/{name}")
    shutil.copy("/bin/sh", root / "usr/bin")
    (root / "etc/os-release").write_text('ID=debian\nVERSION_ID="13"\n')


def commands(release: Release, request: list[object], scratch: Path, registry: str) -> dict[str, tuple[Command, Command | None]]:
    """In the order in which they must run: nvbuild's arguments, or the agent's whole command; and the floor."""
    key, tarball, image = release.home.parent / "key", next(release.out.glob("*.tar.zst")), next(release.out.glob("*.oci.tar"))
    cache, cert = ["--cache", release.cache], ["--cert", key / "signing-cert.der"]
    keys, digest = ["--key", key / "signing-key.pem", *cert], hashlib.sha256(tarball.read_bytes()).hexdigest()
    new_root(scratch / "root", re.findall(r"debian13-(.*)-x86_64", tarball.name)[0])
    (scratch / "tree").mkdir()
    quietly("zstd", "-d", tarball, "-o", scratch / "plain.tar")
    pack: Command = ["zstd", "-q", "-T0", "-f", scratch / "plain.tar"]
    unpack: Command = ["tar", "-xf", tarball, "-C", scratch / "tree"]
    agent, root = scratch / "tree/usr/bin/nvbuild-node", ["--root", scratch / "root"]
    return {
        "resolve": (["resolve", *request, *cache], None),
        "list kernels": (["list", "kernels", "--os", "debian:13", *cache], None),
        "build, with the modules cached": ([*request, *cache, *keys, "-o", scratch / "built"], pack),
        "sign": (["sign", tarball, "--digest", digest, *cache, *keys, "-o", scratch / "signed"], pack),
        "verify, tarball": (["verify", tarball, *cert], ["zstd", "-qt", tarball]),
        "verify, image": (["verify", image, *cert], ["skopeo", "copy", f"oci-archive:{image}", f"docker-archive:{scratch}/plain-image"]),
        "inspect, tarball": (["inspect", tarball], None),
        "inspect, image": (["inspect", image], ["skopeo", "inspect", f"oci-archive:{image}"]),
        "diff": (["diff", tarball, image], None),
        "bootstrap": (["bootstrap", tarball, "--as", "cloud-init", "--url", "http://127.0.0.1:9/driver.tar.zst", *cert], ["sha256sum", tarball]),
        "push": (["push", image, f"{registry}/ours:1", "--plain-http", *cert],
                 ["skopeo", "copy", "--dest-tls-verify=false", f"oci-archive:{image}", f"docker://{registry}/theirs:1"]),
        "pull": (["pull", f"{registry}/ours:1", "--plain-http", *cert, "-o", scratch / "pulled"],
                 ["skopeo", "copy", "--src-tls-verify=false", f"docker://{registry}/theirs:1", f"oci-archive:{scratch}/copied"]),
        "install": (["install", tarball, *root, *cert], unpack),
        "verify --root": (["verify", *root, *cert], ["sha256sum", scratch / "plain.tar"]),
        "nvbuild-node update, the same again": ([agent, "update", tarball, digest, *root], unpack),
        "uninstall": (["uninstall", *root], ["rm", "-r", scratch / "tree"]),
    }


def start_registry(scratch: Path) -> tuple[subprocess.Popen[bytes], str]:
    log, settings = scratch / "registry.log", scratch / "registry.yml"
    settings.write_text(f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {scratch}/store}}}}\nhttp: {{addr: '127.0.0.1:0'}}\n")
    with log.open("w") as output:
        server = subprocess.Popen([TOP / "build/tools/debian/bin/docker-registry", "serve", settings], stdout=output, stderr=output)
    while not (found := re.findall(r"listening on ([0-9.:]+)", log.read_text())):
        if server.poll() is not None:
            sys.exit(log.read_text())
        time.sleep(0.05)
    return server, found[0]


def seconds_of(argv: Command) -> float:
    began = time.monotonic()
    quietly(*argv)
    return time.monotonic() - began


def measure(releases: list[Release], request: list[object], title: str) -> None:
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    floors: dict[str, str] = {}
    for release in releases:
        shutil.rmtree(release.out, ignore_errors=True)
        release.make(*request, "--format", "tar,oci")
    for release in releases * RUNS:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
            server, registry = start_registry(Path(directory))
            try:
                for name, (argv, floor) in commands(release, request, Path(directory), registry).items():
                    times[name][release.home.name].append(seconds_of(argv if isinstance(argv[0], Path) else [*release.program, *argv]))
                    if floor:
                        floors[name] = str(floor[0])
                        times[name]["floor"].append(seconds_of(floor))
            finally:
                server.terminate()
                server.wait()
    print(f"\n| {title} | Earlier | Now | Floor |\n|---|---|---|---|")
    for name, sides in times.items():
        earlier, now, floor_time = (f"{statistics.median(sides[side]):.2f} s" if sides[side] else "" for side in ["earlier", "now", "floor"])
        print(f"| {name} | {earlier} | {now} | {floor_time} {floors.get(name, '')} |", flush=True)


def main(commit: str) -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        work = Path(directory)
        quietly(NVBUILD, "keygen", "-o", work / "key")
        quietly(TOP / "tests/fixtures/make-runfile.sh", work / "small.run", "900.10.01", "zstd", TOP / "tests/fixtures/working-driver/make.sh")
        releases = [Release([NVBUILD], work / "now"), Release(earlier_release(commit), work / "earlier")]
        target: list[object] = ["--os", "debian:13", "--kernel", "6.12", "--kernel-flavor", "cloud"]
        measure(releases, [*target, "--runfile", work / "small.run"], "A tiny driver")
        measure(releases, [*target, "--driver", "535.274.02"], "535.274.02")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
