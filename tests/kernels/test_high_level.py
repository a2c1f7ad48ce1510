"""The high-level vector API against float64, under the strict checker.

Each call runs with a large temporary buffer, and with the smallest that the vendor allows.
"""

import re

import pytest
import torch
import torch.nn.functional as F

import ascend_ops

from .sources import line_of, loaded

SLOT_BYTES, LARGE_BYTES = 16 << 10, 48 << 10
# Relative to a result's size, or to 1 if it is smaller. Some calls work in half throughout.
TOLERANCES = {torch.float32: 4e-6, torch.float16: 4e-3}
EPSILON = 2.0**-10

# Rows, their pitch and their length.
shapes = pytest.mark.parametrize(
    ("m", "pitch", "k"), [(1, 16, 16), (3, 32, 21), (19, 144, 137), (2, 1040, 1029)]
)


@pytest.fixture(params=TOLERANCES, ids=["float", "half"])
def dtype(request):
    torch.manual_seed(0)
    return request.param


def launch(name, dtype, sources, n, real=0.0, work_bytes=LARGE_BYTES):
    memory = torch.zeros(8, SLOT_BYTES, dtype=torch.uint8)
    for slot, x in zip(memory[4:], sources, strict=False):
        slot[: x.nbytes] = torch.from_numpy(x.numpy().flatten()).view(torch.uint8)
    request = {
        "name": list(name.encode().ljust(24, b"\0")),
        "is_half": dtype == torch.float16,
        "work_bytes": work_bytes,
        "n": [*n, 0, 0, 0][:4],
        "real": real,
    }
    with ascend_ops.simulate(strict=True) as run:
        loaded("high_level").call[1](memory, request)
    assert not run.warnings
    return memory


def results(name, *arguments):
    yield launch(name, *arguments)
    try:
        # The vendor's least for Mean leaves no room for the sums of a long row: see the last test.
        yield launch(name, *arguments, work_bytes=96 if name == "Mean" else 32)
    except ascend_ops.KernelError as error:
        if not (least := re.search(r"capacity: .* the call needs (\d+) B", str(error))):
            raise
        yield launch(name, *arguments, work_bytes=int(least[1]))


def check(name, dtype, sources, n, *wanted, real=0.0, types=(), pitch=None):
    """Each of `wanted` has `dtype`, or its own in `types`. The first one's rows may be padded."""
    for memory in results(name, dtype, sources, n, real):
        for index, each in enumerate(wanted):
            got = memory[index].view(types[index] if types else dtype)
            if index == 0 and pitch:
                got = got[: each[..., 0].numel() * pitch].view(-1, pitch)[:, : each.shape[-1]]
            got = got.flatten()[: each.numel()].view(each.shape)
            tolerance = TOLERANCES[dtype] if each.dtype == torch.float64 else 0
            torch.testing.assert_close(got.to(each.dtype), each, rtol=tolerance, atol=tolerance)


def uniform(dtype, *shape, low=-3.0, high=3.0):
    return (torch.rand(shape) * (high - low) + low).to(dtype)


def padded(x, pitch):
    """With what would spoil any statistic that took it in."""
    return F.pad(x, (0, pitch - x.shape[-1]), value=9.0)


