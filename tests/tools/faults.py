"""Stops a build at seeded system calls of each stage; then kills it, interrupts it, or fills its disk.

Usage: faults.py SEED POINTS COMMAND...

Run it in a mount namespace of its own. The command must keep its cache, output and temporary
files in disk/cache, disk/out and disk/tmp. Each point gets an empty cache.
"""

import collections
import ctypes
import hashlib
import itertools
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
CALLS = "openat,openat2,write,linkat,rename,renameat,mkdir,mkdirat,unlink,unlinkat,fsync,flock,symlinkat,clone,wait4"
# A stage ends with the line that reports it. Workers verify, so the waits for them count as publishing.
ENDS = {"kernel": "resolve", "fetch": "fetch", "buildroot": "buildroot", "compile": "compile", "sign": "sign",
        "pack": "pack", "wrote": "publish"}
seed, points, command = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
disk, trace, messages = Path("disk"), Path("trace"), Path("messages")


def reset():
    for folder in disk.iterdir():
        shutil.rmtree(folder)
    (disk / "tmp").mkdir()


def outputs():
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in disk.glob("out/*")
            if not file.name.startswith(".")}


def start(*options):
    trace.write_text("")
    with messages.open("w") as log:
        return subprocess.Popen(["strace", "-DD", "-q", "-o", trace, "-e", "trace=" + CALLS, *options, *command],
                                stderr=log, start_new_session=True,
                                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))


def check_no_process():
    deadline = time.monotonic() + 20
    try:
        while time.monotonic() < deadline:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                time.sleep(0.01)
    except ChildProcessError:
        return
    raise AssertionError("a process is left")


def check_no_leftover():
    left = [*disk.glob("cache/work/*"), *disk.glob("tmp/*"), *disk.rglob(".nvbuild-*")]
    assert not left, left


def calls_by_stage():
    counts, pending, stages = collections.Counter(), [], collections.defaultdict(list)
    for name, rest in re.findall(r"^(\w+)\((.*)", trace.read_text(), re.M):
        counts[name] += 1
        pending.append((name, counts[name]))
        label = re.match(r'2, "(\w+) ', rest) if name == "write" else None
        if label and label[1] in ENDS:
            stages[ENDS[label[1]]] += pending
            pending = []
    stages["finish"] = pending
    assert set(stages) == {*ENDS.values(), "finish"}, stages.keys()
    return stages


def fill_disk():
    with open(disk / "filler", "wb") as filler:
        while free := shutil.disk_usage(disk).free:
            try:
                os.posix_fallocate(filler.fileno(), filler.seek(0, os.SEEK_END), free)
            except OSError:
                pass


def strike(fault, call, number):
    """Returns the exit status, or None if the run made fewer such calls than the traced one."""
    build = start("-e", f"inject={call}:signal=STOP:when={number}")
    while "stopped by SIGSTOP" not in trace.read_text():
        if build.poll() is not None:
            return None
        time.sleep(0.01)
    if fault == "kill -9":
        build.kill()
    elif fault == "Ctrl-C":
        os.killpg(build.pid, signal.SIGINT)
    else:
        fill_disk()
    build.send_signal(signal.SIGCONT)
    return build.wait(timeout=120)


def check_point(fault, status, expected, mounts):
    check_no_process()
    (disk / "filler").unlink(missing_ok=True)
    assert Path("/proc/self/mountinfo").read_text() == mounts
    if fault == "full disk":
        assert status == 0 or (status == 1 and "No space left on device" in messages.read_text()), status
        assert outputs() == expected if status == 0 else outputs() in ({}, expected), outputs()
    else:
        assert status == -(signal.SIGKILL if fault == "kill -9" else signal.SIGINT), status
    assert outputs().items() <= expected.items(), outputs()
    if fault != "kill -9":
        check_no_leftover()
    subprocess.run(command, check=True, stderr=messages.open("a"))
    assert outputs() == expected, outputs()
    check_no_leftover()


def main():
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "none", disk], check=True)
    mounts = Path("/proc/self/mountinfo").read_text()
    reset()
    assert start().wait() == 0, messages.read_text()
    check_no_process()
    expected, stages = outputs(), calls_by_stage()
    chance = random.Random(seed)
    faults = ["kill -9", "Ctrl-C", "full disk"]
    # Any nine in a row have every stage, and any 27 every pair.
    pairs = [(stage, faults[(index + turn) % 3]) for turn in range(3) for index, stage in enumerate(stages)]
    for stage, fault in itertools.islice(itertools.cycle(pairs), points):
        status = None
        while status is None:
            # By name first, so that a rare call such as rename is hit as often as a write.
            name = chance.choice(sorted({name for name, _ in stages[stage]}))
            call = chance.choice([call for call in stages[stage] if call[0] == name])
            check_no_process()
            reset()
            status = strike(fault, *call)
        print(f"{fault} in {stage}, at {call[0]} {call[1]}: status {status}", flush=True)
        try:
            check_point(fault, status, expected, mounts)
        except BaseException:
            print(messages.read_text())
            raise


main()
