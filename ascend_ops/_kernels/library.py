"""load_kernel(): a user's Ascend C sources as functions of tensors."""

import ctypes
import numbers
import os
import re
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from .._build import chips, kernel_library
from .._build.declarations import Declaration
from .._build.host import BuildError
from .._build.kernel_library import Entry, Unit
from .._build.program import DEBUG_VARIABLE, Recipe
from .._text import counted
from .arguments import Packed, Type, parameter_types
from .targets import Target, current_target, target_of

_MOST_BLOCKS = 65535

PathLike = str | os.PathLike[str]


class _Function(NamedTuple):
    declaration: Declaration
    parameters: list[str]
    types: list[Type]
    entry: Any


class _Build:
    """A library's sources for one architecture, on the simulator or a card."""

    def __init__(self, sources: Sequence[Path], recipe: Recipe, is_simulated: bool) -> None:
        self._recipe, self._is_simulated = recipe, is_simulated
        self._units = [Unit(source, recipe, is_simulated) for source in sources]
        self.kernels = [kernel for unit in self._units for kernel in unit.outline.kernels]
        self._functions: dict[Entry, _Function] = {}

    def function(self, entry: Entry) -> _Function:
        """Plain kernels are compiled together, and each instance of a template on its own."""
        if entry not in self._functions:
            self.compile([entry] if entry.template_arguments else None)
        return self._functions[entry]

    def compile(self, entries: Sequence[Entry] | None = None) -> None:
        entries = entries or [Entry(kernel) for kernel in self.kernels if not kernel.template]
        build = (
            kernel_library.build_for_simulator
            if self._is_simulated
            else kernel_library.build_for_device
        )
        path = build(self._units, entries, self._recipe)
        try:
            library = ctypes.CDLL(str(path))
        except OSError as error:
            cause = str(error).removeprefix(f"{path}: ")
            raise BuildError(
                f"{self._units[0].source} compiles, but does not load: {cause}"
            ) from None
        for number, entry in enumerate(entries):
            self._functions[entry] = _Function(
                entry.declaration,
                entry.declaration.parameters,
                parameter_types(library[f"ascend_ops_describe_{number}"]),
                library[f"ascend_ops_launch_{number}"],
            )


class Library:
    """Sources that are compiled for each target when it first needs them."""

    def __init__(
        self,
        sources: Iterable[Path],
        include_dirs: Iterable[Path] = (),
        defines: Iterable[str] = (),
        preludes: Iterable[Path] = (),
    ) -> None:
        self.sources = [path.absolute() for path in sources]
        self._options = (
            list(defines),
            [path.absolute() for path in include_dirs],
            [path.absolute() for path in preludes],
        )
        self._builds: dict[tuple[str, bool], _Build] = {}
        self._lock = threading.Lock()

    def __deepcopy__(self, memo: object) -> "Library":
        return self  # so that a module which holds kernels can be copied

    def names(self, target: Target) -> dict[str, Declaration]:
        return {kernel.name: kernel for kernel in self._build(target).kernels}

    def compile(self, target: Target) -> None:
        self._build(target).compile()

    def entry(self, name: str, target: Target) -> Entry:
        """`name` may leave out the namespaces, and must give a template's arguments."""
        kernels = self._build(target).kernels
        plain, bracket, arguments = (part.strip() for part in name.partition("<"))
        found = [each for each in kernels if each.name == plain]
        found = found or [each for each in kernels if each.own_name == plain]
        if not found:
            raise LookupError(
                f"{', '.join(path.name for path in self.sources)} has no kernel {plain!r}; the "
                f"__global__ functions are: {', '.join(each.name for each in kernels) or 'none'}"
            )
        if found[1:]:
            listed = " and ".join(f"{each.name} ({each.place})" for each in found)
            raise LookupError(f"{plain!r} must name one kernel, got {listed}")
        if bool(found[0].template) != bool(bracket) or re.search(r"[\n;{}]", arguments):
            wanted = f'is a {found[0].template}: write lib["{plain}<...>"] with its arguments'
            rule = wanted if found[0].template else "is not a template"
            raise LookupError(f"{plain} {rule} ({found[0].place})")
        return Entry(found[0], bracket + arguments)

    def launch(
        self,
        name: str,
        blocks: int,
        arguments: Sequence[object],
        keywords: Mapping[str, object] | None = None,
        *,
        target: Target | None = None,
        pads_tensors: bool = False,
    ) -> None:
        keywords = keywords or {}
        _check_blocks(name, blocks)
        target = target or target_of(name, _leaves([arguments, keywords]))
        entry = self.entry(name, target)
        function = self._build(target).function(entry)
        packed = Packed(name, function.declaration.place, pads_tensors)
        values = _bound(name, function, arguments, keywords)
        for each in zip(function.parameters, function.types, values, strict=True):
            packed.add(*each)
        target.launch(function.entry, int(blocks), packed)

    def _build(self, target: Target) -> _Build:
        key = chips.architecture(target.soc), target.is_simulated
        with self._lock:
            if key not in self._builds:
                debug = os.environ.get(DEBUG_VARIABLE, "") not in ("", "0")
                recipe = Recipe(target.soc, *self._options, debug=debug)
                self._builds[key] = _Build(self.sources, recipe, target.is_simulated)
            return self._builds[key]


def _check_blocks(kernel: str, blocks: Any) -> None:
    rule = f"{kernel}: blocks must be an int in [1, {_MOST_BLOCKS}], got {blocks!r}"
    if not isinstance(blocks, numbers.Integral) or isinstance(blocks, bool):
        raise TypeError(rule)
    if not 1 <= int(blocks) <= _MOST_BLOCKS:
        raise ValueError(rule)


