"""Changes the headers and metadata of signed artifacts, without the key.

Usage: mutations.py SEED COUNT NVBUILD CERTIFICATE ARTIFACT...

`nvbuild verify` must refuse each changed artifact, or else the tool that its users have must unpack
it to the same tree: GNU tar, unsquashfs or umoci. It needs root, to see owners.
"""

import collections
import gzip
import hashlib
import io
import json
import os
import pathlib
import random
import shutil
import stat
import struct
import subprocess
import sys
import tarfile

seed, count, nvbuild, certificate, *artifacts = sys.argv[1:]
chance = random.Random(int(seed))
pick = chance.choice
TIME = "946684800"
ACL = "user::rwx,user:1000:rwx,group::r-x,mask::rwx,other::r-x"
RECORDS = [("SCHILY.xattr.user.a", "b"), ("SCHILY.xattr.trusted.overlay.opaque", "y"), ("SCHILY.acl.access", ACL),
           ("SCHILY.acl.default", ACL), ("LIBARCHIVE.xattr.user.a", "Yg"), ("RHT.security.selinux", "a:b:c:s0"), ("uid", "1000"),
           ("gid", "1000"), ("uname", "nobody"), ("gname", "daemon"), ("mtime", "1"), ("size", "0"), ("path", "etc/passwd"),
           ("linkpath", "/etc/shadow"), ("GNU.sparse.name", "etc/passwd"), ("SCHILY.fflags", "schg"), ("hdrcharset", "BINARY")]


def run(*command, **options):
    return subprocess.run(command, capture_output=True, **options)


def zstd(data, *options):
    return run("zstd", "-1", *options, input=data, check=True).stdout


def changed_byte(data, start, end):
    at = chance.randrange(start, end)
    return data[:at] + bytes([pick([data[at] ^ 1 << chance.randrange(8), 0, ord(pick("0127 /x"))])]) + data[at + 1:]


def with_checksum(header):
    return header[:148] + b"%06o\0 " % sum(header[:148] + b" " * 8 + header[156:]) + header[156:]


def header_of(name, **fields):
    info = tarfile.TarInfo(name)
    for key, value in {"mtime": int(TIME), "uname": "root", "gname": "root", **fields}.items():
        setattr(info, key, value)
    return info.tobuf(tarfile.USTAR_FORMAT)


def extended(kind, key, value):
    body = f" {key}={value}\n"
    record = next(f"{size}{body}" for size in range(200) if len(f"{size}{body}") == size).encode()
    return header_of("PaxHeader/x", type=kind, size=len(record)) + record.ljust(512, b"\0")


def change_tar(data):
    """Returns the change's name, and the plain tar."""
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        members = archive.getmembers()
        ends = [member.offset for member in members[1:]] + [archive.offset]
    parts = [data[member.offset:end] for member, end in zip(members, ends)]
    index, other, tail = chance.randrange(len(parts)), chance.randrange(len(parts)), data[ends[-1]:]
    part, at = parts[index], members[index].offset_data - 512 - members[index].offset

    def with_header(header):
        return part[:at] + with_checksum(header) + part[at + 512:]

    def with_field(offset, value):
        return with_header(part[at:at + offset] + value + part[at + offset + len(value):at + 512])

    kind = pick("byte byte byte owner mode type record global top prefix drop swap twice whiteout after padding".split())
    if kind == "byte":
        parts[index] = with_header(changed_byte(part[at:at + 512], *pick([(0, 512), (100, 157), (257, 345)])))
    elif kind == "owner":
        parts[index] = with_field(*pick([(265, b"nobody"), (297, b"daemon"), (108, b"001750"), (116, b"001750"), (108, b"\x80\0\0\0\0\0\0\1")]))
    elif kind == "mode":
        parts[index] = with_field(100, pick([b"004755", b"000777", b"000700", b"000600", b"001755"]))
    elif kind == "type":
        parts[index] = with_field(156, bytes([pick(b"01234567DSLK\0")]))
    elif kind in ("record", "global"):
        parts[index] = extended(tarfile.XHDTYPE if kind == "record" else tarfile.XGLTYPE, *pick(RECORDS)) + part
    elif kind == "top":
        parts.insert(pick([0, index]), header_of(pick(["./", ".", "/"]), type=tarfile.DIRTYPE, mode=pick([0o700, 0o777, 0o755])))
    elif kind == "prefix":
        parts[index] = extended(tarfile.XHDTYPE, "path", "./" + members[index].name) + part[at:]
    elif kind == "drop":
        del parts[index]
    elif kind == "swap":
        parts[index], parts[other] = parts[other], part
    elif kind == "twice":
        parts.insert(other, with_field(100, b"000777"))
    elif kind == "whiteout":
        parts.insert(index + 1, header_of(os.path.join(os.path.dirname(members[index].name), ".wh..wh..opq"), mode=0o644))
    elif kind == "after":
        tail = pick([tail + part + tail, tail[:512] + part + tail, tail + b"\0" * 512, tail + b"x", b""])
    else:
        parts[index] = changed_byte(part, len(part) - 8, len(part))
    return kind, b"".join(parts) + tail


