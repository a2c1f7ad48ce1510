"""Finds the layers between convolutions, in which channels do not mix.

Each becomes a layer by itself. `fusion` then merges it into the one before, where it can.
"""

from typing import Any

import torch
from torch.fx import Graph, Node

from .._ops.conv_aten import ACTIVATIONS
from . import layers, limits, nodes, scales
from .nodes import aten, become, constant, emit, example, named_arguments, op, rank
from .products import CONVOLUTIONS, Unsupported, pair, require_floats

_ARITHMETIC = ("add", "sub", "rsub", "mul", "div", "neg")
_POOLS = ("max_pool2d", "avg_pool2d", "adaptive_avg_pool2d", "_adaptive_avg_pool2d")
_UPSAMPLINGS = ("upsample_nearest2d", "_upsample_nearest_exact2d")
_MOVES_CHANNELS = ("permute", "transpose", "reshape", "expand", "unsqueeze", "einsum")
_CONVOLUTION_LAYERS = (layers.conv_layer, layers.transposed_layer)
_MOST_UPSAMPLING = 8  # torch finds a pixel's source in float32, which is inexact for some beyond
_FEW_CHANNELS = 8


def find_channelwise(graph: Graph) -> None:
    images = _images(graph)
    late: set[Node] = set()  # what depends on a layer
    for node in graph.nodes:
        if nodes.is_layer(node) or not late.isdisjoint(node.all_input_nodes):
            late.add(node)
    statistics = scales.batch_norms(graph)
    for node in graph.nodes:
        if not op(node) or example(node) is None:
            continue
        try:
            with graph.inserting_before(node):
                if op(node) in (*_POOLS, *_UPSAMPLINGS, "mean", "_unsafe_index"):
                    _window(node, node in images or node.args[0] in images)
                elif op(node) in (*ACTIVATIONS, *_ARITHMETIC, "batch_norm", "cat"):
                    _pointwise(node, _axis(node, images, late), late, statistics)
        except Unsupported as reason:
            node.meta["reason"] = str(reason)


def _images(graph: Graph) -> set[Node]:
    """The 4-D tensors whose second dimension holds the channels of some convolution or pool."""

    def sources(node: Node) -> list[Node]:
        if node.target in _CONVOLUTION_LAYERS:
            return [node.kwargs["x"]]  # type: ignore[list-item]
        if op(node) in CONVOLUTIONS:
            return node.all_input_nodes[:1]
        mixes = node.target in (layers.linear_layer, layers.product_layer)
        return [] if mixes or op(node) in _MOVES_CHANNELS else node.all_input_nodes

    found: set[Node] = set()
    pending = [n for n in graph.nodes if n.target in _CONVOLUTION_LAYERS or op(n) in _POOLS]
    while pending:
        node = pending.pop()
        if node not in found and rank(node) == 4:
            found.add(node)
            pending += [*sources(node), *(user for user in node.users if node in sources(user))]
    return found


def _holds_features(node: Any) -> bool:
    return node.target is layers.linear_layer or (
        nodes.is_layer(node) and node.kwargs.get("axis") == -1
    )


def _axis(node: Node, images: set[Node], late: set[Node]) -> int:
    """Elsewhere a layer would spend more on changing the layout than torch does on the operator."""
    suits_features = op(node) != "cat" and (op(node) != "batch_norm" or rank(node) == 2)
    if suits_features and any(map(_holds_features, node.all_input_nodes)):
        return -1
    if node not in images:
        raise Unsupported("it acts on neither a convolution's images nor a linear layer's result")
    if node not in late and example(node).shape[1] < _FEW_CHANNELS:
        raise Unsupported("it acts on an input of so few channels that torch's layout suits it")
    return 1


def _pointwise(node: Any, axis: int, late: set[Node], statistics: dict[Node, Any]) -> None:
    given = named_arguments(node)
    if op(node) == "cat":
        parts = [part for part in given["tensors"] if rank(part) == 4]  # torch skips shape (0,)
        require_floats(node, *parts)
        return become(node, layers.concatenation, parts=parts, dim=given["dim"] % 4)
    x, options = node.args[0], {}
    if op(node) == "batch_norm":
        if node not in statistics:
            raise Unsupported("it normalises by the statistics of the batch")
        options = statistics[node]
    elif op(node) in _ARITHMETIC:
        x, options = _arithmetic(node, axis, late)
    else:
        options = activation_options(op(node), given)
    require_floats(node, x)
    become(node, layers.channel_layer, x=x, axis=axis, **options)


def activation_options(name: str, given: dict[str, Any]) -> dict[str, Any]:
    if given.get("approximate", "none") != "none":
        raise Unsupported("the kernels have GELU without its approximation")
    if isinstance(slope := given.get("negative_slope", 0.01), Node):
        raise Unsupported("its slope is computed at run time")
    return {"activation": name, "negative_slope": float(slope)}


