#!/usr/bin/env python3
"""Wraps the prose of Markdown pages. Usage: wrap.py [--check] PAGE...

With --check it changes nothing, and names each line that is too long and each paragraph in a table's cell.
"""
import re
import sys
import textwrap
from pathlib import Path

WIDTH = 100
CELL_LIMIT = 200
GLUE = "\0"

# A fenced block, a table's row or a heading; or else a paragraph or one item of a list.
BLOCK = re.compile(r"^ *```.*?^ *```$|^[|#][^\n]*|^(?P<mark> *(?:[-*] |\d+\. )?)(?P<text>\S.*?)(?=\n(?: *(?:[-*] |\d+\. |```)|[|#]|$)|\Z)",
                   re.S | re.M)


def wrap(block: re.Match[str]) -> str:
    if block["text"] is None:
        return block[0]
    text = " ".join(block["text"].split())
    # Code stays on one line if it can, and no line may start as a list, a heading or a table does.
    text = re.sub(r"`[^`]*`", lambda code: code[0].replace(" ", GLUE) if len(code[0]) < WIDTH - 10 else code[0], text)
    text = re.sub(r" (?=[-*+] |\d+[.)]( |$)|[|#>])", GLUE, text)
    return textwrap.fill(text, WIDTH, initial_indent=block["mark"], subsequent_indent=" " * len(block["mark"]),
                         break_long_words=False, break_on_hyphens=False).replace(GLUE, " ")


def faults(page: Path) -> list[str]:
    text = page.read_text()
    found = []
    for block in BLOCK.finditer(text):
        place = f"{page}:{text.count(chr(10), 0, block.start()) + 1}"
        if block["text"] and max(map(len, block[0].splitlines())) > max(WIDTH, *map(len, wrap(block).splitlines())):
            found.append(f"{place}: a line has over {WIDTH} columns; run `make format`")
        if block[0].startswith("|") and max(map(len, re.sub(r"\]\([^)]*\)", "", block[0]).strip("| ").split(" | "))) > CELL_LIMIT:
            found.append(f"{place}: a cell has over {CELL_LIMIT} characters; use a list or a paragraph")
    return found


def main() -> int:
    pages = [Path(name) for name in sys.argv[1:] if name != "--check"]
    if "--check" in sys.argv:
        found = [fault for page in pages for fault in faults(page)]
        sys.stderr.writelines(fault + "\n" for fault in found)
        return bool(found)
    for page in pages:
        page.write_text(BLOCK.sub(wrap, page.read_text()))
    return 0


if __name__ == "__main__":
    sys.exit(main())
