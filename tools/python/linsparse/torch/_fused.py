"""Runs a decoder layer as one call to C++ while nothing observes its modules. No bit changes."""

import functools
from typing import Any

import torch
from torch import Tensor, get_num_threads, nn
from transformers.cache_utils import DynamicLayer

from linsparse import Error, _core
from linsparse.torch._sublayers import MLP, Attention, cache_in, visible_keys

_GLOBAL_HOOKS = (
    nn.modules.module._global_forward_hooks,
    nn.modules.module._global_forward_pre_hooks,
)


def fuse(layer: nn.Module) -> None:
    """Qwen3.5's layers, and those with another activation than SiLU, stay as they are."""
    attention = getattr(layer, "self_attn", None)
    if isinstance(attention, Attention) and not attention.has_gate and isinstance(layer.mlp, MLP):
        layer.__class__ = _with_fast_path(layer.__class__)
        layer._fused = _FusedLayer(layer)


@functools.cache
def _with_fast_path(original: type[nn.Module]) -> type[nn.Module]:
    """A subclass, since Transformers finds the hidden states by their layers' class."""

    def forward(self: nn.Module, hidden_states: Tensor, *args: Any, **options: Any) -> Tensor:
        y = None if args else self._fused.run(hidden_states, options)
        return original.forward(self, hidden_states, *args, **options) if y is None else y

    return type(original.__name__, (original,), {"forward": forward})


class _Unchanged:
    """Tells quickly whether a module's descendants have gained a hook, or been changed at all."""

    def __init__(self, root: nn.Module) -> None:
        _, *modules = root.modules()
        assigned: set[str] = set()
        self._must_be_empty = [assigned, *_GLOBAL_HOOKS]
        for each in modules:
            each.assigned = assigned
            self._must_be_empty += [each._forward_hooks, each._forward_pre_hooks]
        self._children = [each._modules for each in root.modules() if each._modules]
        self._first_children = [each.copy() for each in self._children]
        self._parameters = [each._parameters for each in modules if each._parameters]
        self._first_addresses = self._find_addresses()

    def __bool__(self) -> bool:
        return (
            not any(self._must_be_empty)
            and self._children == self._first_children
            and self._find_addresses() == self._first_addresses
        )

    def _find_addresses(self) -> list[int]:
        """C++ reads the parameters where they lie, so it sees what is changed in place."""
        return [p.data_ptr() for each in self._parameters for p in each.values() if p is not None]


class _Spare:
    """A layer's keys and values with room for more, so that a token need not copy them all."""

    def __init__(self, shape: tuple[int, ...], cached: DynamicLayer | None, past: int) -> None:
        self.keys, self.values = (torch.empty(shape, dtype=torch.float16) for _ in range(2))
        if cached is not None and past:
            self.keys[:, :, :past], self.values[:, :, :past] = cached.keys, cached.values
        self.lent: tuple[Tensor | None, Tensor | None] = (None, None)

    def continues(self, cached: DynamicLayer, tokens: int) -> bool:
        """False once someone else has cropped, reordered or extended the cache."""
        keys, values = self.lent
        return cached.keys is keys and cached.values is values and tokens <= self.keys.shape[2]


class _FusedLayer:
    def __init__(self, layer: nn.Module) -> None:
        attention, mlp = layer.self_attn, layer.mlp
        linears = [attention.q_proj, attention.k_proj, attention.v_proj, attention.o_proj]
        linears += [mlp.gate_proj, mlp.up_proj, mlp.down_proj]
        norms = [layer.input_layernorm, layer.post_attention_layernorm]
        norms += [attention.q_norm, attention.k_norm] if attention.has_norms else []
        self._layer = _core.DecoderLayer(
            [linear.layers for linear in linears],
            [(norm.weight, norm.bias, norm.eps, norm.runtime) for norm in norms],
            attention.scaling,
        )
        self._index, self._kernels = attention.layer_idx, attention.kernels
        self._width = attention.head_dim
        self._heads, self._kv_heads = (each.out_features // self._width for each in linears[:2])
        self._unchanged = _Unchanged(layer)

    def run(self, x: Tensor, options: dict[str, Any]) -> Tensor | None:
        """None if the modules must do it. They also name the place of an error."""
        cached = None
        if (cache := cache_in(options)) is not None:
            cached = cache.layers[self._index] if self._index < len(cache.layers) else None
            if type(cached) is not DynamicLayer or cache.offloading:
                return None
        if not self._unchanged:
            return None

        batch, tokens, _ = x.shape
        past = 0 if cached is None else cached.get_seq_length()
        total = past + tokens
        spare = getattr(cached, "_linsparse_spare", None)
        if spare is None or not spare.continues(cached, total):
            room = total if cached is None else total + total // 8 + 64
            spare = _Spare((batch, self._kv_heads, room, self._width), cached, past)
        keys, values = spare.keys.narrow(2, 0, total), spare.values.narrow(2, 0, total)
        mask = visible_keys(options.get("attention_mask"), (batch, self._heads, tokens, total))
        cos, sin = options["position_embeddings"]
        try:
            y = self._layer.run(x, cos, sin, keys, values, mask, get_num_threads(), self._kernels)
        except Error:
            return None
        if y is not None and cached is not None:
            if not cached.is_initialized:
                cached.lazy_initialization(keys, values)
            cached.keys, cached.values = spare.lent = keys, values
            cached._linsparse_spare = spare
        return y
