"""What users do with a loaded model, and what `load` refuses."""

import json
import subprocess
import sys

import numpy as np
import pytest
from checkpoints import edit, make_model
from harness import assert_same

import linsparse

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

SMALL = {"hidden_size": 96, "intermediate_size": 280}
IDS = torch.tensor([[3, 14, 15, 9, 26, 5, 35, 8]])


def load(source, folder, **options):
    return linsparse.torch.load(source.write(folder), **options)


def test_the_model_is_transformers_own_in_float16(tmp_path):
    model = load(make_model("Llama", tie_word_embeddings=True, **SMALL), tmp_path)
    assert type(model) is transformers.LlamaForCausalLM
    assert not model.training
    assert torch.equal(model.lm_head.weight[IDS], model.model.embed_tokens(IDS))
    assert model.name_or_path == str(tmp_path)
    assert {(p.dtype, p.device.type) for p in model.parameters()} == {(torch.float16, "cpu")}
    assert model.model.rotary_emb.inv_freq.dtype == torch.float32
    assert not list(model.model.layers[0].self_attn.parameters())
    output = model(IDS, labels=IDS, output_hidden_states=True)
    assert len(output.hidden_states) == 3
    assert output.loss.isfinite()


def test_nothing_saves_or_restores_a_model_without_its_layers(tmp_path):
    model = load(make_model(**SMALL), tmp_path)
    norm = model.model.layers[0].input_layernorm
    attempts = [
        model.state_dict,
        model.model.layers[0].mlp.state_dict,
        lambda: model.load_state_dict({"model.layers.0.input_layernorm.weight": 0 * norm.weight}),
        lambda: model.model.layers[0].self_attn.load_state_dict({}, strict=False),
        lambda: model.save_pretrained(tmp_path / "saved"),
        lambda: model.model.save_pretrained(tmp_path / "saved"),
    ]
    for attempt in attempts:
        with pytest.raises(linsparse.Error, match="cannot be saved or replaced"):
            attempt()
    assert norm.weight.any()
    assert not (tmp_path / "saved").exists()


def test_generate_follows_the_logits_and_the_generation_config(tmp_path):
    source = make_model(quant_type="W16A16S", **SMALL)
    settings = json.dumps({"max_new_tokens": 5, "top_k": 7, "do_sample": True})
    (tmp_path / "generation_config.json").write_text(settings, encoding="utf-8-sig")
    model = load(source, tmp_path)
    assert model.generation_config.top_k == 7
    made = model.generate(IDS, do_sample=False, return_dict_in_generate=True, output_logits=True)
    assert made.sequences.shape == (1, 13)
    at_once = model(made.sequences).logits[0, 7:-1].float()
    assert torch.equal(torch.cat(made.logits), at_once)


def test_a_mask_may_be_additive_but_may_not_weigh_keys(tmp_path):
    model = load(make_model(**SMALL), tmp_path)
    mask = torch.full((1, 1, 8, 8), -torch.inf).triu(1)
    assert torch.equal(model(IDS, attention_mask=mask).logits, model(IDS).logits)
    with pytest.raises(linsparse.Error, match="attention_mask: expected booleans"):
        model(IDS, attention_mask=mask - 1)


def test_a_sliding_window_hides_older_tokens(tmp_path):
    window = {"use_sliding_window": True, "sliding_window": 3, "max_window_layers": 0}
    model = load(make_model("Qwen2", **window, **SMALL), tmp_path)
    other = IDS.clone()
    other[0, 0] += 1
    changed = (model(IDS).logits != model(other).logits).any(-1)
    assert changed.tolist() == [[True] * 5 + [False] * 3]  # Each of two layers looks back by two.


def test_a_hook_can_put_in_the_cards_values(tmp_path):
    model = load(make_model(**SMALL), tmp_path)
    model.model.norm.register_forward_hook(lambda _, __, y: torch.ones_like(y))
    expected = model.lm_head.weight.float().sum(1).half().expand(1, 8, -1)
    torch.testing.assert_close(model(IDS).logits, expected)


@pytest.mark.parametrize("number", [0, 1], ids=["int8", "float"])
def test_a_split_layer_takes_any_shape_of_x(tmp_path, number):
    source = make_model(**SMALL)
    linsparse.Checkpoint(source.write(tmp_path / "a")).compress(tmp_path / "b", "vllm", 2)
    linear = linsparse.torch.load(tmp_path / "b").model.layers[number].mlp.down_proj
    x = torch.linspace(-1, 1, 6 * 280, requires_grad=True).view(6, 280)
    y = linear(x)
    assert torch.equal(linear(x.view(1, 2, 3, 280)), y.view(1, 2, 3, 96))
    assert torch.equal(linear(x[4]), y[4])
    assert linear(x[:0]).shape == (0, 96)
    if number == 1:
        assert_same(linear.weight.numpy(), source.tensors[f"{linear.name}.weight"])


