"""Rewrites preprocessed Ascend C as C++ that calls the simulator. No token changes its line."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from .host import BuildError

_LITERAL_OR_DIRECTIVE = re.compile(
    r"""^[ \t]*\#.*
      | R"(?P<tag>[^\s()\\]{0,16})\((?s:.*?)\)(?P=tag)"
      | "(?:\\.|[^"\\\n])*"
      | '(?:\\.|[^'\\\n])+'
      | \b\d\w*(?:'\w+)+""",
    re.MULTILINE | re.VERBOSE,
)
_LINE_MARKER = re.compile(r'^# (\d+) "(.*)".*\n', re.MULTILINE)
_ATTRIBUTE = re.compile(
    r"\b(?:__global__|__vector__|__cube__|(?:__mix__|__schedmode__)\s*\([^()]*\))(?!\w)"
)
_TASK_TYPE = re.compile(r"\bKERNEL_TASK_TYPE_DEFAULT\s*\(\s*KERNEL_TYPE_(\w+)\s*\)")
_CORE_TEST = re.compile(r"\bif\s+(constexpr)\s*\([^{;]*?\bg_coreType\b")
_LINE_BREAK = re.compile(r"\n(?:#.*)?")  # with the line marker that may follow
_CUBE_CODE = re.compile(r"\b(?:Mmad|Fixpipe|LoadData|MatmulImpl|matmul::InitAll)\b")
_VECTOR_CODE = re.compile(r"\b(?:VECIN|VECOUT|VECCALC|matmul::Session)\b")
# The mark goes anywhere before the parameter's name.
_SYSTEM_WORKSPACE = re.compile(r"\b(__kfc_workspace__)\b[^,()]*?(\w*)\s*[,)]")
# Only the C API's header leaves this word to be seen. An array is a statement of its own.
_UB = re.compile(
    r"\b__ubuf__\b(?:\s+(?P<type>\w[\w:\s]*?)\s+(?P<name>\w+)\s*(?P<extents>\[[^;=]*\])\s*;)?"
)
_BLOCK_LOCAL = re.compile(r"\[\[\s*block_local\s*\]\]|\b__BLOCK_LOCAL__\b")
_CROSS_CORE_CODE = re.compile(r"\b(?:SyncAll|CrossCoreSetFlag)\b")
_LAUNCH_END = re.compile(r">>>(?=\s*\()|<<<|;")
_BEFORE_AN_EXPRESSION = ("", "return", "else", "do")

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
    # The host's compiler would ignore the attribute, and all cores would share the variable.
    if match := _BLOCK_LOCAL.search(code):
        raise BuildError(
            f"{place(source, match.start())}: error: {match[0]} is unsupported. Keep a core's own "
            "state in a local variable, or in a member of one"
        )
    edits = [*_kernel_edits(source, code, strict), *_launch_edits(source, code)]
    edits += [*_workspace_edits(code), *_ub_edits(code)]
    # One compilation serves both kinds of core, so the kind is known only at run time.
    edits += [(*match.span(1), "") for match in _CORE_TEST.finditer(code)]
    pieces, position = [], 0
    for start, end, replacement in sorted(edits):
        if start < position:
            raise _malformed_launch(source, start)
        lines = "".join(_LINE_BREAK.findall(source, start, end))
        pieces += [source[position:start], replacement.ljust(end - start), lines]
        position = end
    return "".join([*pieces, source[position:]])


def decoded(data: bytes) -> str:
    """Bytes that are not UTF-8 come through unchanged."""
    return data.decode(errors="surrogateescape")


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def blank_literals(source: str) -> str:
    """The source with its literals and directives turned to spaces, so that only code matches."""
    return _LITERAL_OR_DIRECTIVE.sub(lambda match: " " * len(match[0]), source)


def place(source: str, position: int) -> str:
    """The `file:line` that a position in preprocessed source came from."""
    source = '# 1 "source"\n' + source[:position]
    marker = list(_LINE_MARKER.finditer(source))[-1]
    lines_after = source.count("\n", marker.end())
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
        cores, batch = "", "false"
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
        cores = cores or (
            _inferred_type(source, code) if len(attributes) == 1 else _UNDECLARED_TYPE
        )
        enter = f"::ascend_sim::EnterKernel({{__func__, {cores}, {batch}, {str(strict).lower()}}})"
        yield start, start + 1, f"{{ if (!{enter}) return;"


