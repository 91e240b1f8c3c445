"""python -m linsparse.evaluate"""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from checkpoints import FAMILIES, edit, empty_model, make_model, save, scales_of
from plain_runner import PlainRunner, wide

import linsparse
from linsparse.evaluate.__main__ import main

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")

SMALL = {"hidden_size": 96, "intermediate_size": 280}
LETTERS = "? abcdefghijklmnopqrstuvwxyz"
TEXT = "the quick brown fox\njumps over the lazy dog\nand runs off"
IDS = np.array([max(LETTERS.find(letter), 0) for letter in TEXT])


def as_float(source):
    """The model that an export stands for, if it has no biases."""
    model = empty_model(**source.config)
    for name, tensor in source.tensors.items():
        layer, _, part = name.rpartition(".")
        if f"{layer}.deq_scale" not in source.tensors or part == "bias":
            model.add(name, tensor.astype(np.float16))
        elif part == "weight":
            scales = scales_of(source.tensors[f"{layer}.deq_scale"])
            scales = scales / source.tensors[f"{layer}.input_scale"]
            model.add(name, (tensor * scales[:, None]).astype(np.float16))
    return model


def write_float(model, folder):
    save(folder / "model.safetensors", model.tensors, {"format": "pt"})
    (folder / "config.json").write_text(json.dumps(model.config))
    return folder


def log_probabilities(model, ids):
    logits = wide(PlainRunner(model).logits(ids))[:-1]
    return logits - np.log(np.exp(logits).sum(-1, keepdims=True))


