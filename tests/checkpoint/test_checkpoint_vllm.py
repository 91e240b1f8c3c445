"""What is particular to the vllm-ascend layout."""

import numpy as np
import pytest
from checkpoints import (
    DESCRIPTION,
    assert_same_checkpoint,
    edit,
    load,
    make_model,
    rank_file,
    read_json,
)

ATTENTION = "model.layers.0.self_attn."


@pytest.mark.parametrize("family", ["Qwen3", "Qwen3-VL"])
def test_description_and_config(run, family):
    model = make_model(family, quantization_config={"w_bit": 4}, 名字="值")
    model.config["quantization_config"] = {}
    del model.description["version"]
    result = run.to("vllm", run.write(model))
    expected = {
        key: "W8A8SC" if label == "W8A8S" and key.endswith((".weight", "_type")) else label
        for key, label in model.description.items()
    }
    assert read_json(result / DESCRIPTION) == expected | {"version": "1.0.0"}
    for config in (model.config, model.text_config):
        config.pop("quantization_config", None)
    assert list(read_json(result / "config.json").items()) == list(model.config.items())
    assert "名字" in (result / "config.json").read_text("utf-8")
    assert [path.name for path in result.glob("*.safetensors")] == [rank_file(0)]


def test_a_wrong_config_key_is_a_fault_that_converting_cures(run, vllm, original):
    edit(vllm / "config.json", lambda config: config.update(quantization_config={}))
    assert "quantization_config" in run.fault_text(vllm)
    assert_same_checkpoint(run.convert("compress", vllm, "--tp", 2), original("vllm"))


def test_a_config_may_spell_sizes_and_flags_as_other_numbers(run):
    model = make_model(tie_word_embeddings=1)
    model.config["hidden_size"] = 328.0
    run.assert_holds(run.to("vllm", run.write(model)), model, "vllm", 1)


def test_only_the_top_level_flag_ties_a_vision_models_embeddings(run):
    model = make_model("Qwen3-VL")
    del model.config["tie_word_embeddings"]
    model.text_config["tie_word_embeddings"] = True
    run.assert_holds(run.to("vllm", run.write(model)), model, "vllm", 1)


@pytest.mark.parametrize(
    ("family", "flags", "expected"),
    [
        ("Llama", [], []),
        ("Llama", ["attention_bias"], ["o", "qkv"]),
        ("Llama", ["bias"], ["o", "qkv"]),
        ("Llama", ["qkv_bias"], ["qkv"]),
        ("Llama", ["mlp_bias"], ["down", "gate_up"]),
        ("Qwen2", [], ["qkv"]),
        ("Qwen2", ["attention_bias", "mlp_bias"], ["qkv"]),
        ("Qwen3", ["attention_bias", "mlp_bias"], ["qkv"]),
    ],
)
def test_the_linear_biases_are_those_of_vllms_model(run, family, flags, expected):
    """A quantised layer's is unused, and zeros if the source has none."""
    model = make_model(family, num_hidden_layers=1)
    model.remove(*[name for name in model.tensors if name.endswith("_proj.bias")])
    model.config |= dict.fromkeys(flags, True)
    tensors = load(run.to("vllm", run.write(model)) / rank_file(0))
    biases = {n.split(".")[-2]: t for n, t in tensors.items() if n.endswith(".bias")}
    assert sorted(biases) == [f"{layer}_proj" for layer in expected]
    assert not any(bias.any() for bias in biases.values())


def test_a_weight_that_outgrows_its_buffer_is_refused(run):
    model = make_model()
    rng = np.random.default_rng(3)
    model.add_quantised(ATTENTION + "o_proj", rng.integers(-128, 128, (328, 192), np.int8), rng)
    message = run.refuses_model(model, "vllm")
    assert "o_proj.weight: takes 36864 bytes compressed, more than the k * n = 31488" in message


def test_a_mixed_group_is_refused(run):
    assert "k_proj" in run.refuses_model(make_model(floats="k_proj"), "vllm")


@pytest.mark.parametrize(
    ("model", "tp", "named", "working"),
    [
        ({}, 3, "num_attention_heads", "1, 2 or 4"),
        ({"num_attention_heads": 6}, 3, "num_key_value_heads", "1 or 2"),
        ({"intermediate_size": 602}, 4, "intermediate_size", "1 or 2"),
        ({"num_attention_heads": 6, "num_key_value_heads": 3}, 3, "vocab_size", "1"),
        ({"family": "Qwen3-VL", "vision_config": {"num_heads": 2}}, 4, "num_heads", "1 or 2"),
    ],
)
def test_a_refused_tp_lists_those_that_work(run, model, tp, named, working):
    message = run.refuses_model(make_model(**model), "vllm", tp)
    assert named in message
    assert working in message


def test_a_tp_of_zero_is_refused(run):
    assert "--tp" in run.refuses_model(make_model(), "vllm", 0)
