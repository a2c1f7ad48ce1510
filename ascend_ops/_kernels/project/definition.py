"""An operator as its OpDef describes it. csrc/sim/host/definitions.cpp writes what this reads."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..._build import chips
from . import dtypes

_OPTIONAL, _DYNAMIC = 1, 3  # ops::Option
# How a chip's name begins, and what AddConfig calls such chips.
_CONFIGS = {
    "Ascend910B": ["ascend910b"],
    "Ascend910_93": ["ascend910_93"],
    "Ascend950": ["ascend950", "ascend910_95"],
    "Ascend350": ["ascend350"],
}

Json = Mapping[str, Any]


def snake_case(op_type: str) -> str:
    """As CANN names a kernel: AddRMSNorm is add_rms_norm, and Conv2D is conv2_d."""
    return re.sub(r"(?<=[^A-Z_])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", op_type).lower()


@dataclass(frozen=True, eq=False)
class Parameter:
    """An input or an output."""

    name: str
    notes: Json

    @property
    def is_optional(self) -> bool:
        return bool(self.notes.get("kind") == _OPTIONAL)

    @property
    def is_list(self) -> bool:
        return bool(self.notes.get("kind") == _DYNAMIC)

    @property
    def takes_numbers(self) -> bool:
        return bool(self.notes.get("is_scalar") or self.notes.get("is_read"))


class Attribute(NamedTuple):
    name: str
    type: str  # as OpAttrDef's methods are named
    is_required: bool
    default: Any


class Row(NamedTuple):
    """One combination that the definition allows. A parameter may have a choice of dtypes in it."""

    number: int
    dtypes: dict[Parameter, list[int]]
    formats: dict[Parameter, int]

    @property
    def is_plain(self) -> bool:
        return set(self.formats.values()) <= set(dtypes.plain_formats())


class Definition:
    """An operator on one kind of chip."""

    def __init__(self, op_type: str, described: Json, soc: str | None = None) -> None:
        self.type, self.name = op_type, snake_case(op_type)
        config = _config(op_type, described["configs"], soc) if soc else {}
        self.inputs = _parameters(described, config, "inputs", "is_read", "inputs_read")
        self.outputs = _parameters(described, config, "outputs", "is_reshaped", "outputs_reshaped")
        self.attributes = [
            Attribute(name, each["type"], each.get("kind") != _OPTIONAL, each.get("default"))
            for name, each in described["attributes"].items()
            if "type" in each
        ]
        self.kernel_file: str = config.get("opFile.value", self.name)
        self.kernel_name: str = config.get("opInterface.value", self.name)
        self.infers_shapes = bool(described["infers_shapes"])
        self.infers_dtypes = bool(described["infers_dtypes"])
        self.tiles = bool(described["tiles"])
        self.launches_when_empty = bool(described["launches_when_empty"])
        self.rows = list(self._rows()) if soc else []

    def input_named(self, name: object) -> Parameter | None:
        return next((each for each in self.inputs if each.name == name), None)

    def leader(self, parameter: Parameter, aspect: str) -> Parameter:
        """The input whose dtype, format or shape a parameter follows, or else itself."""
        for _ in self.inputs:
            parameter = self.input_named(parameter.notes.get(f"{aspect}_of")) or parameter
        return parameter

    def _rows(self) -> Iterator[Row]:
        parameters = [*self.inputs, *self.outputs]
        lengths = {
            f"{each.name} has {len(each.notes[key])} {key}": len(each.notes[key])
            for each in parameters
            for key in ("dtypes", "formats")
            if len(each.notes.get(key, ())) > 1
        }
        if len(set(lengths.values())) > 1:
            rule = "the lists of dtypes and formats in an OpDef must be equally long"
            raise ValueError(f"{self.type}: {rule}, but {', '.join(lengths)}")
        for number in range(max(lengths.values(), default=1)):
            row = Row(number, {}, {})
            for each in parameters:
                row.dtypes[each] = _choices(self.leader(each, "dtype"), "dtypes", number)
                if not row.dtypes[each]:
                    raise ValueError(f"{self.type}: the OpDef gives {each.name} no DataType")
                formats = _choices(self.leader(each, "format"), "formats", number)
                plain = [x for x in dtypes.plain_formats() if x in formats or not formats]
                row.formats[each] = (plain or formats)[0]
            yield row

    def rows_with(self, given: Mapping[Parameter, int]) -> list[Row]:
        """The rows that allow these dtypes, narrowed to them. It raises if there is none."""
        rows = [row for row in self.rows if row.is_plain]
        if not rows:
            formats = sorted({dtypes.format_name(x) for x in self.rows[0].formats.values()})
            raise NotImplementedError(
                f"{self.name}: only plain formats such as ND are supported, and its definition "
                f"asks for {' and '.join(formats)}"
            )
        settled: list[str] = []
        for parameter, dtype in given.items():
            allowed = dict.fromkeys(x for row in rows for x in row.dtypes[parameter])
            if dtype not in allowed:
                rule = " or ".join(map(dtypes.dtype_name, allowed))
                rule += f" when {' and '.join(settled)}" if settled else ""
                got = dtypes.dtype_name(dtype)
                raise TypeError(f"{self.name}: {parameter.name} must be {rule}, got {got}")
            leader = self.leader(parameter, "dtype")
            same = {x: [dtype] for x in rows[0].dtypes if self.leader(x, "dtype") is leader}
            rows = [
                row._replace(dtypes=row.dtypes | same)
                for row in rows
                if dtype in row.dtypes[parameter]
            ]
            settled.append(f"{parameter.name} is {dtypes.dtype_name(dtype)}")
        return rows


def config_names(soc: str) -> Sequence[str]:
    """What AddConfig and CANN's CMake rules may call a chip."""
    return next(names for start, names in _CONFIGS.items() if chips.resolve(soc).startswith(start))


def _config(op_type: str, configs: Json, soc: str) -> Json:
    chip, names = chips.resolve(soc), config_names(soc)
    for name in names:
        if name in configs:
            return dict(configs[name])
    raise RuntimeError(
        f'{op_type} is not defined for the {chip}: its OpDef lacks AddConfig("{names[0]}"), and '
        f"has {', '.join(configs) or 'no other'}"
    )


def _parameters(
    described: Json, config: Json, side: str, flag: str, flagged: str
) -> list[Parameter]:
    """A chip's configuration may restate a parameter, and IMPL_OP may set a flag by its index."""
    parameters = []
    for index, (name, notes) in enumerate(described[side].items()):
        restated = config.get(side, {}).get(name, {})
        for key in ("dtypes", "formats"):
            if restated.keys() & {key, f"any_{key}"}:
                notes = {k: v for k, v in notes.items() if k not in (key, f"any_{key}")}
        flags = {flag: True} if index in described[flagged] else {}
        parameters.append(Parameter(name, {**notes, **restated, **flags}))
    return parameters


def _choices(parameter: Parameter, key: str, row: int) -> list[int]:
    fixed: Sequence[int] = parameter.notes.get(key, ())
    return [fixed[row % len(fixed)]] if fixed else list(parameter.notes.get(f"any_{key}", ()))