def change_tarball(path):
    stored = path.read_bytes()
    plain = zstd(stored, "-d")
    if chance.random() < 0.85:
        kind, plain = change_tar(plain)
        return kind, zstd(plain)
    return "stream", pick([lambda: gzip.compress(stored, 1), lambda: zstd(stored), lambda: gzip.compress(plain, 1), lambda: plain,
                           lambda: stored + b"more", lambda: stored + zstd(plain), lambda: stored + b"\x50\x2a\x4d\x18\1\0\0\0x",
                           lambda: changed_byte(stored, 0, 16), lambda: changed_byte(stored, len(stored) - 8, len(stored))])()


def change_image(path):
    with tarfile.open(path) as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}

    def take(descriptor):
        return files.pop("blobs/" + descriptor["digest"].replace(":", "/"))

    def put(descriptor, data):
        descriptor.update(digest="sha256:" + hashlib.sha256(data).hexdigest(), size=len(data))
        files["blobs/" + descriptor["digest"].replace(":", "/")] = data

    index = json.loads(files["index.json"])
    manifest = json.loads(take(index["manifests"][0]))
    number = pick(range(len(manifest["layers"])))
    config, layer = json.loads(take(manifest["config"])), take(manifest["layers"][number])
    kind = pick(["layer"] * 6 + ["gzip", "config", "manifest", "index", "member"])
    if kind == "layer":
        kind, plain = change_tar(gzip.decompress(layer))
        layer, config["rootfs"]["diff_ids"][number] = gzip.compress(plain, 1), "sha256:" + hashlib.sha256(plain).hexdigest()
    elif kind == "gzip":
        layer = pick([layer + b"more", layer + layer[-8:], layer + gzip.compress(b"x"), gzip.compress(layer, 1),
                      changed_byte(layer, 0, 10), changed_byte(layer, len(layer) - 8, len(layer))])
    elif kind == "config":
        config.update(pick([{"Config": {"Entrypoint": ["sh"]}}, {"config": {**config.get("config", {}), "User": "1"}}, {"os": "windows"},
                            {"rootfs": {"type": "layers", "diff_ids": ["sha256:" + "0" * 64]}}, {"variant": "v9"}]))
    elif kind == "manifest":
        pick([manifest, manifest["layers"][number], manifest["config"]]).update(pick([
            {"Layers": []}, {"annotations": {"a": "b"}}, {"urls": ["http://127.0.0.1:9/"]}, {"mediaType": "application/x"}]))
    elif kind == "index":
        pick([index, index["manifests"][0]]).update(pick([{"Manifests": []}, {"Digest": "sha256:" + "0" * 64}, {"data": "e30="}]))
    else:
        files[pick(["manifest.json", "repositories", "blobs/sha256/" + "0" * 64])] = b"[]"
    put(manifest["layers"][number], layer)
    put(manifest["config"], json.dumps(config).encode())
    put(index["manifests"][0], json.dumps(manifest).encode())
    files["index.json"] = json.dumps(index).encode()
    return kind, b"".join(header_of(name, size=len(data)) + data + b"\0" * (-len(data) % 512) for name, data in files.items()) + b"\0" * 1024


def squash(folder, *options):
    """With its tables uncompressed, so that a changed byte is a changed field."""
    run("mksquashfs", folder, "remade.raw", "-noappend", "-no-exports", "-noI", "-noX", "-mkfs-time", TIME, "-comp", "zstd",
        "-Xcompression-level", "1", *options, check=True)
    return pathlib.Path("remade.raw").read_bytes()


