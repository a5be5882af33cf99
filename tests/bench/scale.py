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

from dkms import DRIVER, NVBUILD, TOP, Timing, quietly, timed

FIXTURES = TOP / "tests/fixtures"
RUNS = 3


def request(work: Path, www: Path) -> list[object]:
    return ["--kernel", "6.12", "--recipes", work / "mirror/recipes", "--cache", work / "cache", "--offline",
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
    return [*request(work, work / "mirror/www"), "--runfile", runfile, "--no-sign", "-o", work / "out"]


def from_nothing(work: Path, case: list[object]) -> Timing:
    timing = timed(NVBUILD, *case)
    for folder in ["cache", "out"]:
        shutil.rmtree(work / folder, ignore_errors=True)
    return timing


def median(timings: tuple[Timing, ...]) -> Timing:
    return sorted(timings)[len(timings) // 2]


def compare(what: str, work: Path, small: list[object], large: list[object]) -> bool:
    pairs = [(from_nothing(work, small), from_nothing(work, large)) for _ in range(RUNS)]
    one, ten = (median(timings) for timings in zip(*pairs))
    met = ten.wall <= 10 * one.wall and ten.peak <= 10 * one.peak
    print(f"ten times the {what}: {one.wall:.1f} s to {ten.wall:.1f} s ({ten.wall / one.wall:.1f}x, CPU {ten.cpu / one.cpu:.1f}x), "
          f"{one.peak / 1e6:.0f} MB to {ten.peak / 1e6:.0f} MB ({ten.peak / one.peak:.1f}x); target 10 {'met' if met else 'MISSED'}",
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