def _arithmetic(node: Any, axis: int, late: set[Node]) -> tuple[Node, dict[str, Any]]:
    given, name, sizes = named_arguments(node), op(node), node.meta["sizes"]
    if given.get("alpha", 1) != 1 or given.get("rounding_mode"):
        raise Unsupported("it has an alpha or a rounding mode")

    def is_whole(operand: Any) -> bool:
        return example(operand) is not None and operand.meta["sizes"] == sizes

    x, other = given["self"], given.get("other", -1)
    name = "mul" if name == "neg" else name
    is_first = is_whole(x) and op(x) != "expand" and (x in late or not is_whole(other))
    if not is_first and is_whole(other) and name != "div":
        x, other, name = other, x, {"sub": "rsub", "rsub": "sub"}.get(name, name)
    if name == "mul" and op(other) == "expand":
        other = other.args[0]
    channels = sizes[axis]
    if is_whole(x) and isinstance(other, (int, float)) and isinstance(channels, int):
        require_floats(node, x)
        vector = nodes.add_constant(
            x, torch.full((channels,), float(other), dtype=torch.float32, device="cpu")
        )
        return x, scales.of_arithmetic(name, vector)
    if is_whole(x) and example(other) is not None:
        require_floats(node, x, other)
        theirs = (1,) * (len(sizes) - rank(other)) + other.meta["sizes"]
        varies = {dim for dim, size in enumerate(theirs) if size != 1}
        if varies <= {axis % len(sizes)} and other not in late and isinstance(channels, int):
            return x, scales.of_arithmetic(name, emit(scales.as_vector, other, channels))
        if name == "add" and is_whole(other):
            return x, {"residual": other}
        is_gate = axis == 1 and rank(other) == 4 and theirs[1:] == (channels, 1, 1)
        if name == "mul" and is_gate:
            return x, {"weight": other}
    raise Unsupported("it is neither a sum of equal shapes nor a scale or shift by channel")


def _window(node: Any, is_image: bool) -> None:
    given, x = named_arguments(node), node.args[0]
    if rank(x) != 4 or not is_image:
        return
    require_floats(node, x)
    before, after = x.meta["sizes"][2:], node.meta["sizes"][2:]
    is_fixed = all(isinstance(size, int) for size in (*before, *after))
    if op(node) == "mean":
        if sorted(dim % 4 for dim in given.get("dim") or ()) != [2, 3]:
            raise Unsupported("it is not a mean over height and width")
        if given["keepdim"]:
            return become(node, layers.average_layer, x=x, pool=None)
        means = emit(layers.average_layer, x=x, pool=None)
        means.meta["label"] = node.meta["label"]
        become(node, aten.squeeze.dims, means, [2, 3])
    elif "adaptive" in op(node):
        if after == (1, 1):
            return become(node, layers.average_layer, x=x, pool=None)
        if not is_fixed or before[0] % after[0] or before[1] % after[1]:
            raise Unsupported("its windows may differ in size")
        size = [before[0] // after[0], before[1] // after[1]]
        become(node, layers.average_layer, x=x, pool=_pool({"kernel_size": size}))
    elif op(node) == "avg_pool2d":
        if given["divisor_override"] is not None:
            raise Unsupported("it has a divisor_override")
        is_global = pair(given["kernel_size"]) == before and after == (1, 1)
        pool = None if is_global and not any(pair(given["padding"])) else _pool(given)
        counts = given["count_include_pad"]
        become(node, layers.average_layer, x=x, pool=pool, count_include_pad=counts)
    elif op(node) == "max_pool2d":
        become(node, layers.channel_layer, x=x, axis=1, pool=max_pool_options(given))
    else:
        become(node, layers.channel_layer, x=x, axis=1, upsample=_factors(node, is_fixed))


def max_pool_options(given: dict[str, Any]) -> dict[str, Any]:
    if pair(given["dilation"]) != (1, 1):
        raise Unsupported("the kernels have no dilated pool")
    return _pool(given)


def _pool(given: dict[str, Any]) -> dict[str, Any]:
    pool = {
        "pool": pair(given["kernel_size"]),
        "pool_stride": pair(given.get("stride") or given["kernel_size"]),
        "pool_padding": pair(given.get("padding", 0)),
        "ceil_mode": given.get("ceil_mode", False),
    }
    if not limits.fits_vector_cores(pool):
        raise Unsupported(
            f"a pool may cover at most {limits.MOST_WINDOW_PIXELS} pixels, "
            f"with strides of at most {limits.MOST_WINDOW_STRIDE}"
        )
    return pool


def _factors(node: Any, is_fixed: bool) -> tuple[int, int]:
    given, x = named_arguments(node), node.args[0]
    scaled = given.get("scale_factors") or [given.get("scales_h"), given.get("scales_w")]
    rows, columns = (example(node).shape[dim] / example(x).shape[dim] for dim in (2, 3))
    if op(node) == "_unsafe_index":
        is_even = is_fixed and _repeats_pixels(x, given["indices"])
    else:
        is_even = list(scaled) == [rows, columns] or (is_fixed and not any(scaled))
    if not is_even or rows % 1 or columns % 1 or max(rows, columns) > _MOST_UPSAMPLING:
        raise Unsupported(
            f"it does not upsample by fixed whole factors of at most {_MOST_UPSAMPLING}"
        )
    return int(rows), int(columns)


def _repeats_pixels(x: Node, indices: list[Any]) -> bool:
    """torch.compile hands over nearest upsampling as an indexing."""
    if [rank(index) for index in indices] != [-1, -1, 2, 1] or example(indices[2]).shape[1] != 1:
        return False
    return all(
        (found := constant(index)) is not None
        and found.flatten().tolist() == [i * size // len(found) for i in range(len(found))]
        for index, size in zip(indices[2:], example(x).shape[2:], strict=True)
    )
