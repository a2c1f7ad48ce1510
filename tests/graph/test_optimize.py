"""The module that optimize returns: its inputs, results, storage and errors."""

import collections
import copy
import io
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn
from torch.export import Dim

import ascend_ops
from ascend_ops import optimize

from .models import Net, Small, assert_as_accurate, conv, for_one_shape, simulated

Pair = collections.namedtuple("Pair", "scores extra")


def images(batch=1, rows=8, columns=8):
    return torch.randn(batch, 3, rows, columns)


@pytest.fixture(scope="module")
def small():
    torch.manual_seed(1)
    model = Small()
    return model, optimize(model, (images(),))


@pytest.mark.parametrize("batch", [0, 1, 2, 17])
def test_other_batch_sizes_work(small, batch):
    (model, fast), x = small, images(batch)
    assert_as_accurate(fast(x), model, x)
    assert_as_accurate(simulated(fast, x)[0], model, x)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[1:, :, :8, :8].contiguous(memory_format=torch.channels_last),
        lambda x: x[1:, :, ::2, 1::2],
        lambda x: x[:1, :1, :8, :8].expand(2, 3, 8, 8),
    ],
)
def test_an_input_may_have_any_strides(small, view):
    (model, fast), x = small, view(images(3, 16, 16))
    assert_as_accurate(simulated(fast, x)[0], model, x)


def test_a_model_that_treats_one_image_differently():
    def forward(m, x):
        y = m.a(x).mean((2, 3), keepdim=True).squeeze()
        return y * 2 if len(x) == 1 else y / x.shape[0]

    model = Net(forward, a=conv(3))
    fast = optimize(model, (images(4),))
    for x in (images(1), images(3)):
        assert_as_accurate(fast(x), model, x)


def test_a_model_that_fixes_its_batch_says_so():
    model = Net(lambda m, x: torch.cat([m.a(image[None]) for image in x]), a=conv(3))
    fast, x = optimize(model, (images(2),)), images(2)
    assert_as_accurate(fast(x), model, x)
    with pytest.raises(RuntimeError, match=r"must be 2, got .* fixed the batch size.*compile"):
        fast(images(3))


@pytest.mark.filterwarnings("ignore:The tensor attribute")
def test_a_model_that_remembers_its_last_shape_keeps_its_memory():
    def forward(m, x):
        if m.shape != x.shape:
            m.shape, m.offsets = x.shape, torch.arange(x.shape[3])
        return m.a(x) + m.offsets

    model = nn.Sequential(Net(forward, a=conv(3))).eval()
    model[0].shape = None
    model(images(2))
    fast = optimize(model, (images(2),))
    assert [type(size) for size in model[0].shape] == [int] * 4
    for x in (images(1), images(2), images(5)):
        assert_as_accurate(fast(x), model, x)


def test_dynamic_shapes_allow_other_sizes_within_their_rules():
    model = Small()
    del model.stem[3]  # torch 2.9's own max pool guards on whether a size is even
    rules = {"images": {2: Dim("rows", min=4, max=20), 3: 2 * Dim("half", min=2, max=9)}}
    fast = optimize(model, (images(),), dynamic_shapes=rules)
    for x in (images(1, 11, 6), images(3, 20, 18)):
        assert_as_accurate(simulated(fast, x)[0], model, x)
    with pytest.raises(RuntimeError, match="dimension 2 of images must be between 4 and 20"):
        fast(images(2, 21))
    with pytest.raises(RuntimeError, match="dimension 3 of images must be 2"):
        fast(images(2, 8, 7))


def test_a_branch_on_a_size_is_never_taken_wrongly():
    class Even(nn.Conv2d):
        def forward(self, x):
            return super().forward(x if x.shape[0] % 2 == 0 else -x)

    model, dynamic = Even(3, 4, 1).eval(), ({0: Dim.AUTO},)
    stored = io.BytesIO()
    torch.export.save(torch.export.export(model, (images(2),), dynamic_shapes=dynamic), stored)
    stored.seek(0)
    for fast in (optimize(model, (images(2),)), optimize(torch.export.load(stored))):
        x = images(4)
        assert_as_accurate(fast(x), model, x)
        with pytest.raises(RuntimeError, match="was captured for"):
            fast(images(3))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda f: f(images(1, 9)),
            RuntimeError,
            "dimension 2 of images must be 8.*dynamic_shapes",
        ),
        (lambda f: f(images()[0]), RuntimeError, "images must have 4 dimensions"),
        (lambda f: f(images().half()), RuntimeError, "example's dtype, torch.float32"),
        (lambda f: f([1]), RuntimeError, "images must be a tensor, got list"),
        (lambda f: f(images(), 2), TypeError, r"must be the example's \(images\)"),
        (lambda f: f(x=images()), TypeError, r"\['x'\] by name"),
        (lambda f: f(images().requires_grad_()), RuntimeError, "is for inference"),
        (lambda f: torch.autocast("cpu")(f)(images()), RuntimeError, "autocast must be off"),
        (lambda f: f.half(), TypeError, "cannot become torch.float16"),
        (lambda f: f.train(), RuntimeError, "cannot enter training mode"),
    ],
)
def test_a_bad_call_is_refused_and_the_next_works(small, call, error, message):
    (model, fast), x = small, images()
    with pytest.raises(error, match=message):
        call(fast)
    assert_as_accurate(fast.eval().float().to("cpu")(images=x), model, x)


