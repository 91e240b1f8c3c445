"""Small seeded checkpoints in NumPy, sound enough to verify and to run in Transformers.

Files go through the safetensors package. NumPy has no bfloat16, so uint16 stands for it here.
"""

import json
import re
from dataclasses import dataclass

import numpy as np
import safetensors
import safetensors.numpy

DTYPES = {"I8": "i1", "I32": "i4", "I64": "i8", "F16": "f2", "BF16": "u2", "F32": "f4", "U8": "u1"}
DESCRIPTION = "quant_model_description.json"
QUANTISED_PARTS = ("weight", "deq_scale", "quant_bias", "input_scale", "input_offset")
FAMILIES = ("Llama", "Qwen2", "Qwen3", "Qwen3-VL")  # Those that both runtimes have.
QWEN3_5_SIZES = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_conv_kernel_dim": 4,
    "linear_key_head_dim": 32,
    "linear_num_key_heads": 4,
    "linear_num_value_heads": 8,
    "linear_value_head_dim": 24,
}


def load(path):
    return {
        name: np.frombuffer(tensor["data"], DTYPES[tensor["dtype"]]).reshape(tensor["shape"]).copy()
        for name, tensor in safetensors.deserialize(path.read_bytes())
    }


def save(path, tensors, metadata=None):
    data = safetensors.numpy.save({n: t.copy() for n, t in tensors.items()}, metadata)
    end = 8 + int.from_bytes(data[:8], "little")
    # Each bfloat16 lengthens the header by one byte, so these files are also misaligned.
    header = data[8:end].replace(b'"U16"', b'"BF16"')
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(len(header).to_bytes(8, "little") + header + data[end:])


def read_json(path):
    return json.loads(path.read_bytes())


def edit(path, change):
    """Rewrites a JSON or safetensors file after `change` has altered its dictionary."""
    contents = read_json(path) if path.suffix == ".json" else load(path)
    change(contents)
    path.write_text(json.dumps(contents)) if path.suffix == ".json" else save(path, contents)


def change_tensor(path, name, change):
    """Replaces a tensor by what `change` makes of it, or removes it for None."""
    tensors = load(path)
    if (changed := change(tensors.pop(name))) is not None:
        tensors[name] = changed
    save(path, tensors)


def with_value(value, place=-1):
    def change(tensor):
        tensor.flat[place] = value
        return tensor

    return change


def damage_block(tensors, layer, block):
    offset = int(tensors[f"{layer}.index"].view("<u4")[2 * block + 1]) * 128
    tensors[f"{layer}.weight"][offset + 4] ^= 1  # The first stream's checksum.


def rank_file(rank):
    return f"model-rank-{rank}-part-0.safetensors"


def files_of(folder):
    return {str(p.relative_to(folder)): p for p in sorted(folder.rglob("*")) if p.is_file()}


def snapshot(folder):
    return {name: path.read_bytes() for name, path in files_of(folder).items()}


def assert_same_tensors(actual, expected):
    assert sorted(actual) == sorted(expected)
    for name, tensor in expected.items():
        found = actual[name]
        assert (name, found.dtype, found.shape) == (name, tensor.dtype, tensor.shape)
        is_equal = found.tobytes() == tensor.tobytes()
        assert is_equal, name


def assert_same_checkpoint(actual, expected):
    """The same files, with the same tensors and the same JSON."""
    assert list(files_of(actual)) == list(files_of(expected))
    for name, path in files_of(expected).items():
        if path.suffix == ".json":
            assert read_json(actual / name) == read_json(path)
        else:
            assert_same_tensors(load(actual / name), load(path))


def to_bfloat16(values):
    return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)


def to_float32(tensor):
    if tensor.dtype == np.uint16:
        return (tensor.astype(np.uint32) << 16).view(np.float32)
    return tensor.astype(np.float32)


def to_float16(tensor):
    return to_float32(tensor).astype(np.float16)


def scales_of(deq_scale):
    """As float32, from either form."""
    return deq_scale.astype("u4").view("f4") if deq_scale.dtype == np.int64 else deq_scale


def scale_bits(deq_scale):
    return scales_of(deq_scale).view("u4").astype("i8")


def bell(rng, shape):
    values = rng.integers(0, 4, shape, np.int8) - rng.integers(0, 4, shape, np.int8)
    values.ravel()[::97] = rng.integers(-128, 128, len(values.ravel()[::97]), np.int8)
    return values


