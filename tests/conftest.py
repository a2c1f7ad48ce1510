"""Options and fixtures for all tests.

pytest tests/parity --backend sim-910B1 -k "conv and lenet"    one back end, some cases
pytest tests/parity --long --examples 1000                     full sizes, more random shapes
pytest --long-sample 40 --sample-seed 7                        some of the full sizes

Without --long, --backend or -k, sim-910B4 and torch_npu take a quarter of the parity cases.
"""

import contextlib
import gc
import inspect
import random

import hypothesis
import npu_worker
import pytest
import torch

import ascend_ops

pytest.register_assert_rewrite("parity")

from parity import backends  # noqa: E402


def pytest_addoption(parser):
    parser.addoption(
        "--backend",
        action="append",
        help="only the back ends whose names start with this: cpu, sim, torch_npu, npu",
    )
    parser.addoption("--long", action="store_true", help="also run the full-size cases")
    parser.addoption(
        "--long-sample", type=int, default=0, metavar="N", help="also run N of the full-size cases"
    )
    parser.addoption("--sample-seed", type=int, default=0, help="chooses those cases")
    parser.addoption("--examples", type=int, default=30, help="random examples per test")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: runs only with --long")
    hypothesis.settings.register_profile(
        "seeded",
        max_examples=config.getoption("--examples"),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    hypothesis.settings.load_profile("seeded")


def pytest_generate_tests(metafunc):
    """`backend` is each back end, and `local_backend` one CPU and one simulator."""
    wanted = {"backend", "local_backend", "place"}.intersection(metafunc.fixturenames)
    chosen = backends.available(metafunc.config.getoption("--backend")) if wanted else []
    first_of_kind = {}
    for each in chosen:
        first_of_kind.setdefault(each.name.partition("-")[0], each)
    if "backend" in wanted:
        metafunc.parametrize("backend", chosen, ids=lambda each: each.name)
    if "local_backend" in wanted:
        local = [each for kind, each in first_of_kind.items() if kind in ("cpu", "sim")]
        metafunc.parametrize("local_backend", local, ids=lambda each: each.name)
    if "place" in wanted:
        metafunc.parametrize("place", list(first_of_kind))


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """A test with a `place` argument runs once on each kind of back end, and gets its device."""
    place = pyfuncitem.funcargs.get("place")
    if place is None:
        return None
    values = pyfuncitem.funcargs | {"place": "npu" if place.endswith("npu") else "cpu"}
    args = [values[name] for name in inspect.signature(pyfuncitem.obj).parameters]
    if place == "torch_npu":
        npu_worker.shared().call(pyfuncitem.obj, *args)
    else:
        with ascend_ops.simulate() if place == "sim" else contextlib.nullcontext():
            pyfuncitem.obj(*args)
    return True


def _repeats_another(item):
    """A parity case on a back end whose kernels sim-910B1 runs too, on every case."""
    is_case = item.nodeid.startswith("tests/parity/test_cases.py::test_case[")
    return is_case and item.callspec.params["backend"].name in ("sim-910B4", "torch_npu")


@pytest.hookimpl(trylast=True)  # The sample is drawn from what -k and -m leave.
def pytest_collection_modifyitems(config, items):
    if config.getoption("--long"):
        return
    seed = config.getoption("--sample-seed")

    def lot(item):
        """Each draws its own, so that a new test changes little of the sample."""
        return random.Random(f"{seed} {item.nodeid}").random()

    long = [item for item in items if item.get_closest_marker("long")]
    # A long test without parameters is a whole sweep, and a stress size takes gigabytes.
    cases = [
        item for item in long if hasattr(item, "callspec") and item.path.parent.name != "stress"
    ]
    left_out = set(long)
    if not config.getoption("--backend") and not config.getoption("keyword"):
        left_out |= {item for item in items if _repeats_another(item) and lot(item) > 1 / 4}
    left_out -= set(sorted(cases, key=lot)[: config.getoption("--long-sample")])
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def pytest_collection_finish():
    gc.freeze()  # Or each full collection walks all of torch and every test item.
    gc.set_threshold(50_000)  # Tracing makes objects by the million, and keeps most of them.


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)
