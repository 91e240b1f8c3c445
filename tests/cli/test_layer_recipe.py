"""The recipe for one layer in docs/cli.md, run as it is written."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
from harness import assert_same
from layers import bell
from safetensors.numpy import save_file

LAYER = "model.layers.0.self_attn.o_proj"


def test_the_ranks_add_the_bias_once(cli, tmp_path):
    # Small whole numbers, so that no rank rounds.
    x, dense, bias = bell((3, 128), 1), bell((32, 128), 2), np.arange(32, dtype=np.int32) * 8
    for rank, columns in enumerate([slice(0, 64), slice(64, 128)]):
        np.save(tmp_path / f"x{rank}.npy", x[:, columns].astype(np.float16) / 2)
        np.save(tmp_path / "dense.npy", dense[:, columns])
        cli("compress", tmp_path / "dense.npy", "-o", tmp_path)
        tensors = {name: np.load(tmp_path / f"{name}.npy") for name in ["weight", "index"]}
        tensors |= {"quant_bias": bias, "deq_scale": np.full(32, 0x3F800000, np.int64)}
        tensors |= {"input_scale": np.float16([0.5]), "input_offset": np.int8([1])}
        file = tmp_path / f"model-rank-{rank}-part-0.safetensors"
        save_file({f"{LAYER}.{name}": array for name, array in tensors.items()}, file)

    page = (Path(__file__).parents[2] / "docs" / "cli.md").read_text("utf-8")
    section = page.split("### One layer of a checkpoint")[1].split("\n## ")[0]
    script = "\n".join(['linsparse() { "$CLI" "$@"; }', *re.findall(r"^    .*", section, re.M)])
    environment = {**os.environ, "CLI": str(cli.program)}
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, check=True)

    total = np.load(tmp_path / "output0.npy") + np.load(tmp_path / "output1.npy")
    assert_same(total, ((x.astype(np.int32) + 1) @ dense.T + bias).astype(np.float16))
