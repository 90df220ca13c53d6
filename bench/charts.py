"""Draws the documentation's charts as SVG. Every ratio is on a logarithmic scale, with a line at 1."""

import math
import statistics

FASTER, SLOWER, INK = "#2a7f62", "#c8452d", "#222"
ROW_HEIGHT, MARGIN = 19, 16

Bars = list[tuple[str, float]]


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>'


def colour_of(ratio: float) -> str:
    return FASTER if round(ratio, 2) >= 1 else SLOWER


def svg(title: str, parts: list[str], width: int, height: int) -> str:
    size = f'width="{width}" height="{height}"'
    font = f'font-family="sans-serif" font-size="12" fill="{INK}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}><rect {size} fill="white"/>'
    return "\n".join([head, text(MARGIN, 26, title, 'font-size="14" font-weight="bold"'), *parts, "</svg>\n"])


def bar_chart(title: str, sections: dict[str, Bars]) -> str:
    parity, per_doubling = 400, 70
    parts: list[str] = []
    y = 30
    for heading, bars in sections.items():
        y += ROW_HEIGHT + 8
        parts.append(text(MARGIN, y, heading, 'font-weight="bold"'))
        parts.append(f'<path d="M{parity} {y + 5}v{ROW_HEIGHT * len(bars)}" stroke="{INK}"/>')
        for name, ratio in bars:
            y += ROW_HEIGHT
            end = parity + per_doubling * math.log2(ratio)
            size = f'x="{min(parity, end):.1f}" y="{y - 10}" width="{max(abs(end - parity), 1):.1f}" height="12"'
            bar = f'<rect {size} fill="{colour_of(ratio)}"/>'
            parts.append(text(MARGIN, y, name) + bar + text(max(parity, end) + 5, y, f"{ratio:.2f}"))
    return svg(title, parts, 720, y + MARGIN)


def strip_chart(title: str, strips: dict[str, list[float]]) -> str:
    """A tick for each ratio of a strip, and a dot at their geometric mean. Ratios beyond 8 lie at the edge."""

    def x_of(ratio: float) -> float:
        return 330 + 120 * math.log2(min(ratio, 8))

    bottom = 50 + 30 * len(strips)
    parts = [
        f'<path d="M{x_of(mark):.0f} 44V{bottom}" stroke="{INK if mark == 1 else "#ddd"}"/>'
        + text(x_of(mark), bottom + 14, f"{mark:g}", 'text-anchor="middle"')
        for mark in (0.5, 1, 2, 4, 8)
    ]
    for row, (name, ratios) in enumerate(strips.items()):
        y = 64 + 30 * row
        for colour in (FASTER, SLOWER):
            ticks = "".join(f"M{x_of(ratio):.1f} {y - 9}v18" for ratio in ratios if colour_of(ratio) == colour)
            parts.append(f'<path d="{ticks}" stroke="{colour}" stroke-opacity="0.6"/>')
        mean = f'<circle cx="{x_of(statistics.geometric_mean(ratios)):.1f}" cy="{y}" r="4" stroke="white"/>'
        parts.append(text(MARGIN, y + 4, name) + mean)
    return svg(title, parts, 720, bottom + 24)
