"""Quantising float16 activations, alone and in a layer."""

import numpy as np
import pytest
from harness import assert_same

import linsparse
from linsparse import Layer, reference

SCALE = np.float16(0.0371)
EVERY_HALF = np.arange(2**16, dtype=np.uint16).view(np.float16)
EVERY_NUMBER = EVERY_HALF[~np.isnan(EVERY_HALF)].reshape(2, -1)


def formula(x, scale, offset, runtime):
    reciprocal = np.float16(1 / np.float64(scale))
    with np.errstate(over="ignore"):
        if runtime == "vllm":
            value = x.astype(np.float32) * np.float32(reciprocal) + np.float32(offset)
        else:
            value = x * reciprocal + np.float16(offset)
    return np.rint(value.clip(-128, 127)).astype(np.int8)


@pytest.fixture
def activations():
    return np.random.default_rng(1).normal(0, 2, (2, 3, 300)).astype(np.float16)


@pytest.mark.parametrize("runtime", ["vllm", "mindie"])
def test_every_input_gives_the_formula(runtime):
    expected = formula(EVERY_NUMBER, SCALE, -7, runtime)
    assert_same(reference.quantize(EVERY_NUMBER, SCALE, -7, runtime), expected)
    for kernels in linsparse.available_kernels():
        assert_same(linsparse.quantize(EVERY_NUMBER, SCALE, -7, runtime, kernels=kernels), expected)


def test_scales_and_offsets_as_checkpoints_hold_them(activations):
    expected = formula(activations, SCALE, 5, "vllm")
    for scale in [
        0.0371,
        np.full(1, 0.0371, np.float32),
        np.full(300, SCALE),
        np.full((1, 300), SCALE),
    ]:
        for offset in [5, np.int8(5), np.full(1, 5, np.float16), np.full(300, 5, np.float32)]:
            assert_same(linsparse.quantize(activations, scale, offset), expected)
    assert_same(linsparse.quantize(activations, SCALE), formula(activations, SCALE, 0, "vllm"))


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"x": np.zeros((1, 300), np.float32)}, "x: expected float16, found float32"),
        ({"x": np.full((1, 300), np.nan, np.float16)}, "x: .*NaN"),
        ({"input_scale": np.int32(1)}, "input_scale: expected float16.*found int32"),
        ({"input_scale": 0.0}, "input_scale: "),
        ({"input_scale": np.ones(7, np.float16)}, "input_scale: .*found 7"),
        ({"input_scale": np.ones((2, 150), np.float16)}, r"input_scale: .*\[2, 150\]"),
        ({"input_offset": 128}, "input_offset: .*found 128"),
        ({"input_offset": np.float16(0.5)}, "input_offset: .*found 0.5"),
        ({"input_offset": np.float16("nan")}, "input_offset: .*found nan"),
        ({"input_offset": np.zeros(0, np.int8)}, "input_offset: .*one value"),
        ({"runtime": "atb"}, "runtime: .*mindie"),
    ],
)
def test_bad_input_is_named(activations, changes, fault):
    for quantize in [linsparse.quantize, reference.quantize]:
        with pytest.raises(linsparse.Error, match=f"^{fault}"):
            quantize(**{"x": activations, "input_scale": SCALE, **changes})


@pytest.mark.parametrize("runtime", ["vllm", "mindie"])
def test_a_layer_quantises_its_input(problem, activations, runtime):
    known = {"input_scale": SCALE, "input_offset": 3, "runtime": runtime}
    expected = problem.run(x=formula(activations, SCALE, 3, runtime))
    dense = Layer.from_dense(problem.dense, problem.bias, problem.deq_scale, **known)
    for layer in [problem.layer(**known), dense]:
        assert layer.runtime == runtime
        assert_same(layer(activations), expected)
        assert_same(layer(np.asfortranarray(activations[1]), threads=2), expected[1])
        assert_same(layer(problem.x), problem.output)
        with pytest.raises(linsparse.Error, match="x: expected int8 or float16, found float32"):
            layer(activations.astype(np.float32))
        with pytest.raises(linsparse.Error, match="threads"):
            layer(activations, threads=-1)


def test_a_layer_without_a_scale_takes_only_int8(problem, activations):
    layer = Layer.from_dense(np.asfortranarray(problem.dense), problem.bias, problem.deq_scale)
    assert layer.runtime is None
    assert_same(layer(problem.x), problem.output)
    with pytest.raises(linsparse.Error, match="no input_scale"):
        layer(activations)
    with pytest.raises(linsparse.Error, match="input_offset needs input_scale"):
        problem.layer(input_offset=1)
