"""Kernels that compute the right values, but store a matrix in another order."""

import json

import numpy as np
import pytest
from harness import assert_same

M, N, K = 5, 48, 96
WORDS = {
    "transposed": "transposed",
    "nz": "in NZ layout",
    "transposed:nz": "transposed and in NZ layout",
}


def stored(matrix, layout, *, padded=True):
    if "transposed" in layout:
        matrix = matrix.T
    if "nz" not in layout:
        return np.ascontiguousarray(matrix)
    band = 32 if matrix.itemsize == 1 else 16
    rows, cols = matrix.shape
    matrix = np.pad(matrix, [(0, -rows % 16 * padded), (0, -cols % band)])
    return np.ascontiguousarray(matrix.reshape(len(matrix), -1, band).transpose(1, 0, 2))


def make_call(folder, m=M, n=N, k=K):
    random = np.random.default_rng(0)
    x, w = (random.integers(-99, 99, (rows, k), np.int8) for rows in (m, n))
    sums = x.astype(np.int32) @ w.T.astype(np.int32)
    call = {"x": x, "w": w, "sums": sums, "y": (sums.astype("f4") * np.float32(0.1)).astype("f2")}
    for name, values in call.items():
        np.save(folder / f"{name}.npy", values)
    return call


def identify(cli, folder, status, x="x.npy", w="w.npy", y="y.npy"):
    arguments = ["--x", x, "--dense", w, "--no-bias", "--deq-scale", "0.1", "--actual", y]
    result = cli("identify", *arguments, status=status, cwd=folder)
    return result.stdout + result.stderr


@pytest.mark.parametrize("layout", WORDS)
@pytest.mark.parametrize(("tensor", "name"), [("x", "x"), ("w", "the weight"), ("y", "the output")])
def test_identify_names_the_layout_and_takes_it(cli, tmp_path, tensor, name, layout):
    values = make_call(tmp_path, 64, 128, 96)[tensor]
    stored(values, layout).tofile(tmp_path / "other.bin")
    argument = "other.bin:64x96" if tensor == "x" else "other.bin"
    report = identify(cli, tmp_path, 1, **{tensor: argument})
    assert f"right values if {name} is {WORDS[layout]}." in report
    assert "numerics" not in report
    identify(cli, tmp_path, 0, **{tensor: f"{argument}:{layout}"})


def test_two_layouts_and_other_rounding_at_once(cli, tmp_path):
    call = make_call(tmp_path, m=16)
    rounded_once = (call["sums"] * 0.1 * (1 + 2**-11)).astype("f2")
    stored(call["w"], "transposed").tofile(tmp_path / "w.bin")
    stored(rounded_once, "nz").tofile(tmp_path / "y.bin")
    report = identify(cli, tmp_path, 1, w="w.bin", y="y.bin")
    assert "the weight is transposed, and the output is in NZ layout" in report


def test_sums_in_nz_layout(cli, tmp_path):
    stored(make_call(tmp_path)["sums"], "nz", padded=False).tofile(tmp_path / "sums.bin")
    command = ["identify", "--deq-scale", "1e-1", "--actual", "y.npy", "--json", "--sums"]
    verdict = json.loads(cli(*command, "sums.bin:5x48", status=1, cwd=tmp_path).stdout)["verdict"]
    assert verdict["other_layout"] == "the tensor of sums is in NZ layout"
    cli(*command, "sums.bin:5x48:nz", cwd=tmp_path)


@pytest.mark.parametrize("layout", WORDS)
def test_a_file_of_another_shape_is_refused_with_its_layout(cli, tmp_path, layout):
    call = make_call(tmp_path)
    np.save(tmp_path / "other.npy", stored(call["y"], layout))
    assert f"if the output is {WORDS[layout]}" in identify(cli, tmp_path, 2, y="other.npy")
    for order in (1, -1):
        message = cli.refuses("compare", *["other.npy", "y.npy"][::order], cwd=tmp_path)
        assert WORDS[layout] in message
    cli("compare", f"other.npy:5x48:{layout}", "y.npy", cwd=tmp_path)


@pytest.mark.parametrize("layout", ["transposed", "nz"])
def test_a_weight_of_another_shape_gets_advice_that_works(cli, tmp_path, layout):
    np.save(tmp_path / "other.npy", stored(make_call(tmp_path)["w"], layout))
    assert f"append :{layout}" in identify(cli, tmp_path, 2, w="other.npy")
    identify(cli, tmp_path, 0, w=f"other.npy:{layout}")


@pytest.mark.parametrize("tensor", ["x", "sums", "y"])
@pytest.mark.parametrize(("layout", "padded"), [("transposed", 0), ("nz", 0), ("nz", 1)])
def test_compare_names_the_layout_of_a_raw_file(cli, tmp_path, tensor, layout, padded):
    stored(make_call(tmp_path)[tensor], layout, padded=padded).tofile(tmp_path / "a.bin")
    result = cli("compare", "a.bin", f"{tensor}.npy", status=1 + padded, cwd=tmp_path)
    assert f"if the actual tensor is {WORDS[layout]}" in result.stdout + result.stderr
    cli("compare", f"a.bin:{layout}", f"{tensor}.npy", cwd=tmp_path)


@pytest.mark.parametrize("layout", WORDS)
@pytest.mark.parametrize("file", ["actual.npy", "actual.bin"])
def test_check_fails_an_output_in_another_layout_and_names_it(cli, tmp_path, layout, file):
    cli("cases", "-o", tmp_path, "--m", M, "--n", N, "--k", K)
    (case,) = (path for path in tmp_path.iterdir() if path.is_dir())
    output = stored(np.load(case / "output.npy"), layout)
    np.save(case / file, output) if file == "actual.npy" else output.tofile(case / file)
    assert f"the output is {WORDS[layout]}" in cli("check", tmp_path, status=1).stdout


def test_run_takes_layouts_and_a_number(output_of, tmp_path):
    call = make_call(tmp_path, n=40, k=70)
    stored(call["w"], "nz").tofile(tmp_path / "w.bin")
    arguments = ["--x", "x.npy", "--dense", "w.bin:40x70:nz", "--no-bias", "--deq-scale", ".1"]
    assert_same(output_of("run", *arguments, cwd=tmp_path), call["y"])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"w": "w.bin:7x96:nz"}, "w.bin: its 4608 values of int8 do not make a matrix of shape"),
        ({"w": "w.bin:zn"}, ":transposed or :nz"),
        ({"w": "w.npy:int8:nz"}, "w.npy: has a type and shape of its own"),
        ({"y": "flat.npy:transposed"}, "flat.npy: expected a matrix"),
    ],
)
def test_a_layout_that_does_not_fit_is_refused(cli, tmp_path, changes, words):
    call = make_call(tmp_path)
    call["w"].tofile(tmp_path / "w.bin")
    np.save(tmp_path / "flat.npy", call["y"].ravel())
    assert words in identify(cli, tmp_path, 2, **changes)
