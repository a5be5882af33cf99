"""Reads the manual. Usage: manual.py commands PAGE | manual.py links PAGE..."""

import re
import sys
from pathlib import Path


def commands(page):
    """Prints each nvbuild command of its sh and console blocks, on one line."""
    for block in re.findall(r"```(?:sh|console)\n(.*?)```", page.read_text(), re.S):
        for line in re.split(r"\n| && ", block.replace("\\\n", " ")):
            if found := re.fullmatch(r" *(?:\$ )?(nvbuild .*?)( +#.*)?", line):
                print(found[1])


def anchors(page):
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)]


def links(page):
    """Prints each relative link that leads nowhere."""
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            print(f"{page}: {path}#{anchor}")


for name in sys.argv[2:]:
    {"commands": commands, "links": links}[sys.argv[1]](Path(name))
