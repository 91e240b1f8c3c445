"""The forms in which arrays may come, and the refusal of wrong arguments."""

import ctypes
import sys
import tracemalloc

import numpy as np
import pytest
from harness import assert_same
from numpy.lib.stride_tricks import as_strided

import linsparse
from linsparse import Numerics, Status

ARGUMENTS = ["x", "weight", "bias", "deq_scale", "index"]


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def strided(array):
    return np.repeat(array, 3, axis=-1)[..., ::3]


def backwards(array):
    return np.flip(np.flip(array).copy())


def unaligned(array):
    return np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def byte_swapped(array):
    return array.astype(array.dtype.newbyteorder())


def record_field(array):
    records = np.zeros(array.shape, [("value", array.dtype), ("padding", np.int8)])
    records["value"] = array
    return records["value"]


FORMS = [read_only, strided, backwards, np.asfortranarray, unaligned, byte_swapped, record_field]


@pytest.mark.parametrize("form", [*FORMS, memoryview, np.ctypeslib.as_ctypes])
def test_any_layout(problem, form):
    inputs = {name: form(array) for name, array in problem.inputs.items()}
    assert_same(problem.run(**inputs), problem.output)
    x = inputs.pop("x")
    assert_same(problem.layer(**inputs)(x), problem.output)
    assert_same(problem.run(x=form(problem.x.reshape(2, 3, -1))), problem.output.reshape(2, 3, -1))
    assert_same(linsparse.compress(form(problem.dense))[0], problem.weight)
    assert_same(linsparse.dequantize(form(problem.accumulators), problem.deq_scale), problem.output)
    assert_same(linsparse.make_deq_scale(form(problem.multipliers)), problem.deq_scale)


@pytest.mark.parametrize("cut", [np.s_[:, :2], np.s_[:, :1], np.s_[:1], np.s_[::-1], np.s_[:, ::2]])
def test_slices_of_rank_three(problem, cut):
    output = problem.run(x=problem.x.reshape(2, 3, -1)[cut])
    assert_same(output, problem.output.reshape(2, 3, -1)[cut])


def test_broadcast(problem):
    output = problem.run(x=np.broadcast_to(problem.x[0], (5, 300)))
    assert_same(output, np.tile(problem.output[0], (5, 1)))


def test_memory_mapped(problem, tmp_path):
    for name, array in problem.inputs.items():
        np.save(tmp_path / name, array)
    output = problem.run(**{n: np.load(tmp_path / f"{n}.npy", mmap_mode="r") for n in ARGUMENTS})
    assert type(output) is np.ndarray
    assert_same(output, problem.output)


def test_other_spellings_of_bytes_and_words(problem):
    output = problem.run(
        weight=problem.weight.view(np.uint8),
        index=problem.index.tobytes(),
        bias=(ctypes.c_int32 * 150)(*problem.bias),
        deq_scale=problem.deq_scale.view(np.int64)[None],
        threads=np.int64(2),
    )
    assert_same(output, problem.output)


@pytest.mark.parametrize("form", [read_only, strided, backwards, np.asfortranarray])
def test_x_is_not_copied(make_problem, form):
    problem = make_problem(1024, 8, 1024)
    x = form(problem.x)
    tracemalloc.start()
    try:
        output = problem.run(x=x)
        assert tracemalloc.get_traced_memory()[1] < x.nbytes / 10
    finally:
        tracemalloc.stop()
    assert_same(output, problem.output)


def test_results_are_ordinary_arrays(problem):
    for array in [problem.run(), problem.weight, linsparse.make_deq_scale(problem.multipliers)]:
        assert type(array) is np.ndarray
        assert array.flags.writeable
        assert array.flags.c_contiguous


def test_arguments_are_released(problem):
    inputs = {name: strided(array) for name, array in problem.inputs.items()}
    counts = [sys.getrefcount(array) for array in inputs.values()]
    problem.run(**inputs)
    with pytest.raises(linsparse.Error):
        problem.run(**inputs, strict=True)
    assert [sys.getrefcount(array) for array in inputs.values()] == counts


def decompress(problem, out):
    return linsparse.decompress(problem.weight, problem.index, 150, 300, out=out)


@pytest.mark.parametrize("form", [np.copy, strided, backwards, np.asfortranarray])
def test_out(problem, form):
    out = form(np.zeros_like(problem.dense))
    assert decompress(problem, out) is out
    assert_same(out, problem.dense)


