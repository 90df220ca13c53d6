"""Compares two runs of the benchmark by their ratios to the peer, which cancels most of the GPU's drift."""

import json
import statistics
import sys
from pathlib import Path


def ratios_in(path: str) -> dict[str, float]:
    rows = json.loads(Path(path).read_text())["benchmarks"]
    return {row["name"].split("/iterations")[0]: row["ratio"] for row in rows if row.get("ratio", 0) > 0}


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit("usage: compare.py BEFORE.json AFTER.json")
    before, after = map(ratios_in, sys.argv[1:])
    gains = sorted((after[name] / before[name], name) for name in before.keys() & after.keys())
    for gain, name in gains[:10]:
        print(f"{gain:.3f} {name}")
    print(f"geometric mean of {len(gains)} rows: {statistics.geometric_mean(gain for gain, _ in gains):.3f}")


if __name__ == "__main__":
    main()
