"""The simulate() block, and the record of what ran in it."""

import json
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from types import SimpleNamespace
from typing import NamedTuple

from torch import Tensor

from .._backends import diversion
from .._backends.call import Call
from .._backends.chain import Chain, ChainRunner, Step
from .._build import chips
from . import acl, work
from .aclnn import Executor
from .calibration import Calibration, check_inherited, load
from .memory import Mirrors
from .profiler.profile import DEFAULT_SLICES, SLICES_VARIABLE, Profile, prepare
from .profiler.record import Work
from .report import Report, extend, joined, without_profile

_MOST_SLICES = 20_000_000  # kMostSlices in csrc/sim/base/options.cpp

_Origin = tuple[Step | None, Work]  # of a launch


class Finding(NamedTuple):
    kind: str
    message: str


class KernelError(RuntimeError):
    """The simulator's checker found a fault in a kernel. `findings` has each kind and message."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__(findings)
        self.findings = tuple(findings)

    def __str__(self) -> str:
        return "\n".join(f"{kind}: {message}" for kind, message in self.findings)


class Launch(SimpleNamespace):
    """One kernel launch, with every field that the simulator reports for it."""

    kernel: str
    block_dim: int
    time_us: float | None  # modelled; None if a finding stopped the launch
    sustained_us: float | None
    pipes: dict[str, dict[str, float]]  # each pipe's mean busy time in µs, by kind of core
    step: Step | None = None  # the layer of an optimised model that made it


class Run:
    """What a `simulate()` block launched. It can be read inside the block and after it.

    Attributes:
        soc: the chip's name.
        plans: for each call, the host planner's description of its launches.
        planning_us: for each call, how long that planner took, measured on this CPU.
        workspace_bytes: the largest workspace that a call asked for.
        warnings: the likely bugs that broke no rule, each with `.kind` and `.message`.
    """

    def __init__(
        self, soc: str, check: bool, compute: bool, strict: bool | None = None, **options: str
    ) -> None:
        if not isinstance(soc, str):
            raise TypeError(f"simulate: soc must be a chip's name, got {soc!r}")
        self.soc = chips.resolve(soc)
        self.plans: list[str] = []
        self.planning_us: list[float] = []
        self.workspace_bytes = 0
        self.warnings: list[Finding] = []
        self._strict = strict
        self._check, self._compute, self._options = bool(check), bool(compute), options
        self._report: Report = joined([])
        self._launches: list[Launch] = []
        self._time_us = 0.0
        self._left_to_torch: dict[tuple[str, str], None] = {}  # an ordered set
        self._layer_of: Callable[[Call, int], Work] | None = None  # estimate() makes calls layers
        self._mirrors = Mirrors(with_values=self._compute)

    @property
    def launches(self) -> list[Launch]:
        """Each launch in order, with `.kernel`, `.block_dim`, `.time_us` and `.pipes`."""
        return list(self._launches)

    @property
    def time_us(self) -> float:
        """The modelled device time of all launches that ran to their end."""
        return self._time_us

    @property
    def sustained_us(self) -> float:
        """The same, were the block repeated on fresh data: no cold start, but all write-back."""
        return sum((launch.sustained_us or 0.0 for launch in self._launches), 0.0)

    @property
    def profile(self) -> Profile:
        """Where the time went. Print it, or call its `write(directory)`."""
        if "profile" not in self._options:
            raise RuntimeError("simulate: profile must be True or a directory to get a profile")
        return Profile(self._whole_report())

    def _whole_report(self) -> Report:
        return joined([self._report, {"not_modelled": list(self._left_to_torch)}])

    def _add(self, part: Report, origins: Sequence[_Origin]) -> None:
        for fields in part.pop("warnings"):
            self._warn(Finding(**fields))
        extend(self._report, part)
        for index, fields in enumerate(part["launches"]):
            self._launches.append(launch := Launch(**without_profile(fields)))
            if index < len(origins):
                launch.step, fields["work"] = origins[index]
            self._time_us += fields["time_us"] or 0.0

    def _warn(self, warning: Finding) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
            self._report["warnings"].append(warning._asdict())
            print(f"warning: {warning.kind}: {warning.message}", file=sys.stderr)

    def _record(self, executor: Executor) -> None:
        self.plans.append(executor.plan)
        self.planning_us.append(executor.planning_us)
        self.workspace_bytes = max(self.workspace_bytes, executor.workspace_bytes)

    def __repr__(self) -> str:
        return (
            f"Run(soc={self.soc!r}, launches={len(self._launches)}, time_us={self.time_us}, "
            f"workspace_bytes={self.workspace_bytes})"
        )


class _Device:
    """The process's one simulated chip. Runs take it a call at a time, so none waits on a block."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.run: Run | None = None
        # A child would inherit the locks of a call under way, but not the threads that hold them.
        release = self.lock.release
        os.register_at_fork(
            before=self.lock.acquire, after_in_parent=release, after_in_child=release
        )

    @contextmanager
    def held_by(
        self, run: Run, origins: Sequence[_Origin] = (), *, is_ours: bool = True
    ) -> Iterator[Mirrors]:
        """Raises the findings made meanwhile, in place of the failed ACL call they lead to.

        By the end, `origins` has that of each launch, or is empty.
        """
        with self.lock:
            if self.run is not run:
                self.release(self.run)
                acl.call("begin_run", run.soc.encode(), run._check, True, run._compute)
                self.run = run
                for name, value in run._options.items():
                    acl.call("set_option", name.encode(), value.encode())
            strict = is_ours if run._strict is None else run._strict
            acl.call("set_option", b"strict", b"%d" % strict)
            acl.ensure_device()
            run._mirrors.trim()
            try:
                yield run._mirrors
            except BaseException:
                run._mirrors.release()  # one may be half written
                raise
            finally:
                part = json.loads(acl.function("take_report")().decode(errors="replace"))
                run._add(part, origins)
                if part["findings"]:
                    findings = [Finding(f["kind"], f["message"]) for f in part["findings"]]
                    raise KernelError(findings) from None

    def release(self, run: Run | None) -> None:
        with self.lock:
            if run is not None and run is self.run:
                acl.function("end_run")()  # first, so that no L2 is searched for what is freed
                run._mirrors.release()
                self.run = None


