"""What a call costs the host's CPU: planning alone, and the whole way through torch_npu.

python -m benchmarks.host                            with a card; without one, planning alone
python -m ascend_ops simulate -m benchmarks.host     torch_npu on the simulated device
"""

import statistics

import torch
from torch import nn

import ascend_ops
from ascend_ops._backends.npu import has_npu
from ascend_ops._build import chips, standins
from ascend_ops._cli import options
from ascend_ops._testing import measure
from ascend_ops._testing.cases.data import label
from ascend_ops._testing.cases.workloads import CONVOLUTION, Workload
from ascend_ops._text import counted, table

from . import common
from .networks.residual import resnet50
from .planning import plan

_REPEATS = 50
# Queueing costs the same for any size, and these do not keep a simulated device long.
_TINY = (
    Workload("add", "vector_add", ((64,), (64,))),
    Workload("transpose", "transpose", ((16, 16),)),
    Workload("as_strided", "as_strided", ((64,),), {"size": (4, 4), "stride": (8, 1)}),
    Workload("matmul", "matmul", ((16, 16), (16, 16))),
    Workload("convolution", CONVOLUTION, ((1, 16, 4, 4), (16, 16, 3, 3), (16,))),
)


def planning_us(workload: Workload, dtype: torch.dtype, soc: str) -> tuple[float, float]:
    """Of the first stage, when it first meets the shape and when that repeats."""
    call = workload.empty_call(dtype, "meta")
    first, *later = plan(lambda: [call() for _ in range(1 + _REPEATS)], soc).planning_us
    return first, statistics.median(later)


@torch.no_grad()
def optimized_us(model: nn.Module) -> tuple[int, float]:
    """How many layers it has, and what a call of it costs the host."""
    x = torch.zeros(1, 3, 32, 32, dtype=torch.float16)
    fast, x = ascend_ops.optimize(model.eval().half(), (x,)).to("npu"), x.to("npu")
    return fast.report.layers, measure.host_us(lambda: fast(x), "npu", calls=3)


def main(argv: list[str] | None = None) -> None:
    parser = common.parser_for(__doc__, dtypes="float16")
    parser.add_argument("--soc", type=options.chip, default=chips.DEFAULT, help="to plan for")
    arguments = parser.parse_args(argv)
    chosen = common.chosen(parser, arguments.names, more=False)
    for workload in _TINY:
        planning_us(workload, torch.float16, arguments.soc)  # pages the planners in
    rows = [
        (label(workload.name, dtype), *planning_us(workload, dtype, arguments.soc))
        for workload in chosen
        for dtype in arguments.dtype or [torch.float16]
    ]
    print("The first stage, called through ctypes, in µs measured on this CPU\n")
    print(table(("Shape", "First call", "Repeated"), rows))
    if not has_npu():
        return
    works = {each.op: each.call(torch.float16, "npu") for each in _TINY}
    times = [(op, measure.host_us(work, "npu")) for op, work in works.items()]
    for model in (nn.Conv2d(3, 8, 3), resnet50(width=4)):
        layers, whole_us = optimized_us(model)
        times.append((f"an optimised model of {counted(layers, 'layer')}", whole_us))
    x = torch.empty(64, device="npu")
    times.append(("Tensor.new_empty, for scale", measure.host_us(lambda: x.new_empty(64), "npu")))
    runtime = "the simulated runtime" if standins.are_in_use() else "CANN"
    print(f"\nA whole call through torch_npu and {runtime}, in µs measured on this CPU\n")
    print(table(("Call", "Until it is queued"), times))


if __name__ == "__main__":
    main()
