"""MindIE's other files, and its pitfalls: compress avoids each, and verify reports each."""

import json
import shutil

import numpy as np
import pytest
from checkpoints import (
    DESCRIPTION,
    FAMILIES,
    assert_same_checkpoint,
    bell,
    edit,
    load,
    make_model,
    read_json,
)
from layouts import QWEN_IN_MINDIE, heads_of, part_file, renamed

OLD_DESCRIPTION = "quant_model_description_w8a8sc.json"


def edit_parts(folder, pattern, change):
    for path in folder.glob(f"part*/{pattern}"):
        edit(path, change)


def test_each_part_labels_its_own_tensors(run):
    model = make_model()
    model.description["group_size"] = 128
    folder = run.to("mindie", run.write(model), 2)
    tensors = load(folder / part_file(1, 2))
    expected = {"model_quant_type": "W8A8SC", "version": "1.0.0", "group_size": 128}
    for name in tensors:
        layer, _, part = name.rpartition(".")
        label = "W8A8SC" if part in ("weight", "index", "info") else "W8A8S"
        expected[name] = label if f"{layer}.index" in tensors else "FLOAT"
    assert read_json(folder / "part1-of-2" / DESCRIPTION) == expected


def test_the_config_says_float16_and_w8a8sc(run):
    model = make_model("Llama", bfloat16=True, quantize="w8a8s")
    folder = run.to("mindie", run.write(model))
    expected = model.config | {"torch_dtype": "float16", "quantize": "w8a8sc"}
    assert read_json(folder / "config.json") == expected


def test_the_older_description_name_comes_with_quantize(run):
    model = make_model("Llama")
    del model.description["version"]
    folder = run.to("mindie", run.write(model))
    assert read_json(folder / "part0-of-1" / OLD_DESCRIPTION)["version"] == "0.0.0"
    assert read_json(folder / "config.json")["quantize"] == "w8a8sc"
    edit(folder / "config.json", lambda config: config.pop("quantize"))
    assert "quantize" in run.fault_text(folder)


def test_nothing_of_the_source_stays_at_the_root(run):
    source = run.write(make_model(), files=2)
    next(source.glob("*.index.json")).rename(source / "model.safetensors.index.json")
    (source / "chat_template.jinja").write_text("{{ 消息 }}", "utf-8")
    names = sorted(path.name for path in run.to("mindie", source).iterdir())
    others = ["tokenizer.json", "tokenizer_config.json"]
    assert names == ["chat_template.jinja", "config.json", "part0-of-1", *others]


def source_description_at_the_root(folder):
    edit(folder / "config.json", lambda config: config.pop("quantize", None))
    (folder / DESCRIPTION).write_text(json.dumps(make_model().description))


def index_at_the_root(folder):
    weight_map = dict.fromkeys(make_model().tensors, "model.safetensors")
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))


def configure(**entries):
    return lambda folder: edit(folder / "config.json", lambda config: config.update(entries))


CURABLE = {
    "quantize": configure(quantize="w8a8s"),
    "torch_dtype": configure(torch_dtype="bfloat16"),
    " dtype": configure(dtype="bfloat16"),
    "transformers_version": configure(transformers_version=None),
    DESCRIPTION: source_description_at_the_root,
    "model.safetensors.index.json": index_at_the_root,
    OLD_DESCRIPTION: lambda folder: shutil.copy(
        folder / "part1-of-2" / DESCRIPTION, folder / "part1-of-2" / OLD_DESCRIPTION
    ),
}


@pytest.mark.parametrize("named", CURABLE)
def test_a_pitfall_is_reported_and_converting_cures_it(run, mindie, original, named):
    CURABLE[named](mindie)
    assert named in run.fault_text(mindie)
    assert run.faults(run.to("mindie", mindie, 2), against=original("mindie")) == []


