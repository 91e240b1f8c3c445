"""A decoder layer runs as one call to C++, but never in a way that could be noticed."""

import copy
import gc
import weakref

import pytest
from checkpoints import make_model

import linsparse

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

IDS = (torch.arange(100) * 7919 % 40)[None]


@pytest.fixture
def model(tmp_path):
    return linsparse.torch.load(make_model(hidden_size=96, intermediate_size=280).write(tmp_path))


def test_the_modules_are_called_only_while_there_is_a_hook(model, monkeypatch):
    calls, forward = [], linsparse.torch.QuantizedLinear.forward
    monkeypatch.setattr(
        linsparse.torch.QuantizedLinear,
        "forward",
        lambda self, x: calls.append(self.name) or forward(self, x),
    )
    expected = model(IDS, output_hidden_states=True).logits
    assert calls == []
    with model.model.layers[1].mlp.register_forward_pre_hook(lambda *_: None):
        assert torch.equal(model(IDS).logits, expected)
    model(IDS)
    assert len(calls) == 6
    assert all(name.startswith("model.layers.1.") for name in calls)


CHANGES = {
    "in place": lambda layer: layer.input_layernorm.weight.mul_(2),
    "data": lambda layer: setattr(layer.self_attn.q_norm.weight, "data", torch.ones(48).half()),
    "bias": lambda layer: setattr(layer.input_layernorm, "bias", torch.ones(96)),
    "attribute": lambda layer: setattr(layer.input_layernorm, "eps", 1.0),
    "forward": lambda layer: setattr(layer.mlp, "forward", torch.zeros_like),
    "child": lambda layer: setattr(layer, "mlp", torch.nn.Identity()),
    "grandchild": lambda layer: setattr(layer.mlp, "up_proj", layer.mlp.gate_proj),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_a_module_takes_effect(model, change):
    before = model(IDS).logits
    CHANGES[change](model.model.layers[0])
    after = model(IDS).logits
    assert not torch.equal(after, before)
    model.model.layers[0].input_layernorm.register_forward_hook(lambda *_: None)
    assert torch.equal(model(IDS).logits, after)


def test_a_global_hook_sees_every_module(model):
    seen = set()
    with torch.nn.modules.module.register_module_forward_hook(lambda each, *_: seen.add(each)):
        model(IDS)
    assert set(model.model.layers[0].modules()) < seen


def test_a_cache_can_outgrow_its_room_be_cropped_and_be_copied(model):
    expected = model(IDS).logits
    cache = transformers.DynamicCache()

    def check(cache, position):
        logits = model(IDS[:, position, None], past_key_values=cache).logits
        assert torch.equal(logits[:, 0], expected[:, position])

    for position in range(90):
        check(cache, position)
    twin = copy.copy(cache)
    twin.layers = [copy.copy(layer) for layer in cache.layers]
    check(cache, 90)
    model(IDS[:, :1], past_key_values=twin)
    check(cache, 91)
    cache.crop(-10)
    check(cache, 82)


def test_beam_search_needs_no_cache(model):
    settings = {"num_beams": 3, "max_new_tokens": 8, "do_sample": False}
    with_cache = model.generate(IDS[:, :5], **settings)
    assert torch.equal(with_cache, model.generate(IDS[:, :5], use_cache=False, **settings))


def test_a_dropped_model_frees_its_weights_at_once(tmp_path):
    gc.disable()
    try:
        model = linsparse.torch.load(make_model().write(tmp_path))
        model(IDS)
        linear = weakref.ref(model.model.layers[0].mlp.up_proj)
        del model
        assert linear() is None
    finally:
        gc.enable()
