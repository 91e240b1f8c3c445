"""Seeded inputs for the Python module, as fixtures."""

from dataclasses import dataclass

import numpy as np
import pytest

import linsparse


@dataclass
class Problem:
    """Seeded inputs, and their output by the vendor's formula in NumPy."""

    inputs: dict
    dense: np.ndarray
    multipliers: np.ndarray
    accumulators: np.ndarray
    output: np.ndarray

    def __getattr__(self, name):
        return self.inputs[name]

    def run(self, **changes):
        return linsparse.linear_sparse(**{**self.inputs, **changes})

    def layer(self, **changes):
        inputs = {name: array for name, array in self.inputs.items() if name != "x"}
        return linsparse.Layer(**{**inputs, "k": self.dense.shape[1], **changes})


@pytest.fixture(scope="session")
def make_problem():
    def make(m, n, k):
        random = np.random.default_rng([m, n, k])
        x = random.integers(-128, 128, (m, k), dtype=np.int8)
        dense = random.normal(0, 2.4, (n, k)).round().astype(np.int8)
        bias = random.integers(-9999, 9999, n, dtype=np.int32)
        multipliers = random.random(n, dtype=np.float32) / 100
        deq_scale = multipliers.view(np.uint32).astype(np.uint64)
        accumulators = (x.astype(np.float64) @ dense.T + bias).astype(np.int32)
        output = (accumulators.astype(np.float32) * multipliers).astype(np.float16)
        weight, index = linsparse.compress(dense)
        inputs = {"x": x, "weight": weight, "bias": bias, "deq_scale": deq_scale, "index": index}
        return Problem(inputs, dense, multipliers, accumulators, output)

    return make


@pytest.fixture
def problem(make_problem):
    """Small, with ragged edges."""
    return make_problem(6, 150, 300)
