#!/usr/bin/env python3
"""How long a cold build and DKMS would take with a core for each task, from one run of each at -j16 on an idle machine.

While R tasks share C cores, each gets C/R of one. So a moment counts for that share of its length, if R is above C.
"""
import re
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from dkms import Target, stages
from measure import JOBS, NVBUILD, Timing, quietly

SAMPLE_SECONDS = 0.01
WIDTHS = {"with 1 task": 1, "with 2 to 7": 7, "with 8 or more": sys.maxsize}


def trace(name: str, command: Callable[[], Timing]) -> Timing:
    samples: list[tuple[float, int]] = []
    done = threading.Event()

    def sample() -> None:
        while not done.wait(SAMPLE_SECONDS):
            samples.append((time.monotonic(), int(re.findall(r"procs_running (\d+)", Path("/proc/stat").read_text())[0]) - 1))

    watcher = threading.Thread(target=sample)
    watcher.start()
    timing = command()
    ended = time.monotonic()
    done.set()
    watcher.join()
    seconds: Counter[str] = Counter()
    for (before, _), (moment, tasks) in zip(samples, samples[1:]):
        if moment > ended - timing.wall:
            seconds[next(width for width, most in WIDTHS.items() if tasks <= most)] += (moment - before) * min(1, int(JOBS) / max(tasks, 1))
    print(f"{name}: {sum(seconds.values()):.1f} s: " + ", ".join(f"{seconds[width]:.1f} s {width}" for width in WIDTHS), flush=True)
    return timing


def main() -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        quietly(NVBUILD, "keygen", "-o", Path(directory) / "key")
        target = Target(Path(directory), "13", "16")
        target.empty_cache()
        ours = trace("nvbuild", lambda: target.nvbuild("key"))
        print("its stages here: " + ", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in stages(ours).items()))
        fixes = target.applied_fixes("open")
        trace("DKMS", lambda: target.dkms("open", fixes))


if __name__ == "__main__":
    main()
