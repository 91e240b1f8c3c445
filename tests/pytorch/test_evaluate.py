"""python -m linsparse.evaluate"""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from checkpoints import FAMILIES, edit, empty_model, make_model, save, scales_of
from inputs import make_qwen3_5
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

    def run(options="", status=0, text=("--text", "text")):
        try:
            actual = main(["model", *text, *options.split()])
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


@pytest.mark.parametrize("onednn", [False, True])
def test_the_float_model_multiplies_slab_by_slab(monkeypatch, onednn):
    from linsparse.evaluate._float_model import _product

    monkeypatch.setattr(torch.backends.mkldnn, "enabled", onednn)
    generator = torch.Generator().manual_seed(1)
    # Small integers, whose sums are exact in float32 but not in float16.
    x, weight = (torch.randint(0, 4, (n, 9000), generator=generator).half() for n in (5, 150))
    expected = x.double() @ weight.double().T + weight[:, 0]
    assert torch.equal(_product(x, weight, weight[:, 0]), expected.float())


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


def test_a_prompt_needs_no_text_and_can_go_through_the_chat_template(run, tmp_path):
    template = "x{{ messages[0].content }}{% if add_generation_prompt %}y{% endif %}"
    (tmp_path / "model/chat_template.jinja").write_text(template)
    plain, chat = (
        run(f"--prompt {words} --new-tokens 9 --json", text=()) for words in ("xaby", "ab --chat")
    )
    assert "perplexity" not in plain
    assert chat["continuation"] == plain["continuation"] != ""
    assert run("--prompt ab --chat --new-tokens 9", text=()) == chat["continuation"] + "\n"
    assert "--text, --prompt or both" in run(status=2, text=())
    assert "--against needs --text" in run("--prompt a --against float", status=2, text=())


def test_against_another_checkpoint(run, tmp_path):
    linsparse.Checkpoint("model").compress("same", layout="vllm", tp=1)
    report = run("--json --against same")
    assert report["other_perplexity"] == report["perplexity"]
    assert (report["kl_divergence"], report["top1_agreement"]) == (0, 1)

    linsparse.Checkpoint("model").compress("mindie", layout="mindie", tp=2)
    assert 0 < run("--json --against mindie")["kl_divergence"] < 0.01
    assert "other perplexity" in run("--against mindie --chart chart.png")

    source = make_model(**SMALL)
    source.tensors["model.layers.1.mlp.down_proj.weight"] *= 2
    source.write(tmp_path / "changed")
    sublayers = run("--json --against changed")["blocks"]
    assert [each["name"] for each in sublayers if each["error"]] == ["model.layers.1.mlp"]

    make_model(num_hidden_layers=1, **SMALL).write(tmp_path / "shorter")
    assert "another model" in run("--against shorter", status=2)


def test_qwen3_5s_linear_attention_is_a_sublayer(run, tmp_path):
    source = make_qwen3_5(**SMALL)
    original, spoilt = as_float(source), "model.language_model.layers.0.linear_attn"
    original.tensors[f"{spoilt}.out_proj.weight"] *= 2
    source.write(tmp_path / "model")
    write_float(original, tmp_path / "float")
    report = run("--json --against float --prompt a --new-tokens 2")
    worst, *others = report["blocks"]
    assert (worst["name"], len(others)) == (spoilt, 3)
    assert worst["error"] > 0.2 > others[0]["error"]
    assert report["perplexity"] == pytest.approx(perplexity(source, [IDS]), 0.02)
    assert report["float_perplexity"] == pytest.approx(perplexity(original, [IDS]), 0.005)


def test_a_fault_that_leaves_the_model_intact_is_reported(run, tmp_path):
    linsparse.Checkpoint("model").compress("mindie", layout="mindie", tp=1)
    edit(tmp_path / "mindie/config.json", lambda config: config.update(quantize="w8a8s"))
    (fault,) = run("--json --against mindie")["faults"]
    assert re.search("mindie.*quantize", fault)
    assert f"fault: {fault}" in run("--against mindie")


def test_a_lack_of_memory_is_one_line(run, monkeypatch):
    monkeypatch.setattr(linsparse.torch.RMSNorm, "forward", lambda *_: torch.empty(1 << 55))
    assert run(status=2).endswith("linsparse.evaluate: out of memory\n")


def test_a_chart_that_fails_leaves_the_old_one(run, tmp_path, monkeypatch, capsys):
    def fill_the_disk(_, path, **__):
        path.write_text("<svg")
        raise OSError("No space left on device")

    (tmp_path / "chart.svg").write_text("old")
    before = set(tmp_path.iterdir())
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", fill_the_disk)
    assert main(["model", "--text", "text", "--against", "float", "--chart", "chart.svg"]) == 2
    assert "No space left" in capsys.readouterr().err
    assert (tmp_path / "chart.svg").read_text() == "old"
    assert set(tmp_path.iterdir()) == before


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


def test_what_verify_faults_is_refused_on_either_side(run, tmp_path):
    assert run("--json")["faults"] == []
    make_model(**SMALL).write(tmp_path / "other")
    for folder in ("other", "model"):
        edit(tmp_path / folder / "config.json", lambda c: c.update(tie_word_embeddings=True))
        message = run("--against other", status=2)
        assert re.search(f"evaluate: {folder}: .*verify.*lm_head.weight", message)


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
        ("--chat", "--chat needs --prompt"),
        ("--prompt a --chat", "model: has no chat template"),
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
        ("model/tokenizer.json", b"{", "tokenizer.json: expected JSON"),
        ("model/tokenizer.json", b"{}", "model: the tokenizer"),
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
