"""linsparse probe, its script against a mock of torch_npu, and linsparse identify."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from devices import ALL_NUMERICS, case_folders, emulate, load_case, write_operation

MOCK_TORCH = """
class Tensor:
    def __init__(self, array, device="cpu"):
        self.array, self.device = array, device

    def to(self, device):
        return Tensor(self.array, device)

    def cpu(self):
        return self.to("cpu")

    def numpy(self):
        assert self.device == "cpu"
        return self.array

from_numpy = Tensor
"""

MOCK_TORCH_NPU = """
import os, subprocess, tempfile
import numpy as np
from devices import emulate
from torch import Tensor

def npu_matmul_compress_dequant(x1, x2, compress_index, bias, scale):
    tensors = (x1, x2, compress_index, bias, scale)
    assert {tensor.device for tensor in tensors} == {"npu:3"}
    assert [tensor.array.dtype.name for tensor in tensors] == ["int8"] * 3 + ["int32", "int64"]
    (_, k), (one, n) = x1.array.shape, bias.array.shape
    assert one == 1 and scale.array.shape == (1, n)
    if os.environ["REFUSE_SHIFT"] and (scale.array >> 36).any():
        raise RuntimeError("aclnn refused this call")
    with tempfile.TemporaryDirectory() as folder:
        x2.array.tofile(f"{folder}/w.bin")
        compress_index.array.tofile(f"{folder}/i.bin")
        command = f"decompress --weight w.bin --index i.bin --n {n} --k {k} -o d.npy".split()
        subprocess.run([os.environ["LINSPARSE_CLI"], *command], cwd=folder, check=True)
        dense = np.load(f"{folder}/d.npy")
    case = {"x": x1.array, "dense": dense, "bias": bias.array, "deq_scale": scale.array}
    return Tensor(emulate(case, "documented", 19, "round16"), x1.device)
"""


@pytest.fixture
def probe(cli, tmp_path):
    cli("probe", "-o", tmp_path / "探针 probe")
    return tmp_path / "探针 probe"


def answer(probe, *numerics):
    for case in case_folders(probe):
        np.save(case / "actual.npy", emulate(load_case(case), *numerics))


def run_script(cli, probe, refuse_shift=""):
    mocks = probe.parent / "mocks"
    mocks.mkdir()
    (mocks / "torch.py").write_text(MOCK_TORCH)
    (mocks / "torch_npu.py").write_text(MOCK_TORCH_NPU)
    env = {
        **os.environ,
        "PYTHONPATH": f"{mocks}{os.pathsep}{Path(__file__).parent.parent / 'support'}",
        "LINSPARSE_CLI": str(cli.program),
        "REFUSE_SHIFT": refuse_shift,
    }
    command = [sys.executable, "-B", probe / "run_on_npu.py", "--device", "npu:3"]
    return subprocess.run(command, env=env, capture_output=True, text=True, cwd=mocks)


@pytest.mark.parametrize("numerics", ALL_NUMERICS, ids=str)
def test_every_combination_is_identified_with_options_that_work(cli, probe, numerics):
    answer(probe, *numerics)
    verdict = json.loads(cli("identify", probe, "--json").stdout)["verdict"]
    (found,) = verdict["exact"]
    assert verdict["decided"]
    assert (found["model"], found["scale_bits"], found["accumulator"]) == numerics
    cli("check", probe, *found["options"].split())


@pytest.mark.parametrize(
    "numerics",
    [
        ("documented", 32, "round15"),
        ("documented", 19, "round17"),
        ("documented", 19, "round23"),
        ("ieee", 19, "truncate17"),
        ("ieee", 32, "truncate24"),
        ("documented", 20, "float32"),
        ("documented", 31, "float32"),
    ],
    ids=str,
)
def test_a_device_that_we_cannot_emulate_is_called_so(cli, probe, numerics):
    answer(probe, *numerics)
    report = cli("identify", probe, status=1).stdout
    assert "No numerics that linsparse emulates explain these outputs" in report
    assert "use " not in report
    assert "explained by model" in report, "what the other cases show is still worth having"


def test_the_script_runs_against_a_mock_card(cli, probe):
    result = run_script(cli, probe)
    assert result.returncode == 0, result.stderr
    assert "use --scale-bits 19 --accumulator round16\n" in cli("identify", probe).stdout


def test_a_case_that_the_card_refuses_leaves_no_old_result(cli, probe):
    answer(probe)
    result = run_script(cli, probe, refuse_shift="yes")
    assert result.returncode == 2
    assert "could not run shifted_scales: aclnn refused" in result.stderr
    report = cli("identify", probe, status=2).stdout
    assert "This leaves out 1 case" in report
    assert "use --scale-bits 19 --accumulator round16\n" in report


def test_no_results_give_no_verdict(cli, probe, tmp_path):
    result = cli("identify", probe, status=2)
    assert "no outputs" in result.stdout
    assert "actual.npy is missing" in result.stderr
    (tmp_path / "empty").mkdir()
    assert "found none" in cli.refuses("identify", tmp_path / "empty")


def test_a_dump_shows_only_what_its_data_can(cli, probe, tmp_path):
    case = load_case(probe / "scale_bits")
    output = emulate(case, "ieee", 19, "round16")
    write_operation(tmp_path / "dump" / "0_LinearSparseOperation", case, output)
    verdict = json.loads(cli("identify", tmp_path / "dump", "--json").stdout)["verdict"]
    assert (verdict["decided"], verdict["summary"]) == (False, "scale bits 19")
    assert len(verdict["exact"]) == 6


def test_scales_that_the_default_model_refuses_can_be_identified(cli, probe, tmp_path):
    case = load_case(probe / "scale_bits")
    case["deq_scale"] = (case["deq_scale"] | 1 << 31).astype(np.int32).astype(np.int64)
    write_operation(tmp_path / "0_LinearSparseOperation", case, emulate(case, "ieee"))
    for command, status in (("identify", 0), ("replay", 2)):
        report = cli(command, tmp_path / "0_LinearSparseOperation", status=status).stdout
        assert "use --numerics ieee\n" in report
        assert "not ruled out" in report
