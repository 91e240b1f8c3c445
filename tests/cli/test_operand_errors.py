"""Whatever is wrong with an operand, the error names its file."""

import numpy as np
import pytest

DAMAGE = {
    "empty": lambda array: array[..., :0],
    "scalar": lambda array: array.ravel()[0],
    "rank_4": lambda array: array[None, None, None],
    "short": lambda array: array[..., :-40],
    "bool": lambda array: array.astype(bool),
}
COMMANDS = {
    "run -o out.npy": "x weight index bias deq_scale",
    "run -o out.npy --no-bias": "x dense deq_scale",
    "identify": "x weight index bias deq_scale actual",
    "identify ": "sums bias deq_scale actual",
    "quantize -o out.npy": "x input_scale input_offset",
}
# One value stands for all, any shape can be quantised, and these sizes define those of the others.
ALLOWED = {(name, "scalar") for name in ("deq_scale", "input_scale", "input_offset")}
ALLOWED |= {("input_scale", "rank_4"), ("input_offset", "rank_4")}
DEFINING = {("x", "short"), ("bias", "short"), ("sums", "short"), ("sums", "scalar")}
DEFINING |= {("sums", "rank_4"), ("x", "scalar"), ("weight", "short")}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_error_names_a_file(cli, layer, tmp_path, command):
    arrays = layer.arrays | {"actual": layer["output"]}
    if command.startswith("quantize"):
        ones = np.ones(320, "f2")
        arrays = {"x": layer["x"].astype("f2"), "input_scale": ones, "input_offset": ones}
    names = COMMANDS[command].split()
    for name in names:
        np.save(tmp_path / f"{name}.npy", arrays[name])
    for name in names:
        for kind, damage in DAMAGE.items():
            np.save(tmp_path / "bad.npy", damage(arrays[name]))
            files = {each: "bad" if each == name else each for each in names}
            options = [f"--{each.replace('_', '-')}={file}.npy" for each, file in files.items()]
            result = cli(*command.split(), *options, status=None, cwd=tmp_path)
            if (name, kind) in ALLOWED or (command[0], name, kind) == ("q", "x", "rank_4"):
                assert result.stderr == "", (name, kind)
                continue
            assert result.returncode == 2, (name, kind)
            blamed = result.stderr.split(": ")[1]
            assert blamed.endswith(".npy" if (name, kind) in DEFINING else "bad.npy"), result.stderr


@pytest.mark.parametrize(
    ("m", "n", "k", "file"), [(300, 128, 320, "x"), (1, 128, 100, "x"), (1, 100, 320, "dense")]
)
def test_a_strict_refusal_names_the_file_with_that_size(refusal_of, tmp_path, m, n, k, file):
    np.save(tmp_path / "x.npy", np.zeros((m, k), "i1"))
    np.save(tmp_path / "dense.npy", np.zeros((n, k), "i1"))
    options = ["--x", "x.npy", "--dense", "dense.npy", "--no-bias", "--deq-scale", "1", "--strict"]
    assert f"{file}.npy: strict: " in refusal_of("run", *options, cwd=tmp_path)


def test_an_empty_tensor_is_named(cli, refusal_of, tmp_path):
    np.save(tmp_path / "empty.npy", np.zeros((0, 4), "i1"))
    assert "empty.npy: " in refusal_of("compress", tmp_path / "empty.npy")
    assert "empty.npy: " in cli.refuses("compare", *[tmp_path / "empty.npy"] * 2)


@pytest.mark.parametrize(
    ("number", "words"),
    [("1e39", "float32's range"), ("1e-60", "float32's range"), ("0x3DCCCCCD", "cannot open")],
)
def test_a_scale_that_is_no_usable_number(layer, refusal_of, number, words):
    assert words in refusal_of("run", *layer.arguments(deq_scale=number))


@pytest.mark.parametrize("file", ["x.npy", "actual.npy", "manifest.csv"])
def test_a_git_lfs_pointer_is_named_as_one(cli, tmp_path, file):
    cli("cases", "-o", tmp_path, "--m", 1, "--n", 1, "--k", 1)
    (case,) = (path for path in tmp_path.iterdir() if path.is_dir())
    folder = tmp_path if file == "manifest.csv" else case
    (folder / file).write_text("version https://git-lfs.github.com/spec/v1\n")
    result = cli("check", tmp_path, status=1 if file == "actual.npy" else 2)
    assert f"{file}: is a Git LFS pointer" in result.stdout + result.stderr
