"""nvbuild writes this file. It keeps back a kernel for which this node's NVIDIA driver has no modules."""
import os
import subprocess
import sys
from typing import Iterable, List, Optional

import dnf

ROOT = os.path.abspath(__file__).rpartition("/usr/lib/python")[0] or "/"
AGENT = os.path.join(ROOT, "@AGENT@")
OFFER = "nvbuild-offer("


def kernel_of(package: dnf.package.Package) -> Optional[str]:
    """Whatever a kernel's packages are called, they provide or require its release."""
    for relation in map(str, package.provides + package.requires):
        name, _, release = relation.partition(" = ")
        if name.endswith("-uname-r") and release and " " not in name:
            return release
    if "installonlypkg(kernel)" in map(str, package.provides):
        return "%s-%s.%s" % (package.version, package.release, package.arch)
    return None


def offer_of(package: dnf.package.Package) -> Optional[str]:
    return next((name[len(OFFER):-1] for name in map(str, package.provides) if name.startswith(OFFER)), None)


class Guard(dnf.Plugin):
    name = "nvbuild"

    def applies(self) -> bool:
        return os.access(AGENT, os.X_OK) and os.path.realpath(self.base.conf.installroot) == os.path.realpath(ROOT)

    def ask(self, lines: Iterable[str]) -> List[str]:
        done = subprocess.run([AGENT, "--root", ROOT, "guard", "dnf"], input="\n".join(lines), stdout=subprocess.PIPE, universal_newlines=True)
        if done.returncode != 0:
            raise dnf.exceptions.Error("nvbuild's kernel guard has stopped this.")
        return done.stdout.split()

    def sack(self) -> None:
        # Who names our packages may need a kernel that comes with them. The transaction is still checked.
        if not self.applies() or os.environ.get("NVBUILD_ANY_KERNEL") == "yes" or any("nvbuild-nvidia" in word for word in sys.argv[1:]):
            return
        query = self.base.sack.query()
        available, upgrades = query.available(), query.upgrades()
        if not available:
            return
        related = available.filter(provides__glob=["*-uname-r", "installonlypkg(kernel)"]).union(available.filter(requires__glob="*-uname-r"))
        newest = set(upgrades.latest())
        packages = list(related) + sorted(upgrades.filter(name__glob="nvbuild-nvidia-*"), reverse=True)
        lines = ["offer %d %s %s" % (number, package.name, offer_of(package)) if offer_of(package) else
                 "kernel %d %s %s" % (number, kernel_of(package), "wanted" if package in newest else "other")
                 for number, package in enumerate(packages) if offer_of(package) or kernel_of(package)]
        blocked = [packages[int(number)] for number in self.ask(lines)]
        offers = {offer_of(package) for package in blocked} - {None}
        blocked += [package for package in available.filter(name__glob="nvbuild-nvidia-*")
                    if offer_of(package) in offers and not query.installed().filter(name=package.name)]
        # With best=True, an upgrade that needs one of them would stop all others.
        sources = {package.sourcerpm for package in blocked}
        kept = query.filter(pkg=blocked)
        blocked += [package for package in upgrades if package.sourcerpm in sources and
                    any(" = " in str(need) and kept.filter(provides=need) for need in package.requires)]
        self.base.sack.add_excludes(query.filter(pkg=blocked))

    def resolved(self) -> None:
        coming = self.base.transaction.install_set if self.applies() else []
        lines = ["offer 0 %s %s" % (package.name, offer_of(package)) for package in coming if offer_of(package)]
        lines += ["kernel 0 %s wanted" % kernel_of(package) for package in coming
                  if {"kernel-uname-r", "installonlypkg(kernel)"} & {str(name).partition(" ")[0] for name in package.provides}
                  and kernel_of(package)]
        if lines:
            self.ask(lines + ["transaction"])
