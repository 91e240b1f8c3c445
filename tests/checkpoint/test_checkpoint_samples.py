"""The shared samples: what each runtime's own conversion made of a source."""

import numpy as np
import pytest
from checkpoints import (
    assert_same_checkpoint,
    assert_same_tensors,
    files_of,
    load,
    read_json,
    read_model,
    scales_of,
)
from layouts import essence

PAIRS = [
    "qwen3_w8a8sc_vllm_tp2",
    "qwen2_old_w8a8sc_vllm_tp2",
    "exports/qwen3vl_w8a8sc_vllm_tp2",
    "exports/llama_w8a8sc_mindie_tp2",
    "exports/llama_padded_w8a8sc_mindie_tp4",
    "exports/qwen2_w8a8sc_mindie_tp2",
    "exports/qwen3_w8a8sc_mindie_tp2",
    "exports/qwen3vl_random_w8a8sc_mindie_tp2",
]
# MindIE's own output has these pitfalls, which verify names.
PITFALLS = {
    "exports/llama_w8a8sc_mindie_tp2": "quantize",
}


class Pair:
    def __init__(self, samples, name):
        model, self.layout, tp = name.replace("_w8a8sc", "").rsplit("_", 2)
        self.name, self.tp = name, int(tp.removeprefix("tp"))
        self.source, self.sample = samples / f"{model}_w8a8s", samples / name

    def rounded(self, tensors):
        """MindIE rounds a float32 scale to float16, where we keep its bits."""
        if self.name != "exports/qwen3_w8a8sc_mindie_tp2":
            return tensors
        return tensors | {
            name: scales_of(tensor).astype("f2").astype("f4").view("u4").astype(np.int64)
            for name, tensor in tensors.items()
            if name.endswith("deq_scale")
        }


@pytest.fixture(params=PAIRS)
def pair(request, test_data):
    return Pair(test_data / "samples", request.param)


def test_compressing_gives_the_sample(run, pair):
    result = run.to(pair.layout, pair.source, pair.tp)
    assert run.faults(result) == []
    if pair.layout == "vllm":
        assert_same_checkpoint(result, pair.sample)
        return
    assert set(files_of(result)) == {*files_of(pair.sample), "special_tokens_map.json"}
    for name, path in files_of(pair.sample).items():
        if path.suffix == ".safetensors":
            assert_same_tensors(pair.rounded(load(result / name)), load(path))
        elif name == "config.json":
            remedy = {"quantize": "w8a8sc"}
            assert read_json(result / name) | remedy == read_json(path) | remedy
        else:
            ours, theirs = read_json(result / name), read_json(path)
            assert theirs.items() <= ours.items()
            assert all(key.endswith("layernorm.bias") for key in ours.keys() - theirs.keys())


def test_the_sample_goes_back_to_its_source(run, pair):
    back = run.to("huggingface", pair.sample)
    assert run.faults(back) == []
    expected = pair.rounded(essence(read_model(pair.source)))
    if pair.layout == "mindie":  # It has no place for the final norm's bias.
        expected.pop("model.norm.bias", None)
        expected.pop("model.language_model.norm.bias", None)
    assert_same_tensors(essence(read_model(back)), expected)

    again = run.to(pair.layout, back, pair.tp)
    for name, path in files_of(pair.sample).items():
        if path.suffix == ".safetensors":
            assert_same_tensors(load(again / name), load(path))


def test_the_sample_is_the_same_model_as_its_source(run, pair):
    assert run.faults(pair.source) == []
    faults = run.faults(pair.sample, against=pair.source)
    assert bool(faults) == (pair.name in PITFALLS)
    assert all(PITFALLS[pair.name] in fault["message"] for fault in faults)


def test_the_sample_converts_to_the_other_runtime(run, pair):
    if "qwen2_old" in pair.name:
        pair.layout = "mindie"  # Its biases are not in quant_bias, so it only changes its TP.
    other = run.to("vllm" if pair.layout == "mindie" else "mindie", pair.sample, 1)
    assert run.faults(other) == []
    assert run.faults(other, against=run.to("huggingface", pair.sample)) == []


def test_the_export_decompresses_to_its_source(run, pair):
    assert_same_checkpoint(run.decompress(run.compress(pair.source)), pair.source)


def test_the_wrongly_split_sample_is_faulted(run, test_data):
    faults = run.faults(test_data / "samples" / "qwen3_w8a8sc_mindie_tp2")
    assert {"transformer.wte.weight", "lm_head.weight"} <= {fault["tensor"] for fault in faults}
