"""Every kind of finding, on the kernels in programs/faults.asc."""

import re
import textwrap

import pytest
from expecttest import assert_expected_inline

from .harness import PROGRAMS, run

SOURCE = PROGRAMS / "faults.asc"
KINDS = {
    "race": """read_before_load flag_set_too_early reload_during_store overlapping_stores
        blocks_share_output blocks_store_different_constants scalar_stores_share_a_line
        scalar_store_stays_in_cache signal_on_the_wrong_pipe small_mmads fixpipe_before_mmad
        stale_scalar_read overlapping_loads blocks_add_through_a_pointer""",
    "out-of-bounds": """past_the_allocation into_another_allocation no_global_buffer
        past_the_tensor past_l0a wild_gather wild_pointer stack_overflow
        pointer_before_the_allocation""",
    "capacity": "tensor_beyond_l1 queues_beyond_ub",
    "misaligned": "odd_ub_address odd_l0b_address",
    "uninitialized": """padding_reaches_the_host padding_is_not_masked last_blocks_data
        accumulator_never_cleared scalar_read_of_nothing""",
    "deadlock": """wait_without_set idle_vector_core barrier_in_a_vector_kernel unit_flag_never_set
        tensor_never_freed endless_loop endless_polling""",
    "unpaired-flag": """set_twice left_set one_vector_core_signals counter_overflow
        unit_flag_left_set""",
    "bad-parameter": """too_many_bursts mask_beyond_a_repeat bfloat16_without_rounding
        dst_overlaps_src repeat_reads_an_earlier_result transposed_float_fractals
        transpose_over_its_source failed_assertion""",
    "unsupported": "l0c_to_ub mmad_on_a_vector_core gatherb_over_its_offsets",
}
STRICT_KINDS = {
    "race": "no_vector_barrier no_scalar_event blocks_store_one_constant no_final_barrier",
    "out-of-bounds": "cube_tensor_too_small",
    "capacity": "reserved_ub",
    "bad-parameter": "no_initialisation reserved_event",
    "unsupported": "vector_call_on_both_kinds",
}


def cases(table):
    return [(kernel, kind) for kind, kernels in table.items() for kernel in kernels.split()]


def launch(kernel, fixed=False, blocks=2, **settings):
    return run("faults", kernel, fixed, blocks=blocks, timeout=1, **settings)


def assert_found(result, kernel, kind):
    assert result.kinds == {kind}
    assert result.status == 1
    text = SOURCE.read_text()
    start = text.index(f"KERNEL({kernel},")
    marked = set()
    for mark in re.compile("// here").finditer(text, start, text.index("\n}\n", start)):
        # A call that wraps is cited at any of its lines.
        first = max(text.rindex(end, 0, mark.start()) for end in (";\n", "{\n", "}\n")) + 2
        first = max(first, text.rfind("// here\n", 0, mark.start()) + 8)
        marked.add(range(text.count("\n", 0, first) + 1, text.count("\n", 0, mark.start()) + 2))
    cited = [int(line) for line in re.findall(r"faults\.asc:(\d+)", str(result.findings))]
    assert marked
    assert all(any(line in lines for line in cited) for lines in marked), result.findings


@pytest.mark.parametrize(("kernel", "kind"), cases(KINDS))
def test_fault(kernel, kind):
    assert_found(launch(kernel, strict=0), kernel, kind)
    fixed = launch(kernel, fixed=True)
    assert (fixed.status, fixed.findings) == (0, [])


@pytest.mark.parametrize(("kernel", "kind"), cases(STRICT_KINDS))
def test_strict_fault(kernel, kind):
    assert_found(launch(kernel), kernel, kind)
    assert launch(kernel, strict=0).findings == []
    assert launch(kernel, fixed=True).findings == []


def test_every_kernel_is_a_case():
    listed = {kernel for kernel, _ in cases(KINDS) + cases(STRICT_KINDS)}
    assert set(re.findall(r"^KERNEL\((\w+)", SOURCE.read_text(), re.M)) == listed | {"barrier"}


def message(kernel):
    (finding,) = launch(kernel).findings
    return textwrap.fill(re.sub(r"\S*faults\.asc:\d+", "LINE", finding["message"]), 90)


def test_messages():
    assert_expected_inline(
        message("read_before_load"),
        """\
LINE: Relu on AIV 0, pipe V, reads bytes [0, 256) of UB while LINE: DataCopy on pipe MTE2
still writes them (read after write). Put SetFlag and WaitFlag<HardEvent::MTE2_V> between
them [kernel read_before_load]""",
    )
    assert_expected_inline(
        message("signal_on_the_wrong_pipe"),
        """\
LINE: DataCopy on AIV 0, pipe MTE2, reads bytes [0, 1024) of a GM allocation of 4096 B
while LINE: Fixpipe on AIC 0, pipe FIX, still writes them (read after write). Give the
cores separate bytes, or order them with CrossCoreSetFlag on the first one's pipe and
CrossCoreWaitFlag [kernel signal_on_the_wrong_pipe]""",
    )
    assert_expected_inline(
        message("idle_vector_core"),
        """\
LINE: AIC 0 waits for cross-core flag 3; LINE: AIC 1 waits for cross-core flag 3; AIV 0
has ended. No core is left to set it. In mode 2 an AIC needs a set from both its AIVs, and
in mode 0 every core of the kind must set the flag, even an idle one [kernel
idle_vector_core]""",
    )
    assert_expected_inline(
        message("padding_reaches_the_host"),
        """\
LINE: DataCopyPad on pipe MTE3 of an AIV in kernel padding_reaches_the_host stored
uninitialised data to bytes [40, 44) of a GM allocation of 4096 B, and the host copied it
(4 such bytes in all). Initialise the source, or store only its valid part""",
    )
    assert_expected_inline(
        message("failed_assertion"),
        """LINE: assertion on AIV 0: `args[0] == 1` is false: got 0 [kernel failed_assertion]""",
    )


@pytest.mark.parametrize(("soc", "cores"), [("Ascend910B1", 48), ("Ascend910B4", 40)])
def test_a_barrier_needs_every_block_resident(soc, cores):
    assert launch("barrier", blocks=cores, soc=soc).findings == []
    assert launch("barrier", blocks=cores + 1, soc=soc).kinds == {"deadlock"}


@pytest.mark.parametrize("blocks", [0, -1, 65536])
def test_block_count(blocks):
    assert launch("barrier", blocks=blocks).kinds == {"bad-parameter"}


def test_without_the_checker_limits_still_hold():
    assert launch("read_before_load", check=0).findings == []
    assert launch("padding_reaches_the_host", check=0).findings == []
    assert launch("past_the_allocation", check=0).kinds == {"out-of-bounds"}


def test_without_computing_races_are_still_found():
    assert launch("read_before_load", compute=0).kinds == {"race"}
    assert launch("padding_reaches_the_host", compute=0).findings == []
