import npu_worker
import pytest


@pytest.fixture
def size(request):
    """`size(quick, long)` picks one of two amounts of work."""
    return lambda quick, long: long if request.config.getoption("--long") else quick


@pytest.fixture(scope="package")
def child():
    """A process of its own, which a test may cap, measure or crash."""
    worker = npu_worker.Worker(soc=None)
    yield worker
    worker.close()
