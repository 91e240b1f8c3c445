"""linsparse.Checkpoint. What it converts and verifies is tested through the command."""

import json
import math
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from checkpoints import (
    DESCRIPTION,
    FAMILIES,
    assert_same_checkpoint,
    assert_same_tensors,
    bell,
    change_tensor,
    edit,
    load,
    make_model,
    rank_file,
    scales_of,
    with_value,
)
from harness import assert_same
from layouts import as_mindspore, canonical, vllm_rank

import linsparse

QKV = "model.layers.0.self_attn.qkv_proj"
OUTPUT = "model.layers.0.self_attn.o_proj"


def compressed(model, folder, layout, tp=None):
    linsparse.Checkpoint(model.write(folder / "source")).compress(folder / "模型 a", layout, tp)
    return folder / "模型 a"


def expected_output(x, tensors, layer, *, bias=True, columns=slice(None)):
    weight = tensors[f"{layer}.weight"][:, columns]
    sums = x.astype(np.int32) @ weight.T + bias * tensors[f"{layer}.quant_bias"]
    return (sums.astype(np.float32) * scales_of(tensors[f"{layer}.deq_scale"])).astype(np.float16)


def quantized(x, tensors, layer, runtime):
    scale, offset = (tensors[f"{layer}.input_{part}"] for part in ("scale", "offset"))
    wide = "f2" if runtime == "mindie" else "f4"
    reciprocal = (1 / scale.astype("f4")).astype("f2")
    t = x.astype(wide) * reciprocal.astype(wide) + offset.astype(wide)
    return np.rint(t.clip(-128, 127)).astype("i1")


@pytest.fixture
def vllm(tmp_path):
    return compressed(make_model(), tmp_path, "vllm", 2)


def test_layers_are_listed(vllm):
    checkpoint = linsparse.Checkpoint(vllm)
    assert (checkpoint.quant_type, checkpoint.layout, checkpoint.tp) == ("W8A8SC", "vllm-ascend", 2)
    assert [layer.rank for layer in checkpoint.layers()] == [0] * 7 + [1] * 7
    layer = {layer.name: layer for layer in checkpoint.layers(rank=1)}[QKV]
    assert (layer.rank, layer.dtype, layer.n, layer.k) == (1, "int8", 192, 328)
    assert (layer.compressed, layer.blocks, layer.raw_blocks) == (True, 4, 0)
    assert layer.stored_bytes == len(load(vllm / rank_file(1))[f"{QKV}.weight"])
    assert QKV in repr(layer)


def test_the_config_and_any_tensor(tmp_path):
    model = make_model(limit=math.inf, 名字="值")
    folder = compressed(model, tmp_path, "vllm", 2)
    checkpoint = linsparse.Checkpoint(folder)
    assert checkpoint.config == model.config
    tensors = {name: checkpoint.tensor(name, 1) for name in checkpoint.tensor_names(1)}
    del checkpoint
    assert_same_tensors(tensors, load(folder / rank_file(1)))


@pytest.mark.parametrize("rank", [0, 1])
def test_each_layer_is_what_its_rank_runs(vllm, tmp_path, rank):
    tensors = vllm_rank(make_model(), rank, 2)
    rng = np.random.default_rng(1)
    for folder in (vllm, as_mindspore(vllm, tmp_path / "b")):
        checkpoint = linsparse.Checkpoint(str(folder))
        for info in checkpoint.layers(rank):
            assert_same(checkpoint.dense(info.name, rank), tensors[f"{info.name}.weight"])
            x = rng.normal(0, 2, (3, info.k)).astype("f2")
            q = quantized(x, tensors, info.name, "vllm")
            bias = rank == 0 or not info.name.endswith(("o_proj", "down_proj"))
            layer = checkpoint.layer(info.name, rank)
            for either in (x, q):
                assert_same(layer(either), expected_output(q, tensors, info.name, bias=bias))


@pytest.mark.parametrize("kind", [{"bfloat16": True}, {"quant_type": "W8A8"}])
def test_a_dense_source(tmp_path, kind):
    model = make_model(**kind)
    checkpoint = linsparse.Checkpoint(model.write(tmp_path))
    dense, layer = checkpoint.dense(OUTPUT), checkpoint.layer(OUTPUT, threads=1)
    del checkpoint
    assert_same(dense, model.tensors[f"{OUTPUT}.weight"])
    x = bell(np.random.default_rng(2), (2, layer.k))
    assert_same(layer(x), expected_output(x, model.tensors, OUTPUT))


