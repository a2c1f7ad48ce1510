"""Finds what the host's compiler accepts in an .asc file and the device's does not.

The rules about types and calls are read from GCC's dump of every instantiated function.
"""

import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from ascend_ops._build import chips, host, layout
from ascend_ops._build.simulator import LANGUAGE_FLAGS, architecture_flag, expanded_source
from ascend_ops._build.translate import blank_literals, closing, function_body, place, translate

_MARK = "__attribute__((cold))"  # stands for __aicore__, and survives into the dump
_API = re.compile(r"_ZNK?(7AscendC|10ascend_sim)|_Z11GetTPipePtr|__builtin_|_Unwind_|__cxa_call")
_UNSIGNED = re.compile(r"unsigned|\buint\d+_t|\bsize_t")


class Function(NamedTuple):
    name: str
    header: str
    body: str

    @property
    def is_kernel(self):
        return "EnterKernel" in self.body


def violations(source, architecture=chips.DEFAULT_ARCHITECTURE):
    """Each as `file:line: rule`."""
    includes = [f"-I{layout.CSRC / path}" for path in (".", "include", "sim/include")]
    macros = [architecture_flag(architecture), f"-D__aicore__={_MARK}"]
    text = translate(expanded_source(source, [*LANGUAGE_FLAGS, *includes, *macros])).encode()
    with tempfile.TemporaryDirectory() as scratch:
        translated, dump = Path(scratch, "source.ii"), Path(scratch, "dump")
        translated.write_bytes(text)
        dumping = ["-S", "-o", f"{scratch}/source.s", f"-fdump-tree-ssa-lineno-asmname={dump}"]
        host.run(["g++", *LANGUAGE_FLAGS, "-w", *dumping, str(translated)])
        functions = _parse(dump.read_text())
    return sorted({*_in_text(text.decode()), *_in_functions(functions), *_in_macros(source)})


def _in_macros(source):
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if re.search(r"__NPU_ARCH__|ASCEND_SIM|ascend_sim", line):
            yield f"{source}:{number}: depends on which compiler or side reads it"


def _in_text(text):
    code = blank_literals(text)
    device = []
    for mark in re.finditer(re.escape(_MARK) + r"|::ascend_sim::EnterKernel", code):
        if mark[0] != _MARK:
            start = code.rindex("{", 0, mark.start())
            device.append(
                range(max(code.rfind(end, 0, start) for end in ";}"), closing(code, start))
            )
        elif body := function_body(code, mark.end()):
            device.append(range(mark.start(), body[1]))
            declaration = code[max(code.rfind(end, 0, mark.start()) for end in ";{}") : body[0]]
            is_kernel = "EnterKernel" in code[body[0] : body[0] + 40]
            if not is_kernel and not re.search(r"\b(inline|constexpr)\b", declaration):
                yield f"{place(text, mark.start())}: a device function is not inline"
    for name in re.finditer(r"(?<![<,] )(?<![<,])\bbfloat16_t\b(?!\s*[>,])", code):
        where = place(text, name.start())
        if not any(name.start() in each for each in device) and "/sim/include/" not in where:
            yield f"{where}: host code names bfloat16_t other than as a template argument"


def _parse(dump):
    functions = {}
    for section in dump.split("\n;; Function ")[1:]:
        name, symbol = re.match(r"(.*) \((\S+), funcdef_no", section).groups()
        header, _, body = section.partition("\n{\n")
        functions[_unified(symbol)] = Function(name, header, body)
    return functions


def _unified(symbol):
    """A constructor or destructor is called under one symbol and defined under another."""
    return re.sub(r"([CD])[12]([EI])", r"\g<1>2\2", symbol)


def _in_functions(functions):
    def is_device(symbol):
        function = functions.get(symbol)
        if function is None or symbol.startswith(("_ZSt", "_ZNSt", "_ZNKSt")):
            return False
        # What the compiler writes by itself has no attribute, and a lambda has its function's.
        is_implicit = re.search(r"(\w+)(<.*>)?::(~?\1|operator=)$|lambda", function.name)
        return _MARK[14:-1] in function.header or is_implicit

    def visit(symbol, callers):
        if symbol in seen:
            return
        seen.add(symbol)
        body = functions[symbol].body
        types = {name: kind for kind, name in re.findall(r"^  ([\w :*&]+) ([\w.]+);$", body, re.M)}
        types |= {
            name: kind
            for kind, name in re.findall(r"[(,] ?([\w ]+) (\w+)(?=[,)])", functions[symbol].header)
        }
        for where, statement in re.findall(r"^  \[(.+?:\d+):\d+[^]]*\] (.*)", body, re.M):
            statement = re.sub(r"\[\S.*?:\d+:\d+[^]]*\] ", "", statement)
            for rule in _broken_by(statement, types):
                yield f"{where}: {rule}"
            call = re.match(r"(?:\S+ = )?(operator \w+(?: \[\])?|[A-Za-z_]\w*) \(.*\);", statement)
            if not call or _API.match(callee := _unified(call[1])):
                continue
            if callee in (*callers, symbol):
                yield f"{where}: recursion"
            elif re.match(r"_Z(n[wa]|d[la])|operator ", callee):
                yield f"{where}: the heap"
            elif is_device(callee):
                yield from visit(callee, (*callers, symbol))
            else:
                name = functions[callee].name if callee in functions else callee
                yield f"{where}: calls {name}, which is not a device function"

    seen = set()
    for symbol, function in functions.items():
        if function.is_kernel and not _API.match(symbol):
            if re.search(
                r"&|struct (vector|basic_string|string|array)\b", function.header.splitlines()[-1]
            ):
                where = re.search(r"\[(.+?:\d+):\d+", function.body)[1]
                yield f"{where}: a kernel takes only scalars, plain structs and pointers"
            yield from visit(symbol, ())


def _broken_by(statement, types):
    def type_of(value):
        return types.get(value) or types.get(re.sub(r"_\d+(\(D\))?$", "", value), "")

    if "OBJ_TYPE_REF" in statement:
        yield "a virtual call"
    if any("double" in type_of(value) for value in re.findall(r"[\w.]+(?:\(D\))?", statement)):
        yield "double"
    if cast := re.search(r"= \(([\w ]+)\) (\S+);", statement):
        sides = cast[1], type_of(cast[2])
        if any("float" in side for side in sides) and any(map(_UNSIGNED.search, sides)):
            yield "a cast between float and an unsigned type"
