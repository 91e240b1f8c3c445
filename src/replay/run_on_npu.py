"""Runs the cases beside this file on an Atlas inference card (Ascend 310P), through torch_npu.

    python3 run_on_npu.py [--device npu:0]
    linsparse identify THIS_FOLDER          # here or on any other machine

It leaves each result in its case's folder as actual.npy, and needs NumPy, torch and torch_npu but
not linsparse. The compressed operator needs CANN 9.0.0, a torch_npu from March 2026 or later, and
torch 2.3 or later for uint64. Without it, the script says so and multiplies the dense weights with
npu_quant_matmul, which we expect to round alike.

It calls the card as vllm-ascend does, and has only been run against a mock of torch_npu.
torch_npu's kernel is built with other flags than ATB's, so ATB may overflow float16 differently.
"""

import argparse
import sys
from pathlib import Path
from typing import Any, Callable  # noqa: UP035 (cards often have Python 3.8)

import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]
import torch_npu  # type: ignore[import-not-found]

Tensor = Any
Load = Callable[[str], Tensor]


def compressed(x: Tensor, load: Load) -> Tensor:
    # The operator refuses int64, so the words become uint64 once they are on the card.
    scale = load("deq_scale").reshape(1, -1).to(torch.uint64)
    bias = load("bias").reshape(1, -1)
    return torch_npu.npu_matmul_compress_dequant(x, load("weight"), load("index"), bias, scale)


def dense(x: Tensor, load: Load) -> Tensor:
    return torch_npu.npu_quant_matmul(
        x, load("dense").T, load("deq_scale"), bias=load("bias"), output_dtype=torch.float16
    )


def run_case(folder: Path, operator: Callable[[Tensor, Load], Tensor], device: str) -> bool:
    def load(name: str) -> Tensor:
        array = np.load(folder / f"{name}.npy")
        return torch.from_numpy(array.view(np.int64) if name == "deq_scale" else array).to(device)

    try:
        np.save(folder / "actual.npy", operator(load("x"), load).cpu().numpy())
    except RuntimeError as error:
        print(f"could not run {folder.name}: {error}", file=sys.stderr)
        return False
    print(f"ran {folder.name}")
    return True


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

    torch.npu.set_device(device)  # type: ignore[attr-defined, unused-ignore]
    torch_npu.npu.set_compile_mode(jit_compile=False)
    ran = []
    if hasattr(torch_npu, "npu_matmul_compress_dequant") and hasattr(torch, "uint64"):
        ran = [run_case(folder, compressed, device) for folder in folders]
    # A CANN that lacks the operator shows only in every call failing.
    if not any(ran):
        print(
            "npu_matmul_compress_dequant is missing here, or ran no case. It needs CANN 9.0.0, "
            "a torch_npu from March 2026 or later, and torch 2.3 or later."
        )
        if not hasattr(torch_npu, "npu_quant_matmul"):
            print("npu_quant_matmul is missing too, so nothing was run", file=sys.stderr)
            return 2
        print(
            "Falling back to npu_quant_matmul on the dense weights. The results show how that "
            "operator rounds, and nothing about the compressed format."
        )
        ran = [run_case(folder, dense, device) for folder in folders]
    return 0 if all(ran) else 2


if __name__ == "__main__":
    sys.exit(main())