def _counting(m, x):
    m.count.add_(1)
    return x


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: optimize(Small().train(), (images(),)), ValueError, "must be in eval mode"),
        (lambda: for_one_shape(Small().train(), images()), ValueError, "stem.1 is in training"),
        (lambda: optimize(Small(), images()), TypeError, "must be a tuple"),
        (lambda: optimize(Small(), ()), TypeError, "do not fit the model"),
        (lambda: optimize(len, ()), TypeError, "must be an nn.Module"),
        (lambda: optimize(Small(), (images(),), fast_math=1), TypeError, "must be a bool"),
        (lambda: optimize(Small(), (images(),), dynamic_shapes={"x": None}), ValueError, "images"),
        (
            lambda: optimize(Net(lambda m, x: x if x.sum() > 0 else -x), (images(),)),
            RuntimeError,
            'cannot capture the model.*backend="ascend_ops"',
        ),
        (
            lambda: optimize(Net(_counting, count=torch.zeros(1)), (images(),)),
            ValueError,
            "it writes count",
        ),
    ],
)
def test_a_bad_model_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_nested_arguments_keywords_and_results():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.a = conv(3)

        def forward(self, pair, *, gain):
            return Pair(self.a(pair["x"]) * gain, {"none": None, "sum": pair["x"] + pair["y"]})

    model, pair = Model().eval(), {"x": images(), "y": images()}
    fast = copy.deepcopy(optimize(torch.export.export(model, (pair,), {"gain": 3})))
    result = fast(gain=3, pair=dict(reversed(pair.items())))
    assert type(result) is Pair
    torch.testing.assert_close(result, model(pair, gain=3))
    with pytest.raises(RuntimeError, match="gain must be 3, as in the example, got 4"):
        fast(pair, gain=4)
    with pytest.raises(TypeError, match="nested as the example's"):
        fast({"x": images()}, gain=3)


@pytest.mark.parametrize("run", [lambda f, x: f(x), lambda f, x: simulated(f, x)[0]])
def test_results_share_memory_as_the_models_do(run):
    def forward(m, x):
        before = x.clone()
        y = m.a(x)
        x.mul_(2)
        return y, y[:, :2], y.clone(), before, x, x[0], m.a.bias, y.tanh()

    model, x = Net(forward, a=conv(3)), images(2)
    fast, given = for_one_shape(model, x.clone()), x.clone()
    results = run(fast, given)
    assert_as_accurate(results, model, x)
    y, part, other, before, same, first, bias, last = results
    assert torch.equal(given, 2 * x) and same is given
    assert part.data_ptr() == y.data_ptr() != other.data_ptr()
    assert first.data_ptr() == given.data_ptr() != before.data_ptr()
    assert y.is_contiguous() and last.is_contiguous() and not y.requires_grad
    bias.zero_()
    assert_as_accurate(run(fast, x.clone()), model, x)


def test_the_model_is_untouched_and_shares_nothing():
    model, x = nn.Sequential(conv(3), nn.GroupNorm(2, 8), nn.Linear(8, 8)).eval(), images()
    original = copy.deepcopy(model)
    with torch.inference_mode():
        fast = optimize(model, (x,))
    torch.testing.assert_close(model.state_dict(), original.state_dict(), rtol=0, atol=0)
    for parameter in model.parameters():
        parameter.data.zero_()
    fast.load_state_dict(fast.state_dict())
    assert_as_accurate(fast(x), original, x)


@pytest.mark.filterwarnings("error")
def test_it_survives_copies_and_files_without_its_packed_weights(small):
    (model, fast), x = small, images(2)
    before, after = io.BytesIO(), io.BytesIO()
    torch.save(copy.deepcopy(fast), before)
    expected = simulated(fast, x)[0]
    torch.save(fast, after)
    assert abs(after.tell() - before.tell()) < 512
    after.seek(0)
    for other in (copy.deepcopy(fast), torch.load(after, weights_only=False)):
        assert torch.equal(simulated(other, x)[0], expected)
        assert other.report == fast.report
    assert sum(x.numel() for x in fast.state_dict().values()) < sum(
        x.numel() for x in model.parameters()
    )


def _with_awkward_arguments(m, x):
    y = torch.cond(x.sum() > 0, lambda x: m.a(x), lambda x: -m.a(x), (x,))
    return y.contiguous(memory_format=torch.channels_last), torch.zeros(x.shape[0], 2)


def test_branches_and_memory_formats_are_stored_too():
    model, x, stored = Net(_with_awkward_arguments, a=conv(3)), images(), io.BytesIO()
    torch.save(for_one_shape(model, x), stored)
    stored.seek(0)
    fast = torch.load(stored, weights_only=False)
    assert fast.report.share == 0 and "cond" in str(fast.report)
    torch.testing.assert_close(fast(x), model(x), check_stride=True)


def test_a_state_dict_replaces_weights_that_were_packed(small):
    (model, fast), x = small, images()
    other = optimize(Small(), (x,))
    simulated(other, x)
    other.load_state_dict(fast.state_dict())
    assert_as_accurate(other(x), model, x)
    assert_as_accurate(simulated(other, x)[0], model, x)


def test_threads_may_call_it_at_once(small):
    fast, inputs = copy.deepcopy(small[1]), [images(1 + i % 3) for i in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: simulated(fast, x)[0], inputs))
    for result, x in zip(results, inputs, strict=True):
        assert_as_accurate(result, small[0], x)


def test_it_runs_inside_a_compiled_function(small):
    (model, fast), x = small, images()
    compiled = torch.compile(lambda x: fast(x + 0), backend="eager")
    with ascend_ops.simulate() as run:
        assert_as_accurate(compiled(x), model, x)
    assert len(run.plans) == 1
