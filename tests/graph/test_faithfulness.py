"""Models whose result depends on what a careless rewrite would change."""

import contextlib

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.autograd import forward_ad

import ascend_ops

from .models import Net, assert_as_accurate, conv, for_one_shape, simulated


def compiled(model, *_):
    torch.compiler.reset()
    return torch.compile(model, backend="ascend_ops")


each_way_in = pytest.mark.parametrize("make", [for_one_shape, compiled])


@torch.no_grad()
def results(function, *inputs):
    for block in (contextlib.nullcontext, ascend_ops.simulate):
        with block():
            yield function(*inputs)


@each_way_in
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_weights_that_cancel_or_are_zero_still_do_behind_a_scale(make, dtype):
    model = Net(lambda m, x: m.conv(x) / 6, conv=conv(bias=False, padding=0))
    taps = torch.randint(-9, 10, (8, 8, 2, 3)).float()
    taps[:, 0] -= taps.sum(1)
    model.conv.weight.data = F.pad(taps, (0, 0, 0, 1))
    x = torch.full((1, 8, 3, 5), 128.0, dtype=dtype)
    x[:, :, 2] = 1e3 * torch.randn(8, 5)
    for result in results(make(model.to(dtype), x), x):
        assert torch.equal(result, torch.zeros_like(result))


@each_way_in
def test_a_division_by_zero_gives_infinities(make):
    model = Net(lambda m, x: m.conv(x) / m.by, conv=conv(), by=torch.arange(8.0)[:, None, None])
    x = torch.randn(1, 8, 4, 4)
    for result in results(make(model, x), x):
        torch.testing.assert_close(result, model(x))


@each_way_in
def test_a_write_behind_dropout_reaches_its_input(make):
    def forward(m, x):
        y = m.first(x)
        return m.second(m.dropout(y).relu_()) + y

    model = Net(forward, first=conv(), second=conv(), dropout=nn.Dropout())
    x = torch.randn(1, 8, 4, 4)
    for result in results(make(model, x), x):
        assert_as_accurate(result, model, x)


def test_a_dropout_that_is_on_in_eval_mode_stays():
    model, x = (
        Net(lambda m, x: F.dropout(m.conv(x).sigmoid_()), conv=conv()),
        torch.randn(1, 8, 9, 9),
    )
    assert 0.3 < (ascend_ops.optimize(model, (x,))(x) == 0).float().mean() < 0.7


def test_an_infinity_stays_in_its_group_before_a_bounded_activation():
    model = Net(lambda m, x: m.dense(F.relu6(m.grouped(x))), grouped=conv(groups=4), dense=conv())
    x = torch.randn(1, 8, 4, 4)
    x[0, 0, 1, 1] = torch.inf
    assert_as_accurate(simulated(for_one_shape(model, x), x)[0], model, x)


def test_a_negated_view():
    model, x = conv().eval(), torch.randn(1, 8, 4, 4)
    for result in results(for_one_shape(model, x), torch.complex(x, x).conj().imag):
        assert_as_accurate(result, model, -x)


def test_inputs_that_share_memory_are_refused_if_one_is_written():
    model, x = Net(lambda m, x, y: x.mul_(2) + m.conv(y), conv=conv()), torch.ones(1, 8, 4, 4)
    fast = for_one_shape(model, x.clone(), x.clone())
    with pytest.raises(RuntimeError, match="share no memory"):
        fast(x, x)
    assert (x == 1).all()


@pytest.mark.parametrize(
    "forward",
    [
        lambda m, x: m.conv(x.contiguous().sub_(0.5)),
        lambda m, x: ((y := m.conv(x)).flatten(1).relu_(), y)[1],
    ],
)
def test_another_layout_is_refused_where_it_would_turn_a_view_into_a_copy(forward):
    x = torch.ones(2, 8, 4, 4)
    fast = for_one_shape(Net(forward, conv=conv()), x.clone())
    with pytest.raises(RuntimeError, match="the example's layout"):
        fast(x.contiguous(memory_format=torch.channels_last))


def test_what_a_frozen_model_would_ignore_is_refused():
    x = torch.randn(1, 8, 4, 4)
    fast = for_one_shape(conv().eval(), x)
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="differentiated"):
        fast(forward_ad.make_dual(x, x))
    with pytest.raises(RuntimeError, match="only load_state_dict"):
        torch.func.functional_call(fast, {k: 2 * v for k, v in fast.state_dict().items()}, (x,))
    with pytest.raises(TypeError, match="dense"):
        fast(x.to_sparse())
    assert fast(x).shape == x.shape
