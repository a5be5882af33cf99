#!/usr/bin/env python3
"""Replays the policy model's sequences with the real agent, apt and dnf on scratch roots, and compares each step.

Usage, as root: sequences.py MODEL FIRST COUNT, in a folder that has:
  deb/ and rpm/     each with root/, a node without a kernel; kernels.txt, three releases; kernel-N/, their packages;
                    and LINE-KERNEL-SIGNER/, a build's outputs with its --json report as report.json
  a.sha256, b.sha256   the signers
"""
import hashlib
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOP = Path.cwd()


class Node:
    def __init__(self, folder: Path, mode: str, gpu: str) -> None:
        self.folder, self.mode, self.root = folder, mode, folder / "root"
        self.builds = TOP / ("rpm" if mode == "dnf" else "deb")
        self.kernels = (self.builds / "kernels.txt").read_text().split()
        self.settings = {"health": "off"}
        self.is_stale = False
        (folder / "repository").mkdir(parents=True)
        self.run("cp", "-a", self.builds / "root", self.root)
        for device in self.root.glob("sys/bus/pci/devices/*"):
            if (device / "vendor").read_text().strip() == "0x10de":
                (device / "device").write_text(f"0x{gpu}\n")
        (folder / "apt.conf").write_text(
            f'Dir "{self.root}"; Dir::State::status "{self.root}/var/lib/dpkg/status"; APT::Sandbox::User "root"; Dpkg::Use-Pty "0";\n'
            f'DPkg::Options {{ "--root={self.root}"; "--force-script-chrootless"; "--force-unsafe-io"; "--log=/dev/null"; }};\n')
        if mode != "dnf":
            (self.root / "etc/apt/sources.list").write_text(f"deb [trusted=yes] file:{folder}/repository ./\n")
        self.add_packages(self.builds / "kernel-0")
        self.manage("install", *(self.builds / "first.txt").read_text().split())
        self.boot(0)

    def run(self, *command: str | Path, succeeds: bool = True, where: Path | None = None) -> str:
        variables = {"APT_CONFIG": str(self.folder / "apt.conf"), "DPKG_ROOT": str(self.root)} if self.mode != "dnf" else {"TMPDIR": "/var/tmp"}
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables, cwd=where)
        assert (done.returncode == 0) == succeeds, f"{command[0]} exited with {done.returncode}: {done.stdout}{done.stderr}"
        return done.stdout

    def agent(self, *arguments: str | Path, succeeds: bool = True) -> str:
        own = self.root / "usr/bin/nvbuild-node"
        return self.run(own if own.exists() else "nvbuild-node", "--root", self.root, *arguments, succeeds=succeeds)

    def add_packages(self, source: Path) -> None:
        for package in source.glob(f"*.{self.builds.name}"):
            link = self.folder / "repository" / package.name
            if not link.exists():
                link.hardlink_to(package)
                self.is_stale = True

    def manage(self, *arguments: str, succeeds: bool = True) -> None:
        repository = self.folder / "repository"
        if self.mode != "dnf":
            if self.is_stale:
                (repository / "Packages").write_text(self.run("apt-ftparchive", "--db", self.folder / "db", "packages", ".", where=repository))
            self.run("apt-get", "-qq", "update")
            self.run("apt-get", "-qq", "-y", *arguments, succeeds=succeeds)
        else:
            if self.is_stale:
                self.run("createrepo_c", "--quiet", "--no-database", "--update", repository)
            # The scripts run inside the root, where the stand-ins for the node's programs cannot.
            hidden = ["usr/sbin", "run/systemd"]
            for path in hidden:
                (self.root / path).rename(self.root / f"{path}.away")
            self.run("dnf", "-q", "-y", "--installroot", self.root, "-c", self.root / "etc/dnf/dnf.conf", "--releasever", "43", "--nogpgcheck",
                     "--refresh", "--setopt=reposdir=", f"--setopt=pluginpath={self.root}/usr/lib/python3/site-packages/dnf-plugins",
                     "--repofrompath", f"test,{repository}", *arguments, succeeds=succeeds)
            for path in hidden:
                (self.root / f"{path}.away").rename(self.root / path)
        self.is_stale = False

    def boot(self, kernel: int) -> None:
        for path in "sys/module run/nvbuild run/cdi proc/driver/nvidia/gpus".split():
            shutil.rmtree(self.root / path, ignore_errors=True)
        (self.root / "proc/sys/kernel/osrelease").write_text(self.kernels[kernel] + "\n")

    def start(self) -> None:
        """Also notes the very module that the stand-in insmod was given."""
        calls = self.root / "calls"
        calls.write_text("")
        self.agent("start")
        for line in calls.read_text().splitlines():
            if line.startswith("insmod ") and "/nvidia.ko" in line:
                self.module = self.run("modinfo", self.root / line.split()[1].lstrip("/"))

    def status(self) -> dict:
        return json.loads(self.agent("status", "--json"))

    def build_id(self, line: str, kernel: str) -> str:
        return json.loads((self.builds / f"{line}-{kernel}-a/report.json").read_text())["build_id"]

    def compare(self, line: str, kernel: str, signer: str, next_line: str, next_kernel: str, direction: str, action: str) -> None:
        status = self.status()
        found = [status["build_id"], status["signer"], status["next_boot"]["build_id"], status["next_boot"]["kernel"],
                 status["rolled_back"], status["action"], status["ready"]]
        wanted = [self.build_id(line, kernel), (TOP / f"{signer}.sha256").read_text().strip(), self.build_id(next_line, next_kernel),
                  self.kernels[int(next_kernel)], direction == "rolled-back", action, True]
        assert found == wanted, f"status has {found}, and the model {wanted}: {status['drivers']}"
        facts = dict(map(str.strip, text.split(":", 1)) for text in self.module.splitlines() if ":" in text and not text[0].isspace())
        assert (facts["version"], "fixed" in facts) == (line.split("-")[0], line.endswith("patched")), f"the kernel got {facts}"

    def take(self, command: str, *words: str) -> None:
        if command == "update":
            tarball = next((self.builds / "-".join(words[:3])).glob("*.tar.zst"))
            self.agent("update", tarball, hashlib.sha256(tarball.read_bytes()).hexdigest(), *["--force"] * (words[3] == "forced"),
                       succeeds=words[4] == "done")
        elif command == "publish":
            self.add_packages(self.builds / "-".join(words))
        elif command == "subscribe":
            self.manage("install", f"nvbuild-nvidia-{words[0]}-general", succeeds=words[1] == "done")
        elif command == "upgrade":
            for kernel in range(int(words[0]) + 1):
                self.add_packages(self.builds / f"kernel-{kernel}")
            self.manage("upgrade", *["--with-new-pkgs"] * (self.mode != "dnf"))
            held = self.status()["kernel_held"]
            assert (held and held["kernel"]) == (self.kernels[int(words[1])] if words[1] != "-1" else None), f"held: {held}"
        elif command == "remove-release":
            self.manage("remove", f"nvbuild-nvidia-{words[0]}-*")
        elif command == "remove-kernel":
            self.manage("remove", f"{'kernel-core' if self.mode == 'dnf' else 'linux-image'}-{self.kernels[int(words[0])]}")
        elif command == "reboot":
            self.boot(int(words[0]))
            self.start()
        elif command == "restart":
            holder = self.root / "proc/77"
            if words[0] == "busy":
                (holder / "fd").mkdir(parents=True)
                (holder / "fd/3").symlink_to("/dev/nvidiactl")
            self.start()
            shutil.rmtree(holder, ignore_errors=True)
        elif command in ("rollback", "undo"):
            self.agent("rollback", *["--undo"] * (command == "undo"), succeeds=words != ("refused",))
        elif command in ("driver", "signer"):
            self.settings[command] = (TOP / f"{words[0]}.sha256").read_text().strip() if command == "signer" else words[0]
            (self.root / "etc/nvbuild/node.conf").write_text("".join(f"{key}={value}\n" for key, value in self.settings.items()))
        elif command == "=":
            self.compare(*words)
        else:
            assert command == "nothing", f"the model has no step {command}"


def replay(seed: int) -> tuple[str, str | None]:
    steps = [line.split() for line in subprocess.check_output([sys.argv[1], "print", str(seed)], text=True).splitlines()]
    folder, number = TOP / f"node-{seed}", 0
    try:
        node = Node(folder, *steps[0][1:])
        for number in range(1, len(steps)):
            node.take(*steps[number])
        node.run("nvbuild-release", "verify", "--root", node.root)
    except AssertionError as error:
        return steps[0][1], f"seed {seed}, line {number + 1} ({' '.join(steps[number])}): {error}"
    shutil.rmtree(folder)
    return steps[0][1], None


def main() -> int:
    first, count = map(int, sys.argv[2:4])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(replay, range(first, first + count)))
    faults = [fault for _, fault in results if fault]
    modes = [mode for mode, _ in results]
    print(f"{count} sequences ({', '.join(f'{modes.count(mode)} {mode}' for mode in ('tar', 'apt', 'dnf'))}), {len(faults)} disagree",
          *faults, sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