def _leaves(value: object) -> Iterable[object]:
    if not isinstance(value, Mapping | list | tuple):
        return [value]
    parts = value.values() if isinstance(value, Mapping) else value
    return [leaf for part in parts for leaf in _leaves(part)]


def _bound(
    kernel: str, function: _Function, arguments: Sequence[object], keywords: Mapping[str, object]
) -> list[object]:
    names = function.parameters
    rest = names[len(arguments) :]
    if len(arguments) <= len(names) and set(rest) == set(keywords):
        return [*arguments, *(keywords[name] for name in rest)]
    got = f"{len(arguments)}" + "".join(f" and {name}=" for name in keywords)
    raise TypeError(
        f"{kernel} takes {counted(len(names), 'argument')} ({', '.join(names)}), got {got} "
        f"({function.declaration.place})"
    )


class Kernel:
    """`kernel[blocks](*arguments)` launches it."""

    def __init__(self, library: Library, name: str) -> None:
        self._library, self._name = library, name

    def __getitem__(self, blocks: int) -> Callable[..., None]:
        return partial(self._launch, blocks)

    def _launch(self, blocks: int, /, *arguments: object, **keywords: object) -> None:
        launch = self._library.launch
        if torch.compiler.is_dynamo_compiling():
            launch = torch.compiler.disable(launch)
        launch(self._name, blocks, arguments, keywords)

    def __call__(self, *arguments: object, **keywords: object) -> None:
        raise TypeError(f"{self._name}: a launch needs its count of blocks: {self._name}[8](...)")

    def __repr__(self) -> str:
        return f"<kernel {self._name}>"


class Kernels:
    """Each `__global__` function is an attribute. `lib["ns::add<half>"]` reaches the others."""

    def __init__(self, library: Library, target: Target) -> None:
        self.__library, self.__target = library, replace(target, simulation=None)

    def __getitem__(self, name: str) -> Kernel:
        if not isinstance(name, str):
            raise TypeError(f"a kernel goes by its name, as in lib.add[8](...), got {name!r}")
        self.__library.entry(name, self.__target)
        return Kernel(self.__library, name)

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith(("__", "_Kernels__")):
            raise AttributeError(name)
        try:
            kernel = vars(self)[name] = self[name]
        except LookupError as error:
            raise AttributeError(str(error)) from None
        return kernel

    def __dir__(self) -> list[str]:
        return [kernel.own_name for kernel in self.__library.names(self.__target).values()]

    def __repr__(self) -> str:
        return f"<kernels {', '.join(self.__library.names(self.__target))}>"


def load_kernel(
    source: PathLike | Sequence[PathLike],
    *,
    include_dirs: Sequence[PathLike] = (),
    defines: Mapping[str, object] | None = None,
) -> Kernels:
    """Compiles Ascend C, or finds it in the cache, and returns its kernels.

    `lib.add_custom[blocks](x, y, z, n)` launches one: on the simulator inside `simulate()`, and on
    the card for `npu` tensors. A tensor is its address, None a null pointer and a number a scalar.
    A struct passed by value is a dict of its fields, or its bytes.

    Args:
        source: a file, or a list of files.
        include_dirs: where else to look for headers.
        defines: macros and their values. None defines one without a value.
    """
    sources = list(
        dict.fromkeys(path.absolute() for path in checked_paths("load_kernel", "source", source))
    )
    if not sources:
        raise ValueError("load_kernel: source must name at least one file, got none")
    for path in sources:
        if path.is_dir():
            raise IsADirectoryError(
                f"load_kernel: source must be a file, got the directory {path}. "
                "load_project takes an msopgen project"
            )
        if not path.exists():
            raise FileNotFoundError(
                f"load_kernel: source must be a file, and {path} does not exist"
            )
    folders = checked_paths("load_kernel", "include_dirs", include_dirs)
    library = Library(sources, folders, checked_macros("load_kernel", defines))
    target = _first_that_compiles(library)
    if not library.names(target):
        raise BuildError(f"{', '.join(map(str, sources))}: no __global__ function is defined here")
    return Kernels(library, target)


def _first_that_compiles(library: Library) -> Target:
    """So that errors show at once, though the chip may not be known until the launch."""
    current = current_target()
    targets = [current] if current else []
    if not (current and current.simulation):
        one_of_each = {arch: soc for soc, arch in reversed(chips.architectures().items())}
        targets += [
            Target(soc, torch.device("cpu"), True) for _, soc in sorted(one_of_each.items())
        ]
    errors = []
    for target in targets:
        try:
            library.compile(target)
            return target
        except BuildError as error:
            errors.append(error)
    raise errors[0]


def checked_paths(caller: str, name: str, value: Any) -> list[Path]:
    try:
        return [Path(value)] if isinstance(value, str | os.PathLike) else list(map(Path, value))
    except TypeError:
        rule = f"{name} must be a path or a list of paths"
        raise TypeError(f"{caller}: {rule}, got {value!r}") from None


def checked_macros(caller: str, defines: object) -> list[str]:
    if not isinstance(defines, Mapping | None):
        raise TypeError(f"{caller}: defines must be a dict of macros, got {defines!r}")
    macros = []
    for name, value in (defines or {}).items():
        if not re.fullmatch(r"(?!\d)\w+(\(.*\))?", str(name)) or "\n" in str(value):
            rule = "defines must give C names values of one line"
            raise ValueError(f"{caller}: {rule}, got {name!r}: {value!r}")
        if not isinstance(value, str | numbers.Real | None):
            rule = f"defines[{name!r}] must be a string, a number or None"
            raise TypeError(f"{caller}: {rule}, got {value!r}")
        text = int(value) if isinstance(value, bool) else value
        macros.append(name if value is None else f"{name}={text}")
    return macros
