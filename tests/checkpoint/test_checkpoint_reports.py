"""inspect and verify."""

import shutil

import numpy as np
import pytest
from checkpoints import (
    DESCRIPTION,
    bell,
    edit,
    empty_model,
    load,
    make_model,
    rank_file,
    relay,
    save,
)

LAYER = "model.layers.0.mlp.gate_up_proj"
RANK = rank_file(1)


def kind(report):
    return report["quant_type"], report["layout"], report["tp"], report["runtime"]


def places(faults):
    return [(fault["file"], fault["tensor"], fault["block"]) for fault in faults]


def damage_block(tensors, layer, block):
    offset = int(tensors[f"{layer}.index"].view("<u4")[2 * block + 1]) * 128
    tensors[f"{layer}.weight"][offset + 4] ^= 1  # The first stream's checksum.


def test_each_compressed_layout_is_recognised(run, cli, export, vllm, tmp_path):
    flags = (
        "--quantization ascend --load-format sharded_state --tensor-parallel-size 2 --dtype float16"
    )
    assert run.inspect(vllm)["flags"] == flags
    assert flags in cli("checkpoint", "inspect", vllm).stdout
    half = run.compress(make_model(quant_type="W16A16S").write(tmp_path / "half"))
    mindspore = relay(vllm, tmp_path / "mindspore", "vllm-mindspore", keep_info=False)
    for folder, expected in {
        vllm: ("W8A8SC", "vllm-ascend", 2, "vllm-ascend"),
        relay(vllm, tmp_path / "mindie", "mindie"): ("W8A8SC", "mindie", 2, "MindIE"),
        mindspore: ("W8A8SC", "vllm-mindspore", 2, "vllm-mindspore"),
        export: ("W8A8SC", "modelslim", 1, None),
        half: ("W16A16SC", "modelslim", 1, None),
    }.items():
        assert kind(run.inspect(folder)) == expected
        assert run.faults(folder) == []


@pytest.mark.parametrize("quant_type", ["W8A8S", "W8A8", "W8A16", "W16A16S"])
def test_uncompressed_types_are_told_apart(run, tmp_path, quant_type):
    model = make_model(quant_type=quant_type)
    model.description = {k: quant_type if v == "W8A8S" else v for k, v in model.description.items()}
    folder = model.write(tmp_path / "model")
    assert kind(run.inspect(folder))[:3] == (quant_type, "huggingface", 1)
    edit(folder / DESCRIPTION, lambda d: d.pop("model_quant_type"))
    assert run.inspect(folder)["quant_type"] == quant_type
    assert run.faults(folder) == []


def test_a_float_model_and_its_missing_file(run, tmp_path):
    save(
        tmp_path / "a.safetensors", {"a.weight": np.ones((2, 2), "f2"), "a.index": np.ones(8, "i8")}
    )
    assert kind(run.inspect(tmp_path)) == ("FLOAT", "huggingface", 1, None)
    assert run.faults(tmp_path) == []
    index = "model.safetensors.index.json"
    (tmp_path / index).write_text('{"weight_map": {"a.weight": "a.safetensors", "b": "../b"}}')
    assert places(run.faults(tmp_path)) == [(index, "b", None)]
    (tmp_path / "config.json").write_text('{"quantization_config": {"quant_method": "gptq"}}')
    assert run.inspect(tmp_path)["quant_type"] == "gptq"


def test_layers_are_measured_and_in_natural_order(run, cli, tmp_path):
    rng = np.random.default_rng(4)
    model = empty_model()
    for number in (10, 2):
        weight = bell(rng, (256, 500))
        weight[:128, :256] = rng.integers(-128, 128, (128, 256))
        model.add_quantised(f"h.{number}.fc", weight, rng)
    export = run.compress(model.write(tmp_path / "source"))
    size = len(load(next(export.glob("*.safetensors")))["h.2.fc.weight"])
    first, second = run.inspect(export)["layers"]
    assert second["name"] == "h.10.fc"
    assert first == {
        **{"name": "h.2.fc", "rank": 0, "dtype": "int8", "n": 256, "k": 500},
        **{"compressed": True, "stored_bytes": size, "blocks": 4, "raw_blocks": 1},
    }
    row = cli("checkpoint", "inspect", export).stdout.splitlines()[1].split()
    assert row == ["0", "h.2.fc", "256", "500", str(size), f"{size / 1280:.1f}", "%", "1/4"]


@pytest.mark.parametrize(
    ("file", "hint"),
    [
        ("notes.txt", "found none"),
        ("pytorch_model.bin", "pickled"),
        ("snapshots/0123/config.json", "snapshots/"),
        ("weight/a.weight.dat", "older export"),
    ],
)
def test_a_folder_without_a_checkpoint(cli, tmp_path, file, hint):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).touch()
    assert hint in cli.refuses("checkpoint", "inspect", tmp_path)
    assert "cannot list" in cli.refuses("checkpoint", "verify", tmp_path / file)


