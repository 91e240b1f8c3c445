"""linsparse.files. The tests of the library and the command line cover the formats."""

import os

import numpy as np
import pytest
from harness import assert_same, dump_bytes, safetensors_bytes

import linsparse
from linsparse import files

VALUES = np.arange(24).reshape(2, 3, 4)
TYPES = ["bool", "int8", "uint16", "int32", "uint64", "float16", "float64"]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "array", [VALUES, VALUES.T, VALUES[:0], VALUES[1, 1, 1, ...]], ids=np.shape
)
def test_numpy_reads_what_we_save_and_back(tmp_path, array, dtype):
    array = array.astype(dtype)
    files.save_npy(tmp_path / "ours.npy", array)
    assert_same(np.load(tmp_path / "ours.npy"), array)
    np.save(tmp_path / "theirs.npy", array)
    loaded = files.load_tensor(tmp_path / "theirs.npy")
    assert_same(loaded, array)
    assert loaded.flags.writeable


def test_raw_and_dump_files(tmp_path):
    array = VALUES.astype(np.int32)
    files.save_raw(tmp_path / "raw.bin", array.astype(">i4"))
    assert (tmp_path / "raw.bin").read_bytes() == array.tobytes()
    assert_same(files.load_tensor(f"{tmp_path}/raw.bin:int32:2x3x4"), array)
    files.save_dump(tmp_path / "dump.bin", array)
    assert (tmp_path / "dump.bin").read_bytes() == dump_bytes(array)
    assert_same(files.load_tensor(tmp_path / "dump.bin"), array)


def test_safetensors(tmp_path):
    safetensors = pytest.importorskip("safetensors.numpy")
    arrays = {f"层.{dtype}": VALUES.astype(dtype).T for dtype in [*TYPES, "complex64"]}
    path = tmp_path / "模型.safetensors"
    files.save_safetensors(path, arrays, {"format": "pt"})
    for loaded in [safetensors.load_file(path), files.load_safetensors(path)]:
        assert loaded.keys() == arrays.keys()
        for name, array in arrays.items():
            assert_same(loaded[name], array)
    assert files.load_metadata(path) == {"format": "pt"}
    assert_same(files.load_tensor(f"{path}:层.int8"), arrays["层.int8"])


def test_types_that_numpy_lacks(tmp_path):
    header = (
        '{"wide": {"dtype": "BF16", "shape": [1], "data_offsets": [0, 2]},'
        ' "narrow": {"dtype": "F8_E5M2", "shape": [1], "data_offsets": [2, 3]}}'
    )
    path = tmp_path / "a.safetensors"
    path.write_bytes(safetensors_bytes(header, b"\xc0\xbf\0"))
    assert_same(files.load_tensor(f"{path}:wide"), np.array([-1.5], np.float32))
    with pytest.raises(linsparse.Error, match="NumPy has no type for float8_e5m2") as caught:
        files.load_safetensors(path)
    assert (caught.value.file, caught.value.tensor) == (str(path), "narrow")


@pytest.mark.parametrize(
    ("tensors", "fault"),
    [
        ([VALUES], "tensors: expected a dict, found list"),
        ({1: VALUES}, "name: expected a str, found int"),
        ({"a": VALUES, "b": [1]}, "b: expected a NumPy array"),
        ({"a": np.array(["text"])}, "a: expected a type that tensor files hold, found <U4"),
    ],
)
def test_bad_tensors_are_named_and_nothing_is_written(tmp_path, tensors, fault):
    with pytest.raises(linsparse.Error, match=fault):
        files.save_safetensors(tmp_path / "a.safetensors", tensors)
    assert not list(tmp_path.iterdir())


def test_an_error_gives_back_a_path_that_is_not_utf8(tmp_path):
    path = str(tmp_path / os.fsdecode(b"\xff.npy"))
    with pytest.raises(linsparse.Error) as caught:
        files.load_tensor(path)
    assert (caught.value.status, caught.value.file) == (linsparse.Status.INVALID_FILE, path)
