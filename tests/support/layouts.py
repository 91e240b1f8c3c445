"""Each runtime's tensors for a model, in plain NumPy and with dense weights: the tests' oracle."""

import json
import re

import numpy as np
from checkpoints import (
    DESCRIPTION,
    load,
    rank_file,
    save,
    scale_bits,
    to_float16,
)

BY_COLUMNS = ("o_proj", "down_proj", "attn.proj", "linear_fc2")
LAYER_NORMS = ("input_layernorm", "post_attention_layernorm")
QWEN_IN_MINDIE = {
    "model.layers": "transformer.h",
    "self_attn": "attn",
    "query_key_value": "c_attn",
    "gate_up_proj": "w2_w1",
    "o_proj|down_proj": "c_proj",
    "input_layernorm": "ln_1",
    "post_attention_layernorm": "ln_2",
    "model.embed_tokens": "transformer.wte",
    "model.norm": "transformer.ln_f",
}


def part_file(rank, tp, kind="w8a8sc"):
    return f"part{rank}-of-{tp}/quant_model_weight_{kind}.safetensors"


def canonical(model):
    """The tensors in a 310P's types, with each `.module` pair as its norm."""
    tensors = {}
    for name in sorted(model.tensors, key=lambda name: ".module." in name):
        tensor = model.tensors[name]
        if name.endswith("deq_scale"):
            tensor = scale_bits(tensor)
        elif tensor.dtype.kind != "i":
            tensor = to_float16(tensor).astype("i1" if name.endswith("input_offset") else "f2")
        tensors[name.replace(".module.", ".")] = tensor
    return tensors


def essence(model):
    """What every layout keeps: no bias of zeros, none that `quant_bias` holds, no tied head."""
    tensors = canonical(model)
    if model.config.get("tie_word_embeddings"):
        tensors.pop("lm_head.weight", None)
    return {
        name: tensor
        for name, tensor in tensors.items()
        if not name.endswith(".bias")
        or (tensor.any() and name.replace(".bias", ".quant_bias") not in tensors)
    }


def share(tensor, rank, tp, axis=0):
    """An even share, after padding with zeros."""
    padding = [(0, 0)] * tensor.ndim
    padding[axis] = 0, -tensor.shape[axis] % tp
    return np.split(np.pad(tensor, padding), tp, axis)[rank]


