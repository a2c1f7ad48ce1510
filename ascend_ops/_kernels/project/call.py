"""One call of a project's operator, up to its launch: dtypes, outputs, and the tiling."""

import ctypes
import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from ..targets import Target
from . import dtypes
from .binding import Bound, Groups, as_tensor
from .definition import Definition, Parameter, Row
from .host import HostProgram, Question, TensorInfo

_HINT = "Pass the outputs as out=, as a caller of ACLNN does"


class Call:
    def __init__(
        self, definition: Definition, program: HostProgram, bound: Bound, target: Target
    ) -> None:
        self._definition, self._program, self._target = definition, program, target
        self._attributes = bound.attributes
        self.inputs = dict(bound.inputs)
        self.fresh: list[Parameter] = []  # the outputs that were allocated here
        given = _dtypes_of({**bound.inputs, **(bound.outputs or {})})
        rows = definition.rows_with(given)
        for parameter, value in bound.numbers.items():
            x = as_tensor(definition, parameter, value, rows)
            self.inputs[parameter] = [x.to(target.device)]
            given[parameter] = dtypes.dtype_number(x.dtype)
            rows = definition.rows_with(given)
        self.row = rows[0]
        self.outputs = self._allocated(given, rows) if bound.outputs is None else bound.outputs

    def tiling(self) -> dict[str, Any]:
        if not self._definition.tiles:
            raise RuntimeError(
                f"{self._definition.name}: op_host has no tiling function for the "
                f"{self._target.soc}: name one with AICore().SetTiling or IMPL_OP_OPTILING"
            )
        return self._ask("tile", self._infos(self.outputs))

    def _allocated(self, given: dict[Parameter, int], rows: Sequence[Row]) -> Groups:
        definition = self._definition
        if lists := [each.name for each in definition.outputs if each.is_list]:
            raise TypeError(f"{definition.name}: nothing says how long {lists[0]} is. {_HINT}")
        # An output that has an input's name is that input.
        outputs = {
            each: self.inputs[same] if (same := definition.input_named(each.name)) else []
            for each in definition.outputs
        }
        self.fresh = [each for each in outputs if not definition.input_named(each.name)]
        self.row = self._row_for_outputs({**given, **_dtypes_of(outputs)}, rows)
        for each, shape in self._shapes().items():
            dtype = dtypes.torch_dtype(self.row.dtypes[each][0])
            if dtype is None or min(shape, default=0) < 0 or math.prod(shape) >= 2**48:
                got = f"{dtypes.dtype_name(self.row.dtypes[each][0])}{list(shape)}"
                raise ValueError(f"{definition.name}: {each.name} is inferred as {got}. {_HINT}")
            outputs[each] = [torch.empty(shape, dtype=dtype, device=self._target.device)]
        return outputs

    def _row_for_outputs(self, given: dict[Parameter, int], rows: Sequence[Row]) -> Row:
        definition = self._definition
        if definition.infers_dtypes and self.fresh:
            undefined = dtypes.numbers()["DT_UNDEFINED"]
            inferred = self._ask("dtypes", self._blank_outputs(undefined))["dtypes"]
            pairs = zip(definition.outputs, inferred, strict=True)
            given = given | {
                x: dtype for x, dtype in pairs if x in self.fresh and dtype != undefined
            }
            try:
                rows = definition.rows_with(given)
            except TypeError as error:
                raise TypeError(f"{error} from its type inference. {_HINT}") from None
        for each in self.fresh:
            choices = dict.fromkeys(dtype for row in rows for dtype in row.dtypes[each])
            if len(choices) > 1:
                names = " or ".join(map(dtypes.dtype_name, choices))
                raise TypeError(f"{definition.name}: {each.name} could be {names}. {_HINT}")
        return rows[0]

    def _shapes(self) -> Mapping[Parameter, Sequence[int]]:
        definition = self._definition
        if definition.infers_shapes and self.fresh:
            shapes = self._ask("shapes", self._blank_outputs())["shapes"]
            pairs = zip(definition.outputs, shapes, strict=True)
            return {each: shape for each, shape in pairs if each in self.fresh}
        models = {each: self.inputs.get(definition.leader(each, "shape")) for each in self.fresh}
        if unknown := [each.name for each, model in models.items() if not model]:
            raise TypeError(f"{definition.name}: op_host infers no shape for {unknown[0]}. {_HINT}")
        return {each: model[0].shape for each, model in models.items() if model}

    def _blank_outputs(self, dtype: int | None = None) -> list[list[TensorInfo]]:
        row = self.row
        return [
            [TensorInfo(row.dtypes[each][0] if dtype is None else dtype, row.formats[each], ())]
            for each in self._definition.outputs
        ]

    def _infos(self, groups: Groups) -> list[list[TensorInfo]]:
        return [
            [
                TensorInfo(
                    dtypes.dtype_number(x.dtype),
                    self.row.formats[each],
                    x.shape,
                    _bytes_of(x) if each.notes.get("is_read") else None,
                )
                for x in group
            ]
            for each, group in groups.items()
        ]

    def _ask(self, step: str, outputs: list[list[TensorInfo]]) -> dict[str, Any]:
        definition = self._definition
        question = Question(
            definition.type,
            definition.name,
            self._infos(self.inputs),
            outputs,
            self._attributes,
            torch.are_deterministic_algorithms_enabled(),
        )
        described = ", ".join(
            f"{each.name}={str(x.dtype).removeprefix('torch.')}{list(x.shape)}"
            for each, group in self.inputs.items()
            for x in group[:1]
        )
        return self._program.ask(step, question, self._target.soc, described or "no inputs")


def _dtypes_of(groups: Groups) -> dict[Parameter, int]:
    return {each: dtypes.dtype_number(group[0].dtype) for each, group in groups.items() if group}


def plain(x: Tensor) -> Tensor:
    """With its values in memory, in order."""
    return x.detach().resolve_conj().resolve_neg().contiguous()


def _bytes_of(x: Tensor) -> bytes:
    x = plain(x).cpu()
    return ctypes.string_at(x.data_ptr(), x.nbytes)
