"""Ruined models in every layout: verify names the cause, and no conversion accepts them."""

import json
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
    read_json,
    save,
    scale_bits,
    to_bfloat16,
    with_value,
)
from harness import safetensors_bytes

SHARDED = ["vllm", "mindie"]
COMPRESSED = ["modelslim", *SHARDED]
LAYOUTS = ["huggingface", *COMPRESSED]
# Each part's name in MindIE's layout, and in the others.
NAMES = {
    "rows": ("transformer.h.0.mlp.w2_w1", "model.layers.0.mlp.up_proj"),
    "columns": ("transformer.h.0.attn.c_proj", "model.layers.0.self_attn.o_proj"),
    "float": ("transformer.h.1.mlp.c_proj", "model.layers.1.mlp.down_proj"),
    "norm": ("transformer.h.1.ln_1", "model.layers.1.input_layernorm"),
    "head": ("lm_head", "lm_head"),
}


class Victim:
    def __init__(self, run, folder, layout):
        self.run, self.folder, self.layout = run, folder, layout
        self.files = sorted(folder.rglob("*.safetensors"))

    def name(self, key):
        role, dot, part = key.partition(".")
        layer = NAMES[role][self.layout != "mindie"]
        return (layer.replace("up_", "gate_up_") if self.layout == "vllm" else layer) + dot + part

    def change(self, key, change):
        """On every rank, so that comparing ranks cannot reveal it."""
        for file in self.files:
            change_tensor(file, self.name(key), change)

    def assert_refused(self, *words):
        texts = [self.run.fault_text(self.folder)]
        for target in COMPRESSED:
            if (self.layout, target) != ("modelslim", "modelslim"):
                texts.append(self.run.refuses("compress", self.folder, "--layout", target))
        if self.layout in COMPRESSED:
            texts.append(self.run.refuses("decompress", self.folder))
            texts.append(self.run.refuses("decompress", self.folder, "--layout", "huggingface"))
        for text in texts:
            assert all(word in text for word in words), text


@pytest.fixture
def victim(run, copy_of, layout):
    return Victim(run, copy_of(layout), layout)


VALUES = [
    ("norm.weight", with_value(np.nan), "NaN"),
    ("float.weight", with_value(-np.inf), "inf"),
    ("float.weight", np.zeros_like, "zero"),
    ("head.weight", np.zeros_like, "zero"),
    ("norm.weight", np.zeros_like, "zero"),
    ("columns.deq_scale", with_value(3), "deq_scale"),
    ("columns.deq_scale", with_value(0x007F_E000), "subnormal"),
    ("columns.deq_scale", with_value(0x7F80_0000), "inf"),
    ("columns.deq_scale", with_value(0), "0"),
    ("rows.deq_scale", lambda words: words | 1 << 46, "bits"),
    ("rows.deq_scale", lambda words: np.full(len(words), 1e-3).view("i8"), "bits"),
    ("columns.input_scale", with_value(np.nan), "NaN"),
    ("columns.input_scale", with_value(1e-6), "input_scale"),
    ("columns.input_scale", np.negative, "input_scale"),
    ("columns.quant_bias", np.zeros_like, "input_offset"),
    ("rows.quant_bias", np.zeros_like, "input_offset"),
    ("float.weight", lambda weight: weight[:, :-8], "expected"),
    ("norm.weight", lambda weight: weight[1:], "expected"),
    ("norm.weight", lambda weight: None, "missing"),
    ("columns.quant_bias", lambda bias: None, "missing"),
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("key", "change", "word"), VALUES, ids=[value[0] for value in VALUES])
def test_a_ruined_tensor(victim, key, change, word):
    victim.change(key, change)
    victim.assert_refused(victim.name(key), word)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_quantised_matrix_of_zeros(victim, cli, tmp_path):
    layer = victim.name("rows")
    tensors = load(victim.files[-1])
    if f"{layer}.info" in tensors:
        np.save(tmp_path / "zeros.npy", np.zeros(tensors[f"{layer}.info"][[3, 2]], "i1"))
        cli("compress", tmp_path / "zeros.npy", "-o", tmp_path / "zeros")
        for part in ("weight", "index"):
            tensors[f"{layer}.{part}"] = np.load(tmp_path / "zeros" / f"{part}.npy")
    else:
        tensors[f"{layer}.weight"] *= 0
    save(victim.files[-1], tensors)
    victim.assert_refused(f"{layer}.weight", "zero")


