"""Checkpoints that 0.2.0 wrote and that are now refused: verify faults them, yet they go back."""

import json
import shutil

import numpy as np
import pytest
from checkpoints import Model, assert_same_tensors, edit, make_model, read_model
from layouts import essence, mindie_rank


def write_unchecked_mindie(run, model, tp):
    """Each rank is the oracle's, compressed as a model of no family."""
    kind = model.description["model_quant_type"]
    folder = run.new_folder()
    for rank in range(tp):
        tensors = mindie_rank(model, rank, tp, splits_tables_once=False)
        labels = {"model_quant_type": kind, "version": "1.0.0"}
        for name, tensor in tensors.items():
            is_layer = tensor.ndim == 2 and (".layers." in name or ".h." in name)
            labels[name] = kind if is_layer and tensor.dtype == weight_type(kind) else "FLOAT"
            if is_layer and kind == "W16A16S":
                labels[f"{name}.outdim"] = len(tensor)
        biases = {name: tensors[name] for name in tensors if name.endswith("quant_bias")}
        # Alone, a rank's zeros would look like a quant_bias that lacks its offset.
        stand_ins = {name: np.arange(len(bias), dtype="i4") for name, bias in biases.items()}
        part = run.compress(run.write(Model({}, tensors | stand_ins, labels)))
        edit(next(part.glob("*.safetensors")), lambda t, biases=biases: t.update(biases))
        edit(next(part.glob("*description*")), lambda d, labels=labels: d.update(outdims(labels)))
        (part / "config.json").unlink()
        shutil.move(part, folder / f"part{rank}-of-{tp}")
    (folder / "config.json").write_text(json.dumps(model.config | {"quantize": f"{kind.lower()}c"}))
    for file in run.write(model).glob("tokenizer*"):
        shutil.copy(file, folder)
    return folder


def weight_type(kind):
    return "f2" if kind == "W16A16S" else "i1"


def outdims(labels):
    return {key: value for key, value in labels.items() if key.endswith(".outdim")}


NINE_HEADS = {"hidden_size": 288, "num_attention_heads": 9, "num_key_value_heads": 3}


@pytest.mark.parametrize(
    ("options", "severity", "named"),
    [
        ({"family": "Llama", **NINE_HEADS}, "miscomputed", "key-value heads"),
        ({"family": "Llama", "quant_type": "W16A16S"}, "miscomputed", "splits it again"),
        ({"rope_parameters": {"rope_theta": 5e5}}, "miscomputed", "rope_parameters"),
        ({"vocab_size": 67}, "unloadable", "vocab_size"),
    ],
)
def test_what_mindie_gets_wrong_converts_to_what_it_gets_right(run, options, severity, named):
    model = make_model(num_hidden_layers=1, **options)
    old = write_unchecked_mindie(run, model, 2)
    faults = run.faults(old)
    assert {fault["severity"] for fault in faults} == {severity}
    assert named in faults[0]["message"]
    assert run.inspect(old)["runtime"] is None

    assert_same_tensors(essence(read_model(run.to("huggingface", old))), essence(model))
    for source in (old, run.decompress(old)):
        assert run.faults(run.to("mindie", source, 1), against=run.write(model)) == []


@pytest.mark.parametrize("layout", ["modelslim", "vllm", "mindie"])
def test_a_model_that_cannot_run_still_decompresses(run, copy_of, layout):
    folder = copy_of(layout)
    edit(folder / "config.json", lambda config: config.update(rope_theta=0))
    assert "rope_theta" in run.refuses("compress", folder, "--layout", "vllm")
    run.decompress(folder)
    assert "rope_theta" in run.said
    back = run.to("huggingface", folder)
    assert "rope_theta" in run.said
    assert_same_tensors(essence(read_model(back)), essence(make_model()))
