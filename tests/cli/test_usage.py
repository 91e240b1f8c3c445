import re
import shlex

import numpy as np
import pytest
from harness import assert_same
from safetensors.numpy import save_file


def test_version(cli):
    assert re.fullmatch(r"linsparse \d+\.\d+\.\d+\n", cli("--version").stdout)


def test_every_command_has_help_with_an_example(cli):
    overview = cli("--help").stdout
    # Headings and capitals differ between versions of CLI11.
    listing = overview.lower().split("subcommands:")[1].split("\n\n")[0]
    commands = re.findall(r"^  (\w+)", listing, re.M)
    assert {"run", "compress", "decompress", "kernels"} <= set(commands)
    for command in commands:
        text = cli(command, "--help").stdout
        assert f"linsparse {command} [OPTIONS]" in text
        assert f"  linsparse {command}" in text.split("Example")[1]


@pytest.mark.parametrize("command", ["", "run", "quantize", "compress", "decompress"])
def test_the_examples_in_the_help_work(cli, layer, tmp_path, command):
    folder = layer.copy_to(tmp_path / "examples").folder
    layer.copy_to(folder / "case")
    for name in ["x", "dense"]:
        layer[name].tofile(folder / f"{name}.bin")
    tensors = {f"L.{name}": layer[name] for name in ["weight", "index", "deq_scale"]}
    tensors |= {"L.input_scale": np.float32([0.05]), "L.input_offset": np.int8([-3])}
    save_file(tensors | {"L.quant_bias": layer["bias"]}, folder / "m.safetensors")
    np.save(folder / "floats.npy", layer["x"].astype(np.float16))
    save_file({"L.weight": layer["dense"]}, folder / "w8a8s.safetensors")

    text = cli(*command.split(), "--help").stdout.replace("\\\n", "")
    examples = re.findall(r"^  linsparse (.*)", text, re.M)
    assert len(examples) >= 2
    for example in examples:
        cli(*shlex.split(example), cwd=folder)
    assert_same(np.load(folder / "dense.npy"), layer["dense"])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", "expected a command: run, quantize, compress"),
        ("frobnicate", "not expected: frobnicate"),
        ("run case", "--output is required"),
        ("run -o y", "expected a case folder, or --x"),
        ("run --x x -o y", "--weight is required"),
        ("run case --x x -o y", "a case folder or --x, found both"),
        ("run case -o y -o z", "1 required but received 2"),
        ("run case -o y --numerics fast", 'expected documented or ieee, found "fast"'),
        ("run case -o y --scale-bits 20", "expected 32 or 19"),
        ("run case -o y --accumulator int8", "round16, truncate16 or half_up16"),
        ("run case -o y --threads -1", "--threads: expected a whole number from 0 to 1024"),
        ("run case -o y --threads 2x", "--threads: expected a whole number"),
        ("run case -o y --kernels mmx", "mmx"),
        ("run case -o y", "case: cannot open the case folder: No such file"),
        ("decompress --weight w --index i --n 1 -o y", "expected --n and --k, or --info"),
        ("decompress --weight w --index i --n 0 --k 1 -o y", "--n: expected a whole number"),
        ("decompress --weight w --index i --dtype int4 -o y", "expected int8 or float16"),
        ("run case -o y --overflow wrap", 'expected saturate or infinity, found "wrap"'),
        ("run case -o y --threads 0x2", "--threads: expected a whole number"),
        ("run case -o y more", "not expected: more"),
        ("run case -o y --runtime mindie", "--runtime requires --input-scale"),
        ("run --x x --weight w -o y", "give an uncompressed weight as --dense"),
        ("run --x x --dense d --index i -o y", "--dense or --index, found both"),
        ("run --x x --dense d --deq-scale s -o y", "--bias is required, or --no-bias"),
        ("run --x x --dense d --bias b --no-bias -o y", "--no-bias or --bias, found both"),
        ("quantize x -o y", "--input-scale is required"),
        ("quantize x -o y --input-scale 1 --runtime tf", "expected vllm or mindie"),
        ("checkpoint", "Run `linsparse checkpoint --help`"),
        ("kernels run", "not expected: run"),
    ],
)
def test_bad_usage(cli, tmp_path, arguments, expected):
    assert expected in cli.refuses(*arguments.split(), cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_empty_value_is_not_an_absent_option(refusal_of, layer):
    assert "--bias: is empty" in refusal_of("run", "--x", layer.folder / "x.npy", "--bias", "")


def test_a_leading_zero_does_not_mean_octal(layer, output_of):
    assert_same(output_of("run", *layer.arguments(), "--k", "0320"), layer["output"])


def test_kernels_can_be_forced(cli, layer, output_of, refusal_of):
    names = cli("kernels").stdout.splitlines()
    assert names[-1] == "portable"
    for name in names:
        assert_same(output_of("run", layer.folder, "--kernels", name), layer["output"])
    assert "mmx" in refusal_of("run", layer.folder, env={"LINSPARSE_KERNELS": "mmx"})
