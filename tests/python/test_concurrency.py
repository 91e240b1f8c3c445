"""Python threads, and forked children."""

import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import assert_same

import linsparse


@pytest.fixture(scope="module")
def large(make_problem):
    """Enough work for the library to start its threads."""
    return make_problem(64, 1024, 2048)


def test_threads_share_a_layer(large):
    layer = large.layer(threads=2)
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda rows: layer(large.x[:rows]), range(1, 65)))
    for output in outputs:
        assert_same(output, large.output[: len(output)])


@pytest.mark.parametrize(
    "call",
    [
        lambda p, layer: p.run(),
        lambda p, layer: p.layer(),
        lambda p, layer: layer(p.x),
        lambda p, layer: linsparse.compress(p.dense),
        lambda p, layer: linsparse.decompress(p.weight, p.index, *p.dense.shape),
        lambda p, layer: linsparse.decompress(p.weight, p.index, *p.dense.shape, out=p.dense),
        lambda p, layer: linsparse.reference.accumulate(p.x[:1], p.dense),
    ],
)
def test_the_gil_is_released(large, call):
    """With an endless switch interval, another thread runs only if we let go of the GIL."""
    layer = large.layer()
    gate = threading.Lock()
    gate.acquire()
    ran = []
    other = threading.Thread(target=lambda: ran.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.release()
        for _ in range(2000):
            call(large, layer)
            if ran:
                break
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


inherited = {}


def run_inherited(rows):
    return inherited["layer"](inherited["x"][:rows])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fork_after_threads_have_run(large):
    inherited.update(layer=large.layer(threads=3), x=large.x)
    assert_same(run_inherited(64), large.output)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for output in pool.map_async(run_inherited, [64] * 4).get(timeout=120):
            assert_same(output, large.output)
        with pytest.raises(linsparse.Error) as caught:
            pool.apply_async(run_inherited, [0]).get(timeout=120)
    assert caught.value.status == linsparse.Status.INVALID_TENSOR_SIZE
