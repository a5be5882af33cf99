#!/usr/bin/env python3
"""Each command beside the plain program that moves the same bytes, for a tiny driver and for 535, now and in an earlier release.

Usage: floors.py COMMIT. It prints medians of three runs as Markdown, and has no target.
"""
import hashlib
import json
import os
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
NEW_COMMANDS = ["promote", "publish", "nvbuild-node rollback"]
Command = list[object]
Times = dict[str, dict[str, list[float]]]  # in seconds, by command and by side
AGENT_FLOORS = {"start": "insmod", "stop": "rmmod", **dict.fromkeys(["status", "health", "doctor", "metrics", "refresh", "gate"], "nvidia-smi")}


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
    kernel, other = re.findall(r"debian13-(.*)-x86_64", tarball.name)[0], next(release.home.glob("other/*.tar.zst"))
    for name in ["root", "updated"]:
        new_root(scratch / name, kernel)
    for artifact in [other, tarball]:
        quietly(*release.program, "install", artifact, "--root", scratch / "updated", *cert)
    (scratch / f"updated/usr/lib/modules/{kernel}/modules.order").touch()
    (scratch / "tree").mkdir()
    quietly("zstd", "-d", tarball, "-o", scratch / "plain.tar")
    pack: Command = ["zstd", "-q", "-T0", "-f", scratch / "plain.tar"]
    unpack: Command = ["tar", "-xf", tarball, "-C", scratch / "tree"]
    agent, root = scratch / "tree/usr/bin/nvbuild-node", ["--root", scratch / "root"]
    packages, lock = sorted(release.out.glob("*.deb")), next(release.out.glob("*.lock.json"))
    matrix = {"format": "nvbuild-matrix", "version": 1, "systems": ["debian:13"], "kernels": ["6.12"], "drivers": [str(request[-1])]}
    (scratch / "matrix.yaml").write_text(json.dumps(matrix))
    return {
        "keygen": (["keygen", "-o", scratch / "key"], ["openssl", "genrsa", "4096"]),
        "fetch, from a full cache": (["fetch", "--lock", lock, *cache], None),
        "cache info": (["cache", "info", *cache], ["du", "-s", release.cache]),
        "matrix --dry-run": (["matrix", scratch / "matrix.yaml", "--dry-run", *cache, *keys, "-o", scratch / "matrix"], None),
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
        "promote": (["promote", f"{registry}/ours:1", f"{registry}/promoted", "--plain-http", *cert],
                    ["skopeo", "copy", "--src-tls-verify=false", "--dest-tls-verify=false", f"docker://{registry}/theirs:1",
                     f"docker://{registry}/copied:1"]),
        "publish": (["publish", *packages, scratch / "repository", *cert, "--gpg-key", "bench"], ["sha256sum", *packages]),
        "install": (["install", tarball, *root, *cert], unpack),
        "verify --root": (["verify", *root, *cert], ["sha256sum", scratch / "plain.tar"]),
        "nvbuild-node update, the same again": ([agent, "update", tarball, digest, *root], unpack),
        "install, over another": (["install", other, *root, *cert], unpack),
        "nvbuild-node rollback": ([agent, "rollback", "--force", "--root", scratch / "updated"], None),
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


def print_table(title: str, times: Times, floors: dict[str, str]) -> None:
    print(f"\n| {title} | Earlier | Now | Floor |\n|---|---|---|---|")
    for name, sides in times.items():
        earlier, now, floor_time = (f"{statistics.median(sides[side]):.2f} s" if sides[side] else "" for side in ["earlier", "now", "floor"])
        print(f"| {name} | {earlier} | {now} | {floor_time} {floors.get(name, '')} |", flush=True)


def measure_agent(releases: list[Release], gpus: int) -> None:
    """Today's nvbuild boots each release's tarball, which has that release's agent. Its checks need not pass on the earlier one."""
    times: Times = {name: defaultdict(list) for name in AGENT_FLOORS}
    for release in releases:
        argv = [NVBUILD, "test", str(next(release.out.glob("*.tar.zst"))), "--gpus", str(gpus), "--no-kvm", "--json",
                "--cache", str(releases[0].cache), "--script", str(TOP / "tests/bench/agent-in-vm.sh")]
        checks = json.loads(subprocess.run(argv, capture_output=True, check=False).stdout)["checks"]
        found = {check["name"].split()[-1]: [int(word) / 1000 for word in check["detail"].split()]
                 for check in checks if check["name"].startswith("Milliseconds of")}
        for name, floor in AGENT_FLOORS.items():
            times[name][release.home.name] = found.get(name, [])
            times[name]["floor"] += found.get(floor, [])
    print_table(f"nvbuild-node, {gpus} simulated GPUs, emulated", times, AGENT_FLOORS)


def measure(releases: list[Release], request: list[object], title: str) -> None:
    times: Times = defaultdict(lambda: defaultdict(list))
    floors: dict[str, str] = {}
    for release in releases:
        for directory in [release.out, release.home / "other"]:
            shutil.rmtree(directory, ignore_errors=True)
        release.make(*request, "--set", "labels=no")
        release.out.rename(release.home / "other")
        release.make(*request, "--format", "tar,oci,deb")
    for release in releases * RUNS:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
            server, registry = start_registry(Path(directory))
            try:
                for name, (argv, floor) in commands(release, request, Path(directory), registry).items():
                    if name in NEW_COMMANDS and release is not releases[0]:
                        continue
                    times[name][release.home.name].append(seconds_of(argv if isinstance(argv[0], Path) else [*release.program, *argv]))
                    if floor:
                        floors[name] = str(floor[0])
                        times[name]["floor"].append(seconds_of(floor))
            finally:
                server.terminate()
                server.wait()
    print_table(title, times, floors)


def main(commit: str) -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        work = Path(directory)
        quietly(NVBUILD, "keygen", "-o", work / "key")
        quietly(TOP / "tests/fixtures/make-runfile.sh", work / "small.run", "900.10.01", "zstd", TOP / "tests/fixtures/working-driver/make.sh")
        os.environ["GNUPGHOME"] = directory
        quietly("gpg", "--batch", "--passphrase", "", "--quick-generate-key", "bench", "rsa3072", "sign", "never")
        releases = [Release([NVBUILD], work / "now"), Release(earlier_release(commit), work / "earlier")]
        target: list[object] = ["--os", "debian:13", "--kernel", "6.12", "--kernel-flavor", "cloud"]
        measure(releases, [*target, "--runfile", work / "small.run"], "A tiny driver")
        measure(releases, [*target, "--driver", "535.274.02"], "535.274.02")
        quietly("gpgconf", "--kill", "gpg-agent")
        for gpus in [1, 8]:
            measure_agent(releases, gpus)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