def test_out_may_hold_the_weight(problem):
    out = np.zeros_like(problem.dense)
    weight = out.reshape(-1)[: problem.weight.size]
    weight[:] = problem.weight
    weight[-1000] ^= 0x55
    before = out.copy()
    with pytest.raises(linsparse.Error):
        linsparse.decompress(weight, problem.index, 150, 300, out=out)
    assert_same(out, before)
    weight[-1000] ^= 0x55
    assert_same(linsparse.decompress(weight, problem.index, 150, 300, out=out), problem.dense)


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (read_only, "read-only"),
        (lambda out: out.T, r"expected shape \[150, 300\], found \[300, 150\]"),
        (lambda out: out.ravel(), "rank 2"),
        (lambda out: out.view(np.uint8), "expected int8, found uint8"),
        (lambda out: as_strided(out, strides=(0, 1)), "overlap"),
        (lambda out: as_strided(out, strides=(300, 0)), "overlap"),
        (lambda out: as_strided(out, strides=(299, 1)), "overlap"),
    ],
)
def test_wrong_out(problem, spoil, fault):
    out = np.zeros_like(problem.dense)
    with pytest.raises(linsparse.Error, match=f"^out: .*{fault}"):
        decompress(problem, spoil(out))
    assert not out.any()


@pytest.mark.parametrize("name", ARGUMENTS)
@pytest.mark.parametrize(
    ("spoil", "status"),
    [
        (lambda array: array.astype(np.int16), Status.INVALID_TENSOR_INI_MATCH),
        (lambda array: array.astype(np.float32), Status.INVALID_TENSOR_INI_MATCH),
        (lambda array: array.astype(np.float64), Status.INVALID_TENSOR_INI_MATCH),
        (lambda array: array.astype(bool), Status.INVALID_TENSOR_INI_MATCH),
        (lambda array: array.astype(object), Status.INVALID_TENSOR_INI_MATCH),
        (lambda array: array.astype("datetime64[s]"), Status.INVALID_TENSOR_INI_MATCH),
        (lambda array: array.tolist(), Status.INVALID_TENSOR_INI_MATCH),
        (lambda array: 1, Status.INVALID_TENSOR_INI_MATCH),
        (lambda array: array[None, None], Status.INVALID_TENSOR_DIM),
        (lambda array: array[..., :0], Status.INVALID_TENSOR_SIZE),
    ],
)
def test_wrong_array_is_named(problem, name, spoil, status):
    with pytest.raises(linsparse.Error, match=f"^{name}: ") as caught:
        problem.run(**{name: spoil(problem.inputs[name])})
    assert caught.value.status == status


def test_messages_say_what_to_do(problem):
    with pytest.raises(linsparse.Error, match=r"^x: expected int8, found uint8$"):
        problem.run(x=problem.x.view(np.uint8))
    with pytest.raises(linsparse.Error, match="found float32; make_deq_scale turns"):
        problem.run(deq_scale=problem.multipliers)
    with pytest.raises(linsparse.Error, match=r"^x: expected k = 300 columns"):
        problem.layer()(problem.x[:, 1:])
    with pytest.raises(linsparse.Error, match=r"^strict: expected a bool, found str$"):
        problem.run(strict="no")
    with pytest.raises(linsparse.Error, match=r"^multiplier: expected float32, found float64$"):
        linsparse.make_deq_scale(np.ones(3))
    with pytest.raises(linsparse.Error, match=r"^scale: "):
        linsparse.npu_matmul_compress_dequant(
            problem.x, problem.weight, problem.index, problem.bias, problem.multipliers
        )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("threads", value) for value in [-1, 2**40, 2**70, 1.0, True, "2"]],
        *[("numerics", value) for value in ["IEEE", 1, b"ieee"]],
        *[("kernels", value) for value in ["none such", 1]],
        *[("k", value) for value in [300.0, 2**63, 2**20]],
    ],
)
def test_wrong_option_is_named(problem, name, value):
    with pytest.raises(linsparse.Error, match=f"^{name}: "):
        problem.layer(**{name: value})


@pytest.mark.parametrize("wrong", [{"scale_bits": 20}, {"accumulator": "int8"}, {"model": 1}])
def test_wrong_numerics(wrong):
    with pytest.raises(linsparse.Error, match=f"^{next(iter(wrong))}: "):
        Numerics(**wrong)


def test_absurd_sizes_are_refused_before_any_allocation(problem):
    with pytest.raises(linsparse.Error, match="limit"):
        problem.run(x=np.broadcast_to(problem.x, (2**40, 6, 300)))
    with pytest.raises(linsparse.Error, match="limit"):
        problem.run(weight=np.broadcast_to(problem.weight[:1], 2**50))
    with pytest.raises(linsparse.Error, match="index"):
        linsparse.decompress(problem.weight, problem.index, 2**21, 2**16)
