"""Reads the marks that csrc/sim/include/ascend_sim/operator_kernel.h leaves in a scanned kernel."""

import ast
import operator
import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from ..._build.host import BuildError
from ..._build.translate import closing, place
from . import dtypes

_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: lambda value, bits: value << min(bits, 64),
    ast.RShift: operator.rshift,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
}


class Mark(NamedTuple):
    arguments: list[str]
    source: str
    position: int

    @property
    def place(self) -> str:
        return place(self.source, self.position)

    def number(self, text: str) -> int:
        """As CANN's build does, this knows macros but not constexpr variables."""
        if (value := number(text)) is None:
            raise BuildError(f"{self.place}: error: {text} must be a number, or a macro for one")
        return value


class Marks:
    def __init__(self, source: str) -> None:
        # Marks are few, and blanking all of the source's literals would be slow.
        code = re.sub(r"(?m)^#.*", lambda match: " " * len(match[0]), source)
        self._by_kind: dict[str, list[Mark]] = defaultdict(list)
        self.kernels: dict[str, Mark] = {}  # with their parameters as arguments
        for match in re.finditer(r"__ascend_sim_(\w+)\s*\(", code):
            kernel = None
            if match[1] == "kernel":
                kernel = re.compile(r"\bvoid\b[^;{]*?(?<!\w)((?!__)\w+)\s*\(").search(
                    code, match.end()
                )
            start = (kernel or match).end()
            mark = Mark(split(code[start : closing(code, start - 1)]), source, start)
            if kernel:
                self.kernels[kernel[1]] = mark
            else:
                self._by_kind[match[1]].append(mark)

    def __getitem__(self, kind: str) -> list[Mark]:
        return self._by_kind[kind]


def split(arguments: str) -> list[str]:
    """At the commas that are outside parentheses."""
    parts, depth, start = [], 0, 0
    for match in re.finditer(r"[(),]", arguments):
        depth += {"(": 1, ")": -1, ",": 0}[match[0]]
        if match[0] == "," and depth == 0:
            parts.append(arguments[start : match.start()])
            start = match.end()
    return [" ".join(part.split()) for part in [*parts, arguments[start:]] if part.strip()]


def number(text: str) -> int | None:
    """The value of an expression of integer literals."""
    names = {"true": 1, "false": 0, **{f"C_{k}": v for k, v in dtypes.numbers().items()}}
    text = re.sub(r"\b(0[xX][\da-fA-F]+|\d+)[uUlL]*\b", r"\1", text.replace("'", ""))
    text = re.sub(r"\b0+(?=\d)", "0o", text)

    def value(node: ast.expr) -> int:
        match node:
            case ast.Constant(int(literal)):
                return literal
            case ast.Name(name):
                return names[name]
            case ast.BinOp(left, op, right):
                return _OPERATORS[type(op)](value(left), value(right))
        raise KeyError

    try:
        return value(ast.parse(text, mode="eval").body)
    except (SyntaxError, KeyError, ValueError, ZeroDivisionError):
        return None