@dataclass
class Model:
    config: dict
    tensors: dict
    description: dict

    @property
    def text_config(self):
        return self.config.get("text_config", self.config)

    def add(self, name, tensor, label="FLOAT"):
        self.tensors[name] = tensor
        self.description[name] = label

    def remove(self, *names):
        for name in names:
            del self.tensors[name], self.description[name]

    def add_quantised(
        self, layer, weight, rng, *, bfloat16=False, inputs=(0.05, -7), label="W8A8S"
    ):
        """A layer that keeps the size of its input. Its bias, if it has one yet, is folded in."""
        n, k = weight.shape
        as_float = to_bfloat16 if bfloat16 else to_float16
        input_scale, input_offset = (as_float(np.array([value], "f4")) for value in inputs)
        weight_scale = (rng.uniform(0.8, 1.2, n) / (weight[:64].std() * k**0.5)).astype("f4")
        scales = weight_scale * to_float32(input_scale)
        bias = to_float32(self.tensors.get(f"{layer}.bias", np.zeros(n)))
        quant_bias = np.rint(bias / scales - inputs[1] * weight.sum(1, "i8")).astype("i4")
        parts = (weight, scales if bfloat16 else scale_bits(scales), quant_bias)
        for part, tensor in zip(QUANTISED_PARTS, (*parts, input_scale, input_offset), strict=True):
            self.add(f"{layer}.{part}", tensor, label)
        if label == "W8A8":
            self.add(f"{layer}.weight_scale", as_float(weight_scale[:, None]), label)
            self.add(f"{layer}.weight_offset", as_float(np.zeros((n, 1))), label)

    def write(self, folder, *, files=1):
        """Several files come with an index."""
        stem = f"quant_model_weight_{self.description['model_quant_type'].lower()}"
        where = {}
        for number in range(files):
            file = f"{stem}{f'-{number + 1:05}-of-{files:05}' if files > 1 else ''}.safetensors"
            tensors = dict(list(self.tensors.items())[number::files])
            save(folder / file, tensors)
            where |= dict.fromkeys(tensors, file)
        texts = {DESCRIPTION: self.description, "config.json": self.config}
        if files > 1:
            texts[f"{stem}.safetensors.index.json"] = {"metadata": {}, "weight_map": where}
        if "model_type" in self.config:
            texts |= TOKENIZER
        for file, contents in texts.items():
            (folder / file).write_text(json.dumps(contents))
        return folder


# One token for each lower-case letter and the space; anything else is token 0.
TOKENIZER = {
    "tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast"},
    "tokenizer.json": {
        "version": "1.0",
        "added_tokens": [],
        "model": {
            "type": "BPE",
            "unk_token": "?",
            "vocab": {letter: id for id, letter in enumerate("? abcdefghijklmnopqrstuvwxyz")},
            "merges": [],
        },
    },
}


def empty_model(quant_type="W8A8S", **config):
    return Model(config, {}, {"model_quant_type": quant_type, "version": "1.0.0", "w_bit": [4]})


