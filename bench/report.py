"""Draws the charts in docs/ and rewrites the tables in docs/performance.md from bench/results.json.

Given the file that the benchmark's --benchmark_out wrote, it first keeps that file's figures in bench/results.json.
Given a regular expression too, it replaces only the rows that match, and marks them if they are from another GPU.
"""

import json
import re
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from charts import bar_chart, strip_chart

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "bench/results.json"
GROUPS = {
    "core": "[Float and double](#float-and-double)",
    "emulated": "[Emulation](#emulation)",
    "sm_80": "[Code for sm_80](#code-for-sm_80)",
    "tensor": "[16-bit and TF32](#16-bit-and-tf32)",
    "shapes": "[Skinny, small and deep](#skinny-small-and-deep)",
    "cliffs": "[Beta, panels, vectors and awkward sizes](#beta-panels-vectors-and-awkward-sizes)",
    "fused": "[Fused calls](#fused-calls)",
    "narrow": "[FP8, INT8 and four bits](#fp8-int8-and-four-bits)",
    "grouped": "[Groups](#groups)",
    "lists": "[Lists of products](#lists-of-products)",
    "algebra": "[Algebra](#algebra)",
}
HEADLINES = {
    "Float and double": {
        "core/f32 square": "float, 4096³",
        "core/f32 tall-skinny": "float, 32768 by 32768, k = 32",
        "core/f32 lower x lower": "float, two triangles, against the full product",
        "core/f64 square": "double, 4096³",
        "algebra/f32 solve 8192x8192": "float triangular solve, 8192²",
    },
    "As accurate, but emulated on narrower tensor cores": {
        "emulated/f32 square": "float, 4096³",
        "emulated/f64 square 8192": "double, 8192³",
        "algebra/emulated complex float 4096x4096x4096": "complex float, 4096³",
    },
    "16 bits and fewer": {
        "cliffs/bf16 NT 1024x1024x1024": "bfloat16, 1024³",
        "tensor/bf16 NT 8192": "bfloat16, 8192³",
        "tensor/bf16 odd sizes": "bfloat16, large odd sizes",
        "fused/SwiGLU, large": "bfloat16 with SwiGLU, against the bare product",
        "grouped/128 groups, forward 65536x1536x2048": "128 experts, against one dense product",
        "narrow/FP8, one scale 8192x8192x8192": "FP8, 8192³",
        "narrow/s4 1x28672x8192": "four-bit weights at one token, against bfloat16",
    },
}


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


def draw_charts(gpu: str, results: list[Result]) -> None:
    title = f"cuBLAS's time over tilegemm's on an {gpu.partition(',')[0]}"
    ratios = {f"{r.group}/{r.name.partition(' [')[0]}": r.quoted_ratio for r in results}
    sections = {heading: [(words, ratios[row]) for row, words in rows.items()] for heading, rows in HEADLINES.items()}
    (ROOT / "docs/speed.svg").write_text(bar_chart(title, sections))
    sweeps = {name: [r.quoted_ratio for r in shapes] for name, shapes in cases(results, "sweep").items()}
    (ROOT / "docs/sweeps.svg").write_text(strip_chart(f"{title}, with a tick for each shape", sweeps))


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
    found = {group: of(group, header, "cublaslt_ms", "floor_ms") for group in ("core", "tensor", "shapes")}
    found["summary"] = table(
        "table | rows | geometric mean | lowest | highest",
        [
            [link, str(len(ratios)), *(f"{of_all(ratios):.2f}" for of_all in (statistics.geometric_mean, min, max))]
            for group, link in GROUPS.items()
            if (ratios := [r.quoted_ratio for r in results if r.group == group])
        ],
    )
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
    draw_charts(gpu, results)
    page = ROOT / "docs/performance.md"
    found = tables(results)
    marked = re.compile(r"<!-- (\w+) -->\n(?:\|.*\n)*")
    page.write_text(marked.sub(lambda match: f"<!-- {match[1]} -->\n{found[match[1]]}\n", page.read_text()))


if __name__ == "__main__":
    main()
