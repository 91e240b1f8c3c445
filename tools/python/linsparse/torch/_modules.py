"""The modules that take the place of Transformers' linear layers and norms. All give float16."""

import math
from collections.abc import Sequence
from typing import NoReturn

import torch
from torch import Tensor, nn

from linsparse import Error, Layer, Status
from linsparse.torch._arithmetic import product


def _fail(module: str, cause: str, status: Status = Status.INVALID_PARAM) -> NoReturn:
    raise Error(f"{module}: {cause}", status, cause=cause, tensor=module) from None


def _check_width(name: str, x: Tensor, width: int) -> None:
    if x.shape[-1] != width:
        _fail(name, f"expected {width} columns, found {x.shape[-1]}", Status.INVALID_TENSOR_DIM)


def _checked(name: str, x: Tensor, y: Tensor) -> Tensor:
    """Stops at the first module to spoil a value, as NaN logits would not say where it began."""
    if math.isfinite(y.sum(dtype=torch.float32).item()):  # Far quicker than `isfinite().all()`.
        return y
    if x.isfinite().all():
        _fail(name, "the output overflows float16")
    _fail(name, "the input holds NaN, or has overflowed float16")


class _Linear(nn.Module):
    """A layer whose ranks each multiply some columns, and add their float16 outputs in order."""

    def __init__(self, name: str, shares: Sequence[tuple[int, int]], out_features: int) -> None:
        super().__init__()
        self.name = name
        self.columns = [slice(first, first + count) for first, count in shares]
        self.in_features = sum(count for _, count in shares)
        self.out_features = out_features

    def forward(self, x: Tensor) -> Tensor:
        _check_width(self.name, x, self.in_features)
        x = x.detach().half()
        y = self._multiply(0, x[..., self.columns[0]])
        for rank in range(1, len(self.columns)):
            y += self._multiply(rank, x[..., self.columns[rank]])
        return _checked(self.name, x, y)

    def _multiply(self, rank: int, x: Tensor) -> Tensor:
        raise NotImplementedError

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, ranks={len(self.columns)}"


class QuantizedLinear(_Linear):
    """An int8 layer. `layers` holds a `linsparse.Layer` for each slice in `columns`."""

    def __init__(self, name: str, shares: Sequence[tuple[int, int]], layers: Sequence[Layer]):
        super().__init__(name, shares, layers[0].n)
        self.layers = layers

    def _multiply(self, rank: int, x: Tensor) -> Tensor:
        try:
            y = self.layers[rank](x.reshape(-1, x.shape[-1]), threads=torch.get_num_threads())
        except Error as error:
            _fail(self.name, str(error), error.status)
        return y.view(*x.shape[:-1], self.out_features)


class FloatLinear(_Linear):
    """A layer with a float16 `weight`, and a `bias` or None."""

    def __init__(
        self, name: str, shares: Sequence[tuple[int, int]], weight: Tensor, bias: Tensor | None
    ) -> None:
        super().__init__(name, shares, len(weight))
        self.weight = weight
        self.bias = bias

    def _multiply(self, rank: int, x: Tensor) -> Tensor:
        return product(x, self.weight[:, self.columns[rank]], self.bias if rank == 0 else None)


class RMSNorm(nn.Module):
    """An RMS norm with the `bias`, or None, that smoothing leaves and Transformers' own lacks."""

    def __init__(self, name: str, weight: Tensor, bias: Tensor | None, eps: float) -> None:
        super().__init__()
        self.name = name
        self.weight = weight
        self.bias = bias
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        _check_width(self.name, x, len(self.weight))
        y = torch.rms_norm(x.float(), self.weight.shape, self.weight.float(), self.eps)
        if self.bias is not None:
            y += self.bias
        return _checked(self.name, x, y.half())

    def extra_repr(self) -> str:
        return f"{len(self.weight)}, eps={self.eps}, bias={self.bias is not None}"
