"""The four functions of torch_npu that vllm-ascend's int8 layers call on a 310P, on CPU tensors.

    import linsparse.torch_npu as torch_npu

They have torch_npu's names and arguments. They refuse what torch_npu refuses, and every form that
those layers do not use. The environment variable LINSPARSE_NUMERICS chooses the rounding.
"""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

import linsparse
from linsparse import Status

__all__ = [
    "Error",
    "npu_format_cast",
    "npu_matmul_compress_dequant",
    "npu_quant_matmul",
    "npu_quantize",
]

_FRACTAL_NZ = 29


class Error(linsparse.Error, RuntimeError):
    """A `linsparse.Error` that is also a `RuntimeError`, which is what torch_npu raises."""


def npu_format_cast(input: torch.Tensor, acl_format: int) -> torch.Tensor:
    """A copy of an int8 or float16 tensor, as if in the NZ format (29). Shape and values stay."""
    _check_option("acl_format", acl_format, _FRACTAL_NZ)
    values = _tensor("input", input, torch.int8, torch.float16)
    return values.clone(memory_format=torch.contiguous_format)


def npu_quantize(
    input: torch.Tensor,
    scales: torch.Tensor,
    zero_points: torch.Tensor,
    dtype: torch.dtype,
    axis: int = 1,
    div_mode: bool = True,
) -> torch.Tensor:
    """input * scales + zero_points in float32, rounded to nearest even and saturated to int8.

    `input` is float16 [m, k], and `scales` and `zero_points` are float16 [k]. Pass `torch.qint8`,
    -1 and False for the other three, so `scales` is the reciprocal of a layer's `input_scale`.
    """
    _check_option("dtype", dtype, torch.qint8)
    _check_option("axis", axis, -1)
    _check_option("div_mode", div_mode, False)
    x = _tensor("input", input, torch.float16)
    _check_shape("input", x, "m", "k")
    factors = _tensor("scales", scales, torch.float16)
    _check_shape("scales", factors, x.shape[1])
    offsets = _tensor("zero_points", zero_points, torch.float16)
    _check_shape("zero_points", offsets, x.shape[1])

    # A product of two float16 is exact in float32, so only the sum is rounded, on any CPU.
    values = x.float().mul_(factors.float()).add_(offsets.float()).clamp_(-128, 127)
    if values.sum().isnan():
        row, column = values.isnan().nonzero()[0].tolist()
        cause = f"row {row}, column {column}: scaling gives NaN, which has no defined int8 value"
        raise _refusal("input", cause, Status.INVALID_PARAM)
    return values.round_().to(torch.int8)


def npu_quant_matmul(
    x1: torch.Tensor,
    x2: torch.Tensor,
    scale: torch.Tensor,
    *,
    offset: None = None,
    pertoken_scale: None = None,
    bias: torch.Tensor | None = None,
    output_dtype: torch.dtype | None = None,
) -> torch.Tensor:
    """float16((x1 @ x2 + bias) * scale), on a dense weight.

    `x1` is int8 [..., m, k], `x2` int8 [k, n], `scale` int64 [n] deqScale words, and `bias` int32
    [n] or None. `output_dtype` must be `torch.float16`.
    """
    _check_option("offset", offset, None)
    _check_option("pertoken_scale", pertoken_scale, None)
    _check_option("output_dtype", output_dtype, torch.float16)
    x = _tensor("x1", x1, torch.int8)
    if x.dim() < 2:
        _check_shape("x1", x, "m", "k")
    weight = _tensor("x2", x2, torch.int8)
    _check_shape("x2", weight, x.shape[-1], "n")
    k, n = weight.shape
    words = _tensor("scale", scale, torch.int64)
    _check_shape("scale", words, n)
    if bias is not None:
        bias = _tensor("bias", bias, torch.int32)
        _check_shape("bias", bias, n)

    rows = x.reshape(math.prod(x.shape[:-1]), k)
    with _raising_runtime_errors():
        layer = linsparse.Layer.from_dense(
            weight.T, bias, words, numerics=_numerics(), threads=torch.get_num_threads()
        )
        output = layer(rows) if len(rows) else rows.new_empty(0, dtype=torch.float16)
    return output.reshape(*x.shape[:-1], n)


