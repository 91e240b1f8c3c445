"""linsparse.torch against the plain runner: each module on its own input, and then the logits."""

import numpy as np
import pytest
from checkpoints import FAMILIES, make_model, read_model
from harness import assert_same
from inputs import GRID, make_inputs, make_qwen3_5
from layouts import as_mindspore
from plain_runner import PlainRunner, wide

import linsparse

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")

SMALL = {"hidden_size": 96, "intermediate_size": 280, "vocab_size": 72}


def relative_error(actual, expected):
    return np.linalg.norm(wide(actual) - wide(expected)) / np.linalg.norm(wide(expected))


def assert_agrees(folder, plain, tolerance=0.04, **options):
    """One last bit before a quantiser moves a whole int8 step, hence the logits' tolerance."""
    model = linsparse.torch.load(folder, **options)
    seen = {}
    for name, module in model.named_modules():
        if name.endswith(("norm", "lm_head")) or hasattr(module, "in_features"):
            module.register_forward_hook(
                lambda _, xs, y, name=name: seen.update(
                    {name: [t.numpy().copy() for t in (*xs, y)]}
                )
            )
    ids, patches, extras = make_inputs(plain.config)
    logits = model(torch.from_numpy(ids)[None], **extras).logits[0].numpy()

    assert {n.removesuffix(".deq_scale") for n in plain.tensors if "deq_scale" in n} < set(seen)
    for name, (*xs, y) in seen.items():
        if not name.endswith("norm"):
            assert_same(y, plain.linear(name, *xs))
        elif "visual" not in name:
            expected = plain.rms_norm(name, *xs)
            # Adding a bias before rounding, instead of after, would change a quarter of the values.
            assert np.mean(y != expected) < 0.02, name
            assert relative_error(y, expected) < 1e-4, name
    assert relative_error(logits, plain.logits(ids, patches, GRID)) < tolerance


def convert(source, folder, layout, tp):
    source.write(folder / "source")
    if layout is None:
        return folder / "source"
    linsparse.Checkpoint(folder / "source").compress(folder / layout, layout=layout, tp=tp)
    return folder / layout


def assert_agrees_in(layout, tp, source, folder, **options):
    plain = PlainRunner(source, tp, "mindie" if layout == "mindie" else "vllm")
    assert_agrees(convert(source, folder, layout, tp), plain, **options)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("layout", "tp"),
    [(None, 1), ("modelslim", 1), ("vllm", 1), ("vllm", 4), ("mindie", 2), ("mindie", 4)],
)
def test_each_family_and_layout(tmp_path, family, layout, tp):
    source = make_model(family, norms="module", tie_word_embeddings=tp == 4, **SMALL)
    assert_agrees_in(layout, tp, source, tmp_path)


@pytest.mark.parametrize(("layout", "tp"), [(None, 1), ("vllm", 2), ("vllm", 4)])
def test_qwen3_5(tmp_path, layout, tp):
    source = make_qwen3_5(tie_word_embeddings=tp == 4, **SMALL)
    assert_agrees_in(layout, tp, source, tmp_path)


def test_qwen3_5_gives_vllms_logits(test_data):
    expected = np.load(test_data / "samples/qwen3_5_w8a8sc_vllm_tp2_logits.npy")
    model = linsparse.torch.load(test_data / "samples/exports/qwen3_5_w8a8sc_vllm_tp2")
    ids = 7919 * torch.arange(len(expected)) % expected.shape[1]
    assert relative_error(model(ids[None]).logits[0].numpy(), expected) < 0.04


@pytest.mark.parametrize("family", FAMILIES)
def test_plain_w8a8(tmp_path, family):
    source = make_model(family, quant_type="W8A8", bfloat16=family == "Qwen3", **SMALL)
    assert_agrees_in(None, 1, source, tmp_path)


@pytest.mark.parametrize("family", [*FAMILIES, "Qwen3.5"])
def test_w16a16s_has_no_steps_to_move(tmp_path, family):
    source = make_model(family, quant_type="W16A16S", **SMALL)
    assert_agrees_in(None, 1, source, tmp_path, tolerance=0.004)


@pytest.mark.parametrize(("family", "tp"), [("Llama", 4), ("Qwen3", 2)])
def test_w16a16sc(tmp_path, family, tp):
    source = make_model(family, quant_type="W16A16S", **SMALL)
    assert_agrees_in("mindie", tp, source, tmp_path, tolerance=0.004)


@pytest.mark.parametrize(
    ("layout", "tp", "family", "options"),
    [
        ("vllm", 2, "Llama", {"attention_bias": True, "mlp_bias": True, "floats": "down_proj"}),
        ("vllm", 2, "Qwen3-VL", {"floats": "down_proj"}),
        ("vllm", 2, "Qwen2", {"norms": "2024", "bfloat16": True}),
        ("mindie", 2, "Llama", {"num_attention_heads": 3, "num_key_value_heads": 3}),
        ("mindie", 4, "Llama", {"intermediate_size": 190, "floats": "o_proj", "norms": "biased"}),
    ],
    ids=["linear biases", "int8 vision", "2024 norms", "padded heads", "padded columns"],
)
def test_awkward_models(tmp_path, layout, tp, family, options):
    assert_agrees_in(layout, tp, make_model(family, **SMALL | options), tmp_path)


def test_vllm_mindspores_unknown_split_is_not_guessed(tmp_path):
    source = make_model(**SMALL)
    folder = as_mindspore(convert(source, tmp_path, "vllm", 2), tmp_path / "mindspore")
    with pytest.raises(linsparse.Error, match="vllm-mindspore"):
        linsparse.torch.load(folder)


def test_numerics_runtime_and_kernels_can_be_chosen(tmp_path):
    source = make_model(**SMALL)
    assert_agrees(
        source.write(tmp_path),
        PlainRunner(source, runtime="mindie", scale_bits=19),
        numerics=linsparse.Numerics(scale_bits=19),
        runtime="mindie",
        kernels="portable",
    )


@pytest.mark.parametrize(
    ("source", "converted"),
    [
        ("qwen3_w8a8s", "vllm_tp2"),
        ("qwen2_old_w8a8s", "vllm_tp2"),
        ("exports/llama_w8a8s", "mindie_tp2"),
        ("exports/llama_padded_w8a8s", "mindie_tp4"),
        ("exports/qwen2_w8a8s", "mindie_tp2"),
        ("exports/qwen3_w8a8s", "mindie_tp2"),
        ("exports/qwen3vl_random_w8a8s", "mindie_tp2"),
        ("exports/qwen3vl_w8a8s", "vllm_tp2"),
        ("exports/qwen3_5_w8a8s", "vllm_tp2"),
    ],
)
def test_samples(test_data, source, converted):
    folder = test_data / "samples" / source
    model = read_model(folder)
    assert_agrees(folder, PlainRunner(model))

    runtime, tp = converted.split("_tp")
    if runtime == "mindie":  # What its own conversion loses.
        for name, tensor in list(model.tensors.items()):
            if name.endswith("deq_scale") and tensor.dtype == np.float32:
                model.tensors[name] = tensor.astype(np.float16).astype(np.float32)
            elif name.endswith("model.norm.bias"):
                model.remove(name)
    assert_agrees(f"{folder}c_{converted}", PlainRunner(model, int(tp), runtime))
