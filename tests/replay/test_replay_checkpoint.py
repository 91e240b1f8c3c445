"""linsparse replay --checkpoint: did each device load its own rank's weights?"""

import json

import numpy as np
import pytest
from checkpoints import bell, load, make_model, rank_file
from devices import emulate, write_operation, write_tensor
from layouts import vllm_rank

QKV = "model.layers.0.self_attn.qkv_proj"
OUTPUT = "model.layers.1.self_attn.o_proj"


@pytest.fixture(scope="module")
def checkpoint(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoint")
    source = make_model().write(folder / "source")
    cli("checkpoint", "compress", source, "-o", folder / "tp2", "--layout", "vllm", "--tp", 2)
    return folder / "tp2"


@pytest.fixture
def write(checkpoint, tmp_path):
    """Writes an operation that `device` computed rightly, with the weights of `rank`."""

    def run(device, rank, layer=QKV, **changes):
        folder = tmp_path / f"{device}_4242/0/0_Decoder_layer/{len(layer)}_LinearSparseOperation"
        tensors = load(checkpoint / rank_file(rank))
        dense = vllm_rank(make_model(), rank, 2)[f"{layer}.weight"]
        case = {name: tensors[f"{layer}.{name}"] for name in ("weight", "index", "deq_scale")}
        case |= {"x": bell(np.random.default_rng(0), (2, dense.shape[1])), "dense": dense}
        case |= {"bias": tensors[f"{layer}.quant_bias"], **changes}
        return write_operation(folder, case, emulate(case))

    return run


def weights(cli, dump, checkpoint, *options, status):
    result = cli("replay", dump, "--checkpoint", checkpoint, "--json", *options, status=status)
    return [call["weights"] for call in json.loads(result.stdout)["results"]]


@pytest.mark.parametrize("devices", [(0, 1), (6, 10)])
def test_each_device_has_its_own_rank(cli, checkpoint, write, tmp_path, devices):
    for rank, device in enumerate(devices):
        write(device, rank)
        write(device, rank, OUTPUT, **({"bias": np.zeros(328, "i4")} if rank else {}))
    found = weights(cli, tmp_path, checkpoint, status=0)
    assert {(w["rank"], w["layer"]) for w in found} == {
        (r, n) for r in (0, 1) for n in (QKV, OUTPUT)
    }


def test_another_rank_s_weights_fail(cli, checkpoint, write, tmp_path):
    operation = write(1, 0)
    cli("replay", tmp_path)
    for part in (tmp_path, operation):
        report = cli("replay", part, "--checkpoint", checkpoint, status=1).stdout
        assert f"the weight is rank 0's {QKV}, but the operation ran on rank 1" in report
        assert "0 are their own rank's, 1 another rank's" in report
    cli("replay", tmp_path, "--checkpoint", checkpoint, "--rank", 0)


def test_weights_of_no_rank_fail(cli, checkpoint, tmp_path):
    cli("cases", "-o", tmp_path / "case", "--m", 2, "--n", 192, "--k", 328)
    case = {path.stem: np.load(path) for path in tmp_path.glob("case/*/*.npy")}
    write_operation(tmp_path / "dump/0_1/0/0_LinearSparseOperation", case)
    report = cli("replay", tmp_path / "dump", "--checkpoint", checkpoint, status=1).stdout
    assert "the weight is in no layer of the checkpoint" in report


@pytest.mark.parametrize(
    ("changes", "tensor"),
    [
        ({"bias": np.zeros(192, "i4")}, "quant_bias"),
        ({"deq_scale": np.full(192, 0x3A000000, "u8")}, "deq_scale"),
    ],
)
def test_other_scales_or_biases_fail(cli, checkpoint, write, tmp_path, changes, tensor):
    write(1, 1, **changes)
    (found,) = weights(cli, tmp_path, checkpoint, status=1)
    assert (found["passed"], found["rank"], found["differing"]) == (False, 1, [tensor])


def test_a_dense_operation_and_a_dense_checkpoint(cli, checkpoint, tmp_path):
    tensors = make_model().tensors
    dense, bias, scale = (tensors[f"{OUTPUT}.{t}"] for t in ("weight", "quant_bias", "deq_scale"))
    case = {
        "x": np.ones((1, dense.shape[1]), "i1"),
        "dense": dense,
        "bias": bias,
        "deq_scale": scale,
    }
    for number, values in enumerate(case.values()):
        write_tensor(tmp_path / f"0_LinearOperation/before/intensor{number}.bin", values)
    write_tensor(tmp_path / "0_LinearOperation/after/outtensor0.bin", emulate(case))
    assert weights(cli, tmp_path, checkpoint.parent / "source", status=0)[0]["layer"] == OUTPUT


def test_a_rank_is_never_guessed(cli, checkpoint, write, tmp_path):
    write(5, 1)
    command = ["replay", tmp_path, "--checkpoint", checkpoint]
    assert "state the rank" in cli.refuses(*command)
    cli(*command, "--rank", 1)
    assert "rank: expected 0 to 1" in cli.refuses(*command, "--rank", 2)
    assert "--checkpoint" in cli.refuses("replay", tmp_path, "--rank", 1)
    write(4, 0)
    assert "give one device's folder" in cli.refuses(*command, "--rank", 1)


def test_a_dump_without_weights_does_not_pass(cli, checkpoint, tmp_path):
    operation = tmp_path / "0_1/0/0_ElewiseOperation"
    for number, values in enumerate([np.ones((1, 4), "f2"), np.ones(1, "f2"), np.zeros(1, "i1")]):
        write_tensor(operation / f"before/intensor{number}.bin", values)
    write_tensor(operation / "after/outtensor0.bin", np.ones((1, 4), "i1"))
    cli("replay", tmp_path)
    assert "no weights to compare" in cli.refuses("replay", tmp_path, "--checkpoint", checkpoint)


def test_parameters_that_are_a_git_lfs_pointer(cli, write, tmp_path):
    (write(0, 0) / "op_param.json").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "op_param.json: is a Git LFS pointer" in cli.refuses("replay", tmp_path)


def test_a_checkpoint_without_int8_layers_is_refused(cli, write, tmp_path):
    dump = write(0, 0)
    floats = make_model(quant_type="W16A16S").write(tmp_path / "floats")
    assert "has no int8 layers" in cli.refuses("replay", dump, "--checkpoint", floats)
