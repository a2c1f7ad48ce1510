"""Matches a call's arguments to an operator's inputs, outputs and attributes."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..._text import counted
from . import attributes, dtypes
from .definition import Definition, Parameter, Row

MOST_DIMENSIONS = 25  # gert::Shape::kMaxDimNum

# Each parameter's tensors: none for an optional one that is left out, and several for a list.
Groups = dict[Parameter, list[Tensor]]


class Bound(NamedTuple):
    inputs: Groups
    outputs: Groups | None  # as given by `out`
    attributes: list[bytes]
    numbers: dict[Parameter, Any]  # inputs that came as Python numbers, and wait for a dtype


def signature(definition: Definition) -> str:
    names = [each.name + "=None" * each.is_optional for each in definition.inputs] + ["*"]
    for each in definition.attributes:
        names.append(each.name + f"={attributes.default_of(each)!r}" * (not each.is_required))
    return f"{definition.name}({', '.join([*names, 'out=None'])})"


def bind(
    definition: Definition, arguments: Sequence[object], keywords: Mapping[str, object]
) -> Bound:
    def wrong(what: str) -> TypeError:
        return TypeError(f"{definition.name} {what}: it is {signature(definition)}")

    names = [each.name for each in definition.inputs]
    if len(arguments) > len(names):
        raise wrong(f"takes {counted(len(names), 'input')}, got {len(arguments)}")
    given = dict(zip(names, arguments, strict=False))
    for name in keywords:
        if name in given:
            raise wrong(f"got {name} twice")
        if name not in (*names, *(each.name for each in definition.attributes), "out"):
            raise wrong(f"has no argument {name!r}")
    given |= keywords
    needed = [each.name for each in definition.inputs if not each.is_optional]
    needed += [each.name for each in definition.attributes if each.is_required]
    if missing := [name for name in needed if name not in given]:
        raise wrong(f"needs {' and '.join(missing)}")

    values = {each: given.get(each.name) for each in definition.inputs}
    numbers = {
        each: value
        for each, value in values.items()
        if each.takes_numbers and isinstance(value, int | float | list | tuple)
    }
    inputs = {
        each: [] if each in numbers else _group(definition.name, each, value)
        for each, value in values.items()
    }
    encoded = [
        attributes.encoded(definition.name, x, given.get(x.name, attributes.default_of(x)))
        for x in definition.attributes
    ]
    out = None if "out" in names else given.get("out")
    return Bound(inputs, None if out is None else _outputs(definition, out), encoded, numbers)


def _outputs(definition: Definition, out: Any) -> Groups:
    outputs = definition.outputs
    is_wrapped = isinstance(out, tuple) and len(out) == 1 and not outputs[0].is_list
    values = out if len(outputs) != 1 or is_wrapped else [out]
    if not isinstance(values, list | tuple) or len(values) != len(outputs):
        rule = f"a tuple of ({', '.join(each.name for each in outputs)})"
        raise TypeError(f"{definition.name}: out must be {rule}, got {_brief(out)}")
    return {x: _group(definition.name, x, value) for x, value in zip(outputs, values, strict=True)}


def _group(caller: str, parameter: Parameter, value: Any) -> list[Tensor]:
    if value is None and parameter.is_optional:
        return []
    group = value if parameter.is_list else [value]
    if not (isinstance(group, list | tuple) and all(isinstance(x, Tensor) for x in group)):
        rule = "a list of tensors" if parameter.is_list else "a tensor"
        raise TypeError(f"{caller}: {parameter.name} must be {rule}, got {_brief(value)}")
    for x in group:
        if x.layout != torch.strided or x.is_nested or x.is_quantized:
            raise TypeError(f"{caller}: {parameter.name} must be plain and dense, got {x.type()}")
        if x.dtype != group[0].dtype:
            got = f"{group[0].dtype} and {x.dtype}"
            raise TypeError(f"{caller}: {parameter.name} must hold one dtype, got {got}")
        if dtypes.torch_dtype(dtypes.dtype_number(x.dtype)) is None:
            raise TypeError(f"{caller}: {parameter.name} is {x.dtype}, which is unsupported")
        if x.dim() > MOST_DIMENSIONS:
            rule = f"at most {MOST_DIMENSIONS} dimensions"
            raise ValueError(f"{caller}: {parameter.name} must have {rule}, got {x.dim()}")
    return list(group)


def as_tensor(
    definition: Definition, parameter: Parameter, value: Any, rows: Sequence[Row]
) -> Tensor:
    """Numbers for an input that the definition marks Scalar, ScalarList or ValueDepend."""
    allowed = [dtypes.torch_dtype(x) for row in rows for x in row.dtypes[parameter]]
    wanted = parameter.notes.get("to")
    if model := definition.input_named(wanted):
        wanted = rows[0].dtypes[model][0]
    try:
        natural = torch.tensor(value, device="cpu").dtype
        for dtype in (wanted is not None and dtypes.torch_dtype(wanted), natural, *allowed):
            if isinstance(dtype, torch.dtype) and dtype in allowed:
                x = torch.tensor(value, dtype=dtype, device="cpu")
                if x.is_floating_point() or x.tolist() in (value, [*value] if x.dim() else None):
                    return x
    except (RuntimeError, TypeError, ValueError, OverflowError):
        pass
    names = dict.fromkeys(dtypes.dtype_name(x) for row in rows for x in row.dtypes[parameter])
    rule = f"a tensor, or numbers that fit {' or '.join(names)}"
    raise TypeError(f"{definition.name}: {parameter.name} must be {rule}, got {_brief(value)}")


def _brief(value: object) -> str:
    return "a tensor" if isinstance(value, Tensor) else reprlib.repr(value)
