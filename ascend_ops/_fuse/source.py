"""For a module that cannot be traced: which submodules does its source code merely call?

Those can be fused inside. One that forward slices, indexes into or reads from cannot, as a value
between its layers may be in use.
"""

import ast
import inspect
import textwrap
from typing import Any

from torch import nn

_HARMLESS = frozenset(("parameters", "buffers", "training", "__class__"))


class _Unknown(Exception):
    pass


def merely_called(module: nn.Module) -> list[nn.Module]:
    reader = _Reader(module)
    try:
        if "forward" in vars(module):
            raise _Unknown
        reader.read("forward")
    except _Unknown:
        return []
    touched = {each for child in reader.touched for each in child.modules()}
    return [child for child in dict.fromkeys(reader.called) if touched.isdisjoint(child.modules())]


class _Reader:
    def __init__(self, module: nn.Module) -> None:
        self.called: list[nn.Module] = []
        self.touched: list[nn.Module] = []
        self._module = module
        self._seen: set[str] = set()
        self._parents: dict[ast.AST, ast.AST] = {}

    def read(self, method: str) -> None:
        """Reads every class's version of a method, as one may call another through super()."""
        if method in self._seen or method in _HARMLESS:
            return
        self._seen.add(method)
        owners = [owner for owner in type(self._module).__mro__ if method in vars(owner)]
        if owners == [nn.Module]:
            raise _Unknown  # children(), _modules and the like
        for owner in owners:
            member = vars(owner)[method]
            member = member.fget if isinstance(member, property) else member
            if owner is not nn.Module and inspect.isfunction(member):
                self._read_function(member)

    def _read_function(self, function: Any) -> None:
        try:
            tree = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        except (OSError, SyntaxError):
            raise _Unknown from None
        if not isinstance(tree, ast.FunctionDef) or not tree.args.args:
            raise _Unknown
        self._parents |= {c: node for node in ast.walk(tree) for c in ast.iter_child_nodes(node)}
        for node in _uses(tree, tree.args.args[0].arg):
            self._read_self(self._parents[node], tree)
        for node in _uses(tree, "super"):
            self._read_self(self._parents[self._parents[node]], tree)

    def _read_self(self, use: ast.AST, function: ast.AST) -> None:
        match use:
            case ast.Attribute(attr=name):
                pass
            case ast.Call(ast.Name("getattr" | "hasattr"), [_, ast.Constant(str(name)), *_]):
                pass
            case _:
                raise _Unknown
        child = self._module._modules.get(name)
        if name in ("_modules", "__dict__"):
            raise _Unknown
        if child is None:
            self.read(name)
        elif self._is_called(use):
            self.called.append(child)
        elif self._has_items_called(use, function):
            self.called += child.children()
        elif not isinstance(self._parents[use], ast.Compare):  # as in `self.pooler is not None`
            self.touched.append(child)

    def _is_called(self, node: ast.AST) -> bool:
        parent = self._parents[node]
        return isinstance(parent, ast.Call) and parent.func is node

    def _has_items_called(self, node: ast.AST, function: ast.AST) -> bool:
        """`self.layers[0](x)`, or `for layer in self.layers` with each use of `layer` a call."""
        match parent := self._parents[node]:
            case ast.Subscript(slice=index):
                return not isinstance(index, ast.Slice) and self._is_called(parent)
            case ast.For(target=ast.Name(variable)):
                return all(map(self._is_called, _uses(function, variable)))
        return False


def _uses(tree: ast.AST, variable: str) -> list[ast.Name]:
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return [name for name in names if name.id == variable and isinstance(name.ctx, ast.Load)]
