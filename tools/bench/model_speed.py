"""Times linsparse.torch beside Transformers in float32, on a few layers of Qwen3's widths.

The weights have the `lowbit` recipe's spread, and `down_proj` stays in float. The vocabulary is
tiny, as a real head would outweigh these few layers.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
import transformers
from generate_checkpoint import write_checkpoint

import linsparse.torch

VOCABULARY = 256


def load_models(layers: int, hidden: int) -> tuple[torch.nn.Module, torch.nn.Module]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        write_checkpoint(folder, layers, VOCABULARY, hidden)
        config = transformers.AutoConfig.from_pretrained(folder)
        theirs = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32)
        return linsparse.torch.load(folder), theirs.eval()


def milliseconds(models: Sequence[torch.nn.Module], tokens: int, seconds: float) -> list[float]:
    """Each model's median pass. They take turns, so that a slow spell of the machine hits both."""
    ids = torch.arange(tokens)[None] % VOCABULARY

    def time_pass(model: torch.nn.Module) -> float:
        start = time.perf_counter()
        model(ids)
        return 1000 * (time.perf_counter() - start)

    rounds: list[list[float]] = []
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or len(rounds) < 3:
        rounds.append([time_pass(model) for model in models])
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def print_row(cells: Iterable[object]) -> None:
    print("".join(f"{cell:>14}" for cell in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=4)
    parser.add_argument("--hidden", type=int, default=2048, choices=(1024, 2048, 4096))
    parser.add_argument("--tokens", type=int, nargs="+", default=[1, 512])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=2, help="at least, for each row")
    arguments = parser.parse_args()

    torch.set_grad_enabled(False)
    models = load_models(arguments.layers, arguments.hidden)
    print_row(["tokens", "threads", "linsparse ms", "float32 ms", "ratio"])
    for tokens in arguments.tokens:
        for threads in arguments.threads:
            torch.set_num_threads(threads)
            ours, theirs = milliseconds(models, tokens, arguments.seconds)
            print_row([tokens, threads, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}"])


if __name__ == "__main__":
    main()
