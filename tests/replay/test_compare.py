"""linsparse compare. The library's tests cover the arithmetic of each tolerance."""

import json

import numpy as np
import pytest
from harness import dump_bytes
from safetensors.numpy import save_file


@pytest.fixture
def expected(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = np.linspace(1, 100, 2 * 3 * 40).astype(np.float16).reshape(2, 3, 40)
    np.save("expected.npy", values)
    return values


def nudged(values, position, steps):
    result = values.copy()
    result.view(np.uint16)[position] += steps
    return result


def test_equal_tensors_pass(cli, expected):
    assert "passed: all 240 elements" in cli("compare", "expected.npy", "expected.npy").stdout


@pytest.mark.parametrize(
    ("tolerance", "status"),
    [(None, 1), ("exact", 1), ("ulp:2", 1), ("ulp:3", 0), ("atb", 0), ("atb-old", 1)],
)
def test_the_tolerance_sets_the_status(cli, expected, tolerance, status):
    np.save("actual.npy", nudged(expected, (1, 2, 7), 3))
    options = ["--tolerance", tolerance] if tolerance else []
    report = cli("compare", "actual.npy", "expected.npy", *options, status=status).stdout
    assert "1 of 240 elements differ" in report
    assert ("[1, 2, 7]" in report) == (status == 1)


def test_json_has_the_whole_report(cli, expected):
    actual = nudged(expected, (0, 0, 0), 1)
    actual[1, 2, 39] = np.nan
    np.save("actual.npy", actual)
    report = json.loads(cli("compare", "actual.npy", "expected.npy", "--json", status=1).stdout)
    near = {
        "position": [0, 0, 0],
        "actual": 1 + 2**-10,
        "expected": 1,
        "actual_bits": "0x3C01",
        "expected_bits": "0x3C00",
        "ulps": 1,
    }
    far = {
        "position": [1, 2, 39],
        "actual": None,
        "expected": 100,
        "actual_bits": "0x7E00",
        "expected_bits": "0x5640",
        "ulps": None,
    }
    assert report == {
        "passed": False,
        "tolerance": "exact",
        "shape": [2, 3, 40],
        "elements": 240,
        "differing": 2,
        "mismatches": 2,
        "histogram": {"1": 1, "inf or NaN": 1},
        "first": [near, far],
        "worst": [far, near],
        "other_layout": None,
        "map": {"cell": [1, 1], "lines": ["#" + "." * 39, *["." * 40] * 4, "." * 39 + "#"]},
    }


@pytest.mark.parametrize(
    "argument", ["fortran.npy", "raw.bin", "raw.bin:2x3x40", "dump.bin", "file.safetensors:y"]
)
def test_either_tensor_may_come_in_any_form(cli, expected, tmp_path, argument):
    other = nudged(expected, (1, 0, 5), 1)
    np.save("fortran.npy", np.asfortranarray(other.astype(">f2")))
    other.tofile("raw.bin")
    (tmp_path / "dump.bin").write_bytes(dump_bytes(other))
    save_file({"y": other}, "file.safetensors")
    for pair in ([argument, "expected.npy"], ["expected.npy", argument]):
        report = json.loads(cli("compare", *pair, "--json", status=1).stdout)
        assert [mismatch["position"] for mismatch in report["first"]] == [[1, 0, 5]]


@pytest.mark.parametrize("dtype", [np.int8, np.int32])
def test_integers_are_compared_by_value(cli, expected, dtype):
    lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max
    np.save("a.npy", np.array([[0, lowest, 5]], dtype))
    np.save("b.npy", np.array([[0, highest, 4]], dtype))
    np.load("a.npy").tofile("a.bin")
    cli("compare", "a.npy", "a.npy")
    assert "float16" in cli.refuses("compare", "a.npy", "expected.npy")
    for actual in ("a.npy", "a.bin"):
        result = cli("compare", actual, "b.npy", "--tolerance", "ulp:1", "--json", status=1)
        assert json.loads(result.stdout)["first"] == [
            {"position": [0, 1], "actual": lowest, "expected": highest, "ulps": highest - lowest}
        ]


def test_a_scalar_is_a_tensor(cli, expected):
    np.save("one.npy", np.float16(1))
    np.save("two.npy", np.float16(2))
    assert "1 of 1 elements differ" in cli("compare", "one.npy", "two.npy", status=1).stdout


def test_bad_input_is_named(cli, expected):
    np.save("flat.npy", expected.reshape(6, 40))
    np.save("wide.npy", expected.astype(np.float32))
    np.save("empty.npy", expected[:0])
    assert "[2, 3, 40], found [6, 40]" in cli.refuses("compare", "flat.npy", "expected.npy")
    assert "float32" in cli.refuses("compare", "wide.npy", "expected.npy")
    assert "wide.npy" in cli.refuses("compare", "expected.npy", "wide.npy")
    assert "absent.npy" in cli.refuses("compare", "absent.npy", "expected.npy")
    assert "empty.npy: the expected tensor: has no elements" in cli.refuses(
        "compare", "empty.npy", "empty.npy"
    )
    assert "ulp:N" in cli.refuses("compare", "flat.npy", "flat.npy", "--tolerance", "close")
