#!/usr/bin/env python3
"""Checks that no format, component, kind of distro or OS is named by a string outside its own place."""
import re
import sys
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent

# The same word, where it means something else or is another program's rule.
EXCEPTIONS = {
    "src/archive/extract.c": {"tar", "deb", "rpm"},  # types of file
    "src/archive/rpm.c": {"rpm"},  # a package to install
    "src/distro/rpm/repository.c": {"rpm"},  # likewise
    "src/repository/dnf.c": {"rpm"},  # likewise
    "src/node/commands/install.c": {"tar"},  # a program
    "src/installer/other_drivers.c": {"rpm", "operator"},  # a program, and a kind of driver
    "src/installer/takeover.c": {"rpm"},  # a program
    "src/installer/guard_apt.c": {"apt"},  # a package to install
    "src/cli/option_list.h": {"fabric-manager"},  # a released flag
    "src/image/disk.c": {"tree"},  # a folder
    "src/installer/plan.c": {"tree"},  # a folder's files, in a plan
    "src/recipe/read.c": {"tree"},  # a key of the catalog
    "src/format/operator.c": {"rhel", "rocky"},  # how the GPU Operator spells its tags
}


def owners() -> dict[str, tuple[str, ...]]:
    """Each name, and how the paths of the files that may have it start."""
    names: dict[str, tuple[str, ...]] = {path.stem: ("recipes/",) for path in TOP.glob("recipes/os/*.yaml")}
    names |= dict.fromkeys(re.findall(r"^  - name: (.*)", (TOP / "recipes/components.yaml").read_text(), re.M), ("recipes/",))
    for path in [*TOP.glob("src/format/*.c"), *TOP.glob("src/distro/*/*.c")]:
        for name in re.findall(r'^const struct (?:format|distro) .*\s*\.name = "(.*?)"', path.read_text(), re.M):
            names[name] = (*names.get(name, ()), str((path if path.parent.name == "format" else path.parent).relative_to(TOP)))
    return names


def compared_words(source: str) -> set[str]:
    """The words of the strings that code could compare with: not messages, but single words and lists of them."""
    code = re.sub(r"/\*.*?\*/|'(?:[^'\\]|\\.)'", "", source, flags=re.S)
    words = set(re.findall(r'"([a-z-]+)"', code))
    for listed in re.findall(r'(?:word_in|value_choice)\([^";]*(?:"\w+", *)?"([a-z -]+)"', code):
        words.update(listed.split())
    return words


def main() -> int:
    names = owners()
    faults = []
    for path in sorted(TOP.glob("src/**/*.[ch]")):
        place = str(path.relative_to(TOP))
        for word in sorted(compared_words(path.read_text()) & names.keys() - EXCEPTIONS.get(place, set())):
            if not place.startswith(names[word]):
                faults.append(f'{place}: "{word}" belongs in {" or ".join(names[word])}')
    sys.stderr.writelines(fault + "\n" for fault in faults)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
