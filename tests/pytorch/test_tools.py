"""Other people's tools on a loaded model, and our quantising command's refusals."""

import json
import sys

import pytest
from checkpoints import edit, make_model

import linsparse
from linsparse import quantize_model

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

QUESTIONS = [
    {"question": "the quick brown", "choices": ["fox", "lazy dog", "a"], "label": 0},
    {"question": "jumps over", "choices": ["it", "the moon", "b"], "label": 1},
]


def test_lm_eval_runs_a_local_task(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_DATASETS_OFFLINE", "1")
    lm_eval = pytest.importorskip("lm_eval")
    from datasets import Dataset
    from lm_eval.models.huggingface import HFLM
    from lm_eval.tasks import TaskManager

    source = make_model("Llama", tie_word_embeddings=True, hidden_size=96, intermediate_size=280)
    folder = source.write(tmp_path / "model")
    edit(folder / "tokenizer_config.json", lambda settings: settings.update(eos_token="?"))
    model = linsparse.torch.load(folder)
    task = {
        "task": "local",
        "custom_dataset": lambda **_: {"test": Dataset.from_list(QUESTIONS)},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "question",
        "doc_to_choice": "choices",
        "doc_to_target": "label",
        "metric_list": [{"metric": "acc"}],
    }
    harness = HFLM(model, batch_size=4)
    manager = TaskManager(include_defaults=False)
    results = lm_eval.simple_evaluate(harness, tasks=[task], task_manager=manager)

    assert len(results["samples"]["local"]) == len(QUESTIONS)
    for sample in results["samples"]["local"]:
        question, choices = sample["doc"]["question"], sample["doc"]["choices"]
        for choice, (score, _) in zip(choices, sample["filtered_resps"], strict=True):
            ids = torch.tensor(harness.tok_encode(f"{question} {choice}"))
            scores = (
                model(ids[None, :-1]).logits[0].float().log_softmax(-1).gather(1, ids[1:, None])
            )
            assert score == pytest.approx(scores[len(question) - 1 :].sum().item(), 2e-3)


@pytest.mark.parametrize(
    ("calibration", "message"), [(b"a\xe9", "byte 1 is not UTF-8"), (b"ab", "linsparse[quantize]")]
)
def test_a_failed_quantisation_leaves_no_output(
    tmp_path, monkeypatch, capsys, calibration, message
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "msmodelslim", None)
    (tmp_path / "config.json").write_text(json.dumps({}))
    (tmp_path / "text").write_bytes(calibration)
    assert quantize_model.main([".", "output", "--calibration", "text"]) == 2
    assert message in capsys.readouterr().err
    assert {file.name for file in tmp_path.iterdir()} == {"config.json", "text"}
