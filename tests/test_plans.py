"""The host planners' printed plans. EXPECTTEST_ACCEPT=1 records a deliberate change."""

import pytest
import torch
from expecttest import assert_expected_inline

from ascend_ops import fused_conv2d_maxpool, transpose, vector_add
from ascend_ops._cases.conv_cases import NETWORKS
from ascend_ops._simulator.plan import plan


def meta(*shape, dtype=torch.float16):
    return torch.empty(shape, dtype=dtype, device="meta")


def printed(work, soc="Ascend910B1"):
    (text,) = plan(work, soc).plans
    return text


def headline():
    return fused_conv2d_maxpool(meta(1, 256, 224, 224), meta(256, 256, 3, 3), meta(256))


def test_add():
    assert_expected_inline(printed(lambda: vector_add(meta(4096, 7168), meta(4096, 7168))), """""")
    assert_expected_inline(printed(lambda: vector_add(meta(4096, 13), meta(13), alpha=2)), """""")


def test_transpose():
    assert_expected_inline(printed(lambda: transpose(meta(4097, 4095))), """""")


def test_headline():
    assert_expected_inline(printed(headline), """""")


def test_past_32_bits():
    x = meta(2049, 1, 1024, 1024)
    assert_expected_inline(printed(lambda: fused_conv2d_maxpool(x, meta(1, 1, 3, 3))), """""")
    assert_expected_inline(printed(lambda: vector_add(x, x)), """""")
    assert_expected_inline(printed(lambda: transpose(x)), """""")


@pytest.mark.parametrize("soc", ["Ascend910B1", "Ascend910B4"])
def test_the_headline_never_stores_its_convolution(soc):
    packed_inputs_bytes = 2 * (256 * 224 * 224 + 256 * 256 * 3 * 3)
    assert plan(headline, soc).workspace_bytes <= packed_inputs_bytes + 16 * 2**20


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_every_network_can_be_planned_at_full_size(dtype):
    def calls():
        for _, shape, _, filters, size, options in NETWORKS:
            weight = meta(filters, shape[1], size, size, dtype=dtype)
            fused_conv2d_maxpool(meta(*shape, dtype=dtype), weight, **options)

    assert len(plan(calls).plans) == len(NETWORKS)