def npu_matmul_compress_dequant(
    x1: torch.Tensor,
    x2: torch.Tensor,
    compress_index: torch.Tensor,
    bias: torch.Tensor,
    scale: torch.Tensor,
    *,
    offsetW: None = None,
    offsetX: int | None = None,
) -> torch.Tensor:
    """LinearSparse: float16((x1 @ W.T + bias) * scale), where `x2` is the compressed W.

    `x1` is int8 [m, k], `x2` and `compress_index` are int8 of rank 1, `bias` is int32 [1, n], and
    `scale` is uint64 [1, n]. If n is no multiple of 16, pad `scale` to one.
    """
    _check_option("offsetW", offsetW, None)
    _check_option("offsetX", 0 if offsetX is None else offsetX, 0)
    x = _tensor("x1", x1, torch.int8)
    _check_shape("x1", x, "m", "k")
    weight = _dense("x2", x2, torch.int8, "size")
    index = _dense("compress_index", compress_index, torch.int8, "size")
    biases = _tensor("bias", bias, torch.int32)
    _check_shape("bias", biases, 1, "n")
    words = _dense("scale", scale, torch.uint64, 1, "n")
    if len(x) == 0:
        return x.new_empty((0, biases.shape[1]), dtype=torch.float16)
    with _raising_runtime_errors():
        return linsparse.npu_matmul_compress_dequant(
            x, weight, index, biases, words, numerics=_numerics(), threads=torch.get_num_threads()
        )


def _numerics() -> linsparse.Numerics:
    text = os.environ.get("LINSPARSE_NUMERICS")
    try:
        return linsparse.Numerics(text) if text else linsparse.Numerics()
    except linsparse.Error as error:
        raise Error(f"LINSPARSE_NUMERICS: {error}") from None


@contextmanager
def _raising_runtime_errors() -> Iterator[None]:
    try:
        yield
    except linsparse.Error as error:
        raise Error(
            str(error), error.status, cause=error.cause, tensor=error.tensor, block=error.block
        ) from None


def _refusal(name: str, cause: str, status: Status) -> Error:
    return Error(f"{name}: {cause}", status, cause=cause, tensor=name)


def _check_option(name: str, found: object, expected: object) -> None:
    if isinstance(found, torch.Tensor) or found != expected:
        shown = "a tensor" if isinstance(found, torch.Tensor) else repr(found)
        raise Error(f"{name}: expected {expected}, the only value that is emulated, found {shown}")


def _tensor(name: str, value: object, *dtypes: torch.dtype) -> torch.Tensor:
    """`value` as a plain tensor, if it is on the CPU and has one of these types."""
    status = Status.INVALID_TENSOR_INI_MATCH
    if not isinstance(value, torch.Tensor):
        raise _refusal(name, f"expected a tensor, found {type(value).__name__}", status)
    if value.device.type != "cpu" or value.layout != torch.strided:
        found = f"{value.layout} on {value.device}"
        raise _refusal(name, f"expected an ordinary tensor on the CPU, found {found}", status)
    if value.dtype not in dtypes:
        expected = " or ".join(map(str, dtypes))
        raise _refusal(name, f"expected {expected}, found {value.dtype}", status)
    return value.detach()


def _check_shape(name: str, tensor: torch.Tensor, *sizes: int | str) -> None:
    """A size that is given by its name may be anything."""
    if tensor.dim() != len(sizes) or any(
        isinstance(size, int) and size != found
        for size, found in zip(sizes, tensor.shape, strict=True)
    ):
        cause = f"expected shape [{', '.join(map(str, sizes))}], found {list(tensor.shape)}"
        raise _refusal(name, cause, Status.INVALID_TENSOR_DIM)


def _dense(name: str, value: object, dtype: torch.dtype, *sizes: int | str) -> torch.Tensor:
    """For a tensor that a card reads as if it were contiguous, whatever its strides."""
    tensor = _tensor(name, value, dtype)
    _check_shape(name, tensor, *sizes)
    if not tensor.is_contiguous():
        cause = "is strided, and a card would read the wrong elements; call .contiguous()"
        raise _refusal(name, cause, Status.INVALID_TENSOR_DIM)
    return tensor
