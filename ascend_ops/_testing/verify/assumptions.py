"""What the kernels and the binding assume of a chip, where the vendor's documents leave it open.

Each function raises if its docstring is untrue. The simulator is built to make them all true.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import ascend_ops

from ..._backends import npu
from ..._build import chips, standins
from ..cases import judge
from ..cases.conv_cases import conv_call
from ..cases.data import FLOATS, Call, normal, random_bits
from ..cases.matmul_cases import TRANSPOSES, matmul_call
from ..cases.npu import Npu
from ..cases.training_cases import backward, with_choices
from ..network import NetworkJob

ASSUMPTIONS: dict[str, Callable[[], None]] = {}


def _assumption(probe: Callable[[], None]) -> Callable[[], None]:
    ASSUMPTIONS[probe.__name__.replace("_", "-")] = probe
    return probe


def _check(call: Call, exact: bool = False) -> None:
    judge.check(call, Npu(), exact)


def _product(x: Tensor, weight: Tensor, **options: Any) -> Call:
    """Rows times rows, in which little but Mmad and Fixpipe touches the values."""
    return Call("matmul", x, weight, transpose_b=True, **options)


def _pointwise(x: Tensor, weight: Tensor, **options: Any) -> Call:
    """The same product as a 1x1 convolution, which passes through the vector cores too."""
    pixels = x.T[None, :, None, :].contiguous()
    return Call("fused_conv2d_maxpool", pixels, weight[:, :, None, None], None, pool=1, **options)


def _on_npu(call: Call) -> Call:
    return call.map_tensors(lambda x: x.to("npu"))


def _require_equal(actual: Tensor, expected: Tensor, what: str) -> None:
    comparison = ascend_ops.compare(actual, expected)
    if not comparison.ok:
        raise AssertionError(f"{what}\n{comparison}")


@_assumption
def mmad_nan() -> None:
    """Mmad raises no error for a NaN, and passes it to the sums that it is part of."""
    for dtype in FLOATS:
        x, weight = normal((32, 32), dtype), normal((32, 32), dtype)
        x[3, 5] = weight[7, 20] = math.nan
        _check(_product(x, weight))


@_assumption
def mmad_inf() -> None:
    """Mmad does not saturate: it keeps inf, and makes NaN of inf times 0 and of inf minus inf."""
    for dtype in FLOATS:
        x, weight = normal((32, 32), dtype), normal((32, 32), dtype)
        x[1, 0], x[2, 0], x[2, 31], weight[4, 0] = math.inf, math.inf, -math.inf, 0
        _check(_product(x, weight))


@_assumption
def mmad_subnormals() -> None:
    """Mmad does not flush subnormal float16 inputs to zero."""
    weight = torch.arange(1, 1025).view(32, 32) * 2.0**-24
    _check(_product(torch.eye(32).half() * 1024, weight.half()), exact=True)


@_assumption
def mmad_float32_sums() -> None:
    """Mmad keeps float32 accuracy over a long sum, in every dtype."""
    for dtype in FLOATS:
        # With one sign, truncation in place of rounding adds up.
        _check(_product(normal((32, 4096), dtype).abs(), normal((32, 4096), dtype, 0.01).abs()))


@_assumption
def mmad_one_row() -> None:
    """Under the unit flag, Fixpipe may read one row where Mmad wrote 16, as for a single row."""
    # Wide enough for each core to reuse L0C.
    _check(_product(normal((1, 64), torch.float16), normal((40_000, 64), torch.float16)))


@_assumption
def hf32_on_request() -> None:
    """HF32 is within its tolerance, and is off again in the next kernel, whoever used it."""
    x, weight = normal((64, 64), torch.float32), normal((64, 64), torch.float32)
    for exact_call in (_product(x, weight), _pointwise(x, weight)):
        _check(_pointwise(x, weight, fast_math=True))
        _check(exact_call)
        torch.nn.functional.conv2d(*_on_npu(_pointwise(x, weight)).args)  # HF32 by default
        _check(exact_call)


@_assumption
def load3d_order() -> None:
    """Load3D orders the sum by channel block, row, column and channel, with stride and dilation."""
    for dtype in (torch.float16, torch.float32):
        options: dict[str, Any] = {"stride": (2, 3), "dilation": (2, 1), "pool": 1, "exact": True}
        _check(conv_call((1, 40, 17, 29), 16, (3, 2), dtype, **options), exact=True)


@_assumption
def vector_inf_nan_mode() -> None:
    """After SetOverflow(1), float16 arithmetic and casts give inf and NaN, and do not saturate."""
    values = torch.tensor([65504, -65504, math.inf, -math.inf, math.nan, 1], dtype=torch.float16)
    _check(Call("vector_add", *torch.cartesian_prod(values, values).T.contiguous()))


@_assumption
def fixpipe_inf_nan_mode() -> None:
    """Fixpipe turns a sum beyond float16's range into inf, and keeps subnormal results."""
    for value in (200, 2.0**-12):
        x = torch.full((16, 16), value, dtype=torch.float16)
        for call in (_product(x, x), _product(x, -x), _pointwise(x, x)):
            _check(call, exact=True)