def blocks(statistic, dtype):
    return statistic.expand(-1, 32 // dtype.itemsize)


def gelu(x):
    return F.gelu(x, approximate="tanh")


def faster_gelu_v2(x):
    return x * (
        x.sign() * (-0.1444 * ((0.7071 * x.abs()).clamp(max=1.769) - 1.769) ** 2 + 0.5) + 0.5
    )


# The reference, and the range of its argument. The scalar is 1.5.
UNARY = {
    "Sin": (torch.sin, -100, 100),
    "Cos": (torch.cos, -100, 100),
    "Tan": (torch.tan, -1.5, 1.5),
    "Asin": (torch.asin, -1, 1),
    "Acos": (torch.acos, -1, 1),
    "Atan": (torch.atan, -20, 20),
    "Sinh": (torch.sinh, -9, 9),
    "Cosh": (torch.cosh, -9, 9),
    "Tanh": (torch.tanh, -12, 12),
    "TanhOnTheStack": (torch.tanh, -3, 3),
    "Asinh": (torch.asinh, -50, 50),
    "Acosh": (torch.acosh, 1, 50),
    "Atanh": (torch.atanh, -0.99, 0.99),
    "Erf": (torch.erf, -5, 5),
    "Erfc": (torch.erfc, -5, 5),
    "Lgamma": (torch.lgamma, 0.01, 30),
    "Digamma": (torch.digamma, 0.01, 30),
    "Floor": (torch.floor, -9, 9),
    "Ceil": (torch.ceil, -9, 9),
    "Round": (torch.round, -900, 900),
    "Trunc": (torch.trunc, -9, 9),
    "Frac": (torch.frac, -9, 9),
    "Sign": (torch.sign, -1, 1),
    "Exp": (torch.exp, -9, 9),
    "Log": (torch.log, 0.01, 99),
    "Log2": (torch.log2, 0.01, 99),
    "Log10": (torch.log10, 0.01, 99),
    "Sigmoid": (torch.sigmoid, -20, 20),
    "Silu": (F.silu, -20, 20),
    "Swish": (lambda x: x * (1.5 * x).sigmoid(), -9, 9),
    "Gelu": (gelu, -9, 9),
    "FasterGelu": (lambda x: x * (1.702 * x).sigmoid(), -9, 9),
    "FasterGeluV2": (faster_gelu_v2, -9, 9),
    "ClampMax": (lambda x: x.clamp(max=1.5), -3, 3),
    "ClampMin": (lambda x: x.clamp(min=1.5), -3, 3),
    "PowerOfScalar": (lambda x: 1.5**x, -9, 9),
    "PowerByScalar": (lambda x: x**1.5, 0, 99),
}
BINARY = {
    "Fmod": torch.fmod,
    "Power": torch.pow,
    "GeGLU": lambda x, y: x * gelu(y),
    "ReGlu": lambda x, y: x * y.relu(),
    "SwiGLU": lambda x, y: x * y * (1.5 * y).sigmoid(),
}


@pytest.mark.parametrize("name", UNARY)
def test_functions_of_one_tensor(dtype, name):
    reference, low, high = UNARY[name]
    x = uniform(dtype, 333, low=low, high=high)
    check(name, dtype, [x], [len(x)], torch.cat([reference(x.double()), torch.zeros(9)]), real=1.5)


@pytest.mark.parametrize("name", BINARY)
def test_functions_of_two_tensors(dtype, name):
    x, y = uniform(dtype, 333, low=0.1, high=5), uniform(dtype, 333)
    check(name, dtype, [x, y], [len(x)], BINARY[name](x.double(), y.double()), real=1.5)


@pytest.mark.parametrize(
    ("name", "reference"), [("Lgamma", torch.lgamma), ("Digamma", torch.digamma)]
)
def test_gamma_functions_of_negative_numbers(dtype, name, reference):
    x = (uniform(dtype, 64, low=0.1, high=0.9) - torch.arange(1, 9).repeat(8)).to(dtype)
    check(name, dtype, [x], [64], reference(x.double()))


@pytest.mark.parametrize(
    ("name", "reference"), [("Lgamma", torch.lgamma), ("Digamma", torch.digamma)]
)
def test_gamma_functions_at_their_poles(dtype, name, reference):
    x = torch.tensor([0.0, -0.0, -1, -2, -7, -2048, torch.finfo(dtype).min], dtype=dtype)
    for memory in results(name, dtype, [x], [len(x)]):
        got = memory[0].view(dtype)[: len(x)]
        torch.testing.assert_close(got.double(), reference(x.double()), equal_nan=True)


def test_powers_of_negative_numbers_and_of_zero(dtype):
    x, y = torch.cartesian_prod(torch.tensor([-2.0, -1, 0, 1]), torch.arange(-2.0, 4)).to(dtype).t()
    check("Power", dtype, [x, y], [len(x)], x.double() ** y.double())


def test_axpy_adds_to_its_destination(dtype):
    x, y = uniform(dtype, 2, 333)
    wanted = 1.5 * (x.double() + y)
    check("Axpy", dtype, [x, y], [333], wanted, real=1.5)
    check("WideningAxpy", dtype, [x, y], [333], wanted, real=1.5, types=[torch.float32])


def test_functions_of_integers():
    x, y = torch.randint(-5, 6, (99,)).int(), torch.randint(9, (99,)).int()
    check("IntegerPower", torch.float32, [x, y], [99], x**y, types=[torch.int32])
    x, y = torch.randint(-30000, 30000, (2, 99)).short()
    check("Xor", torch.float32, [x, y], [99], x ^ y, types=[torch.int16])


@shapes
def test_softmax(dtype, m, pitch, k):
    x = uniform(dtype, m, k)
    most = x.double().amax(1, keepdim=True)
    total = (x - most).exp().sum(1, keepdim=True)
    y, statistics = x.double().softmax(1), [blocks(total, dtype), blocks(most, dtype)]
    x, n = padded(x, pitch), [m, pitch, k]
    check("SoftMax", dtype, [x], n, y, *statistics, pitch=pitch)
    check("LogSoftMax", dtype, [x], n, y.log10(), *statistics, pitch=pitch)
    check("FirstFlash", dtype, [x], n, y * total, *statistics, pitch=pitch)
    check("SimpleSoftMax", dtype, [x, *(each.to(dtype) for each in statistics)], n, y, pitch=pitch)
    y, grad = y.to(dtype), uniform(dtype, m, k)
    sources, dot = [padded(y, pitch), padded(grad, pitch)], (grad.double() * y).sum(1, keepdim=True)
    check("SoftmaxGrad", dtype, sources, n, (grad - dot) * y, pitch=pitch)
    check("SoftmaxGradFront", dtype, sources, n, blocks(dot, dtype))


def test_basic_blocks_take_in_the_padding(dtype):
    x = uniform(dtype, 8, 128)
    check("BasicSoftMax", dtype, [x], [8, 128, 100], x.double().softmax(1))
    wanted = x * (x.double().square().sum(1, keepdim=True) / 100 + EPSILON).rsqrt() * x[0]
    check("BasicRmsNorm", dtype, [x, x[0]], [8, 128, 100], wanted, real=EPSILON)


@pytest.mark.parametrize("name", ["Adjust", "PackedAdjust"])
@pytest.mark.parametrize("sought", [-2.0, 7.0])
def test_rows_with_a_given_maximum_are_replaced(dtype, name, sought):
    most = torch.tensor([[1.0], [-2], [3], [-2], [2]], dtype=dtype)
    # A half's sign fills the upper bits, which do not count.
    integer = torch.int16 if dtype == torch.float16 else torch.int32
    bits = torch.tensor(sought, dtype=dtype).view(integer).item() % 2**32
    is_replaced = most == sought
    wanted = (is_replaced * 5).expand(5, 48), is_replaced.any().int()
    source = blocks(most, dtype) if name == "Adjust" else most
    check(name, dtype, [source], [5, 48, 48, bits], *wanted, real=5, types=[dtype, torch.int32])


@shapes
@pytest.mark.parametrize("name", ["Flash", "PackedFlash"])
def test_softmax_with_the_statistics_of_earlier_columns(dtype, name, m, pitch, k):
    x, old_sum, old_max = uniform(dtype, m, k), torch.rand(m, 1) + 1, torch.rand(m, 1) + 2.5
    most = torch.cat([x.double(), old_max], 1).amax(1, keepdim=True)
    y, scale = (x - most).exp(), (old_max - most).exp()
    total = scale * old_sum + y.sum(1, keepdim=True)
    spread = blocks if name == "Flash" else lambda x, _: x
    sources = [padded(x, pitch), spread(old_sum, torch.float32), spread(old_max, torch.float32)]
    wanted = [y, spread(total, torch.float32), spread(most, torch.float32), spread(scale, dtype)]
    types = [dtype, torch.float32, torch.float32, dtype]
    check(name, dtype, sources, [m, pitch, k], *wanted, types=types, pitch=pitch)
    if name == "PackedFlash":
        sources, own = [each.to(dtype) for each in sources], x.amax(1)
        check("FlashWithOwnMax", dtype, sources, [m, pitch, k], y, own, total, most, pitch=pitch)


@shapes
def test_norms_of_rows(dtype, m, pitch, k):
    tensors = [uniform(dtype, *shape) for shape in ((m, k), (k,), (k,), (m, k))]
    x, gamma, beta, residual = (each.double() for each in tensors)

    def norm(name, *wanted, types=()):
        sources = [padded(each, pitch) for each in tensors]
        check(name, dtype, sources, [m, pitch, k], *wanted, real=EPSILON, types=types, pitch=pitch)

    y, variance = F.layer_norm(x, [k], gamma, beta, EPSILON), x.var(1, correction=0)
    # This form sums the padding too, and still divides by k.
    whole = padded(x, pitch)
    mean = whole.sum(1, keepdim=True) / k
    spread = (whole - mean).square().sum(1, keepdim=True) / k
    norm("LayerNorm", (x - mean) * (spread + EPSILON).rsqrt() * gamma + beta, mean, spread)
    types = [dtype, torch.float32, torch.float32]
    norm("LayerNormRstd", y, x.mean(1), (variance + EPSILON).rsqrt(), types=types)
    norm("RmsNorm", x * (x.square().mean(1, keepdim=True) + EPSILON).rsqrt() * gamma)
    x = 2 * x + residual
    norm("DeepNorm", F.layer_norm(x, [k], gamma, beta, EPSILON), x.mean(1), x.var(1, correction=0))


@shapes
def test_norm_with_given_statistics(dtype, m, pitch, k):
    x, gamma, beta = (uniform(dtype, *shape) for shape in ((m, k), (k,), (k,)))
    statistics = torch.rand(2, 64) + 0.5
    mean, variance = statistics[:, :m, None].double()
    rstd = (variance + EPSILON).rsqrt()
    sources = [*(padded(each, pitch) for each in (x, gamma, beta)), statistics]
    y, types = (x - mean) * rstd, [dtype, torch.float32]
    for name, wanted in [("Normalize", y * gamma + beta), ("BareNormalize", y)]:
        check(
            name,
            dtype,
            sources,
            [m, pitch, k],
            wanted,
            rstd,
            real=EPSILON,
            types=types,
            pitch=pitch,
        )


@pytest.mark.parametrize(("m", "pitch", "k"), [(1, 16, 16), (5, 80, 70)])
def test_norms_of_groups_and_of_batches(dtype, m, pitch, k):
    x, gamma, beta = uniform(dtype, m, 6, k), uniform(dtype, 6), uniform(dtype, 6)
    y = F.group_norm(x.double(), 2, gamma.double(), beta.double(), EPSILON)
    variance, mean = torch.var_mean(x.double().view(2 * m, -1), 1, correction=0)
    got = launch("GroupNorm", dtype, [padded(x, pitch), gamma, beta], [m, pitch, k], EPSILON)
    with_padding = mean + 9 * (pitch - k) / k
    assert got[1].view(dtype)[: 2 * m].tolist() == pytest.approx(
        with_padding.tolist(), abs=TOLERANCES[dtype]
    )
    sources = [F.pad(x, (0, pitch - k)), gamma, beta]
    check("GroupNorm", dtype, sources, [m, pitch, k], y, mean, variance, real=EPSILON, pitch=pitch)
    x = uniform(dtype, 6, pitch)
    variance, mean = torch.var_mean(x.double(), 0, correction=0)
    y = (x - mean) * (variance + EPSILON).rsqrt() * gamma[:, None] + beta[:, None]
    check("BatchNorm", dtype, [x, gamma, beta], [6, pitch], y, mean, variance, real=EPSILON)


def test_welford(dtype):
    x = uniform(dtype, 4, 176).double()
    moments = [(rows.mean(0), rows.var(0, correction=0) * len(rows)) for rows in (x[:3], x)]
    before, after = ([each.float() for each in pair] for pair in moments)
    types = [torch.float32] * 2
    sources = [x[3].to(dtype), *before]
    check("WelfordUpdate", dtype, sources, [176], *moments[1], real=1 / 4, types=types)
    wanted = [torch.cat([new[:99], old[99:]]) for old, new in zip(*moments, strict=True)]
    check(
        "WelfordOfPart",
        dtype,
        sources,
        [144, 0, 99],
        *(each[:144] for each in wanted),
        real=1 / 4,
        types=types,
    )
    wanted = x.mean(), x.var(correction=0)
    check("WelfordFinalize", dtype, after, [176, 0, 4], *wanted, real=1 / x.numel(), types=types)
    counts = torch.randint(3, 5, (176,)).int()
    sources = [new.where(counts == 4, old) for old, new in zip(before, after, strict=True)]
    x = torch.cat([x[:3].flatten(), x[3, counts == 4]])
    wanted = x.mean(), x.var(correction=0)
    check(
        "CountedFinalize",
        dtype,
        [*sources, counts],
        [176, 0, 4],
        *wanted,
        real=1 / len(x),
        types=types,
    )


@shapes
def test_reductions(dtype, m, pitch, k):
    x = uniform(dtype, m, k, low=0.95, high=1.05)
    sources, x = [padded(x, pitch)], x.double()
    check("Sum", dtype, sources, [m, pitch, k], x.sum(1))
    check("Mean", dtype, sources, [m, pitch, k], x.mean(1))
    references = {"Max": torch.amax, "Min": torch.amin}
    if dtype == torch.float32:
        references |= {"Sum": torch.sum, "Mean": torch.mean, "Prod": torch.prod}
    sources = [padded(x.to(dtype), k + -k % (32 // dtype.itemsize))]
    for name, reference in references.items():
        check(f"Reduce{name}AR", dtype, sources, [m, k], reference(x, 1))
        check(f"Reduce{name}RA", dtype, sources, [m, k], reference(x, 0))


@pytest.mark.parametrize(("m", "k"), [(1, 5), (3, 32), (19, 137), (2, 1029)])
@pytest.mark.parametrize("name", ["Any", "All"])
def test_logical_reductions(name, m, k):
    # Some rows and columns have one odd element, and the others none. All the padding is odd.
    is_odd = torch.zeros(m, k, dtype=torch.bool)
    is_odd[-1, -1] = is_odd[m // 3, k // 2] = True
    for label, dtype in [(f"Reduce{name}", torch.float32), (f"{name}OfBytes", torch.uint8)]:
        x = F.pad(is_odd, (0, -k % (32 // dtype.itemsize)), value=True) ^ (name == "All")
        for pattern, axis in [("AR", 1), ("RA", 0)]:
            wanted = getattr(x[:, :k], name.lower())(axis).to(dtype)
            check(label + pattern, torch.float32, [x.to(dtype)], [m, k], wanted, types=[dtype])


@pytest.mark.parametrize(("m", "k"), [(1, 16), (19, 48), (40, 32)])
def test_running_sums(dtype, m, k):
    x = uniform(dtype, m, k, low=0)
    for name, axis in [("CumSum", 1), ("CumSumDown", 0)]:
        sums = x.double().cumsum(axis)
        check(name, dtype, [x], [m, k], sums, sums[-1])


@pytest.mark.parametrize(("m", "k"), [(1, 32), (3, 32), (19, 160)])
def test_calls_that_move_elements(dtype, m, k):
    x, mask = uniform(dtype, m, k), torch.randint(2, (m, k), dtype=torch.uint8)
    check("BroadcastRow", dtype, [x[0]], [m, k], x[0].expand(m, k))
    for columns in (k, k - 3):
        check("BroadcastColumn", dtype, [x[:, 0]], [m, columns], x[:, :1].expand(m, columns))
    check("Pad", dtype, [x[:, 3:]], [m, k - 3], F.pad(x[:, 3:], (1, 2), value=7))
    check("UnPad", dtype, [x], [m, k], x[:, :-3])
    check("Select", dtype, [x, mask], [m, k], x.masked_fill(mask.bool(), 5), real=5)
    bits = (mask.view(m, -1, 8) << torch.arange(8)).sum(2).byte()
    # A mask as wide as the source is taken for bytes.
    padded_bits = [F.pad(bits, (0, 32 - k // 8))] if k > 32 else []
    for each in (mask, F.pad(mask, (0, 32)), bits, *padded_bits):
        check("DropOut", dtype, [x, each], [m, each.shape[1], k], x * mask * 2, real=0.5)
    check("DropOutByOneRun", dtype, [x, mask], [m, k + 32, k], x * mask * 2, real=0.5)
    check("Arange", dtype, [], [k - 1], torch.arange(-5, 2 * k - 7, 2), real=-5)


@pytest.mark.parametrize(("m", "pitch", "k"), [(1, 32, 32), (3, 160, 131), (2, 1024, 1000)])
def test_sorting(dtype, m, pitch, k):
    x = torch.stack([torch.randperm(k) - 500 for _ in range(m)]).to(dtype)
    types = [dtype, torch.int32]
    for sign in (1, -1):
        wanted = x.topk(16, largest=sign > 0)
        check("TopK", dtype, [padded(x, pitch)], [m, pitch, k, 16], *wanted, real=sign, types=types)
    x = torch.randperm(pitch).to(dtype)
    sources = [x, torch.arange(pitch).int()]
    check("Sort", dtype, sources, [pitch], *x.sort(descending=True), types=types)
    values, places = x.view(-1, 32).sort(descending=True)
    places += torch.arange(0, pitch, 32)[:, None]
    check("SortGroups", dtype, sources, [pitch], values, places, types=types)


def test_quantisation(dtype):
    x = torch.arange(-160, 160).to(dtype) / 4
    wanted = (x * 4 + 3).clamp(-128, 127).char()
    check("Quant", dtype, [x], [len(x)], wanted, real=4, types=[torch.int8])
    x, scales, offsets = x.view(5, 64), torch.randint(1, 4, (64,)) * 4, torch.arange(64) - 32
    wanted = (x * scales + offsets).clamp(-128, 127).char()
    sources = [x, scales.to(dtype), offsets.to(dtype)]
    check("QuantByColumn", dtype, sources, [5, 64], wanted, types=[torch.int8])
    x, scales = torch.randint(-999, 999, (5, 48)).int(), torch.rand(48)
    words = torch.stack([scales, torch.ones(48)], 1)
    name, source = ("DequantByWords", words) if dtype == torch.float16 else ("Dequant", scales)
    check(name, dtype, [x, source], [5, 48], x * scales.double())
    x = torch.randint(-128, 128, (4, 64)).char()
    check("AntiQuant", dtype, [x], [4, 64], (x.half() + 3) / 2, real=0.5, types=[torch.float16])


@pytest.mark.parametrize(
    ("name", "n", "work_bytes", "message"),
    [
        ("Sigmoid", [64], 32, "capacity: .* sharedTmpBuffer has 32 B, and the call needs 256 B"),
        ("TanhOnTheStack", [64], 56 << 10, "capacity: .* the UB that the TPipe has left"),
        ("SinInPlace", [64], 1024, "bad-parameter: .* dst overlaps src"),
        ("SinOverWork", [64], 1024, "bad-parameter: .* sharedTmpBuffer overlaps dst"),
        ("Log10", [4097], 1024, "out-of-bounds: "),
        ("SoftMaxOfNz", [16, 16, 16], 1024, "unsupported: .* isDataFormatNZ"),
        ("Mean", [2, 1040, 1029], 32, "unsupported: .* needs a larger sharedTmpBuffer"),
        ("SoftMax", [2, 12, 12], 1024, "bad-parameter: .* a multiple of 32 B"),
        ("RmsNorm", [0, 0, 0], 1024, "bad-parameter: .* the shape is empty"),
        ("BasicRmsNorm", [4, 64, 64], 1024, "bad-parameter: .* isBasicBlock does not suit"),
        ("BasicDeepNorm", [8, 64, 60], 1024, "bad-parameter: .* a row cannot be padded"),
        ("BasicSimpleSoftMax", [8, 2048, 2048], 1024, "bad-parameter: .* isBasicBlock does not"),
        ("DeepNorm", [1, 2048, 2048], 1024, "bad-parameter: .* hLength is 2048"),
        ("NormalizeFour", [3, 8, 8], 1024, "bad-parameter: .* config's aLength is 4"),
        ("MeanOverInput", [2, 8, 8], 1024, "bad-parameter: .* the mean overlaps inputX"),
        ("WelfordUpdate", [12], 1024, "bad-parameter: .* abLength is 12"),
        ("WelfordFinalize", [12, 0, 4], 1024, "bad-parameter: .* abLength is 12"),
        ("FinalizeInPlace", [8, 0, 4], 1024, "bad-parameter: .* outputMean overlaps inputMean"),
        ("ArangeDown", [8], 1024, "bad-parameter: .* diffValue cannot be negative"),
        ("DropOut", [2, 40, 32], 1024, "bad-parameter: .* a padded row of the mask"),
        ("Quant", [40], 1024, "bad-parameter: .* a multiple of 32 B"),
        ("QuantByColumn", [2, 16], 1024, "bad-parameter: .* scaleCount is 16"),
        ("DequantByWords", [2, 16], 1024, "bad-parameter: .* each only with the other"),
    ],
)
def test_a_broken_rule_is_a_finding_at_the_call(name, n, work_bytes, message):
    with pytest.raises(ascend_ops.KernelError, match=message) as caught:
        launch(name, torch.float32, [], n, 0.5, work_bytes)
    line = line_of("high_level", "UNARY(Sigmoid)" if name == "Sigmoid" else f"CASE({name},")
    assert line in str(caught.value)
