"""Evaluation's steps, from the command's arguments to its report."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from tqdm import tqdm
from transformers import GenerationConfig, PreTrainedModel

import linsparse.torch
from linsparse import Checkpoint, Error, Numerics
from linsparse.evaluate._float_model import check_same_model, load_float_model
from linsparse.evaluate._scores import Scores
from linsparse.evaluate._sublayer_errors import SublayerErrors
from linsparse.evaluate._tokenizer import Tokenizer

DEFAULT_WINDOW = 512


@torch.inference_mode()
def evaluate(arguments: Namespace, text: str | None, numerics: Numerics) -> dict[str, Any]:
    report: dict[str, Any] = {"faults": []}

    def load(folder: Path) -> PreTrainedModel:
        print(f"Checking and loading {folder}", file=sys.stderr)
        report["faults"] += verify(folder, arguments.threads)
        if arguments.threads:
            torch.set_num_threads(arguments.threads)
        return linsparse.torch.load(folder, numerics=numerics, runtime=arguments.runtime)

    model = load(arguments.checkpoint)
    tokenizer = Tokenizer(arguments.checkpoint, model.config)
    positions = model.config.get_text_config().max_position_embeddings
    if arguments.prompt is not None:  # Its mistakes must not wait for the text.
        prompt = tokenizer.encode("--prompt", arguments.prompt, least=1, chat=arguments.chat)
        check_length("--prompt with --new-tokens", prompt.numel() + arguments.new_tokens, positions)

    if text is not None:
        whole_text = tokenizer.encode(arguments.text, text, least=2)
        ids = whole_text[:, : arguments.tokens]
        window = arguments.window or min(DEFAULT_WINDOW, positions)
        check_length("--window", window, positions)
        report |= {"tokens_in_text": whole_text.numel(), "tokens": ids.numel(), "window": window}
        if arguments.against is None:
            report |= score([model], ids, window)
        elif is_quantized(folder := find_model(arguments.against)):
            other = load(folder)
            check_same_model(folder, other.config, model.config)
            report |= compare(model, other, "other", ids, window)
        else:
            print(f"Loading {folder}", file=sys.stderr)
            report |= compare(model, load_float_model(folder, model), "float", ids, window)

    if arguments.prompt is not None:
        print("Continuing the prompt", file=sys.stderr)
        new_text = tokenizer.decode_after(prompt, generate(model, prompt, arguments.new_tokens))
        report |= {"prompt": arguments.prompt, "chat": arguments.chat, "continuation": new_text}
    return report


def verify(folder: Path, threads: int | None) -> list[str]:
    """Refuses a faulty model. Returns the faults that only stop a runtime from loading it."""
    faults = Checkpoint(folder).verify(threads=threads).faults
    if serious := [fault for fault in faults if fault.severity != "unloadable"]:
        raise Error(
            f"{folder}: `linsparse checkpoint verify` finds {len(faults)} fault(s), such as:"
            f" {serious[0]}"
        )
    return [f"{folder}: {fault}" for fault in faults]


def find_model(source: str) -> Path:
    if Path(source).is_dir():
        return Path(source)
    try:
        return Path(snapshot_download(source, local_files_only=True))
    except (OSError, ValueError):
        raise Error(f"{source}: neither a folder, nor a model in the hub's local cache") from None


def is_quantized(folder: Path) -> bool:
    """MindIE keeps the description in each rank's folder."""
    return any(any(folder.glob(f"{place}quant_model_description*")) for place in ("", "part*/"))


def check_length(option: str, tokens: int, positions: int) -> None:
    if tokens > positions:
        raise Error(f"{option}: expected at most the model's {positions} positions, found {tokens}")


def compare(
    model: PreTrainedModel, other: PreTrainedModel, other_name: str, ids: torch.Tensor, window: int
) -> dict[str, Any]:
    errors = SublayerErrors(model, other)
    scores = score([model, other], ids, window, other_name)
    return scores | {"blocks": errors.worst_first(ids.numel())}


def score(
    models: list[PreTrainedModel], ids: torch.Tensor, window: int, other_name: str = ""
) -> dict[str, Any]:
    scores = Scores(other_name)
    with tqdm(desc="Evaluating", total=ids.numel(), unit=" tokens") as progress:
        for part in ids.split(window, dim=1):
            scores.add(part[0], *(each(part, use_cache=False).logits[0] for each in models))
            progress.set_postfix(perplexity=scores.summary()["perplexity"], refresh=False)
            progress.update(part.numel())
    return scores.summary()


def generate(model: PreTrainedModel, prompt: torch.Tensor, new_tokens: int) -> torch.Tensor:
    # Of the checkpoint's settings only the end of a text counts, so that runs can be compared.
    ends = model.generation_config.eos_token_id
    model.generation_config = GenerationConfig(
        do_sample=False, max_new_tokens=new_tokens, eos_token_id=ends, pad_token_id=0
    )
    return model.generate(prompt, attention_mask=torch.ones_like(prompt))
