"""Functions, reductions, selection and image transposes, against torch."""

import pytest
import torch

from .harness import run

COUNT = 1024


def with_index(best, a):
    index = best.indices.to({2: torch.int16, 4: torch.int32}[a.itemsize])
    return torch.stack([best.values, index.view(a.dtype)])


def repeats(a):
    return a.view(-1, 256 // a.itemsize)[:3]


def repeat_sums(a, b, n):
    return torch.stack([repeats(a)[:, :n].sum(1), a.new_zeros(3)], 1).flatten()


def block_maxima(a, b, n):
    maxima = repeats(a).view(3, 8, -1).amax(2)
    maxima[:, n * a.itemsize // 32 :] = 0
    return maxima.flatten()


# In the order of programs/softmax.asc: the count, and the start of the result.
CALLS = {
    "Exp": (1000, lambda a, b, n: a[:n].exp()),
    "Ln": (1000, lambda a, b, n: a[:n].log()),
    "Sqrt": (1000, lambda a, b, n: a[:n].sqrt()),
    "Rsqrt": (1000, lambda a, b, n: a[:n].rsqrt()),
    "Reciprocal": (1000, lambda a, b, n: 1 / a[:n]),
    "AddRelu": (1000, lambda a, b, n: (a + b)[:n].relu()),
    "SubRelu": (1000, lambda a, b, n: (a - b)[:n].relu()),
    "ReduceSum": (1000, lambda a, b, n: a[:n].sum(0, keepdim=True)),
    "ReduceMax": (1000, lambda a, b, n: with_index(a[:n].max(0), a)),
    "ReduceMin": (1000, lambda a, b, n: with_index(a[:n].min(0), a)),
    "WholeReduceSum": (37, repeat_sums),
    "BlockReduceMax": (48, block_maxima),
    "Compare": (1000, lambda a, b, n: torch.minimum(a, b)[:n]),
    "CompareScalar": (256, lambda a, b, n: torch.where(a >= 1, a, 7)[:n]),
    "NCHW2NHWC": (320, lambda a, b, n: a[:n].view(2, 5, 32).mT.flatten()),
    "NHWC2NCHW": (320, lambda a, b, n: a[:n].view(2, 32, 5).mT.flatten()),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_call(name, dtype):
    count, function = CALLS[name]
    rows = (torch.randint(-40, 41, (2, COUNT)) / 4).to(dtype)  # so that sums are exact
    result = run(
        "softmax", "call", dtype, list(CALLS).index(name), count, inputs=[rows], out_bytes=4 * COUNT
    )
    actual, expected = result.tensor(dtype), function(*rows, count)
    tolerance = 2 * torch.finfo(dtype).eps
    torch.testing.assert_close(
        actual[: len(expected)], expected, rtol=tolerance, atol=0, equal_nan=True
    )
    assert not actual[len(expected) :].any()


@pytest.mark.parametrize(("name", "count"), [("CompareScalar", 100), ("Exp", COUNT + 1)])
def test_a_bad_count(name, count):
    args = torch.float16, list(CALLS).index(name), count
    assert run("softmax", "call", *args).kinds == {"bad-parameter"}


def test_nan_is_not_even_unequal_on_dav2201():
    rows = torch.zeros(2, COUNT)
    rows[0, :4], rows[1, :4] = torch.tensor([[1, 2, 3, torch.nan], [1, 5, torch.nan, 4]])
    result = run("softmax", "call", torch.float32, len(CALLS), 64, inputs=[rows])
    assert result.tensor(torch.float32)[:4].tolist() == [7, 2, 7, 7]


@pytest.mark.parametrize(
    ("kib", "mode", "kinds"), [(184, 2, {"uninitialized"}), (183, 2, set()), (184, 0, set())]
)
def test_select_spoils_the_top_of_ub_on_dav2201(kib, mode, kinds):
    rows = torch.ones(2, COUNT)
    assert run("softmax", "parked", kib * 1024, mode, inputs=[rows], strict=0).kinds == kinds


def test_select_pays_for_its_hidden_duplicate():
    rows = torch.ones(2, COUNT)

    def vector_us(mode):
        (launch,) = run("softmax", "parked", 64 * 1024, mode, inputs=[rows], strict=0).launches
        return launch["pipes"]["vector"]["vec"]

    move_cycles, cycles_per_us = 13, 1850
    assert (vector_us(2) - vector_us(0)) * cycles_per_us == pytest.approx(move_cycles, abs=1)


def test_a_softmax_through_queues():
    x = torch.randn(5, 301)
    result = run("softmax", "softmax", 301, inputs=[x], out_bytes=x.nbytes, blocks=5, strict=0)
    torch.testing.assert_close(result.tensor(x.dtype).view_as(x), x.softmax(1))


def test_the_platform_describes_the_chip():
    result = run("softmax", "softmax", 8, soc="Ascend910B4", print_platform=1)
    assert result.stdout.startswith(b"20 40 196352\n")
