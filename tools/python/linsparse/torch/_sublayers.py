"""The modules that take the place of Transformers' attention and MLP.

Each adopts the submodules of the one that it replaces, so they keep their names and their hooks.
"""

from typing import Any

import torch
from torch import Tensor, get_num_threads, nn
from transformers import AttentionInterface, AttentionMaskInterface, Cache
from transformers.masking_utils import sdpa_mask

from linsparse import Error, _core
from linsparse.torch._functions import in_float16
from linsparse.torch._modules import Watched

# An additive mask hides a key with this number or a lower one.
_HIDDEN = -1e4


def visible_keys(mask: Tensor | None, shape: tuple[int, ...]) -> Tensor | None:
    """Transformers' mask as booleans, of the shape `[batch, heads, queries, keys]`."""
    if mask is None:
        return None
    if mask.dtype is not torch.bool:
        if not ((mask == 0) | (mask <= _HIDDEN)).all():
            raise Error("attention_mask: expected booleans, or only 0 and -inf")
        mask = mask == 0
    return mask[..., : shape[3]].expand(shape)


def _attend_for_transformers(
    module: nn.Module, q: Tensor, k: Tensor, v: Tensor, attention_mask: Any, **options: Any
) -> tuple[Tensor, None]:
    """A vision tower keeps Transformers' attention module, which calls this."""
    mask = visible_keys(attention_mask, (*q.shape[:3], k.shape[2]))
    y = _core.attend(q, k, v, mask, module.is_causal, options["scaling"], get_num_threads(), None)
    return y.unflatten(-1, (q.shape[1], -1)), None


ATTENTION = "linsparse"
AttentionInterface.register(ATTENTION, _attend_for_transformers)
AttentionMaskInterface.register(ATTENTION, sdpa_mask)


def cache_in(options: dict[str, Any]) -> Cache | None:
    """Its keyword depends on the version of Transformers."""
    for keyword in ("cache", "past_key_values", "cache_params"):
        if (cache := options.get(keyword)) is not None:
            return cache
    return None


class _Sublayer(Watched):
    def __init__(self, original: nn.Module, kernels: str | None) -> None:
        super().__init__()
        self.kernels = kernels
        for name, child in original.named_children():
            self.add_module(name, child)
        for name, parameter in original.named_parameters(recurse=False):
            self.register_parameter(name, parameter)


class MLP(_Sublayer):
    """A gated MLP. As in the runtimes, silu(gate) * up is one operation, and is rounded once."""

    def __init__(self, original: nn.Module, kernels: str | None) -> None:
        super().__init__(original, kernels)
        del self.act_fn

    def forward(self, x: Tensor) -> Tensor:
        gate, up = in_float16(self.gate_proj(x)), in_float16(self.up_proj(x))
        return self.down_proj(_core.silu(gate, up, get_num_threads(), self.kernels))


class Attention(_Sublayer):
    """Causal attention, with Qwen3's norms and Qwen3.5's output gate if the model has them."""

    def __init__(self, original: nn.Module, kernels: str | None) -> None:
        super().__init__(original, kernels)
        self.layer_idx = original.layer_idx
        self.head_dim = original.head_dim
        self.scaling = original.scaling
        self.has_norms = hasattr(original, "q_norm")
        self.has_gate = original.q_proj.out_features == 2 * original.o_proj.in_features

    def forward(
        self,
        hidden_states: Tensor,
        position_embeddings: tuple[Tensor, Tensor],
        attention_mask: Tensor | None = None,
        **options: Any,
    ) -> tuple[Tensor, None]:
        threads, kernels = get_num_threads(), self.kernels
        shape = (*hidden_states.shape[:2], -1, self.head_dim)
        q, k, v = (
            in_float16(linear(hidden_states)).reshape(shape)
            for linear in (self.q_proj, self.k_proj, self.v_proj)
        )
        if self.has_gate:
            q, gate = q[:, :, 0::2], q[:, :, 1::2]
        if self.has_norms:
            q, k = in_float16(self.q_norm(q)), in_float16(self.k_norm(k))
        cos, sin = map(in_float16, position_embeddings)
        q = _core.rotate(q, q.shape[2], cos, sin, threads, kernels).transpose(1, 2)
        k = _core.rotate(k, k.shape[2], cos, sin, threads, kernels).transpose(1, 2)
        v = v.transpose(1, 2)
        if (cache := cache_in(options)) is not None:
            k, v = cache.update(k, v, self.layer_idx)
        mask = visible_keys(attention_mask, (*q.shape[:3], k.shape[2]))
        y = _core.attend(q, k, v, mask, True, self.scaling, threads, kernels)
        if self.has_gate:
            y *= _core.sigmoid(gate, None, threads, kernels).flatten(2)
        return self.o_proj(y), None


class GatedDeltaNet(_Sublayer):
    """Qwen3.5's linear attention."""

    def __init__(self, original: nn.Module, kernels: str | None) -> None:
        super().__init__(original, kernels)
        self.layer_idx = original.layer_idx
        self.sizes = [original.key_dim, original.key_dim, original.value_dim]
        self.key_width, self.value_width = original.head_k_dim, original.head_v_dim

    def forward(
        self, hidden_states: Tensor, attention_mask: Tensor | None = None, **options: Any
    ) -> Tensor:
        cache = cache_in(options)
        mixed, z, a, b = (
            in_float16(linear(hidden_states))
            for linear in (self.in_proj_qkv, self.in_proj_z, self.in_proj_a, self.in_proj_b)
        )
        if attention_mask is not None:
            # Transformers zeroes the input instead, but an int8 layer need not map 0 to 0.
            mixed = mixed.masked_fill(attention_mask[:, -mixed.shape[1] :, None] == 0, 0)
        if cache is not None and cache.has_previous_state(self.layer_idx):
            state = cache.layers[self.layer_idx].recurrent_states[0].clone()
        else:
            shape = (len(mixed), len(self.A_log), self.key_width, self.value_width)
            state = torch.zeros(shape, dtype=torch.float32)

        widths = (self.key_width, self.key_width, self.value_width)
        parts = zip(self._convolve(mixed, cache).split(self.sizes, -1), widths, strict=True)
        q, k, v = (part.unflatten(-1, (-1, width)).transpose(1, 2) for part, width in parts)
        rates = self.A_log.float(), self.dt_bias.float()
        y = _core.run_delta_rule(q, k, v, a, b, *rates, state, get_num_threads(), self.kernels)
        if cache is not None:
            cache.update_recurrent_state(state, self.layer_idx)
        gated = self.norm(y.view(-1, self.value_width), z.reshape(-1, self.value_width))
        return self.out_proj(gated.view(y.shape))

    def _convolve(self, x: Tensor, cache: Cache | None) -> Tensor:
        """Mixes each channel with its last few tokens, oldest first, and applies SiLU."""
        tokens, taps = x.shape[1], self.conv1d.weight[:, 0].T.float().contiguous()
        if cache is not None:
            x = cache.update_conv_state(x.mT, self.layer_idx, conv_kernel_size=len(taps)).mT
        # A negative amount of padding cuts off what the cache holds beyond our need.
        missing = tokens + len(taps) - 1 - x.shape[1]
        x = nn.functional.pad(x, (0, 0, missing, 0)).contiguous().float()
        sums = x[:, :tokens] * taps[0]
        for age in range(1, len(taps)):
            sums.addcmul_(x[:, age : age + tokens], taps[age])  # Exact products: fusing is safe.
        return _core.silu(sums.half(), None, get_num_threads(), self.kernels)
