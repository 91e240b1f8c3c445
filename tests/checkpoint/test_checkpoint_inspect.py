"""inspect: what a folder is, and a deployer's questions."""

import math
import shutil

import numpy as np
import pytest
from checkpoints import DESCRIPTION, bell, edit, empty_model, load, make_model, rank_file, save
from layouts import as_mindspore, part_file


def kind(report):
    return report["quant_type"], report["layout"], report["tp"], report["runtime"]


def test_each_compressed_layout_is_recognised(run, cli, export, vllm, mindie, tmp_path):
    flags = (
        "--quantization ascend --load-format sharded_state --tensor-parallel-size 2 --dtype float16"
    )
    assert run.inspect(vllm)["flags"] == flags
    assert flags in cli("checkpoint", "inspect", vllm).stdout
    half = run.compress(make_model(quant_type="W16A16S").write(tmp_path / "half"))
    mindspore = as_mindspore(vllm, run.new_folder())
    for folder, expected in {
        vllm: ("W8A8SC", "vllm-ascend", 2, "vllm-ascend"),
        mindie: ("W8A8SC", "mindie", 2, "MindIE"),
        mindspore: ("W8A8SC", "vllm-mindspore", 2, "vllm-mindspore"),
        export: ("W8A8SC", "modelslim", 1, None),
        half: ("W16A16SC", "modelslim", 1, None),
    }.items():
        assert kind(run.inspect(folder)) == expected
        assert run.faults(folder) == []


@pytest.mark.parametrize("quant_type", ["W8A8S", "W8A8", "W16A16S"])
def test_uncompressed_types_are_told_apart(run, tmp_path, quant_type):
    folder = make_model(quant_type=quant_type).write(tmp_path / "model")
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
    assert run.places(tmp_path) == [(index, "b", None)]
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
    rows = [line.split() for line in cli("checkpoint", "inspect", export).stdout.splitlines()]
    assert ["0", "h.2.fc", "256", "500", str(size), f"{size / 1280:.1f}", "%", "1/4"] in rows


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


def test_the_parent_of_a_nested_download_points_inside(cli, original, tmp_path):
    inside = {"TP2/model-tp2": "vllm", "mindie/TP2/model": "mindie"}
    for folder, layout in inside.items():
        shutil.copytree(original(layout), tmp_path / folder)
    (tmp_path / "README.md").write_text("Two checkpoints")
    message = cli.refuses("checkpoint", "inspect", tmp_path)
    assert all(folder in message for folder in inside)
    assert "part0" not in message


def test_memory_on_each_card(run, vllm, mindie):
    """vllm-ascend allocates each compressed weight's dense size; MindIE only what is stored."""

    def size(file, as_dense):
        tensors = load(file)
        total = sum(tensor.nbytes for tensor in tensors.values())
        for name in [name for name in tensors if name.endswith(".info") and as_dense]:
            total += math.prod(tensors[name][2:4]) - tensors[name.replace("info", "weight")].size
        return total

    for folder, sizes in {
        vllm: [size(vllm / rank_file(rank), as_dense=True) for rank in range(2)],
        mindie: [size(mindie / part_file(rank, 2), as_dense=False) for rank in range(2)],
    }.items():
        assert run.inspect(folder)["card_bytes"] == pytest.approx(sizes, abs=1000)


@pytest.mark.parametrize("layout", ["huggingface", "modelslim", "vllm", "mindie"])
def test_the_layers_that_stayed_float(run, cli, original, layout):
    name = "transformer.h.1.mlp.c_proj" if layout == "mindie" else "model.layers.1.mlp.down_proj"
    assert set(run.inspect(original(layout))["float_layers"]) - {"lm_head"} == {name}
    assert name.rpartition(".")[2] in cli("checkpoint", "inspect", original(layout)).stdout


def test_shapes_outside_the_manuals_limits_depend_on_tp(run):
    sizes = {"hidden_size": 384, "intermediate_size": 640, "head_dim": 96}
    source = run.write(make_model(num_hidden_layers=1, **sizes))

    def outside(tp):
        layers = run.inspect(run.to("vllm", source, tp))["outside_limits"]
        return {(layer["name"].rpartition(".")[2], layer["n"], layer["k"]) for layer in layers}

    assert outside(1) == set()
    assert outside(2) == {("o_proj", 384, 192)}
    assert outside(4) == {("o_proj", 384, 96), ("down_proj", 384, 160), ("qkv_proj", 288, 384)}


def test_what_loads_a_w8a8s_folder_as_it_is(run, cli, source):
    report = run.inspect(source)
    assert report["runtime"] == "vllm-ascend"
    assert "--quantization ascend" in report["flags"]
    assert "sharded_state" not in report["flags"]
    assert report["flags"] in cli("checkpoint", "inspect", source).stdout


def test_an_export_for_another_chip(run, cli, source):
    other = run.write(make_model(bfloat16=True))
    assert [run.inspect(folder)["other_chip"] for folder in (source, other)] == [False, True]
    assert "another chip" in cli("checkpoint", "inspect", other).stdout
    assert not run.inspect(run.to("vllm", other))["other_chip"]


def test_the_summary_comes_last_and_does_not_grow_with_the_layers(run, cli):
    sizes = {"hidden_size": 64, "intermediate_size": 64, "head_dim": 16}
    source = run.write(make_model(num_hidden_layers=40, floats="down_proj", **sizes))
    screen = cli("checkpoint", "inspect", source).stdout.splitlines()[-24:]
    for answer in ("W8A8S", "Qwen3ForCausalLM", "down_proj", "--quantization ascend"):
        assert any(answer in line for line in screen)
