"""Runs a quantised checkpoint on the CPU, in Transformers' own model classes.

    model = linsparse.torch.load("Qwen3-8B-w8a8sc")
    logits = model(ids).logits

The logits have the same bits on every machine. The int8 layers are exact for the stated numerics.
Attention, norms and float16 layers are only close to a card's, whose order of summation is unknown.
"""

try:
    from linsparse.torch._load import load
    from linsparse.torch._modules import FloatLinear, QuantizedLinear, RMSNorm
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}: pip install 'linsparse[torch]'", name=error.name) from None

__all__ = ["FloatLinear", "QuantizedLinear", "RMSNorm", "load"]
