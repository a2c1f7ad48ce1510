import signal
import threading
import time

import pytest
import torch

import ascend_ops


def test_ctrl_c_stops_a_launch_and_the_next_call_works():
    def interrupt_the_simulator():
        while not any(thread.name == "ascend_ops simulator" for thread in threading.enumerate()):
            time.sleep(0.001)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    x, weight = torch.zeros(1, 256, 224, 224), torch.zeros(256, 256, 5, 5)
    threading.Thread(target=interrupt_the_simulator, daemon=True).start()
    with ascend_ops.simulate() as run:
        with pytest.raises(KeyboardInterrupt):
            ascend_ops.fused_conv2d_maxpool(x, weight)
        assert run.launches[-1].instructions < 1000
        assert ascend_ops.vector_add(torch.ones(3), 2).tolist() == [3, 3, 3]
