"""Moves a checkpoint's tensors into a model's modules."""

from typing import NoReturn

import torch
import transformers
from torch import Tensor, nn

from linsparse import Checkpoint, Error, HalfLayer, Numerics
from linsparse.torch._modules import FloatLinear, QuantizedLinear, RMSNorm, TiedEmbedding

_INT8_PARTS = ("weight", "quant_bias", "deq_scale", "input_scale", "input_offset")
_INCLUDED_PARTS = ("bias", "weight_scale")  # The quantiser puts these in quant_bias and deq_scale.
_HEAD = "lm_head"


class Weights:
    """Hands each of a checkpoint's tensors to its module, and lets none go unused."""

    def __init__(
        self, checkpoint: Checkpoint, numerics: str | Numerics, runtime: str, kernels: str | None
    ) -> None:
        self._unsharded = checkpoint.unsharded()
        self._unused = set(self._unsharded.names())
        self._folder = checkpoint.path
        self._numerics, self._runtime, self._kernels = numerics, runtime, kernels

    def fill(self, model: transformers.PreTrainedModel) -> None:
        modules = dict(model.named_modules())
        # The head goes first: packing it takes twice its size for a moment.
        head = modules.pop(_HEAD)
        if f"{_HEAD}.weight" in self._unused:
            model.lm_head = self._linear(_HEAD, head)
        else:
            (embedding,) = (name for name in modules if name.endswith(".embed_tokens"))
            weight = self._take(f"{embedding}.weight", modules.pop(embedding).weight.shape)
            model.lm_head = self._float_linear(_HEAD, weight, [head.in_features])
            model.set_submodule(embedding, TiedEmbedding(model.lm_head))
            del weight

        for name, module in modules.items():
            if isinstance(module, nn.Linear):
                model.set_submodule(name, self._linear(name, module))
            elif "RMSNorm" in type(module).__name__:
                model.set_submodule(name, self._norm(name, module))
            else:
                for key, empty in list(module.named_parameters(recurse=False)):
                    setattr(module, key, self._take(f"{name}.{key}", empty.shape))
        if self._unused:
            self._fail(min(self._unused), f"{type(model).__name__} has no place for this tensor")

    def _linear(self, name: str, empty: nn.Linear) -> nn.Module:
        widths = [count for _, count in self._unsharded.column_shares(name)]
        if not self._unsharded.is_quantized(name):
            weight = self._take(f"{name}.weight", empty.weight.shape)
            return self._float_linear(name, weight, widths)
        self._unused -= {f"{name}.{part}" for part in _INT8_PARTS + _INCLUDED_PARTS}
        layers = [
            self._unsharded.layer(
                name, rank, numerics=self._numerics, runtime=self._runtime, kernels=self._kernels
            )
            for rank in range(len(widths))
        ]
        linear = QuantizedLinear(name, layers)
        found = (linear.out_features, linear.in_features)
        self._check_shape(f"{name}.weight", found, empty.weight.shape)
        return linear

    def _float_linear(self, name: str, weight: Tensor, widths: list[int]) -> FloatLinear:
        bias = self._take_bias(name, len(weight))
        layers = [
            HalfLayer.from_dense(shard, bias if rank == 0 else None, kernels=self._kernels)
            for rank, shard in enumerate(weight.split(widths, 1))
        ]
        return FloatLinear(name, layers)

    def _norm(self, name: str, empty: nn.Module) -> RMSNorm:
        weight = self._take(f"{name}.weight", empty.weight.shape)
        zero_centered = type(empty).__name__ == "Qwen3_5RMSNorm"
        return RMSNorm(
            name,
            weight,
            self._take_bias(name, len(weight)),
            empty.eps if zero_centered else empty.variance_epsilon,
            zero_centered=zero_centered,
            runtime=self._runtime,
            kernels=self._kernels,
        )

    def _take(self, name: str, shape: tuple[int, ...]) -> nn.Parameter:
        tensor = torch.from_numpy(self._unsharded.tensor(name))
        self._unused.remove(name)
        self._check_shape(name, tensor.shape, shape)
        if not tensor.is_floating_point():
            self._fail(name, f"expected floats, found {tensor.dtype}")
        if not all(extreme.isfinite() for extreme in tensor.aminmax()):
            self._fail(name, "holds NaN or infinity")
        return nn.Parameter(tensor, requires_grad=False)

    def _take_bias(self, module: str, size: int) -> nn.Parameter | None:
        name = f"{module}.bias"
        return self._take(name, (size,)) if name in self._unused else None

    def _check_shape(self, name: str, found: tuple[int, ...], expected: tuple[int, ...]) -> None:
        if found != expected:
            self._fail(name, f"expected shape {list(expected)} by config.json, found {list(found)}")

    def _fail(self, tensor: str, cause: str) -> NoReturn:
        file = str(self._folder)
        raise Error(f"{file}: {tensor!r}: {cause}", cause=cause, file=file, tensor=tensor)
