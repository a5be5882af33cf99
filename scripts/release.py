#!/usr/bin/env python3
"""Makes a release's files from its Debian package: the archive, the builder image, their SBOM and their sums.

Usage: release.py PACKAGE FOLDER, with SOURCE_DATE_EPOCH set. The same package on the same Debian gives the same bytes.
"""
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

TOP = Path(__file__).resolve().parent.parent
IMAGE_RELEASE, IMAGE_DISTRO = "trixie", "debian-13"
FIELDS = "${Package} ${Version} ${Architecture} ${source:Package} ${source:Version}\n"


class Package(NamedTuple):
    name: str
    version: str
    arch: str
    source: str
    source_version: str


def run(*argv: str | Path) -> str:
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout


def query(*arguments: str) -> list[Package]:
    return sorted({Package(*line.split()) for line in run("dpkg-query", "-f", FIELDS, *arguments).splitlines()})


def pack(folder: Path, output: Path, *arguments: str) -> None:
    run("tar", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--mode=u+rw,go=rX", f"--mtime=@{os.environ['SOURCE_DATE_EPOCH']}",
        "-C", folder, "-cf", output, *arguments)


def owner_of(library: Path) -> str:
    """Before Debian 13, dpkg knows some libraries by their paths below /lib."""
    listing = run("dpkg-query", "-S", "*" + str(library.resolve()).removeprefix("/usr"))
    return next(line.split(": ")[0] for line in listing.splitlines() if not re.match("diversion|[^ ]*-cross", line))


def make_archive(deb: Path, top: Path, output: Path) -> list[Package]:
    """It brings each library, and glibc with its loader, as no two distributions agree on all of their versions."""
    run("dpkg-deb", "-x", deb, top.parent / "unpacked")
    (top.parent / "unpacked/usr").rename(top)
    shutil.rmtree(top / "share/lintian", ignore_errors=True)
    private = top / "lib/nvbuild"
    private.mkdir(parents=True)
    (top / "bin/nvbuild").rename(private / "nvbuild")
    libraries = [Path(path) for path in re.findall(r"(/\S+) \(0x", run("ldd", private / "nvbuild"))]
    for library in libraries:
        shutil.copy(library, private / ("loader" if library.name.startswith("ld-linux") else library.name))
    packages = query("-W", *{owner_of(library) for library in libraries})
    licenses = top / "share/doc/nvbuild/libraries"
    shutil.copytree("/usr/share/common-licenses", licenses / "common-licenses")
    for package in packages:
        shutil.copy(f"/usr/share/doc/{package.name}/copyright", licenses / f"{package.name}.copyright")
    shutil.copy(TOP / "builder/release/launcher.sh", top / "bin/nvbuild")
    shutil.copy(TOP / "builder/release/README", top)
    pack(top.parent, output, "--use-compress-program=gzip -9n", top.name)
    return packages


def make_image(deb: Path, version: str, work: Path, output: Path) -> list[Package]:
    """It has the Containerfile's packages. They come from this host's mirror, and the image names the public one."""
    names = " ".join(re.findall(r'^ARG \w*PACKAGES="(.*?)"', (TOP / "builder/Containerfile").read_text(), re.M)).split()
    public = dict(re.findall(r"^  (debian(?:-security)?):\n +url: (.*)", (TOP / "recipes/os/debian.yaml").read_text(), re.M))
    own = {name: run("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Label: {name.title()}").split()[0] for name in public}

    def sources(urls: dict[str, str]) -> list[str]:
        return [f"deb {urls['debian']} {IMAGE_RELEASE} main", f"deb {urls['debian-security']} {IMAGE_RELEASE}-security main"]

    (work / "sources.list").write_text("".join(f"{line}\n" for line in sources(public)))
    run("mmdebstrap", "--quiet", "--variant=apt", "--hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount",
        f"--aptopt={run('apt-config', 'dump', 'Acquire::Check-Valid-Until', 'Acquire::Check-Date')}APT::Install-Recommends false;",
        f"--include={','.join(names)}", f"--include={deb}",
        f"--customize-hook=upload {work}/sources.list /etc/apt/sources.list", f"--customize-hook=download /var/lib/dpkg/status {work}/status",
        '--customize-hook=cd "$1" && mkdir work && rm -rf etc/hostname etc/resolv.conf etc/apt/apt.conf.d/99mmdebstrap var/tmp/*',
        IMAGE_RELEASE, work / "layer.tar", *sources(own))
    image, created = f"{work}/layout:{version}", release_time()
    run("umoci", "init", "--layout", work / "layout")
    run("umoci", "new", "--image", image)
    run("umoci", "raw", "add-layer", "--no-history", "--image", image, work / "layer.tar")
    run("umoci", "config", "--no-history", "--image", image, "--created", created, "--config.workingdir", "/work",
        "--config.env", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", "--config.cmd", "nvbuild", "--config.cmd", "--help",
        "--config.label", f"org.opencontainers.image.version={version}")
    run("umoci", "gc", "--layout", work / "layout")
    pack(work / "layout", output, "oci-layout", "index.json", "blobs")
    return [package for package in query(f"--admindir={work}", "-W") if package.name != "nvbuild"]


