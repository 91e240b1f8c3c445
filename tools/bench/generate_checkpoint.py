"""Generates a W8A8S checkpoint of Qwen3-8B's widths, to measure sizes and speeds on.

Its weights have the spread of msModelSlim's `lowbit` recipe, and `down_proj` stays in float16. The
embeddings take 2.5 GB and each layer 0.24 GB; the real model has 36 layers.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

Tensors = dict[str, NDArray[Any]]

HEAD_DIM, KV_HEADS = 128, 8
SIGMA = 3.8
INPUT_SCALE = 0.05


class Pool:
    """Matrices whose rows are random stretches of one long draw, which is far quicker to make."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(1)
        normal = self.rng.standard_normal(1 << 22, np.float32)
        self.integers = np.rint(normal * SIGMA).astype(np.int8)
        self.floats = (normal * 0.02).astype(np.float16)

    def draw(self, values: NDArray[Any], n: int, k: int) -> NDArray[Any]:
        rows = np.lib.stride_tricks.sliding_window_view(values, k)
        return rows[self.rng.integers(0, len(rows), n)]

    def quantised_layer(self, name: str, n: int, k: int) -> Tensors:
        """Scaled so that its output is as large as its input."""
        deq_scale = self.rng.uniform(0.8, 1.2, n) * INPUT_SCALE / (SIGMA * k**0.5)
        return {
            f"{name}.weight": self.draw(self.integers, n, k),
            f"{name}.deq_scale": deq_scale.astype(np.float32).view(np.uint32).astype(np.int64),
            f"{name}.quant_bias": np.zeros(n, np.int32),
            f"{name}.input_scale": np.full(1, INPUT_SCALE, np.float16),
            f"{name}.input_offset": np.zeros(1, np.float16),
        }


def generate(layers: int, vocabulary: int, hidden: int) -> Iterator[Tensors]:
    """One file's tensors at a time."""
    pool = Pool()
    for name in ("model.embed_tokens.weight", "lm_head.weight"):
        yield {name: pool.draw(pool.floats, vocabulary, hidden)}
    yield {"model.norm.weight": np.ones(hidden, np.float16)}
    norms = {
        "input_layernorm": hidden,
        "post_attention_layernorm": hidden,
        "self_attn.q_norm": HEAD_DIM,
        "self_attn.k_norm": HEAD_DIM,
    }
    rows = {
        "self_attn.q_proj": hidden,
        "self_attn.k_proj": KV_HEADS * HEAD_DIM,
        "self_attn.v_proj": KV_HEADS * HEAD_DIM,
        "self_attn.o_proj": hidden,
        "mlp.gate_proj": 3 * hidden,
        "mlp.up_proj": 3 * hidden,
    }
    for layer in (f"model.layers.{number}" for number in range(layers)):
        tensors = {f"{layer}.mlp.down_proj.weight": pool.draw(pool.floats, hidden, 3 * hidden)}
        for name, size in norms.items():
            tensors[f"{layer}.{name}.weight"] = np.ones(size, np.float16)
        for name, n in rows.items():
            tensors |= pool.quantised_layer(f"{layer}.{name}", n, hidden)
        yield tensors


def write_checkpoint(folder: Path, layers: int, vocabulary: int, hidden: int) -> None:
    folder.mkdir(parents=True)
    description = {"model_quant_type": "W8A8S", "version": "1.0.0"}
    for number, tensors in enumerate(generate(layers, vocabulary, hidden)):
        save_file(tensors, folder / f"quant_model_weight_w8a8s-{number:05}.safetensors")
        for name in tensors:
            quantised = name.rpartition(".")[0] + ".deq_scale" in tensors
            description[name] = "W8A8S" if quantised else "FLOAT"
    config = {
        "architectures": ["Qwen3ForCausalLM"],
        "model_type": "qwen3",
        "torch_dtype": "float16",
        "transformers_version": "4.51.0",
        "hidden_size": hidden,
        "intermediate_size": 3 * hidden,
        "num_attention_heads": hidden // HEAD_DIM,
        "num_key_value_heads": KV_HEADS,
        "head_dim": HEAD_DIM,
        "vocab_size": vocabulary,
        "num_hidden_layers": layers,
        "tie_word_embeddings": False,
    }
    (folder / "quant_model_description.json").write_text(json.dumps(description, indent=2))
    (folder / "config.json").write_text(json.dumps(config, indent=2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--layers", type=int, default=36)
    parser.add_argument("--vocabulary", type=int, default=151936, help="rows of the embeddings")
    parser.add_argument(
        "--hidden", type=int, default=4096, choices=(1024, 2048, 4096), help="2048 is Qwen3-1.7B's"
    )
    write_checkpoint(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
