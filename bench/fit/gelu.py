"""Prints the polynomial of epilogue::Gelu, highest power first, and its largest relative error.

With t = 1 / (1 + a / 4), the normal distribution's tail beyond a is t * polynomial(t) * exp(-a * a / 2).
"""

import math

DEGREE = 8
LOWEST = 1 / (1 + 14 / 4)  # beyond 14 the tail is zero as a float


def wanted(t: float) -> float:
    a = 4 / t - 4
    return math.erfc(a / math.sqrt(2)) / 2 * math.exp(a * a / 2) / t


def interpolate(nodes: list[float]) -> list[float]:
    powers = [0.0] * len(nodes)
    for node in nodes:
        term = [wanted(node)]
        for other in nodes:
            if other != node:
                term = [(high - other * low) / (node - other) for high, low in zip([*term, 0], [0, *term], strict=True)]
        powers = [x + y for x, y in zip(powers, term, strict=True)]
    return powers


def at(share: float) -> float:
    return LOWEST + (1 - LOWEST) * share


def main() -> None:
    powers = interpolate([at(math.cos(math.pi * (i + 0.5) / (DEGREE + 1) / 2) ** 2) for i in range(DEGREE + 1)])
    print(", ".join(f"{power:.9g}F" for power in powers))
    points = (at(i / 1000) for i in range(1001))
    print(max(abs(sum(c * t ** (DEGREE - i) for i, c in enumerate(powers)) / wanted(t) - 1) for t in points))


if __name__ == "__main__":
    main()
