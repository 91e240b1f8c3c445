"""The float16 layer, against NumPy's running sum in float32."""

import numpy as np
import pytest

import linsparse
from linsparse import HalfLayer

each_kernel_set = pytest.mark.parametrize("kernels", linsparse.available_kernels())


def halves(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype("float16")


def summed_in_order(x, dense, bias):
    products = x.astype("float32")[..., None, :] * dense.astype("float32")
    return (np.cumsum(products, -1)[..., -1] + bias.astype("float32")).astype("float16")


def assert_same_bits(actual, expected):
    assert actual.dtype == expected.dtype
    np.testing.assert_array_equal(actual.view("uint16"), expected.view("uint16"), strict=True)


@each_kernel_set
@pytest.mark.parametrize("leading", [(), (1,), (13,), (2, 3, 5)])
def test_sums_in_the_order_of_k(kernels, leading):
    x, dense, bias = halves(*leading, 700), halves(150, 700), halves(150)
    expected = summed_in_order(x, dense, bias)
    assert_same_bits(HalfLayer.from_dense(dense, bias, kernels=kernels)(x), expected)
    assert_same_bits(linsparse.reference.half_linear(x, dense, bias), expected)


def test_takes_a_compressed_weight():
    x, dense, bias = halves(3, 300), halves(200, 300), halves(200)
    dense[np.abs(dense) < 1.5] = 0
    weight, index = linsparse.compress(dense.view("int8"), mode="high")
    layer = HalfLayer(weight, index, 200, 300, bias)
    assert (layer.n, layer.k) == (200, 300)
    assert_same_bits(layer(x), summed_in_order(x, dense, bias))
    assert_same_bits(layer.weight(), dense)


def test_looks_rows_up():
    dense = halves(70, 40)
    layer = HalfLayer.from_dense(dense)
    indices = np.array([[69, 0, 33], [33, 31, 32]])
    assert_same_bits(layer.rows(indices), dense[indices])
    with pytest.raises(linsparse.Error, match="expected 0 to 69, found 70 at position 1"):
        layer.rows(np.array([0, 70]))


def test_reports_an_overflow_only_if_asked():
    layer = HalfLayer.from_dense(np.full((1, 2), 300, "float16"))
    x = np.full((1, 2), 300, "float16")
    assert np.isposinf(layer(x)).all()
    with pytest.raises(linsparse.Error, match="infinity or NaN"):
        layer(x, check_finite=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HalfLayer.from_dense(np.zeros((2, 2), "float32")), "dense: expected float16"),
        (lambda: HalfLayer.from_dense(halves(2, 4), halves(3)), "bias: expected n = 2"),
        (lambda: HalfLayer.from_dense(halves(4, 4), halves(2, 2)), "bias: expected shape"),
        (lambda: HalfLayer.from_dense(halves(2, 4))(halves(1, 5)), "x: expected k = 4"),
        (lambda: HalfLayer.from_dense(halves(2, 4))(halves(0, 4)), "at least one element"),
        (lambda: HalfLayer.from_dense(halves(2, 1))(np.array(1, "float16")), "x: expected"),
        (lambda: HalfLayer(b"0" * 128, b"0" * 8, 4096, 4096), "index"),
    ],
)
def test_refuses(call, message):
    with pytest.raises(linsparse.Error, match=message):
        call()


@each_kernel_set
def test_an_int8_layer_gives_its_weight_back(kernels):
    dense = np.random.default_rng(0).normal(0, 4, (150, 300)).astype("int8")
    layer = linsparse.Layer.from_dense(dense, None, linsparse.make_deq_scale(1.0), kernels=kernels)
    np.testing.assert_array_equal(layer.weight(), dense, strict=True)
