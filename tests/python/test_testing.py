"""linsparse.testing. The tests of the library and the command line cover the logic behind it."""

import gc
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from checkpoints import make_model
from devices import case_folders, emulate, load_case, write_operation
from harness import assert_same

import linsparse
from linsparse import Numerics, testing

PAGE = Path(__file__).parent.parent.parent / "docs" / "testing.md"


def fast_path(case, numerics="documented"):
    inputs = (case.x, case.weight, case.bias, case.deq_scale, case.index)
    return linsparse.linear_sparse(*inputs, numerics=numerics)


test_our_own_backend = testing.backend_suite(fast_path)


def failure(backend, case_name, **options):
    with pytest.raises(pytest.fail.Exception) as raised:
        testing.backend_suite(backend, **options)(case_name)
    return str(raised.value)


def test_a_wrong_backend_fails_with_the_report():
    def coarse(case):
        return fast_path(case, Numerics(scale_bits=19))

    message = failure(coarse, "scale_bits")
    assert message.startswith("scale_bits (scales that need")
    assert "first mismatches" in message
    assert "use the numerics documented,scale_bits=19" in message
    testing.backend_suite(coarse, numerics=Numerics(scale_bits=19))("scale_bits")
    testing.backend_suite(coarse, tolerance="ulp:2")("scale_bits")


def test_a_backend_cannot_pass_by_changing_its_inputs():
    def careless(case):
        case.bias[:] = 0
        return fast_path(case)

    assert "differ" in failure(careless, "exact_sums")


@pytest.mark.parametrize("name", ["x", "weight", "index", "bias", "deq_scale", "dense"])
def test_check_fails_a_backend_that_writes_to_an_input(name):
    case = testing.make_case("ragged_edges")
    right = fast_path(case)
    assert case.check(right)
    getattr(case, name).flat[-1] ^= 1
    finding = case.check(right)
    assert (bool(finding), finding.passed, finding.edited_inputs) == (False, False, [name])
    assert finding.comparison.passed
    assert_same(case.expected(), right)


def test_a_case_of_one_s_own(problem, tmp_path):
    case = testing.Case("mine", **{**problem.inputs, "x": problem.x.reshape(2, 3, -1)})
    assert (case.m, case.n, case.k) == (6, 150, 300)
    assert_same(case.dense, problem.dense)
    assert_same(case.expected(), problem.output.reshape(2, 3, -1))
    testing.write_cases(tmp_path / "cases", iter([case]))
    np.save(tmp_path / "cases" / "mine" / "actual.npy", fast_path(case))
    assert testing.check_cases(tmp_path / "cases")
    with pytest.raises(linsparse.Error, match="deq_scale: expected n = 150"):
        testing.Case("short", **{**problem.inputs, "deq_scale": problem.deq_scale[:9]})


def test_the_suite_takes_strict_and_a_seed():
    other = testing.make_case("pruned", seed=5).expected()
    test = testing.backend_suite(lambda case: other, strict=True, seed=5)
    test("pruned")
    assert "differ" in failure(lambda case: other, "pruned")
    (mark,) = test.pytestmark
    assert set(testing.case_names()) > set(mark.args[1]) == set(testing.case_names(strict=True))


def test_the_example_in_the_docs_passes(tmp_path):
    (code,) = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "test_backend.py").write_text(code)
    env = {**os.environ, "PYTHONPATH": str(Path(linsparse.__file__).absolute().parent.parent)}
    command = [sys.executable, "-m", "pytest", "-q"]
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert f"{len(testing.case_names()) + 1} passed" in result.stdout


