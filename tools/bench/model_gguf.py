"""Writes a Llama or Qwen3 checkpoint as a GGUF file, so that llama.cpp can be timed on it.

The int8 layers get the GGUF type that is asked for, and float16 layers stay float16. The file has
no tokenizer and no biases, so it is good for timing only.
"""

from pathlib import Path

import gguf
import numpy as np

import linsparse


def write_gguf(checkpoint: Path, target: Path, quant_type: str) -> None:
    opened = linsparse.Checkpoint(checkpoint)
    config, model = opened.config, opened.unsharded()
    heads, layers = config["num_attention_heads"], config["num_hidden_layers"]
    head_dim = config.get("head_dim", config["hidden_size"] // heads)
    writer = gguf.GGUFWriter(target, config["model_type"])
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(8192)
    writer.add_block_count(layers)
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_dim)
    writer.add_value_length(head_dim)
    writer.add_layer_norm_rms_eps(1e-6)

    gguf_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[config["model_type"].upper()], layers)
    kind = gguf.GGMLQuantizationType[quant_type]
    for name in model.names():
        layer, _, part = name.rpartition(".")
        if part != "weight":
            continue
        tensor, gguf_name = model.tensor(name), f"{gguf_names.get_name(layer)}.weight"
        if tensor.dtype == np.int8:
            scales = linsparse.read_deq_scale(model.tensor(f"{layer}.deq_scale"))
            scales = scales / model.tensor(f"{layer}.input_scale").astype(np.float32)
            blocks = gguf.quantize(tensor * scales[:, None], kind)
            writer.add_tensor(gguf_name, blocks, raw_dtype=kind)
        else:
            writer.add_tensor(gguf_name, tensor.astype(np.float32) if tensor.ndim == 1 else tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
