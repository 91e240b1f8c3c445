"""A model's logits have the same bits however, and wherever, they are computed."""

import hashlib
import json
import os
import subprocess
import sys

import pytest
from checkpoints import make_model
from inputs import make_inputs

import linsparse

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

SMALL = {"hidden_size": 96, "intermediate_size": 280}
ORIGINAL = {"original_max_position_embeddings": 64}
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
MODELS = {
    "Llama": {"norms": "biased", "rope_scaling": LLAMA3 | ORIGINAL, "rope_theta": 5e5},
    "Qwen2": {"tie_word_embeddings": True, "rope_theta": 1e6},
    "Qwen3": {"rope_scaling": {"rope_type": "yarn", "factor": 4.0} | ORIGINAL},
    "Qwen3-VL": {},
    "Qwen3.5": {},
}
# Users commit such digests too, so a change to these needs a line in the changelog.
DIGESTS = {
    "Llama": "e06e09a9c6e602c3",
    "Qwen2": "9873503cbeccadbb",
    "Qwen3": "bddfafdc7b57fe7c",
    "Qwen3-VL": "08b31ba37958a130",
    "Qwen3-VL image": "11f6c8b4a5fea38b",
    "Qwen3.5": "f195a58c91fc0097",
    "Qwen3.5 image": "c314dbea4ee2675d",
}
IDS = (torch.arange(150) * 7919 % 40)[None]


def digests(folder, **options):
    """Of each model's logits for IDS and, if it can see, for an image."""
    found = {}
    for family in MODELS:
        model = linsparse.torch.load(f"{folder}/{family}", **options)
        found[family] = digest(model(IDS).logits)
        ids, patches, extras = make_inputs(model.config.to_dict())
        if patches is not None:
            found[f"{family} image"] = digest(model(torch.from_numpy(ids)[None], **extras).logits)
    return found


def digest(logits):
    return hashlib.sha256(logits.numpy().tobytes()).hexdigest()[:16]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for family, options in MODELS.items():
        source = make_model(family, **SMALL, **options).write(folder / f"{family} source")
        linsparse.Checkpoint(source).compress(folder / family, "vllm", 2)
    return folder


@pytest.fixture(params=MODELS)
def case(request, folder):
    """A model, and its logits for IDS."""
    model = linsparse.torch.load(folder / request.param)
    logits = model(IDS, use_cache=False).logits
    assert digest(logits) == DIGESTS[request.param]
    return model, logits[0]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("kernels", linsparse.available_kernels())
def test_any_kernel_set_and_thread_count(folder, kernels, threads):
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        assert digests(folder, kernels=kernels) == DIGESTS
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize(
    ("aten", "onednn", "mkl"), [("default", "SSE41", "SSE4_2"), ("avx2", "AVX2", "AVX2")]
)
def test_any_of_pytorchs_instruction_sets(folder, aten, onednn, mkl):
    if aten == "avx2" and "avx2" not in linsparse.available_kernels():
        pytest.skip("this CPU has no AVX2")
    limits = {
        "ATEN_CPU_CAPABILITY": aten,
        "ONEDNN_MAX_CPU_ISA": onednn,
        "MKL_ENABLE_INSTRUCTIONS": mkl,
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    output = subprocess.check_output([sys.executable, __file__, folder], env=os.environ | limits)
    assert json.loads(output) == {"capability": aten.upper(), **DIGESTS}


def test_with_the_cache_in_steps_of_any_size(case):
    model, expected = case
    cache, steps = transformers.DynamicCache(config=model.config), []
    for part in IDS.split([2, 1, 59, 1, 1, 1, 80, 5], 1):
        steps.append(model(part, past_key_values=cache).logits[0])
    assert torch.equal(torch.cat(steps), expected)


def test_in_a_batch_padded_on_either_side(case):
    model, expected = case
    ids, mask = IDS.repeat(3, 1), torch.ones(3, 150, dtype=torch.long)
    ids[1], mask[1, :37], mask[2, 100:] = IDS[0].roll(37), 0, 0
    logits = model(ids, attention_mask=mask).logits
    assert torch.equal(logits[0], expected)
    assert torch.equal(logits[1, 37:], expected[:-37])
    assert torch.equal(logits[2, :100], expected[:100])


@pytest.mark.parametrize("cache", [{}, {"use_cache": False}, {"cache_implementation": "static"}])
def test_generating_in_a_padded_batch(case, cache):
    model, _ = case
    ids, mask = IDS[:, :20].repeat(2, 1), torch.tensor([[1] * 20, [0] * 7 + [1] * 13])
    settings = {"max_new_tokens": 6, "return_dict_in_generate": True, "output_logits": True}
    made = model.generate(ids, attention_mask=mask, do_sample=False, **settings, **cache)
    for row, padding in enumerate((0, 7)):
        alone = model(made.sequences[None, row, padding:]).logits[0, -7:-1]
        assert torch.equal(torch.stack(made.logits)[:, row], alone.float())


def test_with_a_hook_on_every_module(case):
    model, expected = case
    called = set()
    for name, module in model.named_modules():
        module.register_forward_hook(lambda *_, name=name: called.add(name.rpartition(".")[2]))
    assert torch.equal(model(IDS).logits[0], expected)
    assert {"input_layernorm", "self_attn", "k_proj", "mlp", "down_proj", "lm_head"} < called


if __name__ == "__main__":
    capability = torch.backends.cpu.get_cpu_capability()
    print(json.dumps({"capability": capability, **digests(sys.argv[1])}))
