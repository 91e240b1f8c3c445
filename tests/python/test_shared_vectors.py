"""The vendor's compressed weights, and the expected outputs, from LINSPARSE_TEST_DATA."""

import csv

import numpy as np
import pytest
from harness import assert_same

import linsparse
from linsparse import Numerics, Status, reference

KERNELS = linsparse.available_kernels()


def load(folder, names="x weight bias deq_scale index"):
    return [np.load(folder / f"{name}.npy") for name in names.split()]


def read_rows(path):
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows
    return rows


@pytest.fixture
def valid(test_data):
    folder = test_data / "vectors" / "valid"
    return [(folder / row["name"], row) for row in read_rows(folder / "manifest.csv")]


@pytest.mark.parametrize("kernels", KERNELS)
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("numerics", "file"), [("documented", "output"), ("ieee", "output_ieee")])
def test_outputs(valid, kernels, threads, numerics, file):
    options = {"numerics": numerics, "threads": threads, "kernels": kernels}
    for folder, _ in valid:
        x, weight, bias, deq_scale, index = load(folder)
        dense, expected = load(folder, f"dense {file}")
        assert_same(linsparse.linear_sparse(x, weight, bias, deq_scale, index, **options), expected)
        layer = linsparse.Layer(weight, bias, deq_scale, index, x.shape[-1], **options)
        assert_same(layer(x), expected)
        accumulators = linsparse.accumulate(x, weight, bias, index, **options)
        assert_same(linsparse.dequantize(accumulators, deq_scale, **options), expected)
        assert_same(reference.linear(x, dense, bias, deq_scale, numerics=numerics), expected)


def test_codec(valid):
    for folder, row in valid:
        weight, index, dense = load(folder, "weight index dense")
        for kernels in KERNELS:
            assert_same(linsparse.decompress(weight, index, *dense.shape, kernels=kernels), dense)
        assert_same(reference.decompress(weight, index, *dense.shape), dense)
        if row["encoder_exact"] == "1":
            our_weight, our_index = linsparse.compress(dense, mode=row["mode"])
            assert_same(our_weight, weight)
            assert_same(our_index, index)


@pytest.mark.parametrize("kernels", KERNELS)
def test_invalid(test_data, kernels):
    folders = [path for path in (test_data / "vectors" / "invalid").iterdir() if path.is_dir()]
    assert folders
    for folder in folders:
        x, *inputs = load(folder)
        with pytest.raises(linsparse.Error) as once:
            linsparse.linear_sparse(x, *inputs, kernels=kernels)
        with pytest.raises(linsparse.Error) as prepared:
            linsparse.Layer(*inputs, x.shape[-1], kernels=kernels)
        assert str(prepared.value) == str(once.value)
        if folder.name.startswith("scale"):
            assert once.value.status == Status.INVALID_SCALE
        else:
            assert once.value.status in (Status.CORRUPT_INDEX, Status.CORRUPT_WEIGHT)


@pytest.mark.parametrize(
    ("column", "numerics"),
    [
        ("documented", Numerics()),
        ("ieee", Numerics("ieee")),
        ("scale_bits_19", Numerics(scale_bits=19)),
        ("round16", Numerics(accumulator="round16")),
        ("truncate16", Numerics(accumulator="truncate16")),
    ],
)
def test_numerics(test_data, column, numerics):
    for row in read_rows(test_data / "vectors" / "numerics.csv"):
        dot, bias = (np.array([int(row[name])], np.int32) for name in ["dot", "bias"])
        word = np.uint64(int(row["deq_scale"], 16))
        output = linsparse.dequantize(dot, word, bias=bias, numerics=numerics)
        assert output.view(np.uint16).item() == int(row[column], 16), row


def test_atb_cases(test_data):
    """The rows that arrays can express: none about parameters, formats or the output tensor."""
    names = ["x", "weight", "bias", "deq_scale", "index"]
    statuses = set()
    for row in read_rows(test_data / "vectors" / "atb_cases.csv"):
        if row["failing_stage"] in ("create", "setup"):
            continue
        if any(row[f"{name}_format"] != "nd" for name in names):
            continue
        if "uint8" in (row["weight_dtype"], row["index_dtype"]):
            continue  # Unlike ATB, we take these.
        shapes = {name: [int(size) for size in row[f"{name}_shape"].split("x")] for name in names}
        if np.prod(shapes["weight"]) > 2**20 and row["expected_code"] == "0":
            continue  # The library's own tests run the large layers.
        inputs = {name: np.zeros(shapes[name], row[f"{name}_dtype"]) for name in names}
        if row["weight_is_dense_compress_first"] == "1":
            dense = np.resize(np.arange(-5, 5, dtype=np.int8), shapes["weight"][1])
            dense = np.broadcast_to(dense, shapes["weight"])
            inputs["weight"], inputs["index"] = linsparse.compress(dense)

        status = Status(int(row["expected_code"]))
        statuses.add(status)
        if status == Status.OK:
            output = linsparse.linear_sparse(**inputs)
            assert output.shape == (*shapes["x"][:-1], shapes["bias"][-1]), row
        else:
            with pytest.raises(linsparse.Error) as caught:
                linsparse.linear_sparse(**inputs, strict=True)
            assert caught.value.status == status, row
    assert statuses == {Status.OK, Status.INVALID_TENSOR_DIM, Status.INVALID_TENSOR_INI_MATCH}
