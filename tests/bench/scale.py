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


def resolve_with(work: Path, real: str, copies: int) -> Timing:
    """The tests' mirror, with copies of the real index under other names."""
    suite = work / "mirror/www/debian/dists/trixie"
    index = next(suite.glob("main/*/Packages.xz"))
    original = index.read_bytes()
    with lzma.open(index, "wt", preset=0) as file:
        file.write(lzma.decompress(original).decode())
        for copy in range(copies):
            file.write(re.sub(r"^(Package: |Filename: |Provides: )", rf"\1copy{copy}-", real, flags=re.M))
    quietly(FIXTURES / "sign-suite.sh", work / "mirror/gnupg", "archive", suite, "trixie")
    timing = timed(NVBUILD, "resolve", *request(work, f"index{copies}"), "--driver", "900")
    index.write_bytes(original)
    quietly(FIXTURES / "sign-suite.sh", work / "mirror/gnupg", "archive", suite, "trixie")
    return timing


def request(work: Path, cache: str) -> list[object]:
    www = work / "mirror/www"
    return ["--kernel", "6.12", "--recipes", work / "mirror/recipes", "--cache", work / cache, "--offline",
            "--mirror", f"debian={www}/debian", "--mirror", f"debian-security={www}/debian-security"]


def build_with(work: Path, copies: int) -> Timing:
    """The tests' driver, with copies of the real one's largest libraries."""
    names = [(f"lib{copy}{library.name[3:].split('.so')[0]}.so.0", library)
             for copy in range(copies) for library in (work / "real").iterdir()]
    alter = "; ".join(f"cp {library} {name}; echo '{name} 0755 CUDA_LIB NATIVE more/ MODULE:gpgpu' >>.manifest" for name, library in names)
    quietly(FIXTURES / "make-runfile.sh", work / "driver.run", "900.10.01", "zstd", alter)
    timing = timed(NVBUILD, *request(work, "cache"), "--runfile", work / "driver.run", "--no-sign", "-o", work / "out")
    shutil.rmtree(work / "cache")
    return timing


def report(what: str, one: Timing, ten: Timing) -> bool:
    met = ten.wall <= 10 * one.wall and ten.peak <= 10 * one.peak
    print(f"ten times the {what}: {one.wall:.1f} s to {ten.wall:.1f} s ({ten.wall / one.wall:.1f}x), {one.peak / 1e6:.0f} MB to "
          f"{ten.peak / 1e6:.0f} MB ({ten.peak / one.peak:.1f}x); target 10 {'met' if met else 'MISSED'}", flush=True)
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
        met = [report("index", resolve_with(work, real, 1), resolve_with(work, real, 10)),
               report("payload", build_with(work, 1), build_with(work, 10))]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