@pytest.mark.parametrize("layout", ["huggingface"])
@pytest.mark.parametrize(
    ("key", "change", "word"),
    [
        ("head.weight", lambda t: to_bfloat16(with_value(np.nan)(t)), "NaN"),
        ("head.weight", lambda t: with_value(np.inf)(t.astype("f4")), "inf"),
        ("rows.deq_scale", lambda t: np.full(len(t), 1e-40, "f4"), "subnormal"),
        ("rows.input_offset", with_value(np.nan), "input_offset"),
        ("columns.input_offset", lambda t: t + 20, "quant_bias"),
    ],
)
def test_other_types_of_a_source(victim, key, change, word):
    victim.change(key, change)
    victim.assert_refused(victim.name(key).rpartition(".")[0], word)


@pytest.mark.parametrize("layout", ["huggingface"])
@pytest.mark.parametrize("zeros", [slice(10_000, None), slice(30_000, 90_000)])
def test_a_download_that_left_a_hole(victim, zeros):
    victim.change("rows.weight", with_value(0, zeros))
    victim.assert_refused(victim.name("rows.weight"), "zeros")


@pytest.mark.parametrize("layout", ["huggingface", "modelslim"])
def test_a_weight_offset(victim):
    name = victim.name("rows.weight_offset")
    edit(victim.files[0], lambda t: t.update({name: with_value(5)(np.zeros((600, 1), "f2"))}))
    edit(victim.folder / DESCRIPTION, lambda labels: labels.update({name: "W8A8S"}))
    victim.assert_refused(name)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("key", "value", "word"),
    [
        ("num_hidden_layers", 3, ".2"),
        ("num_hidden_layers", 1, ".1"),
        ("intermediate_size", 640, "expected"),
        ("vocab_size", 200, "expected"),
        ("hidden_size", 320, "expected"),
    ],
)
def test_a_config_that_contradicts_the_files(victim, key, value, word):
    edit(victim.folder / "config.json", lambda config: config.update({key: value}))
    victim.assert_refused(word)


@pytest.mark.parametrize("layout", COMPRESSED)
def test_an_info_that_would_cut_columns(victim):
    victim.change("columns.info", lambda info: info - [0, 0, 16, 0, 0])
    victim.assert_refused(victim.name("columns"))


@pytest.mark.parametrize("layout", COMPRESSED)
def test_a_corrupt_block_in_the_last_rank(victim):
    edit(victim.files[-1], lambda tensors: damage_block(tensors, victim.name("rows"), 1))
    victim.assert_refused(victim.files[-1].name, victim.name("rows.weight"), "block 1")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_that_was_cut_short(victim):
    victim.files[-1].write_bytes(victim.files[-1].read_bytes()[:-1])
    victim.assert_refused(victim.files[-1].name)


@pytest.mark.parametrize("layout", ["huggingface", "modelslim", "mindie"])
def test_a_stale_backup(victim):
    shutil.copy(victim.files[-1], victim.files[-1].with_name("old_backup.safetensors"))
    victim.assert_refused("old_backup.safetensors")


@pytest.mark.parametrize("layout", SHARDED)
def test_identical_ranks(victim):
    shutil.copy(*victim.files)
    victim.assert_refused(str(victim.files[1].relative_to(victim.folder)))


@pytest.mark.parametrize("layout", SHARDED)
@pytest.mark.parametrize("rank", [0, 1])
def test_a_missing_rank(victim, layout, rank):
    victim.files[rank].unlink() if layout == "vllm" else shutil.rmtree(victim.files[rank].parent)
    victim.assert_refused(f"rank {rank}", "missing")


@pytest.mark.parametrize("layout", SHARDED)
@pytest.mark.parametrize("key", ["norm.weight", "columns.deq_scale", "rows.input_scale"])
def test_ranks_that_disagree(victim, key):
    change_tensor(victim.files[1], victim.name(key), lambda tensor: tensor + 1)
    victim.assert_refused(victim.name(key), "differs")


@pytest.mark.parametrize("layout", SHARDED)
@pytest.mark.parametrize("part", ["weight", "deq_scale"])
def test_a_repeated_head_that_differs(run, divisible, layout, part):
    dense = Victim(run, run.decompress(run.to(layout, divisible, 4)), layout)
    layer = "transformer.h.0.attn.c_attn" if layout == "mindie" else "layers.0.self_attn.qkv_proj"
    (name,) = [name for name in load(dense.files[3]) if name.endswith(f"{layer}.{part}")]
    change_tensor(dense.files[3], name, lambda t: with_value(t.flat[-1] + 1)(t))
    assert f"{name}: differs" in run.fault_text(dense.folder)
    assert f"{name}: differs" in run.refuses("compress", dense.folder, "--tp", 1)


