"""Rewrites preprocessed Ascend C as C++ that calls the simulator. No token changes its line."""

import re
from collections.abc import Iterator

from .host import BuildError

_LITERAL_OR_DIRECTIVE = re.compile(
    r"""^[ \t]*\#.*
      | R"(?P<tag>[^\s()\\]{0,16})\((?s:.*?)\)(?P=tag)"
      | "(?:\\.|[^"\\\n])*"
      | (?<![0-9A-Fa-f])'(?:\\.|[^'\\\n])+'""",
    re.MULTILINE | re.VERBOSE,
)
_LINE_MARKER = re.compile(r'^# (\d+) "(.*)".*\n', re.MULTILINE)
_ATTRIBUTE = re.compile(
    r"\b(?:__global__|__vector__|__cube__|(?:__mix__|__schedmode__)\s*\([^()]*\))(?!\w)"
)
_TASK_TYPE = re.compile(r"\bKERNEL_TASK_TYPE_DEFAULT\s*\(\s*KERNEL_TYPE_(\w+)\s*\)")
_CORE_TEST = re.compile(r"\bif\s+(constexpr)\s*\([^{;]*?\bg_coreType\b")
_NAME_AT_END = re.compile(r"(?:template\s+)?\w+\s*$")
_OPENERS = {">": "<", ")": "(", "]": "["}

# (cube cores, vector cores, is a mix kernel) for each KERNEL_TYPE_*.
_TASK_TYPES = {
    "AIV_ONLY": "0, 1, false",
    "AIC_ONLY": "1, 0, false",
    "MIX_AIV_1_0": "0, 1, true",
    "MIX_AIC_1_0": "1, 0, true",
    "MIX_AIC_1_1": "1, 1, true",
    "MIX_AIC_1_2": "1, 2, true",
}
_UNDECLARED_TYPE = "0, 0, false"

Edit = tuple[int, int, str]  # start, end, replacement


def translate(source: str, *, strict: bool = False) -> str:
    """Takes the preprocessor's output. With `strict`, its kernels always get the strict checker."""
    code = blank_literals(source)
    edits = [*_kernel_edits(source, code, strict), *_launch_edits(source, code)]
    # One compilation serves both kinds of core, so the kind is known only at run time.
    edits += [(*match.span(1), "") for match in _CORE_TEST.finditer(code)]
    pieces, position = [], 0
    for start, end, replacement in sorted(edits):
        lines = "\n" * source.count("\n", start, end)
        pieces += [source[position:start], replacement.ljust(end - start), lines]
        position = end
    return "".join([*pieces, source[position:]])


def blank_literals(source: str) -> str:
    """The source with its literals and directives turned to spaces, so that only code matches."""
    return _LITERAL_OR_DIRECTIVE.sub(lambda match: " " * len(match[0]), source)


def place(source: str, position: int) -> str:
    """The `file:line` that a position in preprocessed source came from."""
    marker = list(_LINE_MARKER.finditer(source, 0, position))[-1]
    lines_after = source.count("\n", marker.end(), position)
    return f"{marker[2]}:{int(marker[1]) + lines_after}"


def closing(code: str, start: int) -> int:
    """The position of the bracket that closes the one at `start`, or the end of the code."""
    pair = {"(": r"[()]", "{": r"[{}]"}[code[start]]
    depth = 0
    for bracket in re.compile(pair).finditer(code, start):
        depth += 1 if bracket[0] == code[start] else -1
        if depth == 0:
            return bracket.start()
    return len(code)


def function_body(code: str, start: int) -> tuple[int, int] | None:
    """The braces of the function whose declaration includes `start`, if it is a definition."""
    while mark := re.compile(r"[({;]").search(code, start):
        if mark[0] != "(":
            return (mark.start(), closing(code, mark.start())) if mark[0] == "{" else None
        start = closing(code, mark.start())
    return None


def _kernel_edits(source: str, code: str, strict: bool) -> Iterator[Edit]:
    attributes: dict[tuple[int, int], list[str]] = {}
    for match in _ATTRIBUTE.finditer(code):
        yield *match.span(), ""
        if body := function_body(code, match.end()):
            attributes.setdefault(body, []).append("".join(match[0].split()))
    for (start, end), words in attributes.items():
        cores, batch = _UNDECLARED_TYPE, "false"
        if task_type := _TASK_TYPE.search(code, start, end):
            if task_type[1] not in _TASK_TYPES:
                raise BuildError(
                    f"{place(source, task_type.start())}: error: "
                    f"the simulator has no KERNEL_TYPE_{task_type[1]}"
                )
            cores = _TASK_TYPES[task_type[1]]
            yield *task_type.span(), ""
        for word in words:
            name, _, arguments = word.removesuffix(")").partition("(")
            if name == "__schedmode__":
                batch = f"({arguments}) == 1"
            elif name == "__mix__":
                cores = f"{arguments}, true"
            elif name != "__global__":
                cores = _TASK_TYPES["AIV_ONLY" if name == "__vector__" else "AIC_ONLY"]
        enter = f"::ascend_sim::EnterKernel({{__func__, {cores}, {batch}, {str(strict).lower()}}})"
        yield start, start + 1, f"{{ if (!{enter}) return;"


def _launch_edits(source: str, code: str) -> Iterator[Edit]:
    for match in re.finditer("<<<", code):
        if code[: match.start()].rstrip().endswith("operator"):
            continue
        start = _callee_start(code, match.start())
        end = re.compile(r">>>(?=\s*\()|;").search(code, match.end())
        if start is None or end is None or end[0] == ";":
            raise BuildError(
                f"{place(source, match.start())}: error: "
                "a launch is written kernel<<<blocks, nullptr, stream>>>(arguments)"
            )
        yield start, start, "::ascend_sim::Launcher([=](auto... arguments_) { "
        yield *match.span(), "(arguments_...); }, ::ascend_sim::Site(), "
        yield *end.span(), ")"


def _callee_start(code: str, end: int) -> int | None:
    """Where the expression that names a kernel, and ends at `end`, begins."""
    head = code[:end].rstrip()
    while opener := _OPENERS.get(head[-1:]):
        depth = 0
        for start in range(len(head) - 1, -1, -1):
            depth += (head[start] == head[-1]) - (head[start] == opener)
            if depth == 0:
                break
        if opener == "(":
            return start
        head = head[:start].rstrip()
    name = _NAME_AT_END.search(head, max(0, len(head) - 256))
    if name is None:
        return None
    before = head[: name.start()].rstrip()
    for joint in ("::", "->", "."):
        if before.endswith(joint):
            start = len(before) - len(joint)
            is_global = joint == "::" and not re.match(r"[\w>]", before[start - 1 : start])
            return start if is_global else _callee_start(code, start)
    return name.start()
