"""A conversion drops only what it has shown to be redundant, and guesses nothing."""

import numpy as np
import pytest
from checkpoints import (
    assert_same_checkpoint,
    load,
    make_model,
    rank_file,
    save,
    to_bfloat16,
    to_float16,
)
from harness import assert_same

RUNTIMES = ["vllm", "mindie"]
BLOCK = "model.layers.0."


@pytest.mark.parametrize("layout", RUNTIMES)
def test_what_is_redundant_is_dropped_and_reported(run, layout):
    model = make_model(attention_bias=True)
    model.config["attention_bias"] = False
    extras = {
        "self_attn.rotary_emb.inv_freq": np.ones(24, "f4"),
        "mlp.up_proj.weight_scale": np.ones((600, 1), "f2"),
        "mlp.up_proj.weight_offset": np.zeros((600, 1), "f2"),
    }
    for name, tensor in extras.items():
        model.add(BLOCK + name, tensor)
    result = run.to(layout, run.write(model), 2)
    for name in (*extras, "self_attn.o_proj.bias"):  # That one is in quant_bias.
        assert name in run.said
    model.remove(*[name for name in model.tensors if name.endswith((*extras, "_proj.bias"))])
    run.assert_holds(result, model, layout, 2)


def add(name, *shape, value=1):
    return lambda model: model.add(name, np.full(shape, value, "f2"))


def fill(name, value):
    return lambda model: model.add(
        BLOCK + name, np.full(1, value, "f4"), model.description[BLOCK + name]
    )


def another_offset(model):
    layer = BLOCK + "mlp.up_proj"
    inputs = float(model.tensors[f"{layer}.input_scale"][0]), 1
    rng = np.random.default_rng(1)
    model.add_quantised(layer, model.tensors[f"{layer}.weight"], rng, inputs=inputs)


# What the message names, and the change that calls for it.
REFUSALS = {
    "GemmaForCausalLM": lambda m: m.config.update(
        architectures=["GemmaForCausalLM"], model_type="gemma"
    ),
    "vocab_size": lambda m: m.config.update(vocab_size="70"),
    "num_hidden_layers": lambda m: m.config.update(num_hidden_layers=10**6),
    "lm_head.weight: is missing": lambda m: m.remove("lm_head.weight"),
    "tie_word_embeddings": lambda m: m.config.update(tie_word_embeddings=True),
    "mystery": add("mystery", 1),
    "k_proj.kv_cache_scale": add(BLOCK + "self_attn.k_proj.kv_cache_scale", 96),
    "layers.1.mlp.down_proj.bias": add("model.layers.1.mlp.down_proj.bias", 328),
    "up_proj.bias": add(BLOCK + "mlp.up_proj.bias", 600),  # Never folded into quant_bias.
    "up_proj.weight_offset": add(BLOCK + "mlp.up_proj.weight_offset", 600, 1),
    "v_proj.input_scale": fill("self_attn.v_proj.input_scale", 0.5),
    "up_proj.input_offset": another_offset,
    "o_proj.input_scale": fill("self_attn.o_proj.input_scale", 1e-9),  # 0 as float16.
    "down_proj.input_scale": fill("mlp.down_proj.input_scale", 1e9),
    "down_proj.input_offset": fill("mlp.down_proj.input_offset", 128),
    "o_proj.input_offset": fill("self_attn.o_proj.input_offset", 0.5),
    "layers.1.mlp.down_proj.weight": lambda m: m.description.update(
        {"model.layers.1.mlp.down_proj.weight": "W16A16S"}
    ),
    "up_proj.weight": lambda m: m.description.update({BLOCK + "mlp.up_proj.weight": "W8A16"}),
}


@pytest.mark.parametrize("layout", RUNTIMES)
@pytest.mark.parametrize("named", REFUSALS)
def test_what_would_change_the_model_is_refused(run, layout, named):
    model = make_model()
    REFUSALS[named](model)
    assert named in run.refuses_model(model, layout)


def test_a_float_layers_bias_is_never_made_up(run):
    model = make_model("Llama")
    model.config["mlp_bias"] = True
    assert "layers.1.mlp.down_proj.bias: is missing" in run.refuses_model(model, "vllm")


@pytest.mark.parametrize(
    ("layout", "model", "named"),
    [
        ("vllm", {"family": "Qwen3", "attention_bias": True, "floats": "o_proj"}, "o_proj.bias"),
        ("mindie", {"family": "Llama", "mlp_bias": True}, "layers.1.mlp.down_proj.bias"),
        ("mindie", {"family": "Llama", "norms": "biased", "floats": "[qkv]_proj"}, "norm.bias"),
    ],
)
def test_a_bias_that_the_runtime_has_no_place_for_is_refused(run, layout, model, named):
    assert named in run.refuses_model(make_model(**model), layout)


@pytest.mark.parametrize("layout", RUNTIMES)
def test_two_norms_are_refused_where_one_would_have_to_serve_a_float_layer(run, layout):
    model = make_model("Qwen2", norms="2024", floats="gate_proj|up_proj")
    assert "post_attention_layernorm" in run.refuses_model(model, layout)


@pytest.mark.parametrize("layout", ["modelslim", *RUNTIMES])
@pytest.mark.parametrize("files", [1, 2])
def test_an_adapter_is_not_merged(run, original, layout, files):
    source = run.write(make_model(), files=files)
    save(source / "adapter_model.safetensors", {"q_proj.lora_A.weight": np.ones((8, 8), "f2")})
    result = run.to(layout, source, 2 if layout in RUNTIMES else None)
    assert "not copied: adapter_model.safetensors" in run.said
    assert_same_checkpoint(result, original(layout))


def test_floats_round_to_nearest_even(run):
    """Every bfloat16 that fits, and float32 at, and on each side of, every tie."""
    every = np.arange(1 << 16).astype(np.uint16)
    wide = (every.astype(np.uint32) << 16).view(np.float32)
    halves = np.arange(0x7C00).astype(np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[:-1] + halves[1:]) / 2
    near = [ties, -ties, np.nextafter(ties, 0), np.nextafter(ties, 1e9), np.float32([65519.99])]
    model = make_model(vocab_size=448, num_hidden_layers=1)
    values = {
        "lm_head.weight": every[abs(wide) < 65520],
        "model.embed_tokens.weight": np.concatenate(near),
    }
    for name, tensor in values.items():
        # Shuffled, since rows of nothing but tiny values would count as zeros.
        model.tensors[name] = np.resize(np.random.default_rng(1).permutation(tensor), (448, 328))
    actual = load(run.to("vllm", run.write(model)) / rank_file(0))
    for name in values:
        assert_same(actual[name], to_float16(model.tensors[name]))


@pytest.mark.parametrize("layout", RUNTIMES)
@pytest.mark.parametrize("as_source", [to_bfloat16, np.float32])
def test_overflow_to_infinity_is_refused(run, layout, as_source):
    model = make_model()
    model.tensors["model.norm.weight"] = as_source(np.full(328, -65536.0))
    message = run.refuses_model(model, layout)
    assert all(word in message for word in ("model.norm.weight", "-65536", "float16"))