@_assumption
def bias_table() -> None:
    """A bias enters the sum through the bias table in full precision, with its inf and NaN."""
    for dtype in FLOATS:
        for bias_dtype in (dtype, torch.float32):
            bias = normal((48,), bias_dtype)
            bias[:3] = torch.tensor([math.inf, -math.inf, math.nan])
            x, weight = normal((16, 32), dtype), normal((32, 48), dtype, 1e-3)
            _check(Call("matmul", x, weight, bias, out_dtype=torch.float32))


@_assumption
def vector_subnormals() -> None:
    """The vector unit does not flush subnormals to zero."""
    for dtype in FLOATS:
        steps = torch.arange(-32, 32, dtype=torch.float64) * torch.finfo(dtype).eps
        tiny = (steps * torch.finfo(dtype).tiny).to(dtype)
        _check(Call("vector_add", tiny, tiny.roll(7)))


@_assumption
def cast_ties_to_even() -> None:
    """Cast and Fixpipe round to the nearest, and ties to even."""
    for dtype in (torch.float16, torch.bfloat16):
        eps = torch.finfo(dtype).eps
        x = torch.zeros(32, 16, dtype=dtype)
        x[:, 0], x[:, 1] = 1 + eps * torch.arange(32), eps / 2
        ones, rounded = torch.ones(1, 16, dtype=dtype), x.float().sum(1).to(dtype)
        for call in (_product(x, ones), _pointwise(x, ones)):
            _require_equal(_on_npu(call)().cpu().flatten(), rounded, str(call))
        _check(Call("vector_add", x[:, 0].clone(), x[:, 1].clone()))


@_assumption
def max_and_relu_nan() -> None:
    """Max passes on a NaN in either operand, and so do the activations."""
    for dtype in FLOATS:
        for activation in (None, "relu", "leaky_relu", "relu6"):
            call = conv_call((4, 1, 2, 2), 16, 1, dtype, activation=activation)
            call.args[0].view(4, 4).fill_diagonal_(math.nan)
            _check(call)
        x = normal((16, 16), dtype)
        x[3, 5] = math.nan
        _check(_product(x, normal((16, 16), dtype), activation="relu"))


@_assumption
def exp_and_div() -> None:
    """Exp overflows to inf, Div makes 0 of 1 / inf, and both are within a few ulp of float32."""
    values = torch.cat([torch.linspace(-20, 20, 1001), torch.tensor([-3e38, -100, 100, 3e38])])
    for activation in ("silu", "gelu", "sigmoid"):
        x, one = values.view(-1, 1, 1, 1), torch.ones(1, 1, 1, 1)
        _check(Call("conv2d", x, one, activation=activation))


@_assumption
def load3d_padding() -> None:
    """Load3D pads with zeros, even an image smaller than the filter, and Nd2Nz pads channels."""
    views = ("channels_last", "channels_last", "contiguous")
    for dtype, side in itertools.product(FLOATS, (2, 7)):
        options: dict[str, Any] = {"exact": True, "views": views, "op": "conv2d", "padding": 2}
        _check(conv_call((48, 24, side, side), 40, 5, dtype, **options), exact=True)


