"""linsparse replay, on the dense Linear and quantising Elewise operations around LinearSparse."""

import json

import numpy as np
import pytest
from devices import emulate, write_tensor
from harness import dump_bytes

M, K, N = 3, 70, 21
NZ = 29
LINEAR = {"transposeA": False, "transposeB": True, "hasBias": True, "outDataType": 1}


@pytest.fixture
def case():
    random = np.random.default_rng(1)
    return {
        "x": random.integers(-128, 128, (M, K), np.int8),
        "dense": random.integers(-128, 128, (N, K), np.int8),
        "bias": random.integers(-999, 999, N, np.int32),
        "deq_scale": random.uniform(1e-3, 1e-2, N).astype("f4").view("u4").astype(np.int64),
    }


def write(folder, parameters, inputs, output):
    """An input is an array, or a file's bytes."""
    write_tensor(folder / "after" / "outtensor0_output.bin", output)
    (folder / "before").mkdir()
    for number, value in enumerate(inputs):
        data = value if isinstance(value, bytes) else dump_bytes(value)
        (folder / "before" / f"intensor{number}_name.bin").write_bytes(data)
    if parameters is not None:
        (folder / "op_param.json").write_text(json.dumps(parameters))


def write_linear(folder, case, weight=None, output=None, **parameters):
    inputs = [
        case["x"],
        case["dense"] if weight is None else weight,
        case["bias"],
        case["deq_scale"],
    ]
    write(folder, {**LINEAR, **parameters}, inputs, emulate(case) if output is None else output)


def to_nz(matrix):
    """Padded with ones, so that a reader which uses the padding is caught."""
    rows, cols = matrix.shape
    padded = np.pad(matrix, ((0, -rows % 16), (0, -cols % 32)), constant_values=1)
    return padded.reshape(len(padded), -1, 32).transpose(1, 0, 2)[None]


def with_dims(data, stored, shape):
    line = lambda sizes: f"dims={','.join(map(str, sizes))}\n".encode()  # noqa: E731
    return data.replace(line(stored), line(shape), 1)


def stored_as(form, matrix, reference=None):
    if form == "nd":
        return dump_bytes(matrix, reference=reference)
    blocked = to_nz(matrix)
    data = dump_bytes(blocked, format_code=NZ, reference=reference)
    return with_dims(data, blocked.shape, matrix.shape) if form == "nz" else data


def replay(cli, folder, *options, status=0):
    return json.loads(cli("replay", folder, "--json", *options, status=status).stdout)


@pytest.mark.parametrize("transpose_b", [True, False])
@pytest.mark.parametrize("form", ["nd", "nz", "nz with its stored shape"])
def test_a_dense_weight_may_come_in_any_form(cli, tmp_path, case, form, transpose_b):
    matrix = case["dense"] if transpose_b else case["dense"].T
    layer = tmp_path / "0_Layer"
    write_linear(layer / "0_LinearOperation", case, stored_as(form, matrix), transposeB=transpose_b)
    repeated = stored_as(form, matrix, reference="0_0_intensor1.bin")
    wrong = emulate(case, scale_bits=19)
    write_linear(layer / "1_LinearOperation", case, repeated, wrong, transposeB=transpose_b)
    first, second = replay(cli, tmp_path, status=1)["results"]
    assert (first["outcome"], first["comparison"]["shape"]) == ("passed", [M, N])
    assert (second["outcome"], "scale bits 19" in second["explained_by"]) == ("failed", True)


def test_a_linear_may_lack_its_bias_or_its_parameters(cli, tmp_path, case):
    write(tmp_path / "0_LinearOperation", None, case.values(), emulate(case))
    inputs = [case["x"][None], case["dense"], case["deq_scale"][None]]
    output = emulate({**case, "bias": case["bias"] * 0})[None]
    write(tmp_path / "1_LinearOperation", {**LINEAR, "hasBias": False}, inputs, output)
    assert replay(cli, tmp_path)["totals"]["passed"] == 2


def test_a_weight_that_does_not_fit_is_reported(cli, tmp_path, case):
    weights = {
        "found NZ": dump_bytes(case["dense"], format_code=NZ),
        "[1, 3, 32, 32] as NZ stores it": stored_as("stored", case["dense"][:16]),
        "k = 70, or": dump_bytes(case["dense"][:, 1:]),
    }
    for number, weight in enumerate(weights.values()):
        write_linear(tmp_path / f"{number}_LinearOperation", case, weight)
    for words, result in zip(weights, replay(cli, tmp_path, status=2)["results"], strict=True):
        assert words in result["problem"]


def quantize(x, scale, offset):
    """MindIE's formula: every step rounds to float16."""
    scaled = x / scale if scale.size > 1 else x * (1 / scale.astype("f4")).astype("f2")
    return np.rint((scaled + offset.astype("f2")).clip(-128, 127)).astype(np.int8)


@pytest.mark.parametrize("count", [1, K])
def test_quantising_is_rerun(cli, tmp_path, count):
    random = np.random.default_rng(2)
    x = random.normal(0, 2, (2, 20, K)).astype("f2")
    scale = random.uniform(0.02, 0.04, count).astype("f2")
    offset = random.integers(-20, 20, count, np.int8)
    right, plain = quantize(x, scale, offset), quantize(x, scale, offset * 0)
    parameters = {"elewiseType": 17}
    write(tmp_path / "0_ElewiseOperation", parameters, [x, scale, offset], right)
    write(tmp_path / "1_ElewiseOperation", None, [x, scale, offset], right)
    write(tmp_path / "2_ElewiseOperation", parameters, [x, scale], plain)
    write(tmp_path / "3_ElewiseOperation", parameters, [x, scale, offset[:0]], plain)
    right[1, 2, 3] ^= 1
    write(tmp_path / "4_ElewiseOperation", parameters, [x, scale, offset], right)
    report = replay(cli, tmp_path, status=1)
    assert report["totals"] == {"passed": 4, "failed": 1, "error": 0, "skipped": 0}
    assert [entry["position"] for entry in report["results"][4]["comparison"]["first"]] == [
        [1, 2, 3]
    ]
    assert "numerics" not in cli("replay", tmp_path, status=1).stdout
    cli("replay", tmp_path, "--tolerance", "ulp:1")


def test_other_kinds_of_these_operations_are_skipped(cli, tmp_path, case):
    floats = case["x"].astype("f2")
    write_linear(tmp_path / "0_LinearOperation", case)
    write(tmp_path / "1_LinearOperation", {**LINEAR, "outDataType": -1}, [], floats)
    write(tmp_path / "2_LinearOperation", None, [floats, floats], floats)
    write_linear(tmp_path / "3_LinearOperation", case, transposeA=True)
    write_linear(tmp_path / "4_LinearOperation", case, np.stack([case["dense"]] * 2))
    write(tmp_path / "5_ElewiseOperation", {"elewiseType": 8}, [floats, floats], floats)
    write(tmp_path / "6_ElewiseOperation", None, [floats, floats], case["x"])
    assert replay(cli, tmp_path)["totals"] == {"passed": 1, "failed": 0, "error": 0, "skipped": 6}


def test_identify_uses_dense_products_and_leaves_quantising_out(cli, tmp_path, case):
    write_linear(tmp_path / "0_LinearOperation", case, output=emulate(case, scale_bits=19))
    x, one = case["x"], np.ones(1, "f2")
    write(tmp_path / "1_ElewiseOperation", {"elewiseType": 17}, [x.astype("f2"), one], x)
    report = cli("identify", tmp_path).stdout
    assert "scale bits: 19" in report
    assert "skipped 1 ElewiseOperation" in report
