"""Tensors in .npy, .safetensors, raw and ATB dump files. See `linsparse.testing` for folders."""

from linsparse._core import (
    load_metadata,
    load_safetensors,
    load_tensor,
    save_dump,
    save_npy,
    save_raw,
    save_safetensors,
)

__all__ = [
    "load_metadata",
    "load_safetensors",
    "load_tensor",
    "save_dump",
    "save_npy",
    "save_raw",
    "save_safetensors",
]
