import pytest

import ascend_ops


@pytest.fixture
def run():
    with ascend_ops.simulate() as run:
        yield run
