"""verify --against: what no checksum in the format can catch."""

import itertools

import numpy as np
import pytest
from checkpoints import (
    change_tensor,
    damage_block,
    edit,
    load,
    make_model,
    rank_file,
    save,
    scale_bits,
    scales_of,
)
from layouts import part_file

LAYOUTS = ["huggingface", "modelslim", "vllm", "mindie"]
BLOCK = "model.layers.0."


def differing(run, first, second):
    """The same either way round."""
    names = [{f["tensor"] for f in run.faults(a, b)} for a, b in ((first, second), (second, first))]
    assert names[0] == names[1]
    return names[0]


@pytest.mark.parametrize(("first", "second"), list(itertools.combinations(LAYOUTS, 2)))
def test_one_model_is_the_same_in_any_two_layouts(run, original, first, second):
    assert differing(run, original(first), original(second)) == set()
    assert run.verify(original(first), original(second))["compared"] == len(make_model().tensors)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_tensor_that_differs_in_one_bit_is_named(run, original, layout):
    model = make_model()
    names = {
        "lm_head.weight",
        "model.embed_tokens.weight",
        "model.layers.1.mlp.down_proj.weight",
        BLOCK + "self_attn.k_norm.weight",
        BLOCK + "self_attn.v_proj.weight",
        BLOCK + "self_attn.o_proj.input_scale",
        BLOCK + "mlp.down_proj.quant_bias",
        BLOCK + "mlp.up_proj.deq_scale",
    }
    for name in names:
        model.tensors[name].reshape(-1)[-1:].view("u1")[0] ^= 1
    assert differing(run, original(layout), run.write(model)) == names


@pytest.mark.parametrize("layout", ["vllm", "mindie"])
def test_swapped_ranks(run, divisible, layout):
    """Ranks 2 and 3 share their key-value head, so nothing in the files shows it."""
    folder = run.to(layout, divisible, 4)
    files = [folder / (rank_file(r) if layout == "vllm" else part_file(r, 4)) for r in (2, 3)]
    tensors = [load(file) for file in files]
    for file, swapped in zip(files, reversed(tensors), strict=True):
        save(file, swapped)
    names = {fault["tensor"] for fault in run.faults(folder, divisible)}
    assert BLOCK + "self_attn.q_proj.weight" in names
    assert BLOCK + "self_attn.k_proj.weight" not in names


def test_a_damaged_raw_block(run):
    model, layer = make_model(), BLOCK + "mlp.down_proj"
    rng = np.random.default_rng(1)
    weight = model.tensors[f"{layer}.weight"]
    weight[:128, :256] = rng.integers(-128, 128, (128, 256))
    model.add_quantised(layer, weight, rng)
    source = run.write(model)
    export = run.compress(source)
    edit(next(export.glob("*.safetensors")), lambda t: t[f"{layer}.weight"][999:1000].__ixor__(1))
    assert run.faults(export) == []
    assert differing(run, export, source) == {f"{layer}.weight"}


def test_scales_may_differ_only_as_mindie_rounds_them(run):
    source = run.write(make_model(bfloat16=True))
    folder = run.to("mindie", source)
    file, name = folder / part_file(0, 1), "transformer.h.0.attn.c_proj.deq_scale"
    assert "rounded_scales" not in run.notes(folder, source)
    change_tensor(file, name, lambda t: scale_bits(scales_of(t).astype("f2").astype("f4")))
    assert differing(run, folder, source) == set()
    assert "rounded_scales" in run.notes(folder, source)
    assert differing(run, run.to("vllm", folder), source) == {BLOCK + "self_attn.o_proj.deq_scale"}
    change_tensor(file, name, lambda words: words + (1 << 13))
    assert differing(run, folder, source) == {BLOCK + "self_attn.o_proj.deq_scale"}


