"""Seeded models of each family, from any layout to any other, against support/layouts.py."""

import pytest
from checkpoints import FAMILIES, assert_same_tensors, make_model, read_model
from layouts import as_mindspore, essence

BOTH = ["vllm", "mindie"]
# A model, and the layouts and TPs to take it through, each made from the one before.
JOURNEYS = {
    "norm biases": (
        {"norms": "biased", "vocab_size": 72},
        "vllm 2, mindie 4, vllm 1, mindie 2, mindie 1, vllm 4",
    ),
    "tied bfloat16": (
        {"tie_word_embeddings": True, "bfloat16": True},
        "mindie 2, vllm 4, vllm 2, mindie 1",
    ),
    "one key-value head, float attention": (
        {"num_key_value_heads": 1, "floats": r"1\.self_attn\.[ko]|1\.self_attn\.[qv]|visual"},
        "vllm 4, mindie 2, vllm 1",
    ),
}


def assert_returns(run, folder, model):
    back = run.to("huggingface", folder)
    assert run.faults(back) == []
    assert_same_tensors(essence(read_model(back)), essence(model))
    return back


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("journey", JOURNEYS)
def test_any_layout_converts_to_any_other(run, family, journey):
    options, steps = JOURNEYS[journey]
    model = make_model(family, **options)
    source = folder = run.write(model, files=2)
    for layout, tp in (step.split() for step in steps.split(", ")):
        folder = run.to(layout, folder, tp)
        run.assert_holds(folder, model, layout, int(tp))
        assert run.faults(folder, against=source) == []
    assert_returns(run, folder, model)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("layout", BOTH)
def test_the_export_is_a_source_and_a_target(run, family, layout):
    model = make_model(family, seed=2)
    sharded = run.to(layout, run.compress(run.write(model)), 2)
    run.assert_holds(sharded, model, layout, 2)
    export = run.to("modelslim", sharded)
    assert run.inspect(export)["layout"] == "modelslim"
    run.assert_holds(run.to(layout, assert_returns(run, export, model), 2), model, layout, 2)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("layout", BOTH)
@pytest.mark.parametrize("norms", ["module", "2024"])
def test_the_module_pair_is_the_norm(run, family, layout, norms):
    model = make_model(family, norms=norms, num_hidden_layers=1)
    source = run.write(model)
    folder = run.to(layout, source, 2)
    run.assert_holds(folder, model, layout, 2)
    assert run.faults(folder, against=source) == []
    assert_returns(run, folder, model)
    run.assert_holds(run.to("vllm", folder, 1), model, "vllm", 1)


@pytest.mark.parametrize(
    ("layout", "tp", "options"),
    [
        ("vllm", 2, {"family": "Llama", "attention_bias": True, "mlp_bias": True}),
        ("vllm", 2, {"family": "Qwen3", "attention_bias": True}),
        ("vllm", 2, {"family": "Qwen3-VL", "floats": None}),
        ("vllm", 3, {"num_attention_heads": 6, "num_key_value_heads": 6, "vocab_size": 190}),
        ("mindie", 2, {"family": "Llama", "attention_bias": True}),
        ("mindie", 2, {"family": "Qwen3", "attention_bias": True}),
        ("mindie", 2, {"family": "Llama", "floats": "k_proj|gate_proj"}),
        ("mindie", 4, {"family": "Qwen3-VL", "floats": "up_proj|visual"}),
        ("mindie", 4, {"family": "Llama", "intermediate_size": 601, "vocab_size": 69}),
        ("mindie", 3, {"family": "Llama", "num_key_value_heads": 4}),
        ("mindie", 4, {"family": "Llama", "hidden_size": 384, "num_attention_heads": 6}),
        ("mindie", 2, {"family": "Llama", "hidden_size": 360, "num_attention_heads": 9,
                       "num_key_value_heads": 1}),
        ("mindie", 2, {"family": "Llama", "hidden_size": 64, "vocab_size": 128256,
                       "tie_word_embeddings": True, "num_hidden_layers": 1}),
        *[("mindie", 2, {"family": f, "quant_type": "W16A16S"}) for f in FAMILIES[:3]],
        ("mindie", 2, {"family": "Llama", "quant_type": "W16A16S", "hidden_size": 64,
                       "vocab_size": 128256, "num_hidden_layers": 1}),
    ],
    ids=str,
)  # fmt: skip
def test_biases_paddings_and_mixed_groups(run, layout, tp, options):
    model = make_model(**options)
    source = run.write(model)
    folder = run.to(layout, source, tp)
    run.assert_holds(folder, model, layout, tp)
    assert run.faults(folder, against=source) == []
    assert_returns(run, folder, model)


def test_bands_that_cross_fused_layers_and_padding(run):
    sizes = {"hidden_size": 4096, "intermediate_size": 2200, "vocab_size": 2100}
    model = make_model(tie_word_embeddings=True, num_hidden_layers=1, **sizes)
    run.assert_holds(run.to("vllm", run.to("mindie", run.write(model), 2)), model, "vllm", 1)


@pytest.mark.parametrize("layout", BOTH)
def test_ranks_may_be_dense_and_tp_alone_keeps_the_layout(run, divisible, layout):
    resharded = run.convert("compress", run.decompress(run.to(layout, divisible, 2)), "--tp", 4)
    run.assert_holds(resharded, make_model(vocab_size=72), layout, 4)


def test_mindspores_real_labels_are_sound(run, original):
    for keep_info in (False, True):
        folder = as_mindspore(original("vllm"), run.new_folder(), keep_info=keep_info)
        assert run.faults(folder) == []
