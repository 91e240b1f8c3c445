import numpy as np
import pytest
from harness import assert_same


@pytest.fixture
def changed(layer, tmp_path):
    """A case folder with some tensors replaced."""

    def make(**arrays):
        folder = layer.copy_to(tmp_path / "case").folder
        for name, array in arrays.items():
            np.save(folder / f"{name}.npy", array)
        return folder

    return make


def test_a_case_folder_and_separate_tensors(layer, output_of):
    assert_same(output_of("run", layer.folder, "--strict"), layer["output"])
    assert_same(output_of("run", *layer.arguments(), "--threads", 3), layer["output"])


def test_the_other_shapes_and_types_of_the_contract(layer, changed, output_of, refusal_of):
    folder = changed(
        x=layer["x"].reshape(2, 3, -1),
        weight=layer["weight"].view(np.uint8),
        index=layer["index"].view(np.uint8),
        bias=layer["bias"][None],
        deq_scale=layer["deq_scale"].astype(np.int64)[None],
    )
    assert_same(output_of("run", folder), layer["output"].reshape(2, 3, -1))
    assert "strict" in refusal_of("run", folder, "--strict")


def test_a_negative_float32_scale_gives_its_bits_without_sign_extension(layer, changed, output_of):
    assert_same(output_of("run", changed(deq_scale=-layer["scale"])), -layer["output"])


@pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
def test_one_scale_for_all_columns(layer, changed, output_of, shape):
    folder = changed(deq_scale=np.full(shape, 2**-10, np.float32))
    assert_same(output_of("run", folder), (layer["sums"] / 1024).astype(np.float16))


def test_numerics_choose_between_saturation_and_infinity(layer, changed, output_of):
    folder = changed(deq_scale=np.float32(1))
    expected = layer["sums"].clip(-65504, 65504).astype(np.float16)
    assert_same(output_of("run", folder), expected)
    with np.errstate(over="ignore"):
        expected = layer["sums"].astype(np.float16)
    assert np.isinf(expected).any()
    assert_same(output_of("run", folder, "--numerics", "ieee"), expected)
    assert_same(output_of("run", folder, "--overflow", "infinity"), expected)
    saturated = output_of("run", folder, "--numerics", "ieee", "--overflow", "saturate")
    assert_same(saturated, expected.clip(-65504, 65504))


def test_scale_bits(layer, output_of):
    scale = (layer["scale"].view(np.uint32) & 0xFFFFE000).view(np.float32)
    expected = (layer["sums"].astype(np.float32) * scale).astype(np.float16)
    assert (expected != layer["output"]).any()
    assert_same(output_of("run", layer.folder, "--scale-bits", 19), expected)


@pytest.mark.parametrize(
    ("kind", "cut"),
    [("round16", np.rint), ("truncate16", np.trunc), ("half_up16", lambda v: np.floor(v + 0.5))],
)
def test_accumulator(layer, output_of, kind, cut):
    fraction, exponent = np.frexp(layer["sums"].astype(np.float64))
    sums = np.ldexp(cut(fraction * 2**16), exponent - 16).astype(np.float32)
    expected = (sums * layer["scale"]).astype(np.float16)
    assert (expected != layer["output"]).any()
    assert_same(output_of("run", layer.folder, "--accumulator", kind), expected)


@pytest.mark.parametrize(
    ("name", "change", "expected"),
    [
        ("x", lambda x: x.view(np.uint8), "x.npy: x: expected int8, found uint8"),
        ("x", lambda x: x[0], "x: expected shape [m, k] or [b, m, k], found [320]"),
        ("x", lambda x: x[:0], "x: expected at least one element"),
        ("x", lambda x: x[:, :256], "index: wrong size"),
        ("weight", lambda w: w.reshape(2, -1), "compress a dense weight first"),
        ("weight", lambda w: w[:0], "weight: "),
        ("index", lambda i: i.view(np.int64), "index: expected int8 or uint8, found int64"),
        ("bias", lambda b: b.astype(np.int64), "bias: expected int32, found int64"),
        ("bias", lambda b: b[:, None], "bias: expected shape [n] or [1, n], found [192, 1]"),
        ("deq_scale", lambda s: s[:5], "deq_scale: expected n = 192 values"),
        ("deq_scale", lambda s: s.astype(float), "uint64, int64 or float32, found float64"),
    ],
)
def test_a_wrong_type_or_shape_is_named(layer, changed, refusal_of, name, change, expected):
    assert expected in refusal_of("run", changed(**{name: change(layer[name])}))


def test_a_fault_in_a_block_names_its_file(layer, changed, refusal_of):
    weight = layer["weight"].copy()
    weight[200] ^= 1
    assert "weight.npy: weight: block 0" in refusal_of("run", changed(weight=weight))


def without(arguments, *options):
    return [argument for argument in arguments if not argument.startswith(options)]


def test_a_dense_weight(layer, output_of, refusal_of, tmp_path):
    command = ["run", *without(layer.arguments(), "--weight", "--index"), "--dense"]
    assert_same(output_of(*command, layer.folder / "dense.npy"), layer["output"])
    layer["dense"].tofile(tmp_path / "dense.bin")
    assert_same(output_of(*command, tmp_path / "dense.bin"), layer["output"])
    np.save(tmp_path / "transposed.npy", layer["dense"].T)
    message = refusal_of(*command, tmp_path / "transposed.npy")
    assert "transposed.npy: weight: expected a dense [n, k] = [192, 320]" in message


def test_no_bias(layer, output_of, refusal_of, tmp_path):
    expected = ((layer["sums"] - layer["bias"]).astype("f4") * layer["scale"]).astype("f2")
    assert_same(output_of("run", *without(layer.arguments(), "--bias"), "--no-bias"), expected)

    np.save(tmp_path / "one.npy", np.float32(1))
    layer["scale"].tofile(tmp_path / "raw.bin")
    for scale, cause in {"one.npy": "fit any n", "raw.bin": "append :uint64 or :float32"}.items():
        arguments = without(layer.arguments(deq_scale=tmp_path / scale), "--bias")
        assert cause in refusal_of("run", *arguments, "--no-bias")


def test_float16_x(layer, changed, output_of, refusal_of):
    # A scale of a quarter and an offset of 5 give back the int8 x exactly.
    folder = changed(x=((layer["x"] - 5.0) / 4).astype(np.float16))
    quantization = ["--input-scale", 0.25, "--input-offset", 5]
    assert_same(output_of("run", folder, *quantization), layer["output"])

    np.load(folder / "x.npy").tofile(folder / "x.bin")
    arguments = without(layer.arguments(x=folder / "x.bin"), "--weight", "--index")
    arguments += ["--dense", folder / "dense.npy", "--k", 320, "--runtime", "mindie"]
    assert_same(output_of("run", *arguments, *quantization), layer["output"])

    assert "found float16, which needs an input scale" in refusal_of("run", folder)
    assert "x: expected float16, found int8" in refusal_of("run", layer.folder, *quantization)


def test_a_missing_bias_is_no_bias_of_zeros(changed, refusal_of):
    folder = changed()
    (folder / "bias.npy").unlink()
    assert "bias.npy: cannot open: No such file" in refusal_of("run", folder)
