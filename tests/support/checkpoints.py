"""Small checkpoints in NumPy, and a plain sharder to hold the real one against.

Files go through the safetensors package. NumPy has no bfloat16, so uint16 stands for it here.
"""

import json
from dataclasses import dataclass

import numpy as np
import safetensors
import safetensors.numpy
from harness import assert_same

DTYPES = {"I8": "i1", "I32": "i4", "I64": "i8", "F16": "f2", "BF16": "u2", "F32": "f4", "U8": "u1"}
DESCRIPTION = "quant_model_description.json"
QUANTISED_PARTS = ("weight", "deq_scale", "quant_bias", "input_scale", "input_offset")
FUSED = {"qkv_proj": ["q_proj", "k_proj", "v_proj"], "gate_up_proj": ["gate_proj", "up_proj"]}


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


def rank_file(rank):
    return f"model-rank-{rank}-part-0.safetensors"


def files_of(folder):
    return {str(p.relative_to(folder)): p for p in sorted(folder.rglob("*")) if p.is_file()}


def snapshot(folder):
    return {name: path.read_bytes() for name, path in files_of(folder).items()}


def assert_same_tensors(actual, expected):
    assert sorted(actual) == sorted(expected)
    for name, tensor in expected.items():
        assert (name, actual[name].shape) == (name, tensor.shape)
        assert_same(actual[name].ravel(), tensor.ravel())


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


def to_float16(tensor):
    if tensor.dtype == np.uint16:
        tensor = (tensor.astype(np.uint32) << 16).view(np.float32)
    return tensor.astype(np.float16)


def bell(rng, shape):
    values = rng.integers(0, 4, shape, np.int8) - rng.integers(0, 4, shape, np.int8)
    values.ravel()[::97] = rng.integers(-128, 128, len(values.ravel()[::97]), np.int8)
    return values


@dataclass
class Model:
    config: dict
    tensors: dict
    description: dict

    def add(self, name, tensor, label="FLOAT"):
        self.tensors[name] = tensor
        self.description[name] = label

    def remove(self, *names):
        for name in names:
            del self.tensors[name], self.description[name]

    def add_quantised(self, layer, weight, rng, *, bfloat16=False):
        n = len(weight)
        scales = rng.uniform(1e-4, 1e-3, n).astype(np.float32)
        as_float = to_bfloat16 if bfloat16 else to_float16
        parts = (
            weight,
            scales if bfloat16 else scales.view(np.uint32).astype(np.int64),
            rng.integers(-9999, 9999, n, np.int32),
            as_float(np.array([0.05])),
            as_float(np.array([-7.0])),
        )
        for part, tensor in zip(QUANTISED_PARTS, parts, strict=True):
            self.add(f"{layer}.{part}", tensor, "W8A8S")

    def write(self, folder, *, files=1):
        kind = self.description["model_quant_type"].lower()
        for number in range(files):
            name = f"quant_model_weight_{kind}{f'-{number}' if files > 1 else ''}.safetensors"
            save(folder / name, dict(list(self.tensors.items())[number::files]))
        (folder / DESCRIPTION).write_text(json.dumps(self.description))
        (folder / "config.json").write_text(json.dumps(self.config))
        return folder


def empty_model(quant_type="W8A8S", **config):
    return Model(config, {}, {"model_quant_type": quant_type, "version": "1.0.0", "w_bit": [4]})


def make_model(family="Qwen3", *, quant_type="W8A8S", bfloat16=False, **overrides):
    """Sizes are ragged, so that shards cut through blocks. The last down_proj stays in float."""
    model = empty_model(
        quant_type,
        architectures=[f"{family}ForCausalLM"],
        hidden_size=328,
        intermediate_size=600,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=48,
        vocab_size=70,
        num_hidden_layers=2,
    )
    config = model.config
    config.update(overrides)
    rng = np.random.default_rng(1)
    hidden, inner, head = config["hidden_size"], config["intermediate_size"], config["head_dim"]
    q_rows, kv_rows = (config[f"num_{kind}_heads"] * head for kind in ("attention", "key_value"))

    def add_float(name, *shape):
        model.add(name, (to_bfloat16 if bfloat16 else to_float16)(rng.normal(0, 1, shape)))

    add_float("model.embed_tokens.weight", config["vocab_size"], hidden)
    add_float("model.norm.weight", hidden)
    if not config.get("tie_word_embeddings"):
        add_float("lm_head.weight", config["vocab_size"], hidden)
    for number in range(config["num_hidden_layers"]):
        prefix = f"model.layers.{number}."
        for norm in ("input_layernorm", "post_attention_layernorm"):
            add_float(f"{prefix}{norm}.weight", hidden)
        for norm in ("q_norm", "k_norm") if family == "Qwen3" else ():
            add_float(f"{prefix}self_attn.{norm}.weight", head)
        for name, shape in {
            "self_attn.q_proj": (q_rows, hidden),
            "self_attn.k_proj": (kv_rows, hidden),
            "self_attn.v_proj": (kv_rows, hidden),
            "self_attn.o_proj": (hidden, q_rows),
            "mlp.gate_proj": (inner, hidden),
            "mlp.up_proj": (inner, hidden),
            "mlp.down_proj": (hidden, inner),
        }.items():
            if asks_for_bias(config, name):
                add_float(f"{prefix}{name}.bias", shape[0])
            if number == 1 and name == "mlp.down_proj":
                add_float(f"{prefix}{name}.weight", *shape)
            elif quant_type == "W16A16S":
                weight = np.where(rng.random(shape) < 0.9, 0, rng.normal(0, 1, shape))
                model.add(f"{prefix}{name}.weight", to_float16(weight), quant_type)
            else:
                model.add_quantised(prefix + name, bell(rng, shape), rng, bfloat16=bfloat16)
    return model


