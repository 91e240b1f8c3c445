"""Every format gives the same tensor; a bad file gives a message that names it and the cause."""

import json
import pickle
import re

import numpy as np
import pytest
from harness import assert_same, dump_bytes, npy_bytes, safetensors_bytes
from layers import OPERANDS, bell
from safetensors.numpy import save_file


@pytest.fixture
def refusal_for(refusal_of, tmp_path):
    """The message for a dense weight in a file with these bytes."""

    def run(name, content, suffix=""):
        (tmp_path / name).write_bytes(content)
        message = refusal_of("compress", f"{tmp_path / name}{suffix}")
        assert name in message
        return message

    return run


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
def test_npy(layer, output_of, tmp_path, version, byte_order, order):
    arrays = layer.arrays | {"x": layer["x"].reshape(2, 3, -1)}
    for name in OPERANDS:
        array = arrays[name].astype(arrays[name].dtype.newbyteorder(byte_order), order=order)
        with open(tmp_path / f"{name}.npy", "wb") as file:
            np.lib.format.write_array(file, array, version=(version, 0))
    assert_same(output_of("run", tmp_path), layer["output"].reshape(2, 3, -1))


@pytest.mark.parametrize("dtype", ["i1", "<f2", ">f2"])
def test_a_transposed_matrix_with_ragged_tiles(cli, tmp_path, dtype):
    dense = bell((601, 533)).astype(dtype)
    np.save(tmp_path / "c.npy", dense.astype(dense.dtype.newbyteorder("<")))
    np.save(tmp_path / "f.npy", np.asfortranarray(dense))
    for name in "cf":
        cli("compress", f"{name}.npy", "-o", name, cwd=tmp_path)
    assert_same(np.load(tmp_path / "f" / "weight.npy"), np.load(tmp_path / "c" / "weight.npy"))


@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<i4', 'fortran_order': False, 'shape': (192L,), }",
        '{"shape":(1,192),"fortran_order":True,"descr":"=i4"}',
        "{ 'descr' : 'i4',\n 'fortran_order' : False, 'shape' : ( 192 , ) }  \n",
    ],
)
def test_npy_headers_of_other_writers(layer, output_of, tmp_path, header):
    (tmp_path / "bias.npy").write_bytes(npy_bytes(header, layer["bias"].tobytes()))
    assert_same(output_of("run", *layer.arguments(bias=tmp_path / "bias.npy")), layer["output"])


def test_safetensors(layer, output_of, tmp_path):
    file = tmp_path / "a:b.safetensors"
    save_file({f"层:{name}": layer[name] for name in OPERANDS}, file, metadata={"format": "pt"})
    arguments = layer.arguments(**{name: f"{file}:层:{name}" for name in OPERANDS})
    assert_same(output_of("run", *arguments), layer["output"])


def test_a_misaligned_sole_tensor_in_a_cache_blob(layer, output_of, tmp_path):
    header = json.dumps({"b": {"dtype": "I32", "shape": [192], "data_offsets": [0, 768]}})
    (tmp_path / "5e0de85e").write_bytes(
        safetensors_bytes(header.ljust(101), layer["bias"].tobytes())
    )
    assert_same(output_of("run", *layer.arguments(bias=tmp_path / "5e0de85e")), layer["output"])


def test_dumps(layer, output_of, tmp_path):
    files = {name: tmp_path / f"{name}.bin" for name in OPERANDS}
    for name, file in files.items():
        file.write_bytes(dump_bytes(layer[name]) + b"the file may go on")
    files["weight"].write_bytes(dump_bytes(layer["weight"], format_code=29))
    files["x"].write_bytes(b"new=1\ndims=6,320\ndtype=2\n$End=1\n" + layer["x"].tobytes())
    assert_same(output_of("run", *layer.arguments(**files)), layer["output"])


@pytest.mark.parametrize("scale", ["scale", "deq_scale"])
@pytest.mark.parametrize("shape", [":6x320", ":int8:6,320", " --k 320"])
def test_raw_files(layer, output_of, tmp_path, scale, shape):
    files = {name: tmp_path / f"{name}.dat" for name in OPERANDS}
    for name, file in files.items():
        layer[scale if name == "deq_scale" else name].tofile(file)
    suffix, *options = shape.split(" ")
    arguments = layer.arguments(**files | {"x": f"{files['x']}{suffix}"})
    assert_same(output_of("run", *arguments, *options), layer["output"])


def test_eight_raw_bytes_of_scales_for_two_columns_are_ambiguous(
    cli, layer, output_of, refusal_of, tmp_path
):
    np.save(tmp_path / "dense.npy", layer["dense"][:2])
    cli("compress", tmp_path / "dense.npy", "-o", tmp_path)
    np.save(tmp_path / "bias.npy", layer["bias"][:2])
    layer["scale"][:2].tofile(tmp_path / "s.bin")
    files = {name: tmp_path / f"{name}.npy" for name in ["weight", "index", "bias"]}

    message = refusal_of("run", *layer.arguments(**files, deq_scale=tmp_path / "s.bin"))
    assert "append :uint64 or :float32" in message
    output = output_of("run", *layer.arguments(**files, deq_scale=tmp_path / "s.bin:float32"))
    assert_same(output, layer["output"][:, :2])


def test_the_advice_for_a_pickled_npy_works(cli, layer, refusal_of, refusal_for, tmp_path):
    old, new = tmp_path / "old.npy", tmp_path / "new.npy"
    np.save(old, layer["dense"].astype(object))
    advice = re.search(r"numpy\.save\(.*?TYPE\)\)", refusal_of("compress", old))
    exec(advice[0], {"numpy": np, "OLD": old, "NEW": new, "TYPE": "int8"})
    cli("compress", new, "-o", tmp_path)
    assert_same(np.load(tmp_path / "weight.npy"), layer["weight"])
    assert "pickled" in refusal_for("bare.npy", pickle.dumps(layer["dense"]))


