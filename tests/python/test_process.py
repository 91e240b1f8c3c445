"""Living in a Python process: its exit, and its signals."""

import signal
import subprocess
import sys

import numpy as np
import pytest
from checkpoints import make_model

import linsparse
from linsparse import reference, testing

DAEMONS = """
import threading, numpy as np, linsparse
from linsparse import testing

case = testing.random_case(m=8, k=512, n=512)
layer = linsparse.Layer(case.weight, case.bias, case.deq_scale, case.index, 512)
uneven = np.zeros((8, 9, 512), np.int8)[:, :8]

def refused():
    try:
        layer(case.bias)
    except linsparse.Error:
        pass

def repeat(call, started):
    while True:
        call()
        started.set()

for call in [{calls}] * 2:
    started = threading.Event()
    threading.Thread(target=repeat, args=(call, started), daemon=True).start()
    started.wait()

class Lingers:
    def __del__(self, sleep=__import__("time").sleep):
        sleep(0.05)  # Lets the daemons ask for the GIL while Python exits.

__import__("sys").modules["lingers"] = Lingers()
"""


@pytest.mark.parametrize(
    "calls",
    [
        "lambda: layer(case.x)",
        "lambda: layer(uneven), refused",
        "lambda: linsparse.compress(case.dense), lambda: case.check(case.expected())",
    ],
)
def test_exit_while_daemon_threads_call(calls):
    script = DAEMONS.format(calls=calls)
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")


class StopError(Exception):
    pass


@pytest.fixture
def alarm():
    """Calls a handler shortly, as Ctrl-C would."""
    previous = signal.getsignal(signal.SIGALRM)

    def start(handler):
        signal.signal(signal.SIGALRM, lambda *_: handler())
        signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)

    yield start
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous)


def ones(rows, cols, dtype=np.int8):
    """Any amount of work, in no memory."""
    return np.broadcast_to(dtype(1), (rows, cols))


K = 2**17 - 1
WORD = linsparse.make_deq_scale(1.0)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "call",
    [
        lambda t: linsparse.Layer.from_dense(ones(128, K), None, WORD)(ones(2**20, K), threads=t),
        lambda t: reference.linear(ones(2**12, K), ones(2**12, K), None, WORD, threads=t),
        lambda t: linsparse.compress(ones(2**14, K), kernels="portable", threads=t),
        lambda t: testing.compare(*[ones(2**18, K, np.float16)] * 2),
    ],
    ids=["layer", "reference", "compress", "compare"],
)
def test_a_signal_stops_a_long_call(problem, alarm, call, threads):
    """Signals that are pending when a call ends merge into one, so three show that it listens."""
    heard = []

    def handler():
        heard.append(linsparse.compress(problem.dense))  # A handler may call the module too.
        if len(heard) == 3:
            raise StopError

    alarm(handler)
    with pytest.raises(StopError):
        call(threads)
    assert problem.run().tobytes() == problem.output.tobytes()


def test_ctrl_c_leaves_nothing_of_a_conversion(tmp_path):
    make_model().write(tmp_path / "source")

    def press_ctrl_c(done, total):
        if done > 0:
            signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            linsparse.Checkpoint(tmp_path / "source").compress(
                tmp_path / "out", progress=press_ctrl_c
            )
    finally:
        signal.signal(signal.SIGINT, previous)
    assert [path.name for path in tmp_path.iterdir()] == ["source"]