def test_a_comparison_has_the_report_as_fields():
    expected = np.ones((2, 3, 4), np.float16)
    actual = np.asfortranarray(expected)
    actual[0, 1, 2] += 2**-9
    actual[1, 2, 3] = np.inf
    result = testing.compare(actual, expected)
    assert not result
    assert (result.elements, result.differing, result.mismatches) == (24, 2, 2)
    assert result.histogram == {"2": 1, "inf or NaN": 1}
    assert [(m.position, m.ulps) for m in result.first] == [([0, 1, 2], 2), ([1, 2, 3], None)]
    assert (result.worst[0].actual_bits, result.worst[0].expected_bits) == ("0x7C00", "0x3C00")
    assert (result.worst[0].actual, result.worst[0].expected) == (None, 1.0)
    assert json.loads(result.to_json()) == result
    assert result.shape == [2, 3, 4]
    assert repr(result) == "<Comparison: 2 of 24 elements differ (shape [2, 3, 4])>"
    with pytest.raises(AttributeError, match="there are: passed, "):
        _ = result.ok

    testing.assert_matches(actual[0], expected[0], tolerance="ulp:2")
    with pytest.raises(AssertionError, match=r"(?s)1 of 12 elements differ.*\[1, 2\]"):
        testing.assert_matches(actual[0], expected[0])


@pytest.mark.parametrize("dtype", [np.int8, np.int32])
def test_integers_are_compared(dtype):
    expected = np.zeros((2, 3), dtype)
    actual = expected.copy()
    actual[1, 2] = -2
    assert testing.compare(actual, expected, tolerance="ulp:2")
    (first,) = testing.compare(actual, expected).first
    assert first == {"position": [1, 2], "actual": -2, "expected": 0, "ulps": 2}


ONES = np.ones((2, 3), np.float16)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: testing.compare(ONES.astype(np.float32), ONES), "actual.*float16.*float32"),
        (lambda: testing.compare(ONES, ONES.tolist()), "expected.*list"),
        (lambda: testing.compare(ONES[None], ONES), r"actual.*\[2, 3\].*\[1, 2, 3\]"),
        (lambda: testing.compare(ONES, ONES, tolerance=1e-3), "tolerance"),
        (lambda: testing.compare(ONES, ONES.astype(np.int64)), "expected.*int8 or int32.*int64"),
        (lambda: testing.write_cases("unwritten", ["pruned"]), "cases.*str"),
        (lambda: testing.replay(3), "folder"),
        (lambda: testing.make_case("nonesuch"), "nonesuch"),
        (lambda: testing.make_case("pruned", seed=-1), "seed"),
        (lambda: testing.make_case("pruned").check(ONES), r"actual.*\[17, 128\]"),
        (lambda: testing.random_case(m=1, k=1, n=1, distribution="flat"), "distribution"),
    ],
)
def test_bad_arguments_are_named(call, words):
    with pytest.raises(linsparse.Error, match=words):
        call()


def test_arrays_keep_their_case_alive():
    x = testing.make_case("ragged_edges").x
    gc.collect()
    others = [testing.make_case("ragged_edges", seed=seed) for seed in (2, 1)]
    assert_same(x, others[1].x)


def test_verdicts_add_up():
    device = Numerics("ieee", 19, "truncate16")
    verdicts = [
        testing.identify(c.x, c.weight, c.bias, c.deq_scale, c.index, c.expected(device))
        for c in map(testing.make_case, testing.probe_names())
    ]
    total = sum(verdicts, testing.Verdict())
    assert (total.decided, total.exact) == (True, [device])
    assert all(device in one.exact and not one.decided for one in verdicts)
    assert "ieee,scale_bits=19,accumulator=truncate16" in str(total)


def test_dense_weights_and_sums_are_identified():
    device = Numerics(scale_bits=19)
    c = testing.make_case("scale_bits")
    actual = c.expected(device)
    exact = testing.identify(c.x, c.weight, c.bias, c.deq_scale, c.index, actual).exact
    assert {numerics.scale_bits for numerics in exact} == {19}
    sums = linsparse.reference.accumulate(c.x, c.dense)
    assert testing.identify(c.x, c.dense, c.bias, c.deq_scale, actual).exact == exact
    assert testing.identify(sums, c.bias, c.deq_scale, actual).exact == exact
    assert testing.identify(sums + c.bias, None, c.deq_scale, actual=actual).exact == exact


