"""torch.compile through torchair, as the torch_npu wheel ships it."""

from unittest import mock

import npu_worker
import pytest
import torch

import ascend_ops

from .test_binding import block, block_inputs, reference_block, to


@pytest.fixture(scope="module")
def device():
    """A process of its own: torch_npu's torchair fails to load after its npugraph_ex back end."""
    worker = npu_worker.Worker()
    yield worker
    worker.close()


def compile_block(mode, function=block, decompositions=None):
    import torchair

    config = torchair.CompilerConfig()
    config.mode = mode
    # CANN's graph engine is not simulated. This converts for it, and then runs in torch.
    config.debug.run_eagerly = mode == "max-autotune"
    backend = torchair.get_npu_backend(
        compiler_config=config, custom_decompositions=decompositions or {}
    )
    torch.compiler.reset()
    return torch.compile(function, backend=backend, fullgraph=True, dynamic=False)


def without_graph_engine():
    import torchair  # noqa: F401

    return mock.patch("torchair._ge_concrete_graph.fx2ge_converter.initialize_graph_engine")


def test_reduce_overhead_mode_captures_our_kernels(device):
    compiled = compile_block("reduce-overhead")
    for _ in range(3):
        inputs = block_inputs()
        assert torch.equal(compiled(*to(device, inputs)).cpu(), reference_block(*inputs))


def test_ge_mode_converts_the_decompositions(device):
    def every_operator(x, weight, bias):
        y = block(x, weight, bias)
        y = ascend_ops.matmul(y, x[0, 0, :3], activation="relu", out_dtype=torch.float32)
        return ascend_ops.as_strided(ascend_ops.vector_add(y, 1), (3, 5), (7, -1), 4)

    inputs = block_inputs()
    with without_graph_engine():
        compiled = compile_block("max-autotune", every_operator, ascend_ops.decompositions())
        assert torch.equal(compiled(*to(device, inputs)).cpu(), every_operator(*inputs))


def test_ge_mode_finds_what_it_needs_to_call_back(device):
    """Newer torchair wraps an operator for GE, if its schema suits and it has an NPU kernel."""
    import torchair  # noqa: F401

    codegen = pytest.importorskip("torchair._ge_concrete_graph.custom_op_codegen_common")
    block(*to(device, block_inputs()))
    for op in ascend_ops.decompositions():
        assert codegen.determine_callback_path(op) == "python"
        assert codegen.build_reg_op_proto(codegen.extract_schema_info(op)).outputs
