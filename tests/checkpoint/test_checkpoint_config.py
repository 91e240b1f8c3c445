"""config.json and the files beside it: what cannot run, and what gives other answers."""

import json
import shutil

import pytest
from checkpoints import edit, make_model, read_json

SMALL = {"num_hidden_layers": 2, "hidden_size": 64, "intermediate_size": 64}
LINEAR = {"rope_type": "linear", "factor": 2.0}
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 11422654\n"


def with_settings(run, family, settings):
    """Keys may have dots, for nested ones. An Ellipsis removes a key."""
    model = make_model(family, **SMALL)
    for path, value in settings.items():
        *sections, key = path.split(".")
        section = model.config
        for name in sections:
            section = section[name]
        section.pop(key) if value is ... else section.update({key: value})
    return run.write(model)


@pytest.mark.parametrize(
    ("family", "first", "second", "named"),
    [
        ("Qwen2", {"rope_theta": 1e6}, {}, "rope_theta"),
        ("Qwen2", {"rope_scaling": LINEAR}, {"rope_scaling": None}, "rope_type"),
        ("Qwen2", {"rope_parameters": LINEAR}, {"rope_scaling": LINEAR | {"factor": 4}}, "factor"),
        ("Qwen2", {"use_sliding_window": True, "max_window_layers": 0}, {}, "sliding"),
        ("Qwen3", {"rms_norm_eps": 1e-5}, {"rms_norm_eps": ...}, "rms_norm_eps"),
        ("Llama", {"max_position_embeddings": ...}, {}, "max_position_embeddings"),
        ("Llama", {"eos_token_id": None}, {}, "eos_token_id"),
        (
            "Llama",
            {"a_key_of_tomorrow": {"a": [1, 2]}},
            {"a_key_of_tomorrow": {"a": [1, 3]}},
            "a[1]",
        ),
        ("Qwen3-VL", {"text_config.rope_theta": 5e6}, {}, "text_config.rope_parameters.rope_theta"),
        ("Qwen3-VL", {"vision_config.deepstack_visual_indexes": [1]}, {}, "deepstack"),
        ("Qwen3-VL", {"vision_config.hidden_act": "gelu"}, {}, "vision_config.hidden_act"),
        ("Qwen3.5", {"image_token_id": 7}, {}, "image_token_id"),
    ],
)
def test_a_setting_that_changes_the_answers_is_a_fault(run, family, first, second, named):
    folders = [with_settings(run, family, settings) for settings in (first, second)]
    for a, b in (folders, reversed(folders)):
        faults = run.faults(a, against=b)
        assert {fault["code"] for fault in faults} == {"config_differs"}
        assert any(named in fault["message"] for fault in faults)


@pytest.mark.parametrize(
    ("family", "first", "second"),
    [
        ("Llama", {"rope_theta": 5e5, "rope_scaling": {"type": "linear", "factor": 2}},
                  {"rope_parameters": LINEAR | {"rope_theta": 500000}}),
        ("Llama", {"hidden_act": "swish", "rope_scaling": None, "head_dim": 16}, {}),
        ("Llama", {"attention_bias": False, "bos_token_id": 1, "pad_token_id": None}, {}),
        ("Llama", {"transformers_version": "5.19.0", "use_cache": False, "dtype": "bfloat16"}, {}),
        ("Llama", {"architectures": ...}, {"tie_word_embeddings": ...}),
        ("Qwen2", {"sliding_window": 131072, "max_window_layers": 70},
                  {"sliding_window": None, "layer_types": ["full_attention"] * 2}),
        ("Qwen3", {"rope_theta": 10000, "rms_norm_eps": ...}, {"use_sliding_window": False}),
        ("Qwen3-VL", {"vision_config.model_type": "qwen3_vl", "text_config.rope_theta": 5e5},
                     {"vision_config.in_channels": ..., "text_config.dtype": "float16"}),
        ("Qwen3.5", {"text_config.layer_types": ..., "text_config.full_attention_interval": 2},
                    {"text_config.partial_rotary_factor": 0.25}),
    ],
)  # fmt: skip
def test_another_spelling_is_no_fault(run, family, first, second):
    a, b = (with_settings(run, family, settings) for settings in (first, second))
    assert run.faults(a, against=b) == run.faults(b, against=a) == []


