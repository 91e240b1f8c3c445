"""Past each limit of docs/limits.md the refusal comes at once: under a cap on memory and time."""

import json
import os
import resource

import pytest
from harness import assert_same, npy_bytes, safetensors_bytes, sparse_npy
from layers import Layer

MIB = 2**20


@pytest.fixture
def caps(cli):
    return (
        {resource.RLIMIT_CPU: 60}
        if cli.sanitized
        else {resource.RLIMIT_CPU: 5, resource.RLIMIT_AS: 400 * MIB}
    )


def npy(shape, fortran=False):
    return npy_bytes(f"{{'descr': '<f2', 'fortran_order': {fortran}, 'shape': {shape}}}", b"ab")


def tensors(shape, size):
    entry = {"dtype": "I8", "shape": shape, "data_offsets": [0, size]}
    return safetensors_bytes(json.dumps({"a": entry}), b"ab")


FILES = {
    "npy header": ("a.npy", b"\x93NUMPY\2\0\xff\xff\xff\xff{", "past the limit of 1048576"),
    "npy claim": ("a.npy", npy((2**18, 2**18), fortran=True), "found 2"),
    "npy size": ("a.npy", npy((2**32, 2**32)), "past the limit of 1099511627776 bytes"),
    "npy empty": ("a.npy", npy((0, 2**62, 4)), "past the limit of 1099511627776 bytes"),
    "npy digits": ("a.npy", npy((10**30,)), "expected a size"),
    "npy rank": ("a.npy", npy((1,) * 33), "rank 33 is past the limit of 32"),
    "header claim": ("a.safetensors", b"\xff" * 8 + b"{}", "claims a header"),
    "tensor claim": ("a.safetensors", tensors([2**19, 2**19], 2**38), "cut short"),
    "tensor size": ("a.safetensors", tensors([2**32, 2**32], 0), "past the limit"),
    "JSON depth": ("a.safetensors", safetensors_bytes("[" * MIB), "limit of 64 levels"),
    "JSON values": ("a.safetensors", safetensors_bytes("[" + "0," * 2 * MIB), "2000000 values"),
    "dump header": ("a.bin", b"dtype=2\n" * MIB + b"$End=1\n", "within 65536 bytes"),
    "dump claim": ("a.bin", b"dtype=2\ndims=524288,524288\n$End=1\nab", "found 2"),
}


@pytest.mark.parametrize("case", FILES)
def test_a_file_past_a_limit(refusal_of, caps, tmp_path, case):
    name, content, expected = FILES[case]
    (tmp_path / name).write_bytes(content)
    assert expected in refusal_of("compress", tmp_path / name, limits=caps)


def test_a_safetensors_header_past_the_limit(refusal_of, caps, tmp_path):
    file = tmp_path / "a.safetensors"
    file.write_bytes((10**8 + 1).to_bytes(8, "little"))
    os.truncate(file, 10**8 + 9)
    assert "past the limit of 100000000" in refusal_of("compress", file, limits=caps)


def test_k_past_the_limit(layer, refusal_of, caps, tmp_path):
    sparse_npy(tmp_path / "x.npy", (1, 131072))
    message = refusal_of("run", *layer.arguments(x=tmp_path / "x.npy"), limits=caps)
    assert "k: expected at most 131071" in message


@pytest.mark.parametrize(("n", "expected"), [(2**20, "index: wrong size"), (2**38, "the limit")])
def test_a_shape_that_the_index_does_not_bear_out(layer, refusal_of, caps, n, expected):
    files = ["--weight", layer.folder / "weight.npy", "--index", layer.folder / "index.npy"]
    assert expected in refusal_of("decompress", *files, "--n", n, "--k", 2**16, limits=caps)


@pytest.mark.parametrize(
    ("rows", "expected"), [(600_000, "out of memory"), (2**21, "cannot map into memory")]
)
def test_a_failed_allocation(layer, refusal_of, tmp_path, rows, expected):
    sparse_npy(tmp_path / "x.npy", (rows, 320))
    arguments = layer.arguments(x=tmp_path / "x.npy")
    assert expected in refusal_of("run", *arguments, limits={resource.RLIMIT_AS: 256 * MIB})


def test_a_failed_allocation_inside_json(refusal_of, tmp_path):
    file = tmp_path / "a.safetensors"
    file.write_bytes(safetensors_bytes("[" + '{"a": []},' * 900_000 + "0]"))
    assert "out of memory" in refusal_of("compress", file, limits={resource.RLIMIT_AS: 64 * MIB})


def test_a_thread_that_cannot_start(cli, output_of, refusal_of, tmp_path):
    layer = Layer.make(cli, tmp_path, m=2, n=2048, k=4096)
    # A new thread's stack is as large as this limit, and so does not fit.
    limits = {resource.RLIMIT_AS: 400 * MIB, resource.RLIMIT_STACK: 1024 * MIB}
    assert_same(output_of("run", tmp_path, "--threads", 1, limits=limits), layer["output"])
    assert "thread" in refusal_of("run", tmp_path, "--threads", 4, limits=limits)