def change_extension(path, remade={}):
    stored = path.read_bytes()
    if stored[:4] != b"hsqs":
        return "verity", pick([changed_byte(stored, 0, 2048), changed_byte(stored, len(stored) - 32768, len(stored)), stored + b"\0" * 512])
    if not remade:
        run("unsquashfs", "-d", "source", path, check=True)
        remade[path] = squash("source")
    plain, kind = remade[path], pick("table table table table table super attribute attribute owner mode time link after".split())
    used, inodes = struct.unpack_from("<Q", plain, 40)[0], struct.unpack_from("<Q", plain, 64)[0]
    if kind in ("table", "super"):
        return kind, changed_byte(plain, *((inodes, used) if kind == "table" else (0, 96)))
    if kind == "after":
        return kind, pick([stored + b"x", stored + b"\0" * 4096, stored[:-1] + b"x"])
    shutil.rmtree("copy", ignore_errors=True)
    run("cp", "-a", "source", "copy", check=True)
    target = pick(sorted(item for item in [pathlib.Path("copy"), *pathlib.Path("copy").rglob("*")] if not item.is_symlink()))
    if kind == "attribute":
        os.setxattr(target, pick(["trusted.overlay.opaque", "user.overlay.opaque", "user.extension-release.strict"]), pick([b"y", b"0"]))
    elif kind == "owner":
        os.chown(target, *pick([(1000, 0), (0, 1000)]))
    elif kind == "mode":
        os.chmod(target, pick([0o700, 0o777, 0o4755, 0o600]))
    elif kind == "time":
        os.utime(target, (1, 1))
    else:
        return kind, squash("copy", "-p", pick(["usr/hidden c 644 0 0 0 0", "usr/more d 755 0 0", "usr/lib64 s 777 0 0 /tmp"]))
    return kind, squash("copy")


def unpacked(path):
    """All that the users' own tool makes of the artifact, or why it failed."""
    for folder in ("tree", "layout"):
        shutil.rmtree(folder, ignore_errors=True)
    top, runtime, data = pathlib.Path("tree"), None, path.read_bytes()
    if path.name.endswith(".zst"):
        top.mkdir()
        result = run("tar", "--zstd", "--xattrs", "--xattrs-include=*", "--acls", "-xpf", path, "-C", top, umask=0o077)
    elif path.name.endswith(".raw"):
        result = run("unsquashfs", "-offset", str(data.find(b"hsqs")), "-d", top, path)
    else:
        result = run("skopeo", "--insecure-policy", "copy", f"oci-archive:{path}", "oci:layout:image")
        result = result if result.returncode else run("umoci", "unpack", "--image", "layout:image", top)
        top, runtime = top / "rootfs", result.returncode or (top / "config.json").read_text()
    if result.returncode:
        return {"error": result.stderr}
    tree = {"runtime": runtime}
    for item in [top, *top.rglob("*")]:
        info = item.lstat()
        content = os.readlink(item) if item.is_symlink() else hashlib.sha256(item.read_bytes()).digest() if stat.S_ISREG(info.st_mode) else None
        attributes = {name: os.getxattr(item, name, follow_symlinks=False) for name in os.listxattr(item, follow_symlinks=False)}
        tree[str(item.relative_to(top))] = (info.st_mode, info.st_uid, info.st_gid, item != top and info.st_mtime, content, attributes)
    return tree


def verify(path):
    return run(nvbuild, "verify", path, "--cert", certificate)


originals = {path: unpacked(path) for path in map(pathlib.Path, artifacts)}
for path, tree in originals.items():
    assert len(tree) > 20 and verify(path).returncode == 0, (path, tree)
tally, failures = collections.Counter(), 0
for number in range(int(count)):
    path = list(originals)[number % len(originals)]
    change = {".zst": change_tarball, ".tar": change_image, ".raw": change_extension}[path.suffix]
    kind, data = change(path)
    while data == path.read_bytes():
        kind, data = change(path)
    altered = pathlib.Path("altered" + path.suffix)
    altered.write_bytes(data)
    result = verify(altered)
    tree = unpacked(altered) if result.returncode == 0 else originals[path]
    differences = [(key, tree.get(key)) for key in {*tree, *originals[path]} if tree.get(key) != originals[path].get(key)]
    tally["refused" if result.returncode else "the same"] += 1
    if result.returncode not in (0, 6) or differences:
        failures += 1
        print(f"change {number} ({kind}) of {path.name}: status {result.returncode}, {sorted(differences, key=str)[:2]} {result.stderr[-200:]}")
print(f"{count} changes: {tally['refused']} refused, {tally['the same']} passed, {failures} wrong")
sys.exit(failures > 0)
