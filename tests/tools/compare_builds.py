#!/usr/bin/env python3
"""Compares a stock build with an accelerated one, both kept by --keep-work, using binutils, kmod and GCC.

Usage: compare_builds.py STOCK_ROOT ACCELERATED_ROOT FLAVOR, with the log's "nvbuild-cc: precompiled" lines on stdin
"""
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

STOCK_ROOT, FAST_ROOT, FLAVOR = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
STOCK, FAST = STOCK_ROOT / f"build-{FLAVOR}", FAST_ROOT / f"build-{FLAVOR}"


def run(*argv):
    return subprocess.run([str(word) for word in argv], check=True, capture_output=True, encoding="latin-1").stdout


def probes(build):
    return {path.relative_to(build): path.read_text() for path in (build / "conftest").rglob("*") if path.is_file()}


def interface(module):
    return {"modinfo": run("modinfo", module).split("\n")[1:],
            "imported CRCs": sorted(run("modprobe", "--dump-modversions", module).split("\n")),
            "global symbols": [line.split()[-2:] for line in run("nm", "-g", module).splitlines()]}


def unnumbered(name):
    return re.sub(r"\.\d+", "", name)


class Object:
    """Each function's instructions, and what it calls or refers to."""

    def __init__(self, path):
        data = path.read_bytes()
        self.sections = {name: data[int(offset, 16):][:int(size, 16)] for name, size, offset in
                         re.findall(r"^ *\d+ (\S+) +(\w+) +\w+ +\w+ +(\w+)", run("objdump", "-h", path), re.M)}
        self.symbols = defaultdict(list)
        for start, section, size, name in re.findall(r"^(\w+) .{6}[FO] (\S+)\s+(\w+) (\S+)$", run("objdump", "-t", path), re.M):
            self.symbols[section].append((int(start, 16), int(size, 16), name))
        self.code, self.references = defaultdict(list), defaultdict(set)
        self.read_code(run("objdump", "-dr", "--no-show-raw-insn", path).splitlines())

    def name_of(self, kind, symbol, addend):
        if symbol not in self.sections:
            return unnumbered(symbol)
        offset = addend + (4 if "PC32" in kind or "PLT32" in kind else 0)
        if ".str" in symbol:
            return self.sections[symbol][offset:].split(b"\0")[0]
        # An immediate after the address moves a relative one by up to 4 more.
        return next((unnumbered(name) for slack in (0, 1, 4) for start, size, name in self.symbols[symbol]
                     if start <= offset + slack < start + size), symbol)

    def read_code(self, lines):
        function = section = None
        for line, following in zip(lines, lines[1:] + [""]):
            if found := re.match(r"Disassembly of section (.*):", line):
                section = found[1]
            elif found := re.match(r"\w+ <(.*)>:$", line):
                function = unnumbered(found[1]) if not found[1].startswith(".") else section
            elif found := re.match(r"\s+\w+: (R_\w+)\s+(.*?)([+-]0x\w+)?$", line):
                name = self.name_of(found[1], found[2], int(found[3] or "0", 16))
                self.references[function].add(name)
                self.code[function].append(name)
            elif found := re.match(r"\s+\w+:\t(.*?)(?:\s+(?:# )?\w+ <([^+>]*)(?:[+-]0x\w+)?>)?$", line):
                self.code[function].append(found[1])
                if found[2] and " R_" not in following and unnumbered(found[2]) != function:
                    self.references[function].add(unnumbered(found[2]))


def compare_object(name):
    stock, fast = Object(STOCK / name), Object(FAST / name)
    faults = [f"{name}: the functions are not the same"] if stock.code.keys() != fast.code.keys() else []
    faults += [f"{name}: {function} refers to other things: {stock.references[function] ^ fast.references[function]}"
               for function in stock.code if stock.references[function] != fast.references[function]]
    return len(stock.code), [f"{name}: {f}" for f in stock.code if stock.code[f] != fast.code[f]], faults


def preprocessed(root, argv):
    """Each file's own lines, and the order in which the kernel's files gave theirs."""
    text = run("bwrap", "--unshare-all", "--setenv", "PATH", "/usr/bin", "--ro-bind", root, "/",
               "--ro-bind", root / f"build-{FLAVOR}", "/build",
               "--chdir", f"/lib/modules/{next(root.glob('lib/modules/*')).name}/build", *argv)
    lines, order = defaultdict(list), []
    for name, chunk in re.findall(r'^# \d+ "([^"]*)".*\n((?:(?!# \d).*\n)*)', text, re.M):
        if words := chunk.split():
            lines[name] += words
            if not name.startswith("/build/") and "stdarg.h" not in name and order[-1:] != [name]:
                order.append(name)
    return lines, order


def compare_text(line):
    """The whole file, as the stock build's command gives it, against the same with the precompiled text first."""
    source, header = line.split()[-2:]
    name = Path(source).relative_to("/build")
    command = (STOCK / name.parent / f".{name.stem}.o.cmd").read_text().split("\n")[0].split(":= ", 1)[1]
    words = [word for word in shlex.split(command.split(" -c -o ")[0]) if not word.startswith("-Wp,")]
    first = (FAST / Path(header).relative_to("/build").parent / "text").read_text().split('"')[1]
    same = preprocessed(STOCK_ROOT, [*words, "-E", source]) == preprocessed(FAST_ROOT, [*words, "-include", first, "-E", source])
    return [] if same else [f"{source}: the preprocessed text differs"]


def main():
    for root in STOCK_ROOT, FAST_ROOT:
        (root / "build").mkdir(exist_ok=True)
    faults = []
    answers = probes(STOCK)
    assert len(answers) > 200, "no probes were found"
    faults += [f"the probe {name} differs" for name in answers.keys() | probes(FAST).keys()
               if answers.get(name) != probes(FAST).get(name)] if answers != probes(FAST) else []
    modules = sorted(path.name for path in STOCK.glob("*.ko"))
    for name in modules:
        stock, fast = interface(STOCK / name), interface(FAST / name)
        faults += [f"{name}: its {part} differ" for part in stock if stock[part] != fast[part]]
    if (STOCK / "Module.symvers").read_text() != (FAST / "Module.symvers").read_text():
        faults.append("the exported symbols or their CRCs differ")
    objects = [path.with_suffix(".o").relative_to(STOCK) for path in sorted(STOCK.glob("nvidia*/*.c"))
               if path.with_suffix(".o").exists()]
    used = sys.stdin.read().splitlines()
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(compare_object, objects))
        faults += [fault for found in pool.map(compare_text, used) for fault in found]
    differing = [function for _, functions, _ in results for function in functions]
    faults += [fault for _, _, found in results for fault in found]
    print("".join(f"differs: {function}\n" for function in differing), end="")
    print(f"{FLAVOR}: {len(answers)} probe files, {len(modules)} modules, {len(used)} preprocessed files; "
          f"{len(differing)} of {sum(count for count, _, _ in results)} functions differ in their instructions; "
          f"{len(faults)} faults")
    print("\n".join(faults), file=sys.stderr)
    return 1 if faults or not modules or len(used) < 100 else 0


if __name__ == "__main__":
    sys.exit(main())
