#!/usr/bin/env python3
"""Debian's real index and the real payload, at one, three and ten times their size: time and memory may grow no faster."""
import json
import lzma
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import DRIVER, NVBUILD, TOP, Timing, median, quietly, report, spread, timed

FIXTURES = TOP / "tests/fixtures"
RUNS = 3
SIZES = [1, 3, 10]


def request(work: Path, www: Path) -> list[object]:
    return ["--kernel", "6.12", "--recipes", work / "mirror/recipes", "--offline",
            "--mirror", f"debian={www}/debian", "--mirror", f"debian-security={www}/debian-security"]


def index_case(work: Path, real: str, copies: int) -> list[object]:
    """Resolves from the tests' mirror, with copies of the real index under other names."""
    www = shutil.copytree(work / "mirror/www", work / f"www{copies}", symlinks=True)
    suite = www / "debian/dists/trixie"
    index = next(suite.glob("main/*/Packages.xz"))
    original = index.read_bytes()
    with lzma.open(index, "wt", preset=0) as file:
        file.write(lzma.decompress(original).decode())
        for copy in range(copies):
            file.write(re.sub(r"^(Package: |Filename: |Provides: )", rf"\1copy{copy}-", real, flags=re.M))
    quietly(FIXTURES / "sign-suite.sh", work / "mirror/gnupg", "archive", suite, "trixie")
    return ["resolve", *request(work, www), "--driver", "900"]


def payload_case(work: Path, copies: int) -> list[object]:
    """Builds the tests' driver, with copies of the real one's largest libraries."""
    runfile = work / f"driver{copies}.run"
    names = [(f"lib{copy}{library.name[3:].split('.so')[0]}.so.0", library)
             for copy in range(copies) for library in (work / "real").iterdir()]
    alter = "; ".join(f"cp {library} {name}; echo '{name} 0755 CUDA_LIB NATIVE more/ MODULE:gpgpu' >>.manifest" for name, library in names)
    quietly(FIXTURES / "make-runfile.sh", runfile, "900.10.01", "zstd", alter)
    return [*request(work, work / "mirror/www"), "--runfile", runfile, "--no-sign"]


def from_nothing(work: Path, case: list[object]) -> Timing:
    home = work / "run"
    timing = timed(NVBUILD, *case, "--cache", home / "cache", *([] if case[0] == "resolve" else ["-o", home / "out"]))
    shutil.rmtree(home)
    return timing


def compare(what: str, work: Path, cases: list[list[object]]) -> bool:
    """The cost of each further copy shows growth that the fixed cost of a run would hide."""
    rounds = [[from_nothing(work, case) for case in cases] for _ in range(RUNS)]
    one, three, ten = (list(timings) for timings in zip(*rounds))
    time, memory = (median(ten, field) / median(one, field) for field in ["wall", "own_peak"])
    return report(f"1, 3 and 10 times the {what}: {spread(one)}, {spread(three)} and {spread(ten)}; each further copy costs "
                  f"{(median(three) - median(one)) / 2:.2f} s, and then {(median(ten) - median(three)) / 7:.2f} s; "
                  f"{time:.1f}x the time and {memory:.1f}x the memory ({median(ten, 'own_peak') / 1e6:.0f} MB)", "10x",
                  time <= 10 and memory <= 10)


def main() -> int:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        work = Path(directory)
        lock = json.loads(quietly(NVBUILD, "resolve", "--kernel", "6.12", "--driver", DRIVER, "--cache", work / "indexes"))
        packed = [file for file in (work / "indexes/sha256").iterdir() if file.read_bytes()[1:5] == b"7zXZ"]
        real = lzma.decompress(max(packed, key=lambda file: file.stat().st_size).read_bytes()).decode()
        cache = json.loads(quietly(NVBUILD, "fetch", "--kernel", "6.12", "--kernel-flavor", "cloud", "--driver", DRIVER, "--json"))["cache"]
        runfile = (Path(cache) / "sha256" / lock["inputs"][0]["sha256"]).read_bytes()
        skip = int(re.findall(rb"\nskip=(\d+)", runfile[:4096])[0])
        (work / "real").mkdir()
        libraries = ["libnvidia-rtcore", "libnvidia-gpucomp", "libnvidia-nvvm", "libnvidia-opencl", "libnvidia-ptxjitcompiler", "libnvoptix"]
        subprocess.run(["tar", "-x", "-I", "zstd --long=27", "-C", work / "real", "--wildcards", *(f"{name}.so.*" for name in libraries)],
                       input=runfile.split(b"\n", skip - 1)[-1], check=True)
        quietly(FIXTURES / "make-mirror.sh", work / "mirror")
        print(f"the index has {len(real) / 1e6:.0f} MB, and the libraries "
              f"{sum(file.stat().st_size for file in (work / 'real').iterdir()) / 1e6:.0f} MB")
        met = [compare("index", work, [index_case(work, real, copies) for copies in SIZES]),
               compare("payload", work, [payload_case(work, copies) for copies in SIZES])]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
