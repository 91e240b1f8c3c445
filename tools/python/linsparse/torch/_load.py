"""Builds a Transformers model without weights, and fills it from a checkpoint."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from torch import nn

from linsparse import Checkpoint, Error, Numerics
from linsparse.torch._functions import ROTARY_FUNCTIONS, VISION_FUNCTIONS
from linsparse.torch._fused import fuse
from linsparse.torch._modules import refuse_to_save
from linsparse.torch._sublayers import ATTENTION, MLP, Attention, GatedDeltaNet, cache_in
from linsparse.torch._weights import Weights


def load(
    checkpoint: str | os.PathLike[str],
    *,
    numerics: str | Numerics = "documented",
    runtime: str | None = None,
    kernels: str | None = None,
) -> transformers.PreTrainedModel:
    """A checkpoint as a float16 Transformers model, which sums across ranks as its cards would.

    Its logits have the same bits on every machine. It follows `torch.set_num_threads`, and never
    runs code from the checkpoint's folder.

    Args:
        checkpoint: A W8A8, W8A8S, W8A8SC, W16A16S or W16A16SC folder, in any layout.
        numerics: A text such as 'ieee,scale_bits=19', or a `Numerics`, for the int8 layers.
        runtime: Whose roundings to follow: 'vllm' or 'mindie'. The default is 'mindie' for
            that runtime's layout, and otherwise 'vllm'.
        kernels: One of `available_kernels()`. The default is LINSPARSE_KERNELS, or else the best.

    Raises:
        Error: For a damaged checkpoint, or a family of models that linsparse does not know.
    """
    opened = Checkpoint(checkpoint)
    folder = opened.path
    if runtime is None:
        runtime = "mindie" if opened.layout == "mindie" else "vllm"
    weights = Weights(opened, numerics, runtime, kernels)
    with reading(folder / "config.json"):
        model = _without_weights(opened.config, str(folder))
        _replace_arithmetic(model, kernels)
    generation = folder / "generation_config.json"
    if generation.exists():
        with reading(generation):
            settings = json.loads(generation.read_bytes())
            model.generation_config = transformers.GenerationConfig.from_dict(settings)
    weights.fill(model)
    for part in model.modules():
        if isinstance(part, transformers.PreTrainedModel):
            part.save_pretrained = part.load_state_dict = refuse_to_save
            part.tie_weights = _keep_tied
    model.eval()
    for layer in model.get_decoder().layers:
        fuse(layer)
    return model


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


def _without_weights(settings: dict[str, Any], folder: str) -> transformers.PreTrainedModel:
    config = transformers.AutoConfig.for_model(**settings)
    config.name_or_path = folder  # Tools such as lm-eval look for the tokenizer there.
    kind = transformers.AutoModelForCausalLM
    if "vision_config" in config.sub_configs:
        kind = transformers.AutoModelForImageTextToText
    with torch.device("meta"):
        # A config can name code to fetch and run, for the model and for its attention.
        return kind.from_config(
            config, dtype=torch.float16, attn_implementation=ATTENTION, trust_remote_code=False
        )


def _replace_arithmetic(model: transformers.PreTrainedModel, kernels: str | None) -> None:
    """Replaces what lies between the linear layers and norms by arithmetic with fixed bits."""
    for name, module in list(model.named_modules()):
        if type(module).__name__.endswith("RotaryEmbedding"):
            rotary = ROTARY_FUNCTIONS(type(module))(module.config)  # Its table is in no file.
            rotary.forward = ROTARY_FUNCTIONS(rotary.forward)
            model.set_submodule(name, rotary)
        elif name.endswith(".visual"):
            module.forward = VISION_FUNCTIONS(module.forward)

    decoder = model.get_decoder()
    decoder.register_forward_pre_hook(_count_positions_from_first_token, with_kwargs=True)
    for layer in decoder.layers:
        if hasattr(layer, "linear_attn"):
            layer.linear_attn = GatedDeltaNet(layer.linear_attn, kernels)
        else:
            layer.self_attn = Attention(layer.self_attn, kernels)
        if decoder.config.hidden_act in ("silu", "swish"):
            layer.mlp = MLP(layer.mlp, kernels)


def _count_positions_from_first_token(
    _: nn.Module, args: tuple[Any, ...], options: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]] | None:
    """Transformers would count left padding too, which changes how the rotary table rounds."""
    mask: Any = options.get("attention_mask")
    if options.get("position_ids") is not None or getattr(mask, "ndim", 0) != 2 or len(args) > 1:
        return None
    inputs = (*args, options.get("input_ids"), options.get("inputs_embeds"))
    tokens = next((each.shape[1] for each in inputs if each is not None), 0)
    cache = cache_in(options)
    first = 0 if cache is None else cache.get_seq_length()
    padding = (mask != 0).byte().argmax(1, keepdim=True)
    return args, options | {"position_ids": (first + torch.arange(tokens) - padding).clamp_min(0)}


def _keep_tied(*_: object, **__: object) -> None:
    """A head that the checkpoint ties is tied already."""
