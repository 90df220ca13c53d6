"""Draws docs/speed.svg and rewrites the tables in docs/performance.md from bench/results.json.

Given the file that the benchmark's --benchmark_out wrote, it first keeps that file's figures in bench/results.json.
Given a regular expression too, it replaces only the rows that match, and marks them if they are from another GPU.
"""

import json
import math
import re
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "bench/results.json"
GROUPS = {
    "core": "Float and double",
    "emulated": "Emulation",
    "tensor": "16-bit and TF32",
    "shapes": "Skinny, small and deep",
}
FASTER, SLOWER, INK = "#2a7f62", "#c8452d", "#222"
ROW_HEIGHT, COLUMN_WIDTH, PARITY_X, PIXELS_PER_DOUBLING = 17, 510, 270, 44


@dataclass
class Result:
    group: str
    name: str
    case: str  # of a sweep, or of a row's neighbours
    ratio: float
    apart_ratio: float  # 0 for a product that takes 50 µs or more
    ms: float = 0
    apart_ms: float = 0
    cublaslt_ms: float = 0
    floor_ms: float = 0
    workspace_bytes: float = 0
    recomputed: float = 0

    @property
    def quoted_ratio(self) -> float:
        """Apart, where there is such a figure, since that is how programs call short products."""
        return self.apart_ratio or self.ratio


def figures_of(run: dict[str, Any]) -> list[Any]:
    name = run["name"].split("/iterations")[0]
    keys = ["ratio", "apart_ratio"]
    if name.count("/") == 1:
        keys += ["real_time", "apart_ms", "cublaslt_ms", "floor_ms", "workspace_bytes"]
    if name.startswith("emulated/"):
        keys += ["recomputed"]
    return [name, *(float(f"{run.get(key, 0):.4g}") for key in keys)]


def replaced(old: list[list[Any]], new: list[list[Any]], mark: str) -> list[list[Any]]:
    """A row, a sweep or a row's neighbours are replaced whole, and keep their place."""
    rows: dict[str, list[list[Any]]] = {}
    fresh: dict[str, list[list[Any]]] = {}
    for path, *figures in old:
        group, name, *_ = path.split("/")
        rows.setdefault(f"{group}/{name.partition(' [')[0]}", []).append([path, *figures])
    for path, *figures in new:
        group, name, *case = path.split("/")
        fresh.setdefault(f"{group}/{name}", []).append(["/".join([group, name + mark, *case]), *figures])
    return [line for row in (rows | fresh).values() for line in row]


def keep_results(output: Path, only: str | None = None) -> None:
    report = json.loads(output.read_text())
    context, lines = report["context"], [figures_of(run) for run in report["benchmarks"]]
    if only is not None:
        gpu, context = context["gpu"], json.loads(RESULTS.read_text())
        mark = "" if gpu == context["gpu"] else f" [{gpu.removeprefix('NVIDIA ').partition(',')[0]}]"
        lines = replaced(context["results"], [line for line in lines if re.search(only, line[0])], mark)
    head = f'"gpu": {json.dumps(context["gpu"])}, "seed": {context["seed"]}'
    RESULTS.write_text("{" + head + ', "results": [\n' + ",\n".join(map(json.dumps, lines)) + "\n]}\n")


def read_results() -> tuple[str, list[Result]]:
    report = json.loads(RESULTS.read_text())
    results = []
    for path, *figures in report["results"]:
        group, name, *case = path.split("/")
        results.append(Result(group, name, "".join(case), *figures))
    return report["gpu"], results


def cases(results: list[Result], group: str) -> dict[str, list[Result]]:
    """The cases of each sweep, or the neighbours of each row, slowest first."""
    found: dict[str, list[Result]] = {result.name: [] for result in results if result.group == group}
    for result in sorted(results, key=lambda r: r.ratio):
        if result.group == group:
            found[result.name].append(result)
    return found


def mean_ratio(results: list[Result]) -> float:
    return statistics.geometric_mean(result.ratio for result in results)


def mean_quoted_ratio(results: list[Result]) -> float:
    return statistics.geometric_mean(result.quoted_ratio for result in results)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>'


def bar(left: int, y: int, name: str, ratio: float) -> str:
    parity = left + PARITY_X
    end = parity + PIXELS_PER_DOUBLING * math.log2(ratio)
    colour = FASTER if round(ratio, 2) >= 1 else SLOWER
    size = f'x="{min(parity, end):.1f}" y="{y - 10}" width="{max(abs(end - parity), 1):.1f}" height="12"'
    return text(left, y, name) + f'<rect {size} fill="{colour}"/>' + text(max(parity, end) + 5, y, f"{ratio:.2f}")