def perplexity(model, windows):
    terms = [log_probabilities(model, ids)[range(len(ids) - 1), ids[1:]] for ids in windows]
    return np.exp(-np.concatenate(terms).mean())


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs in a folder that holds `model`, `float` and `text`. Gives stdout, or else stderr."""
    monkeypatch.chdir(tmp_path)
    make_model(**SMALL).write(tmp_path / "model")
    write_float(as_float(make_model(**SMALL)), tmp_path / "float")
    (tmp_path / "text").write_text(TEXT)

    def run(options="", status=0):
        try:
            actual = main(["model", "--text", "text", *options.split()])
        except SystemExit as exit:
            actual = exit.code
        output, errors = capsys.readouterr()
        assert actual == status, errors
        assert (output == "") == (status != 0)
        return errors if status else json.loads(output) if "--json" in options else output

    return run


@pytest.mark.parametrize(
    ("options", "tokens", "window", "predictions"),
    [("", 56, 256, 55), ("--window 25", 56, 25, 53), ("--window 8 --tokens 17", 17, 8, 14)],
)
def test_perplexity(run, options, tokens, window, predictions):
    report = run(f"--json {options}")
    counts = [report[key] for key in ("tokens_in_text", "tokens", "window", "predictions")]
    assert counts == [56, tokens, window, predictions]
    windows = np.split(IDS[:tokens], range(window, tokens, window))
    assert report["perplexity"] == pytest.approx(perplexity(make_model(**SMALL), windows), 0.02)
    assert f"perplexity        {report['perplexity']:.5g}\n" in run(options)


@pytest.mark.parametrize("family", FAMILIES)
def test_against_finds_the_spoilt_block_and_sees_through_smoothing(run, tmp_path, family):
    source = make_model(family, floats="down_proj|visual", **SMALL)
    original = as_float(source)
    layers = f"{PlainRunner(source).root}.layers"
    original.tensors[f"{layers}.0.mlp.down_proj.weight"] *= 2
    original.tensors[f"{layers}.1.input_layernorm.weight"] *= 4
    for part in "qkv":
        original.tensors[f"{layers}.1.self_attn.{part}_proj.weight"] /= 4
    source.write(tmp_path / "model")
    write_float(original, tmp_path / "float")

    report = run("--json --against float")
    worst, *others = report["blocks"]
    plain, first = PlainRunner(original), f"{layers}.0"
    x = original.tensors[f"{plain.root}.embed_tokens.weight"][IDS]
    x = x + plain.attention_block(first, x, plain.angles(np.indices((len(IDS), 3))[0]))
    right, wrong = (wide(PlainRunner(model).mlp_block(first, x)) for model in (original, source))
    error = np.mean(np.linalg.norm(wrong - right, axis=1) / np.linalg.norm(x + right, axis=1))
    assert worst == {"name": f"{first}.mlp", "error": pytest.approx(error, 0.005)}
    errors = [block["error"] for block in others]
    assert len(errors) == 3
    assert 0.1 > errors[0] >= errors[1] >= errors[2] > 0.001
    ours, theirs = (log_probabilities(model, IDS) for model in (source, original))
    divergence = (np.exp(theirs) * (theirs - ours)).sum(-1).mean()
    assert report["kl_divergence"] == pytest.approx(divergence, 0.05)
    agreement = np.mean(ours.argmax(-1) == theirs.argmax(-1))
    assert report["top1_agreement"] == pytest.approx(agreement, abs=0.08)
    assert report["float_perplexity"] == pytest.approx(perplexity(original, [IDS]), 0.002)
    assert report["perplexity"] == run("--json")["perplexity"]


def test_the_chart_and_the_list_of_blocks(run, tmp_path):
    pytest.importorskip("matplotlib")
    text = run("--against float --chart chart.svg")
    assert len(re.findall(r"\d%  model\.layers\.\d\.(self_attn|mlp)\n", text)) == 4
    assert {"attention", "MLP"} < set(
        re.findall(">(.*)</text>", (tmp_path / "chart.svg").read_text())
    )


def test_a_prompt_is_continued_with_the_likeliest_tokens(run, tmp_path):
    source = make_model(quant_type="W16A16S", vocab_size=len(LETTERS), **SMALL)
    (tmp_path / "model/quant_model_weight_w8a8s.safetensors").unlink()
    source.write(tmp_path / "model")
    (tmp_path / "model/generation_config.json").write_text('{"do_sample": true, "top_k": 20}')
    edit(tmp_path / "model/tokenizer.json", lambda t: t.update(decoder={"type": "Fuse"}))
    ids = [2, 0]
    for _ in range(4):
        ids.append(PlainRunner(source).logits(np.array(ids))[-1].argmax())
    expected = "".join(LETTERS[id] for id in ids[2:])
    assert run("--prompt a好 --new-tokens 4 --json")["continuation"] == expected
    assert run("--prompt a好 --new-tokens 4").endswith(f"\na好{expected}\n")


def test_the_arithmetic_options_reach_the_model(run):
    options = ("", "--scale-bits 19", "--runtime mindie")
    assert len({run(f"--json {option}")["perplexity"] for option in options}) == 3


def test_a_bom_and_crlf_change_nothing(run, tmp_path):
    expected = run()
    (tmp_path / "text").write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    assert run() == expected


def test_a_ruined_model_is_still_evaluated(run, tmp_path):
    source = make_model(**SMALL)
    source.tensors["lm_head.weight"] *= 2000
    source.write(tmp_path / "model")
    report = run("--json")
    assert report["perplexity"] is None
    assert report["loss"] > 710
    assert "perplexity        inf\n" in run()


def test_faults_that_a_card_would_run_are_evaluated_and_reported(run, tmp_path):
    assert run("--json")["faults"] == []
    edit(tmp_path / "model/config.json", lambda config: config.update(tie_word_embeddings=True))
    (fault,) = run("--json")["faults"]
    assert "lm_head.weight" in fault
    assert fault in run()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--text absent", "No such file or directory: 'absent'"),
        ("--window 257", "at most the model's 256 positions"),
        ("--window 1", "expected at least 2"),
        ("--prompt=", "--prompt: expected 1 or more tokens"),
        ("--prompt a --new-tokens 256", "the model's 256 positions"),
        ("--prompt \udcff", "--prompt: "),
        ("--threads 100000", "threads: expected"),
        ("--numerics exact", "exact"),
        ("--chart chart.svg", "needs --against"),
        ("--against float --chart chart.doc", "ends in .svg"),
        ("--against float --chart absent/chart.svg", "a folder that exists"),
        ("--against absent", "absent: neither a folder"),
        ("--against model", "found a quantised one"),
    ],
)
def test_bad_options(run, options, message):
    assert message in run(options, status=2)


@pytest.mark.parametrize(
    ("file", "contents", "message"),
    [
        ("text", b"a", "text: expected 2 or more tokens, found 1"),
        ("text", b"ab\xe9", "text: byte 2 is not UTF-8"),
        ("text", TEXT.encode("utf-16-le"), "UTF-16"),
        ("model/tokenizer.json", b"{", "model: the tokenizer"),
        ("model/generation_config.json", b"[", "generation_config.json"),
        ("float/model.safetensors", b"", "float: "),
    ],
)
def test_bad_files(run, tmp_path, file, contents, message):
    (tmp_path / file).write_bytes(contents)
    assert message in run("--against float", status=2)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("float/model.safetensors", lambda t: t.pop("lm_head.weight"), "weight' is missing"),
        ("float/model.safetensors", lambda t: t["lm_head.weight"].fill(np.nan), "NaN"),
        ("float/config.json", lambda c: c.update(num_hidden_layers=1), "another model"),
        ("float/config.json", lambda c: c.update(model_type="llama"), "another model"),
        ("model/tokenizer.json", lambda t: t["model"]["vocab"].update(q=70), "token 70"),
    ],
)
def test_files_that_do_not_fit(run, tmp_path, file, change, message):
    edit(tmp_path / file, change)
    assert message in run("--against float", status=2)


def test_a_missing_tokenizer_is_not_made_up(run, tmp_path):
    for file in tmp_path.glob("model/tokenizer*"):
        file.unlink()
    assert "has no tokenizer" in run(status=2)


def test_the_command_keeps_stdout_clean_and_runs_no_foreign_code(run, tmp_path):
    linsparse.Checkpoint("model").compress("vllm", layout="vllm", tp=2)
    mark = f"open({str(tmp_path / 'ran')!r}, 'w')"
    classes = {
        "AutoConfig": "own.A",
        "AutoModelForCausalLM": "own.B",
        "AutoTokenizer": ["own.C"] * 2,
    }
    for file in ("vllm/config.json", "vllm/tokenizer_config.json", "float/config.json"):
        edit(tmp_path / file, lambda settings: settings.update(auto_map=classes))
        (tmp_path / file).with_name("own.py").write_text(mark)
    (tmp_path / "float/custom_generate").mkdir()
    (tmp_path / "float/custom_generate/generate.py").write_text(mark)
    command = "-m linsparse.evaluate vllm --text text --against float --prompt 好 --json"
    result = subprocess.run(
        [sys.executable, *command.split()], input="y\n" * 9, capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["perplexity"] == pytest.approx(
        run("--json")["perplexity"], 0.02
    )
    assert '"prompt": "好"' in result.stdout
    assert "56/56" in result.stderr
    assert not (tmp_path / "ran").exists()
