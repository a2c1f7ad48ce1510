"""Traces the ways through a module's forward, to find its blocks. No trace is ever run.

It traces in training and eval mode, with and without gradients, with none, each and all of the
optional arguments, and down both sides of each branch on a tensor, up to 32 paths. A module is
untraceable if torch.fx fails on it, or if its forward calls `isinstance` on a value or takes
`*args` or `**kwargs`. `fuse` then goes on with its submodules.
"""

import contextlib
import dis
import functools
import gc
import inspect
import itertools
import re
import sys
import weakref
from collections.abc import Iterator
from traceback import walk_stack, walk_tb
from types import CodeType, FrameType
from typing import Any

import torch
import torch.nn.functional as F
from torch import fx, nn
from torch.fx.proxy import TraceError

from .. import _compat
from .blocks import Caller, Step
from .modules import duplicate
from .scope import CLOSED, site_of

_MAX_PATHS, _CHECKPOINT = 32, "torch.utils.checkpoint"
_TESTED = "passes to code that tests its type"
_LIBRARIES = sys.stdlib_module_names | {"torch", "ascend_ops"}


def trace(root: nn.Module) -> Iterator[fx.Graph]:
    """A graph for each mode, with and without optional arguments, and down each branch."""
    if isinstance(root, torch.jit.ScriptModule) or "forward" in vars(root):
        raise TraceError("it is compiled, or its forward was replaced")
    if type(root).forward is nn.Module.forward:
        return
    parameters = inspect.signature(root.forward).parameters.values()
    if any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in parameters):
        raise TraceError("its forward takes *args or **kwargs")
    # `mask is None` is false for a proxy, so the defaults must be traced as well.
    optional = {each.name: each.default for each in parameters if each.default is not each.empty}
    for defaults in [optional, {}] if optional else [{}]:
        yield from _paths(root, defaults)
    for name, default in optional.items():  # each alone, which forward need not accept
        rest = {other: value for other, value in optional.items() if other != name}
        if defaults := rest | {name: not default} if type(default) is bool else rest:
            with contextlib.suppress(TraceError):
                yield from _paths(root, defaults)


def _paths(root: nn.Module, defaults: dict[str, Any]) -> Iterator[fx.Graph]:
    # Under each grad mode, so that a context that sets either one shows.
    for training, grad in itertools.product((False, True), repeat=2):
        paths: list[list[bool]] = [[]]
        for forced in paths:
            tracer = _Tracer(root, list(forced), defaults, training)
            with torch.set_grad_enabled(grad):
                graphs = tracer.run(duplicate(root, hollow=True))
            yield from graphs
            paths += [[*tracer.taken[:at], True] for at in range(len(forced), len(tracer.taken))]
            if len(paths) > _MAX_PATHS:
                raise TraceError(f"its forward has more than {_MAX_PATHS} branches")


class _Proxy(fx.Proxy):
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # isinstance() looks here after a mismatch, and singledispatch always. A tensor might match.
        caller = sys._getframe(1)
        if "isinstance" in caller.f_code.co_names or "dispatch" in caller.f_code.co_freevars:
            if _is_models_code(caller):
                raise TraceError("it tests the type of a value")
            if not _module_of(caller).startswith(("torch.fx.", "torch.nn.parameter", "ascend_ops")):
                self.node.meta["exposed"] = _TESTED
        return type(self)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in ("node", "tracer"):
            self.tracer.create_proxy("call_function", setattr, (self, name, value), {})
        super().__setattr__(name, value)