def test_qwen_cannot_load_ori_and_anti(run):
    source = run.write(make_model("Qwen2", norms="2024"))
    good = run.to("mindie", source, 2)
    bad = shutil.copytree(good, run.new_folder())

    def as_mindie_writes_them(entries):
        for norm in [name[:-5] for name in entries if name.endswith(("ln_1.bias", "ln_2.bias"))]:
            entries[f"{norm}.ori.weight"] = entries[f"{norm}.weight"]
            for part in ("weight", "bias"):
                entries[f"{norm}.anti.{part}"] = entries.pop(f"{norm}.{part}")

    edit_parts(bad, "*", as_mindie_writes_them)
    assert ".anti" in run.fault_text(bad)
    assert_same_checkpoint(run.to("mindie", bad, 2), good)


def test_qwens_norm_biases_are_listed_under_their_source_names(run):
    """Otherwise the loader ignores them without a word."""
    model = make_model("Qwen2", norms="biased")
    good = run.to("mindie", run.write(model), 2)
    keys = {name: "FLOAT" for name in model.tensors if name.endswith("layernorm.bias")}
    for part in good.glob("part*"):
        assert keys.items() <= read_json(part / DESCRIPTION).items()

    bad = shutil.copytree(good, run.new_folder())
    edit_parts(bad, DESCRIPTION, lambda labels: [labels.pop(key) for key in keys])
    assert "bias" in run.fault_text(bad)
    assert_same_checkpoint(run.to("mindie", bad, 2), good)


FIVE_HEADS = {"hidden_size": 320, "num_attention_heads": 5, "num_key_value_heads": 1}


