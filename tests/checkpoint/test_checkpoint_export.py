"""msModelSlim's own export, and decompressing within a layout."""

import json

import numpy as np
import pytest
from checkpoints import (
    DESCRIPTION,
    assert_same_checkpoint,
    assert_same_tensors,
    bell,
    edit,
    empty_model,
    load,
    make_model,
    read_json,
    save,
    to_bfloat16,
)
from harness import assert_same
from layouts import as_mindspore, vllm_rank
from safetensors import safe_open

LAYER = "model.layers.0.mlp.up_proj"
EXPORT = "quant_model_weight_w8a8sc.safetensors"


@pytest.mark.parametrize(
    "kind",
    [{}, {"bfloat16": True, "norms": "2024"}, {"quant_type": "W16A16S"}, {"family": "Qwen3-VL"}],
)
def test_compress_then_decompress_returns_the_source(run, tmp_path, kind):
    source = make_model(**kind).write(tmp_path / "source")
    export = run.compress(source)
    assert run.faults(export) == []
    assert_same_checkpoint(run.decompress(export), source)


def test_only_the_three_tensors_and_the_type_are_relabelled(source, export):
    expected = read_json(source / DESCRIPTION) | {"model_quant_type": "W8A8SC"}
    for name in [name for name in expected if name.endswith(".deq_scale")]:
        for part in ("weight", "index", "info"):
            expected[name.replace("deq_scale", part)] = "W8A8SC"
    assert read_json(export / DESCRIPTION) == expected
    assert set(load(export / EXPORT)) == set(expected) - {"model_quant_type", "version", "w_bit"}


@pytest.mark.parametrize("version", [None, "0.0.0"])
def test_an_unversioned_description_gets_the_older_name(run, source, version):
    edit(source / DESCRIPTION, lambda d: d.update(version=version) if version else d.pop("version"))
    names = [path.name for path in run.compress(source).glob("*description*")]
    assert names == ["quant_model_description_w8a8sc.json"]


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((200, 300), "i1"),
        ((200, 300), "f2"),
        ((4096 + 100, 4096), "i1"),
        ((4096 + 200, 4096), "i1"),
    ],
)
def test_bands_compress_to_the_bytes_of_the_whole(run, cli, tmp_path, shape, dtype):
    rng = np.random.default_rng(2)
    weight = bell(rng, shape)
    if dtype == "f2":
        weight = np.where(abs(weight) == 3, weight, 0).astype(dtype)
        model = empty_model("W16A16S")
        model.add("layer.weight", weight, "W16A16S")
    else:
        model = empty_model()
        model.add_quantised("layer", weight, rng)
    source = model.write(tmp_path / "source")
    export = run.compress(source)

    np.save(tmp_path / "dense.npy", weight)
    cli("compress", tmp_path / "dense.npy", "-o", tmp_path / "whole")
    tensors = load(next(export.glob("*.safetensors")))
    for part in ("weight", "index"):
        assert_same(tensors[f"layer.{part}"], np.load(tmp_path / "whole" / f"{part}.npy"))
    assert tensors["layer.info"].tolist() == [8, 8, shape[1] * weight.itemsize, shape[0], 1]
    assert_same_checkpoint(run.decompress(export), source)


def test_several_files_unknown_tensors_and_metadata_are_kept(run):
    model = make_model(architectures=["OtherForCausalLM"], model_type="other")
    model.add("empty", np.zeros((0, 3), "f4"))
    model.add("标量", np.array(7, "u1"))
    model.add("cube", np.ones((2, 3, 4), "i4"))
    source = run.write(model, files=3)
    last = max(source.glob("*.safetensors"))
    save(last, load(last), {"format": "pt"})
    dense = run.decompress(run.compress(source)) / "quant_model_weight_w8a8s.safetensors"
    assert_same_tensors(load(dense), model.tensors)
    with safe_open(dense, "numpy") as file:
        assert file.metadata() == {"format": "pt"}


def test_a_label_alone_does_not_make_a_layer_quantised(run):
    model = make_model(norms="module")
    names = ["model.layers.0.input_layernorm.module.weight", "model.layers.1.mlp.down_proj.weight"]
    model.description[names[1]] = "W8A8S"
    tensors = load(run.compress(run.write(model)) / EXPORT)
    for name in names:
        assert_same(tensors[name], model.tensors[name])


