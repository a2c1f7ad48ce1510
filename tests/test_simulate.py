"""simulate(): its record, its scope, and what it refuses."""

import contextlib
import ctypes
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from expecttest import assert_expected_inline
from parity.backends import Simulator
from torch.utils.checkpoint import checkpoint

from ascend_ops import KernelError, fused_conv2d_maxpool, simulate, transpose, vector_add
from ascend_ops._build import chips
from ascend_ops._sim import acl
from ascend_ops._testing.cases.conv_cases import conv_call
from ascend_ops._testing.cases.data import Call
from ascend_ops._testing.cases.judge import check

X = torch.arange(6000.0).reshape(60, 100)


@pytest.mark.parametrize("soc", chips.architectures())
def test_every_chip(soc):
    check(Call("vector_add", X, X[0]), Simulator(soc))
    check(Call("transpose", X), Simulator(soc))
    check(conv_call((2, 5, 12, 13), 7, 3, torch.float16), Simulator(soc))


def test_the_record_grows_inside_the_block_and_stops_after_it():
    with simulate("910b4") as run:
        assert (run.launches, run.time_us, run.workspace_bytes) == ([], 0, 0)
        vector_add(X, X)
        assert len(run.launches) == 1
        fused_conv2d_maxpool(X[None], torch.ones(2, 1, 3, 3))
        workspace_bytes = run.workspace_bytes
        transpose(X)
        launches = run.launches
    transpose(X)
    assert run.soc == "Ascend910B4"
    assert run.launches == launches
    assert len(run.plans) == 3
    assert run.workspace_bytes == workspace_bytes > 0
    assert all(launch.kernel and 1 <= launch.block_dim <= 40 for launch in launches)
    times = [launch.time_us for launch in launches]
    assert run.time_us == (None if None in times else pytest.approx(sum(times)))


def test_unchecked_and_uncomputed_runs_make_the_same_launches():
    call, runs = conv_call((1, 5, 12, 13), 7, 3, torch.float16), []
    for options in ({}, {"check": False}, {"compute": False}):
        with simulate(**options) as run:
            runs.append((run, call()))
    assert runs[0][0].launches == runs[1][0].launches == runs[2][0].launches
    assert torch.equal(runs[0][1], runs[1][1]) and runs[2][1].shape == runs[0][1].shape


def test_a_call_belongs_to_the_innermost_block():
    big = torch.ones(1 << 22)
    with simulate("Ascend910B1") as outer:
        vector_add(big, big, alpha=2)  # A scaled add takes every core.
        with pytest.raises(ZeroDivisionError), simulate("Ascend910B4") as inner:
            vector_add(big, big, alpha=2)
            raise ZeroDivisionError
        vector_add(big, big, alpha=2)
    assert [launch.block_dim for launch in outer.launches] == [48, 48]
    assert [launch.block_dim for launch in inner.launches] == [40]


def test_each_thread_has_its_own_block():
    def simulated(count):
        with simulate() as run:
            for _ in range(count):
                assert torch.equal(transpose(X), X.T)
        return len(run.launches)

    with simulate() as run, ThreadPoolExecutor(3) as pool:
        transpose(X)
        assert list(pool.map(simulated, (2, 3, 4))) == [2, 3, 4]
        assert torch.equal(pool.submit(transpose, X).result(), X.T)
    assert len(run.launches) == 1


def test_backward_and_a_checkpoints_second_pass_run_on_the_simulator():
    x = X.clone().requires_grad_()
    with simulate() as run:
        transpose(x).square().sum().backward()
        assert len(run.launches) == 2
        checkpoint(lambda x: transpose(x).square(), x, use_reentrant=False).sum().backward()
        assert len(run.launches) == 5
    assert torch.equal(x.grad, 4 * X)


def test_backward_runs_where_it_is_called_and_not_where_forward_was():
    x = X.clone().requires_grad_()
    before = transpose(x).sum()
    with simulate() as run, ThreadPoolExecutor(1) as pool:
        before.backward()
        assert len(run.launches) == 1
        inside, for_a_thread = transpose(x).sum(), transpose(x).sum()
        pool.submit(for_a_thread.backward).result()
    inside.backward()
    assert len(run.launches) == 3 and torch.equal(x.grad, torch.full_like(X, 3))


def test_a_compiled_function_follows_the_block():
    compiled = torch.compile(transpose, backend="aot_eager", fullgraph=True)
    compiled(X)
    with simulate() as run:
        compiled(X)
    assert len(run.launches) == 1


