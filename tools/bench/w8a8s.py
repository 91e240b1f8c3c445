"""Writes a W8A8S checkpoint, for the scripts that make one to measure on."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

Tensors = dict[str, NDArray[Any]]

# Activations are not calibrated: these checkpoints are for sizes and speeds, not for inference.
INPUT_SCALE = 0.05


def quantised_layer(name: str, weight: NDArray[np.int8], scale: NDArray[np.float32]) -> Tensors:
    """The tensors of a layer whose row j stands for `weight[j] * scale[j]`."""
    deq_scale = (scale * INPUT_SCALE).astype(np.float32)
    return {
        f"{name}.weight": weight,
        f"{name}.deq_scale": deq_scale.view(np.uint32).astype(np.int64),
        f"{name}.quant_bias": np.zeros(len(weight), np.int32),
        f"{name}.input_scale": np.full(1, INPUT_SCALE, np.float16),
        f"{name}.input_offset": np.zeros(1, np.float16),
    }


def write_checkpoint(folder: Path, config: Mapping[str, object], files: Iterable[Tensors]) -> None:
    """Writes one safetensors file for each item of `files`, so only one need be in memory."""
    folder.mkdir(parents=True)
    description = {"model_quant_type": "W8A8S", "version": "1.0.0"}
    for number, tensors in enumerate(files):
        save_file(tensors, folder / f"quant_model_weight_w8a8s-{number:05}.safetensors")
        for name in tensors:
            quantised = name.rpartition(".")[0] + ".deq_scale" in tensors
            description[name] = "W8A8S" if quantised else "FLOAT"
    (folder / "quant_model_description.json").write_text(json.dumps(description, indent=2))
    (folder / "config.json").write_text(json.dumps(config, indent=2))
