"""Measures the peak memory of loading a checkpoint in linsparse.torch, and of generating with it.

generate_checkpoint.py writes one of 8 billion weights.
"""

import argparse
import resource
import time
from pathlib import Path

import torch

import linsparse.torch


def peak_bytes() -> int:
    """It counts the mapped pages of files too."""
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    folder = parser.parse_args().checkpoint
    files = sum(file.stat().st_size for file in folder.rglob("*.safetensors"))
    imports = peak_bytes()
    print(f"files {files / 1e9:.2f} GB; Python, PyTorch and Transformers {imports / 1e9:.2f} GB")

    def report(step: str, start: float) -> None:
        seconds, peak = time.perf_counter() - start, peak_bytes()
        ratio = (peak - imports) / files
        print(f"{step}: {seconds:.1f} s, peak {peak / 1e9:.2f} GB, {ratio:.2f} times the files")

    start = time.perf_counter()
    model = linsparse.torch.load(folder)
    report("load", start)
    start = time.perf_counter()
    model.generate(torch.arange(16)[None], min_new_tokens=8, max_new_tokens=8)
    report("8 tokens after 16", start)


if __name__ == "__main__":
    main()
