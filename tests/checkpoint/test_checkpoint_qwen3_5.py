"""Dense Qwen3.5. test_checkpoint_vllm_digests holds its ranks to those that vLLM writes."""

import numpy as np
import pytest
from checkpoints import (
    assert_same_checkpoint,
    assert_same_tensors,
    load,
    make_model,
    rank_file,
    read_model,
)
from layouts import essence

BLOCK = "model.language_model.layers.0."
ON_DISK = "language_model.model.layers.0.linear_attn."


@pytest.mark.parametrize("options", [{}, {"tie_word_embeddings": True, "bfloat16": True}])
def test_it_converts_between_all_its_tps_and_back(run, options):
    model = make_model("Qwen3.5", **options)
    source = folder = run.write(model)
    for tp in (2, 4, 1):
        folder = run.to("vllm", folder, tp)
        assert run.faults(folder, against=source) == []
    back = run.to("huggingface", folder)
    assert_same_tensors(essence(read_model(back)), essence(model))
    assert_same_checkpoint(run.to("vllm", back, 2), run.to("vllm", folder, 2))


def test_a_rank_has_its_part_of_each_band(run):
    model = make_model("Qwen3.5")
    name = BLOCK + "linear_attn.A_log"
    model.tensors[name] = np.float32(1 + np.arange(8) * 2**-20)  # No float16 holds these.
    tensors = load(run.to("vllm", run.write(model), 2) / rank_file(1))
    assert tensors[ON_DISK + "A_log"].tobytes() == model.tensors[name][4:].tobytes()
    channels = np.r_[64:128, 192:256, 352:448]
    expected = model.tensors[BLOCK + "linear_attn.conv1d.weight"][channels]
    assert np.array_equal(tensors[ON_DISK + "conv1d.weight"], expected)


def test_tp_must_divide_the_linear_heads(run):
    model = make_model("Qwen3.5", linear_num_key_heads=2)
    assert "linear_num_key_heads = 2" in run.refuses_model(model, "vllm", 4)


def test_a_norm_may_be_zero_but_may_have_no_bias(run):
    model = make_model("Qwen3.5")
    model.tensors[BLOCK + "input_layernorm.weight"] *= 0
    model.add(BLOCK + "input_layernorm.bias", np.zeros(328, "f2"))
    run.to("vllm", run.write(model))
    model.tensors[BLOCK + "input_layernorm.bias"][3] = 1
    assert "input_layernorm.bias" in run.refuses_model(model, "vllm")


def test_only_the_text_configs_flag_ties_the_head(run):
    model = make_model("Qwen3.5")
    model.config["tie_word_embeddings"] = True
    tensors = load(run.to("vllm", run.write(model)) / rank_file(0))
    assert np.array_equal(
        tensors["language_model.lm_head.weight"][:70], model.tensors["lm_head.weight"]
    )


def test_the_draft_head_is_dropped_and_reported(run):
    model = make_model("Qwen3.5")
    model.add("mtp.layers.0.mlp.up_proj.weight", np.ones((8, 8), "f2"))
    source = run.write(model)
    folder = run.to("vllm", source)
    assert "dropped mtp.layers.0.mlp.up_proj.weight" in run.said
    assert run.faults(folder, against=source) == []
