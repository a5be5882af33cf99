"""Writes a database for trivy in which each source package has one critical advisory, PLANTED-SOURCE.

Usage: advisories.py CACHE_FOLDER "debian 13" SOURCE[=FIXED_VERSION]...
The file is a bbolt store with one page of inline buckets.
"""
import json
import pathlib
import struct
import sys

PAGE_SIZE = 1 << 16


def page(number, flags, count, body):
    return struct.pack("<QHHI", number, flags, count, 0) + body


def leaf(number, entries):
    heads, data = b"", b""
    for index, (key, value) in enumerate(sorted(entries.items())):
        is_bucket = isinstance(value, dict)
        content = bytes(16) + leaf(0, value) if is_bucket else value.encode()
        heads += struct.pack("<IIII", is_bucket, (len(entries) - index) * 16 + len(data), len(key), len(content))
        data += key.encode() + content
    return page(number, 2, len(entries), heads + data)


def meta(number):
    body = struct.pack("<IIIIQQQQQ", 0xED0CDAED, 2, PAGE_SIZE, 0, 3, 0, 2, 4, number)
    checksum = 0xCBF29CE484222325
    for byte in body:
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    return page(number, 4, 0, body + struct.pack("<Q", checksum))


folder, system = pathlib.Path(sys.argv[1], "db"), sys.argv[2]
fixes = {source: fixed or "999:1" for source, _, fixed in (word.partition("=") for word in sys.argv[3:])}
root = {system: {source: {f"PLANTED-{source}": json.dumps({"FixedVersion": fixed})} for source, fixed in fixes.items()},
        "vulnerability": {f"PLANTED-{source}": json.dumps({"Severity": "CRITICAL"}) for source in fixes},
        "data-source": {system: json.dumps({"ID": "debian"})}}
folder.mkdir(parents=True, exist_ok=True)
(folder / "trivy.db").write_bytes(b"".join(one.ljust(PAGE_SIZE, b"\0") for one in (meta(0), meta(1), page(2, 16, 0, b""), leaf(3, root))))
(folder / "metadata.json").write_text(json.dumps({"Version": 2, "NextUpdate": "2999-01-01T00:00:00Z"}))
