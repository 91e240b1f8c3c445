"""What each function computes."""

import copy
import pickle

import numpy as np
import pytest
from harness import assert_same

import linsparse
from linsparse import Numerics, Status, reference


@pytest.mark.parametrize("kernels", linsparse.available_kernels())
def test_every_entry_gives_the_formula(problem, kernels):
    x, weight, bias, deq_scale, index = problem.inputs.values()
    assert_same(problem.run(kernels=kernels), problem.output)
    assert_same(problem.layer(kernels=kernels)(x), problem.output)
    accumulators = linsparse.accumulate(x, weight, bias, index, kernels=kernels)
    assert_same(accumulators, problem.accumulators)
    assert_same(linsparse.dequantize(accumulators, deq_scale, kernels=kernels), problem.output)
    assert_same(linsparse.decompress(weight, index, 150, 300, kernels=kernels), problem.dense)


def test_reference(problem):
    x, weight, bias, deq_scale, index = problem.inputs.values()
    assert_same(reference.decompress(weight, index, 150, 300), problem.dense)
    assert_same(reference.accumulate(x, problem.dense, bias), problem.accumulators)
    assert_same(reference.accumulate(x, problem.dense), problem.accumulators - bias)
    assert_same(reference.linear(x, problem.dense, bias, deq_scale), problem.output)


def test_torch_npu_order(problem):
    x, weight, bias, deq_scale, index = problem.inputs.values()
    output = linsparse.npu_matmul_compress_dequant(x, weight, index, bias[None], deq_scale[None])
    assert_same(output, problem.output)


def test_rank_three(problem):
    x = problem.x.reshape(2, 3, -1)
    expected = problem.output.reshape(2, 3, -1)
    assert_same(problem.run(x=x), expected)
    assert_same(problem.layer()(x), expected)
    assert_same(reference.linear(x, problem.dense, problem.bias, problem.deq_scale), expected)
    accumulators = linsparse.accumulate(x, problem.weight, problem.bias, problem.index)
    assert_same(linsparse.dequantize(accumulators, problem.deq_scale), expected)


def test_without_bias(problem):
    expected = problem.run(bias=np.zeros_like(problem.bias))
    assert_same(problem.run(bias=None), expected)
    assert_same(problem.layer(bias=None)(problem.x), expected)


def test_one_scale_for_all_columns(problem):
    expected = (problem.accumulators.astype(np.float32) / 64).astype(np.float16)
    word = linsparse.make_deq_scale(1 / 64)
    for deq_scale in [word, word[()], word.reshape(1), word.reshape(1, 1)]:
        assert_same(problem.run(deq_scale=deq_scale), expected)
    with pytest.raises(linsparse.Error, match="n is unknown"):
        problem.run(bias=None, deq_scale=word)


def test_strict(problem, make_problem):
    promised = make_problem(2, 128, 320)
    assert_same(promised.run(strict=True), promised.output)
    layer = promised.layer(strict=True)
    assert_same(layer(promised.x), promised.output)
    for refused in [problem.run, problem.layer]:
        with pytest.raises(linsparse.Error, match="strict"):
            refused(strict=True)
    for x in [promised.x[None], np.zeros((257, 320), np.int8)]:
        with pytest.raises(linsparse.Error, match="strict"):
            promised.run(x=x, strict=True)
        with pytest.raises(linsparse.Error, match="strict"):
            layer(x)


def test_numerics_reach_every_entry(problem):
    huge = linsparse.make_deq_scale(1e30)
    ieee = {"deq_scale": huge, "numerics": "ieee"}
    assert abs(problem.run(deq_scale=huge)).max() == 65504
    assert np.isinf(problem.run(**ieee)).any()
    assert np.isinf(problem.layer(**ieee)(problem.x)).any()
    assert np.isinf(linsparse.dequantize(problem.accumulators, **ieee)).any()
    assert np.isinf(reference.linear(problem.x, problem.dense, problem.bias, **ieee)).any()

    full = np.full_like(problem.bias, 2**31 - 1)
    for numerics, wraps in [("documented", False), ("ieee", True)]:
        fast = linsparse.accumulate(
            problem.x, problem.weight, full, problem.index, numerics=numerics
        )
        assert (fast < 0).any() == wraps
        assert_same(reference.accumulate(problem.x, problem.dense, full, numerics=numerics), fast)


def test_scale_bits_switch(problem):
    cut = problem.deq_scale & ~np.uint64(0x1FFF)
    assert_same(problem.run(numerics=Numerics(scale_bits=19)), problem.run(deq_scale=cut))


def test_numerics_is_a_value():
    numerics = Numerics("ieee", 19, "round16")
    assert (numerics.model, numerics.scale_bits, numerics.accumulator) == ("ieee", 19, "round16")
    for same in [eval(repr(numerics)), pickle.loads(pickle.dumps(numerics)), copy.copy(numerics)]:
        assert same == numerics
        assert hash(same) == hash(numerics)
    assert numerics not in [Numerics(), "ieee", None]
    with pytest.raises(AttributeError):
        numerics.scale_bits = 32


def test_deq_scale_words(problem):
    assert_same(linsparse.make_deq_scale(problem.multipliers), problem.deq_scale)
    assert_same(linsparse.read_deq_scale(problem.deq_scale.view(np.int64)), problem.multipliers)
    assert linsparse.make_deq_scale(-1) == 0xBF800000  # Not sign-extended.
    assert linsparse.make_deq_scale(1.0, shift=3) == 0x12_3F800000
    assert linsparse.make_deq_scale(np.ones((2, 0), np.float32)).shape == (2, 0)


def test_layer_keeps_nothing_of_its_arguments(problem):
    layer = problem.layer()
    for name in ["weight", "bias", "deq_scale", "index"]:
        problem.inputs[name].fill(0)
    assert_same(layer(problem.x), problem.output)
    assert (layer.n, layer.k) == problem.dense.shape
    assert layer.nbytes >= problem.dense.size / 2
    assert repr(layer) == "<linsparse.Layer n=150 k=300>"


def test_high_mode_suits_runs():
    dense = np.zeros((128, 256), np.int8)
    high = linsparse.compress(dense, mode="high")
    assert high[0].size < linsparse.compress(dense)[0].size
    assert_same(linsparse.decompress(*high, 128, 256), dense)


def test_one_block(problem):
    block = linsparse.decompress_block(problem.weight, problem.index, 150, 300, 0)
    assert_same(block, problem.dense[:128, :256])
    with pytest.raises(linsparse.Error, match="block"):
        linsparse.decompress_block(problem.weight, problem.index, 150, 300, 4)


def test_corruption_is_a_value_error_with_a_status(problem):
    problem.weight[1000] ^= 0x55
    with pytest.raises(ValueError, match="block 0") as caught:
        problem.run()
    for error in [caught.value, pickle.loads(pickle.dumps(caught.value))]:
        assert type(error) is linsparse.Error
        assert error.status is Status.CORRUPT_WEIGHT
        assert error.status == 1002
        assert str(error) == caught.value.args[0]
