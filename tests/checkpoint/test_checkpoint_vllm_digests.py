"""Our ranks against those that the real vLLM wrote, which restates none of our rules.

vllm_digests.json has the `digest` of each rank that vLLM 0.35.0 with vllm-ascend 0.35.0rc1 saved,
through its 310P worker's `save_sharded_state`, after loading each of these seeded models dense.
"""

import hashlib
from pathlib import Path

import pytest
from checkpoints import load, make_model, rank_file, read_json

# The arguments of `make_model`, and the TP.
MODELS = {
    "llama": ({"family": "Llama", "attention_bias": True, "mlp_bias": True}, 2),
    "qwen2": ({"family": "Qwen2", "norms": "biased", "tie_word_embeddings": True}, 2),
    "qwen3": ({"family": "Qwen3"}, 4),
    "qwen3_vl": ({"family": "Qwen3-VL"}, 2),
    "qwen3_5": ({"family": "Qwen3.5", "tie_word_embeddings": True}, 4),
}


def digest(tensors):
    sha = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        sha.update(f"{name} {tensor.dtype} {tensor.shape}".encode() + tensor.tobytes())
    return sha.hexdigest()


@pytest.mark.parametrize("name", MODELS)
def test_each_rank_is_what_vllm_saves(run, name):
    options, tp = MODELS[name]
    dense = run.decompress(run.to("vllm", run.write(make_model(**options)), tp))
    expected = read_json(Path(__file__).with_name("vllm_digests.json"))[name]
    assert [digest(load(dense / rank_file(rank))) for rank in range(tp)] == expected