@pytest.mark.parametrize(
    ("model", "tp", "words"),
    [
        ({"floats": "gate_proj"}, 2, ["gate_proj"]),
        ({"floats": "k_proj", "family": "Qwen2"}, 2, ["k_proj"]),
        ({"hidden_size": 330}, 4, ["hidden_size", "1 or 2"]),
        ({"intermediate_size": 602}, 4, ["intermediate_size", "1 or 2"]),
        (
            {"num_attention_heads": 6, "hidden_size": 330, "vocab_size": 72},
            3,
            ["num_key_value_heads", "1, 2 or 6"],
        ),
        ({"family": "Qwen2", "vocab_size": 67}, 2, ["vocab_size", "at TP 1"]),
        ({"family": "Llama", "floats": "v_proj"}, 4, ["num_key_value_heads", "1 or 2"]),
        ({"family": "Llama", "floats": "up_proj", "norms": "biased"}, 1, ["layernorm.bias"]),
        ({"family": "Qwen3-VL", "floats": "v_proj|visual"}, 2, ["v_proj"]),
        ({"family": "Qwen3-VL", "floats": None}, 1, ["visual", "must be float"]),
        ({"family": "Qwen3-VL", "quant_type": "W16A16S"}, 1, ["W16A16SC"]),
        ({"family": "Qwen3-VL", "vision_config": {"num_heads": 3}}, 2, ["num_heads"]),
        ({"family": "Qwen3-VL", "num_key_value_heads": 4}, 3, ["num_attention_heads"]),
        ({"family": "Qwen3.5"}, 1, ["MindIE has no Qwen3.5"]),
        ({"hidden_act": "gelu"}, 1, ["hidden_act"]),
        ({"rope_scaling": {"type": "linear", "factor": 2.0}}, 1, ["linear"]),
        ({"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}}, 1, ["dynamic"]),
        ({"family": "Llama", **FIVE_HEADS}, 4, ["num_attention_heads", "1, 2, 3 or 5"]),
        ({"family": "Llama", "head_dim": 48}, 2, ["head_dim"]),
        ({"family": "Qwen2", "head_dim": 48}, 2, ["head_dim"]),
    ],
)
def test_what_mindie_would_fail_on_or_get_wrong_is_refused(run, model, tp, words):
    message = run.refuses_model(make_model(**model), "mindie", tp)
    assert all(word in message for word in words), message


def pairs_heads_rightly(heads, kv_heads, tp):
    """Whether on each rank, each query head meets the key-value head that it belongs to."""
    for rank in range(tp):
        queries, keys = (heads_of(n, rank, tp, heads == kv_heads) for n in (heads, kv_heads))
        if len(queries) % len(keys):
            return False
        met = np.repeat(keys, len(queries) // len(keys))
        if any(q < heads and q * kv_heads // heads != k for q, k in zip(queries, met, strict=True)):
            return False
    return True


@pytest.mark.parametrize(("heads", "kv_heads"), [(9, 3), (12, 3), (12, 4), (10, 2), (6, 6), (7, 1)])
def test_exactly_the_tps_that_keep_heads_together_are_offered(run, heads, kv_heads):
    sizes = {"num_attention_heads": heads, "num_key_value_heads": kv_heads, "num_hidden_layers": 1}
    source = run.write(make_model("Llama", hidden_size=heads * 32, **sizes))
    offered = run.inspect(source)["conversions"][-1]
    assert offered["layout"] == "mindie"
    for tp in range(1, heads + 1):
        gaps = [0 if tp % n == 0 or heads == kv_heads else -n % tp for n in (heads, kv_heads)]
        is_right = all(tp % max(gap, 1) == 0 for gap in gaps)
        is_right = is_right and pairs_heads_rightly(heads, kv_heads, tp)
        assert (tp in offered["tp"]) == is_right, tp
        if not is_right:
            assert "heads" in run.refuses("compress", source, "--layout", "mindie", "--tp", tp)


def test_a_suggested_tp_says_if_it_is_outside_the_operators_limits(run):
    model = make_model(hidden_size=384, intermediate_size=640, head_dim=96, num_hidden_layers=1)
    assert "TP 1 or 2, but at TP 2 some layers" in run.refuses_model(model, "mindie", 4)
    source = run.write(model)
    for tp in (1, 2):
        folder = run.to("mindie", source, tp)
        assert (
            ("does not promise" in run.said) == ("outside_limits" in run.notes(folder)) == (tp == 2)
        )


YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("scaling", [{"rope_type": "default"}, YARN])
def test_a_config_of_transformers_5_is_written_as_mindie_reads_it(run, family, scaling):
    model = make_model(family, num_hidden_layers=1)
    scaling = model.text_config.pop("rope_scaling", {}) | scaling
    model.text_config["rope_parameters"] = scaling | {"rope_theta": 7e5}
    model.config["dtype"] = "bfloat16"
    del model.config["torch_dtype"], model.config["transformers_version"]
    source = run.write(model)
    folder = run.to("mindie", source)
    config = read_json(folder / "config.json")
    text = config.get("text_config", config)
    assert (text["rope_theta"], text["dtype"], config["torch_dtype"]) == (7e5, "float16", "float16")
    assert text.get("rope_scaling") == (scaling if len(scaling) > 1 else None)
    assert run.faults(folder, against=source) == []

    shutil.copy(source / "config.json", folder)
    messages = " ".join(fault["message"] for fault in run.faults(folder))
    assert all(key in messages for key in ("rope_theta", "dtype"))
    assert ("transformers_version" in messages) == (family in ("Qwen2", "Qwen3"))


def test_qwen3_vls_default_rotary_base_is_written_out(run):
    """MindIE's own default is ten times that of Transformers."""
    folder = run.to("mindie", run.write(make_model("Qwen3-VL", num_hidden_layers=1)))
    assert read_json(folder / "config.json")["text_config"]["rope_theta"] == 5e5


def test_llama3_scaling_converts_with_a_note(run):
    scaling = YARN | {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
    folder = run.to("mindie", run.write(make_model("Llama", rope_scaling=scaling)))
    assert "llama3" in run.said
    assert "unsupported_model" in run.notes(folder)


def test_a_bias_that_mindie_would_ignore_is_a_fault(run, mindie):
    for rank in range(2):
        bias = {"transformer.ln_f.bias": np.ones(328, "f2")}
        edit(mindie / part_file(rank, 2), lambda tensors, bias=bias: tensors.update(bias))
    assert {fault["severity"] for fault in run.faults(mindie)} == {"miscomputed"}


def test_verify_reports_a_llama_with_another_head_dim(run):
    folder = run.to("mindie", run.write(make_model("Llama")), 2)
    configure(head_dim=48)(folder)
    assert "head_dim" in run.fault_text(folder)


def rewrite_as_qwen(folder):
    """Gives a Llama checkpoint, whose loader takes more, Qwen2's names."""
    names = QWEN_IN_MINDIE | {"gate_proj": "w2", "up_proj": "w1"}

    def rename(entries):
        changed = renamed(entries, names)
        entries.clear()
        entries.update(changed)

    edit_parts(folder, "*", rename)
    configure(architectures=["Qwen2ForCausalLM"], model_type="qwen2", attention_bias=False)(folder)


@pytest.mark.parametrize(
    ("model", "named"),
    [({"floats": "gate_proj"}, "mlp.w"), ({"intermediate_size": 601}, "intermediate_size")],
)
def test_verify_reports_what_qwens_loader_fails_on(run, model, named):
    folder = run.to("mindie", run.write(make_model("Llama", **model)), 2)
    rewrite_as_qwen(folder)
    lines = run.fault_text(folder).splitlines()
    assert any(named in line and "wte" not in line for line in lines)


def test_a_quantised_head_is_refused(run):
    model = make_model()
    rng = np.random.default_rng(1)
    model.add_quantised("lm_head", bell(rng, (70, 328)), rng)
    assert "lm_head" in run.refuses_model(model, "mindie")


def test_a_bias_must_not_be_added_twice(run, mindie):
    name = "transformer.h.0.mlp.c_proj.quant_bias"
    edit(mindie / part_file(1, 2), lambda tensors: tensors[name].fill(1))
    assert run.places(mindie) == [(part_file(1, 2), name, None)]


def test_w16a16sc_compresses_every_projection_and_lists_its_rows(run):
    folder = run.to("mindie", run.write(make_model(quant_type="W16A16S")), 2)
    tensors = load(folder / part_file(0, 2, "w16a16sc"))
    labels = read_json(folder / "part0-of-2" / DESCRIPTION)
    layer = "transformer.h.1.mlp.c_proj"  # Labelled FLOAT in the source.
    assert tensors[f"{layer}.info"].tolist() == [8, 8, 600, 328, 1]
    assert labels["model_quant_type"] == labels[f"{layer}.weight"] == "W16A16SC"
    assert labels[f"{layer}.weight.outdim"] == 328
    assert not any(name.endswith(".bias") for name in tensors)


def test_w16a16sc_has_the_keys_and_the_name_without_which_mindie_loses_a_bias(run):
    model = make_model("Qwen2", quant_type="W16A16S")
    del model.description["version"]
    folder = run.to("mindie", run.write(model), 2)
    key = "transformer.h.0.attn.c_attn.bias.outdim"
    assert read_json(folder / "part1-of-2" / DESCRIPTION)[key] == 328
    edit(folder / "part1-of-2" / DESCRIPTION, lambda labels: labels.pop(key))
    assert key in run.fault_text(folder)
    (folder / "part0-of-2" / DESCRIPTION).rename(folder / "part0-of-2" / OLD_DESCRIPTION)
    assert "must be named" in run.fault_text(folder)


def test_norms_that_the_configs_family_lacks_are_a_fault(run, mindie):
    configure(architectures=["Qwen2ForCausalLM"], attention_bias=False, head_dim=82)(mindie)
    assert "transformer.h.0.attn.q_norm.weight: is unknown" in run.fault_text(mindie)


def test_a_fault_that_decompressing_keeps_is_not_called_cured(run, mindie):
    edit_parts(mindie, DESCRIPTION, lambda labels: labels.pop("transformer.h.1.mlp.c_proj.weight"))
    run.decompress(mindie)
    assert "has no label" in run.said
    assert "cured" not in run.said
