"""Times linsparse.torch on a checkpoint, beside llama.cpp or another build of linsparse.

Each contestant has a process of its own. They take turns, so that a slow spell of the machine hits
them all. generate_checkpoint.py writes checkpoints of Qwen3's sizes.
"""

import argparse
import multiprocessing
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

# Long enough for the last contestant's OpenMP threads to stop spinning.
PAUSE_SECONDS = 0.25


class Linsparse:
    def __init__(self, checkpoint: Path, threads: int, build: Path | None = None) -> None:
        if build:
            sys.path.insert(0, str(build))
        import torch

        import linsparse.torch

        torch.set_num_threads(threads)
        self.model = linsparse.torch.load(checkpoint)
        self.model.generation_config.eos_token_id = None
        self.ids = torch.arange(1, 8192)[None]

    def run(self, prompt: int, new_tokens: int) -> list[float]:
        """When it began, and when each new token was ready."""
        times = []

        class Clock:
            def put(self, _: object) -> None:
                times.append(time.perf_counter())

            def end(self) -> None:
                pass

        ids = self.ids[:, :prompt]
        self.model.generate(ids, do_sample=False, streamer=Clock(), max_new_tokens=new_tokens)
        return times


class LlamaCpp:
    def __init__(self, file: Path, threads: int, flash_attention: bool) -> None:
        import llama_cpp

        self.api = llama_cpp
        llama_cpp._logger.set_verbose(False)
        llama_cpp.llama_backend_init()
        defaults = llama_cpp.llama_model_default_params()
        model = llama_cpp.llama_model_load_from_file(bytes(file), defaults)
        self.vocabulary = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))
        settings = llama_cpp.llama_context_default_params()
        settings.n_ctx = settings.n_batch = 4096
        settings.n_threads = settings.n_threads_batch = threads
        settings.flash_attn_type = int(flash_attention)
        self.context = llama_cpp.llama_init_from_model(model, settings)

    def run(self, prompt: int, new_tokens: int) -> list[float]:
        import numpy as np

        self.api.llama_memory_clear(self.api.llama_get_memory(self.context), False)
        ids, times = list(range(1, prompt + 1)), [time.perf_counter()]
        for _ in range(new_tokens):
            tokens = (self.api.llama_token * len(ids))(*ids)
            if self.api.llama_decode(self.context, self.api.llama_batch_get_one(tokens, len(ids))):
                raise RuntimeError("llama_decode failed")
            logits = self.api.llama_get_logits_ith(self.context, -1)
            ids = [int(np.ctypeslib.as_array(logits, [self.vocabulary]).argmax())]
            times.append(time.perf_counter())
        return times


contestant: Linsparse | LlamaCpp  # That of this process.


def enter(kind: type[Linsparse | LlamaCpp], *arguments: Any) -> None:
    global contestant
    contestant = kind(*arguments)
    contestant.run(2, 2)


def measure(prompt: int, new_tokens: int) -> tuple[float, float]:
    """Milliseconds for the prompt, and for the median token after it."""
    time.sleep(PAUSE_SECONDS)
    times = contestant.run(prompt, 1 + new_tokens)
    first, *others = (1000 * (times[i + 1] - times[i]) for i in range(1 + new_tokens))
    return first, statistics.median(others)


def list_contestants(arguments: argparse.Namespace) -> dict[str, tuple[Any, ...]]:
    checkpoint, threads = arguments.checkpoint, arguments.threads
    contestants: dict[str, tuple[Any, ...]] = {"linsparse": (Linsparse, checkpoint, threads)}
    if arguments.other_build:
        contestants["other build"] = (Linsparse, checkpoint, threads, arguments.other_build)
    for quant_type in ("Q8_0", "Q5_0") if arguments.gguf else ():
        file = arguments.gguf / f"{checkpoint.name}-{quant_type}.gguf"
        if not file.exists():
            from model_gguf import write_gguf

            write_gguf(checkpoint, file, quant_type)
        contestants[f"llama.cpp {quant_type}"] = (LlamaCpp, file, threads, False)
        contestants[f"llama.cpp {quant_type} flash"] = (LlamaCpp, file, threads, True)
    return contestants


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("checkpoint", type=Path)
    add("--gguf", type=Path, metavar="FOLDER", help="time llama.cpp, and keep its files here")
    add("--other-build", type=Path, metavar="FOLDER", help="time the linsparse package in it")
    add("--prompts", type=int, nargs="+", default=[16, 512], metavar="TOKENS")
    add("--new-tokens", type=int, default=16)
    add("--threads", type=int, default=2)
    add("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    spawn = multiprocessing.get_context("spawn")
    contestants = list_contestants(arguments)
    processes = {name: ProcessPoolExecutor(1, spawn) for name in contestants}
    for entry in [processes[name].submit(enter, *contestants[name]) for name in contestants]:
        entry.result()
    for prompt in arguments.prompts:
        rounds: dict[str, list[tuple[float, float]]] = {name: [] for name in processes}
        for _ in range(arguments.rounds):
            for name, process in processes.items():
                rounds[name].append(process.submit(measure, prompt, arguments.new_tokens).result())
        medians = {
            name: [statistics.median(column) for column in zip(*rounds[name], strict=True)]
            for name in rounds
        }
        print(f"{'milliseconds':24}{f'{prompt} tokens at once':>22}{'each token after':>22}")
        for name, times in medians.items():
            pairs = zip(times, medians["linsparse"], strict=True)
            cells = (f"{theirs:.2f} ({theirs / ours:.2f}×)" for theirs, ours in pairs)
            print(f"{name:24}" + "".join(f"{cell:>22}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