class _Tracer(fx.Tracer):
    """Traces one path. At its first branches it decides as in `taken`, and then for False.

    A node's meta has its "callers", the "train" flag and other "modes" it ran in, and how its value
    is "exposed". A convolution's has its "keys" by caller.
    """

    proxy_buffer_attributes = True

    def __init__(self, model: nn.Module, taken: list[bool], defaults: Any, training: bool) -> None:
        super().__init__()
        self._model, self.taken, self._defaults, self._training = model, taken, defaults, training
        self._branches, self._proxies = 0, weakref.WeakValueDictionary[int, fx.Proxy]()

    def run(self, scratch: nn.Module) -> list[fx.Graph]:
        for module in scratch.modules():
            module.training = self._training
        self._handling, debugger = sys.exc_info()[1], sys.gettrace()
        try:
            with torch.random.fork_rng([]):
                self._callers = [Caller("", _modes())]
                sys.settrace(self._on_python_call)
                graph = self.trace(scratch)
        except Exception as error:
            if self._is_input_check(error):
                return []
            raise TraceError(re.split(r"\n|\. ", str(error))[0] or type(error).__name__) from None
        finally:
            sys.settrace(debugger)
        for generation in (1, 2):  # a full collection is slow, and seldom needed
            if any(Step.of(each.node, self._model) for each in self._proxies.values()):
                gc.collect(generation)
        for proxy in self._proxies.values():
            proxy.node.meta["exposed"] = "stores"
        return [graph]

    def _is_input_check(self, error: Exception) -> bool:
        """Whether the model's own `raise` or `assert` made it, behind a branch."""
        *_, (frame, _) = walk_tb(error.__traceback__)
        is_own = _is_models_code(frame) and error.__context__ is self._handling
        instruction = dis.opname[frame.f_code.co_code[frame.f_lasti]]
        return bool(self._branches) and is_own and instruction == "RAISE_VARARGS"

    def _on_python_call(self, frame: FrameType, *_: Any) -> None:
        if _is_models_code(frame):
            self._callers[-1].reads_types |= _reads_types(frame.f_code)
            self._callers[-1].names.update(frame.f_code.co_names)

    def create_args_for_root(self, *args: Any, **kwargs: Any) -> Any:
        function, (root, *values) = super().create_args_for_root(*args, **kwargs)
        return function, [root, *(self._defaults.get(each.node.target, each) for each in values)]

    def proxy(self, node: fx.Node) -> fx.Proxy:
        return self._proxies.setdefault(id(node), _Proxy(node, self))

    def create_node(self, *args: Any, **kwargs: Any) -> fx.Node:
        node = super().create_node(*args, **kwargs)
        node.meta.update(callers=[*self._callers], train=self._training, modes=_modes(), keys={})
        module = self._model.get_submodule(str(node.target)) if node.op == "call_module" else None
        if node.target is F.conv2d or isinstance(module, nn.Conv2d):
            frames = (frame for frame, _ in walk_stack(sys._getframe()) if _is_models_code(frame))
            site = module or site_of(next(frames))
            for caller in self._callers:
                node.meta["keys"][caller.name] = site, caller.passed[site]
                caller.passed[site] += 1
        return node

    def to_bool(self, obj: fx.Proxy) -> bool:
        if (place := self._branches) == _MAX_PATHS:
            raise TraceError("it loops on a condition that depends on the input")
        self._branches += 1
        self.taken += [False] * (place == len(self.taken))
        return self.taken[place]

    def call_module(self, m: nn.Module, forward: Any, args: Any, kwargs: Any) -> Any:
        try:
            name = self.path_of_module(m)
        except NameError:
            return m.forward(*args, **kwargs)  # made on the fly, like a slice of a Sequential
        is_closed = isinstance(m, (*CLOSED, torch.jit.ScriptModule)) or "forward" in vars(m)
        if not (is_closed or _compat.have_hooks([m]) or self.is_leaf_module(m, name)):
            count = len(self.graph.nodes)
            self._callers.append(Caller(name, _modes()))
            try:
                leaves = _compat.tree_leaves(result := forward(*args, **kwargs))
                self._callers[-1].returned = [x.node for x in leaves if type(x) is _Proxy]
                return result
            except Exception as error:
                if self._is_input_check(error):
                    raise
                for node in reversed(list(self.graph.nodes)[count:]):  # it stays closed
                    if node.op != "get_attr":
                        self.graph.erase_node(node)
            finally:
                for each in (*args, *kwargs.values()) if self._callers.pop().reads_types else ():
                    if type(each) is _Proxy:
                        each.node.meta["exposed"] = _TESTED
        return self.create_proxy("call_module", name, args, kwargs)


def _modes() -> tuple[Any, ...]:
    # An autocast context for an absent device, or one that disables it, shows only in the depth.
    depth = torch.autocast_increment_nesting()
    torch.autocast_decrement_nesting()
    # A checkpoint computes its part again in backward, outside the call of the block's owner.
    checkpoints = [_module_of(f) for f, _ in walk_stack(sys._getframe())].count(_CHECKPOINT)
    return torch.is_grad_enabled(), torch.is_inference_mode_enabled(), depth, checkpoints


@functools.lru_cache(maxsize=256)
def _reads_types(code: CodeType) -> bool:
    return "__class__" in code.co_names or any(
        each.opname == "MATCH_CLASS" or (each.opname, each.argval) == ("LOAD_GLOBAL", "type")
        for each in dis.get_instructions(code)
    )


def _is_models_code(frame: FrameType) -> bool:
    return _module_of(frame).partition(".")[0] not in _LIBRARIES


def _module_of(frame: FrameType) -> str:
    return frame.f_globals.get("__name__", "")