def test_every_fault_is_listed(run, cli, source):
    folder = run.for_vllm(source, 4)
    other = "model.layers.1.self_attn.o_proj"

    def damage(tensors):
        for layer, block in ((LAYER, 1), (LAYER, 4), (other, 2)):
            damage_block(tensors, layer, block)
        tensors[f"{LAYER}.index"][5 * 8 + 2] = 1
        del tensors[f"{other}.input_scale"]

    edit(folder / RANK, damage)
    (folder / rank_file(2)).write_bytes((folder / rank_file(2)).read_bytes()[:-1])
    (folder / rank_file(3)).unlink()
    assert places(run.faults(folder)) == [
        (rank_file(2), None, None),
        (rank_file(3), None, None),
        (RANK, f"{other}.input_scale", None),
        *[(RANK, f"{LAYER}.weight", block) for block in (1, 4, 5)],
        (RANK, f"{other}.weight", 2),
    ]
    lines = cli("checkpoint", "verify", folder, status=1).stdout.splitlines()
    assert lines[4].startswith(f"{RANK}: {LAYER}.weight: ")
    assert "block 4" in lines[4]
    assert lines[7].startswith("FAILED with 7 faults")
    assert kind(run.inspect(folder, status=2))[:3] == ("W8A8SC", "vllm-ascend", 4)


TENSOR_FAULTS = [
    ("info", lambda t: None, "vllm-ascend requires it"),
    ("info", lambda t: t.astype("i4"), "expected int64 [5]"),
    ("info", lambda t: t * [1, 2, 1, 1, 1], "expected [8, 8, k, n, 1]"),
    ("info", lambda t: t * [1, 1, 2, 1, 1], "does not fit"),
    ("info", lambda t: t * [1, 1, 1 << 50, 1 << 50, 1], "does not fit"),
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
    tensors = load(vllm / RANK)
    if (changed := change(tensors.pop(name))) is not None:
        tensors[name] = changed
    save(vllm / RANK, tensors)
    first = run.faults(vllm)[0]
    assert (first["file"], first["tensor"]) == (RANK, name)
    assert message in first["message"]


def test_an_offset_must_fit_int8(run, source):
    name = "model.layers.0.mlp.up_proj.input_offset"
    edit(next(source.glob("*.safetensors")), lambda t: t[name].fill(0.5))
    assert [fault["tensor"] for fault in run.faults(source)] == [name]


def test_damage_to_a_repeated_head_is_blamed_on_its_own_rank(run, source):
    folder = run.for_vllm(source, 4)
    layer = "model.layers.0.self_attn.qkv_proj"
    edit(folder / RANK, lambda t: damage_block(t, layer, 0))
    assert places(run.faults(folder)) == [(RANK, f"{layer}.weight", 0)]


def test_an_export_must_label_its_indexes(run, export):
    key = "model.layers.0.mlp.up_proj.index"
    edit(export / DESCRIPTION, lambda d: d.pop(key))
    assert places(run.faults(export)) == [(DESCRIPTION, key, None)]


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
    assert places(run.faults(vllm)) == [(file, None, None)]


@pytest.mark.parametrize(
    ("layout", "last"), [("mindie", "part1-of-2"), ("vllm-mindspore", "rank_1")]
)
def test_missing_and_unequal_ranks(run, vllm, tmp_path, layout, last):
    folder = relay(vllm, tmp_path / "model", layout)
    (folder / "config.json").unlink()
    file = f"{last}/quant_model_weight_w8a8sc.safetensors"

    def damage(tensors):
        tensors["lm_head.weight"] = tensors["lm_head.weight"][1:]
        tensors["model.norm.weight"][0] += 1

    edit(folder / file, damage)
    expected = [(file, "lm_head.weight", None), (file, "model.norm.weight", None)]
    assert places(run.faults(folder)) == expected
    shutil.rmtree(folder / last)
    assert places(run.faults(folder)) == [(last, None, None)]
    assert run.inspect(folder)["tp"] == 2


def test_mindie_must_not_add_a_bias_twice(run, vllm, tmp_path):
    folder = relay(vllm, tmp_path / "model", "mindie")
    name = "model.layers.0.mlp.down_proj.quant_bias"
    edit(next(folder.glob("part1*/*.safetensors")), lambda t: t[name].fill(1))
    assert [fault["tensor"] for fault in run.faults(folder)] == [name]


@pytest.mark.parametrize(
    "stray", [rank_file(2), "model.safetensors", "model-rank-1-part-1.safetensors"]
)
def test_stray_weights_are_faults(run, vllm, stray):
    shutil.copy(vllm / RANK, vllm / stray)
    assert {fault["file"] for fault in run.faults(vllm)} == {stray}


def test_without_info_shapes_come_from_scales_blocks_and_config(run, vllm, tmp_path):
    folder = relay(vllm, tmp_path / "model", "vllm-mindspore", keep_info=False)
    assert run.inspect(folder)["layers"] == run.inspect(vllm)["layers"]

    file = "rank_0/quant_model_weight_w8a8sc.safetensors"
    edit(folder / file, lambda t: damage_block(t, LAYER, 3))
    assert places(run.faults(folder)) == [(file, f"{LAYER}.weight", 3)]

    (folder / "config.json").unlink()
    messages = [f["message"] for f in run.faults(folder) if f["tensor"] == f"{LAYER}.weight"]
    assert "k is ambiguous" in messages[0]
    assert "321 to 352" in messages[0]
    assert "block 3" in messages[-1]
    assert {(layer["n"] > 0, layer["k"]) for layer in run.inspect(folder)["layers"]} == {
        (True, None)
    }
    assert "k is ambiguous" in run.refuses("decompress", folder)
