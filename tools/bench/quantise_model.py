"""Downloads a small Llama-style model and quantises it to W8A8S: 4 bits plus 1 % outliers."""

import argparse
import json
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import deserialize
from w8a8s import Tensors, quantised_layer, write_checkpoint


def read_bfloat16(path: Path) -> dict[str, NDArray[np.float32]]:
    tensors = {}
    for name, tensor in deserialize(path.read_bytes()):  # type: ignore[no-untyped-call]
        if tensor["dtype"] != "BF16":
            raise SystemExit(f"{name}: expected BF16, found {tensor['dtype']}")
        bits = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
        tensors[name] = bits.view(np.float32).reshape(tensor["shape"])
    return tensors


def quantise(name: str, weight: NDArray[np.float32]) -> Tensors:
    """Scales each row so that 99 % of it rounds into 4 bits and its largest value into 8."""
    size = np.abs(weight)
    scale = np.maximum(np.quantile(size, 0.99, axis=1) / 7.5, size.max(axis=1) / 127)
    scale = np.where(scale > 0, scale, 1).astype(np.float32)
    return quantised_layer(name, np.rint(weight / scale[:, None]).astype(np.int8), scale)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    arguments = parser.parse_args()
    config = json.loads(Path(hf_hub_download(arguments.model, "config.json")).read_bytes())
    source = read_bfloat16(Path(hf_hub_download(arguments.model, "model.safetensors")))

    tensors: Tensors = {}
    for name, values in source.items():
        if name.endswith("_proj.weight"):
            tensors |= quantise(name.removesuffix(".weight"), values)
        else:
            tensors[name] = values.astype(np.float16)
    write_checkpoint(arguments.folder, config | {"torch_dtype": "float16"}, [tensors])


if __name__ == "__main__":
    main()
