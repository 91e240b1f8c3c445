"""The main job, from the installed module and from the installed command."""

import subprocess
import tempfile
from importlib import metadata, resources
from pathlib import Path

import numpy as np

import linsparse

random = np.random.default_rng(1)
x = random.integers(-128, 128, (16, 1024), dtype=np.int8)
dense = random.normal(0, 2.4, (768, 1024)).round().astype(np.int8)
bias = random.integers(-9999, 9999, 768, dtype=np.int32)
multipliers = random.random(768, dtype=np.float32) / 100
expected = ((x.astype(np.int32) @ dense.T + bias).astype(np.float32) * multipliers).astype("f2")

weight, index = linsparse.compress(dense)
deq_scale = linsparse.make_deq_scale(multipliers)
assert linsparse.linear_sparse(x, weight, bias, deq_scale, index).tobytes() == expected.tobytes()

with tempfile.TemporaryDirectory() as folder:
    inputs = {"x": x, "weight": weight, "index": index, "bias": bias, "deq_scale": deq_scale}
    for name, array in inputs.items():
        np.save(Path(folder, name), array)
    output = Path(folder, "output.npy")
    subprocess.run(["linsparse", "run", folder, "-o", output], check=True)
    assert np.load(output).tobytes() == expected.tobytes()

assert metadata.version("linsparse") == linsparse.__version__
assert all((resources.files(linsparse) / name).is_file() for name in ["py.typed", "_core.pyi"])
print("The module and the command agree with NumPy.")