@_assumption
def load3d_transposes() -> None:
    """Load3D transposes any window of a padded image in every dtype, even one past its last row."""
    views = ("channels_last", "contiguous", "contiguous")
    options: dict[str, Any] = {"exact": True, "views": views, "op": "conv2d", "padding": 1}
    # No tile holds all the taps of the larger filter, so some windows start within it.
    for dtype, (size, stride) in itertools.product(FLOATS, ((3, 1), (9, 2))):
        forward = conv_call((2, 24, 21, 19), 21, size, dtype, stride=stride, **options)
        _check(backward(forward, exact=True, wants_x=False, wants_bias=False), exact=True)


@_assumption
def layers_follow_each_other() -> None:
    """A launch sees all that the one before it stored, in room that an earlier layer had used."""
    job = NetworkJob(side=32)
    exact, tolerance = job.expected()
    for _ in range(_repeats(20)):
        comparison = ascend_ops.compare(job.run("npu"), exact, tolerance=tolerance)
        if not comparison.ok:
            raise AssertionError(f"{job.op}\n{comparison}")


@_assumption
def moves_keep_bits() -> None:
    """TransDataTo5HD and Gatherb keep every bit, and take static tensors on the 950 too."""
    for dtype in (torch.uint8, torch.float16, torch.float32, torch.int64):
        _check(Call("transpose", random_bits((130, 257), dtype)))
        _check(Call("as_strided", random_bits((20_000,), dtype), (6000,), (-3,), 19_999))


@_assumption
def select_keeps_bits() -> None:
    """Select takes static tensors on A2 and A3 too, and keeps every bit, bfloat16's included."""
    for dtype in FLOATS:
        grad, x = random_bits((2, 40, 9, 11), dtype), normal((2, 1, 9, 11), dtype)
        flat = torch.rand(grad.shape) < 0.5
        choices = flat.movedim(1, 3).to(torch.uint8).contiguous()
        wanted = {
            f"wants_{name}": name == "residual" for name in ("x", "weight", "bias", "residual")
        }
        tensors = (grad, x, normal((40, 1, 1, 1), dtype), choices)
        passed = _on_npu(Call("conv2d_backward", *tensors, activation="relu", **wanted))()[3].cpu()
        if not torch.equal(judge.as_bytes(passed), judge.as_bytes(grad.masked_fill(flat, 0))):
            raise AssertionError(f"conv2d_backward changed the bits of a {dtype} gradient")


@_assumption
def select_in_place() -> None:
    """Select may write over either source, and takes inf as its scalar."""
    values = torch.tensor([-math.inf, -1, 1, math.inf, math.nan])
    windows = torch.cartesian_prod(*[values] * 4).view(1, 1, -1, 2)
    for activation in ("relu", "leaky_relu"):
        call = Call("fused_conv2d_maxpool", windows, torch.ones(40, 1, 1, 1), activation=activation)
        _check(with_choices(call))


@_assumption
def ragged_stores() -> None:
    """Cores that share a 32-byte block through DataCopyPad or Fixpipe keep each other's bytes."""
    for _ in range(_repeats(5)):
        _check(Call("transpose", random_bits((1001, 333), torch.uint8)))
        _check(conv_call((3, 3, 41, 41), 37, 3, torch.float16))
        _check(_product(normal((777, 32), torch.float16), normal((333, 32), torch.float16)))


@_assumption
def mmad_ignores_padding() -> None:
    """Mmad ignores what lies past k in a fractal, even a NaN that an earlier kernel left."""
    for dtype, transposes in itertools.product(FLOATS, TRANSPOSES):
        stale = matmul_call((32, 32, 32), dtype, transposes)
        _on_npu(stale.map_tensors(lambda x: x.fill_(math.nan)))()
        _check(matmul_call((32, 19, 32), dtype, transposes, exact=True), exact=True)


