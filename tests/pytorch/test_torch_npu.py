"""linsparse.torch_npu, called as vllm-ascend calls torch_npu."""

import numpy as np
import pytest
import torch
from problems import make_problem  # noqa: F401

import linsparse
from linsparse import torch_npu


def parameter(array):
    return torch.nn.Parameter(torch.tensor(array), requires_grad=False)


def same_bits(actual, expected):
    assert type(actual) is torch.Tensor
    assert tuple(actual.shape) == expected.shape
    assert actual.numpy().dtype == expected.dtype
    return actual.numpy().tobytes() == expected.tobytes()


@pytest.fixture
def layer(make_problem):  # noqa: F811
    return make_problem(6, 128, 320)


@pytest.fixture
def ragged(make_problem):  # noqa: F811
    return make_problem(6, 150, 300)


def compressed_arguments(layer):
    weight = np.full(max(layer.dense.size, layer.weight.size), 0x55, np.int8)  # With a stale tail.
    weight[: layer.weight.size] = layer.weight
    arrays = (layer.x, weight, layer.index, layer.bias[None], layer.deq_scale[None])
    names = ("x1", "x2", "compress_index", "bias", "scale")
    return dict(zip(names, map(parameter, arrays), strict=True))


def dense_arguments(layer):
    return {
        "x1": torch.tensor(layer.x),
        "x2": torch_npu.npu_format_cast(parameter(layer.dense), 29).T,
        "scale": parameter(layer.deq_scale.view(np.int64)),
        "bias": parameter(layer.bias),
        "output_dtype": torch.float16,
    }


def quantize_arguments(_layer):
    ones = torch.ones(32, dtype=torch.float16)
    tensors = {"input": ones.repeat(2, 1), "scales": ones, "zero_points": ones}
    return {**tensors, "dtype": torch.qint8, "axis": -1, "div_mode": False}


def test_compressed_product(layer):
    arguments = compressed_arguments(layer)
    assert same_bits(torch_npu.npu_matmul_compress_dequant(*arguments.values()), layer.output)
    arguments["x1"] = arguments["x1"][:0]
    assert same_bits(torch_npu.npu_matmul_compress_dequant(**arguments), layer.output[:0])


def test_scales_must_be_padded_to_16(ragged):
    arguments = compressed_arguments(ragged)
    with pytest.raises(RuntimeError, match=r"scale: .* multiple of 16, found 150 .* 160"):
        torch_npu.npu_matmul_compress_dequant(**arguments)
    arguments["scale"] = torch.tensor(np.pad(ragged.deq_scale, (0, 10))[None])
    assert same_bits(torch_npu.npu_matmul_compress_dequant(**arguments), ragged.output)


def test_dense_product(ragged):
    arguments = dense_arguments(ragged)
    assert same_bits(torch_npu.npu_quant_matmul(**arguments), ragged.output)
    arguments["x1"] = arguments["x1"].reshape(1, 2, 3, -1)
    assert same_bits(torch_npu.npu_quant_matmul(**arguments), ragged.output.reshape(1, 2, 3, -1))
    expected = linsparse.reference.linear(ragged.x, ragged.dense, None, ragged.deq_scale)
    assert same_bits(torch_npu.npu_quant_matmul(**arguments | {"bias": None})[0, 0], expected[:3])


def test_quantize_agrees_with_the_reference_on_every_float16():
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    x = np.where(np.isnan(x), np.float16(0), x).reshape(-1, 32)
    scale = np.linspace(0.003, 40, 32).astype(np.float16)
    offset = np.arange(-16, 16, dtype=np.int8)
    reciprocal = (1 / scale.astype(np.float32)).astype(np.float16)
    tensors = map(parameter, (x, reciprocal, offset.astype(np.float16)))
    actual = torch_npu.npu_quantize(*tensors, torch.qint8, -1, False)
    assert same_bits(actual, linsparse.reference.quantize(x, scale, offset, runtime="vllm"))


