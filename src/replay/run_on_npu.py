"""Runs the cases beside this file on an Atlas inference card (Ascend 310P), through torch_npu.

    python3 run_on_npu.py [--device npu:0]
    linsparse identify THIS_FOLDER          # here or on any other machine

It leaves each result in its case's folder as actual.npy, and needs NumPy, torch and torch_npu but
not linsparse. It follows torch_npu's interface, and has only been run against a mock of it.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]
import torch_npu  # type: ignore[import-not-found]


def run_case(folder: Path, device: str) -> None:
    x, weight, index, bias, scale = (
        np.load(folder / f"{name}.npy") for name in ("x", "weight", "index", "bias", "deq_scale")
    )
    arrays = (x, weight, index, bias.reshape(1, -1), scale.view(np.int64).reshape(1, -1))
    tensors = [torch.from_numpy(array).to(device) for array in arrays]
    output = torch_npu.npu_matmul_compress_dequant(*tensors)
    np.save(folder / "actual.npy", output.cpu().numpy())


def main() -> int:
    parser = argparse.ArgumentParser(description="Run linsparse's cases through torch_npu.")
    parser.add_argument("--device", default="npu:0", help="the card to use (default: npu:0)")
    device = parser.parse_args().device

    folders = sorted(path.parent for path in Path(__file__).resolve().parent.glob("*/x.npy"))
    if not folders:
        print("found no case folder beside this script", file=sys.stderr)
        return 2
    # Results of an earlier run must not pass for this one's, even if this one crashes.
    for folder in folders:
        (folder / "actual.npy").unlink(missing_ok=True)

    status = 0
    for folder in folders:
        try:
            run_case(folder, device)
            print(f"ran {folder.name}")
        except RuntimeError as error:
            print(f"could not run {folder.name}: {error}", file=sys.stderr)
            status = 2
    return status


if __name__ == "__main__":
    sys.exit(main())