def npy(descr="'|i1'", shape="(2, 2)", data=b"abcd"):
    return npy_bytes(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}", data)


def tensors(data=b"abcd", **fields):
    entry = {"dtype": "I8", "shape": [2, 2], "data_offsets": [0, 4]}
    return safetensors_bytes(json.dumps({"a": entry | fields}), data)


DUMP = dump_bytes(np.ones((2, 2), np.int8))
ENTRY = '{"dtype": "I8", "shape": [4], "data_offsets": [0, 4]}'
BAD_FILES = [
    ("a.npy", b"", "found an empty one"),
    ("a.npy", b"1,2,3\n", "expected a .npy file"),
    ("a.npy", npy()[:7], "ends inside its .npy header"),
    ("a.npy", npy()[:30], "ends inside its .npy header"),
    ("a.npy", npy().replace(b"\1", b"\4", 1), "version 1, 2 or 3, found 4"),
    ("a.npy", npy(data=b"abc"), "expected 4 bytes of data for int8 [2, 2], found 3"),
    ("a.npy", npy(shape="(2, -2)"), "expected a size"),
    ("a.npy", npy(descr="[('a', '<i4')]"), "not a structured one"),
    ("a.npy", npy(descr="'<U1'"), 'found "<U1"'),
    ("a.npy", npy_bytes("{'descr': '|i1'}"), "the keys descr, fortran_order and shape"),
    ("a.npz", b"PK\3\4....", "zip archive"),
    ("pytorch_model.bin", b"PK\3\4....", "zip archive"),
    ("a.txt", b"1 2 3 4", "expected a .npy file, FILE.safetensors:NAME"),
    ("a.dat", b"abcd", "a raw file has no shape"),
    ("a.safetensors", b"abc", "found only 3 bytes"),
    ("a.safetensors", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ("a.safetensors", tensors()[:20], "cut short"),
    ("a.safetensors", tensors(b"abc"), "cut short"),
    ("a.safetensors", tensors(b"abcde"), "1 bytes follow the last tensor"),
    ("a.safetensors", tensors(b"abcde", data_offsets=[1, 5]), "leave a gap"),
    ("a.safetensors", tensors(data_offsets=[4, 0]), "4 bytes apart"),
    ("a.safetensors", tensors(data_offsets=[2**63 - 5, 2**63 - 1]), "cut short"),
    ("a.safetensors", tensors(shape=[2.0, 2]), "list of sizes"),
    ("a.safetensors", tensors(shape=[2**63, 0]), "list of sizes"),
    ("a.safetensors", tensors(dtype="I4"), 'unknown dtype "I4"'),
    ("a.safetensors", safetensors_bytes("[]"), "no JSON object"),
    ("a.safetensors", safetensors_bytes('{"a": 1}'), 'an object with a "dtype"'),
    ("a.safetensors", safetensors_bytes('{"a": '), "expected JSON"),
    ("a.safetensors", safetensors_bytes('{"__metadata__": {"a": 1}}'), "names to strings"),
    ("a.safetensors", safetensors_bytes(f'{{"a": {ENTRY}, "b": {ENTRY}}}', b"abcd"), "overlap"),
    ("a.safetensors", safetensors_bytes(f'{{"a": {ENTRY}, "a": {ENTRY}}}', b"abcd"), "twice"),
    ("a.bin", DUMP[:30], "up to $End"),
    ("a.bin", DUMP[:-1], "$Object.Length=4, but 3 bytes follow"),
    ("a.bin", DUMP.replace(b"\n", b"\r\n"), "copied as text"),
    ("a.bin", DUMP.replace(b"dims=2,2", b"dims=2,3"), "expected 6 bytes"),
    ("a.bin", DUMP.replace(b"dims=2,2", b"dims=2,-2"), "expected a shape"),
    ("a.bin", DUMP.replace(b"dtype=2", b"dtype=99"), "unknown dtype=99"),
    ("a.bin", DUMP.replace(b"dtype=2\n", b""), "no dtype= line"),
    ("a.bin", DUMP.replace(b"format=2", b"format=29"), "found NZ"),
    ("a.bin", b"dtype=2\ndims=2,2\n$End=1\n", "a header but no data"),
    (
        "a.bin",
        dump_bytes(np.ones(2, np.int8), reference="0_1_outtensor0.bin"),
        "replay the whole dump",
    ),
]


@pytest.mark.parametrize(("name", "content", "expected"), BAD_FILES, ids=[f[2] for f in BAD_FILES])
def test_a_bad_file(refusal_for, name, content, expected):
    assert expected in refusal_for(name, content)


def test_a_bad_suffix(refusal_for):
    assert 'no tensor is named "b"; it has 1, such as "a"' in refusal_for(
        "a.safetensors", tensors(), ":b"
    )
    assert "expected 6 bytes" in refusal_for("a.bin", b"abcd", ":2x3")
    assert "expected :TYPE or :SHAPE" in refusal_for("a.bin", b"abcd", ":int7")
    assert "a type and shape of its own" in refusal_for("a.npy", npy(), ":2x2")


def test_names_from_a_file_cannot_steer_the_terminal(refusal_for):
    name = "权重 é\x1b[2J\n\x9b\u202e"
    message = refusal_for("a.safetensors", safetensors_bytes(json.dumps({name: 1})))
    assert r"权重 é\x1b[2J\x0a\u009b\u202e" in message
    message = refusal_for("a.bin", DUMP.replace(b"dtype=2", b"dtype=\xc0\x9b\xed\xa0\x80\xe6"))
    assert r"\xc0\x9b\xed\xa0\x80\xe6" in message