def test_torch_takes_the_words_that_numpy_gets():
    words = torch.from_numpy(linsparse.make_deq_scale(np.ones(2, np.float32)))
    assert words.tolist() == [0x3F800000] * 2


def test_format_cast_copies():
    values = parameter(np.arange(6, dtype=np.float16).reshape(2, 3))
    result = torch_npu.npu_format_cast(values, 29)
    assert same_bits(result, values.numpy())
    assert result.data_ptr() != values.data_ptr()
    with pytest.raises(RuntimeError, match="acl_format: expected 29"):
        torch_npu.npu_format_cast(values, 2)
    with pytest.raises(RuntimeError, match=r"found torch\.float32"):
        torch_npu.npu_format_cast(values.float(), 29)


def test_the_environment_chooses_the_numerics(layer, monkeypatch):
    monkeypatch.setenv("LINSPARSE_NUMERICS", "ieee,scale_bits=19")
    expected = layer.run(numerics=linsparse.Numerics("ieee", scale_bits=19))
    assert expected.tobytes() != layer.output.tobytes()
    assert same_bits(torch_npu.npu_matmul_compress_dequant(**compressed_arguments(layer)), expected)
    assert same_bits(torch_npu.npu_quant_matmul(**dense_arguments(layer)), expected)
    monkeypatch.setenv("LINSPARSE_NUMERICS", "fast")
    with pytest.raises(RuntimeError, match=r"^LINSPARSE_NUMERICS: .*documented or ieee"):
        torch_npu.npu_quant_matmul(**dense_arguments(layer))


COMPRESSED = ("npu_matmul_compress_dequant", compressed_arguments)
DENSE = ("npu_quant_matmul", dense_arguments)
QUANTIZE = ("npu_quantize", quantize_arguments)


@pytest.mark.parametrize(
    ("call", "name", "change"),
    [
        (COMPRESSED, "x1", lambda x: x[None]),
        (COMPRESSED, "x1", lambda x: x.numpy()),
        (COMPRESSED, "x1", lambda x: x.to("meta")),
        (COMPRESSED, "x2", lambda x: x.view(torch.uint8)),
        (COMPRESSED, "x2", lambda x: x.repeat_interleave(2)[::2]),
        (COMPRESSED, "bias", lambda x: x[0]),
        (COMPRESSED, "bias", lambda _: None),
        (COMPRESSED, "scale", lambda x: x[0]),
        (COMPRESSED, "scale", lambda x: x.view(torch.int64)),
        (COMPRESSED, "scale", lambda x: x[:, :1]),
        (COMPRESSED, "offsetW", lambda _: torch.zeros(128)),
        (COMPRESSED, "offsetX", lambda _: 1),
        (DENSE, "x1", lambda x: x[0]),
        (DENSE, "x2", lambda x: x.T),
        (DENSE, "scale", lambda x: x.float()),
        (DENSE, "scale", lambda x: x[:1]),
        (DENSE, "bias", lambda x: x[None]),
        (DENSE, "output_dtype", lambda _: None),
        (DENSE, "pertoken_scale", lambda _: torch.ones(6)),
        (QUANTIZE, "input", lambda x: x.float()),
        (QUANTIZE, "input", lambda x: x * torch.nan),
        (QUANTIZE, "scales", lambda x: x[:1]),
        (QUANTIZE, "zero_points", lambda x: x.to(torch.int8)),
        (QUANTIZE, "dtype", lambda _: torch.quint8),
        (QUANTIZE, "axis", lambda _: 0),
        (QUANTIZE, "div_mode", lambda _: True),
    ],
)
def test_refusals_name_the_argument(layer, call, name, change):
    function, arguments = getattr(torch_npu, call[0]), call[1](layer)
    function(**arguments)
    with pytest.raises(RuntimeError, match=f"^{name}: ") as refusal:
        function(**arguments | {name: change(arguments.get(name))})
    assert isinstance(refusal.value, linsparse.Error)
