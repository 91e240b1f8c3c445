"""linsparse probe, its script against a mock of torch_npu, and linsparse identify."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from devices import ALL_NUMERICS, case_folders, emulate, load_case, write_operation


@pytest.fixture
def probe(cli, tmp_path):
    cli("probe", "-o", tmp_path / "探针 probe")
    return tmp_path / "探针 probe"


def answer(probe, *numerics):
    for case in case_folders(probe):
        np.save(case / "actual.npy", emulate(load_case(case), *numerics))


def run_script(cli, probe, quirk=""):
    """The script on the mock card, which may have one of the quirks that its torch_npu knows."""
    here = Path(__file__).parent
    env = {
        **os.environ,
        "PYTHONPATH": f"{here / 'mock_card'}{os.pathsep}{here.parent / 'support'}",
        "LINSPARSE_CLI": str(cli.program),
        "MOCK_QUIRK": quirk,
    }
    command = [sys.executable, "-B", probe / "run_on_npu.py", "--device", "npu:3"]
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("numerics", ALL_NUMERICS, ids=str)
def test_every_combination_is_identified_with_options_that_work(cli, probe, numerics):
    answer(probe, *numerics)
    verdict = json.loads(cli("identify", probe, "--json").stdout)["verdict"]
    (found,) = verdict["exact"]
    assert verdict["decided"]
    assert (
        found["model"],
        found["scale_bits"],
        found["accumulator"],
        found["overflow"],
    ) == numerics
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
    assert "npu_quant_matmul" not in result.stdout
    assert (
        "use the numerics documented,scale_bits=19,accumulator=round16\n"
        in cli("identify", probe).stdout
    )


@pytest.mark.parametrize("quirk", ["old_torch", "old_torch_npu", "old_cann"])
def test_without_the_compressed_operator_the_script_falls_back_and_says_so(cli, probe, quirk):
    result = run_script(cli, probe, quirk)
    assert result.returncode == 0, result.stderr
    assert "Falling back to npu_quant_matmul" in result.stdout
    assert "CANN 9.0.0" in result.stdout
    assert (
        "use the numerics documented,accumulator=half_up16,overflow=infinity\n"
        in cli("identify", probe).stdout
    )


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (".to(torch.uint64)", "expected uint64"),
        ("torch.npu.set_device(device)", "current device"),
        ("torch_npu.npu.set_compile_mode(jit_compile=False)", "jit_compile"),
        (".reshape(1, -1)", "[1, n]"),
    ],
)
def test_the_mock_insists_on_each_step_of_the_calling_sequence(cli, probe, step, words):
    script = probe / "run_on_npu.py"
    script.write_text(script.read_text().replace(step, ""))
    assert words in run_script(cli, probe).stderr


def test_cases_may_have_only_a_dense_weight(cli, probe):
    answer(probe, "ieee", 19)
    for path in [*probe.glob("*/weight.npy"), *probe.glob("*/index.npy")]:
        path.unlink()
    assert "use the numerics ieee,scale_bits=19\n" in cli("identify", probe).stdout


def test_a_case_that_the_card_refuses_leaves_no_old_result(cli, probe):
    answer(probe)
    result = run_script(cli, probe, "refuses_shifts")
    assert result.returncode == 2
    assert "could not run shifted_scales: aclnn refused" in result.stderr
    report = cli("identify", probe, status=2).stdout
    assert "This leaves out 1 case" in report
    assert "use the numerics documented,scale_bits=19,accumulator=round16\n" in report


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
    assert len(verdict["exact"]) == 16


def test_scales_that_the_default_model_refuses_can_be_identified(cli, probe, tmp_path):
    case = load_case(probe / "scale_bits")
    case["deq_scale"] = (case["deq_scale"] | 1 << 31).astype(np.int32).astype(np.int64)
    write_operation(tmp_path / "0_LinearSparseOperation", case, emulate(case, "ieee"))
    for command, status in (("identify", 0), ("replay", 2)):
        report = cli(command, tmp_path / "0_LinearSparseOperation", status=status).stdout
        assert "use the numerics ieee\n" in report
        assert "not ruled out" in report
