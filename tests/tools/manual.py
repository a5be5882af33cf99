"""Reads the manual. Usage: manual.py blocks|commands|links|options|session PAGE..."""

import json
import re
import sys
from pathlib import Path


def commands(page):
    """Prints each nvbuild command of its sh and console blocks, on one line."""
    for block in re.findall(r"```(?:sh|console)\n(.*?)```", page.read_text(), re.S):
        for line in re.split(r"\n| && ", block.replace("\\\n", " ")):
            if found := re.fullmatch(r" *(?:\$ )?(nvbuild .*?)( +#.*)?", line):
                print(found[1])


def blocks(page):
    """Prints its code blocks as JSON."""
    print(json.dumps([{"language": language, "text": text} for language, text in re.findall(r"```(\w*)\n(.*?)```", page.read_text(), re.S)]))


def session(page):
    """Prints each command of its console blocks as JSON, with the heading above it and the output shown below it."""
    for heading, section in re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", page.read_text(), re.S | re.M):
        print(json.dumps({"heading": heading}))
        for block in re.findall(r"```console\n(.*?)```", section.replace("\\\n", " "), re.S):
            for command, *shown in map(str.splitlines, re.split(r"^\$ ", block, flags=re.M)[1:]):
                print(json.dumps({"command": command, "shown": [line for line in shown if line != "..."]}))


def options(page):
    """Prints each long option in its code, but for those that follow another program's name."""
    text = page.read_text().replace("\\\n", " ")
    lines = [line for block in re.findall(r"```\w*\n(.*?)```", text, re.S) for line in re.split(r"\n| && ", block)]
    spans = re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.S))
    for code in lines + spans:
        if re.match(r" *(\$ |# )?(-|nvbuild|\./build\.sh|(cache|doctor|health|list|push|retry|rollback|start|status|update) )", code):
            for option in re.findall(r"(?<![\w-])--[a-z][a-z-]*", code):
                print(option)


def anchors(page):
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)]


def links(page):
    """Prints each relative link that leads nowhere."""
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", re.sub(r"```.*?```", "", page.read_text(), flags=re.S)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            print(f"{page}: {path}#{anchor}")


for name in sys.argv[2:]:
    {"blocks": blocks, "commands": commands, "links": links, "options": options, "session": session}[sys.argv[1]](Path(name))
