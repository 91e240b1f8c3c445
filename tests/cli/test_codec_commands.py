import numpy as np
import pytest
from harness import assert_same
from layers import bell

LOW_SPARSE, HIGH_SPARSE = 0xA8, 0x88


def compressed(folder):
    return ["--weight", folder / "weight.npy", "--index", folder / "index.npy"]


def first_byte(folder):
    return np.load(folder / "weight.npy").view(np.uint8)[0]


@pytest.mark.parametrize(("mode", "marker"), [("low", LOW_SPARSE), ("high", HIGH_SPARSE)])
@pytest.mark.parametrize("shape", [(1, 1), (130, 257), (2100, 4100)])
def test_round_trip(cli, output_of, tmp_path, shape, mode, marker):
    dense, out = bell(shape), tmp_path / "new" / "layer"
    np.save(tmp_path / "dense.npy", dense)
    cli("compress", tmp_path / "dense.npy", "-o", out, "--mode", mode)

    assert sorted(file.name for file in out.iterdir()) == ["index.npy", "info.npy", "weight.npy"]
    n, k = shape
    assert_same(np.load(out / "info.npy"), np.array([8, 8, k, n, 1], np.int64))
    assert np.load(out / "weight.npy").dtype == np.load(out / "index.npy").dtype == np.int8
    assert first_byte(out) == marker
    assert_same(output_of("decompress", *compressed(out), "--n", n, "--k", k), dense)
    assert_same(output_of("decompress", *compressed(out), "--info", out / "info.npy"), dense)


def test_a_float16_weight_is_its_bytes_in_high_mode(cli, output_of, tmp_path):
    dense = bell((64, 100)).clip(0).astype(np.float16)
    np.save(tmp_path / "dense.npy", dense)
    cli("compress", tmp_path / "dense.npy", "-o", tmp_path)
    assert first_byte(tmp_path) == HIGH_SPARSE
    assert np.load(tmp_path / "info.npy").tolist() == [8, 8, 200, 64, 1]

    command = ["decompress", *compressed(tmp_path)]
    info = ["--info", tmp_path / "info.npy"]
    assert_same(output_of(*command, "--n", 64, "--k", 100, "--dtype", "float16"), dense)
    assert_same(output_of(*command, *info, "--dtype", "float16"), dense)
    assert_same(output_of(*command, *info), dense.view(np.int8))


@pytest.mark.parametrize("shape", [":192x320", " --n 192", " --k 320", " --n 192 --k 320"])
def test_a_raw_dense_weight(cli, layer, tmp_path, shape):
    layer["dense"].tofile(tmp_path / "dense.dat")
    cli("compress", *f"dense.dat{shape}".split(), "-o", "out", cwd=tmp_path)
    assert_same(np.load(tmp_path / "out" / "weight.npy"), layer["weight"])


@pytest.mark.parametrize(
    ("dense", "options", "expected"),
    [
        (np.zeros((4, 4), np.float32), [], "expected int8 or float16, found float32"),
        (np.zeros(16, np.int8), [], "expected shape [n, k], found [16]"),
        (np.zeros((0, 4), np.int8), [], "at least one element"),
        (np.zeros((4, 4), np.int8), ["--k", 8], "--k is 8, but"),
        (np.zeros((4, 4), np.int8), ["--mode", "max"], "expected low or high"),
    ],
)
def test_compress_refuses(refusal_of, tmp_path, dense, options, expected):
    np.save(tmp_path / "dense.npy", dense)
    assert expected in refusal_of("compress", tmp_path / "dense.npy", *options)


def test_decompress_refuses_a_wrong_shape(layer, refusal_of):
    command = ["decompress", *compressed(layer.folder)]
    assert "index: wrong size" in refusal_of(*command, "--n", 320, "--k", 192)
    assert "n or k may be wrong" in refusal_of(*command, "--n", 192, "--k", 384)
    assert "--n is 9, but" in refusal_of(*command, "--n", 9, "--info", layer.folder / "info.npy")


@pytest.mark.parametrize("info", [[8, 8, 320], [8, 8, -320, 192, 1], [8, 8, 2**62, 2**62, 1]])
def test_decompress_refuses_a_bad_info(layer, refusal_of, tmp_path, info):
    np.save(tmp_path / "info.npy", np.array(info, np.int64))
    message = refusal_of("decompress", *compressed(layer.folder), "--info", tmp_path / "info.npy")
    assert "info: expected" in message
