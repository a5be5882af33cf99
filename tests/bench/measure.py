"""What the benchmarks share: running a command, counting all of its processes, and reporting the figures."""
import contextlib
import ctypes
import os
import re
import resource
import select
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

TOP = Path(__file__).resolve().parents[2]
NVBUILD = str(TOP / "build/nvbuild")
DRIVER = "550.163.01"
JOBS = str(len(os.sched_getaffinity(0)))
PR_SET_CHILD_SUBREAPER = 36
SAMPLE_SECONDS = 0.05


class Timing(NamedTuple):
    wall: float
    cpu: float  # of every process that the command started
    own_peak: int  # bytes resident at one time in nvbuild's own processes: the main one, its tasks and its compiler wrappers
    whole_peak: int  # the same, with the compilers, QEMU and all else
    messages: str


def quietly(*argv: object, cwd: Path | None = None) -> str:
    done = subprocess.run([str(word) for word in argv], cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{argv[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


class MemoryWatch:
    """Adds up the resident memory of this program's descendants. A page that two of them share counts twice."""

    def __init__(self) -> None:
        self.own_peak = self.whole_peak = 0
        self.is_descendant = {os.getpid(): True}

    def sample(self) -> None:
        own = whole = 0
        pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
        self.is_descendant = {pid: self.is_descendant[pid] for pid in pids if pid in self.is_descendant}
        for pid in pids:
            if pid == os.getpid() or not self.is_descendant.get(pid, True):
                continue
            with contextlib.suppress(OSError, KeyError):  # it has just ended
                facts = {name: int(number) for name, number in
                         re.findall(r"^(PPid|VmHWM|VmRSS):\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)}
                if not self.is_descendant.setdefault(pid, self.is_descendant[facts["PPid"]] if facts["PPid"] else False):
                    continue
                whole += facts["VmRSS"] * 1024
                if re.search(r"/nvbuild$|/nvbuild-cc/", os.readlink(f"/proc/{pid}/exe")):
                    own += facts["VmRSS"] * 1024
                    self.own_peak = max(self.own_peak, facts["VmHWM"] * 1024)
        self.own_peak = max(self.own_peak, own)
        self.whole_peak = max(self.whole_peak, self.own_peak, whole)


def children_cpu() -> float:
    """Waits for every descendant first. Without that, a sandbox's processes would count as nobody's children."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(*argv: object) -> Timing:
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        sys.exit("cannot adopt the command's orphans")
    memory = MemoryWatch()
    memory.sample()
    os.sync()
    with tempfile.TemporaryFile("w+") as log:
        cpu, began = children_cpu(), time.monotonic()
        process = subprocess.Popen([str(word) for word in argv], stdout=log, stderr=log)
        with os.fdopen(os.pidfd_open(process.pid)) as ended:
            while not select.select([ended], [], [], SAMPLE_SECONDS)[0]:
                memory.sample()
        wall, status = time.monotonic() - began, process.wait()
        log.seek(0)
        messages = log.read()
    if status != 0:
        sys.exit(f"{' '.join(map(str, argv))} failed:\n{messages[-4000:]}")
    return Timing(wall, children_cpu() - cpu, memory.own_peak, memory.whole_peak, messages)


def in_a_row(*timings: Timing) -> Timing:
    return Timing(sum(one.wall for one in timings), sum(one.cpu for one in timings), max(one.own_peak for one in timings),
                  max(one.whole_peak for one in timings), "".join(one.messages for one in timings))


def median(timings: list[Timing], field: str = "wall") -> float:
    return float(statistics.median(getattr(timing, field) for timing in timings))


def spread(timings: list[Timing]) -> str:
    walls = [timing.wall for timing in timings]
    digits = 2 if max(walls) < 10 else 1
    return f"{median(timings):.{digits}f} s ({min(walls):.{digits}f} to {max(walls):.{digits}f})"


def report(text: str, target: str, met: bool) -> bool:
    print(f"{text}; target {target}: {'met' if met else 'MISSED'}", flush=True)
    return met


def compare(name: str, ours: list[Timing], theirs: list[Timing], target: float | None) -> bool:
    """Reports how many times as fast the first runs are as the second."""
    ratio = median(theirs) / median(ours)
    text = (f"{name}: {spread(ours)} against {spread(theirs)}: {ratio:.2f}x as fast, "
            f"{median(ours, 'cpu'):.1f} s of CPU against {median(theirs, 'cpu'):.1f}")
    if target is None:
        print(text, flush=True)
    return target is None or report(text, f"{target}x", ratio >= target)


def earlier_release(commit: str) -> list[str]:
    """The command that runs it. It is built once, from this repository's history."""
    directory = TOP / "build" / f"release-{commit}"
    if not (directory / "build/nvbuild").exists():
        directory.mkdir(parents=True, exist_ok=True)
        quietly("git", "archive", "-o", directory / "source.tar", commit, cwd=TOP)
        quietly("tar", "-xf", "source.tar", cwd=directory)
        quietly("env", "-u", "MAKEFLAGS", "make", f"-j{JOBS}", "build/nvbuild", cwd=directory)
    # It refuses the name of a mirror that its own recipes do not have.
    known = [name for recipe in (directory / "recipes").rglob("*.yaml")
             for block in re.findall(r"^mirrors:\n((?:.+\n)*)", recipe.read_text(), re.M)
             for name in re.findall(r"^  ([\w-]+):", block, re.M)]
    mirrors = [word for word in os.environ.get("NVBUILD_MIRROR", "").split() if "=" not in word or word.split("=")[0] in known]
    return ["env", f"NVBUILD_MIRROR={' '.join(mirrors)}", str(directory / "build/nvbuild")]


class Release:
    """One release of nvbuild, with a cache and outputs of its own. The key is in `key` beside its home."""

    def __init__(self, program: list[str], home: Path) -> None:
        self.program, self.home, self.cache, self.out = program, home, home / "cache", home / "out"

    def make(self, *request: object) -> Timing:
        key = self.home.parent / "key"
        return timed(*self.program, *request, "--cache", self.cache, "-o", self.out,
                     "--key", key / "signing-key.pem", "--cert", key / "signing-cert.der")

    def save_cache(self) -> None:
        shutil.copytree(self.cache, self.home / "saved", copy_function=os.link)

    def restore_cache(self) -> None:
        shutil.rmtree(self.cache)
        shutil.copytree(self.home / "saved", self.cache, copy_function=os.link)
