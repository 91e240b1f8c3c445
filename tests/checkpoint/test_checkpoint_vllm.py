"""Sharding and resharding for vllm-ascend, against the plain sharder in support/checkpoints.py."""

import numpy as np
import pytest
from checkpoints import (
    DESCRIPTION,
    QUANTISED_PARTS,
    assert_same_checkpoint,
    assert_same_tensors,
    edit,
    load,
    make_model,
    rank_file,
    read_json,
    save,
    shard,
    to_bfloat16,
    to_float16,
)
from harness import assert_same

ATTENTION = "model.layers.0.self_attn."
MLP = "model.layers.0.mlp."
MODELS = {
    "qwen3": {},
    "qwen2": {"family": "Qwen2", "tie_word_embeddings": True, "bfloat16": True},
    "llama": {"family": "Llama", "attention_bias": True, "mlp_bias": True},
    "one key-value head": {"family": "Llama", "num_key_value_heads": 1},
}


def dense_ranks(run, model, tp):
    result = run.for_vllm(model.write(run.scratch / "source", files=2), tp)
    run.sharding = run.last.stdout
    assert run.faults(result) == []
    dense = run.decompress(result)
    return [load(dense / rank_file(rank)) for rank in range(tp)]


def refusal(run, model, tp=2):
    source = model.write(run.scratch / "source")
    return run.refuses("compress", source, "--layout", "vllm", "--tp", tp)


@pytest.mark.parametrize("tp", [1, 2, 4])
@pytest.mark.parametrize("kind", MODELS)
def test_each_rank_holds_its_share(run, kind, tp):
    model = make_model(**MODELS[kind])
    for rank, tensors in enumerate(dense_ranks(run, model, tp)):
        assert_same_tensors(tensors, shard(model, rank, tp))


@pytest.mark.parametrize("kind", MODELS)
def test_resharding_equals_sharding_afresh(run, tmp_path, kind):
    source = make_model(**MODELS[kind]).write(tmp_path / "source")
    current = run.for_vllm(source, 2)
    for tp in (4, 1, 4, 2):
        current = run.for_vllm(current, tp)
        assert_same_checkpoint(current, run.for_vllm(source, tp))


def test_resharding_between_sizes_that_do_not_divide_each_other(run, tmp_path):
    model = make_model(num_attention_heads=6, num_key_value_heads=6, vocab_size=190)
    source = model.write(tmp_path / "source")
    assert_same_checkpoint(run.for_vllm(run.for_vllm(source, 2), 3), run.for_vllm(source, 3))


def test_bands_that_cross_fused_layers_and_padding(run):
    sizes = {"hidden_size": 4096, "intermediate_size": 2200, "vocab_size": 2100}
    model = make_model(tie_word_embeddings=True, num_hidden_layers=1, **sizes)
    assert_same_tensors(dense_ranks(run, model, 1)[0], shard(model, 0, 1))


def test_other_forms_of_the_model_give_the_same_result(run, export, vllm):
    assert_same_checkpoint(run.for_vllm(export, 2), vllm)
    assert_same_checkpoint(run.for_vllm(run.decompress(vllm), 2), vllm)
    assert_same_checkpoint(run.convert("compress", vllm, "--tp", 2), vllm)


def test_a_rank_may_come_in_several_parts(run, vllm, originals):
    tensors = list(load(vllm / rank_file(1)).items())
    save(vllm / rank_file(1), dict(tensors[::2]))
    save(vllm / "model-rank-1-part-1.safetensors", dict(tensors[1::2]))
    assert_same_checkpoint(run.for_vllm(vllm, 2), originals["vllm"])


