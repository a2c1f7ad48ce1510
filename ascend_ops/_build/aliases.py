"""The vendor's many headers, each of which stands here for the one that holds it all."""

from collections.abc import Iterator
from pathlib import Path

from . import cache

_BASIC = """basic_intf common cube_intf event log macros tensor tpipe type utils vec_intf
    operator_intf operator_atomic_intf operator_block_sync_intf operator_cache_intf
    operator_common_intf operator_data_copy_intf operator_dump_tensor_intf operator_fixpipe_intf
    operator_list_tensor_intf operator_mm_intf operator_proposal_intf operator_scalar_intf
    operator_sys_var_intf operator_vec_binary_intf operator_vec_binary_scalar_intf
    operator_vec_brcb_intf operator_vec_cmpsel_intf operator_vec_duplicate_intf
    operator_vec_gather_intf operator_vec_reduce_intf operator_vec_transpose_intf
    operator_vec_unary_intf operator_vec_vconv_intf"""
_HIGH_LEVEL = {
    "activation": "geglu gelu logsoftmax reglu sigmoid silu softmax swiglu swish",
    "filter": "dropout",
    "index": "arithprogression",
    "math": """acos acosh asin asinh atan atanh axpy ceil clamp cos cosh cumsum digamma erf erfc exp
        floor fmod frac lgamma log power round sign sin sinh tan tanh trunc xor""",
    "normalization": "batchnorm deepnorm groupnorm layernorm normalize rmsnorm welfordfinalize",
    "pad": "broadcast pad",
    "quantization": "ascend_antiquant ascend_dequant ascend_quant",
    "reduce": "mean reduce sum",
    "select": "selectwithbytesmask",
    "sort": "sort topk",
}
_OTHERS = """adv_api/kernel_api adv_api/activation/simplesoftmax adv_api/activation/softmaxflashv2
    adv_api/activation/softmaxgrad adv_api/utils/init_global_memory lib/utils/init_global_memory
    lib/pad/kernel_operator_pad_intf utils/debug/asc_assert utils/debug/asc_dump utils/std/algorithm
    utils/std/cmath utils/std/tuple utils/std/type_traits utils/std/utility"""
_KERNEL, _HOST = "kernel_operator.h", "tiling/tiling_api.h"


def _aliases() -> Iterator[tuple[str, str]]:
    for name in _BASIC.split():
        yield from ((f"{root}kernel_{name}.h", _KERNEL) for root in ("", "basic_api/"))
    for group, names in _HIGH_LEVEL.items():
        for name in names.split():
            yield from ((f"{root}/{group}/{name}.h", _KERNEL) for root in ("adv_api", "lib"))
            for root in ("adv_api", "lib", "tiling"):
                yield f"{root}/{group}/{name}_tiling.h", _HOST
    yield from ((f"{name}.h", _KERNEL) for name in _OTHERS.split())
    yield "adv_api/tiling_api.h", _HOST


def flags() -> list[str]:
    """They are searched last, so that a program's header of the same name wins."""
    texts = {name: f'#include "{header}"\n' for name, header in _aliases()}

    def write(directory: Path) -> None:
        for name, text in texts.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text)

    return ["-idirafter", str(cache.cached("headers", [repr(texts)], write))]
