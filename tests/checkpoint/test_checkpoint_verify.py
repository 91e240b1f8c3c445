"""verify on damaged files, blocks and descriptions; for values, see test_checkpoint_damage."""

import shutil

import numpy as np
import pytest
from checkpoints import (
    DESCRIPTION,
    change_tensor,
    damage_block,
    edit,
    load,
    make_model,
    rank_file,
    save,
)
from layouts import as_mindspore, part_file

LAYER = "model.layers.0.mlp.gate_up_proj"
RANK = rank_file(1)


def test_every_fault_is_listed(run, cli, source):
    folder = run.to("vllm", source, 4)
    other = "model.layers.1.self_attn.o_proj"

    def damage(tensors):
        for layer, block in ((LAYER, 1), (LAYER, 4), (other, 2)):
            damage_block(tensors, layer, block)
        tensors[f"{LAYER}.index"][5 * 8 + 2] = 1
        del tensors[f"{other}.input_scale"]

    edit(folder / RANK, damage)
    (folder / rank_file(2)).write_bytes((folder / rank_file(2)).read_bytes()[:-1])
    (folder / rank_file(3)).unlink()
    assert run.places(folder) == [
        (rank_file(2), None, None),
        (rank_file(3), None, None),
        (RANK, f"{other}.input_scale", None),
        *[(RANK, f"{LAYER}.weight", block) for block in (1, 4, 5)],
        (RANK, f"{other}.weight", 2),
    ]
    lines = cli("checkpoint", "verify", folder, status=1).stdout.splitlines()
    assert lines[4].startswith(f"{RANK}: {LAYER}.weight: ")
    assert "block 4" in lines[4]
    assert lines[-1].startswith("FAILED with 7 faults")
    assert run.inspect(folder, status=2)["tp"] == 4


TENSOR_FAULTS = [
    ("info", lambda t: None, "vllm-ascend requires it"),
    ("info", lambda t: t.astype("i4"), "expected int64 [5]"),
    ("info", lambda t: t * [1, 2, 1, 1, 1], "expected [8, 8, k, n, 1]"),
    ("info", lambda t: t * [1, 1, 2, 1, 1], "does not fit"),
    ("info", lambda t: t * [1, 1, 1 << 50, 1 << 50, 1], "expected [8, 8, k, n, 1]"),
    ("index", lambda t: None, "is missing"),
    ("index", lambda t: t.view("i8"), "found int64"),
    ("weight", lambda t: None, "is missing"),
    ("weight", lambda t: t[:0], "found int8 [0]"),
    ("weight", lambda t: np.resize(t, 600 * 328 + 1), "more than the k * n"),
    ("quant_bias", lambda t: t[1:], "expected int32 [600]"),
    ("deq_scale", lambda t: t[None], "found int64 [1, 600]"),
    ("deq_scale", lambda t: t.astype("u4").view("f4"), "expected int64 [600]"),
    ("deq_scale", lambda t: t * 0, "by value"),
    ("deq_scale", lambda t: t | 0x7FC00000, "NaN"),
    ("deq_scale", lambda t: -t, "reserved"),
    ("input_scale", lambda t: t * 0, "other than 0"),
    ("input_offset", lambda t: t.astype("f2"), "expected int8 [1]"),
]


@pytest.mark.parametrize(("part", "change", "message"), TENSOR_FAULTS)
def test_a_faulty_tensor_is_named(run, vllm, part, change, message):
    name = f"{LAYER}.{part}"
    change_tensor(vllm / RANK, name, change)
    first = run.faults(vllm)[0]
    assert (first["file"], first["tensor"]) == (RANK, name)
    assert message in first["message"]


def test_an_offset_must_fit_int8(run, source):
    name = "model.layers.0.mlp.up_proj.input_offset"
    edit(next(source.glob("*.safetensors")), lambda t: t[name].fill(0.5))
    assert [fault["tensor"] for fault in run.faults(source)] == [name]


def test_damage_to_a_repeated_head_is_blamed_on_its_own_rank(run, source):
    folder = run.to("vllm", source, 4)
    layer = "model.layers.0.self_attn.qkv_proj"
    edit(folder / RANK, lambda t: damage_block(t, layer, 0))
    assert run.places(folder) == [(RANK, f"{layer}.weight", 0)]


def test_an_export_must_label_its_indexes(run, export):
    key = "model.layers.0.mlp.up_proj.index"
    edit(export / DESCRIPTION, lambda d: d.pop(key))
    assert run.places(export) == [(DESCRIPTION, key, None)]


