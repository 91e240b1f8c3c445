"""Usage: run_vectors.py VECTORS PROGRAM... Runs each `PROGRAM FOLDER M K N` on every vector."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

cases = sorted(path.parent for path in Path(sys.argv[1]).glob("*/x.npy"))
assert cases
for case in cases:
    for name in ("x", "weight", "index", "bias", "deq_scale"):
        np.load(case / f"{name}.npy").tofile(f"{name}.bin")
    n, k = np.load(case / "dense.npy").shape
    m = np.load(case / "x.npy").size // k
    for numerics, expected in [("", "output.npy"), ("ieee", "output_ieee.npy")]:
        for program in sys.argv[2:]:
            Path("output.bin").unlink(missing_ok=True)
            run = subprocess.run(
                [program, ".", str(m), str(k), str(n)],
                env={**os.environ, "LINSPARSE_NUMERICS": numerics},
                capture_output=True,
            )
            where = f"{program} on {case.name}"
            assert (run.returncode, run.stdout, run.stderr) == (0, b"", b""), (where, run)
            assert Path("output.bin").read_bytes() == np.load(case / expected).tobytes(), where
print(f"{len(cases)} vectors gave the expected bits")
