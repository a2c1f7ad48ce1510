"""A test that takes the `device` fixture runs inside a worker, with torch_npu on the simulator."""

import inspect

import npu_worker
import pytest


@pytest.fixture
def device():
    return npu_worker.shared()


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    names = list(inspect.signature(pyfuncitem.obj).parameters)
    if "device" not in names:
        return None
    values = pyfuncitem.funcargs | {"device": "npu"}
    pyfuncitem.funcargs["device"].call(pyfuncitem.obj, *(values[name] for name in names))
    return True
