"""A card that refuses what the real interface does. Its two operators round differently, so that a
test can tell which one ran."""

import os
import subprocess
import tempfile

import numpy as np
import torch
from devices import emulate

QUIRK = os.environ["MOCK_QUIRK"]


class Npu:
    device = "npu:0"
    jit_compile = True

    def set_device(self, device):
        self.device = device

    def set_compile_mode(self, jit_compile):
        self.jit_compile = jit_compile


npu = torch.npu = Npu()


def require(holds, message):
    if not holds:
        raise RuntimeError(message)


def arrays(tensors, dtypes):
    require(not npu.jit_compile, "aclnn operators need jit_compile=False")
    for tensor, dtype in zip(tensors, dtypes.split(), strict=True):
        require(tensor.device == npu.device, "a tensor is not on the current device")
        require(tensor.array.dtype == dtype, f"expected {dtype}, found {tensor.array.dtype}")
    return [tensor.array for tensor in tensors]


def decompress(weight, index, n, k):
    with tempfile.TemporaryDirectory() as folder:
        weight.tofile(f"{folder}/w.bin")
        index.tofile(f"{folder}/i.bin")
        command = f"decompress --weight w.bin --index i.bin --n {n} --k {k} -o d.npy".split()
        subprocess.run([os.environ["LINSPARSE_CLI"], *command], cwd=folder, check=True)
        return np.load(f"{folder}/d.npy")


def npu_matmul_compress_dequant(x1, x2, compress_index, bias, scale, *, offsetW=None, offsetX=None):
    require(QUIRK != "old_cann", "aclnnMatmulCompressDequant not in libopapi.so")
    require(offsetW is None and offsetX in (None, 0), "offsets are not supported")
    tensors = (x1, x2, compress_index, bias, scale)
    x, weight, index, bias, scale = arrays(tensors, "int8 int8 int8 int32 uint64")
    require((x.ndim, weight.ndim, index.ndim) == (2, 1, 1), "expected ranks 2, 1 and 1")
    require(bias.shape == scale.shape == (1, bias.size), "expected a bias and a scale of [1, n]")
    require(scale.size % 16 == 0, "a card returns zeros unless the scales are a multiple of 16")
    require(QUIRK != "refuses_shifts" or not (scale >> 36).any(), "aclnn refused this call")
    dense = decompress(weight, index, bias.size, x.shape[1])
    case = {"x": x, "dense": dense, "bias": bias, "deq_scale": scale}
    return torch.Tensor(emulate(case, "documented", 19, "round16"), npu.device)


def npu_quant_matmul(x1, x2, scale, *, bias, output_dtype):
    x, weight, scale, bias = arrays((x1, x2, scale, bias), "int8 int8 int64 int32")
    require(x.shape[-1] == weight.shape[0], "expected a weight of [k, n]")
    require(bias.shape == scale.shape == weight.shape[1:], "expected a bias and a scale of [n]")
    require(output_dtype == torch.float16, "expected a float16 output")
    case = {"x": x, "dense": weight.T, "bias": bias, "deq_scale": scale}
    return torch.Tensor(emulate(case, "documented", 32, "half_up16", "infinity"), npu.device)


if QUIRK == "old_torch_npu":
    del npu_matmul_compress_dequant
