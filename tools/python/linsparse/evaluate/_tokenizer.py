"""A checkpoint's tokenizer, with errors that name the text or the file at fault."""

from pathlib import Path

import torch
from torch import Tensor
from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerFast

from linsparse import Error
from linsparse.torch._load import reading


class Tokenizer:
    def __init__(self, folder: Path, config: PreTrainedConfig) -> None:
        # AutoTokenizer may rebuild a tokenizer.json as its family's usual kind, with other tokens.
        kind = PreTrainedTokenizerFast if (folder / "tokenizer.json").exists() else AutoTokenizer
        with reading(f"{folder}: the tokenizer"):
            self._tokenizer = kind.from_pretrained(folder, config=config, trust_remote_code=False)
        # Where there are no files, Transformers makes an empty one.
        if len(self._tokenizer) <= len(self._tokenizer.get_added_vocab()):
            raise Error(f"{folder}: has no tokenizer: copy its files from the float model")
        self._folder = folder
        self._vocabulary = config.get_text_config().vocab_size

    def encode(self, source: Path | str, text: str, least: int, chat: bool = False) -> Tensor:
        """`[1, tokens]`. `source` says where the text came from."""
        if chat:
            text = self._as_chat(text)
        with reading(source):
            # A template writes its own special tokens.
            tokens = self._tokenizer.encode(text, add_special_tokens=not chat, verbose=False)
        if len(tokens) < least:
            raise Error(f"{source}: expected {least} or more tokens, found {len(tokens)}")
        if max(tokens) >= self._vocabulary:
            raise Error(f"{source}: the tokenizer gives token {max(tokens)}, which the model lacks")
        return torch.tensor([tokens])

    def decode_after(self, prompt: Tensor, ids: Tensor) -> str:
        # Decoded alone, the new tokens might lose their first space.
        before: str = self._tokenizer.decode(prompt[0], skip_special_tokens=True)
        after: str = self._tokenizer.decode(ids[0], skip_special_tokens=True)
        return after[len(before) :]

    def _as_chat(self, message: str) -> str:
        if not self._tokenizer.chat_template:
            raise Error(f"{self._folder}: has no chat template, which --chat needs")
        with reading(f"{self._folder}: the chat template"):
            text: str = self._tokenizer.apply_chat_template(
                [{"role": "user", "content": message}], add_generation_prompt=True, tokenize=False
            )
        return text
