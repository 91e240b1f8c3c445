"""Times a prepared int8 layer against oneDNN, ONNX Runtime's MLAS and PyTorch's FBGEMM.

Prints a Markdown table, with the ratio to the fastest of the three. docs/performance.md has the
method. LINSPARSE_KERNELS chooses the instruction set of both sides.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import linsparse

Int8 = NDArray[np.int8]
# Given x, a side checks its own result and returns the call to time.
Side = Callable[[Int8], Callable[[], object]]

ROWS = [1, 3, 4, 8, 16, 64]
# k, n and the values of m. No cache holds the second, and there more rows would show nothing new.
LAYERS = {"cache": (1024, 2048, [*ROWS, 256]), "memory": (4096, 32768, ROWS)}
KERNELS = os.environ.get("LINSPARSE_KERNELS") or linsparse.available_kernels()[0]
ENVIRONMENT = {
    # FBGEMM has no AVX-VNNI kernels. Its AVX-512 VNNI on 256 bits is the same arithmetic.
    "FBGEMM_ENABLE_INSTRUCTIONS": {"avx2": "AVX2", "avxvnni": "AVX512_E1_256"}.get(KERNELS, ""),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # The peers get huge pages, as we do.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}
TURNS = 9
TURN_SECONDS = 0.004
CHECKED_COLUMNS = 64
TINY = np.ones((16, 32), np.int8)


def some_sums(x: Int8, dense: Int8) -> NDArray[np.int32]:
    return linsparse.reference.accumulate(x, dense[:CHECKED_COLUMNS])


def unsigned(x: Int8) -> NDArray[np.uint8]:
    """x + 128, which is what the peers are fastest with."""
    return x.view(np.uint8) ^ np.uint8(128)


def ours(dense: Int8) -> Side:
    scale = linsparse.make_deq_scale(0.01)
    layer = linsparse.Layer.from_dense(dense, None, scale, threads=1)

    def with_x(x: Int8) -> Callable[[], object]:
        expected = linsparse.reference.linear(x, dense[:CHECKED_COLUMNS], None, scale)
        np.testing.assert_array_equal(layer(x)[:, :CHECKED_COLUMNS], expected)
        return lambda: layer(x)

    return with_x


def mlas(dense: Int8) -> Side:
    """MatMulInteger, which packs a constant weight once and stops at int32 sums."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    n, k = dense.shape
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w", "zero"], ["y"])],
        "layer",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, ["m", k])],
        [helper.make_tensor_value_info("y", TensorProto.INT32, ["m", n])],
        [
            numpy_helper.from_array(np.ascontiguousarray(dense.T), "w"),
            numpy_helper.from_array(np.array(128, np.uint8), "zero"),
        ],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )

    def with_x(x: Int8) -> Callable[[], object]:
        inputs = {"x": unsigned(x)}
        sums = session.run(["y"], inputs)[0]
        np.testing.assert_array_equal(sums[:, :CHECKED_COLUMNS], some_sums(x, dense))
        return lambda: session.run(["y"], inputs)

    return with_x


def fbgemm(dense: Int8) -> Side:
    """quantized.linear on a prepacked weight, which scales its sums to uint8."""
    import torch

    warnings.filterwarnings("ignore", ".*deprecated")
    torch.backends.quantized.engine = "fbgemm"
    weight = torch._make_per_tensor_quantized_tensor(torch.from_numpy(dense), 1.0, 0)
    packed = torch.ops.quantized.linear_prepack(weight, None)
    linear = torch.ops.quantized.linear
    step = 1024.0

    def with_x(x: Int8) -> Callable[[], object]:
        rows = torch._make_per_tensor_quantized_tensor(torch.from_numpy(unsigned(x)), 1.0, 128)
        sums = linear(rows, packed, step, 128).dequantize().numpy()
        np.testing.assert_allclose(sums[:, :CHECKED_COLUMNS], some_sums(x, dense), atol=step / 2)
        return lambda: linear(rows, packed, step, 128)

    return with_x


