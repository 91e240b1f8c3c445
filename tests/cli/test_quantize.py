import numpy as np
import pytest
from harness import assert_same
from safetensors.numpy import save_file

X = np.random.default_rng(1).normal(0, 3, (2, 50, 64)).astype(np.float16)


def quantized(scale, offset, runtime):
    scale, offset = np.asarray(scale).astype(np.float16), np.asarray(offset).astype(np.float16)
    reciprocal = (1 / scale.astype(np.float32)).astype(np.float16)
    if runtime == "vllm":
        value = X.astype(np.float32) * reciprocal + offset
    else:
        value = (X * reciprocal if scale.size == 1 else X / scale) + offset
    return np.rint(value.clip(-128, 127)).astype(np.int8)


@pytest.fixture
def x_file(tmp_path):
    np.save(tmp_path / "x.npy", X)
    return tmp_path / "x.npy"


def test_numbers_under_each_runtime(output_of, x_file):
    command = ["quantize", x_file, "--input-scale", 0.037, "--input-offset", -7]
    assert (quantized(0.037, -7, "vllm") != quantized(0.037, -7, "mindie")).any()
    assert_same(output_of(*command), quantized(0.037, -7, "vllm"))
    assert_same(output_of(*command, "--runtime", "mindie"), quantized(0.037, -7, "mindie"))
    assert_same(output_of("quantize", "--x", x_file, "--input-scale", 2), quantized(2, 0, "vllm"))


@pytest.mark.parametrize("runtime", ["vllm", "mindie"])
@pytest.mark.parametrize(("count", "types"), [(1, "f4 f4"), (1, "f2 i1"), (64, "f2 f2")])
def test_tensors_as_checkpoints_hold_them(output_of, x_file, tmp_path, runtime, count, types):
    scale = np.linspace(0.03, 0.2, count).astype(types.split()[0])
    offset = (np.arange(count) - 20).astype(types.split()[1])
    file = tmp_path / "m.safetensors"
    save_file({"scale": scale, "offset": offset}, file)
    arguments = ["--input-scale", f"{file}:scale", "--input-offset", f"{file}:offset"]
    output = output_of("quantize", x_file, *arguments, "--runtime", runtime)
    assert_same(output, quantized(scale, offset, runtime))


@pytest.mark.parametrize(
    ("scale", "offset", "expected"),
    [
        ("1e-9", "0", "input_scale: expected a value that is positive and finite as float16"),
        ("nan", "0", "input_scale: expected"),
        ("-1", "0", "input_scale: expected"),
        ("1", "0.5", "input_offset: expected a whole number from -128 to 127, found 0.5"),
        ("1", "128", "input_offset: expected a whole number"),
        ("x.npy", "0", "x.npy: input_scale: expected one value, or k in a row"),
    ],
)
def test_a_bad_scale_or_offset(refusal_of, x_file, scale, offset, expected):
    arguments = ["--input-scale", scale, "--input-offset", offset]
    assert expected in refusal_of("quantize", x_file, *arguments, cwd=x_file.parent)


def test_nan_is_refused_with_its_place(refusal_of, x_file):
    np.save(x_file, np.float16([[1, 2], [3, np.nan]]))
    assert "x.npy: x: row 1, column 1" in refusal_of("quantize", x_file, "--input-scale", 1)