def test_float16_weights_are_dense_only(tmp_path):
    model = make_model(quant_type="W16A16S")
    checkpoint = linsparse.Checkpoint(compressed(model, tmp_path, "modelslim"))
    assert_same(checkpoint.dense(OUTPUT), model.tensors[f"{OUTPUT}.weight"])
    with pytest.raises(linsparse.Error, match="int8"):
        checkpoint.layer(OUTPUT)


@pytest.mark.parametrize("rank", [0, 1])
def test_a_layer_as_a_case(vllm, rank):
    checkpoint = linsparse.Checkpoint(vllm)
    case, again, other = (checkpoint.case(OUTPUT, rank, m=5, seed=seed) for seed in (1, 1, 2))
    assert case.x.shape == (5, 96)
    assert np.array_equal(case.x, again.x)
    assert not np.array_equal(case.x, other.x)
    expected = expected_output(case.x, vllm_rank(make_model(), rank, 2), OUTPUT, bias=rank == 0)
    assert case.check(expected).passed
    assert not case.check(-expected).passed


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("layout", "tp"), [("modelslim", None), ("vllm", 4), ("mindie", 2)])
def test_the_unsharded_model_is_the_same_in_every_layout(tmp_path, family, layout, tp):
    model = make_model(family, norms="2024", tie_word_embeddings=True, bfloat16=True, vocab_size=72)
    whole = linsparse.Checkpoint(compressed(model, tmp_path, layout, tp)).unsharded()
    tensors = {name: whole.tensor(name) for name in whole.names()}
    expected = canonical(model)
    for name in [name for name in tensors if name.endswith("input_offset")]:
        tensors[name] = tensors[name].astype("i1")
    assert_same_tensors(tensors, expected)


@pytest.mark.parametrize(
    ("layout", "sizes", "shares"),
    [
        ("vllm", {}, [(0, 150), (150, 150), (300, 150), (450, 150)]),
        ("mindie", {"intermediate_size": 601}, [(0, 151), (151, 151), (302, 151), (453, 148)]),
    ],
)
def test_unsharded_layers_keep_the_ranks_columns_and_runtime(tmp_path, layout, sizes, shares):
    model = make_model("Llama", **sizes)
    whole = linsparse.Checkpoint(compressed(model, tmp_path, layout, 4)).unsharded()
    down, in_float = "model.layers.0.mlp.down_proj", "model.layers.1.mlp.down_proj"
    assert (whole.is_quantized(down), whole.is_quantized(in_float)) == (True, False)
    assert whole.column_shares(down) == whole.column_shares(in_float) == shares
    assert whole.column_shares("model.layers.0.mlp.up_proj") == [(0, 328)]
    for share, (first, count) in enumerate(shares):
        x = np.random.default_rng(share).normal(0, 2, (8, count)).astype("f2")
        for given in (None, "vllm", "mindie"):
            q = quantized(x, model.tensors, down, given or layout)
            columns = slice(first, first + count)
            expected = expected_output(q, model.tensors, down, bias=share == 0, columns=columns)
            assert_same(whole.layer(down, share, runtime=given)(x), expected)


def test_reports_and_conversions_equal_the_commands(cli, vllm, tmp_path):
    checkpoint, source = linsparse.Checkpoint(vllm), tmp_path / "source"
    for report, arguments in (
        (checkpoint.inspect(), ["inspect", vllm]),
        (checkpoint.verify(against=source), ["verify", vllm, "--against", source]),
    ):
        assert str(report).strip() == cli("checkpoint", *arguments).stdout.strip()
    checkpoint.compress(tmp_path / "a", layout="mindie", tp=2)
    cli("checkpoint", "compress", vllm, "-o", tmp_path / "b", "--layout", "mindie", "--tp", 2)
    assert_same_checkpoint(tmp_path / "a", tmp_path / "b")
    checkpoint.decompress(tmp_path / "c", layout="huggingface")
    assert linsparse.Checkpoint(tmp_path / "c").verify(against=checkpoint).passed