def _workspace_edits(code: str) -> Iterator[Edit]:
    """The marked parameter becomes the system's workspace, and moves on to the user's part."""
    for match in _SYSTEM_WORKSPACE.finditer(code):
        yield *match.span(1), ""
        if (name := match[2]) and (body := function_body(code, match.end())):
            setting = f"::AscendC::SetSysWorkspaceForce((uint8_t*){name});"
            moving = f"{name} = (decltype({name}))::AscendC::GetUserWorkspace(nullptr);"
            yield body[0] + 1, body[0] + 1, f" {setting} {moving}"


def _ub_edits(code: str) -> Iterator[Edit]:
    for match in _UB.finditer(code) if "__ubuf__" in code else ():
        name, array = match["name"], " ".join(f"{match['type']}{match['extents']}".split())
        text = f"::ascend_sim::UbArray<{array}> {name}_in_ub_; auto& {name} = *{name}_in_ub_;"
        yield *match.span(), text if name else ""


def _inferred_type(source: str, code: str) -> str:
    """bisheng works out the kind of a file's only kernel from the calls that it makes."""
    markers = list(_LINE_MARKER.finditer(source))
    ends = [*(marker.start() for marker in markers[1:]), len(code)]
    own_code = "".join(
        code[marker.end() : end]
        for marker, end in zip(markers, ends, strict=False)
        if "/sim/include/" not in marker[2]
    )
    if not _CUBE_CODE.search(own_code):
        return _UNDECLARED_TYPE
    if _VECTOR_CODE.search(own_code):
        return _TASK_TYPES["MIX_AIC_1_2"]
    return _TASK_TYPES["MIX_AIC_1_0" if _CROSS_CORE_CODE.search(own_code) else "AIC_ONLY"]


def _launch_edits(source: str, code: str) -> Iterator[Edit]:
    for match in re.finditer("<<<", code):
        if _word_before(code, match.start())[1] == "operator":
            continue
        start = _callee_start(code, match.start())
        end = _LAUNCH_END.search(code, match.end())
        if start is None or end is None or end[0] != ">>>":
            raise _malformed_launch(source, match.start())
        # The space keeps the colon of a label apart.
        space = " " * (code[start - 1 : start] == ":")
        yield start, start, space + "::ascend_sim::Launcher([=](auto... arguments_) { "
        yield *match.span(), "(arguments_...); }, ::ascend_sim::Site(), "
        yield *end.span(), ")"


def _malformed_launch(source: str, position: int) -> BuildError:
    return BuildError(
        f"{place(source, position)}: error: "
        "a launch is written kernel<<<blocks, nullptr, stream>>>(arguments)"
    )


def _callee_start(code: str, end: int) -> int | None:
    """Where the expression that names a kernel, and ends at `end`, begins."""
    while True:
        end = _before_space(code, end)
        if code.endswith((")", "]", ">"), 0, end):
            opening = _opening(code, end - 1)
            if opening is None:
                return None
            if code[opening] == "(" and _word_before(code, opening)[1] in _BEFORE_AN_EXPRESSION:
                return opening
            end = opening
            continue
        start, name = _word_before(code, end)
        if not name:
            return None
        earlier, word = _word_before(code, start)
        end = _before_space(code, earlier if word == "template" else start)
        joint = next((each for each in ("::", "->", ".") if code.endswith(each, 0, end)), None)
        if joint is None:
            return start
        end -= len(joint)
        has_scope = code.endswith(">", 0, _before_space(code, end))
        if joint == "::" and not has_scope and _word_before(code, end)[1] in _BEFORE_AN_EXPRESSION:
            return end


def _opening(code: str, position: int) -> int | None:
    """The position of the bracket that the one at `position` closes."""
    brackets = angles = 0
    for at in range(position, -1, -1):
        char = code[at]
        if char == ";":
            break
        brackets += (char in ")]}") - (char in "([{")
        if brackets == 0 and char in "<>":
            around = code[max(at - 1, 0) : min(at + 1, position) + 1]
            if not any(operator in around for operator in ("<<", "<=", ">=", "->")):
                angles += 1 if char == ">" else -1
        if brackets == angles == 0:
            return at
    return None


def _before_space(code: str, end: int) -> int:
    while end > 0 and code[end - 1].isspace():
        end -= 1
    return end


def _word_before(code: str, end: int) -> tuple[int, str]:
    start = end = _before_space(code, end)
    while start > 0 and (code[start - 1].isalnum() or code[start - 1] in "_$\\"):
        start -= 1
    return start, code[start:end]


if __name__ == "__main__":  # A step in the build of our own kernels.
    expanded = decoded(Path(sys.argv[1]).read_bytes())
    Path(sys.argv[2]).write_bytes(encoded(translate(expanded, strict=True)))
