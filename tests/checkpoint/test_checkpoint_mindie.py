"""MindIE's other files, and its pitfalls: compress avoids each, and verify reports each."""

import json
import shutil

import numpy as np
import pytest
from checkpoints import DESCRIPTION, assert_same_checkpoint, bell, edit, load, make_model, read_json
from layouts import QWEN_IN_MINDIE, part_file, renamed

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
        ({"num_attention_heads": 6, "hidden_size": 330}, 3, ["num_key_value_heads", "1, 2 or 6"]),
        ({"family": "Llama", **FIVE_HEADS}, 4, ["num_attention_heads", "1, 2, 3 or 5"]),
        ({"family": "Llama", "head_dim": 48}, 2, ["head_dim"]),
        ({"family": "Qwen2", "head_dim": 48}, 2, ["head_dim"]),
    ],
)
def test_what_mindie_would_fail_on_or_get_wrong_is_refused(run, model, tp, words):
    message = run.refuses_model(make_model(**model), "mindie", tp)
    assert all(word in message for word in words), message


def test_a_tp_that_separates_heads_is_noted_and_never_suggested(run):
    model = make_model("Llama", hidden_size=288, num_attention_heads=9, num_key_value_heads=3)
    assert "TP 1, 3, 6 or 9" in run.refuses_model(model, "mindie", 4)
    run.to("mindie", run.write(model), 2)
    assert "key-value heads" in run.said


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