def test_int8_layers_follow_set_num_threads_with_the_same_bits(tmp_path):
    linear = load(make_model(), tmp_path).model.layers[0].mlp.up_proj
    (layer,) = linear.layers
    asked = []
    linear.layers = [lambda x, threads: asked.append(threads) or layer(x, threads=threads)]
    x, before, outputs = torch.randn(300, 328), torch.get_num_threads(), []
    for threads in (1, 2, before):
        torch.set_num_threads(threads)
        outputs.append(linear(x))
    assert asked == [1, 2, before]
    assert torch.equal(outputs[0], outputs[1])


def test_an_image_goes_through_the_processor_and_generate(test_data):
    image = pytest.importorskip("PIL.Image")
    pytest.importorskip("torchvision")
    folder = test_data / "samples/exports/qwen3vl_w8a8sc_vllm_tp2"
    processor = transformers.AutoProcessor.from_pretrained(folder)
    model = linsparse.torch.load(folder)
    logits = []
    for colour in ("red", "blue"):
        text = "<|vision_start|><|image_pad|><|vision_end|>"
        inputs = processor(
            text=text, images=image.new("RGB", (32, 24), colour), return_tensors="pt"
        )
        assert model.generate(**inputs, max_new_tokens=2).shape == (1, 14 + 2)
        logits.append(model(**inputs).logits[0, -1])
    assert not torch.allclose(*logits, atol=0.1)


def test_overflow_is_named_where_it_begins(tmp_path):
    source = make_model(**SMALL)
    source.tensors["model.layers.1.mlp.down_proj.weight"][:] = 60000
    with pytest.raises(linsparse.Error, match=r"^model.layers.1.mlp.down_proj: the output overf"):
        load(source, tmp_path)(IDS)


def test_an_int8_layer_overflows_as_its_numerics_say(tmp_path):
    source, name = make_model(**SMALL), "model.layers.0.mlp.down_proj"
    source.tensors[f"{name}.deq_scale"][:] = np.float32(1e4).view(np.uint32)
    for numerics, largest in {"documented": 65504, "ieee": np.inf}.items():
        model = load(source, tmp_path, numerics=numerics)
        assert model.get_submodule(name)(torch.ones(280)).max() == largest
    with pytest.raises(linsparse.Error, match=r"^model.layers.1.input_layernorm: .* overflowed"):
        model(IDS)


@pytest.mark.parametrize("module", ["input_layernorm", "mlp.up_proj", "mlp.down_proj"])
def test_a_module_refuses_nan_and_a_wrong_width(tmp_path, module):
    name = f"model.layers.1.{module}"
    module = load(make_model(**SMALL), tmp_path).get_submodule(name)
    width = getattr(module, "in_features", 96)
    with pytest.raises(linsparse.Error, match=f"^{name}: .*NaN"):
        module(torch.full((2, width), torch.nan))
    with pytest.raises(linsparse.Error, match=f"^{name}: expected {width} columns, found 300"):
        module(torch.ones(2, 300))


def set_nan(model):
    model.tensors["model.embed_tokens.weight"][69, 5] = np.nan


K_PROJ = "model.layers.1.self_attn.k_proj"
DAMAGE = {
    "embed_tokens.weight.*NaN": set_nan,
    "lm_head.weight": lambda model: model.remove("lm_head.weight"),
    "q_proj.bias": lambda model: model.remove("model.layers.0.self_attn.q_proj.bias"),
    "up_proj.*quant_bias": lambda model: model.remove("model.layers.0.mlp.up_proj.quant_bias"),
    "kv_cache_scale": lambda model: model.add(f"{K_PROJ}.kv_cache_scale", np.ones(48, "f2")),
    "weight_offset": lambda model: model.add(f"{K_PROJ}.weight_offset", np.ones((48, 1), "f2")),
    "layers.1": lambda model: model.config.update(num_hidden_layers=1),
    "281": lambda model: model.config.update(intermediate_size=281),
    "config.json.*gelatin": lambda model: model.config.update(hidden_act="gelatin"),
    "(?i)gemma": lambda model: model.config.update(
        model_type="gemma", architectures=["GemmaForCausalLM"]
    ),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_damage_is_refused(tmp_path, message):
    source = make_model("Qwen2", floats=r"0\.self_attn", **SMALL)
    DAMAGE[message](source)
    source.write(tmp_path)
    with pytest.raises(linsparse.Error, match=message):
        linsparse.torch.load(tmp_path)


def test_a_checkpoints_own_code_is_not_run(tmp_path):
    folder = make_model(**SMALL).write(tmp_path / "model")
    expected = linsparse.torch.load(folder)(IDS).logits
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit(folder / "config.json", lambda c: c.update(auto_map=classes, attn_implementation="own"))
    assert torch.equal(linsparse.torch.load(folder)(IDS).logits, expected)
    assert not (tmp_path / "ran").exists()


def test_without_pytorch_the_error_says_what_to_install():
    code = "import sys, linsparse; sys.modules['torch'] = None; linsparse.torch"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'linsparse[torch]'" in result.stderr