def release_time() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(int(os.environ["SOURCE_DATE_EPOCH"])))


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def make_sbom(version: str, contents: dict[Path, list[tuple[str, str, Package]]]) -> str:
    """Each file has its packages, each with a relation and the distribution that it is from."""
    packages: dict[str, dict[str, object]] = {}
    relations = []
    for path, parts in contents.items():
        own = "SPDXRef-" + re.sub("[^A-Za-z0-9.]", "-", path.name)
        packages[own] = {"name": path.name, "versionInfo": version, "checksums": [{"algorithm": "SHA256", "checksumValue": sha256(path)}]}
        relations.append(("SPDXRef-DOCUMENT", "DESCRIBES", own))
        for relation, distro, part in parts:
            purl = f"pkg:deb/debian/{part.name}@{quote(part.version, safe='')}?arch={part.arch}&distro={distro}"
            other = "SPDXRef-" + re.sub("[^A-Za-z0-9.]", "-", f"{distro}-{part.name}")
            packages[other] = {"name": part.name, "versionInfo": part.version,
                               "sourceInfo": f"built package from: {part.source} {part.source_version}",
                               "externalRefs": [{"referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl", "referenceLocator": purl}]}
            relations.append((own, relation, other))
    return json.dumps({
        "spdxVersion": "SPDX-2.3", "dataLicense": "CC0-1.0", "SPDXID": "SPDXRef-DOCUMENT", "name": f"nvbuild-{version}",
        "documentNamespace": f"https://spdx.org/spdxdocs/nvbuild-{hashlib.sha256(repr(packages).encode()).hexdigest()}",
        "creationInfo": {"created": release_time(), "creators": [f"Tool: nvbuild-{version}"]},
        "packages": [{"SPDXID": name, "downloadLocation": "NOASSERTION", "filesAnalyzed": False, **rest} for name, rest in packages.items()],
        "relationships": [{"spdxElementId": a, "relationshipType": kind, "relatedSpdxElement": b} for a, kind, b in relations]}, indent=2) + "\n"


def main(built: Path, folder: Path) -> None:
    os.umask(0o022)
    version, machine = run("dpkg-deb", "-f", built, "Version").strip(), platform.machine()
    host = "debian-" + platform.freedesktop_os_release()["VERSION_ID"]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    deb = Path(shutil.copyfile(built, folder / built.name))
    archive, image = folder / f"nvbuild-{version}-{machine}.tar.gz", folder / f"nvbuild-{version}-{machine}-builder.oci.tar"
    linked = [("STATIC_LINK", host, Package(name, release, "source", name, release))
              for name, release in re.findall(r"(\S+) \(= (.*?)\)", run("dpkg-deb", "-f", deb, "Built-Using"))]
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        work = Path(name)
        work.chmod(0o755)
        libraries = make_archive(deb, work / f"nvbuild-{version}", archive)
        # The image's apt must be able to read it.
        installed = make_image(Path(shutil.copy(deb, work)), version, work, image)
    (folder / f"nvbuild-{version}-{machine}.spdx.json").write_text(make_sbom(version, {
        archive: linked + [("CONTAINS", host, package) for package in libraries],
        deb: linked,
        image: linked + [("CONTAINS", IMAGE_DISTRO, package) for package in installed]}))
    (folder / "SHA256SUMS").write_text("".join(f"{sha256(path)}  {path.name}\n" for path in sorted(folder.iterdir())))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]).resolve())
