"""A tiling key as a kernel's template arguments: the reverse of GET_TPL_TILING_KEY."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..._build.host import BuildError
from . import dtypes
from .marks import Mark, split

_LIST_MODE = 1  # ASCENDC_TPL_UI_LIST
_OF_A_TENSOR = 100_000_000  # and above: whichever dtype or format an input or an output has
_KERNEL_TYPES = {
    0: "AIV_ONLY",
    1: "AIC_ONLY",
    4: "MIX_AIV_1_0",
    5: "MIX_AIC_1_0",
    6: "MIX_AIC_1_1",
    7: "MIX_AIC_1_2",
}


class TemplateParameter(NamedTuple):
    kind: str  # as in ASCENDC_TPL_<kind>_DECL
    name: str
    bits: int
    values: Sequence[int]

    def allows(self, value: int) -> bool:
        is_open = self.kind != "UINT" and any(each >= _OF_A_TENSOR for each in self.values)
        return is_open or value in self.values


class Instance(NamedTuple):
    arguments: list[str]
    kernel_type: str | None


class Template:
    """What ASCENDC_TPL_ARGS_DECL declares, and the combinations that ASCENDC_TPL_SEL lists."""

    def __init__(self, declaration: Mark, selection: Mark) -> None:
        self._selection = selection
        self.parameters = [_parameter(declaration, text) for text in declaration.arguments]
        self.choices = [
            [
                _parameter(selection, text)
                for text in _call(selection, choice)[1]
                if not re.match("ASCENDC_TPL_(TILING_STRUCT|DETERMINISTIC)_SEL", text)
            ]
            for choice in selection.arguments
        ]

    def instance(self, key: int) -> Instance | None:
        """None if CANN would have built no kernel for this key."""
        values = []
        for each in self.parameters:
            key, field = divmod(key, 1 << each.bits)
            if each.kind == "UINT" and field >= len(each.values):
                return None
            values.append(each.values[field] if each.kind == "UINT" else field)
        for choice in self.choices if key == 0 else ():
            listed = [each for each in choice if each.name]
            if all(map(TemplateParameter.allows, listed, values)):
                pairs = list(zip(self.parameters, values, strict=True))
                types = [each.values[0] for each in choice if not each.name]
                types += [value for each, value in pairs if each.kind == "KERNEL_TYPE"]
                arguments = [
                    dtypes.kernel_type(value) if each.kind == "DATATYPE" else str(value)
                    for each, value in pairs
                ]
                name = f"KERNEL_TYPE_{_KERNEL_TYPES.get(types[0], types[0])}" if types else None
                return Instance(arguments, name)
        return None

    @property
    def place(self) -> str:
        return self._selection.place


def _call(mark: Mark, text: str) -> tuple[str, list[str]]:
    if not (match := re.fullmatch(r"ASCENDC_TPL_(\w+)\s*\((.*)\)", text)):
        raise BuildError(f"{mark.place}: error: expected an ASCENDC_TPL_ macro, got {text}")
    return match[1], split(match[2])


def _parameter(mark: Mark, text: str) -> TemplateParameter:
    macro, arguments = _call(mark, text)
    kind = macro.rpartition("_")[0]
    name = "" if macro == "KERNEL_TYPE_SEL" else arguments.pop(0)
    values = [mark.number(each) for each in arguments]
    bits = values.pop(0) if macro == "UINT_DECL" else 1 if kind == "BOOL" else 8
    if kind == "UINT":
        mode, *values = values
        if mode != _LIST_MODE:
            ends, singles = values[1 : 1 + 2 * values[0]], values[1 + 2 * values[0] :]
            ranges = zip(ends[::2], ends[1::2], strict=False)
            values = [*(x for first, last in ranges for x in range(first, last + 1)), *singles]
    return TemplateParameter(kind, name, bits, values)
