"""Generates a W8A8S checkpoint shaped like Qwen3-8B: 2.5 GB of embeddings, 0.19 GB a layer."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from w8a8s import Tensors, quantised_layer, write_checkpoint

HIDDEN, INTERMEDIATE, HEADS, KV_HEADS, HEAD_DIM = 4096, 12288, 32, 8, 128
LINEARS = {
    "self_attn.q_proj": (HEADS * HEAD_DIM, HIDDEN),
    "self_attn.k_proj": (KV_HEADS * HEAD_DIM, HIDDEN),
    "self_attn.v_proj": (KV_HEADS * HEAD_DIM, HIDDEN),
    "self_attn.o_proj": (HIDDEN, HEADS * HEAD_DIM),
    "mlp.gate_proj": (INTERMEDIATE, HIDDEN),
    "mlp.up_proj": (INTERMEDIATE, HIDDEN),
    "mlp.down_proj": (HIDDEN, INTERMEDIATE),
}
NORMS = {
    "input_layernorm": HIDDEN,
    "post_attention_layernorm": HIDDEN,
    "self_attn.q_norm": HEAD_DIM,
    "self_attn.k_norm": HEAD_DIM,
}


def generate(layers: int, vocabulary: int) -> Iterator[Tensors]:
    rng = np.random.default_rng(1)
    # Weights are drawn from a pool of bell-shaped values in -8 ... 7 with 1.1 % outliers.
    pool = np.rint(rng.normal(0, 2.4, 1 << 16)).clip(-8, 7).astype(np.int8)
    pool[:720] = rng.integers(-128, 128, 720)
    floats = rng.normal(0, 0.02, 1 << 16).astype(np.float16)

    for name in ("model.embed_tokens.weight", "lm_head.weight"):
        yield {name: np.resize(floats, (vocabulary, HIDDEN))}
    yield {"model.norm.weight": np.ones(HIDDEN, np.float16)}
    for layer in range(layers):
        prefix = f"model.layers.{layer}"
        tensors: Tensors = {}
        for name, size in NORMS.items():
            tensors[f"{prefix}.{name}.weight"] = np.ones(size, np.float16)
        for name, shape in LINEARS.items():
            weight = pool[rng.integers(0, len(pool), shape, np.uint16)]
            scale = np.full(shape[0], 0.01, np.float32)
            tensors |= quantised_layer(f"{prefix}.{name}", weight, scale)
        yield tensors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--layers", type=int, default=18)
    parser.add_argument("--vocabulary", type=int, default=151936, help="rows of the embeddings")
    arguments = parser.parse_args()
    config = {
        "architectures": ["Qwen3ForCausalLM"],
        "model_type": "qwen3",
        "hidden_size": HIDDEN,
        "intermediate_size": INTERMEDIATE,
        "num_attention_heads": HEADS,
        "num_key_value_heads": KV_HEADS,
        "head_dim": HEAD_DIM,
        "vocab_size": arguments.vocabulary,
        "num_hidden_layers": arguments.layers,
    }
    write_checkpoint(arguments.folder, config, generate(arguments.layers, arguments.vocabulary))


if __name__ == "__main__":
    main()