_device = _Device()


class Simulation(ChainRunner):
    """Takes a block's calls to the device."""

    def __init__(self, run: Run) -> None:
        self._run = run

    @property
    def soc(self) -> str:
        return self._run.soc

    def for_users_kernel(self) -> AbstractContextManager[Mirrors]:
        return _device.held_by(self._run, is_ours=False)

    def warn(self, kind: str, message: str) -> None:
        self._run._warn(Finding(kind, message))

    def __call__(self, call: Call) -> bool:
        results = [out if out.is_contiguous() else out.new_empty(out.shape) for out in call.outputs]
        origins: list[_Origin] = []
        with _device.held_by(self._run, origins) as mirrors, acl.Resources() as resources:
            executor = Executor.of_call(
                call._replace(outputs=results), resources, mirrors.upload, mirrors.place
            )
            if self._run._layer_of:
                layer = self._run._layer_of(call, len(self._run._launches))
                origins += [(None, layer)] * executor.launch_count(0)
            self._launch(executor, resources, results)
        for out, result in zip(call.outputs, results, strict=True):
            if result is not out:
                out.copy_(result)
        return True

    def run_chain(self, chain: Chain, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        for x in (*inputs, *outputs):
            if not x.is_cpu:
                raise RuntimeError(f"chain: every tensor must be on cpu, got {x.device}")
        for out in outputs:
            if acl.span_elems(out) != out.numel():
                raise RuntimeError(f"chain: an output must be dense, got strides {out.stride()}")
        origins: list[_Origin] = []
        with _device.held_by(self._run, origins) as mirrors, acl.Resources() as resources:
            placed_inputs = [(x, mirrors.upload(x)) for x in inputs]
            placed_outputs = [(out, mirrors.place(out)) for out in outputs]
            executor = Executor.of_chain(chain, resources, placed_inputs, placed_outputs)
            for index, step in enumerate(chain.steps):
                layer = work.of_step(step, len(self._run._launches) + len(origins))
                origins += [(step, layer)] * executor.launch_count(index)
            self._launch(executor, resources, outputs)
        for out in () if self._run._compute else outputs:
            out.zero_()  # torch may run the next layer, and fail or crawl on garbage

    def leave_to_torch(self, name: str, reason: str) -> bool:
        self._run._left_to_torch[name, reason] = None
        return self._run._compute

    def _launch(
        self, executor: Executor, resources: acl.Resources, outputs: Sequence[Tensor]
    ) -> None:
        self._run._record(executor)
        executor.launch(resources.workspace(executor.workspace_bytes))
        for out in outputs:
            self._run._mirrors.download(out)


@contextmanager
def simulate(
    soc: str = chips.DEFAULT,
    check: bool = True,
    compute: bool = True,
    *,
    strict: bool | None = None,
    profile: bool | str | os.PathLike[str] | None = False,
    slices: int | None = None,
    pessimistic_load3d: bool = False,
    calibration: Calibration | None = None,
) -> Iterator[Run]:
    """Runs this thread's operators and loaded kernels on the simulator, with CPU tensors.

    Like `torch.no_grad()`, it holds for the calling thread alone. Under asyncio it holds for
    its own task, and until it ends for the tasks started in it. Blocks may nest, and a call belongs
    to the innermost. A backward pass is simulated if `backward()` is called in the block, wherever
    its forward pass ran.

    The process has one simulated chip, so the calls of several blocks take turns, and a block's L2
    starts cold again after another's call. A fork waits for any call under way. The child, such as
    a DataLoader worker, stays in the block, but its launches are not in the parent's `Run`.

    Args:
        soc: the chip to simulate.
        check: whether to look for races and uninitialised data. A finding raises `KernelError`.
        compute: False skips the arithmetic, and leaves the outputs' values unspecified.
        strict: True adds the house rules for a loaded kernel, and False holds it to the vendor's
            alone, as by default. The package's own kernels always get the house rules.
        profile: True records `run.profile`. A directory also gets its files as the block ends.
        slices: how many slices the profile's timeline may hold; by default 50,000.
        pessimistic_load3d: charge Load3D by the slowest reading of the vendor's table.
        calibration: a report of `verify`, or a mapping, with values for the model's parameters.
    """
    if not isinstance(strict, bool | None):
        raise TypeError(f"simulate: strict must be True, False or None, got {strict!r}")
    if not isinstance(profile, (bool, str, os.PathLike, type(None))) or profile == "":
        raise TypeError(f"simulate: profile must be a bool or a directory, got {profile!r}")
    if slices is not None and (type(slices) is not int or not 0 <= slices <= _MOST_SLICES):
        raise ValueError(f"simulate: slices must be an int in [0, {_MOST_SLICES}], got {slices!r}")
    if profile and slices is None and not os.environ.get(SLICES_VARIABLE):
        slices = DEFAULT_SLICES
    options = {
        "profile": "1" if profile else None,
        "slices": None if slices is None else str(slices),
        "load3d": "pessimistic" if pessimistic_load3d else None,
    }
    run = Run(
        soc, check, compute, strict, **{name: value for name, value in options.items() if value}
    )
    if calibration is None:
        check_inherited(run.soc)
    else:
        run._options["parameters"] = load(calibration, run.soc)
    directory = None if profile is None or isinstance(profile, bool) else prepare(profile)
    if profile:
        with _device.held_by(run):
            pass  # Even a run without launches then has a report that describes its chip.
    try:
        with diversion.diverted(Simulation(run)):
            yield run
    finally:
        _device.release(run)
        if directory:
            run.profile.write(directory)
