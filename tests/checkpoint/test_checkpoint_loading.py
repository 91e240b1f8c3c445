"""inspect promises a runtime only if its loader takes the folder, and its command works."""

import shlex

import numpy as np
import pytest
from checkpoints import DESCRIPTION, edit, make_model, rank_file, read_json


def written(**options):
    return lambda run: run.write(make_model(**options))


def with_old_description(quant_type):
    def make(run):
        folder = make_model(quant_type=quant_type).write(run.scratch / "it's a model")
        (folder / DESCRIPTION).rename(folder / "quant_model_description_w8a8s.json")
        return folder

    return make


def with_stale_quantize(run):
    folder = run.to("mindie", run.write(make_model()), 2)
    edit(folder / "config.json", lambda config: config.update(quantize="w8a8s"))
    return folder


def from_an_older_vllm(run):
    folder = run.to("vllm", run.write(make_model()))
    edit(folder / rank_file(0), lambda t: [t.pop(name) for name in list(t) if "attn._" in name])
    return folder


# What the advice names, how to make the folder, and what loads the command's result.
NEEDS_CONVERTING = {
    DESCRIPTION: (with_old_description("W8A8S"), "vllm-ascend"),
    "huggingface layout": (with_old_description("W8A8"), "vllm-ascend"),
    "quantization_config": (written(quantization_config={"w_bit": 4}), "vllm-ascend"),
    "another chip": (written(bfloat16=True), "vllm-ascend"),
    ".module": (written(norms="module"), "vllm-ascend"),
    "v_proj": (written(family="Llama", floats="v_proj"), "MindIE"),
    "not compressed": (written(quant_type="W16A16S"), "MindIE"),
    "own export": (lambda run: run.compress(run.write(make_model())), "vllm-ascend"),
    "faults": (with_stale_quantize, "MindIE"),
    "_q_scale": (from_an_older_vllm, "vllm-ascend"),
}


@pytest.mark.parametrize("named", NEEDS_CONVERTING)
def test_the_command_makes_a_checkpoint_that_loads(run, cli, tmp_path, named):
    make, runtime = NEEDS_CONVERTING[named]
    folder = make(run)
    report = run.inspect(folder)
    assert (report["runtime"], report["flags"]) == (None, None)
    assert named in report["advice"]
    assert report["command"] in cli("checkpoint", "inspect", folder).stdout
    _, *arguments = shlex.split(report["command"])
    cli(*[tmp_path / word if word == "NEW" else word for word in arguments])
    assert run.inspect(tmp_path / "NEW")["runtime"] == runtime
    assert run.faults(tmp_path / "NEW", against=folder) == []


def with_int8_cache(run):
    model = make_model()
    model.add("model.layers.0.self_attn.k_proj.kv_cache_scale", np.ones(96, "f2"))
    return run.write(model)


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (written(floats="v_proj"), "v_proj"),
        (with_int8_cache, "kv_cache_scale"),
        (written(hidden_act="gelu"), "hidden_act"),
        (written(architectures=["OtherForCausalLM"]), "OtherForCausalLM"),
        (written(quant_type="W8A8", floats="v_proj"), "v_proj"),
    ],
)
def test_it_says_when_no_conversion_helps(run, make, named):
    report = run.inspect(make(run))
    assert (report["runtime"], report["command"], report["conversions"]) == (None, None, [])
    assert all(word in report["advice"] for word in (named, "No conversion"))


def test_mindie_is_not_promised_without_a_tokenizer(run, source):
    (source / "tokenizer.json").unlink()
    folder = run.to("mindie", source)
    assert "needs a tokenizer" in run.said
    assert run.inspect(folder)["runtime"] is None


@pytest.mark.parametrize("layout", ["huggingface", "modelslim", "vllm", "mindie"])
def test_the_huggingface_layout_is_what_vllm_ascend_loads(run, layout):
    model = make_model("Llama", norms="2024", bfloat16=True, quantization_config={"w_bit": 4})
    del model.description["version"]
    source = run.write(model)
    back = run.to("huggingface", source if layout == "huggingface" else run.to(layout, source))
    assert run.inspect(back)["flags"] == "--quantization ascend --dtype float16"
    assert not any(".module." in key for key in read_json(back / DESCRIPTION))
    assert run.faults(back, against=source) == []


def test_unsharding_says_so_if_vllm_ascend_cannot_load_the_result(run):
    run.to("huggingface", run.to("mindie", run.write(make_model("Llama", floats="v_proj"))))
    assert "No runtime is known to load it" in run.said


@pytest.mark.parametrize("quant_type", ["W8A8_DYNAMIC", "W8A16"])
def test_another_operators_type_is_named_and_not_judged(run, cli, source, quant_type):
    folder = run.write(make_model(quant_type=quant_type))
    report = run.inspect(folder)
    assert (report["quant_type"], report["flags"], report["faults"]) == (quant_type, None, [])
    for arguments in ([folder], [source, "--against", folder]):
        assert quant_type in cli.refuses("checkpoint", "verify", *arguments)
    assert quant_type in run.refuses("compress", folder)
