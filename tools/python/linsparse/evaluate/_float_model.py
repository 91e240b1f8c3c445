"""The float model that a checkpoint was made from, and each block's error against it."""

import json
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from torch import Tensor, nn
from transformers import AutoConfig, PreTrainedModel

from linsparse import Error
from linsparse.torch._arithmetic import product
from linsparse.torch._load import reading

# Smoothing moves scales between a norm and the layers after it, so a block includes its norm.
_NORM_OF_BLOCK = {"self_attn": "input_layernorm", "mlp": "post_attention_layernorm"}


def load_float_model(source: str, quantized: PreTrainedModel) -> PreTrainedModel:
    """Its weights keep their type, and it computes in float32, at half of float32's memory."""
    if not Path(source).is_dir():
        try:
            source = snapshot_download(source, local_files_only=True)
        except (OSError, ValueError):
            raise Error(
                f"{source}: neither a folder, nor a model in the hub's local cache"
            ) from None
    with reading(Path(source, "config.json")):
        config = AutoConfig.for_model(**json.loads(Path(source, "config.json").read_bytes()))
    if any(Path(source).glob("quant_model_description*")) or hasattr(config, "quantization_config"):
        raise Error(f"{source}: expected a float model, found a quantised one")
    for key in ("model_type", "vocab_size", "hidden_size", "head_dim", "num_hidden_layers"):
        found, expected = (
            getattr(c.get_text_config(), key, None) for c in (config, quantized.config)
        )
        if found != expected:
            raise Error(f"{source}: another model: its {key} is {found}, not {expected}")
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
            module.forward = partial(product, weight=module.weight, bias=module.bias)
    model.register_forward_hook(partial(_check_logits, source))
    return model


def _check_logits(source: str, _: nn.Module, __: object, output: Any) -> None:
    if not output.logits.sum().isfinite():
        raise Error(f"{source}: its logits hold NaN or infinity")


class BlockErrors:
    """Whenever the float model runs a block, runs the quantised one on the same input.

    A token's error is measured against the hidden state that the block leaves. Measured against the
    block's own output, it would rank blocks that add little above those that do harm.
    """

    def __init__(self, quantized: PreTrainedModel, float_model: PreTrainedModel) -> None:
        self._quantized = quantized
        self._input = torch.empty(0)
        self._sums: defaultdict[str, float] = defaultdict(float)
        for name, module in float_model.named_modules():
            if all(hasattr(module, norm) for norm in _NORM_OF_BLOCK.values()):
                for block, norm in _NORM_OF_BLOCK.items():
                    getattr(module, norm).register_forward_pre_hook(self._keep_input)
                    compare = partial(self._compare, name, block)
                    getattr(module, block).register_forward_hook(compare, with_kwargs=True)

    def _keep_input(self, _: nn.Module, inputs: tuple[Tensor]) -> None:
        (self._input,) = inputs

    def _compare(
        self, layer: str, block: str, _: nn.Module, __: object, options: dict[str, Any], output: Any
    ) -> None:
        twin = self._quantized.get_submodule(layer)
        x = getattr(twin, _NORM_OF_BLOCK[block])(self._input)
        if block == "mlp":
            ours, theirs = twin.mlp(x), output
        else:
            ours, theirs = twin.self_attn(**options | {"hidden_states": x})[0], output[0]
        size = (self._input + theirs).norm(dim=-1).clamp_min(torch.finfo().tiny)
        self._sums[f"{layer}.{block}"] += ((ours - theirs).norm(dim=-1) / size).sum().item()

    def worst_first(self, tokens: int) -> list[dict[str, Any]]:
        order = sorted(self._sums, key=lambda name: -self._sums[name])
        return [{"name": name, "error": self._sums[name] / tokens} for name in order]