def make_config(family, bfloat16, overrides):
    """Sizes are ragged, so that shards cut through blocks."""
    text = {
        "hidden_size": 328,
        "intermediate_size": 600,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "vocab_size": 70,
        "num_hidden_layers": 2,
        "max_position_embeddings": 256,
        "rms_norm_eps": 1e-6,
        **({"head_dim": 48} if family.startswith("Qwen3") else {}),
        **(QWEN3_5_SIZES if family == "Qwen3.5" else {}),
        **overrides,
    }
    top = {
        "architectures": [f"{family}ForCausalLM"],
        "model_type": re.sub("[-.]", "_", family.lower()),
        "torch_dtype": "bfloat16" if bfloat16 else "float16",
        "transformers_version": "4.57.1",
        "tie_word_embeddings": text.pop("tie_word_embeddings", False),
    }
    if family not in ("Qwen3-VL", "Qwen3.5"):
        return top | text
    vision = {
        "depth": 2,
        "deepstack_visual_indexes": [0] if family == "Qwen3-VL" else [],
        "hidden_size": 96,
        "intermediate_size": 200,
        "num_heads": 4,
        "in_channels": 3,
        "patch_size": 2,
        "temporal_patch_size": 2,
        "spatial_merge_size": 2,
        "num_position_embeddings": 25,
        "out_hidden_size": text["hidden_size"],
        **text.pop("vision_config", {}),
    }
    pairs = text["head_dim"] // (2 if family == "Qwen3-VL" else 8)
    sections = [pairs - 2 * (pairs // 3), pairs // 3, pairs // 3]
    rope = {"rope_type": "default", "mrope_interleaved": True, "mrope_section": sections}
    if family == "Qwen3-VL":
        text |= {"model_type": "qwen3_vl_text", "rope_scaling": rope}
    else:
        rope |= {"rope_theta": 1e7, "partial_rotary_factor": 0.25}
        text |= {"model_type": "qwen3_5_text", "rope_parameters": rope}
        text["tie_word_embeddings"] = top["tie_word_embeddings"]
    stem = "Qwen3VL" if family == "Qwen3-VL" else "Qwen3_5"
    tokens = ("image", "video", "vision_start", "vision_end")
    return top | {
        "architectures": [f"{stem}ForConditionalGeneration"],
        "text_config": text,
        "vision_config": vision,
        **{f"{kind}_token_id": 40 + number for number, kind in enumerate(tokens)},
    }


def head_width(text):
    return text.get("head_dim", text["hidden_size"] // text["num_attention_heads"])


def linear_attention_widths(text):
    """Those of its keys and of its values."""
    return (
        text[f"linear_num_{of}_heads"] * text[f"linear_{of}_head_dim"] for of in ("key", "value")
    )


def text_linears(family, text, is_linear_attention=False):
    """Each layer's n and k, and whether it has a bias, as Transformers builds them."""
    hidden, inner = text["hidden_size"], text["intermediate_size"]
    q, kv = (text[f"num_{kind}_heads"] * head_width(text) for kind in ("attention", "key_value"))
    o_bias = family != "Qwen2" and text.get("attention_bias")
    qkv_bias = family == "Qwen2" or o_bias
    mlp_bias = family == "Llama" and text.get("mlp_bias")
    attention = {
        "self_attn.q_proj": (2 * q if family == "Qwen3.5" else q, hidden, qkv_bias),
        "self_attn.k_proj": (kv, hidden, qkv_bias),
        "self_attn.v_proj": (kv, hidden, qkv_bias),
        "self_attn.o_proj": (hidden, q, o_bias),
    }
    if is_linear_attention:
        keys, values = linear_attention_widths(text)
        attention = {
            "linear_attn.in_proj_qkv": (2 * keys + values, hidden, False),
            "linear_attn.in_proj_z": (values, hidden, False),
            "linear_attn.in_proj_b": (text["linear_num_value_heads"], hidden, False),
            "linear_attn.in_proj_a": (text["linear_num_value_heads"], hidden, False),
            "linear_attn.out_proj": (hidden, values, False),
        }
    return attention | {
        "mlp.gate_proj": (inner, hidden, mlp_bias),
        "mlp.up_proj": (inner, hidden, mlp_bias),
        "mlp.down_proj": (hidden, inner, mlp_bias),
    }


def make_model(
    family="Qwen3",
    *,
    quant_type="W8A8S",
    bfloat16=False,
    floats=r"layers\.1\.mlp\.down_proj|visual|in_proj_[ab]|out_proj",
    norms="plain",
    seed=1,
    **overrides,
):
    """An unsharded W8A8S, W8A8 or W16A16S export, in which each tensor has values of its own.

    Layers whose name matches `floats` stay in float. `overrides` go into the (text) config.
    The layers' norms are "plain", or "biased", or repeated as a `.module` pair ("module"), or
    such a pair beside the unsmoothed weight ("2024").
    """
    model = empty_model(quant_type, **make_config(family, bfloat16, overrides))
    text = model.text_config
    hidden = text["hidden_size"]
    rng = np.random.default_rng(seed)

    def draw(*shape, mean=0, spread=1):
        values = rng.standard_normal(shape, np.float32) * spread + mean
        return (to_bfloat16 if bfloat16 else to_float16)(values)

    def add_norm(name, size, kind):
        parts = {"weight": draw(size, mean=1, spread=0.1)}
        if kind != "plain":
            parts["bias"] = to_float32(draw(size, spread=0.1))
        for part, tensor in parts.items():
            if kind != "2024":
                model.add(f"{name}.{part}", tensor)
            if kind in ("module", "2024"):
                model.add(f"{name}.module.{part}", tensor.copy(), "W8A8S")
        if kind == "2024":
            model.add(f"{name}.weight", draw(size, mean=2, spread=0.1))

    inputs = None

    def add_linear(layer, n, k, has_bias=True):
        nonlocal inputs
        if not layer.endswith(("k_proj", "v_proj", "up_proj", "_z")):  # These share their input.
            inputs = rng.uniform(0.04, 0.06), int(rng.choice([-9, -7, -4, 3, 6]))
        if has_bias:
            model.add(f"{layer}.bias", draw(n, spread=0.2))
        if floats and re.search(floats, layer):
            model.add(f"{layer}.weight", draw(n, k, spread=k**-0.5))
        elif quant_type == "W16A16S":
            weight = draw(n, k, spread=3 * k**-0.5)
            weight[rng.random((n, k), np.float32) < 0.9] = 0
            model.add(f"{layer}.weight", weight, quant_type)
        else:
            is_sparse = quant_type == "W8A8S"
            weight = bell(rng, (n, k)) if is_sparse else rng.integers(-127, 128, (n, k), np.int8)
            model.add_quantised(
                layer, weight, rng, bfloat16=bfloat16, inputs=inputs, label=quant_type
            )

    root = "model.language_model" if "text_config" in model.config else "model"
    tied = model.config["tie_word_embeddings"]
    model.add(f"{root}.embed_tokens.weight", draw(text["vocab_size"], hidden, spread=0.1))
    add_norm(f"{root}.norm", hidden, "plain")
    if not tied:
        model.add("lm_head.weight", draw(text["vocab_size"], hidden, spread=0.1))
    for number in range(text["num_hidden_layers"]):
        block = f"{root}.layers.{number}"
        for norm in ("input_layernorm", "post_attention_layernorm"):
            add_norm(f"{block}.{norm}", hidden, norms)
        is_linear = family == "Qwen3.5" and text["layer_types"][number] == "linear_attention"
        if is_linear:
            keys, values = linear_attention_widths(text)
            kernel = 2 * keys + values, 1, text["linear_conv_kernel_dim"]
            model.add(f"{block}.linear_attn.conv1d.weight", draw(*kernel, spread=0.5))
            for name in ("A_log", "dt_bias"):
                model.add(f"{block}.linear_attn.{name}", draw(text["linear_num_value_heads"]))
            add_norm(f"{block}.linear_attn.norm", text["linear_value_head_dim"], "plain")
        elif family.startswith("Qwen3"):
            for norm in ("q_norm", "k_norm"):
                add_norm(f"{block}.self_attn.{norm}", head_width(text), "plain")
        for name, sizes in text_linears(family, text, is_linear).items():
            add_linear(f"{block}.{name}", *sizes)

    if vision := model.config.get("vision_config"):
        width, inner, side = (vision[f"{of}_size"] for of in ("hidden", "intermediate", "patch"))
        kernel = vision["in_channels"], vision["temporal_patch_size"], side, side
        model.add("model.visual.patch_embed.proj.weight", draw(width, *kernel, spread=0.2))
        model.add("model.visual.patch_embed.proj.bias", draw(width, spread=0.2))
        model.add("model.visual.pos_embed.weight", draw(vision["num_position_embeddings"], width))
        for block in (f"model.visual.blocks.{number}" for number in range(vision["depth"])):
            add_norm(f"{block}.norm1", width, "biased")
            add_norm(f"{block}.norm2", width, "biased")
            add_linear(f"{block}.attn.qkv", 3 * width, width)
            add_linear(f"{block}.attn.proj", width, width)
            add_linear(f"{block}.mlp.linear_fc1", inner, width)
            add_linear(f"{block}.mlp.linear_fc2", width, inner)
        merged = width * vision["spatial_merge_size"] ** 2
        deep = range(len(vision["deepstack_visual_indexes"]))
        for merger in ("merger", *(f"deepstack_merger_list.{number}" for number in deep)):
            add_norm(
                f"model.visual.{merger}.norm", width if merger == "merger" else merged, "biased"
            )
            add_linear(f"model.visual.{merger}.linear_fc1", merged, merged)
            add_linear(f"model.visual.{merger}.linear_fc2", hidden, merged)
    return model


def read_model(folder):
    """An unsharded folder."""
    tensors = {n: t for file in sorted(folder.glob("*.safetensors")) for n, t in load(file).items()}
    description = read_json(next(folder.glob("quant_model_description*.json")))
    return Model(read_json(folder / "config.json"), tensors, description)
