"""Evaluation's steps, from the command's arguments to its report."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import torch
import transformers
from tqdm import tqdm

import linsparse.torch
from linsparse import Checkpoint, Error, Numerics
from linsparse.evaluate._float_model import BlockErrors, load_float_model
from linsparse.evaluate._scores import Scores
from linsparse.torch._load import reading

DEFAULT_WINDOW = 512


@torch.inference_mode()
def evaluate(arguments: Namespace, text: str, numerics: Numerics) -> dict[str, Any]:
    print(f"Checking and loading {arguments.checkpoint}", file=sys.stderr)
    # What `load` accepts in spite of these runs as it would on a card, so its harm can be measured.
    faults = Checkpoint(arguments.checkpoint).verify(threads=arguments.threads).faults
    if arguments.threads:
        torch.set_num_threads(arguments.threads)
    model = linsparse.torch.load(arguments.checkpoint, numerics=numerics, runtime=arguments.runtime)
    tokenizer = load_tokenizer(arguments.checkpoint, model.config)
    sizes = model.config.get_text_config()

    def encode(source: Path | str, text: str, least: int) -> torch.Tensor:
        with reading(source):
            ids = torch.tensor([tokenizer.encode(text, verbose=False)])
        if ids.numel() < least:
            raise Error(f"{source}: expected {least} or more tokens, found {ids.numel()}")
        if ids.max() >= sizes.vocab_size:
            raise Error(f"{source}: the tokenizer gives token {ids.max()}, which the model lacks")
        return ids

    whole_text = encode(arguments.text, text, least=2)
    ids = whole_text[:, : arguments.tokens]
    prompt = None if arguments.prompt is None else encode("--prompt", arguments.prompt, least=1)
    window = arguments.window or min(DEFAULT_WINDOW, sizes.max_position_embeddings)
    check_length("--window", window, sizes)
    if prompt is not None:
        check_length("--prompt with --new-tokens", prompt.numel() + arguments.new_tokens, sizes)
    report: dict[str, Any] = {
        "faults": [str(fault) for fault in faults],
        "tokens_in_text": whole_text.numel(),
        "tokens": ids.numel(),
        "window": window,
    }

    if arguments.against is None:
        report |= score(model, None, ids, window)
    else:
        print(f"Loading {arguments.against}", file=sys.stderr)
        float_model = load_float_model(arguments.against, model)
        errors = BlockErrors(model, float_model)
        report |= score(model, float_model, ids, window)
        report["blocks"] = errors.worst_first(ids.numel())
    if prompt is not None:
        print("Continuing the prompt", file=sys.stderr)
        report["prompt"] = arguments.prompt
        report["continuation"] = continuation(model, tokenizer, prompt, arguments.new_tokens)
    return report


def load_tokenizer(
    folder: Path, config: transformers.PreTrainedConfig
) -> transformers.PreTrainedTokenizerBase:
    # AutoTokenizer may rebuild a tokenizer.json as its family's usual kind, with other tokens.
    whole = (folder / "tokenizer.json").exists()
    kind = transformers.PreTrainedTokenizerFast if whole else transformers.AutoTokenizer
    with reading(f"{folder}: the tokenizer"):
        tokenizer = kind.from_pretrained(folder, config=config, trust_remote_code=False)
    # Where there are no files, Transformers makes an empty one.
    if len(tokenizer) <= len(tokenizer.get_added_vocab()):
        raise Error(f"{folder}: has no tokenizer: copy its files from the float model")
    return tokenizer


def check_length(option: str, tokens: int, sizes: transformers.PreTrainedConfig) -> None:
    if tokens > (most := sizes.max_position_embeddings):
        raise Error(f"{option}: expected at most the model's {most} positions, found {tokens}")


def score(
    model: transformers.PreTrainedModel,
    float_model: transformers.PreTrainedModel | None,
    ids: torch.Tensor,
    window: int,
) -> dict[str, Any]:
    scores = Scores()
    with tqdm(desc="Evaluating", total=ids.numel(), unit=" tokens") as progress:
        for part in ids.split(window, dim=1):
            models = [model] if float_model is None else [model, float_model]
            scores.add(part[0], *(each(part, use_cache=False).logits[0] for each in models))
            progress.set_postfix(perplexity=scores.summary()["perplexity"], refresh=False)
            progress.update(part.numel())
    return scores.summary()


def continuation(
    model: transformers.PreTrainedModel,
    tokenizer: transformers.PreTrainedTokenizerBase,
    prompt: torch.Tensor,
    new_tokens: int,
) -> str:
    # Of the checkpoint's settings only the end of a text counts, so that runs can be compared.
    ends = model.generation_config.eos_token_id
    model.generation_config = transformers.GenerationConfig(
        do_sample=False, max_new_tokens=new_tokens, eos_token_id=ends, pad_token_id=0
    )
    ids = model.generate(prompt, attention_mask=torch.ones_like(prompt))
    # Decoded alone, the new tokens might lose their first space.
    before: str = tokenizer.decode(prompt[0], skip_special_tokens=True)
    after: str = tokenizer.decode(ids[0], skip_special_tokens=True)
    return after[len(before) :]
