"""Epilogues that are written in C++."""

import re
from dataclasses import dataclass, field
from typing import Any

from ._native import Link, element_of
from .words import require

# The semicolon has a line of its own, since the expression may end in a comment.
FUNCTOR = """struct Functor {{
{members}
  template <class Scalar>
  Scalar operator()([[maybe_unused]] Scalar x, [[maybe_unused]] tg::Coord at) const {{
    return {expression}
    ;
  }}
}};
"""
TAKEN_NAMES = ("x", "at", "Scalar", "Functor")


@dataclass(frozen=True)
class Epilogue:
    """A C++ expression of the sum `x`, its place `at`, and a pointer for each of `tensors`.

    `derivative` is that expression's by x. Without it, a product of tilegemm_torch's has no gradient.
    """

    expression: str
    tensors: dict[str, Any] = field(default_factory=dict)
    derivative: str = ""

    def __post_init__(self) -> None:
        check_names(list(self.tensors))


def check_names(names: list[str]) -> None:
    for name in names:
        is_free = isinstance(name, str) and re.fullmatch(r"[^\W\d]\w*", name) and name not in TAKEN_NAMES
        require(bool(is_free), f"an epilogue's tensor cannot be named {name!r}: use a C++ identifier, but not x or at")


def link_of(expression: str, names: list[str], arrays: list[Any]) -> Link:
    """The arrays are contiguous, and ready for _native."""
    check_names(names)
    members = (f"  const {element_of(array)}* {name};" for name, array in zip(names, arrays, strict=True))
    return Link.source(FUNCTOR.format(members="\n".join(members), expression=expression), arrays)
