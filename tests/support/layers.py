"""A small random layer in a case folder, with its output worked out by NumPy."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

OPERANDS = ["x", "weight", "index", "bias", "deq_scale"]


def bell(shape, seed=0):
    return np.random.default_rng(seed).normal(0, 2.4, shape).round().astype(np.int8)


@dataclass
class Layer:
    folder: Path
    arrays: dict

    @classmethod
    def make(cls, cli, folder, m=6, n=192, k=320):
        random = np.random.default_rng(1)
        x = random.integers(-128, 128, (m, k), np.int8)
        dense = bell((n, k))
        bias = random.integers(-(2**17), 2**17, n, np.int32)
        scale = random.uniform(1e-4, 1e-3, n).astype(np.float32)
        sums = x.astype(np.int32) @ dense.T.astype(np.int32) + bias
        arrays = {
            "x": x,
            "dense": dense,
            "bias": bias,
            "scale": scale,
            "deq_scale": scale.view(np.uint32).astype(np.uint64),
            "sums": sums,
            "output": (sums.astype(np.float32) * scale).astype(np.float16),
        }
        for name in ["x", "dense", "bias", "deq_scale"]:
            np.save(folder / f"{name}.npy", arrays[name])
        cli("compress", folder / "dense.npy", "-o", folder)
        for name in ["weight", "index"]:
            arrays[name] = np.load(folder / f"{name}.npy")
        return cls(folder, arrays)

    def copy_to(self, folder):
        return Layer(Path(shutil.copytree(self.folder, folder)), self.arrays)

    def __getitem__(self, name):
        return self.arrays[name]

    def arguments(self, **replaced):
        """The five tensor options of `run`."""
        paths = {name: self.folder / f"{name}.npy" for name in OPERANDS} | replaced
        return [f"--{name.replace('_', '-')}={path}" for name, path in paths.items()]
