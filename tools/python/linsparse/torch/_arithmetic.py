"""Float32 arithmetic on 16-bit tensors: PyTorch's own 16-bit kernels are several times slower."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

# PyTorch's float16 product sums in float32, but reads the weight again for each row of x.
_FEW_ROWS = 3
# So many weights are widened at a time. They stay in the cache, and a head's would take gigabytes.
_SLAB = 1 << 20


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight.T + bias`, summed in float32 and rounded once to x's type."""
    n, k = weight.shape
    if x.numel() <= _FEW_ROWS * k and x.dtype == weight.dtype and bias is None:
        return linear(x, weight)
    rows = x.reshape(-1, k).float()
    # `linear` hands a plain tensor to MKL, which has half of oneDNN's speed on AMD's processors.
    if torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled:
        rows = rows.to_mkldnn()
    y = x.new_empty(rows.shape[0], n)
    step = max(64, _SLAB // k // 64 * 64)
    for first in range(0, n, step):
        slab = slice(first, first + step)
        sums = linear(rows, weight[slab].float()).to_dense()
        y[:, slab] = sums if bias is None else sums + bias[slab]
    return y.view(*x.shape[:-1], n)


def _attend(
    module: torch.nn.Module, q: Tensor, k: Tensor, v: Tensor, attention_mask: Any, **options: Any
) -> tuple[Tensor, None]:
    if attention_mask is not None and attention_mask.is_floating_point():
        attention_mask = attention_mask.float()
    wide = q.float(), k.float(), v.float()
    output, _ = sdpa_attention_forward(module, *wide, attention_mask, **options)
    return output.to(q.dtype), None


ATTENTION = "linsparse_sdpa"
AttentionInterface.register(ATTENTION, _attend)
AttentionMaskInterface.register(ATTENTION, sdpa_mask)