@pytest.mark.parametrize("keeps_labels", [True, False])
def test_a_lost_shard_of_optional_tensors(run, keeps_labels):
    """Only the index shows that the norms had biases."""
    model = make_model("Qwen2", norms="biased")
    folder = run.write(model, files=2)
    index = next(folder.glob("*.index.json"))
    lost = {name: "lost.safetensors" for name in model.tensors if name.endswith("norm.bias")}
    index.write_text(json.dumps({"weight_map": read_json(index)["weight_map"] | lost}))
    for file in [*folder.glob("*.safetensors"), *[folder / DESCRIPTION] * (not keeps_labels)]:
        edit(file, lambda entries: [entries.pop(name, None) for name in lost])
    Victim(run, folder, "huggingface").assert_refused("lost.safetensors")


@pytest.mark.parametrize("layout", ["modelslim", *SHARDED])
def test_nan_and_infinity_in_a_config_survive(run, layout):
    values = {"time_step_limit": [0.0, float("inf")], "floor": -float("inf"), "eps": float("nan")}
    folder = run.to(layout, run.write(make_model(**values)))
    assert run.faults(folder) == []
    config = read_json(folder / "config.json")
    assert json.dumps({key: config[key] for key in values}) == json.dumps(values)


@pytest.mark.parametrize(
    ("dtype", "size"),
    [("F4", 4), ("F6_E2M3", 6), ("F6_E3M2", 6), ("F8_E4M3FNUZ", 8), ("F8_E5M2FNUZ", 8)],
)
def test_safetensors_newer_types_are_no_fault(run, tmp_path, dtype, size):
    header = {"a.weight": {"dtype": dtype, "shape": [2, 4], "data_offsets": [0, size]}}
    (tmp_path / "model.safetensors").write_bytes(safetensors_bytes(json.dumps(header), b"1" * size))
    assert run.faults(tmp_path) == []


def test_an_unknown_family_is_checked_as_far_as_it_can_be(run, cli):
    model = make_model("Qwen3-VL")
    model.config |= {"architectures": ["OtherForCausalLM"], "model_type": "other"}
    export = run.compress(run.write(model))
    report = run.verify(export)
    assert report["faults"] == []
    assert any("OtherForCausalLM" in line for line in report["skipped"])
    assert "OtherForCausalLM" in cli("checkpoint", "verify", export).stdout

    name = "model.language_model.layers.0.mlp.up_proj.quant_bias"
    change_tensor(next(export.glob("*.safetensors")), name, np.zeros_like)
    assert [fault["tensor"] for fault in run.faults(export)] == [name]


@pytest.mark.parametrize("layout", SHARDED)
def test_an_unknown_familys_ranks_are_not_guessed_at(run, copy_of, layout):
    folder = copy_of(layout)
    other = {"architectures": ["OtherForCausalLM"], "model_type": "other", "head_dim": 96}
    edit(folder / "config.json", lambda config: config.update(other))
    report = run.verify(folder)
    assert (report["faults"], report["tp"], len(report["skipped"])) == ([], 2, 2)
    assert run.faults(run.decompress(folder), against=folder) == []
    assert run.inspect(folder)["runtime"] is None


@pytest.mark.parametrize("table", ["lm_head.weight", "model.embed_tokens.weight"])
@pytest.mark.parametrize("zeros", [np.s_[2:], np.s_[:40], np.arange(70) % 3 != 0], ids=str)
def test_a_table_that_is_mostly_zero_rows(run, table, zeros):
    model = make_model()
    model.tensors[table][zeros] = 0
    source = run.write(model)
    assert [(f["code"], f["tensor"]) for f in run.faults(source)] == [("zero_weights", table)]
    assert table in run.refuses("compress", source)


def test_what_merely_looks_odd_is_no_fault(run):
    """A pruned row, a bias of zeros, an offset of 0 and a scale of float32's least normal size."""
    model = make_model("Qwen2", norms="biased")
    layer = "model.layers.0.self_attn.o_proj"
    for part in ("quant_bias", "input_offset"):
        model.tensors[f"{layer}.{part}"] *= 0
    model.tensors[f"{layer}.weight"][5] = 0
    model.tensors[f"{layer}.deq_scale"][6] = scale_bits(np.float32([2**-126]))[0]
    model.tensors["model.layers.0.input_layernorm.bias"] *= 0
    model.tensors["model.embed_tokens.weight"][60:] = 0
    source = run.write(model)
    for layout in SHARDED:
        run.assert_holds(run.to(layout, source, 2), model, layout, 2)