def test_cases_are_written_and_checked(tmp_path):
    case = testing.random_case(m=2, k=50, n=7, distribution="sparse", mode="high", seed=3)
    testing.write_cases(tmp_path / "一", [case], raw=True)
    files = load_case(tmp_path / "一" / case.name)
    for name in ("x", "weight", "index", "bias", "deq_scale", "dense"):
        assert_same(files[name], getattr(case, name))
    results = testing.check_cases(tmp_path / "一")
    assert not results
    assert [(c.outcome, c.comparison) for c in results.calls] == [("failed", None)]
    case.expected().tofile(tmp_path / "一" / case.name / "actual.bin")
    assert testing.check_cases(str(tmp_path / "一"))

    testing.write_cases(tmp_path / "all")
    assert [path.name for path in case_folders(tmp_path / "all")] == sorted(testing.case_names())
    with pytest.raises(linsparse.Error, match="twice"):
        testing.write_cases(tmp_path / "twins", [case, case])
    assert not (tmp_path / "twins").exists()


def test_a_dump_is_replayed(tmp_path):
    testing.write_probe(tmp_path / "probe")
    for number, folder in enumerate(case_folders(tmp_path / "probe")):
        case = load_case(folder)
        operation = tmp_path / "dump" / f"{number}_LinearSparseOperation"
        write_operation(operation, case, emulate(case, accumulator="round16"))
    results = testing.replay(tmp_path / "dump")
    assert not results.passed
    assert results.verdict.exact == [Numerics(accumulator="round16")]
    assert "use the numerics documented,accumulator=round16" in str(results)
    assert json.loads(results.to_json())["totals"]["failed"] > 0
    failed = next(call for call in results.calls if not call.comparison)
    assert "first mismatches" in str(failed.comparison)
    assert Numerics(accumulator="round16") in failed.verdict.exact
    assert testing.replay(tmp_path / "dump", numerics=results.verdict.exact[0])
    assert testing.identify_folder(tmp_path / "dump").verdict.exact == results.verdict.exact
    with pytest.raises(linsparse.Error, match="probe") as caught:
        testing.replay(tmp_path / "probe")
    assert caught.value.file == str(tmp_path / "probe")


def test_a_dump_is_read_and_its_other_operations_are_listed(problem, tmp_path):
    write_operation(tmp_path / "0_LinearSparseOperation", problem.inputs, problem.output)
    write_operation(tmp_path / "1_RmsNormOperation", problem.inputs, problem.output)
    linear, norm = testing.list_operations(tmp_path)
    assert (linear.name, norm.kind) == ("0_LinearSparseOperation", "RmsNormOperation")
    assert (linear.has_input(4), linear.has_input(5)) == (True, False)
    assert_same(linear.input(0), problem.x)
    assert_same(linear.output(), problem.output)
    with pytest.raises(linsparse.Error, match="intensor5"):
        linear.input(5)
    results = testing.replay(tmp_path)
    assert results.passed
    assert [(one.name, one.kind) for one in results.skipped] == [(norm.name, norm.kind)]


def test_a_dump_is_held_against_a_checkpoint(tmp_path):
    linsparse.Checkpoint(make_model().write(tmp_path / "a")).compress(tmp_path / "b", "mindie", 2)
    checkpoint = linsparse.Checkpoint(tmp_path / "b")
    name = checkpoint.layers(1)[0].name
    case = checkpoint.case(name, 1, m=2)
    inputs = {key: getattr(case, key) for key in ("x", "weight", "bias", "deq_scale", "index")}
    dump = write_operation(tmp_path / "1_77/0/0_LinearSparseOperation", inputs, case.expected())
    assert testing.list_operations(dump)[0].device == 1
    assert testing.replay(dump, checkpoint=checkpoint).calls[0].weights.layer == name
    wrong = testing.replay(dump, checkpoint=tmp_path / "b", rank=0)
    assert not wrong
    assert (wrong.calls[0].weights.rank, wrong.calls[0].weights.expected_rank) == (1, 0)
    with pytest.raises(linsparse.Error, match="rank"):
        testing.replay(dump, rank=0)


def test_a_layout_is_named():
    case = testing.random_case(m=32, k=64, n=32)
    transposed = case.expected().T
    assert case.check(transposed).verdict.other_layout == "the output is transposed"
    assert "transposed" in testing.compare(transposed, case.expected()).other_layout