@_assumption
def unit_flags_of_few_rows() -> None:
    """Fixpipe clears the unit flags of whole fractals, however few rows it stores."""
    for shape in ((1, 16, 40_000), (3, 16, 40_000)):
        _check(matmul_call(shape, torch.float16, exact=True), exact=True)


@_assumption
def no_hidden_races() -> None:
    """Flags and unit flags order all pipes and cores: repeated calls return the same bits."""
    convolution = conv_call((2, 48, 30, 30), 80, 3, torch.float16, padding=1)
    product = _product(*normal((2, 512, 512), torch.float16), activation="relu")
    for call in map(_on_npu, (convolution, product)):
        first, *later = (call() for _ in range(_repeats(200)))
        for result in later:
            _require_equal(result, first, f"a repeat of {call}")


@_assumption
def two_streams() -> None:
    """Kernels that use cube and vector cores together run on two streams without deadlock."""
    call = _on_npu(conv_call((4, 16, 40, 40), 32, 3, torch.float16))
    expected = call().cpu()
    streams, results = [npu.runtime().Stream() for _ in range(2)], []
    for turn in range(_repeats(200)):
        with npu.runtime().stream(streams[turn % 2]):
            results.append(call())
    npu.runtime().synchronize()
    for result in results:
        _require_equal(result, expected, "a convolution on one of two streams")


@_assumption
def l2_bypass_is_coherent() -> None:
    """A read that bypasses L2 sees what the kernel before it left there."""
    # The add bypasses L2 only for tensors that outgrow it.
    a = torch.ones(1 << 25, dtype=torch.int32, device="npu")
    doubled = ascend_ops.vector_add(a, a)
    wrong = (ascend_ops.vector_add(doubled, a) != 3).sum().item()
    if wrong:
        raise AssertionError(f"{wrong} of {a.numel()} elements were stale")


@_assumption
def storage_offset() -> None:
    """aclGetRawTensorAddr returns a tensor's storage, to which its offset must be added."""
    x = normal((3, 100), torch.float32)
    _check(Call("vector_add", x[1], x[2]))


@_assumption
def internal_formats() -> None:
    """CANN lays out torch_npu's internal formats as documented, in the storage's own block size."""
    image, volume = (18, 19, 3, 5), (18, 19, 2, 3, 5)
    shapes = {29: (2, 20, 45), 3: image, 4: image, 32: volume, 33: volume}
    is_950 = chips.architecture(npu.chip_name()) != chips.DEFAULT_ARCHITECTURE
    for (code, shape), dtype in itertools.product(shapes.items(), (torch.float16, torch.float32)):
        x = normal(shape, dtype)
        if is_950 and code != 29:  # It has FRACTAL_NZ alone, which it always allows.
            continue
        if is_950:
            stored = torch.ops.npu.npu_format_cast(x.to("npu"), code)
        else:  # Unlike a cast, this does not ask allow_internal_format.
            like = {"dtype": dtype, "device": "npu", "acl_format": code}
            stored = torch.ops.npu.empty_with_format(shape, **like).copy_(x)
        _require_equal(ascend_ops.transpose(stored), x.mT, f"{dtype} in format {code}")


@_assumption
def task_queue_order() -> None:
    """Our launches keep their place among torch_npu's queued operators."""
    a = torch.zeros(4096, device="npu")
    for _ in range(200):
        a.add_(1)
    _require_equal(ascend_ops.vector_add(a, a), torch.full((4096,), 400.0), "after 200 adds")


@_assumption
def graph_keeps_tiling() -> None:
    """A captured launch keeps the tiling that was passed to it by value."""
    call = conv_call((1, 16, 8, 8), 16, 3, torch.float16)
    captured, graph = _on_npu(call), npu.runtime().NPUGraph()
    captured()
    with npu.runtime().graph(graph):
        result = captured()
    npu.runtime().synchronize()  # or an older torch_npu's first replay races with its own set-up
    _check(conv_call((1, 16, 12, 6), 16, 3, torch.float16))
    graph.replay()
    judge.check_values(call, result.cpu(), "npu")


def _repeats(on_a_card: int) -> int:
    """Only a real chip behaves differently from one run to the next."""
    return 2 if standins.are_in_use() else on_a_card
