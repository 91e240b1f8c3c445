"""How far each attention and each MLP of a checkpoint departs from another model's."""

from collections import defaultdict
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

# Smoothing moves scales between a norm and the layers after it, so a sublayer includes its norm.
_NORMS = {
    "self_attn": "input_layernorm",
    "linear_attn": "input_layernorm",
    "mlp": "post_attention_layernorm",
}


class SublayerErrors:
    """Whenever the other model runs a sublayer, runs the checkpoint's on the same input.

    A token's error is measured against the hidden state that the sublayer leaves. Measured against
    the sublayer's own output, it would rank those that add little above those that do harm.
    """

    def __init__(self, model: PreTrainedModel, other: PreTrainedModel) -> None:
        self._model = model
        self._input = torch.empty(0)
        self._sums: defaultdict[str, float] = defaultdict(float)
        for name, layer in other.named_modules():
            for sublayer, norm in _NORMS.items():
                if hasattr(layer, sublayer) and hasattr(layer, norm):
                    getattr(layer, norm).register_forward_pre_hook(self._keep_input)
                    compare = partial(self._compare, name, sublayer)
                    getattr(layer, sublayer).register_forward_hook(compare, with_kwargs=True)

    def _keep_input(self, _: nn.Module, inputs: tuple[Tensor]) -> None:
        (self._input,) = inputs

    def _compare(
        self, layer: str, kind: str, _: nn.Module, __: object, options: dict[str, Any], theirs: Any
    ) -> None:
        twin = self._model.get_submodule(layer)
        x = getattr(twin, _NORMS[kind])(self._input)
        sublayer = getattr(twin, kind)
        ours = sublayer(x) if kind == "mlp" else sublayer(**options | {"hidden_states": x})
        if kind == "self_attn":
            ours, theirs = ours[0], theirs[0]
        theirs = theirs.float()
        size = (self._input + theirs).norm(dim=-1).clamp_min(torch.finfo().tiny)
        self._sums[f"{layer}.{kind}"] += ((ours - theirs).norm(dim=-1) / size).sum().item()

    def worst_first(self, tokens: int) -> list[dict[str, Any]]:
        order = sorted(self._sums, key=lambda name: -self._sums[name])
        return [{"name": name, "error": self._sums[name] / tokens} for name in order]
