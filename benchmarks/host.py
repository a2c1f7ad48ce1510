"""What a call costs the host's CPU: planning alone, and the whole way through torch_npu.

python -m benchmarks.host                            with a card; without one, planning alone
python -m ascend_ops simulate -m benchmarks.host     torch_npu on the simulated device
"""

import itertools
import statistics

import torch

from ascend_ops._backends.chain import ARENA, Chain, Step, View
from ascend_ops._backends.npu import has_npu
from ascend_ops._build import chips, standins
from ascend_ops._cli import options
from ascend_ops._testing import measure
from ascend_ops._testing.cases.data import label
from ascend_ops._testing.cases.workloads import CONVOLUTION, Workload
from ascend_ops._text import table

from . import common
from .planning import plan

_REPEATS = 50
_CHAIN_LAYERS = 50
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


def chain_us(layers: int) -> float:
    """Of a chain of small linear layers, such as an optimised model makes."""
    x, weight, out = (torch.zeros(16, 16, dtype=torch.float16, device="npu") for _ in range(3))
    first = View(0, 0, x.dtype, (16, 16), (16, 1))
    between = [first._replace(slot=ARENA, offset_bytes=i % 2 * x.nbytes) for i in range(layers - 1)]
    steps = [
        Step("matmul", {"a": a, "b": first._replace(slot=1), "activation": "relu"}, result)
        for a, result in itertools.pairwise([first, *between, first._replace(slot=2)])
    ]
    chain = Chain(steps, 2 * x.nbytes)
    return measure.host_us(lambda: chain.run([x, weight], [out]), "npu", calls=10)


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
    whole_us = chain_us(_CHAIN_LAYERS)
    times += [
        ("a chain of 1 layer", chain_us(1)),
        (f"a chain of {_CHAIN_LAYERS} layers", whole_us),
        ("the same, for each layer", whole_us / _CHAIN_LAYERS),
    ]
    x = torch.empty(64, device="npu")
    times.append(("Tensor.new_empty, for scale", measure.host_us(lambda: x.new_empty(64), "npu")))
    runtime = "the simulated runtime" if standins.are_in_use() else "CANN"
    print(f"\nA whole call through torch_npu and {runtime}, in µs measured on this CPU\n")
    print(table(("Call", "Until it is queued"), times))


if __name__ == "__main__":
    main()
