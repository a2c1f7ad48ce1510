"""The CPU convolution on hostile data: its bound, and what a result may not depend on."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ascend_ops._testing.cases import hostile
from ascend_ops._testing.cases.conv_cases import conv_call
from ascend_ops._testing.cases.data import FLOATS, Call
from ascend_ops._testing.cases.judge import check

from .plans import plan_of
from .test_convolution import SHAPES, build, same_bits


def changed(call, x=None, **options):
    first, *others = call.args
    return Call(call.op, first if x is None else x, *others, **call.kwargs | options)


@given(data=st.data())
def test_random_hostile_calls_keep_the_bound_on_any_threads(data, cpu):
    def pick(*values):
        return data.draw(st.sampled_from(values))

    torch.manual_seed(data.draw(st.integers(0, 999)))
    size, stride, groups = pick(3, 3, 5), pick(1, 1, 2), pick(1, 1, 2)
    image = [size + stride * data.draw(st.integers(10, 24)) - pick(0, 1) for _ in range(2)]
    call = conv_call(
        (pick(2, 1), groups * pick(32, 67), *image),
        groups * pick(32, 65),
        size,
        pick(torch.float32, *FLOATS),
        bias=False,
        stride=stride,
        groups=groups,
        padding=pick(0, 1),
        dilation=pick(1, 1, 2),
        pool=pick(1, 2, 3),
        fast_math=pick(False, False, True),
    )
    pick(*hostile.EDITS)(*call.args)
    torch.set_num_threads(1)
    expected = check(call, cpu)
    torch.set_num_threads(pick(2, 5))
    assert same_bits(cpu.run(call), expected)


@pytest.mark.parametrize("name", ["3x3", "fast", "stem", "few-filters-grouped", "narrow-groups"])
def test_subnormal_weights_keep_the_bound_where_their_sums_are_subnormal(name, cpu):
    call = build(name)
    _, weight, bias = call.args
    weight[1::2] *= 1e-41
    bias[1::2] *= 1e-41
    check(call, cpu)


@pytest.mark.parametrize("channels", [64, 75, 96, 150, 300])
def test_long_sums_of_equal_terms(channels, cpu):
    x = torch.rand(1, 1, 8, 8).add(1).expand(1, channels, 8, 8)
    weight = torch.rand(64, 1, 1, 1).add(1).expand(64, channels, 1, 1)
    check(Call("fused_conv2d_maxpool", x, weight, pool=1), cpu)


def test_a_constant_sum_of_very_many_terms(cpu):
    weight = torch.linspace(1, 2, 4).view(4, 1, 1, 1).expand(4, 8192, 7, 7)
    check(Call("fused_conv2d_maxpool", torch.ones(1, 8192, 7, 7), weight, pool=1), cpu)


def test_tiles_over_equal_terms_that_one_channel_disguises(cpu):
    torch.manual_seed(0)
    x = torch.randn(8, 1, 14, 14).expand(8, 128, 14, 14)
    weight = torch.rand(64, 1, 1, 1).add(1).repeat(1, 128, 3, 3)
    weight[:, 0] *= 2
    check(Call("fused_conv2d_maxpool", x, weight, pool=1), cpu)


@pytest.mark.parametrize(
    ("size", "options"), [(3, {"algorithm": "direct"}), (1, {"algorithm": "direct"}), (3, {})]
)
def test_an_outlier_that_swallows_the_terms_after_it(size, options, cpu):
    x, weight = torch.ones(1, 96, 16, 16), torch.rand(64, 96, size, size) / 10 + 0.9
    x[0, 0, 8, 8] = 1.2 * 2**24
    check(Call("fused_conv2d_maxpool", x, weight, pool=1, **options), cpu)


def test_outliers_over_nearly_equal_weights(cpu):
    x, weight = torch.ones(1, 48, 18, 18), torch.randn(64, 48, 5, 5).div(1e4).add(1)
    x[0, :4, 9, 9] = 1.1 * 2**23
    weight *= torch.rand(64, 1, 1, 1) + 1
    check(Call("fused_conv2d_maxpool", x, weight, pool=1, padding=1), cpu)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("fast_math", [False, True])
def test_one_filter_that_hides_pixels_leaks_none(dtype, fast_math, cpu):
    call = conv_call((1, 64, 26, 26), 64, 3, dtype, pool=1, padding=1, fast_math=fast_math)
    x, weight, _ = call.args
    weight[41, :, 2] = 0
    before = cpu.run(call)
    x[..., 13:, :] += 100
    assert same_bits(cpu.run(call)[:, 41, :13], before[:, 41, :13])


@pytest.mark.parametrize(("size", "options"), [(5, {"stride": 2, "pool": 1}), (3, {"pool": 3})])
@pytest.mark.parametrize("fast_math", [False, True])
def test_pixels_that_no_output_needs_change_no_bit(size, options, fast_math, cpu):
    call = conv_call((1, 48, 42, 42), 128, size, torch.float32, fast_math=fast_math, **options)
    assert plan_of(call, cpu)["method"].startswith("winograd")
    before = cpu.run(call)
    x = call.args[0]
    x[..., -1, :], x[..., -1] = 1e30, math.nan
    assert same_bits(cpu.run(call), before)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(("shape", "filters"), [((6, 64, 26, 26), 64), ((140, 48, 4, 4), 48)])
def test_a_16_bit_image_has_the_same_bits_in_any_batch(shape, filters, dtype, cpu):
    call = conv_call(shape, filters, 3, dtype, pool=1, padding=1)
    x = call.args[0]
    x[1, 0, 1, 1], x[2], x[-2, 5, 2, 2] = 1e4, 0, math.nan
    alone = [cpu.run(changed(call, image[None])) for image in x]
    assert same_bits(check(call, cpu), torch.cat(alone))


@pytest.mark.parametrize(
    "edit",
    [
        lambda x, w: x.add_(100),
        lambda x, w: x[0, 0, 7, 9].fill_(6e4),
        lambda x, w: w[40, 0, :2, :2].fill_(10),
        lambda x, w: (x.sign_(), w.div_(1e3), w[:, 0, 0, 0].fill_(1)),
        lambda x, w: (x[:, 1:].div_(1e3), x[:, 0].sign_()),
        lambda x, w: (w.abs_(), x.abs_(), x[0, :3, 9, 9].fill_(6e4), x[0, 3:].mul_(2**-9)),
        hostile.equal_channels,
    ],
    ids=["offset", "outlier", "dominant", "one-tap", "one-channel", "swallowed", "equal-channels"],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize(("size", "layout"), [(3, "contiguous"), (5, "channels_last")])
def test_large_tiles_keep_the_bound_or_give_way(size, layout, dtype, edit, cpu):
    views = (layout, "contiguous", "contiguous")
    call = conv_call((1, 80, 38, 38), 64, size, dtype, pool=1, bias=False, views=views)
    assert plan_of(call, cpu)["method"] == "winograd4"
    edit(*call.args)
    check(call, cpu)


@pytest.mark.parametrize(
    "edit",
    [*hostile.EDITS, lambda x, w: (x[1].mul_(2**-70), w.mul_(2**-60))],
    ids=lambda f: f.__name__,
)
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize(("channels", "size"), [(3, 5), (70, 1)])
def test_products_of_bfloat16_pairs_flush_nothing_that_counts(channels, size, bias, edit, cpu):
    views = ("channels_last", "contiguous", "contiguous")
    shape = (2, channels, 13, 14)
    call = conv_call(shape, 40, size, torch.bfloat16, op="conv2d", bias=bias, views=views)
    edit(*call.args[:2])
    check(call, cpu)


@pytest.mark.parametrize(
    "edit",
    [
        lambda x, w: x.relu_(),
        lambda x, w: x.exp_(),
        lambda x, w: x[..., 7:14, :].zero_(),
        lambda x, w: w[::2].zero_(),
        lambda x, w: w.sign_(),
        lambda x, w: (x[:, 0].mul_(1e4), w[:, 0].div_(1e4)),
    ],
    ids=["relu", "heavy-tail", "blank-middle", "pruned", "binary", "unequal-channels"],
)
def test_ordinary_data_keeps_its_tiles(edit, cpu):
    call = build("3x3")
    edit(*call.args[:2])
    for tiled, direct in zip(
        check(call, cpu), cpu.run(changed(call, algorithm="direct")), strict=True
    ):
        assert not same_bits(tiled, direct)


@pytest.mark.parametrize("name", SHAPES)
def test_direct_reads_each_window_alone_and_keeps_signs(name, cpu):
    call = changed(build(name, bias=False), algorithm="direct")
    x, weight = call.args
    x.abs_().mul_(torch.rand(x[:, :1].shape) > 0.9)
    weight.abs_()
    assert not plan_of(call, cpu)["method"].startswith("winograd")
    before = check(call, cpu)
    assert before.min() >= 0

    spot = torch.zeros_like(x)
    spot[0, 0, x.shape[2] // 2, x.shape[3] // 2] = 1e30
    unseen = cpu.run(changed(call, spot)) == 0
    assert same_bits(cpu.run(changed(call, x + spot))[unseen], before[unseen])
