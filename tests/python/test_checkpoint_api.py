"""linsparse.Checkpoint."""

import numpy as np
import pytest
from checkpoints import DESCRIPTION, bell, edit, load, make_model, rank_file, relay, save, shard
from harness import assert_same

import linsparse

QKV = "model.layers.0.self_attn.qkv_proj"
OUTPUT = "model.layers.0.self_attn.o_proj"


def write_vllm(model, folder, tp=2):
    model.write(folder)
    next(folder.glob("*.safetensors")).unlink()
    for rank in range(tp):
        tensors = shard(model, rank, tp)
        for layer in [name.removesuffix(".deq_scale") for name in tensors if "deq_scale" in name]:
            n, k = tensors[f"{layer}.weight"].shape
            compressed = linsparse.compress(tensors[f"{layer}.weight"])
            tensors[f"{layer}.weight"], tensors[f"{layer}.index"] = compressed
            tensors[f"{layer}.info"] = np.array([8, 8, k, n, 1])
        save(folder / rank_file(rank), tensors)
    return folder


def expected_output(x, tensors, layer, *, bias=True):
    sums = x.astype(np.int32) @ tensors[f"{layer}.weight"].T + bias * tensors[f"{layer}.quant_bias"]
    scales = tensors[f"{layer}.deq_scale"]
    if scales.dtype == np.int64:
        scales = scales.astype(np.uint32).view(np.float32)
    return (sums.astype(np.float32) * scales).astype(np.float16)


@pytest.fixture
def vllm(tmp_path):
    return write_vllm(make_model(), tmp_path / "模型 a")


def test_layers_are_listed(vllm):
    checkpoint = linsparse.Checkpoint(vllm)
    assert (checkpoint.quant_type, checkpoint.layout, checkpoint.tp) == ("W8A8SC", "vllm-ascend", 2)
    assert [layer.rank for layer in checkpoint.layers()] == [0] * 7 + [1] * 7
    layer = {layer.name: layer for layer in checkpoint.layers(rank=1)}[QKV]
    assert (layer.rank, layer.dtype, layer.n, layer.k) == (1, "int8", 192, 328)
    assert (layer.compressed, layer.blocks, layer.raw_blocks) == (True, 4, 0)
    assert layer.stored_bytes == len(load(vllm / rank_file(1))[f"{QKV}.weight"])
    assert QKV in repr(layer)


@pytest.mark.parametrize("rank", [0, 1])
def test_each_layer_is_what_its_rank_runs(vllm, tmp_path, rank):
    tensors = shard(make_model(), rank, 2)
    for folder in (vllm, relay(vllm, tmp_path / "b", "vllm-mindspore", keep_info=False)):
        checkpoint = linsparse.Checkpoint(str(folder))
        for info in checkpoint.layers(rank):
            assert_same(checkpoint.dense(info.name, rank), tensors[f"{info.name}.weight"])
            x = bell(np.random.default_rng(1), (3, info.k))
            bias = rank == 0 or not info.name.endswith(("o_proj", "down_proj"))
            expected = expected_output(x, tensors, info.name, bias=bias)
            assert_same(checkpoint.layer(info.name, rank)(x), expected)


def test_a_dense_source_with_float32_scales(tmp_path):
    model = make_model(bfloat16=True)
    checkpoint = linsparse.Checkpoint(model.write(tmp_path))
    dense, layer = checkpoint.dense(OUTPUT), checkpoint.layer(OUTPUT, threads=1)
    del checkpoint
    assert_same(dense, model.tensors[f"{OUTPUT}.weight"])
    x = bell(np.random.default_rng(2), (2, layer.k))
    assert_same(layer(x), expected_output(x, model.tensors, OUTPUT))


def test_float16_weights_are_dense_only(tmp_path):
    model = make_model(quant_type="W16A16S")
    weight = model.tensors[f"{OUTPUT}.weight"]
    parts = (*linsparse.compress(weight.view(np.int8), mode="high"), np.array([8, 8, 384, 328, 1]))
    for part, tensor in zip(("weight", "index", "info"), parts, strict=True):
        model.add(f"{OUTPUT}.{part}", tensor, "W16A16SC")
    checkpoint = linsparse.Checkpoint(model.write(tmp_path))
    assert_same(checkpoint.dense(OUTPUT), weight)
    with pytest.raises(linsparse.Error, match="needs an int8 weight"):
        checkpoint.layer(OUTPUT)


def test_wrong_arguments_are_named(vllm):
    checkpoint = linsparse.Checkpoint(vllm)
    for message, call in {
        "rank: expected 0 to 1": lambda: checkpoint.dense(QKV),
        "no rank 2": lambda: checkpoint.layer(QKV, 2),
        'such as model.layers.0.*found "lm_head"': lambda: checkpoint.layer("lm_head", 0),
        "name: expected": lambda: checkpoint.dense(3, 0),
        "path: expected": lambda: linsparse.Checkpoint(3),
        "cannot list": lambda: linsparse.Checkpoint(vllm / "absent"),
    }.items():
        with pytest.raises(linsparse.Error, match=message):
            call()


def test_a_fault_spoils_only_its_own_layer(vllm):
    edit(vllm / rank_file(0), lambda t: (t[f"{QKV}.weight"].put(0, 0), t.pop(f"{OUTPUT}.index")))
    checkpoint = linsparse.Checkpoint(vllm)
    for get in (checkpoint.dense, checkpoint.layer):
        with pytest.raises(linsparse.Error, match=f"{rank_file(0)}: {QKV}.*block 0") as raised:
            get(QKV, 0)
        assert raised.value.status == linsparse.Status.CORRUPT_WEIGHT
        with pytest.raises(linsparse.Error, match="index: is missing"):
            get(OUTPUT, 0)
    assert checkpoint.layer(QKV, 1).n == 192

    (vllm / DESCRIPTION).write_text("{")
    with pytest.raises(linsparse.Error, match=DESCRIPTION):
        linsparse.Checkpoint(vllm)


def test_the_mindie_sample_has_the_sources_weights(test_data):
    sharded = linsparse.Checkpoint(test_data / "samples" / "qwen3_w8a8sc_mindie_tp2")
    source = linsparse.Checkpoint(test_data / "samples" / "qwen3_w8a8s")
    shares = [sharded.dense("transformer.h.0.attn.c_proj", rank) for rank in range(2)]
    assert_same(np.hstack(shares), source.dense(OUTPUT))
