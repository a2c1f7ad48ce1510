"""Finds the convolutions and matrix products, and makes layers of them."""

from typing import Any

from torch.fx import Graph, Node

from .._ops.conv_definition import same_padding
from . import layers, limits
from .nodes import aten, become, emit, example, named_arguments, op, rank

CONVOLUTIONS = ("conv1d", "conv2d", "convolution", "conv_transpose2d")
_OUR_CONVOLUTIONS = ("ascend_ops.conv2d.default", "ascend_ops.fused_conv2d_maxpool.default")


class Unsupported(Exception):
    """The node stays with torch, for this reason."""


def require_floats(node: Node, *inputs: Node | None) -> None:
    """Every tensor must have the result's dtype and device, and those must be ours."""
    tensors = [node, *(each for each in inputs if each is not None)]
    if any(example(each) is None for each in tensors):
        raise Unsupported("an argument is not a dense tensor")
    dtype, device = example(node).dtype, node.meta["device"]
    if dtype not in layers.DTYPES:
        raise Unsupported(f"the kernels take float16, bfloat16 and float32, not {dtype}")
    if device.type not in ("cpu", "npu"):
        raise Unsupported(f"the kernels run on the NPU and the CPU, not on {device.type}")
    if any(example(each).dtype != dtype or each.meta["device"] != device for each in tensors):
        raise Unsupported("its tensors differ in dtype or device")
    if any(0 in example(each).shape[1:] for each in tensors):
        raise Unsupported("a tensor is empty")


def pair(values: Any, first: int | None = None) -> tuple[int, int]:
    """`first` is for the rows of a 1-D layer."""
    values = [values] if isinstance(values, int) else list(values)
    if not all(isinstance(value, int) for value in values):
        raise Unsupported("an option is computed at run time")
    return values[0] if first is None else first, values[-1]


def find_products(graph: Graph, fast_math: bool) -> None:
    for node in graph.nodes:
        try:
            with graph.inserting_before(node):
                if op(node) in CONVOLUTIONS:
                    _convolution(node, fast_math)
                elif str(node.target) in _OUR_CONVOLUTIONS:
                    _our_convolution(node)
                elif op(node) in ("linear", "addmm", "mm", "matmul", "bmm"):
                    _product(node)
                elif op(node) == "reshape":
                    _unflatten_linear(node)
        except Unsupported as reason:
            node.meta["reason"] = str(reason)


def conv_options(given: dict[str, Any], weight: Any) -> dict[str, Any]:
    """Those of a `conv_layer`, from the arguments of any of ATen's convolutions."""
    if weight.dim() > 4:
        raise Unsupported("there is no kernel for 3-D convolutions")
    is_1d = weight.dim() == 3
    size = (1, weight.shape[2]) if is_1d else tuple(weight.shape[2:])
    stride, dilation = (pair(given[name], 1 if is_1d else None) for name in ("stride", "dilation"))
    for name, values, most in (
        ("filter", size, limits.MOST_FILTER),
        ("stride", stride, limits.MOST_STRIDE),
        ("dilation", dilation, limits.MOST_DILATION),
    ):
        if max(values) > most:
            raise Unsupported(f"its {name} is {values}, and the kernel takes at most {most}")
    padding = given["padding"]
    if padding == "same":
        padding = same_padding(size, dilation)
    elif isinstance(padding, (str, int)) or len(padding) != 4:
        rows, columns = pair(0 if padding == "valid" else padding, 0 if is_1d else None)
        padding = (rows, rows, columns, columns)
    groups = pair([given["groups"]])[0]
    return {"stride": stride, "padding": tuple(padding), "dilation": dilation, "groups": groups}


def _convolution(node: Node, fast_math: bool) -> None:
    given = named_arguments(node)
    x, weight, bias = given["input"], given["weight"], given["bias"]
    require_floats(node, x, weight, bias)
    if given["padding"] == "same" and not all(type(n) is int for n in weight.meta["sizes"][2:]):
        raise Unsupported("its padding depends on the size of a filter that may change")
    options = conv_options(given, example(weight))
    options["fast_math"] = fast_math
    if given.get("transposed") or op(node) == "conv_transpose2d":
        return _transposed(node, given, options)
    added = [0] * (rank(x) < rank(weight)) + [2] * (rank(weight) == 3)
    for dim in added:
        x = emit(aten.unsqueeze.default, x, dim)
    if rank(weight) == 3:
        weight = emit(aten.unsqueeze.default, weight, 2)
    x, options["padding"] = _without_padding(x, options["padding"])
    if not added:
        return become(node, layers.conv_layer, x=x, weight=weight, bias=bias, **options)
    y = emit(layers.conv_layer, x=x, weight=weight, bias=bias, **options)
    y.meta["label"] = node.meta["label"]
    become(node, aten.squeeze.dims, y, added)