def asks_for_bias(config, layer):
    if "mlp." in layer:
        return config.get("mlp_bias")
    is_qwen2 = config["architectures"] == ["Qwen2ForCausalLM"]
    return config.get("attention_bias") or (is_qwen2 and "o_proj" not in layer)


def shard(model, rank, tp):
    """The tensors of one vllm-ascend rank, with dense weights."""
    config = model.config
    shares = {}
    for name, tensor in model.tensors.items():
        *_, layer, part = name.split(".")
        if part == "deq_scale" and tensor.dtype == np.float32:
            tensor = tensor.view(np.uint32).astype(np.int64)
        elif tensor.dtype.kind != "i":
            tensor = to_float16(tensor).astype(np.int8 if part == "input_offset" else np.float16)

        if layer in ("embed_tokens", "lm_head"):
            tensor = np.split(np.pad(tensor, ((0, -len(tensor) % 64), (0, 0))), tp)[rank]
        elif layer in ("o_proj", "down_proj"):
            tensor = np.split(tensor, tp, axis=1)[rank] if part == "weight" else tensor
        elif layer.endswith("_proj") and not part.startswith("input_"):
            pieces = min(tp, config["num_key_value_heads"]) if layer[0] in "kv" else tp
            tensor = np.split(tensor, pieces)[rank * pieces // tp]
        shares[name] = tensor

    for fused, layers in FUSED.items():
        for name in [name for name in shares if f".{layers[0]}." in name]:
            pieces = [shares.pop(name.replace(layers[0], layer)) for layer in layers]
            joined = pieces[0] if ".input_" in name else np.concatenate(pieces)
            shares[name.replace(layers[0], fused)] = joined
    if config.get("tie_word_embeddings"):
        shares["lm_head.weight"] = shares.pop("model.embed_tokens.weight")
    for number in range(config["num_hidden_layers"]):
        for kind in ("q", "k", "v", "prob"):
            shares[f"model.layers.{number}.self_attn.attn._{kind}_scale"] = np.ones((), np.float32)
    return shares


def relay(vllm, target, layout, *, keep_info=True):
    """Writes a vllm-ascend checkpoint's ranks in MindIE's or vllm-mindspore's folders."""
    tp = len(list(vllm.glob("*.safetensors")))
    nested = {}
    for rank in range(tp):
        tensors = load(vllm / rank_file(rank))
        tensors = {n: t for n, t in tensors.items() if keep_info or not n.endswith(".info")}
        labels = {"model_quant_type": "W8A8SC"}
        for name in tensors:
            layer, _, part = name.rpartition(".")
            label = "W8A8SC" if part in ("weight", "index", "info") else "W8A8S"
            labels[name] = label if f"{layer}.index" in tensors else "FLOAT"
            if rank > 0 and part == "quant_bias" and layer.endswith(("o_proj", "down_proj")):
                tensors[name][:] = 0
        folder = target / (f"part{rank}-of-{tp}" if layout == "mindie" else f"rank_{rank}")
        save(folder / "quant_model_weight_w8a8sc.safetensors", tensors)
        nested[f"rank_{rank}"] = labels
        if layout == "mindie":
            (folder / DESCRIPTION).write_text(json.dumps(labels))
    if layout != "mindie":
        (target / DESCRIPTION).write_text(json.dumps(nested))
    (target / "config.json").write_bytes((vllm / "config.json").read_bytes())
    return target