def chart(gpu: str, results: list[Result]) -> str:
    sections = {
        title: [(r.name, r.quoted_ratio) for r in results if r.group == group] for group, title in GROUPS.items()
    }
    sections["200 random shapes each"] = [
        row
        for name, shapes in cases(results, "sweep").items()
        for row in (
            (f"{name}: mean", mean_quoted_ratio(shapes)),
            (f"{name}: worst", min(r.quoted_ratio for r in shapes)),
        )
    ]
    parts = [
        text(
            16,
            26,
            f"cuBLAS's time over tilegemm's on {gpu}, with short products timed apart (log scale)",
            'font-size="15" font-weight="bold"',
        )
    ]
    bottoms = [40, 40]
    for column, (title, rows) in zip((0, 0, 1, 0, 1), sections.items(), strict=True):
        left, top = 16 + column * COLUMN_WIDTH, bottoms[column] + ROW_HEIGHT
        bottoms[column] = top + ROW_HEIGHT * len(rows) + 10
        parts.append(text(left, top, title, 'font-weight="bold"'))
        parts += [bar(left, top + ROW_HEIGHT * (i + 1), name, ratio) for i, (name, ratio) in enumerate(rows)]
        parts.append(f'<path d="M{left + PARITY_X} {top + 4}V{bottoms[column] - 5}" stroke="{INK}"/>')
    size = f'width="{2 * COLUMN_WIDTH}" height="{max(bottoms) + 6}"'
    font = f'font-family="sans-serif" font-size="12" fill="{INK}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}><rect {size} fill="white"/>'
    return "\n".join([head, *parts, "</svg>\n"])


def table(header: str, rows: list[list[str]]) -> str:
    lines = [f"| {header} |", "|---" * (header.count("|") + 1) + "|", *(f"| {' | '.join(row)} |" for row in rows)]
    return "\n".join(lines)


def figure(value: float) -> str:
    return f"{value:#.3g}".rstrip(".") if value else ""


def tables(results: list[Result]) -> dict[str, str]:
    def of(group: str, header: str, *columns: str, scale: float = 1) -> str:
        rows = [
            [r.name, figure(r.ms * scale), figure(r.ms * r.ratio * scale), f"{r.ratio:.2f}"]
            + [figure(getattr(r, column)) for column in columns]
            for r in results
            if r.group == group
        ]
        return table(header, rows)

    header = "workload | ms | cuBLAS ms | ratio | best cuBLASLt ms | floor ms"
    found = {group: of(group, header, "cublaslt_ms", "floor_ms") for group in GROUPS}
    neighbours = cases(results, "neighbours")
    header = "workload | ms | cuBLAS ms | ratio | its neighbours' mean | floor ms"

    def with_neighbours(r: Result) -> list[str]:
        name = f"{r.group} {r.name}" if r.group in ("emulated", "sm_80") else r.name
        mean = f"{mean_ratio(neighbours[name]):.2f}" if name in neighbours else ""
        return [r.name, figure(r.ms), figure(r.ms * r.ratio), f"{r.ratio:.2f}", mean, figure(r.floor_ms)]

    found["cliffs"] = table(header, [with_neighbours(r) for r in results if r.group == "cliffs"])
    for group in ("fused", "narrow", "grouped", "algebra", "lists", "sm_80"):
        rows = [with_neighbours(r)[:-1] for r in results if r.group == group]
        found[group] = table("workload | ms | peer's ms | ratio | its neighbours' mean", rows)
    found["emulated"] = table(
        header + " | tiles recomputed",
        [[*with_neighbours(r), f"{r.recomputed:.0%}"] for r in results if r.group == "emulated"],
    )
    found["host"] = of("host", "call | µs | cuBLAS µs | ratio", scale=1000)
    found["scaling"] = table(
        "workload | ms | workspace MiB",
        [[r.name, figure(r.ms), f"{r.workspace_bytes / 2**20:.0f}"] for r in results if r.group == "scaling"],
    )
    found["rejected"] = table(
        "workload | ms | native ms | times native",
        [
            [r.name, figure(r.ms), figure(r.ms * r.ratio), f"{1 / r.ratio:.2f}"]
            for r in results
            if r.group == "rejected"
        ],
    )
    found["short"] = table(
        "workload | chained µs | ratio | apart µs | ratio",
        [
            [r.name, figure(r.ms * 1000), f"{r.ratio:.2f}", figure(r.apart_ms * 1000), f"{r.apart_ratio:.2f}"]
            for r in results
            if r.apart_ms
        ],
    )

    def summary(shapes: list[Result], ratio_of: Callable[[Result], float]) -> list[str]:
        worst = min(shapes, key=ratio_of)
        ratios = [ratio_of(r) for r in shapes]
        short_mean = statistics.geometric_mean(ratio_of(r) for r in shapes if r.apart_ratio)
        slow = sum(ratio < 0.95 for ratio in ratios)
        means = f"{statistics.geometric_mean(ratios):.2f}", f"{short_mean:.2f}"
        return [*means, str(slow), f"{ratio_of(worst):.2f}", worst.case]

    timings: dict[str, Callable[[Result], float]] = {"chained": lambda r: r.ratio, "apart": lambda r: r.quoted_ratio}
    found["sweeps"] = table(
        "sweep | timed | geometric mean | of those under 50 µs | shapes below 0.95 | worst | its shape",
        [
            [name, timing, *summary(shapes, ratio_of)]
            for name, shapes in cases(results, "sweep").items()
            for timing, ratio_of in timings.items()
        ],
    )
    return found


def main() -> None:
    if len(sys.argv) > 1:
        keep_results(Path(sys.argv[1]), *sys.argv[2:3])
    gpu, results = read_results()
    (ROOT / "docs/speed.svg").write_text(chart(gpu, results))
    page = ROOT / "docs/performance.md"
    found = tables(results)
    marked = re.compile(r"<!-- (\w+) -->\n(?:\|.*\n)*")
    page.write_text(marked.sub(lambda match: f"<!-- {match[1]} -->\n{found[match[1]]}\n", page.read_text()))


if __name__ == "__main__":
    main()