def _our_convolution(node: Node) -> None:
    """A call of one of the public operators joins the chain."""
    given = named_arguments(node)
    tensors = {name: given.get(name) for name in ("x", "weight", "bias", "residual")}
    require_floats(node, *tensors.values())
    if rank(node) != 4:
        return
    options = conv_options(given, example(tensors["weight"]))
    options |= {
        name: given[name] for name in ("activation", "negative_slope", "fast_math", "algorithm")
    }
    if "pool" in given and max(*given["pool"], *given["pool_stride"]) > 1:
        options["pool"] = {
            name: pair(given[name]) for name in ("pool", "pool_stride", "pool_padding")
        }
        options["pool"]["ceil_mode"] = given["ceil_mode"]
    become(node, layers.conv_layer, **tensors, **options)


def _without_padding(x: Node, padding: tuple[int, ...]) -> tuple[Node, tuple[int, ...]]:
    if op(x) not in ("pad", "constant_pad_nd"):
        return x, padding
    given = named_arguments(x)
    sizes = [*given["pad"], 0, 0]
    is_zeros = given.get("mode", "constant") == "constant" and given["value"] in (None, 0)
    if not is_zeros or any(sizes[4:]) or not all(type(n) is int and n >= 0 for n in sizes):
        return x, padding
    left, right, top, bottom = sizes[:4]
    sums = tuple(a + b for a, b in zip(padding, (top, bottom, left, right), strict=True))
    return _without_padding(given["self"], sums)


def _transposed(node: Node, given: dict[str, Any], options: dict[str, Any]) -> None:
    """Where its windows tile the result, each tap is a 1x1 convolution with pixels of its own."""
    x, weight, stride = given["input"], given["weight"], options["stride"]
    is_plain = options["dilation"] == (1, 1) and options["groups"] == 1
    is_padded = any(options["padding"]) or any(pair(given["output_padding"]))
    if rank(x) != 4 or weight.meta["sizes"][2:] != stride or is_padded or not is_plain:
        raise Unsupported(
            "a transposed convolution must have a stride equal to its filter, "
            "and no padding, dilation or groups"
        )
    filters = emit(aten.transpose.int, weight, 0, 1)
    rest = {"bias": given["bias"], "fast_math": options["fast_math"]}
    become(node, layers.transposed_layer, x=x, weight=filters, **rest)


def _product(node: Node) -> None:
    given = named_arguments(node)
    if op(node) == "addmm":
        if (given["alpha"], given["beta"]) != (1, 1):
            raise Unsupported("its alpha and beta must be 1")
        x, weight, bias = given["mat1"], given["mat2"], given["self"]
    else:
        x, weight, bias = (*given.values(), None)[:3]
    require_floats(node, x, weight, bias)
    if 0 in (*example(x).shape[-1:], *example(weight).shape):
        raise Unsupported("a tensor is empty")
    if rank(weight) != 2:
        if op(node) == "linear":
            raise Unsupported("its weight must be a matrix")
        return become(node, layers.product_layer, a=x, b=weight)
    columns = node.meta["sizes"][-1]
    if op(node) != "linear":
        weight = weight.args[0] if op(weight) == "t" else emit(aten.t.default, weight)
    if bias is None or bias.meta["sizes"] == (columns,):
        return become(node, layers.linear_layer, x=x, weight=weight, bias=bias)
    product = emit(layers.linear_layer, x=x, weight=weight, bias=None)
    product.meta.update(node.meta)
    become(node, aten.add.Tensor, product, bias)


def _unflatten_linear(node: Any) -> None:
    """Undoes torch's decomposition of a linear layer on a batch of matrices."""
    linear = node.args[0]
    if linear.target is layers.linear_layer and len(linear.users) == 1:
        flat = linear.kwargs["x"]
        if op(flat) == "reshape" and rank(flat.args[0]) == rank(node) > 0:
            *leading, features = flat.args[0].meta["sizes"]
            if features == flat.meta["sizes"][-1] and (*leading,) == node.meta["sizes"][:-1]:
                node.meta["label"] = linear.meta["label"]
                become(node, layers.linear_layer, **{**linear.kwargs, "x": flat.args[0]})