def test_transpose_moves_dtypes_that_acl_has_no_name_for():
    x = X.to(torch.float8_e5m2fnuz)
    with simulate():
        assert torch.equal(transpose(x).view(torch.uint8), x.view(torch.uint8).T)


def test_refusals_launch_nothing_and_the_next_call_works():
    x, weight = torch.ones(1, 1, 300, 300), torch.ones(1, 1, 1, 1)
    text = ""
    with simulate() as run:
        for call in (
            lambda: vector_add(X.long(), X.long()),
            lambda: vector_add(X, X.long()),
            lambda: vector_add(X[:0].double(), 1),
            lambda: transpose(X.to(torch.complex128)),
            lambda: fused_conv2d_maxpool(x.double(), weight.double()),
            lambda: fused_conv2d_maxpool(x, x[..., :256, :1]),
            lambda: fused_conv2d_maxpool(x, weight, stride=64),
            lambda: fused_conv2d_maxpool(x, weight, dilation=256),
            lambda: fused_conv2d_maxpool(x, weight, pool=23),
        ):
            with pytest.raises(RuntimeError) as caught:
                call()
            text += f"{caught.type.__name__}: {caught.value}\n"
        assert run.launches == []
        assert torch.equal(vector_add(X, X), 2 * X)
    assert_expected_inline(
        text,
        """\
NotImplementedError: vector_add: the result must be float16, bfloat16, float32 or int32 for the Ascend kernel, got torch.int64
NotImplementedError: vector_add: b must be float16, bfloat16, float32 or int32 for the Ascend kernel, got torch.int64
NotImplementedError: vector_add: the result must be float16, bfloat16, float32 or int32 for the Ascend kernel, got torch.float64
NotImplementedError: transpose: x must have elements of 1, 2, 4 or 8 bytes for the Ascend kernel, got torch.complex128
NotImplementedError: fused_conv2d_maxpool: x must be float16, bfloat16 or float32 for the Ascend kernel, got torch.float64
RuntimeError: fused_conv2d_maxpool: weight's height and width must be at most 255 on an NPU, got (256, 1)
RuntimeError: fused_conv2d_maxpool: stride must be at most 63 on an NPU, got (64, 64)
RuntimeError: fused_conv2d_maxpool: dilation must be at most 255 on an NPU, got (256, 256)
RuntimeError: fused_conv2d_maxpool: pool must cover at most 512 pixels on an NPU, got (23, 23)
""",
    )


def test_unknown_chip():
    with pytest.raises(ValueError, match="got 'Ascend310P3'"), simulate("Ascend310P3"):
        pass


@contextlib.contextmanager
def _mutant(name):
    library = acl.library("libascend_ops_sim")
    library.ascend_sim_listed_mutants.restype = ctypes.c_char_p
    library.ascend_sim_choose_mutant(name)
    try:
        yield library.ascend_sim_listed_mutants
    finally:
        library.ascend_sim_choose_mutant(None)


def test_a_finding_raises_and_the_next_call_works():
    with simulate():
        with _mutant(b"") as listed:
            vector_add(X, X)
            broken = next(name for name in listed().splitlines() if b"remove" in name)
        with _mutant(broken), pytest.raises(KernelError, match=r"\.(asc|h):\d+") as caught:
            vector_add(X, X)
        assert torch.equal(vector_add(X, X), 2 * X)
    error = caught.value
    assert str(error).startswith(f"{error.findings[0].kind}: ")
    assert pickle.loads(pickle.dumps(error)).findings == error.findings


def test_device_memory_is_given_back():
    def free_bytes():
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        query = acl.library("libascend_ops_sim").ascend_sim_aclrtGetMemInfo
        assert query(1, ctypes.byref(free), ctypes.byref(total)) == 0
        return free.value

    acl.ensure_device()
    before, during = free_bytes(), set()
    with simulate():
        for _ in range(3):
            fused_conv2d_maxpool(X[None], torch.ones(2, 1, 3, 3))
            during.add(free_bytes())
    assert len(during) == 1 and free_bytes() == before


def test_a_tensor_changed_between_calls_is_read_anew():
    with simulate():
        y = transpose(X)
        assert torch.equal(transpose(y), X)
        y.numpy()[5, 7] = -1
        assert transpose(y)[7, 5] == -1