def test_description_and_config(run, tmp_path):
    model = make_model(quantization_config={"w_bit": 4}, 名字="值", rms_norm_eps=1e-6)
    del model.description["version"]
    result = run.convert("compress", model.write(tmp_path / "source"), "--layout", "vllm")
    expected = {
        key: "W8A8SC" if label == "W8A8S" and key.endswith((".weight", "_type")) else label
        for key, label in model.description.items()
    }
    assert read_json(result / DESCRIPTION) == expected | {"version": "1.0.0"}
    del model.config["quantization_config"]
    assert list(read_json(result / "config.json").items()) == list(model.config.items())
    assert [path.name for path in result.glob("*.safetensors")] == [rank_file(0)]


def test_a_config_may_spell_sizes_and_flags_as_other_numbers(run):
    model = make_model(tie_word_embeddings=1)
    model.config["hidden_size"] = 328.0
    assert_same_tensors(dense_ranks(run, model, 1)[0], shard(model, 0, 1))


def test_absent_biases_become_zeros(run):
    model = make_model("Qwen2")
    model.add("model.layers.0.input_layernorm.bias", np.ones(328, "f4"))
    model.remove(ATTENTION + "k_proj.bias")
    actual = dense_ranks(run, model, 2)[1]
    model.add(ATTENTION + "k_proj.bias", np.zeros(96, "f2"))
    for name in [name for name in model.tensors if name.endswith("norm.weight")]:
        model.tensors.setdefault(name.replace("weight", "bias"), np.zeros(328, "f2"))
    assert_same_tensors(actual, shard(model, 1, 2))


def test_what_is_dropped_is_reported(run):
    model = make_model()
    dropped = {
        "input_layernorm.module.weight": np.ones(328, "f2"),
        "self_attn.rotary_emb.inv_freq": np.ones(24, "f4"),
        "mlp.up_proj.weight_scale": np.ones((600, 1), "f2"),
        "mlp.up_proj.bias": np.ones(600, "f2"),  # Already in quant_bias.
    }
    for name, tensor in dropped.items():
        model.add(f"model.layers.0.{name}", tensor)
    assert_same_tensors(dense_ranks(run, model, 1)[0], shard(make_model(), 0, 1))
    for name in dropped:
        assert f"model.layers.*.{name}" in run.sharding


def test_floats_round_to_nearest_even(run):
    """Every bfloat16 that fits, and float32 at, and on each side of, every tie."""
    every = np.arange(1 << 16).astype(np.uint16)
    wide = (every.astype(np.uint32) << 16).view(np.float32)
    halves = np.arange(0x7C00).astype(np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[:-1] + halves[1:]) / 2
    near = [ties, -ties, np.nextafter(ties, 0), np.nextafter(ties, 1e9), np.float32([65519.99])]
    model = make_model(vocab_size=448, num_hidden_layers=1)
    values = {
        "lm_head.weight": every[(abs(wide) < 65520) | np.isinf(wide)],
        "model.embed_tokens.weight": np.concatenate(near),
    }
    for name, tensor in values.items():
        model.tensors[name] = np.resize(tensor, (448, 328))
    actual = dense_ranks(run, model, 1)[0]
    for name in values:
        assert_same(actual[name], to_float16(model.tensors[name]))


@pytest.mark.parametrize("as_source", [to_bfloat16, np.float32])
def test_overflow_to_infinity_is_refused(run, as_source):
    model = make_model()
    model.tensors["model.norm.weight"] = as_source(np.full(328, -65536.0))
    message = refusal(run, model)
    assert "model.norm.weight: the value -65536" in message
    assert "overflows float16" in message


def make_float(model, layer):
    shape = model.tensors[f"{layer}.weight"].shape
    model.remove(*(f"{layer}.{part}" for part in QUANTISED_PARTS))
    model.add(f"{layer}.weight", np.random.default_rng(shape).random(shape).astype("f2"))


def test_float_layers_are_fused_too(run):
    model = make_model()
    for layer in ("q_proj", "k_proj", "v_proj"):
        make_float(model, ATTENTION + layer)
    assert_same_tensors(dense_ranks(run, model, 4)[3], shard(model, 3, 4))


