#!/usr/bin/env python3
"""Debian's real index and the real payload, each against ten times itself: time and memory may grow no faster."""
import json
import lzma
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean, median

from dkms import DRIVER, NVBUILD, TOP, Timing, quietly, timed

FIXTURES = TOP / "tests/fixtures"
RUNS = 3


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


def from_nothing(work: Path, case: list[object], times: int) -> list[Timing]:
    """Runs a case several times in a row, each with an empty cache, and keeps their files until the last has ended."""
    homes = [work / "runs" / str(run) for run in range(times)]
    timings = [timed(NVBUILD, *case, "--cache", home / "cache", *([] if case[0] == "resolve" else ["-o", home / "out"]))
               for home in homes]
    shutil.rmtree(work / "runs")
    return timings


def compare(what: str, work: Path, small: list[object], large: list[object]) -> bool:
    """The baseline is the mean of ten small runs: they fill as much page cache, and load the machine for as long, as the large one."""
    smalls, larges = zip(*((from_nothing(work, small, 10), from_nothing(work, large, 1)[0]) for _ in range(RUNS)))
    one, ten = median(mean(run.wall for run in row) for row in smalls), median(run.wall for run in larges)
    first = median(row[0].wall for row in smalls)
    one_peak, ten_peak = median(run.peak for row in smalls for run in row), median(run.peak for run in larges)
    met = ten <= 10 * one and ten_peak <= 10 * one_peak
    print(f"ten times the {what}: {one:.2f} s to {ten:.1f} s ({ten / one:.2f}x; {ten / first:.1f}x the first small run alone), "
          f"{one_peak / 1e6:.0f} MB to {ten_peak / 1e6:.0f} MB ({ten_peak / one_peak:.1f}x); target 10 {'met' if met else 'MISSED'}",
          flush=True)
    return met


def main() -> int:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        work = Path(folder)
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
        met = [compare("index", work, index_case(work, real, 1), index_case(work, real, 10)),
               compare("payload", work, payload_case(work, 1), payload_case(work, 10))]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
