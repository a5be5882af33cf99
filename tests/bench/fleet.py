#!/usr/bin/env python3
"""The fleet's report: 5,000 nodes against 500, and against jq's reading of the same list."""
import sys
import tempfile
from pathlib import Path

from measure import NVBUILD, TOP, compare, median, quietly, report, spread, timed

RUNS = 5
GROWTH = 12


def main() -> bool:
    with tempfile.TemporaryDirectory() as work:
        small, large = lists = [Path(work, f"{count}.json") for count in (500, 5000)]
        for path in lists:
            path.write_text(quietly(TOP / "tests/tools/fleet_nodes.py", path.stem))
        cases = [[NVBUILD, "fleet", small, "--as", "html"], [NVBUILD, "fleet", large, "--as", "html"], ["jq", ".items | length", large]]
        few, many, floor = (list(timings) for timings in zip(*[[timed(*case) for case in cases] for _ in range(RUNS)]))
        compare(f"the report of 5,000 nodes in {large.stat().st_size / 1e6:.0f} MB, against jq", many, floor, None)
    growth = median(many) / median(few)
    return report(f"the report of 500 nodes {spread(few)}, of 5,000 {spread(many)} in {median(many, 'own_peak') / 1e6:.0f} MB: "
                  f"{growth:.1f}x the time", f"{GROWTH}x", growth <= GROWTH)


if __name__ == "__main__":
    sys.exit(not main())