def incompressible(model):
    noise = np.random.default_rng(3).integers(-128, 128, (328, 192), np.int8)
    model.tensors[ATTENTION + "o_proj.weight"] = noise


REFUSALS = {
    "GemmaForCausalLM": lambda m: m.config.update(architectures=["GemmaForCausalLM"]),
    "config.json: vocab_size": lambda m: m.config.update(vocab_size="70"),
    "config.json: num_hidden_layers": lambda m: m.config.update(num_hidden_layers=10**6),
    "lm_head.weight: expected float16 [71, 328]": lambda m: m.config.update(vocab_size=71),
    "lm_head.weight: is missing": lambda m: m.remove("lm_head.weight"),
    "embed_tokens.weight: differs from lm_head": lambda m: m.config.update(
        tie_word_embeddings=True
    ),
    "mystery: is unknown": lambda m: m.add("mystery", np.ones(1, "f2")),
    "layers.1.input_layernorm.weight: is unknown": lambda m: m.config.update(num_hidden_layers=1),
    "down_proj.bias: is unknown": lambda m: m.add(
        "model.layers.1.mlp.down_proj.bias", np.ones(328, "f2")
    ),
    "layers.1.mlp.down_proj.bias: is missing": lambda m: m.config.update(mlp_bias=True),
    "k_proj.weight: is float16 but": lambda m: make_float(m, ATTENTION + "k_proj"),
    "v_proj.input_scale: differs": lambda m: m.tensors[ATTENTION + "v_proj.input_scale"].fill(1),
    "up_proj.input_offset: differs": lambda m: m.tensors[MLP + "up_proj.input_offset"].fill(1),
    "down_proj.input_offset: expected a whole": lambda m: m.tensors[
        MLP + "down_proj.input_offset"
    ].fill(128),
    'found int8 labelled "W8A8"': lambda m: m.description.update({MLP + "up_proj.weight": "W8A8"}),
    "o_proj.weight: takes 36864 bytes compressed, more than the k * n = 31488": incompressible,
}


@pytest.mark.parametrize("message", REFUSALS)
def test_nothing_is_guessed(run, message):
    model = make_model()
    REFUSALS[message](model)
    assert message in refusal(run, model)


@pytest.mark.parametrize(
    ("tp", "sizes", "named"),
    [
        (3, {}, "num_attention_heads = 4"),
        (3, {"num_attention_heads": 6}, "num_key_value_heads = 2"),
        (4, {"intermediate_size": 602}, "intermediate_size = 602"),
        (3, {"num_attention_heads": 6, "num_key_value_heads": 3}, "vocab_size"),
        (0, {}, "--tp"),
    ],
)
def test_a_size_that_does_not_divide_is_named(run, tp, sizes, named):
    assert named in refusal(run, make_model(**sizes), tp)


@pytest.mark.parametrize(
    "name",
    [
        "model.norm.weight",
        ATTENTION + "o_proj.quant_bias",
        ATTENTION + "attn._k_scale",
        ATTENTION + "qkv_proj.input_offset",
        ATTENTION + "qkv_proj.deq_scale",  # The last row is a value head that ranks 2 and 3 share.
    ],
)
def test_ranks_that_disagree_are_refused(run, source, name):
    sharded = run.for_vllm(source, 4)
    edit(sharded / rank_file(3), lambda t: t[name].put(-1, t[name].flat[-1] + 1))
    assert f"{rank_file(3)}: {name}: differs from" in run.refuses("compress", sharded, "--tp", 1)
    assert [(f["file"], f["tensor"]) for f in run.faults(sharded)] == [(rank_file(3), name)]


def test_repeated_heads_must_have_the_same_weights(run, source):
    dense = run.decompress(run.for_vllm(source, 4))
    name = ATTENTION + "qkv_proj.weight"
    edit(dense / rank_file(1), lambda t: t[name][48].fill(9))
    assert f"{name}: differs from {rank_file(0)}" in run.refuses("compress", dense, "--tp", 2)