@pytest.mark.parametrize(
    ("family", "settings", "named"),
    [
        ("Llama", {"rope_theta": 0.0}, "rope_theta"),
        ("Llama", {"rope_parameters": {"rope_theta": "1e6"}}, "rope_theta"),
        ("Llama", {"hidden_act": "silo"}, "hidden_act"),
        ("Llama", {"rms_norm_eps": -1}, "rms_norm_eps"),
        ("Llama", {"rms_norm_eps": float("nan")}, "rms_norm_eps"),
        ("Llama", {"max_position_embeddings": 0}, "max_position_embeddings"),
        ("Llama", {"pad_token_id": 70}, "pad_token_id"),
        ("Llama", {"hidden_size": ...}, "hidden_size"),
        ("Llama", {"rope_scaling": {"type": "lineal"}}, "rope_type"),
        ("Llama", {"rope_scaling": {"type": "yarn"}}, "factor"),
        ("Llama", {"rope_scaling": {"type": "llama3", "factor": 8}}, "low_freq_factor"),
        ("Llama", {"rope_scaling": {"type": "longrope", "short_factor": [1]}}, "short_factor"),
        ("Qwen2", {"layer_types": ["full_attention"]}, "layer_types"),
        ("Qwen2", {"layer_types": ["sliding_attention"] * 2}, "sliding_window"),
        ("Qwen3-VL", {"text_config.rope_scaling": None}, "mrope_section"),
        ("Qwen3-VL", {"vision_config.num_heads": 5}, "vision_config.num_heads"),
        ("Qwen3.5", {"text_config.layer_types": ["linear_attention", "mamba"]}, "layer 1"),
    ],
)
def test_a_config_that_cannot_run(run, family, settings, named):
    source = with_settings(run, family, settings)
    first = run.faults(source)[0]
    assert (first["code"], first["file"]) == ("bad_config", "config.json")
    assert named in first["message"]
    assert named in run.refuses("compress", source)
    assert run.inspect(source)["runtime"] is None


def test_qwen3s_default_head_dim_is_128(run):
    model = make_model(head_dim=128, **SMALL)
    stated = run.write(model)
    del model.config["head_dim"]
    assert run.faults(run.to("vllm", run.write(model), 2), against=stated) == []


@pytest.mark.parametrize("family", ["Llama", "Qwen3-VL"])
@pytest.mark.parametrize(
    ("layout", "quantize"),
    [("modelslim", "w8a8sc"), ("vllm", "w8a8sc"), ("mindie", "w8a8sc"), ("huggingface", "w8a8s")],
)
def test_no_conversion_leaves_a_stale_key(run, family, layout, quantize):
    model = make_model(family, dtype="bfloat16", **SMALL)
    model.config |= {"quantize": "w8a8s", "quantization_config": model.description}
    folder = run.to(layout, run.write(model))
    assert "config.json: quantization_config: was" in run.said
    text = (folder / "config.json").read_text()
    assert json.loads(text)["quantize"] == quantize
    assert not any(word in text for word in ("bfloat16", "quantization_config"))
    if layout != "huggingface":
        assert read_json(run.decompress(folder) / "config.json")["quantize"] == "w8a8s"


def swap_tokens(tokenizer):
    vocabulary = tokenizer["model"]["vocab"]
    vocabulary["a"], vocabulary["b"] = vocabulary["b"], vocabulary["a"]


def test_swapped_tokens_are_named(run, original, vllm):
    edit(vllm / "tokenizer.json", swap_tokens)
    (fault,) = run.faults(vllm, against=original("huggingface"))
    assert (fault["code"], fault["file"]) == ("file_differs", "tokenizer.json")
    assert "model.vocab.a" in fault["message"]


@pytest.mark.parametrize(
    ("file", "text", "same", "other"),
    [
        ("generation_config.json", '{"eos_token_id": 2, "top_p": 1}',
         '\ufeff{"top_p": 1.0,\r\n"eos_token_id": 2, "transformers_version": "5"}', "{}"),
        ("preprocessor_config.json", '{"image_mean": [0.5]}', '{"image_mean":[5e-1]}', "[]"),
        ("chat_template.jinja", "{{ 消息 }}\n", "{{ 消息 }}\r\n", "{{ 消息 }} \n"),
        ("additional_chat_templates/tools.jinja", "a", "a", "b"),
        ("merges.txt", "a b\nc d\n", "a b\r\nc d\r\n", "c d\na b\n"),
        ("tokenizer.model", "\0\n", "\0\n", "\0\r\n"),
    ],
)  # fmt: skip
def test_files_that_decide_the_answers_must_agree(run, source, vllm, file, text, same, other):
    def write(folder, contents):
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_bytes(contents.encode())
        (folder / "README.md").write_text(folder.name)

    write(source, text)
    write(vllm, same)
    assert run.faults(vllm, against=source) == []
    write(vllm, other)
    assert [fault["file"] for fault in run.faults(vllm, against=source)] == [file]


@pytest.mark.parametrize("file", ["tokenizer.json", "tokenizer_config.json", "config.json"])
def test_a_lost_tokenizer_or_config_is_a_fault_of_the_one_that_lacks_it(run, source, export, file):
    (export / file).unlink()
    assert [fault["file"] for fault in run.faults(export, against=source)] == [file]
    assert [fault["file"] for fault in run.faults(source, against=export)] == [f"{export}/{file}"]


def test_other_lost_files_are_listed(run, source, mindie):
    names = {"LICENSE", "merges.txt", "chat_template.jinja"}
    for name in names:
        (source / name).touch()
    assert run.faults(mindie, against=source) == []
    assert run.notes(mindie, against=source)["lost_file"] == names


@pytest.mark.parametrize("file", ["config.json", "quant_model_description.json", "tokenizer.json"])
def test_a_git_lfs_pointer_is_named(run, source, file):
    sound = shutil.copytree(source, run.new_folder())
    (source / file).write_text(POINTER)
    assert "Git LFS" in run.fault_text(source)
    assert "Git LFS" in run.refuses("compress", source)
    assert {fault["checkpoint"] for fault in run.faults(sound, against=source)} == {str(source)}