def test_faults_and_errors_carry_their_place(vllm, tmp_path):
    name = "model.layers.1.mlp.down_proj.weight"
    change_tensor(vllm / rank_file(1), name, with_value(np.nan))
    checkpoint = linsparse.Checkpoint(vllm)
    report = checkpoint.verify()
    assert (report.passed, report.skipped) == (False, [])
    assert [(f.file, f.tensor, f.block) for f in report.faults] == [(rank_file(1), name, None)]
    with pytest.raises(linsparse.Error, match="NaN") as raised:
        checkpoint.decompress(tmp_path / "dense")
    assert raised.value.tensor == name
    assert not (tmp_path / "dense").exists()


def test_two_tensors_of_one_name_are_never_chosen_between(tmp_path):
    source = make_model().write(tmp_path)
    shutil.copy(next(source.glob("*.safetensors")), source / "old_backup.safetensors")
    with pytest.raises(linsparse.Error, match="old_backup"):
        linsparse.Checkpoint(source)


def test_a_folder_that_cannot_be_opened_can_be_verified(vllm, tmp_path):
    (vllm / rank_file(1)).write_bytes(b"")
    with pytest.raises(linsparse.Error, match=rank_file(1)):
        linsparse.Checkpoint(vllm)
    source = linsparse.Checkpoint(tmp_path / "source")
    for report in (linsparse.Checkpoint.open_damaged(vllm).verify(), source.verify(against=vllm)):
        assert [(f.code, f.severity) for f in report.faults] == [("unreadable_file", "damaged")]
        assert json.loads(report.to_json())["passed"] is False


@pytest.mark.parametrize("layout", ["vllm", "mindie"])
def test_replicated_heads_that_differ_make_no_model(tmp_path, layout):
    dense = tmp_path / "dense"
    linsparse.Checkpoint(compressed(make_model("Llama"), tmp_path, layout, 4)).decompress(dense)
    layer = QKV if layout == "vllm" else QKV.replace("qkv_proj", "query_key_value")
    change_tensor(max(dense.rglob("*.safetensors")), f"{layer}.weight", with_value(99))
    with pytest.raises(linsparse.Error, match="the ranks must agree"):
        linsparse.Checkpoint(dense).unsharded()


def test_what_the_runtime_would_compute_otherwise_makes_no_model(tmp_path):
    folder = compressed(make_model(), tmp_path, "mindie")
    edit(folder / "config.json", lambda c: c.update(rope_parameters={"rope_theta": 5e5}))
    with pytest.raises(linsparse.Error, match="rope_theta"):
        linsparse.Checkpoint(folder).unsharded()


def test_an_unknown_familys_bias_is_not_guessed(vllm):
    edit(vllm / "config.json", lambda config: config.update(architectures=["Other"]))
    checkpoint = linsparse.Checkpoint(vllm)
    assert checkpoint.layer(OUTPUT, 0).n == len(checkpoint.dense(OUTPUT, 1)) == 328
    with pytest.raises(linsparse.Error, match="adds its bias"):
        checkpoint.layer(OUTPUT, 1)


def test_wrong_arguments_are_named(vllm, tmp_path):
    checkpoint = linsparse.Checkpoint(vllm)
    whole = checkpoint.unsharded()
    for message, call in {
        "rank: expected 0 to 1": lambda: checkpoint.dense(QKV),
        "rank 2": lambda: checkpoint.layer(QKV, 2),
        'such as model.layers.0.*found "lm_head"': lambda: checkpoint.layer("lm_head", 0),
        "name: expected": lambda: checkpoint.dense(3, 0),
        "path: expected": lambda: linsparse.Checkpoint(3),
        "cannot list": lambda: linsparse.Checkpoint(vllm / "absent"),
        "mystery": lambda: checkpoint.tensor("mystery", 0),
        "qkv_proj": lambda: whole.tensor(f"{QKV}.weight"),
        "share": lambda: whole.layer(OUTPUT, 2),
        "onnx": lambda: checkpoint.compress(tmp_path / "a", "onnx"),
        "tp": lambda: checkpoint.compress(tmp_path / "a", "vllm", 0),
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
    with pytest.raises(linsparse.Error, match="index: is missing"):
        checkpoint.unsharded()

    (vllm / DESCRIPTION).write_text("{")
    with pytest.raises(linsparse.Error, match=DESCRIPTION):
        linsparse.Checkpoint(vllm)


def test_the_manuals_example_runs(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "checkpoints.md").read_text("utf-8")
    (example,) = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    make_model().write(tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert capsys.readouterr().out.endswith("(96, 328)\n")
