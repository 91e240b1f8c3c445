"""Builds a Transformers model without weights, and fills it from a checkpoint."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import torch
import transformers
from torch import nn

from linsparse import Checkpoint, Error, Numerics
from linsparse.torch._arithmetic import ATTENTION
from linsparse.torch._modules import FloatLinear, QuantizedLinear, RMSNorm

_INT8_PARTS = ("weight", "quant_bias", "deq_scale", "input_scale", "input_offset")
_FOLDED_PARTS = ("bias", "weight_scale")  # The quantiser puts these in quant_bias and deq_scale.


def load(
    checkpoint: str | os.PathLike[str],
    *,
    numerics: str | Numerics = "documented",
    runtime: str | None = None,
    kernels: str | None = None,
) -> transformers.PreTrainedModel:
    """A checkpoint as a float16 Transformers model, which sums across ranks as its cards would.

    It follows `torch.set_num_threads`, and never runs code from the checkpoint's folder.

    Args:
        checkpoint: A W8A8, W8A8S, W8A8SC, W16A16S or W16A16SC folder, in any layout.
        numerics: 'documented', 'ieee' or a `Numerics`, for the int8 layers.
        runtime: Whose formula quantises activations: 'vllm' or 'mindie'. The default is 'mindie'
            for that runtime's layout, and otherwise 'vllm'.
        kernels: One of `available_kernels()`. The default is LINSPARSE_KERNELS, or else the best.

    Raises:
        Error: For a damaged checkpoint, or a family of models that linsparse does not know.
    """
    opened = Checkpoint(checkpoint)
    folder = opened.path
    weights = _Weights(opened, numerics=numerics, runtime=runtime, kernels=kernels)
    with reading(folder / "config.json"):
        model = _without_weights(opened.config)
    generation = folder / "generation_config.json"
    if generation.exists():
        with reading(generation):
            settings = json.loads(generation.read_bytes())
            model.generation_config = transformers.GenerationConfig.from_dict(settings)
    weights.fill(model)
    model.save_pretrained = _refuse_to_save
    return model.eval()


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[None]:
    """Transformers meets a bad file with exceptions of any type, which seldom name the file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise Error(f"{path}: {cause}", cause=cause, file=str(path)) from error


def _without_weights(settings: dict[str, Any]) -> transformers.PreTrainedModel:
    config = transformers.AutoConfig.for_model(**settings)
    kind = transformers.AutoModelForCausalLM
    if "vision_config" in config.sub_configs:
        kind = transformers.AutoModelForImageTextToText
    with torch.device("meta"):
        # A config can name code to fetch and run, for the model and for its attention.
        return kind.from_config(
            config, dtype=torch.float16, attn_implementation=ATTENTION, trust_remote_code=False
        )


def _refuse_to_save(*_: object, **__: object) -> NoReturn:
    raise Error("save_pretrained would lose the int8 layers: use Checkpoint.decompress")


class _Weights:
    """Hands each of a checkpoint's tensors to its module, and lets none go unused."""

    def __init__(self, checkpoint: Checkpoint, **layer_options: Any) -> None:
        self._whole = checkpoint.unsharded()
        self._unused = set(self._whole.names())
        self._folder = checkpoint.path
        self._layer_options = layer_options

    def fill(self, model: transformers.PreTrainedModel) -> None:
        for name, module in list(model.named_modules()):
            if module is model.get_output_embeddings() and model.config.tie_word_embeddings:
                embedding = model.get_input_embeddings().weight
                module = FloatLinear(name, embedding, None, [module.in_features])
            elif isinstance(module, nn.Linear):
                module = self._linear(name, module)
            elif type(module).__name__.endswith("RMSNorm"):
                weight = self._take(f"{name}.weight", module.weight.shape)
                bias = self._take_bias(name, len(weight))
                module = RMSNorm(name, weight, bias, module.variance_epsilon)
            elif type(module).__name__.endswith("RotaryEmbedding"):
                module = type(module)(module.config)  # Its frequencies are in no file.
            else:
                for key, empty in list(module.named_parameters(recurse=False)):
                    setattr(module, key, self._take(f"{name}.{key}", empty.shape))
                continue
            model.set_submodule(name, module)
        if self._unused:
            self._fail(min(self._unused), f"{type(model).__name__} has no place for this tensor")

    def _linear(self, name: str, empty: nn.Linear) -> nn.Module:
        widths = [count for _, count in self._whole.column_shares(name)]
        if not self._whole.is_quantized(name):
            weight = self._take(f"{name}.weight", empty.weight.shape)
            return FloatLinear(name, weight, self._take_bias(name, len(weight)), widths)
        self._unused -= {f"{name}.{part}" for part in _INT8_PARTS + _FOLDED_PARTS}
        layers = [self._whole.layer(name, i, **self._layer_options) for i in range(len(widths))]
        linear = QuantizedLinear(name, layers)
        found = (linear.out_features, linear.in_features)
        self._check_shape(f"{name}.weight", found, empty.weight.shape)
        return linear

    def _take(self, name: str, shape: tuple[int, ...]) -> nn.Parameter:
        tensor = torch.from_numpy(self._whole.tensor(name))
        self._unused.remove(name)
        self._check_shape(name, tensor.shape, shape)
        if tensor.dtype != torch.float16:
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
