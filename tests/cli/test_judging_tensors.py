"""compare and identify on single tensors. Folders and reports are tested in ../replay."""

import json

import numpy as np
import pytest


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.float16])
@pytest.mark.parametrize("order", [1, -1])
def test_a_raw_file_takes_the_type_and_shape_of_the_other(cli, tmp_path, dtype, order):
    values = np.arange(15).reshape(3, 5).astype(dtype)
    np.save(tmp_path / "a.npy", values)
    values.tofile(tmp_path / "same.bin")
    values[2, 1] += 1
    values.tofile(tmp_path / "other.bin")
    cli("compare", *["a.npy", "same.bin"][::order], cwd=tmp_path)
    report = cli("compare", *["a.npy", "other.bin"][::order], "--json", status=1, cwd=tmp_path)
    assert json.loads(report.stdout)["shape"] == [3, 5]
    cli("compare", *[f"same.bin:{values.dtype}", "other.bin"][::order], status=1, cwd=tmp_path)


@pytest.mark.parametrize(
    "source",
    [
        "--x x.npy --dense dense.npy --bias bias.npy",
        "--x x.npy --weight weight.npy --index index.npy --bias bias.npy",
        "--sums sums.npy",
        "--sums products.bin:6x192 --bias bias.npy",
    ],
)
def test_identify_one_call(cli, layer, tmp_path, source):
    folder = layer.copy_to(tmp_path / "call").folder
    np.save(folder / "sums.npy", layer["sums"])
    (layer["sums"] - layer["bias"]).tofile(folder / "products.bin")
    scale = (layer["scale"].view(np.uint32) & 0xFFFFE000).view(np.float32)
    actual = (layer["sums"].astype(np.float32) * scale).astype(np.float16)
    actual.tofile(folder / "actual.bin")
    np.save(folder / "wrong.npy", -actual)
    np.save(folder / "short.npy", actual[1:])

    command = ["identify", *source.split(), "--deq-scale", "deq_scale.npy", "--actual"]
    assert "documented,scale_bits=19" in cli(*command, "actual.bin", cwd=folder).stdout
    exact = json.loads(cli(*command, "actual.bin", "--json", cwd=folder).stdout)["verdict"]["exact"]
    assert exact[0]["text"] == "documented,scale_bits=19"
    assert {each["scale_bits"] for each in exact} == {19}
    cli(*command, "wrong.npy", status=1, cwd=folder)
    message = cli.refuses(*command, "short.npy", cwd=folder)
    assert "short.npy: actual: expected shape [6, 192], found [5, 192]" in message


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", "expected a folder, or --actual with --sums or with --x"),
        ("folder --sums s", "a folder or --sums, found both"),
        ("--sums s --x x --actual a", "--sums or --x, found both"),
        ("--sums s --deq-scale d", "--actual is required"),
        ("--sums s --actual a", "--deq-scale is required"),
    ],
)
def test_bad_usage_of_identify(cli, arguments, expected):
    assert expected in cli.refuses("identify", *arguments.split())
