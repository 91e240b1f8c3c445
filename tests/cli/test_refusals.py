"""Rare bad inputs: each is refused with its file and its cause."""

import json

import numpy as np
import pytest
from devices import write_operation
from harness import dump_bytes, npy_bytes
from safetensors.numpy import save_file


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.bin", dump_bytes(np.ones((16, 16), "f2"), format_code=29), "ND for float16, found NZ"),
        ("a.npy", npy_bytes("{'descr': '|i1', 'colour': 1}"), "only the keys descr"),
        ("a.bin:int32", b"12345", "expected a multiple of 4 bytes of raw int32, found 5"),
    ],
    ids=["nz", "npy", "raw"],
)
def test_a_file_that_holds_no_tensor(cli, tmp_path, name, content, words):
    file = name.partition(":")[0]
    (tmp_path / file).write_bytes(content)
    message = cli.refuses("compare", name, name, cwd=tmp_path)
    assert f"{file}: " in message
    assert words in message


def test_one_of_several_tensors_must_be_named(refusal_of, tmp_path):
    save_file({"p": np.ones(1, "i1"), "q": np.ones(1, "i1")}, tmp_path / "a.safetensors")
    assert "name one, as in a.safetensors:p" in refusal_of(
        "compress", "a.safetensors", cwd=tmp_path
    )


def test_k_must_agree_with_x(layer, refusal_of):
    assert "x.npy: x: expected k = 64 columns" in refusal_of("run", *layer.arguments(), "--k", 64)


def test_a_folder_that_cannot_be_made(cli, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "shut").mkdir(0o555)
    assert "found a file" in cli.refuses("probe", "-o", tmp_path / "file")
    message = cli.refuses("probe", "-o", tmp_path / "shut" / "new", unprivileged=True)
    assert "cannot make the folder: Permission denied" in message


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"transposeB": "yes"}, "transposeB: expected true or false"),
        ({"tilingK": 8.5}, "tilingK: expected a small whole number, found 8.5"),
        ({"tilingN": None}, "tilingN: expected a small whole number, found null"),
        ({"tilingN": 10**30}, f"tilingN: expected a small whole number, found {10**30}"),
    ],
)
def test_a_parameter_of_the_wrong_kind(cli, layer, tmp_path, parameters, words):
    operation = write_operation(tmp_path / "0_LinearSparseOperation", layer.arrays)
    (operation / "op_param.json").write_text(json.dumps(parameters))
    assert f"op_param.json: {words}" in cli.refuses("replay", tmp_path)
