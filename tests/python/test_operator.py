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
    assert_same(linsparse.compress(problem.dense, kernels=kernels)[0], weight)


def test_reference(problem):
    x, weight, bias, deq_scale, index = problem.inputs.values()
    assert_same(reference.decompress(weight, index, 150, 300), problem.dense)
    assert_same(reference.accumulate(x, problem.dense, bias), problem.accumulators)
    assert_same(reference.accumulate(x, problem.dense), problem.accumulators - bias)
    assert_same(reference.linear(x, problem.dense, bias, deq_scale), problem.output)


def test_torch_npu_order(problem):
    x, weight, bias, deq_scale, index = problem.inputs.values()
    for unpadded in (deq_scale, deq_scale[:1]):
        with pytest.raises(linsparse.Error, match=r"^scale: .* multiple of 16, .* zeros"):
            linsparse.npu_matmul_compress_dequant(x, weight, index, bias[None], unpadded[None])
    padded = np.pad(deq_scale, (0, 10))
    output = linsparse.npu_matmul_compress_dequant(x, weight, index, bias[None], padded[None])
    assert_same(output, problem.output)


def test_torch_npu_refusals(make_problem):
    problem = make_problem(2, 128, 320)
    x, weight, bias, deq_scale, index = problem.inputs.values()
    good = {"x1": x, "x2": weight, "compress_index": index}
    good |= {"bias": bias[None], "scale": deq_scale[None]}

    def run(**changes):
        return linsparse.npu_matmul_compress_dequant(**{**good, **changes})

    assert_same(run(strict=True, offsetW=None, offsetX=0), problem.output)
    for name, value in [("offsetW", np.zeros(128, np.int8)), ("offsetX", 1)]:
        with pytest.raises(linsparse.Error, match=f"^{name}: expected None"):
            run(**{name: value})
    for name, value, fault in [
        ("x1", x[None], r"\[m, k\]"),
        ("x2", weight.view(np.uint8), "x2: expected int8"),
        ("compress_index", index.view(np.uint8), "compress_index: expected int8"),
        ("bias", bias, r"bias: expected shape \[1, 128\]"),
        ("scale", deq_scale, r"scale: expected shape \[1, 128\]"),
        ("scale", deq_scale[None].view(np.int64), "scale: expected uint64"),
    ]:
        assert run(**{name: value}).tobytes() == problem.output.tobytes()
        with pytest.raises(linsparse.Error, match=fault):
            run(strict=True, **{name: value})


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


def test_overflow_switch(problem):
    huge = linsparse.make_deq_scale(1e30)
    assert np.isinf(problem.run(deq_scale=huge, numerics=Numerics(overflow="infinity"))).any()
    saturated = problem.run(deq_scale=huge, numerics=Numerics("ieee", overflow="saturate"))
    assert abs(saturated).max() == 65504
    assert (Numerics().overflow, Numerics("ieee").overflow) == ("saturate", "infinity")
    assert len({Numerics(), Numerics(overflow="saturate"), Numerics(overflow="infinity")}) == 2
    with pytest.raises(linsparse.Error, match="overflow"):
        Numerics(overflow="wrap")


def test_numerics_is_a_value():
    numerics = Numerics("ieee", 19, "half_up16", "saturate")
    assert (numerics.model, numerics.scale_bits) == ("ieee", 19)
    assert (numerics.accumulator, numerics.overflow) == ("half_up16", "saturate")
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
        assert (error.file, error.tensor, error.block) == (None, "weight", 0)
        assert str(error).endswith(f": {error.cause}")


def test_an_error_names_its_argument(problem):
    with pytest.raises(linsparse.Error) as caught:
        problem.run(bias=problem.bias.astype(np.int64))
    error = caught.value
    assert (error.tensor, error.block, error.cause) == ("bias", None, "expected int32, found int64")