def test_a_weight_of_another_type_is_not_passed_over(run, source):
    name = "model.layers.0.mlp.up_proj.weight"
    edit(next(source.glob("*.safetensors")), lambda t: t.update({name: t[name].view("u1")}))
    assert f"{name}: expected int8 [n, k]" in run.refuses("compress", source)


def test_a_tail_of_unused_bytes_is_no_fault(run, vllm):
    name = f"{LAYER}.weight"
    edit(vllm / RANK, lambda t: t.update({name: np.resize(t[name], 600 * 328)}))
    assert run.faults(vllm) == []


@pytest.mark.parametrize(
    ("file", "entries", "message"),
    [
        (DESCRIPTION, {"model_quant_type": "W8A8S"}, "but its tensors are W8A8SC"),
        (DESCRIPTION, {"model.layers.0.mlp.up_proj.weight": "W8A8S"}, "expected the label W8A8SC"),
        (DESCRIPTION, {"model.layers.0.mlp.up_proj.weight": None}, "found no label"),
        (DESCRIPTION, {"model.layers.1.mlp.down_proj.weight": "W8A8SC"}, "found float16"),
        (DESCRIPTION, {"model.layers.1.mlp.down_proj.weight": None}, "has no label"),
        (DESCRIPTION, {"model.layers.2.mlp.up_proj.weight": "W8A8SC"}, "lists it"),
        ("config.json", {"quantization_config": {}}, "quantization_config"),
        ("config.json", {"vocab_size": 200}, "expected float16 [128, 328]"),
        ("config.json", {"num_hidden_layers": 3}, "is missing"),
        ("config.json", {"hidden_size": -1}, "hidden_size"),
    ],
)
def test_faults_of_the_json_files(run, vllm, file, entries, message):
    edit(vllm / file, lambda contents: contents.update(entries))
    assert message in run.faults(vllm)[0]["message"]


@pytest.mark.parametrize("file", [DESCRIPTION, "config.json"])
@pytest.mark.parametrize("contents", [None, b"", b"[]", b'{"a": 1, "a": 2}', "{}".encode("utf-16")])
def test_an_unreadable_json_file_is_one_fault(run, vllm, file, contents):
    (vllm / file).unlink() if contents is None else (vllm / file).write_bytes(contents)
    assert run.places(vllm) == [(file, None, None)]


@pytest.mark.parametrize(
    "stray", [rank_file(2), "model.safetensors", "model-rank-1-part-1.safetensors"]
)
def test_stray_weights_are_faults(run, vllm, stray):
    shutil.copy(vllm / RANK, vllm / stray)
    assert {fault["file"] for fault in run.faults(vllm)} == {stray}


def test_without_info_shapes_come_from_scales_blocks_and_config(run, vllm):
    folder = as_mindspore(vllm, run.new_folder())
    assert run.inspect(folder)["layers"] == run.inspect(vllm)["layers"]

    file = "rank_0/quant_model_weight_w8a8sc.safetensors"
    edit(folder / file, lambda t: damage_block(t, LAYER, 3))
    assert run.places(folder) == [(file, f"{LAYER}.weight", 3)]

    (folder / "config.json").unlink()
    messages = [f["message"] for f in run.faults(folder) if f["tensor"] == f"{LAYER}.weight"]
    assert "k is ambiguous" in messages[0]
    assert "321 to 352" in messages[0]
    assert "block 3" in messages[-1]
    assert {(layer["n"] > 0, layer["k"]) for layer in run.inspect(folder)["layers"]} == {
        (True, None)
    }
    assert "k is ambiguous" in run.refuses("decompress", folder)


def test_a_rank_may_come_in_several_parts(run, vllm, original):
    tensors = list(load(vllm / RANK).items())
    save(vllm / RANK, dict(tensors[::2]))
    save(vllm / "model-rank-1-part-1.safetensors", dict(tensors[1::2]))
    assert run.faults(vllm, against=original("huggingface")) == []


def test_pipeline_parallel_files_are_named_in_one_line(cli, vllm):
    for rank in range(2):
        (vllm / rank_file(rank)).rename(vllm / f"model-pp-0-tp-{rank}-part-0.safetensors")
    for command in ("inspect", "verify"):
        (line,) = cli.refuses("checkpoint", command, vllm).splitlines()
        assert "pipeline" in line


def test_a_rank_under_a_name_that_no_runtime_looks_for_is_missing(run, vllm):
    (vllm / RANK).rename(vllm / "model-rank-01-part-0.safetensors")
    assert run.codes(vllm) == {"missing_file", "stray_file"}