@pytest.mark.parametrize("layout", ["vllm-ascend", "mindie", "vllm-mindspore"])
def test_decompress_keeps_layout_and_ranks(run, original, layout):
    folder = original("mindie" if layout == "mindie" else "vllm")
    if layout == "vllm-mindspore":
        folder = as_mindspore(folder, run.new_folder())
    dense = run.decompress(folder)
    report = run.inspect(dense)
    assert (report["quant_type"], report["layout"], report["tp"]) == ("W8A8S", layout, 2)
    assert run.faults(dense) == []
    for path in dense.rglob("*description*"):
        assert not any(word in path.read_text() for word in ("W8A8SC", ".index", ".info"))
    if layout == "vllm-mindspore":
        tensors = load(dense / "rank_1" / "quant_model_weight_w8a8s.safetensors")
        assert_same_tensors(tensors, vllm_rank(make_model(), 1, 2))


def test_float16_layers_without_info_take_n_from_outdim(run, tmp_path):
    source = make_model(quant_type="W16A16S").write(tmp_path / "source")
    export = run.compress(source)
    edit(export / "quant_model_weight_w16a16sc.safetensors", lambda t: t.pop(f"{LAYER}.info"))
    edit(export / DESCRIPTION, lambda d: d.pop(f"{LAYER}.info"))
    assert "n is unknown" in run.refuses("decompress", export)
    edit(export / DESCRIPTION, lambda d: d.update({f"{LAYER}.weight.outdim": 600}))
    assert_same_checkpoint(run.decompress(export), source)


def test_a_bfloat16_sparse_weight_is_refused(run, tmp_path):
    model = make_model(quant_type="W16A16S")
    model.tensors[f"{LAYER}.weight"] = to_bfloat16(model.tensors[f"{LAYER}.weight"])
    message = run.refuses("compress", model.write(tmp_path / "source"))
    assert f"{LAYER}.weight: expected float16 for W16A16S, found bfloat16" in message


def test_the_wrong_kind_of_source_or_target_is_named(run, source):
    assert "W8A8S" in run.refuses("decompress", source)
    assert "tp: needs the layout" in run.refuses("compress", source, "--tp", 2)
    assert "mindie" in run.refuses("compress", source, "--layout", "onnx")
    assert "W8A8" in run.refuses("compress", run.write(make_model(quant_type="W8A8")))
    assert "W16A16SC" in run.refuses_model(make_model(quant_type="W16A16S"), "vllm")


def test_layers_of_another_operator_pass_through_the_export_unchanged(run, cli):
    model = make_model()
    model.remove(*[f"{LAYER}.{part}" for part in ("deq_scale", "quant_bias", "input_scale")])
    model.description[f"{LAYER}.weight"] = "W8A8_DYNAMIC"
    source = run.write(model)
    export = run.compress(source)
    assert "not checked" in run.said
    assert "W8A8_DYNAMIC" in cli.refuses("checkpoint", "verify", export)
    assert_same_checkpoint(run.decompress(export), source)


def test_conversions_report_as_json(run, cli, source, tmp_path):
    edit(source / "config.json", lambda config: config.update(dtype="bfloat16"))
    (source / "a.pth").touch()
    arguments = source, "-o", tmp_path / "out", "--layout", "vllm", "--json"
    report = json.loads(cli("checkpoint", "compress", *arguments).stdout)
    assert (report["target"], report["layers"]) == (str(tmp_path / "out"), 7)
    assert report["left_out"] == ["a.pth"]
    assert {note["code"] for note in report["notes"]} == {"config_changed", "outside_limits"}
    arguments = tmp_path / "out", "-o", tmp_path / "dense", "--json"
    assert json.loads(cli("checkpoint", "decompress", *arguments).stdout)["dropped"] == []


def test_more_tensors_than_one_header_can_hold_are_read_back(run):
    """Tensors of rank 32 reach the limit on JSON values six times sooner than layers do."""
    rng = np.random.default_rng(1)
    model = empty_model()
    model.add_quantised("layer", bell(rng, (32, 64)), rng)
    model.tensors |= dict.fromkeys(map(str, range(54_000)), np.ones([1] * 32, "u1"))
    export = run.compress(run.write(model, files=2))
    assert len(list(export.glob("*.safetensors"))) == 2
    assert run.faults(export) == []
