"""A convolution that is not computed until it is known what becomes of its result.

A block's convolution returns a placeholder, which the following layers pass along and the last one
turns into one call of the operator. Any other use computes what the original layers would. That
costs a block some tens of microseconds, which straight.py spares most owners.

In float16 and under autocast, folded weights could underflow or overflow. There only the sign of
BatchNorm's scale goes into them, and BatchNorm and the activation run on the pooled result.
"""

import functools
import warnings
import weakref
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import _compat
from .._ops.conv2d_maxpool import fused_conv2d_maxpool
from . import layers


class Plan(NamedTuple):
    """What tracing found out about a block."""

    name: str
    activation_follows: bool  # it comes after the pool
    interleaved: bool  # other code runs between its steps, and might write to their operands
    options: dict[str, Any]  # the operator's, that no layer decides


class Run:
    """One run of a block. `made` collects weak references to its results; None under Dynamo."""

    __slots__ = ("_conditions", "_watched", "conv", "made", "plan")

    def __init__(self, plan: Plan, conv: tuple[Any, ...], made: Any) -> None:
        """`conv` has the arguments of F.conv2d."""
        self.plan, self.made = plan, made
        self.conv, self._watched = (_cloned(conv), ()) if plan.interleaved else (conv, conv[:2])
        self._conditions = made is not None and _compat.conditions(self._watched)

    def compute(self, norm: Any, slope: float | None, pool: Any) -> Tensor:
        watching = self._conditions and not torch.compiler.is_dynamo_compiling()
        if watching and self._conditions != _compat.conditions(self._watched):
            raise RuntimeError(
                f"ascend_ops.fuse: the input, the weight, or the grad or autocast mode changed "
                f"inside the fused block {self.plan.name}. Set the model's flags before fusing it"
            )
        return compute(self.conv, norm, slope, pool, self.plan.options)


class Deferred:
    """Stands for the result of a convolution, and of the steps after it.

    The block's last step turns it into one call of the operator. Any other use computes what the
    model's own layers would have, so a result does not depend on `forward` running as traced.
    """

    __slots__ = ("__weakref__", "_passed_on", "_steps", "_value", "run")

    def __init__(self, run: Run, steps: tuple[Any, Any, Any] = (None, None, None)) -> None:
        """`steps` are BatchNorm's statistics, the activation's slope, and the pool's window."""
        self.run, self._steps, self._passed_on = run, steps, False
        self._value: Tensor | None = None
        if run.made is not None:
            run.made.append(weakref.ref(self))

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if args and type(args[0]) is Deferred and args[0]._value is None and func in _STEPS:
            result = _STEPS[func](*args, **kwargs)
            if result is not None:
                args[0]._passed_on |= result is not args[0]
                return result
        return func(*computed(args), **computed(kwargs))

    # Each step has the parameters of torch's function, and returns None if it cannot join.

    def _norm(
        self,
        running_mean: Any,
        running_var: Any,
        weight: Any = None,
        bias: Any = None,
        training: bool = False,
        momentum: Any = None,
        eps: float = 1e-5,
    ) -> Any:
        if training or self._steps != (None, None, None) or self.dim() != 4:
            return None
        norm = running_mean, running_var, weight, bias, eps
        return Deferred(
            self.run, (_cloned(norm) if self.run.plan.interleaved else norm, None, None)
        )

    def _activate(self, negative_slope: Any = 0.01, inplace: bool = False) -> Any:
        norm, slope, pool = self._steps
        if slope is not None or (pool and negative_slope is not RELU and not negative_slope > 0):
            return None
        if inplace:
            self._steps = norm, negative_slope, pool
            return self.tensor() if pool else self
        steps = norm, negative_slope, pool
        return self.run.compute(*steps) if pool else Deferred(self.run, steps)

    def _pool(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        ceil_mode: Any = False,
        return_indices: bool = False,
    ) -> Any:
        norm, slope, pool = self._steps
        if pool or layers.pool_obstacle(return_indices, dilation):
            return None
        steps = norm, slope, (kernel_size, stride, padding, bool(ceil_mode))
        if slope is None and self.run.plan.activation_follows:
            return Deferred(self.run, steps)
        return self.run.compute(*steps)

    def tensor(self) -> Tensor:
        if self._value is None:
            self._value = self.run.compute(*self._steps)
            if self._passed_on and self._value.requires_grad and self.run.made is not None:
                warnings.warn(
                    f"ascend_ops.fuse: forward took a value from inside the fused block "
                    f"{self.run.plan.name}. Its .grad and its hooks will miss the gradient of the "
                    f"block's result. Set the model's flags before fusing it",
                    stacklevel=2,
                )
        return self._value

    def dim(self) -> int:
        return (self.run.conv[0] if self._value is None else self._value).dim()

    def size(self, dim: Any = None) -> Any:
        if dim == 1 and self._value is None and self.dim() == 4:  # as SyncBatchNorm asks
            return self.run.conv[1].size(0)
        return self.tensor().size() if dim is None else self.tensor().size(dim)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in layers.METHODS:
            return functools.partial(layers.METHODS[name], self)
        return getattr(self.tensor(), name)


