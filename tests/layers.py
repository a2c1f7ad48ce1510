"""Random calls of the layers that chains are made of, each with its result in float64."""

import math
import random

import torch
import torch.nn.functional as F

from ascend_ops._backends.chain import Chain, Step, View
from ascend_ops._graph.packing import pack_convolution, pack_linear, pack_transposed

ACTIVATIONS = [
    None,
    *["relu", "leaky_relu", "relu6", "silu", "gelu", "hardswish", "sigmoid", "hardsigmoid"],
]
CHANNELS = [1, 3, 8, 16, 24, 40, 48, 64, 72, 144, 272]
NO_POOL = {"pool": (1, 1), "pool_stride": (1, 1), "pool_padding": (0, 0), "ceil_mode": False}
SENTINEL = 77.0


def view(slot, x):
    return View(slot, 0, x.dtype, tuple(x.shape), x.stride())


class LayerCall:
    """`exact` is the right result, and `scale` the size of the terms that each output sums.

    With `native`, a `cpu.Chains`, it runs on the CPU's kernels.
    """

    def __init__(self, seed, native=None):
        self.native = native
        self.random = random.Random(seed)
        self.generator = torch.Generator().manual_seed(seed)
        pick = self.random.choice
        self.dtype = pick([torch.float16, torch.float16, torch.bfloat16, torch.float32])
        last = "narrow_groups" if native else "linear_layer"
        self.name = pick(["conv_layer"] * 3 + ["channel_layer"] * 3 + ["average_layer", last])
        sides = [pick([1, 2, 5, 7, 12, 19, 30]) for _ in range(2)]
        self.x = self.tensor((pick([1, 1, 2, 5]), pick(CHANNELS), *sides))
        self.arguments = {"x": self.x}
        self.is_upsampled = False
        getattr(self, self.name)()

    def __repr__(self):
        shown = {
            name: (tuple(value.shape), value.stride()) if torch.is_tensor(value) else value
            for name, value in self.arguments.items()
        }
        return f"{self.name} in {self.dtype}: {shown}"

    def values(self, shape, dtype=None):
        return torch.randn(shape, generator=self.generator).to(dtype or self.dtype)

    def tensor(self, shape):
        """Planar, channels-last, or a part of a larger channels-last tensor."""
        n, c, h, w = shape
        kind = self.random.choice(["planar", "last", "last", "channels", "crop"])
        if kind == "planar":
            return self.values(shape)
        more_channels, more_pixels = 11 * (kind == "channels"), kind == "crop"
        whole = self.values((n, h + more_pixels, w + more_pixels, c + more_channels))
        return whole.permute(0, 3, 1, 2)[:, more_channels:, :h, :w]

    def window(self, filters):
        """Options under which a filter of one of these sizes fits x, and that size."""
        pick = self.random.choice
        size, dilation, padding = [], [], []
        for side in self.x.shape[2:]:
            size.append(pick(filters))
            dilation.append(pick([1, 1, 1, 2]))
            reach = (size[-1] - 1) * dilation[-1]
            before, after = pick([(reach // 2,) * 2] * 4 + [(0, 0), (0, 1), (reach + 1, 0)])
            padding += [before, max(after, reach + 1 - side - before)]
        stride = pick([(1, 1), (1, 1), (2, 2), (1, 3), (3, 2)])
        self.arguments |= {"stride": stride, "padding": tuple(padding), "dilation": tuple(dilation)}
        return size

    def convolve(self, x, weight, groups):
        top, bottom, left, right = self.arguments["padding"]
        options = {name: self.arguments[name] for name in ("stride", "dilation")}
        x, weight = F.pad(x.double(), (left, right, top, bottom)), weight.double()
        return [F.conv2d(f(x), f(weight), groups=groups, **options) for f in (torch.clone, abs)]

    def pool(self, sides):
        pick = self.random.choice
        size, stride, padding = pick([(2, 2, 0), (3, 2, 1), (3, 2, 0), (3, 1, 1), (5, 1, 2)])
        if min(sides) + 2 * padding < size:
            return NO_POOL
        pairs = {"pool": size, "pool_stride": stride, "pool_padding": padding}
        return {name: (v, v) for name, v in pairs.items()} | {"ceil_mode": pick([False, True])}

    def maybe_scaled(self, sums, scale):
        if self.random.random() < 0.6:
            return sums, scale
        factors, shifts = (self.values((sums.shape[1], 1, 1), torch.float32) for _ in range(2))
        self.arguments |= {"scale": factors.flatten(), "shift": shifts.flatten()}
        return sums * factors + shifts, scale * factors.abs() + shifts.abs()

    def finish(self, sums, scale, bias):
        pick = self.random.choice
        ending = pick(["residual", "pool", None])
        activation = pick([None, "relu", pick(ACTIVATIONS), pick(ACTIVATIONS)])
        residual = self.tensor(sums.shape) if ending == "residual" else None
        pool = self.pool(sums.shape[2:]) if ending == "pool" else NO_POOL
        self.arguments |= {"residual": residual, "activation": activation, **pool}
        self.arguments["negative_slope"] = 0.01
        if bias is not None:
            sums, scale = (sums + bias[:, None, None], scale + bias[:, None, None].abs())
        sums, scale = self.maybe_scaled(sums, scale)
        if residual is not None:
            sums, scale = sums + residual, scale + residual.abs()
        sums = getattr(F, activation)(sums) if activation else sums
        window = (pool["pool"], pool["pool_stride"], pool["pool_padding"], 1, pool["ceil_mode"])
        self.exact, self.scale = F.max_pool2d(sums, *window), F.max_pool2d(scale + 1, *window)

    def conv_layer(self):
        pick = self.random.choice
        channels = self.x.shape[1]
        if self.random.random() < 0.1:
            return self.transposed()
        groups = pick([1, 1, 1, math.gcd(channels, 2), math.gcd(channels, 6)])
        self.filters(pick(CHANNELS if groups == 1 else CHANNELS[:5]) * groups, groups)

    def narrow_groups(self):
        self.name, channels = "conv_layer", self.x.shape[1]
        self.filters(channels, channels // math.gcd(channels, self.random.choice([1, 2, 4, 8, 16])))

    def filters(self, filters, groups):
        pick, channels = self.random.choice, self.x.shape[1]
        shape = (filters, channels // groups, *self.window(pick([[1], [3], [1, 2, 3, 5]])))
        weight = self.values(shape) / math.prod(shape[1:]) ** 0.5
        bias = pick([None, self.values(filters), self.values(filters, torch.float32)])
        self.arguments |= {"weight": weight, "bias": bias, "groups": groups, "fast_math": False}
        if pick([True, True, False]):
            packed = pack_convolution(weight, bias, groups, self.arguments["dilation"])
            self.arguments |= {"frozen": 1} if self.native else packed
        elif pick([True, False]):
            self.arguments["weight"] = weight.contiguous(memory_format=torch.channels_last)
        self.finish(*self.convolve(self.x, weight, groups), bias)

    def transposed(self):
        pick = self.random.choice
        spread = pick([(2, 2), (1, 3), (3, 2)])
        weight = self.values((self.x.shape[1], pick(CHANNELS), *spread)) / self.x.shape[1] ** 0.5
        bias, groups = self.values(weight.shape[1]), math.prod(spread)
        filters = weight.permute(2, 3, 1, 0).reshape(-1, len(weight), 1, 1)
        self.arguments |= {"weight": filters, "bias": bias.repeat(groups), "groups": groups}
        if pick([True, False]):
            packed = pack_transposed(weight.transpose(0, 1), bias)
            self.arguments |= {"frozen": 1} if self.native else packed
        self.arguments |= {"stride": (1, 1), "padding": (0,) * 4, "dilation": (1, 1), **NO_POOL}
        self.arguments |= {"spread_rows": spread[0], "spread_cols": spread[1]}
        self.arguments |= {"activation": pick([None, "relu"]), "negative_slope": 0.0}
        terms = [each.double() for each in (self.x, weight, bias)]
        both = (F.conv_transpose2d(*map(f, terms), stride=spread) for f in (torch.clone, abs))
        (self.exact, self.scale), self.is_upsampled = self.maybe_scaled(*both), True
        self.exact = self.exact.relu() if self.arguments["activation"] else self.exact

    def channel_layer(self):
        pick = self.random.choice
        images, channels = self.x.shape[:2]
        kind = pick(["depthwise", "depthwise", "gate", "plain", "plain"])
        size = self.window(pick([[3], [1, 3, 5]]) if kind == "depthwise" else [1])
        if kind != "depthwise" and pick([True, True, False]):
            self.arguments |= {"stride": (1, 1), "padding": (0,) * 4}
        dtype = pick([self.dtype, torch.float32])
        taps = self.values((images if kind == "gate" else 1, *size, channels), dtype)
        taps = torch.ones_like(taps) if kind == "plain" else taps
        bias = pick([None, None, self.values(channels, torch.float32)])
        self.arguments |= {"weight": None if kind == "plain" else taps, "bias": bias}
        weight = taps.expand(images, -1, -1, -1).permute(0, 3, 1, 2).flatten(0, 1)[:, None]
        both = self.convolve(self.x.flatten(0, 1)[None], weight, images * channels)
        self.finish(*(each[0].unflatten(0, (images, channels)) for each in both), bias)
        factors = self.arguments["upsample"] = pick([(1, 1)] * 4 + [(2, 2), (1, 3)])
        self.is_upsampled = factors != (1, 1)
        self.exact, self.scale = (
            F.interpolate(each, scale_factor=factors) for each in (self.exact, self.scale)
        )

    def average_layer(self):
        sides = tuple(self.x.shape[2:])
        pool = self.random.choice([self.pool(sides), NO_POOL | {"pool": sides}])
        options = pool | {"count_include_pad": self.random.choice([False, True])}
        self.arguments |= options
        self.exact = F.avg_pool2d(self.x.double(), *options.values())
        self.scale = F.avg_pool2d(self.x.double().abs(), *options.values())

    def linear_layer(self):
        pick = self.random.choice
        a = self.x.flatten(1, 2) if pick([True, False]) else self.x.flatten(1)[:, :3000]
        weight = self.values((pick([*CHANNELS, 1000]), a.shape[-1])) / a.shape[-1] ** 0.5
        bias, activation = pick([None, self.values(len(weight))]), pick([None, "relu"])
        self.arguments = {"a": a, "activation": activation, **pack_linear(weight, bias)}
        terms = [each.double() for each in (a, weight, bias) if each is not None]
        self.exact, self.scale = F.linear(*terms), F.linear(*map(abs, terms))
        self.exact = self.exact.relu() if activation else self.exact

    def place_result(self):
        if self.name == "linear_layer":
            return [torch.empty(self.exact.shape, dtype=self.dtype)] * 2
        n, c, h, w = self.exact.shape
        kind = random.Random(n * c * h * w).choice(["planar", "last", "last", "channels"])
        if kind == "planar" and not self.is_upsampled:
            whole = out = torch.full((n, c, h, w), SENTINEL, dtype=self.dtype)
        else:
            whole = torch.full((n, h, w, c + 5 * (kind == "channels")), SENTINEL, dtype=self.dtype)
            out = whole.permute(0, 3, 1, 2)[:, :c]
        return out, whole

    def __call__(self):
        """The result, and the whole tensor of which it is a part."""
        out, whole = self.place_result()
        inputs = [value for value in self.arguments.values() if torch.is_tensor(value)]
        slots = iter(range(len(inputs)))
        arguments = {
            name: view(next(slots), value) if torch.is_tensor(value) else value
            for name, value in self.arguments.items()
        }
        steps = [Step(self.name, arguments, view(len(inputs), out))]
        if out.numel() < whole.numel():
            inputs.append(whole.clone())
            copy = {"x": view(len(inputs) - 1, whole), "dim0": 0, "dim1": 0}
            filling = Step("transpose", copy, view(len(inputs), whole))
            steps = [filling, steps[0]._replace(out=view(len(inputs), out))]
        if self.native:
            self.native.bind(Chain(steps, 0), inputs, [whole])([*inputs, whole])
        else:
            Chain(steps, 0).run(inputs, [whole])
        return out, whole

    def check(self):
        out, whole = self()
        # One rounding of the result, after sums and an activation in float32.
        info = torch.finfo(self.dtype)
        rounding = info.eps * self.exact.abs() + info.tiny / 512
        # The CPU's tiles share their errors among neighbours.
        scale = self.scale.amax((2, 3), keepdim=True) if self.native else self.scale
        assert ((out.double() - self.exact).abs() <= rounding + 2e-6 * scale).all(), self
        is_all = out.numel() == whole.numel()
        assert is_all or (whole[..., out.shape[1] :] == SENTINEL).all(), self
        return out
