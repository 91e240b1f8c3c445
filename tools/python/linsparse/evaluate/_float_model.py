"""The float model that a checkpoint was made from."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, PreTrainedConfig, PreTrainedModel

from linsparse import Error
from linsparse.torch._load import reading

# So many weights are widened at a time. They stay in the cache, and a head's would take gigabytes.
_SLAB = 1 << 20


def load_float_model(source: Path, quantized: PreTrainedModel) -> PreTrainedModel:
    """Its matrices keep their type, and it computes in float32, at half of float32's memory."""
    with reading(source / "config.json"):
        config = AutoConfig.for_model(**json.loads((source / "config.json").read_bytes()))
    if hasattr(config, "quantization_config"):
        raise Error(f"{source}: expected a float model or msModelSlim's, found another quantiser's")
    check_same_model(source, config, quantized.config)
    with reading(source):
        model, loading = type(quantized).from_pretrained(
            source,
            config=config,
            attn_implementation="sdpa",
            trust_remote_code=False,
            output_loading_info=True,
        )
    # Transformers only warns of these, and makes up what is missing.
    for fault in ("missing", "unexpected"):
        if names := loading[f"{fault}_keys"]:
            raise Error(f"{source}: {min(names)!r} is {fault}")

    model.get_input_embeddings().register_forward_hook(lambda _, __, output: output.float())
    for module in model.modules():
        if isinstance(module, nn.Linear):
            module.forward = partial(_product, weight=module.weight, bias=module.bias)
        elif isinstance(module, nn.Conv1d):
            module.float()  # Transformers would round its input to the weight's type.
    model.register_forward_hook(partial(_check_logits, source))
    return model


def check_same_model(source: Path, config: PreTrainedConfig, expected: PreTrainedConfig) -> None:
    sizes = ("vocab_size", "hidden_size", "head_dim", "num_hidden_layers", "layer_types")
    for key in ("model_type", *sizes):
        found, wanted = (getattr(each.get_text_config(), key, None) for each in (config, expected))
        if found != wanted:
            raise Error(f"{source}: another model: its {key} is {found}, not {wanted}")


def _product(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`x @ weight.T + bias` in float32, for a weight of any type."""
    n, k = weight.shape
    rows = x.reshape(-1, k).float()
    # `linear` hands a plain tensor to MKL, which has half of oneDNN's speed on AMD's processors.
    if torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled:
        rows = rows.to_mkldnn()
    y = torch.empty(rows.shape[0], n, dtype=torch.float32)
    step = max(64, _SLAB // k // 64 * 64)
    for first in range(0, n, step):
        slab = slice(first, first + step)
        sums = nn.functional.linear(rows, weight[slab].float()).to_dense()
        y[:, slab] = sums if bias is None else sums + bias[slab]
    return y.view(*x.shape[:-1], n)


def _check_logits(source: Path, _: nn.Module, __: object, output: Any) -> None:
    if not output.logits.sum().isfinite():
        raise Error(f"{source}: its logits hold NaN or infinity")
