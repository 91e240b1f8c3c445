"""The shared samples, whose weights the vendor's compressor wrote."""

import pytest
from checkpoints import assert_same_checkpoint, assert_same_tensors, load, rank_file

PAIRS = ["qwen3", "qwen2_old"]


@pytest.fixture
def samples(test_data):
    return test_data / "samples"


@pytest.mark.parametrize("model", PAIRS)
def test_compressing_for_vllm_gives_the_sample(run, samples, model):
    result = run.for_vllm(samples / f"{model}_w8a8s", 2)
    assert_same_checkpoint(result, samples / f"{model}_w8a8sc_vllm_tp2")


@pytest.mark.parametrize("model", PAIRS)
def test_resharding_there_and_back_gives_the_sample(run, samples, model):
    sample = samples / f"{model}_w8a8sc_vllm_tp2"
    single = run.for_vllm(sample, 1)
    assert_same_checkpoint(single, run.for_vllm(samples / f"{model}_w8a8s", 1))
    assert_same_checkpoint(run.for_vllm(single, 2), sample)


@pytest.mark.parametrize("model", PAIRS)
def test_the_export_decompresses_to_its_source(run, samples, model):
    source = samples / f"{model}_w8a8s"
    assert_same_checkpoint(run.decompress(run.compress(source)), source)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("qwen3_w8a8s", ("W8A8S", "huggingface", 1, 13)),
        ("qwen2_old_w8a8s", ("W8A8S", "huggingface", 1, 13)),
        ("qwen3_w8a8sc_vllm_tp2", ("W8A8SC", "vllm-ascend", 2, 14)),
        ("qwen2_old_w8a8sc_vllm_tp2", ("W8A8SC", "vllm-ascend", 2, 14)),
        ("qwen3_w8a8sc_mindie_tp2", ("W8A8SC", "mindie", 2, 14)),
    ],
)
def test_each_sample_is_recognised_and_sound(run, samples, name, expected):
    report = run.inspect(samples / name)
    assert (report["quant_type"], report["layout"], report["tp"], len(report["layers"])) == expected
    assert run.faults(samples / name) == []


def test_mindie_and_vllm_hold_the_same_weights(run, samples):
    mindie = run.decompress(samples / "qwen3_w8a8sc_mindie_tp2")
    vllm = run.decompress(samples / "qwen3_w8a8sc_vllm_tp2")
    names = {"attn.c_attn": "self_attn.qkv_proj", "mlp.c_proj": "mlp.down_proj"}
    for rank in range(2):
        part = load(mindie / f"part{rank}-of-2" / "quant_model_weight_w8a8s.safetensors")
        shard = load(vllm / rank_file(rank))
        assert_same_tensors(
            {name: part[f"transformer.h.0.{name}.weight"] for name in names},
            {name: shard[f"model.layers.0.{other}.weight"] for name, other in names.items()},
        )
    assert run.faults(mindie) == run.faults(vllm) == []
