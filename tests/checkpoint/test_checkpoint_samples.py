"""The shared samples: what each runtime's own conversion made of a source."""

import shutil

import numpy as np
import pytest
from checkpoints import (
    assert_same_tensors,
    edit,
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
    "exports/qwen3_5_w8a8sc_vllm_tp2",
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
# MindIE's conversion dropped these, so the pairs are one model only once they are zeroed.
FINAL_BIASES = {"model.norm.bias", "model.language_model.norm.bias"}
LOST_A_BIAS = [name for name in PAIRS if "padded" in name or "random" in name]
# The vendor's conversions leave these stale.
REWRITTEN = dict.fromkeys(["quantize", "dtype", "quantization_config"])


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


def zero_final_bias(tensors):
    for name in FINAL_BIASES & tensors.keys():
        tensors[name] *= 0


@pytest.fixture(params=PAIRS)
def pair(request, test_data, tmp_path):
    pair = Pair(test_data / "samples", request.param)
    if request.param in LOST_A_BIAS:
        pair.source = shutil.copytree(
            pair.source, tmp_path / "zeroed", copy_function=shutil.copyfile
        )
        pair.source.chmod(0o755)
        edit(next(pair.source.glob("*.safetensors")), zero_final_bias)
    return pair


@pytest.mark.parametrize("name", LOST_A_BIAS)
def test_the_samples_that_lost_a_final_bias_are_other_models(run, test_data, name):
    pair = Pair(test_data / "samples", name)
    (fault,) = run.faults(pair.sample, against=pair.source)
    assert fault["tensor"] in FINAL_BIASES


def test_compressing_gives_the_sample(run, pair):
    result = run.to(pair.layout, pair.source, pair.tp)
    assert run.faults(result) == []
    files = {n: path for n, path in files_of(pair.sample).items() if not n.endswith("index.json")}
    lost_by_mindie = {"special_tokens_map.json"} if pair.layout == "mindie" else set()
    assert set(files_of(result)) == {*files, *lost_by_mindie}
    for name, path in files.items():
        if path.suffix == ".safetensors":
            assert_same_tensors(pair.rounded(load(result / name)), load(path))
        elif name == "config.json":
            assert read_json(result / name) | REWRITTEN == read_json(path) | REWRITTEN
        elif pair.layout == "vllm":
            assert read_json(result / name) == read_json(path)
        else:
            ours, theirs = read_json(result / name), read_json(path)
            assert theirs.items() <= ours.items()
            assert all(key.endswith("layernorm.bias") for key in ours.keys() - theirs.keys())


def test_the_sample_goes_back_to_its_source(run, pair):
    back = run.to("huggingface", pair.sample)
    assert run.faults(back) == []
    expected = pair.rounded(essence(read_model(pair.source)))
    assert_same_tensors(essence(read_model(back)), expected)

    # The export also keeps the unsmoothed norms, which vllm-ascend could not load.
    again = run.to(pair.layout, run.to("modelslim", pair.sample), pair.tp)
    for name, path in files_of(pair.sample).items():
        if path.suffix == ".safetensors":
            assert_same_tensors(load(again / name), load(path))


def test_the_sample_is_the_same_model_as_its_source(run, pair):
    assert run.faults(pair.source) == []
    faults = run.faults(pair.sample, against=pair.source)
    assert bool(faults) == (pair.name in PITFALLS)
    assert all(PITFALLS[pair.name] in fault["message"] for fault in faults)


def test_the_sample_converts_to_the_other_runtime(run, pair):
    # One has biases that are not in quant_bias, and MindIE lacks the other. They only change TP.
    if "qwen2_old" in pair.name or "qwen3_5" in pair.name:
        pair.layout = "mindie"
    other = run.to("vllm" if pair.layout == "mindie" else "mindie", pair.sample, 1)
    assert run.faults(other) == []
    assert run.faults(other, against=run.to("huggingface", pair.sample)) == []


def test_the_export_decompresses_to_its_source(run, pair):
    back, source = (read_model(f) for f in (run.decompress(run.compress(pair.source)), pair.source))
    assert_same_tensors(back.tensors, source.tensors)
    assert back.description == source.description
    assert back.config | {"dtype": None} == source.config | {"dtype": None}


def test_the_wrongly_split_sample_is_faulted(run, test_data):
    faults = run.faults(test_data / "samples" / "qwen3_w8a8sc_mindie_tp2")
    assert {"transformer.wte.weight", "lm_head.weight"} <= {fault["tensor"] for fault in faults}
