"""load_project(): the operators of an msopgen project as functions of tensors."""

import os
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from ..._build import chips
from ..._build.host import BuildError
from ..._build.program import Recipe
from ..library import Library, PathLike, checked_macros, checked_paths
from ..targets import Target, current_target, target_of
from .binding import Groups, bind, signature
from .call import Call
from .definition import Definition, Json
from .entry import Variant, build_library, row_macros
from .host import HostProgram, host_sources
from .kernel_file import kernel_file
from .launch import launch, reshaped

_MOST_BLOCKS = 65535


class _Host(NamedTuple):
    program: HostProgram
    described: Json


class _Project:
    """Builds the host's program for each architecture, and each variant of a kernel, on demand."""

    def __init__(self, root: Path, recipe: Recipe, shared: Sequence[Path] = ()) -> None:
        self.root, self._recipe, self._shared = root, recipe, shared
        self._hosts: dict[tuple[Path, ...], _Host] = {}
        self._definitions: dict[tuple[str, str], tuple[Definition, _Host]] = {}
        self._libraries: dict[tuple[Variant, str], Library] = {}
        self._lock = threading.RLock()

    def host(self, soc: str) -> _Host:
        folder = self.root / "op_host"
        sources = tuple(dict.fromkeys([*host_sources(folder, soc), *self._shared]))
        with self._lock:
            if sources not in self._hosts:
                program = HostProgram(folder, sources, self._recipe)
                self._hosts[sources] = _Host(program, program.describe(soc))
            return self._hosts[sources]

    def run(
        self, op_type: str, target: Target, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> Groups:
        definition, host = self._definition(op_type, target.soc)
        call = Call(definition, host.program, bind(definition, arguments, keywords), target)
        sizes = [x.numel() for group in call.outputs.values() for x in group]
        if sizes and not any(sizes) and not definition.launches_when_empty:
            return call.outputs
        tiling = call.tiling()
        structs = [
            struct
            for key, struct in sorted(host.described["tilings"].items())
            if re.fullmatch(rf"{re.escape(op_type)}(_\d+)?", key)
        ]
        data = _checked_data(definition.name, tiling, structs)
        names = [each.name for each in (*definition.inputs, *definition.outputs)]
        variant = Variant(
            kernel_file(self.root / "op_kernel", definition, target.soc),
            definition.kernel_name,
            (*names, *(["shape_out"] if reshaped(call.outputs) else [])),
            tuple(row_macros(definition, call.row)),
            tiling["key"],
            tiling["schedule_mode"],
        )
        with self._lock:
            if (key := (variant, chips.architecture(target.soc))) not in self._libraries:
                recipe = replace(self._recipe, soc=target.soc)
                self._libraries[key] = build_library(variant, structs, recipe)
        return launch(self._libraries[key], variant.entry_name, call, tiling, data, target)

    def _definition(self, op_type: str, soc: str) -> tuple[Definition, _Host]:
        with self._lock:
            if (op_type, soc) not in self._definitions:
                host = self.host(soc)
                if op_type not in host.described["operators"]:
                    raise RuntimeError(f"{op_type} is not defined for the {soc}")
                definition = Definition(op_type, host.described["operators"][op_type], soc)
                self._definitions[op_type, soc] = definition, host
            return self._definitions[op_type, soc]


def _checked_data(caller: str, tiling: Json, structs: Sequence[Json]) -> bytes:
    """The tiling data, with room for any of the operator's structs, as CANN's buffer has."""
    data, workspace = bytes.fromhex(tiling["data"]), sum(tiling["workspaces"])
    for is_wrong, rule, got in [
        (
            not 1 <= tiling["blocks"] <= _MOST_BLOCKS,
            f"call SetBlockDim with 1 to {_MOST_BLOCKS}",
            tiling["blocks"],
        ),
        (
            len(data) < tiling["data_bytes"],
            f"keep SetDataSize within the capacity of {len(data)} bytes",
            tiling["data_bytes"],
        ),
        (workspace >= 2**40, "ask for a workspace of less than 1 TiB", workspace),
    ]:
        if is_wrong:
            raise RuntimeError(f"{caller}: its tiling function must {rule}, got {got}")
    room = max([len(data), *(each["bytes"] for each in structs)]) if data else 0
    return data.ljust(-(-room // 8) * 8, b"\0")


class Operator:
    """Takes the inputs, then attributes as keywords. Returns an output, or a tuple of them."""

    def __init__(self, project: _Project, definition: Definition) -> None:
        self._project, self._definition = project, definition
        self.__name__ = definition.name

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        run = self._run
        if torch.compiler.is_dynamo_compiling():
            run = torch.compiler.disable(run)
        return run(arguments, keywords)

    def _run(self, arguments: Sequence[object], keywords: Mapping[str, object]) -> Any:
        bound = bind(self._definition, arguments, keywords)
        groups = [*bound.inputs.values(), *(bound.outputs or {}).values()]
        target = target_of(self.__name__, [x for group in groups for x in group])
        if not target.is_simulated:
            raise NotImplementedError(
                f"{self.__name__}: load_project runs on the simulator only. For a card, build the "
                "project with its build.sh, which uses CANN's own tiling libraries"
            )
        outputs = self._project.run(self._definition.type, target, arguments, keywords)
        results = [
            group if each.is_list else group[0] if group else None
            for each, group in outputs.items()
        ]
        return results[0] if len(results) == 1 else tuple(results)

    def __repr__(self) -> str:
        return f"<operator {signature(self._definition)}>"


class Operators:
    """Each operator is an attribute, under its name in snake case."""

    def __init__(self, operators: Sequence[Operator]) -> None:
        vars(self).update({each.__name__: each for each in operators})

    def __getattr__(self, name: str) -> Operator:
        raise AttributeError(f"the project has no operator {name!r}, only {', '.join(vars(self))}")

    def __repr__(self) -> str:
        return f"<operators {', '.join(vars(self))}>"


def load_project(
    path: PathLike,
    *,
    include_dirs: Sequence[PathLike] = (),
    defines: Mapping[str, object] | None = None,
    extra_sources: Sequence[PathLike] = (),
) -> Operators:
    """Builds an msopgen project's host side, or finds it in the cache, and returns its operators.

    Inside `simulate()`, `ops.add_custom(x, y)` runs the project's shape and type inference, its
    tiling function and its kernel. Attributes are keywords, and `out=` takes the outputs.

    Args:
        path: the folder that holds op_host/ and op_kernel/.
        include_dirs: where else to look for headers.
        defines: macros and their values, for both sides. None defines one without a value.
        extra_sources: host code outside op_host/, such as a library's operators share.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"load_project: path must be a path, got {path!r}")
    root = Path(path).absolute()
    for folder in (root, root / "op_host", root / "op_kernel"):
        if not folder.is_dir():
            hint = ". load_kernel takes a kernel's file" if root.is_file() else ""
            raise (NotADirectoryError if folder.exists() else FileNotFoundError)(
                "load_project: path must be a folder that holds op_host/ and op_kernel/, and "
                f"there is no folder {folder}{hint}"
            )
    folders = [x.absolute() for x in checked_paths("load_project", "include_dirs", include_dirs)]
    shared = [x.absolute() for x in checked_paths("load_project", "extra_sources", extra_sources)]
    if missing := [str(x) for x in shared if not x.is_file()]:
        raise FileNotFoundError(f"load_project: extra_sources must be files, got {missing[0]}")
    soc = target.soc if (target := current_target()) else chips.DEFAULT
    project = _Project(root, Recipe(soc, checked_macros("load_project", defines), folders), shared)
    described = project.host(soc).described["operators"]
    if not described:
        raise BuildError(f"{root / 'op_host'}: error: no file here adds an operator with OP_ADD")
    return Operators([Operator(project, Definition(*each)) for each in described.items()])
