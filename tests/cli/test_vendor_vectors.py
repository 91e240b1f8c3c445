"""Every case of the test data's vectors/, through the command line."""

import csv

import numpy as np
import pytest
from harness import assert_same

FAULTS = {
    "early_end_mark": "block 0, stream 0, packet 27: early end mark",
    "end_mark_missing": "block 0, stream 0, packet 195: the end mark is missing",
    "index_all_zero": "index: block 0: expected a stored length",
    "index_reserved_bit": "index: block 0: expected reserved bits",
    "index_too_short": "index: wrong size",
    "invalid_slot": "block 0, stream 0, packet 27: invalid slot",
    "offset_past_end": "index: block 1: offset",
    "raw_flag_on_coded_block": "index: block 0: expected a raw block's length",
    "run_passes_64_bytes": "passes the packet's 64 bytes",
    "run_passes_stream_end": "passes the stream's end",
    "scale_is_nan": "deq_scale: column 70",
    "scale_mcb_mixed": "deq_scale: column 21",
    "scale_sign_extended": "sign-extended",
    "stored_length_too_short": "the stored length is too short",
    "unknown_mode": "block 0, stream 2, header: unknown mode",
    "weight_is_dense": "the weight may be dense",
    "weight_truncated": "the weight is truncated",
    "wrong_stream_size": "block 0, stream 1, header: wrong stream size",
    "xor_even_mismatch": "block 0, stream 1, checksum: XOR mismatch at even",
    "xor_mismatch": "block 0, stream 3, checksum: XOR mismatch at odd",
}


@pytest.fixture(scope="module")
def valid_cases(test_data):
    root = test_data / "vectors" / "valid"
    rows = list(csv.DictReader((root / "manifest.csv").read_text().splitlines()))
    assert {row["name"] for row in rows} == {path.parent.name for path in root.glob("*/x.npy")}
    return [(root / row["name"], row) for row in rows]


@pytest.mark.parametrize(("model", "file"), [("documented", "output"), ("ieee", "output_ieee")])
def test_outputs(valid_cases, output_of, model, file):
    for case, _ in valid_cases:
        assert_same(output_of("run", case, "--numerics", model), np.load(case / f"{file}.npy"))


def test_decompression(valid_cases, output_of):
    for case, row in valid_cases:
        tensors = ["--weight", case / "weight.npy", "--index", case / "index.npy"]
        dense = output_of("decompress", *tensors, "--n", row["n"], "--k", row["k"])
        assert_same(dense, np.load(case / "dense.npy"))


def test_compression(cli, valid_cases, tmp_path):
    exact = [(case, row) for case, row in valid_cases if row["encoder_exact"] == "1"]
    assert exact
    for case, row in exact:
        cli("compress", case / "dense.npy", "-o", tmp_path, "--mode", row["mode"])
        for file in ["weight.npy", "index.npy"]:
            assert_same(np.load(tmp_path / file), np.load(case / file))


def test_each_fault_is_named(test_data, refusal_of):
    cases = {case.name: case for case in (test_data / "vectors" / "invalid").iterdir()}
    assert cases.keys() == FAULTS.keys()
    for name, expected in FAULTS.items():
        assert expected in refusal_of("run", cases[name])
