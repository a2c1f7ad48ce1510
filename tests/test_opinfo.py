"""PyTorch's own samples and error inputs for the calls that the operators replace."""

import functools

import pytest
import torch
from torch import nn

from ascend_ops._testing.cases.data import FLOATS, Call
from ascend_ops._testing.cases.judge import check
from ascend_ops.nn import FusedConv2dMaxPool

CONV, POOL = "nn.functional.conv2d", "nn.functional.max_pool2d"


@functools.cache
def opinfo(name):
    # Importing this takes seconds, and forbids changing torch.backends' flags from then on.
    from torch.testing._internal.common_methods_invocations import op_db

    return next(op for op in op_db if op.name == name and not op.variant_test_name)


def to_call(name, sample):
    x, options = sample.input, dict(sample.kwargs)
    if name == CONV:
        return Call("conv2d", x, *sample.args, **options)
    if name != POOL:
        return Call("vector_add" if name == "add" else name, x, *sample.args, **options)
    # A pool alone is the pool of a convolution that copies each channel.
    channels = max(x.shape[-3], 1)
    return Call(
        "fused_conv2d_maxpool",
        x,
        x.new_ones(channels, 1, 1, 1),
        groups=channels,
        pool=options["kernel_size"],
        pool_stride=options.get("stride"),
        pool_padding=options.get("padding", 0),
        ceil_mode=options.get("ceil_mode", False),
    )


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *((name, dtype) for name in ("add", "transpose", "matmul", CONV) for dtype in FLOATS),
        ("add", torch.int32),
        ("transpose", torch.int64),
    ],
    ids=str,
)
def test_samples(name, dtype, local_backend):
    samples = list(opinfo(name).reference_inputs("cpu", dtype))
    assert len(samples) >= 8
    for sample in samples:
        if isinstance(sample.input, torch.Tensor):
            check(to_call(name, sample), local_backend)
        else:
            with pytest.raises(TypeError, match="a must be a Tensor"):
                local_backend.run(to_call(name, sample))


def test_as_strided_samples(local_backend):
    """torch's own as_strided indexes the storage, which is the same for these inputs."""
    samples = list(opinfo("as_strided").sample_inputs("cpu", torch.float32))
    assert samples
    for sample in samples:
        expected = torch.as_strided(sample.input, *sample.args, **sample.kwargs)
        assert torch.equal(local_backend.run(to_call("as_strided", sample)), expected)


def test_pool_samples(local_backend):
    """The operator has no indices, so values alone are compared. Dilated pools are refused."""
    matched = refused = 0
    for sample in opinfo(POOL).sample_inputs("cpu", torch.float32):
        options = sample.kwargs | {"return_indices": False}
        if options["dilation"] == 1:
            actual = local_backend.run(to_call(POOL, sample))
            assert torch.equal(actual, opinfo(POOL)(sample.input, **options)), sample
            matched += 1
        else:
            with pytest.raises(ValueError, match="pool has dilation"):
                FusedConv2dMaxPool.from_modules(nn.Conv2d(1, 1, 1), nn.MaxPool2d(**options))
            refused += 1
    assert matched >= refused > 0


@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.uint8, torch.int64, torch.float64, torch.complex64], ids=str
)
def test_samples_of_dtypes_that_go_to_aten(dtype):
    for name in ("add", "transpose", CONV):
        op = opinfo(name)
        for sample in op.sample_inputs("cpu", dtype) if op.supports_dtype(dtype, "cpu") else ():
            expected = op(sample.input, *sample.args, **sample.kwargs)
            torch.testing.assert_close(to_call(name, sample)(), expected)


@pytest.mark.parametrize("name", [CONV, POOL])
def test_error_inputs(name, local_backend):
    errors = list(opinfo(name).error_inputs("cpu"))
    assert errors
    for error in errors:
        with pytest.raises(error.error_type, match=r"^(fused_)?conv2d\w*: .* must|may be empty"):
            local_backend.run(to_call(name, error.sample_input))
