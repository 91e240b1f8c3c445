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
    """Stops where a value is spoilt, as NaN logits would not say where it began."""
    if math.isfinite(y.sum(dtype=torch.float32).item()):  # Far quicker than `isfinite().all()`.
        return y
    if x.isfinite().all():
        _fail(name, "the output overflows float16")
    _fail(name, "the input holds NaN, or has overflowed float16")


class _Linear(nn.Module):
    """A layer whose ranks each multiply some columns, and add their float16 outputs in order."""

    def __init__(self, name: str, widths: list[int], out_features: int) -> None:
        super().__init__()
        self.name = name
        self.widths = widths
        self.in_features = sum(widths)
        self.out_features = out_features

    def forward(self, x: Tensor) -> Tensor:
        _check_width(self.name, x, self.in_features)
        if x.requires_grad or x.dtype != torch.float16:
            x = x.detach().half()
        shares = x.split(self.widths, -1) if len(self.widths) > 1 else [x]
        y = self._multiply(0, shares[0])
        for rank in range(1, len(shares)):
            y += self._multiply(rank, shares[rank])
        return y

    def _multiply(self, rank: int, x: Tensor) -> Tensor:
        raise NotImplementedError

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, ranks={len(self.widths)}"


class QuantizedLinear(_Linear):
    """An int8 layer. `layers` holds a `linsparse.Layer` for each rank's columns.

    Where the numerics give infinity, so does it.
    """

    def __init__(self, name: str, layers: Sequence[Layer]) -> None:
        super().__init__(name, [layer.k for layer in layers], layers[0].n)
        self.layers = layers

    def _multiply(self, rank: int, x: Tensor) -> Tensor:
        if x.ndim not in (2, 3):
            return self._multiply(rank, x.reshape(-1, x.shape[-1])).view(*x.shape[:-1], -1)
        try:
            return self.layers[rank](x, threads=torch.get_num_threads())
        except Error as error:
            _fail(self.name, str(error), error.status)


class FloatLinear(_Linear):
    """A float16 layer. `weights` holds each rank's columns, and `bias` may be None."""

    def __init__(
        self, name: str, weight: nn.Parameter, bias: Tensor | None, widths: list[int]
    ) -> None:
        super().__init__(name, widths, len(weight))
        # Read where they lie, a matrix's columns would come at less than half the speed.
        shares = [nn.Parameter(part.contiguous(), False) for part in weight.split(widths, 1)]
        self.weights = nn.ParameterList(shares if len(shares) > 1 else [weight])
        self.bias = bias

    @property
    def weight(self) -> Tensor:
        """The whole matrix: a copy, if it is split."""
        return self.weights[0] if len(self.weights) == 1 else torch.cat(list(self.weights), 1)

    def forward(self, x: Tensor) -> Tensor:
        return _checked(self.name, x, super().forward(x))

    def _multiply(self, rank: int, x: Tensor) -> Tensor:
        return product(x, self.weights[rank], self.bias if rank == 0 else None)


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
        y = torch.rms_norm(x.float(), x.shape[-1:], eps=self.eps).mul_(self.weight)
        if self.bias is not None:
            y += self.bias
        return _checked(self.name, x, y.half())

    def extra_repr(self) -> str:
        return f"{len(self.weight)}, eps={self.eps}, bias={self.bias is not None}"