def seconds_per_call(call: Callable[[], object], least: float) -> float:
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < least or calls == 0:
        call()
        calls += 1
    return elapsed / calls


def take_turn(call: Callable[[], object]) -> float:
    seconds_per_call(call, TURN_SECONDS / 2)  # Warms the caches.
    return seconds_per_call(call, TURN_SECONDS)


def compete(sides: dict[str, Side], tiny_sides: dict[str, Side], x: Int8) -> dict[str, float]:
    """Each side's median time, less what its call from Python takes with next to no work.

    The sides take turns, so that a noisy spell hits them alike.
    """
    calls = {name: (side(x), tiny_sides[name](TINY[:1])) for name, side in sides.items()}
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(TURNS):
        for name, (call, tiny_call) in calls.items():
            times[name].append(take_turn(call) - take_turn(tiny_call))
    return {name: statistics.median(values) for name, values in times.items()}


def onednn_ratios(program: Path, dense: Int8, rows: list[int]) -> list[float]:
    """From the C++ benchmark, which tries six ways of calling oneDNN."""
    with tempfile.TemporaryDirectory() as folder:
        weights, results = Path(folder, "weights.npy"), Path(folder, "results.json")
        np.save(weights, dense)
        pattern = f"^prepared/file1/[0-9x]+/({'|'.join(map(str, rows))})/"
        options = [f"--benchmark_filter={pattern}", f"--benchmark_out={results}"]
        subprocess.run([program, weights, *options], check=True, stdout=subprocess.DEVNULL)
        return [run["ratio"] for run in json.loads(results.read_bytes())["benchmarks"]]


def make_weight(export: Path | None, n: int, k: int) -> Int8:
    if export is None:  # About the values of msModelSlim's lowbit recipe.
        values = np.random.default_rng(7).normal(0, 3.8, 1 << 22)
        return np.resize(values.round().astype(np.int8), (n, k))
    tensors: dict[str, Any] = linsparse.files.load_safetensors(export)
    layers = [t.ravel() for _, t in sorted(tensors.items()) if t.dtype == np.int8 and t.ndim == 2]
    return np.resize(np.concatenate(layers), (n, k))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the C++ benchmark, linsparse_bench")
    parser.add_argument("--weights", type=Path, help="a W8A8S .safetensors to take values from")
    parser.add_argument("--layer", choices=LAYERS, help="time only this layer")
    arguments = parser.parse_args()
    if any(os.environ.get(name) != value for name, value in ENVIRONMENT.items()):
        # The C library reads its variable only at the start of a process.
        os.execve(sys.executable, sys.orig_argv, {**os.environ, **ENVIRONMENT})

    makers = {"ours": ours, "FBGEMM": fbgemm}
    if linsparse.available_kernels()[0] == KERNELS:  # MLAS cannot be held to an instruction set.
        makers["MLAS"] = mlas
    tiny_sides = {name: make(TINY) for name, make in makers.items()}

    print(f"| {KERNELS} | m | ms | oneDNN | FBGEMM | MLAS | the fastest |\n{'| --- ' * 7}|")
    for layer in [arguments.layer] if arguments.layer else LAYERS:
        k, n, rows = LAYERS[layer]
        dense = make_weight(arguments.weights, n, k)
        sides = {name: make(dense) for name, make in makers.items()}
        for m, onednn in zip(rows, onednn_ratios(arguments.program, dense, rows), strict=True):
            x = np.random.default_rng(m).integers(-128, 128, (m, k), np.int8)
            times = compete(sides, tiny_sides, x)
            own = times.pop("ours")
            ratios = {"oneDNN": onednn} | {name: other / own for name, other in times.items()}
            cells = [ratios.get(name) for name in ("oneDNN", "FBGEMM", "MLAS")]
            text = " | ".join(f"{r:.2f}" if r else "" for r in [*cells, min(ratios.values())])
            print(f"| {layer} | {m} | {own * 1e3:.3g} | {text} |", flush=True)


if __name__ == "__main__":
    main()
