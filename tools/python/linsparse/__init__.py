"""Huawei Ascend's LinearSparse operator on a CPU, bit for bit, and its compressed weight format.

    weight, index = linsparse.compress(dense)
    y = linsparse.linear_sparse(x, weight, bias, linsparse.make_deq_scale(scales), index)

Arrays are NumPy arrays or CPU torch tensors, with any strides. No value is ever cast.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from linsparse import files, reference, testing
from linsparse._core import (
    Checkpoint,
    HalfLayer,
    Layer,
    Numerics,
    Status,
    UnshardedModel,
    accumulate,
    available_kernels,
    compress,
    decompress,
    decompress_block,
    default_threads,
    dequantize,
    linear_sparse,
    make_deq_scale,
    npu_matmul_compress_dequant,
    quantize,
    read_deq_scale,
)
from linsparse._core import version as _version
from linsparse._error import Error
from linsparse._report import Conversion, Inspection, Verification

__version__ = _version()

__all__ = [
    "Checkpoint",
    "Conversion",
    "Error",
    "HalfLayer",
    "Inspection",
    "Layer",
    "Numerics",
    "Status",
    "UnshardedModel",
    "Verification",
    "accumulate",
    "available_kernels",
    "compress",
    "decompress",
    "decompress_block",
    "default_threads",
    "dequantize",
    "files",
    "linear_sparse",
    "make_deq_scale",
    "npu_matmul_compress_dequant",
    "quantize",
    "read_deq_scale",
    "reference",
    "testing",
]

if not _TYPE_CHECKING:  # A type checker would take any name for valid.

    def __getattr__(name: str) -> object:
        """Imports the submodules that need PyTorch, each when it is first used."""
        if name in ("torch", "torch_npu"):
            return _import_module(f"linsparse.{name}")
        raise AttributeError(f"module 'linsparse' has no attribute {name!r}")
