"""Spoils good calls at random, and makes them through each way into an operator.

A spoilt call may still be a good one. Each function returns whether its call was refused.
"""

import inspect
import math

import torch
from torch.utils._python_dispatch import TorchDispatchMode

import ascend_ops
from ascend_ops._ops.dispatcher import as_tuple

INTEGERS = [0, -1, -2, 1, 2, 3, 9, 64, 255, 256, 4096, 65_536, 2**24]
INTEGERS += [
    sign * (2**bits + step) for bits in (31, 32, 40, 62) for step in (-1, 0) for sign in (1, -1)
]
INTEGERS += [2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.5, 2.0, 1e39, math.inf, math.nan]
OTHERS = [None, True, "", "same", "relu", 2j, 2**64, (), (1, 2, 3), [[1]], object(), torch.int32]
DTYPES = [torch.bool, torch.uint8, torch.int32, torch.int64, torch.float16, torch.bfloat16]
DTYPES += [torch.float32, torch.float64, torch.complex64, torch.float8_e5m2]
REFUSALS = (RuntimeError, TypeError, ValueError, IndexError, OverflowError, MemoryError)


def _spoil_tensor(x, rng):
    if x.dim() == 0:
        return x[None]
    dim = rng.randrange(x.dim())
    stretched = [*x.shape[:dim], rng.choice((2**40, 2**44)), *x.shape[dim + 1 :]]
    return rng.choice(
        [
            lambda: x.new_zeros(x.shape, dtype=rng.choice(DTYPES)),
            lambda: x.unsqueeze(dim),
            lambda: x.new_zeros(x.shape[:dim]),
            lambda: x.narrow(dim, 0, rng.randint(0, x.shape[dim])),
            lambda: x.transpose(0, dim),
            lambda: x[(None,) * 70],
            lambda: x.new_zeros(()).expand(stretched),
            lambda: x.new_empty(x.shape, device="meta"),
            lambda: torch.zeros(x.shape).to_sparse(),
            lambda: _without_storage(x),
        ]
    )()


def _without_storage(x):
    """As FSDP leaves a parameter between uses."""
    freed = x.new_zeros((2, *x.shape))[1]
    freed.untyped_storage().resize_(0)
    return freed


def _spoil(value, rng):
    if rng.random() < 0.15:
        return rng.choice([*OTHERS, *FLOATS, torch.ones(2)])
    if isinstance(value, torch.Tensor):
        return _spoil_tensor(value, rng)
    if isinstance(value, (tuple, list)) and value:
        place = rng.randrange(len(value))
        return [*value[:place], rng.choice(INTEGERS), *value[place + 1 :]]
    return rng.choice(FLOATS if isinstance(value, float) else INTEGERS)


def some(keys, rng):
    keys = list(keys)
    return rng.sample(keys, min(len(keys), rng.choice((1, 1, 2, 3))))


def spoilt(arguments, rng):
    return arguments | {name: _spoil(arguments[name], rng) for name in some(arguments, rng)}


def _describe(value):
    if isinstance(value, torch.Tensor):
        is_freed = not value.is_sparse and not value.untyped_storage().nbytes()
        return f"{value.dtype}{list(value.shape)} {value.layout} on {value.device}, {is_freed=}"
    return repr(value)


def _attempt(function, arguments, rng, journal):
    arguments = spoilt(arguments, rng)
    journal(f"{function}({', '.join(f'{k}={_describe(v)}' for k, v in arguments.items())})")
    try:
        if _is_good_but_slow(function, arguments):
            return False
        result = function(**arguments)
    except REFUSALS as error:
        assert str(error)
        return True
    assert all(map(torch.is_tensor, as_tuple(result)))
    return False


def _is_good_but_slow(function, arguments):
    """A large result takes its time by rights. One too large to allocate must still be refused."""
    on_meta = {
        name: torch.empty(x.shape, dtype=x.dtype, device="meta") if torch.is_tensor(x) else x
        for name, x in arguments.items()
    }
    try:
        elems = max(each.numel() for each in as_tuple(function(**on_meta)))
    except REFUSALS:
        return False
    inputs = [x.numel() for x in on_meta.values() if torch.is_tensor(x)]
    pool = arguments.get("pool", 1)
    window = math.prod(pool) if isinstance(pool, (tuple, list)) else pool**2
    return elems < 2**36 and (max([elems, *inputs]) > 2**16 or elems * window > 2**20)


def through_python(call, rng, journal):
    function = getattr(ascend_ops, call.op)
    bound = inspect.signature(function).bind(*call.args, **call.kwargs)
    bound.apply_defaults()
    return _attempt(function, dict(bound.arguments), rng, journal)


class _Overheard(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func.namespace == "ascend_ops":
            schema = func._schema.arguments
            self.op, self.arguments = func, {each.name: each.default_value for each in schema}
            self.arguments |= dict(zip(self.arguments, args, strict=False)) | (kwargs or {})
        return func(*args, **(kwargs or {}))


def through_torch_ops(call, rng, journal):
    with _Overheard() as heard:
        call.map_tensors(lambda x: x.to("meta"))()
    tensors = iter(call.tensors)
    arguments = {k: next(tensors) if torch.is_tensor(v) else v for k, v in heard.arguments.items()}
    return _attempt(heard.op, arguments, rng, journal)