def heads_of(count, rank, tp, is_multi_head):
    """A rank's heads. Number `count` is a head of zeros."""
    if tp % count == 0:
        return [rank // (tp // count)]
    most = -(-count // tp)
    if count % tp == 0 or is_multi_head:
        return [min(head, count) for head in range(rank * most, (rank + 1) * most)]
    period = tp // (most * tp - count)
    taken = [most - (other % period == 0) for other in range(rank + 1)]
    return [*range(sum(taken[:-1]), sum(taken)), count][:most]


def cut_linear(text, name, tensor, rank, tp):
    """A rank's part of a tensor, if it is a linear layer's."""
    layer, _, part = name.rpartition(".")
    axis = int(layer.endswith(BY_COLUMNS))
    if part.startswith("input_") or (axis == 1 and part != "weight"):
        return tensor
    if "self_attn" in layer and layer.endswith("_proj"):
        q, kv = text["num_attention_heads"], text["num_key_value_heads"]
        count = kv if layer.endswith(("k_proj", "v_proj")) else q
        heads = np.split(tensor, count, axis)
        heads.append(np.zeros_like(heads[0]))
        return np.concatenate([heads[head] for head in heads_of(count, rank, tp, q == kv)], axis)
    if layer.endswith("attn.qkv"):
        return np.concatenate([share(third, rank, tp) for third in np.split(tensor, 3)])
    if layer.endswith(("_proj", "attn.proj", "linear_fc1", "linear_fc2")):
        return share(tensor, rank, tp, axis)
    return tensor


def cut_and_fuse(model, tensors, rank, tp, qkv):
    """In a group that mixes float and quantised layers, each keeps a plain share of its rows."""
    cut = {n: cut_linear(model.text_config, n, t, rank, tp) for n, t in tensors.items()}
    for fused, layers in {qkv: "q k v", "gate_up_proj": "gate up"}.items():
        layers = [f"{layer}_proj" for layer in layers.split()]
        for name in [name for name in cut if f".{layers[0]}." in name]:
            block, _, part = name.rsplit(".", 2)
            if len({tensors[f"{block}.{layer}.weight"].dtype for layer in layers}) == 1:
                pieces = [cut.pop(f"{block}.{layer}.{part}") for layer in layers]
                joined = pieces[0] if part.startswith("input_") else np.concatenate(pieces)
                cut[f"{block}.{fused}.{part}"] = joined
    for name in cut:
        if re.search(r"\.[qkv]_proj\.(?!input_)", name):
            cut[name] = share(tensors[name], rank, tp)
    return cut


def renamed(tensors, names):
    for pattern, replacement in names.items():
        tensors = {re.sub(pattern, replacement, name): t for name, t in tensors.items()}
    return tensors


def text_root(model):
    return "model.language_model" if "text_config" in model.config else "model"


def vllm_rank(model, rank, tp):
    text, root = model.text_config, text_root(model)
    tensors = cut_and_fuse(model, canonical(model), rank, tp, "qkv_proj")
    if model.config.get("tie_word_embeddings"):
        tensors["lm_head.weight"] = tensors.pop(f"{root}.embed_tokens.weight")
    has_norm_biases = any("norm.bias" in name for name in tensors)
    for name, tensor in list(tensors.items()):
        if name.endswith(("embed_tokens.weight", "lm_head.weight")):
            tensors[name] = share(np.pad(tensor, ((0, -len(tensor) % 64), (0, 0))), rank, tp)
        elif name.endswith("norm.weight") and has_norm_biases:
            tensors.setdefault(name.replace("weight", "bias"), np.zeros_like(tensor))
        elif name.endswith("o_proj.bias") and model.config["model_type"] != "llama":
            del tensors[name]
    for number in range(text["num_hidden_layers"]):
        for kind in ("q", "k", "v", "prob"):
            tensors[f"{root}.layers.{number}.self_attn.attn._{kind}_scale"] = np.ones((), "f4")
    if root == "model":
        return tensors
    prefixes = {root: "language_model.model", "^lm_head": "language_model.lm_head", "^model.": ""}
    return renamed(tensors, prefixes)


def mindie_rank(model, rank, tp, *, splits_tables_once=True):
    """With the remedies for Qwen, whose loader cannot take `.ori` and `.anti`, and for Llama's
    W16A16SC, whose loader splits the embedding and an untied head again."""
    text, root = model.text_config, text_root(model)
    is_qwen = model.config["model_type"] in ("qwen2", "qwen3")
    whole = canonical(model)
    tensors = cut_and_fuse(model, whole, rank, tp, "query_key_value")

    embedding = whole[f"{root}.embed_tokens.weight"]
    head = embedding if model.config.get("tie_word_embeddings") else whole["lm_head.weight"]
    is_half = model.description["model_quant_type"] == "W16A16S"
    keeps_whole = splits_tables_once and is_half and not is_qwen
    keeps_head = keeps_whole and head is not embedding
    tensors["lm_head.weight"] = head if keeps_head else share(head, rank, tp)
    if is_qwen or (root == "model" and text["vocab_size"] >= 128256 and not keeps_whole):
        embedding = share(embedding, rank, tp, 1)
    tensors[f"{root}.embed_tokens.weight"] = np.pad(embedding, ((0, 1), (0, 0)))

    for name, tensor in list(tensors.items()):
        layer, _, part = name.rpartition(".")
        if part == "quant_bias" and layer.endswith(BY_COLUMNS) and rank > 0:
            tensors[name] = np.zeros_like(tensor)
        elif name == "model.visual.patch_embed.proj.weight":
            tensors[name] = tensor.reshape(len(tensor), -1)
        elif part == "bias" and "visual" in layer:
            if layer.endswith(BY_COLUMNS) and rank > 0:
                del tensors[name]
        elif part == "bias" and not (is_qwen and layer.endswith("query_key_value")):
            del tensors[name]

    for number in range(text["num_hidden_layers"]):
        block = f"{root}.layers.{number}"
        for norm, fed in zip(LAYER_NORMS, ("self_attn.[qkv]", "mlp.(gate|up)"), strict=True):
            norm = f"{block}.{norm}"
            if not any(re.match(f"{block}.{fed}_proj.deq_scale", name) for name in whole):
                continue
            weight = whole[f"{norm}.weight"]
            if f"{norm}.module.weight" in model.tensors and not is_qwen:
                del tensors[f"{norm}.weight"]
                tensors[f"{norm}.ori.weight"] = to_float16(model.tensors[f"{norm}.weight"])
                target = f"{norm}.anti"
            else:
                target = norm
            tensors[f"{target}.weight"] = weight
            tensors[f"{target}.bias"] = whole.get(f"{norm}.bias", np.zeros_like(weight))
    if root != "model":
        return renamed(tensors, {"^model.": "", "^lm_head": "language_model.lm_head"})
    return renamed(tensors, QWEN_IN_MINDIE if is_qwen else {})


def as_mindspore(vllm, target, *, keep_info=False):
    """Writes a vllm-ascend checkpoint's ranks with vllm-mindspore's folders and labels."""
    description = {}
    for rank in range(len(list(vllm.glob("*.safetensors")))):
        tensors = load(vllm / rank_file(rank))
        tensors = {n: t for n, t in tensors.items() if keep_info or not n.endswith(".info")}
        labels = description[f"rank_{rank}"] = {}
        for name, tensor in tensors.items():
            layer, _, part = name.rpartition(".")
            is_compressed = f"{layer}.index" in tensors
            labels[name] = "w8a8s" if is_compressed else "FLOAT"
            if is_compressed and part in ("weight", "index"):
                labels[f"{name}.shape"] = list(tensor.shape)
        save(target / f"rank_{rank}" / "quant_model_weight_w8a8sc.safetensors", tensors)
    (target / DESCRIPTION).write_text(json.dumps(description))
    (target / "config.json").write_bytes((vllm / "config.json").read_bytes())
    return target