def test_a_tokenizer_that_is_a_broken_link(run, vllm):
    (vllm / "tokenizer.json").unlink()
    (vllm / "tokenizer.json").symlink_to("gone")
    assert run.places(vllm) == [("tokenizer.json", None, None)]


def test_a_foreign_type_that_the_labels_refute_beside_an_unreadable_file(run, source):
    edit(source / DESCRIPTION, lambda labels: labels.update(model_quant_type="W8A8_DYNAMIC"))
    next(source.glob("*.safetensors")).write_bytes(b"")
    assert run.inspect(source, status=2)["quant_type"] == "unknown"


@pytest.mark.parametrize(
    ("name", "tensor", "message"),
    [
        ("model.norm.bias", np.zeros(328, "f2"), 'no key of the description has "norm.bias"'),
        (f"{LAYER}.bias", np.zeros(600, "f2"), "has no such bias"),
        ("model.layers.1.self_attn.attn._k_scale", None, "is missing"),
    ],
)
def test_a_name_that_fails_vllms_load(run, vllm, name, tensor, message):
    for file in vllm.glob("*.safetensors"):
        edit(file, lambda t: t.pop(name) if tensor is None else t.update({name: tensor}))
    first = run.faults(vllm)[0]
    assert (first["severity"], first["tensor"]) == ("unloadable", name)
    assert message in first["message"]
    assert run.faults(run.to("vllm", vllm, 2)) == []


def test_an_optional_tensor_that_only_one_rank_has(run, mindie):
    name = "transformer.h.0.ln_1.bias"
    change_tensor(mindie / part_file(1, 2), name, lambda tensor: None)
    edit(mindie / "part1-of-2" / DESCRIPTION, lambda labels: labels.pop(name))
    assert run.places(mindie) == [(part_file(1, 2), name, None)]


def test_misnamed_and_second_descriptions(run, vllm):
    older = (vllm / DESCRIPTION).rename(vllm / "quant_model_description_w8a8sc.json")
    assert run.codes(vllm) == {"runtime_file"}
    shutil.copy(older, vllm / "quant_model_description_w8a8s.json")
    assert "stray_file" in run.codes(vllm)


def test_ranks_of_another_tp_or_without_files(run, cli, mindie):
    shutil.copytree(mindie / "part0-of-2", mindie / "part0-of-4")
    (mindie / part_file(1, 2)).unlink()
    assert run.places(mindie) == [("part0-of-4", None, None), ("part1-of-2", None, None)]
    (mindie / "part0-of-5000").mkdir()
    assert "at most 1024 ranks" in cli.refuses("checkpoint", "verify", mindie)


def test_weight_maps_and_unrelated_weights(run, source, vllm):
    for folder in (source, vllm):
        save(folder / "rotation.safetensors", {"matrix": np.ones((2, 2), "f2")})
        assert run.verify(folder)["skipped"] == ["rotation.safetensors: it is no part of the model"]
    index = source / "model.safetensors.index.json"
    index.write_text('{"weight_map": {"model.norm.weight": "model.safetensors"}}')
    assert run.notes(source)["stale_index"] == {index.name}
    index.write_text('{"weight_map": {"gone": "quant_model_weight_w8a8s.safetensors"}}')
    assert run.codes(source) == {"missing_tensor"}


@pytest.mark.parametrize(
    ("part", "rows", "code"),
    [("weight", np.s_[300:340], "zero_weights"), ("quant_bias", np.s_[560:], "wrong_quant_bias")],
)
def test_a_few_zeros_that_quant_bias_contradicts(run, source, part, rows, code):
    name = f"model.layers.0.mlp.up_proj.{part}"
    edit(next(source.glob("*.safetensors")), lambda tensors: tensors[name][rows].fill(0))
    assert [(fault["code"], fault["tensor"]) for fault in run.faults(source)] == [(code, name)]


def test_a_tied_model_without_either_table(run):
    model = make_model(tie_word_embeddings=True)
    model.remove("model.embed_tokens.weight")
    assert [fault["tensor"] for fault in run.faults(run.write(model))] == [
        "model.embed_tokens.weight"
    ]


def test_checkpoints_that_cannot_be_matched_up(run, cli, source, vllm):
    edit(vllm / "config.json", lambda config: config.update(architectures=["Other"]))
    assert "only within one layout" in cli.refuses(
        "checkpoint", "verify", source, "--against", vllm
    )
    (vllm / "config.json").write_text("{")
    report = run.verify(source, vllm)
    assert [fault["file"] for fault in report["faults"]] == [f"{vllm}/config.json"]
    assert report["compared"] == 0
