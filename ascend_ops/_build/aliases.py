"""The vendor's many headers, each of which stands here for the one that holds it all."""

from collections.abc import Iterator
from pathlib import Path

from . import cache

_BASIC = """base_types basic_intf common cube_intf event log macros tensor tpipe type utils vec_intf
    operator_intf struct_binary struct_brcb struct_data_copy struct_fixpipe struct_gather struct_mm
    struct_proposal struct_transpose struct_unary"""
_CALLS = """atomic block_sync cache common data_copy determine_compute_sync dump_tensor fixpipe
    list_tensor mm proposal scalar set_atomic sys_var utils vec_binary vec_binary_scalar vec_brcb
    vec_cmpsel vec_createvecindex vec_duplicate vec_gather vec_gather_mask vec_mulcast vec_reduce
    vec_ternary_scalar vec_transpose vec_unary vec_vconv"""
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
    utils/debug/asc_assert utils/debug/asc_dump utils/std/algorithm
    utils/std/cmath utils/std/tuple utils/std/type_traits utils/std/utility
    impl/dav_c220/kernel_operator_reg_others_impl"""
_MORE = {
    "lib/matmul_intf.h": """adv_api/matmul/matmul adv_api/matmul/matmul_intf adv_api/matmul/tiling
        lib/matmul/matmul lib/matmul/tiling lib/matrix/matmul/matmul lib/matrix/matmul/tiling""",
    "tiling/tiling_api.h": "adv_api/tiling_api tiling/broadcast/broadcast_tiling",
    "tiling/platform/platform_ascendc.h": "platform/platform_ascendc",
    "base/alog_pub.h": "base/dlog_pub dlog_pub slog toolchain/slog",
    "op_common/log/log.h": "log/error_code op_common/log/error_code",
    "platform/platform_info.h": "platform/platform_info_def",
    "graph/tensor.h": "graph/operator",
    "register/op_impl_registry.h": """register/op_impl_kernel_registry runtime/continuous_vector
        exe_graph/runtime/continuous_vector exe_graph/runtime/storage_format
        register/device_op_impl_registry""",
}
_KERNEL, _HOST = "kernel_operator.h", "tiling/tiling_api.h"


def _aliases() -> Iterator[tuple[str, str]]:
    for name in [*_BASIC.split(), *(f"operator_{each}_intf" for each in _CALLS.split())]:
        yield from ((f"{root}kernel_{name}.h", _KERNEL) for root in ("", "basic_api/"))
    for group, names in _HIGH_LEVEL.items():
        for name in names.split():
            yield from ((f"{root}/{group}/{name}.h", _KERNEL) for root in ("adv_api", "lib"))
            yield f"lib/{group}/kernel_operator_{name}_intf.h", _KERNEL
            for root in ("adv_api", "lib", "tiling"):
                yield f"{root}/{group}/{name}_tiling.h", _HOST
    yield from ((f"{name}.h", _KERNEL) for name in _OTHERS.split())
    for header, names in _MORE.items():
        yield from ((f"{name}.h", header) for name in names.split())


def flags() -> list[str]:
    """They are searched last, so that a program's header of the same name wins."""
    texts = {name: f'#include "{header}"\n' for name, header in _aliases()}

    def write(directory: Path) -> None:
        for name, text in texts.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text)

    return ["-idirafter", str(cache.cached("headers", [repr(texts)], write))]