def test_a_scale_that_float16_holds_only_as_a_subnormal_may_not_be_rounded(run):
    model, name = make_model(), BLOCK + "self_attn.o_proj.deq_scale"
    model.tensors[name][0] = scale_bits(np.float32([2**-24]))[0]
    rounded = run.to("mindie", run.write(model))
    model.tensors[name][0] = scale_bits(np.float32([0.75 * 2**-24]))[0]
    assert differing(run, rounded, run.write(model)) == {name}


DAMAGE = {
    "corrupt_block": lambda t: damage_block(t, BLOCK + "self_attn.qkv_proj", 1),
    "not_finite": lambda t: t["lm_head.weight"].put(5, np.nan),
    "bad_scale": lambda t: t[BLOCK + "mlp.gate_up_proj.deq_scale"].put(5, 3),
    "missing_tensor": lambda t: t.pop(BLOCK + "mlp.gate_up_proj.quant_bias"),
    "copies_differ": lambda t: t["model.norm.weight"].put(5, 7),
}


@pytest.mark.parametrize("code", DAMAGE)
def test_damage_is_blamed_on_the_checkpoint_that_has_it(run, original, vllm, code):
    edit(vllm / rank_file(1), DAMAGE[code])
    sound = original("vllm")
    for first, second, prefix in ((vllm, sound, ""), (sound, vllm, f"{vllm}/")):
        (fault,) = run.faults(first, second)
        expected = (code, str(vllm), prefix + rank_file(1))
        assert (fault["code"], fault["checkpoint"], fault["file"]) == expected


def test_the_others_runtime_matters_only_if_it_would_compute_another_model(run, source, mindie):
    edit(mindie / "config.json", lambda config: config.update(quantize="w8a8s"))
    assert run.faults(source, mindie) == []
    assert run.notes(source, mindie)["runtime_config"] == {f"{mindie}/config.json"}
    for folder in (source, mindie):
        edit(folder / "config.json", lambda c: c.update(rope_parameters={"rope_theta": 5e5}))
    assert [fault["file"] for fault in run.faults(source, mindie)] == [f"{mindie}/config.json"]


def test_a_bias_that_one_side_lacks_differs_unless_it_is_zero(run, source):
    model, name = make_model(), BLOCK + "input_layernorm.bias"
    model.add(name, np.zeros(328, "f4"))
    assert differing(run, run.write(model), source) == set()
    model.tensors[name][3] = 0.25
    assert differing(run, run.write(model), source) == {name}


def test_a_final_bias_is_refused_for_mindie_and_missed_where_it_was_lost(run):
    model = make_model("Llama")
    without = run.to("mindie", run.write(model))
    model.add("model.norm.bias", np.ones(328, "f4"))
    assert "model.norm.bias" in run.refuses_model(model, "mindie")
    assert differing(run, without, run.write(model)) == {"model.norm.bias"}


@pytest.mark.parametrize(
    ("other", "name"),
    [
        ({"num_hidden_layers": 3}, "model.layers.2.mlp.up_proj.weight"),
        ({"floats": None}, "model.layers.1.mlp.down_proj.weight"),
        ({"vocab_size": 71}, "lm_head.weight"),
        ({"tie_word_embeddings": True}, "lm_head.weight"),
        ({"family": "Llama"}, BLOCK + "self_attn.q_norm.weight"),
    ],
)
def test_another_model(run, vllm, other, name):
    assert name in differing(run, vllm, run.write(make_model(**other)))


def test_an_unknown_family_compares_by_name(run):
    model = make_model(architectures=["OtherForCausalLM"], model_type="other")
    source = run.write(model)
    export = run.compress(source)
    assert differing(run, export, source) == set()
    model.tensors["model.norm.weight"][0] += 1
    assert differing(run, export, run.write(model)) == {"model.norm.weight"}


def test_the_other_side_must_be_there_and_whole(run, cli, source, vllm, tmp_path):
    assert "absent" in cli.refuses("checkpoint", "verify", source, "--against", tmp_path / "absent")
    (vllm / rank_file(1)).unlink()
    result = cli("checkpoint", "verify", source, "--against", vllm, status=None)
    assert result.returncode != 0
    assert rank_file(1) in result.stdout + result.stderr
