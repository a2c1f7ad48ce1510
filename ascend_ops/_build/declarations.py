"""Finds the kernels in preprocessed source. Only names are read here: types are the compiler's."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .translate import blank_literals, closing, function_body, place

_NAME = r"(?!\d)\w+"
_WORKSPACE_MARK = "__kfc_workspace__"
_DECORATION = re.compile(
    rf"\b(?P<call>__attribute__|__mix__|__schedmode__|alignas)\s*(?=\()|\[\[.*?\]\]|{_WORKSPACE_MARK}"
)
_SCOPE = re.compile(r"\bnamespace\b([\w\s:]*)\{|[{}]|\b__global__\b")
_TYPE_BODY = re.compile(rf"\b(?<!enum )(?:struct|class|union)\s*({_NAME})?[^;(){{}}]*\{{")
_ALIAS = re.compile(rf"\busing\s+({_NAME})\s*=[^;]*|\btypedef\b[^;{{]*?({_NAME})\s*(?=[;\[])")
_TYPE_WORDS = "bool char short int long signed unsigned float double void const volatile auto"
# The keywords that can stand where a declared name does.
_KEYWORDS = frozenset(
    f"{_TYPE_WORDS} wchar_t char8_t char16_t char32_t struct class union enum typename mutable "
    "true false nullptr this default delete new noexcept operator return throw break continue "
    "else do try constexpr".split()
)


@dataclass(frozen=True)
class Declaration:
    """A `__global__` function with a body."""

    scopes: tuple[str, ...]  # the namespaces around it; "" for one without a name
    own_name: str
    template: str  # `template <...>`, or empty
    declared_parameters: tuple[str, ...]
    place: str  # file:line

    @property
    def name(self) -> str:
        return "::".join([*filter(None, self.scopes), self.own_name])

    @property
    def parameters(self) -> list[str]:
        """Their names. One that has none goes by its position."""
        names = []
        for number, text in enumerate(self.declared_parameters, 1):
            found = re.search(rf"(?<=[\s*&>])(?<!::\s)({_NAME})\s*(?:\[.*\]\s*)?$", text)
            is_named = found and found[1] not in _KEYWORDS and text[: found.start()] != "const "
            names.append(found[1] if found and is_named else f"argument {number}")
        return names

    def in_own_scope(self, code: str) -> str:
        opening = "".join(f"namespace {name} {{ " for name in self.scopes)
        return f"{opening}{code}{' }' * len(self.scopes)}"

    def on_own_line(self, code: str) -> str:
        """So that errors and findings in generated code cite the kernel."""
        file, _, line = self.place.rpartition(":")
        return f'\n# {line} "{file}"\n{code}\n'


class Outline:
    """What one source declares."""

    def __init__(self, expanded: str) -> None:
        self._source = expanded
        self._code = _undecorated(blank_literals(expanded))
        self._ends = dict(self._kernels())  # of each one's parameters
        self.kernels = list(self._ends)

    def with_workspaces(self, index: int) -> str:
        """The source, with that parameter of each kernel marked as the system's workspace."""
        source = self._source
        for kernel, end in reversed(self._ends.items()):
            names = kernel.parameters[index:]
            is_marked = _WORKSPACE_MARK in source[source.rfind("__global__", 0, end) : end]
            if names and names[0].isidentifier() and not is_marked:
                *_, name = re.compile(rf"\b{names[0]}\b").finditer(self._code, 0, end)
                source = f"{source[: name.start()]} {_WORKSPACE_MARK} {source[name.start() :]}"
        return source

    def _kernels(self) -> Iterator[tuple[Declaration, int]]:
        code = self._code
        scopes: list[str | None] = []
        for mark in _SCOPE.finditer(code, 0, code.rfind("__global__") + len("__global__")):
            if mark[0] == "}":
                del scopes[-1:]
            elif mark[0] != "__global__":
                scopes.append(mark[1] and "".join(mark[1].split()))
            elif function_body(code, mark.end()):
                start = max(code.rfind(each, 0, mark.start()) for each in ";{}") + 1
                opening = code.index("(", mark.end())
                # A specialisation ends in `>`, and is reached through its template.
                if name := re.search(rf"((?:{_NAME}::)*{_NAME})\s*$", code[mark.end() : opening]):
                    template = re.search(r"\btemplate\s*<.*>", code[start : mark.start()], re.S)
                    end = closing(code, opening)
                    *qualifiers, own_name = name[1].split("::")
                    kernel = Declaration(
                        (*(scope for scope in scopes if scope is not None), *qualifiers),
                        own_name,
                        " ".join(template[0].split()) if template else "",
                        tuple(_parameters(code[opening + 1 : end])),
                        place(self._source, opening),
                    )
                    yield kernel, end

    def field_names(self, uses: Iterable[str]) -> list[str]:
        """Names among which are all the fields of the structs in `uses`, and of those in them."""
        wanted = {word for text in uses if "*" not in text for word in re.findall(_NAME, text)}
        definitions = self._definitions()
        seen: set[str] = set()
        fields: set[str] = set()
        while wanted := wanted - seen:
            seen |= wanted
            for text in [text for name in wanted for text in definitions.get(name, ())]:
                wanted.update(re.findall(rf"\b{_NAME}", text))
                if text.endswith("}"):
                    fields.update(re.findall(rf"\b(?!_[A-Z_])({_NAME})\s*[;,\[={{]", text))
        return sorted(fields - _KEYWORDS)

    def _definitions(self) -> dict[str, list[str]]:
        """The text of each struct and alias outside the C++ library."""
        pieces, is_wanted, position = [], True, 0
        for marker in re.finditer(r'^# \d+ "(.*)"(.*)', self._source, re.M):
            pieces.append(self._code[position : marker.start()] if is_wanted else "")
            is_wanted = "3" not in marker[2] or "tiling" in marker[1].rpartition("/sim/")[2]
            position = marker.end()
        code = "".join([*pieces, self._code[position:]])
        definitions: dict[str, list[str]] = {}
        for match in _ALIAS.finditer(code):
            definitions.setdefault(match[1] or match[2], []).append(match[0])
        for match in _TYPE_BODY.finditer(code):
            end = closing(code, match.end() - 1) + 1
            alias = re.compile(r"\s*(\w*)").match(code, end)  # typedef struct {...} Alias;
            for name in filter(None, (match[1], alias and alias[1])):
                definitions.setdefault(name, []).append(code[match.start() : end])
        return definitions


def _undecorated(code: str) -> str:
    """With spaces for the attributes, whose brackets would pass for a parameter list."""
    pieces, position = [], 0
    for match in _DECORATION.finditer(code):
        if match.start() >= position:
            end = closing(code, match.end()) + 1 if match["call"] else match.end()
            pieces += [code[position : match.start()], " " * (end - match.start())]
            position = end
    return "".join([*pieces, code[position:]])


def _parameters(text: str) -> Iterator[str]:
    """Each one's declaration, without its default value."""
    depth = start = 0
    for at, char in enumerate(text + ","):
        if char == "," and (depth <= 0 or at == len(text)):
            declaration = " ".join(text[start:at].partition("=")[0].split())
            if declaration not in ("", "void"):
                yield declaration
            start, depth = at + 1, 0
        elif text[max(at - 1, 0) : at + 2].count("<") < 2:  # not a shift
            depth += (char in "(<[{") - (char in ")>]}")
