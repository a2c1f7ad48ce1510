"""relu(a @ b.T) on a simulated Ascend 950, three ways: where do the sums meet the vector cores?

python examples/matmul_relu.py [SIZE]
"""

import os
import sys
from unittest import mock

import torch

import ascend_ops

SOC = "Ascend950PR_9579"
# The planner takes the last by itself. The times are those that Huawei publishes for its own
# kernels at a size of 8192, in the cv_datapath sample of cann-samples.
WAYS = (
    ("two launches", "second-launch", 4193),
    ("fused through GM", "gm", 3910),
    ("fused through UB", "ub", 3852),
)


def matmul_relu(a: torch.Tensor, b: torch.Tensor, route: str) -> torch.Tensor:
    with mock.patch.dict(os.environ, ASCEND_OPS_MATMUL_PLAN=f"route={route},slices=1"):
        return ascend_ops.matmul(a, b, transpose_b=True, activation="relu", out_dtype=torch.float32)


def check(route: str) -> None:
    """A small call under the checker. Its values are integers, so it must be exact."""
    a, b = (torch.randint(-3, 4, shape).half() for shape in ((300, 200), (270, 200)))
    with ascend_ops.simulate(SOC):
        result = matmul_relu(a, b, route)
    assert torch.equal(result, (a.float() @ b.float().T).relu())


def modelled_us(route: str, size: int) -> list[float]:
    a, b = (torch.empty(size, size, dtype=torch.float16) for _ in range(2))
    with ascend_ops.simulate(SOC, check=False, compute=False) as run:
        matmul_relu(a, b, route)
    return [launch.time_us or 0.0 for launch in run.launches]


def main(size: int = 8192) -> None:
    print(f"{size} x {size} x {size}, float16 in and float32 out, on {SOC}")
    for name, route, published_us in WAYS:
        check(route)
        times = modelled_us(route, size)
        parts = f" ({' + '.join(f'{time:.0f}' for time in times)})" if len(times) > 1 else ""
        theirs = f"; Huawei's sample measures {published_us} µs" if size == 8192 else ""
        print(f"{name:>18}: right, modelled {sum(times):.0f} µs{parts}{theirs}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
