"""The modules that take the place of Transformers' linear layers and norms. All give float16."""

from collections.abc import Sequence
from typing import NoReturn

import torch
from torch import Tensor, get_num_threads, nn

from linsparse import Error, HalfLayer, Layer, Status, _core
from linsparse.torch._functions import in_float16


def _fail(module: str, cause: str, status: Status = Status.INVALID_PARAM) -> NoReturn:
    raise Error(f"{module}: {cause}", status, cause=cause, tensor=module) from None


def _check_width(name: str, x: Tensor, width: int) -> None:
    if x.shape[-1] != width:
        _fail(name, f"expected {width} columns, found {x.shape[-1]}", Status.INVALID_TENSOR_DIM)


def _checked(name: str, x: Tensor, y: Tensor) -> Tensor:
    """Stops at the first NaN or infinity, as NaN logits would not say where it began."""
    if not y.numel() or _core.is_finite(y):
        return y
    if x.isfinite().all():
        _fail(name, "the output overflows float16")
    _fail(name, "the input holds NaN, or has overflowed float16")


def refuse_to_save(*_: object, **__: object) -> NoReturn:
    raise Error(
        "this model's linear layers are packed for the CPU, so they cannot be saved or replaced:"
        " read them with Checkpoint.unsharded(), or write them with Checkpoint.decompress()"
    )


class Watched(nn.Module):
    """Notes which attributes are assigned, once it has been given a set to note them in."""

    assigned: set[str] | None = None

    def __setattr__(self, name: str, value: object) -> None:
        if self.assigned is not None and name != "training":
            self.assigned.add(name)
        super().__setattr__(name, value)


class _Packed(Watched):
    """Its weights are no Parameters, so a state dict would leave them out without a word."""

    _save_to_state_dict = refuse_to_save
    _load_from_state_dict = refuse_to_save


class _Linear(_Packed):
    """`layers` has one layer or, if this is row-parallel, one for each rank's columns.

    The ranks' float16 outputs are added in order.
    """

    def __init__(self, name: str, layers: Sequence[Layer] | Sequence[HalfLayer]) -> None:
        super().__init__()
        self.name = name
        self.layers = layers
        self.widths = [layer.k for layer in layers]
        self.in_features = sum(self.widths)
        self.out_features = layers[0].n

    def forward(self, x: Tensor) -> Tensor:
        _check_width(self.name, x, self.in_features)
        if not x.numel():
            return x.new_empty(*x.shape[:-1], self.out_features, dtype=torch.float16)
        if x.ndim not in (2, 3):
            return _Linear.forward(self, x.reshape(-1, x.shape[-1])).view(*x.shape[:-1], -1)
        x, threads = in_float16(x), get_num_threads()
        shards = x.split(self.widths, -1) if len(self.widths) > 1 else [x]
        try:
            y = self.layers[0](shards[0], threads)
            for rank in range(1, len(shards)):
                y += self.layers[rank](shards[rank], threads)
        except Error as error:
            _fail(self.name, str(error), error.status)
        return y

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, ranks={len(self.widths)}"


class QuantizedLinear(_Linear):
    """An int8 layer, made of `linsparse.Layer`s. Where the numerics give infinity, so does it."""


class FloatLinear(_Linear):
    """A float16 layer, made of `linsparse.HalfLayer`s."""

    layers: Sequence[HalfLayer]

    def forward(self, x: Tensor) -> Tensor:
        return _checked(self.name, x, super().forward(x))

    def rows(self, indices: Tensor) -> Tensor:
        """Those rows of the weight."""
        shards = [layer.rows(indices) for layer in self.layers]
        return shards[0] if len(shards) == 1 else torch.cat(shards, -1)

    @property
    def weight(self) -> Tensor:
        """A copy of the whole matrix."""
        return self.rows(torch.arange(self.out_features))


class TiedEmbedding(_Packed):
    """Looks tokens up in the head's weight, so that this large matrix is in memory only once."""

    def __init__(self, head: FloatLinear) -> None:
        super().__init__()
        self.num_embeddings, self.embedding_dim = head.out_features, head.in_features
        self._rows = head.rows

    def forward(self, ids: Tensor) -> Tensor:
        return self._rows(ids.long())

    @property
    def weight(self) -> Tensor:
        """A copy of the whole matrix."""
        return self._rows(torch.arange(self.num_embeddings))


class RMSNorm(Watched):
    """An RMS norm with the `bias`, or None, that smoothing leaves and Transformers' own lacks.

    If it is `zero_centered`, as Qwen3.5's are, it multiplies by 1 + `weight`.
    """

    def __init__(
        self,
        name: str,
        weight: Tensor,
        bias: Tensor | None,
        eps: float,
        *,
        zero_centered: bool = False,
        runtime: str = "vllm",
        kernels: str | None = None,
    ) -> None:
        super().__init__()
        self.name = name
        self.weight = weight
        self.bias = bias
        self.eps = eps
        self.zero_centered = zero_centered
        self.runtime = runtime
        self.kernels = kernels

    def forward(self, x: Tensor, gate: Tensor | None = None) -> Tensor:
        """Given a `gate`, it multiplies the result by silu(gate)."""
        weight, bias, threads = in_float16(self.weight), self.bias, get_num_threads()
        _check_width(self.name, x, weight.shape[0])
        y = _core.rms_norm(
            in_float16(x),
            1 + weight if self.zero_centered else weight,
            None if bias is None else in_float16(bias),
            self.eps,
            self.runtime,
            threads,
            self.kernels,
        )
        if gate is not None:
            y *= _core.silu(in_float16(gate), None, threads, self.kernels)
        return _checked(self.name, x, y)

    def extra_repr(self) -> str:
        return f"{len(self.weight)}, eps={self.eps}, bias={self.bias is not None}"
