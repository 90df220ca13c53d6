"""The words that both packages take as arguments, and what each stands for."""

from typing import Generic, NoReturn, TypeVar

from ._native import Link, LinkKind, Math, Structure

Value = TypeVar("Value")


class Words(dict[str, Value], Generic[Value]):
    """An unknown word is a refusal that lists the known ones."""

    def __init__(self, argument: str, values: dict[str, Value]) -> None:
        super().__init__(values)
        self.argument = argument

    def __missing__(self, word: str) -> NoReturn:
        raise ValueError(f"tilegemm: {self.argument} is one of {', '.join(map(repr, self))}, and not {word!r}")


MATHS = Words("the math", {math.name: math for math in Math})
MASKS = Words("a mask", {"": Structure.dense, "lower": Structure.lower, "upper": Structure.upper})
ACTIVATIONS: Words[tuple[Link, ...]] = Words(
    "the activation", {"": ()} | {name: (Link(LinkKind[name]),) for name in ("relu", "gelu", "gelu_tanh", "silu")}
)


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(f"tilegemm: {otherwise}")