RELU = "relu"  # in place of a slope
_STEPS: dict[Any, Any] = {
    F.batch_norm: Deferred._norm,
    F.relu: lambda x, inplace=False: x._activate(RELU, inplace),
    torch.relu: lambda x: x._activate(RELU),
    torch.relu_: lambda x: x._activate(RELU, True),
    F.leaky_relu: Deferred._activate,
    F.leaky_relu_: functools.partial(Deferred._activate, inplace=True),
    F.max_pool2d: Deferred._pool,
    torch.max_pool2d: Deferred._pool,
}


def _delegate(name: str) -> Any:
    return lambda self, *args: getattr(self.tensor(), name)(*computed(args))


_BINARY = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul")
_OTHERS = "neg pos abs lt le gt ge eq ne bool float len iter repr getitem setitem"
for _name in (*_OTHERS.split(), *(side + name for name in _BINARY for side in ("", "r", "i"))):
    if hasattr(Tensor, f"__{_name}__"):
        setattr(Deferred, f"__{_name}__", _delegate(f"__{_name}__"))


def computed(values: Any) -> Any:
    """`values`, with a tensor for each deferred result in its lists, tuples and dicts."""
    return _compat.tree_map(lambda each: each.tensor() if type(each) is Deferred else each, values)


def _cloned(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(x.clone() if isinstance(x, Tensor) else x for x in values)


def compute(conv: Any, norm: Any, slope: Any, pool: Any, options: dict[str, Any]) -> Tensor:
    x, weight, bias, stride, padding, dilation, groups = conv
    # Folded weights may not fit float16. With only gamma's sign in them, BatchNorm is increasing,
    # so it can follow the maximum, and so can an activation that is.
    norm_last = norm and (weight.dtype == torch.float16 or _compat.any_autocast())
    is_leaky = slope is not None and slope is not RELU
    if not pool or (norm_last and is_leaky and slope < 0):
        y = _finished(F.conv2d(*conv), norm, slope)
        return F.max_pool2d(y, pool[0], pool[1], pool[2], ceil_mode=pool[3]) if pool else y
    if norm and not norm_last:
        weight, bias = layers.fold_batch_norm(weight, bias, norm)
    elif norm and (gamma := norm[2]) is not None:
        sign = torch.ones_like(gamma).masked_fill(gamma < 0, -1)
        weight = weight * sign.to(weight.dtype).reshape(-1, 1, 1, 1)
        bias = None if bias is None else bias * sign.to(bias.dtype)
        norm = norm[0] * sign, norm[1], gamma * sign, *norm[3:]
    y = fused_conv2d_maxpool(
        x,
        weight,
        bias,
        pool[0],
        stride=stride,
        padding=padding,
        dilation=dilation,
        groups=groups,
        pool_stride=pool[1],
        pool_padding=pool[2],
        ceil_mode=pool[3],
        activation=None if norm_last else "leaky_relu" if is_leaky else slope,
        negative_slope=slope if is_leaky else 0.01,
        **options,
    )
    return _finished(y, norm, slope) if norm_last else y


def _finished(y: Tensor, norm: Any, slope: Any) -> Tensor:
    y = F.batch_norm(y, **dict(zip(layers.STATISTICS, norm, strict=True))) if norm else y
    return y if slope is None else F.relu(y) if slope is RELU else F.leaky_relu(y, slope)
