"""linsparse replay, on the sample dumps and on trees made here."""

import json
import os
import shutil

import numpy as np
import pytest
from devices import case_folders, emulate, load_case, write_operation, write_tensor

OP = "LinearSparseOperation"


@pytest.fixture(scope="module")
def case(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("case")
    cli("cases", "-o", folder, "--m", 4, "--k", 40, "--n", 24)
    return load_case(case_folders(folder)[0])


@pytest.fixture
def dump(tmp_path):
    return tmp_path / "转储 dump"


@pytest.fixture
def layer(dump, case):
    """A layer with one sound operation, whose inputs other operations can refer to as 0_0_…."""
    folder = dump / "0_4242" / "1" / "0_Decoder_layer"
    write_operation(folder / f"0_{OP}", case)
    return folder


def replay(cli, folder, *options, status=0, **how):
    return json.loads(cli("replay", folder, "--json", *options, status=status, **how).stdout)


def only_problem(cli, folder, **how):
    """The message of the one operation that cannot be read, while another passes."""
    report = replay(cli, folder, status=2, **how)
    assert [report["totals"][key] for key in ("passed", "failed", "error")] == [1, 0, 1]
    return next(result["problem"] for result in report["results"] if result["problem"])


def test_the_sample_dumps(cli, test_data):
    samples = test_data / "samples"
    assert "2 operations: 2 passed" in cli("replay", samples / "dump_documented").stdout
    mixed = cli("replay", samples / "dump_mixed").stdout
    assert "4 operations: 4 passed, 0 failed; 2 skipped" in mixed
    assert (
        "use the numerics documented,scale_bits=19\n"
        in cli("replay", samples / "dump_scale_bits_19", status=1).stdout
    )
    cli("replay", samples / "dump_scale_bits_19", "--scale-bits", 19)
    assert (
        "use the numerics documented,scale_bits=19\n"
        in cli("identify", samples / "dump_scale_bits_19").stdout
    )


def test_operations_are_reported_in_order_and_in_total(cli, dump, layer, case):
    for number in (10, 2, 3, 4):
        write_operation(layer / f"{number}_{OP}", case, emulate(case, scale_bits=19))
    report = replay(cli, dump, status=1)
    names = [f"0_4242/1/0_Decoder_layer/{number}_{OP}" for number in (0, 2, 3, 4, 10)]
    assert [result["name"] for result in report["results"]] == names
    assert report["totals"] == {"passed": 1, "failed": 4, "error": 0, "skipped": 0}
    assert "scale bits 19" in report["results"][1]["explained_by"]
    assert report["verdict"]["exact"] == [], "no one device gave all of these outputs"
    assert replay(cli, dump, "--threads", 1, status=1) == report
    text = cli("replay", dump, status=1).stdout
    assert (text.count("first mismatches"), text.count("details of 1 more")) == (3, 1)
    cli("replay", dump, "--tolerance", "atb")


def test_an_operation_gets_the_verdict_that_its_case_would(cli, dump, case, tmp_path):
    """Whether the fast kernels confirm it, or the reference has to judge."""
    for number, output in enumerate([case["output"], emulate(case, scale_bits=19)]):
        operation = write_operation(dump / f"{number}_{OP}", case, output)
        for name, array in {**case, "actual": output}.items():
            np.save(tmp_path / f"{name}.npy", array)
        replayed = replay(cli, operation, status=number)
        checked = json.loads(cli("check", tmp_path, "--json", status=number).stdout)
        assert replayed["verdict"] == checked["verdict"]
        assert replayed["results"][0]["comparison"] == checked["results"][0]["comparison"]


def test_newer_names_other_shapes_and_kernel_subfolders(cli, dump, case):
    folder = dump / f"7_{OP}"
    tensors = {
        "intensor0_input": case["x"].reshape(2, 2, -1),
        "intensor1_weight": case["weight"],
        "intensor2_bias": case["bias"].reshape(1, -1),
        "intensor3_deqScale": case["deq_scale"].view(np.int64).reshape(1, -1),
        "intensor4_idx": case["index"],
        "outtensor0_output": case["output"].reshape(2, 2, -1),
    }
    for name, array in tensors.items():
        write_tensor(folder / "after" / f"{name}.bin", array)
    write_tensor(folder / "before" / "outtensor0.bin", case["output"] * 0)
    write_tensor(folder / f"0_{OP}Kernel" / "after" / "outtensor0.bin", case["x"])
    for root in (dump, folder, f"{folder}/"):
        (result,) = replay(cli, root)["results"]
        assert (result["name"], result["comparison"]["shape"]) == (f"7_{OP}", [2, 2, 24])


def test_references_resolve_from_any_root_that_holds_them(cli, dump, layer, case, tmp_path):
    # Stored once by its bytes, so the two files may give different shapes.
    norm = layer / "1_Attention" / "0_RmsNormOperation"
    write_tensor(norm / "after" / "outtensor0_y.bin", case["x"].reshape(-1))
    write_tensor(norm / "before" / "outtensor0_y.bin", case["x"] * 0)
    references = {"x": "0_1_0_outtensor0.bin", "weight": "0_0_intensor1.bin"}
    write_operation(layer / "1_Attention" / f"1_{OP}", case, references=references)
    shutil.copytree(layer, tmp_path / "cut short" / layer.name)
    for root in (dump, layer.parent, layer, tmp_path / "cut short"):
        assert replay(cli, root)["totals"]["passed"] == 2
    assert "give a folder higher up" in cli.refuses("replay", layer / "1_Attention")


def test_a_reference_starts_at_the_layer_and_stays_in_its_round(cli, dump, layer, case):
    write_operation(layer / "1_Mlp" / f"1_{OP}", case, references={"x": "0_0_intensor0.bin"})
    decoy = layer / "1_Mlp" / "0_Gate" / "0_Add" / "before" / "intensor0.bin"
    write_tensor(decoy, case["x"] * 0)
    cli("replay", dump)
    shutil.rmtree(layer / "1_Mlp")
    later = dump / "0_4242" / "2" / layer.name / f"1_{OP}"
    write_operation(later, case, references={"x": "0_0_intensor0.bin"})
    assert "names no file inside this dump" in only_problem(cli, dump)


def test_a_long_chain_of_references_is_followed(cli, dump, layer, case):
    for number in range(1, 300):
        path = layer / f"{number}_Copy" / "before" / "intensor0.bin"
        write_tensor(path, case["x"], f"0_{number - 1}_intensor0.bin")
    for number in range(300, 310):
        write_operation(layer / f"{number}_{OP}", case, references={"x": "0_299_intensor0.bin"})
    assert replay(cli, dump)["totals"]["passed"] == 11


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        ("0_9_intensor0.bin", "names no file inside this dump"),
        ("0_0_intensor1.bin", "stored in"),
        ("0_1_intensor0.bin", "cycle"),
        ("0_2_intensor0.bin", "cycle"),
        ("0_3_intensor0.bin", "fits both"),
        ("../../../../../../outside/intensor0.bin", "is not of the form"),
        ("0_0_intensor0_/../intensor0.bin", "is not of the form"),
        ("\x1b[2J", "is not of the form"),
    ],
)
def test_a_bad_reference_is_reported(cli, dump, layer, case, reference, words):
    write_tensor(dump.parent / "outside" / "intensor0.bin", case["x"])
    write_tensor(layer / "2_Add" / "after" / "intensor0.bin", case["x"], "0_1_intensor0.bin")
    for twin in ("3_Add", "3_Mul"):
        write_tensor(layer / twin / "after" / "intensor0.bin", case["x"])
    write_operation(layer / f"1_{OP}", case, references={"x": reference})
    problem = only_problem(cli, dump)
    assert words in problem
    assert f"1_{OP}/before/intensor0.bin" in problem
    assert "\x1b" not in problem


def truncate(path):
    path.write_bytes(path.read_bytes()[:-1])


def corrupt(path):
    data = bytearray(path.read_bytes())
    data[data.index(b"$End=1\n") + 7] = 0
    path.write_bytes(data)


def make_pipe(path):
    path.unlink()
    os.mkfifo(path)


def link_to_itself(path):
    path.unlink()
    path.symlink_to(path.name)


@pytest.mark.parametrize(
    ("file", "damage", "words"),
    [
        ("before/intensor2.bin", os.unlink, "intensor2.bin (bias)"),
        ("after/outtensor0.bin", os.unlink, "outtensor0.bin (the output)"),
        ("before/intensor0.bin", truncate, "intensor0.bin: $Object.Length"),
        ("before/intensor1.bin", corrupt, "block 0"),
        ("before/intensor1.bin", make_pipe, "found a pipe"),
        ("before/intensor1.bin", link_to_itself, "intensor1.bin: cannot follow this link"),
    ],
)
def test_an_unreadable_operation_is_reported(cli, dump, layer, case, file, damage, words):
    damage(write_operation(layer / f"1_{OP}", case) / file)
    assert words in only_problem(cli, dump)


@pytest.mark.parametrize("part", [".", "before", "before/intensor0.bin"])
def test_a_missing_permission_is_reported(cli, dump, layer, case, part):
    path = write_operation(layer / f"1_{OP}", case) / part
    path.chmod(0)
    try:
        assert "Permission denied" in only_problem(cli, dump, unprivileged=True)
    finally:
        path.chmod(0o700)


def test_links_inside_the_dump_are_followed_once(cli, dump, layer, case, tmp_path):
    weight = write_operation(layer / f"1_{OP}", case) / "before" / "intensor1.bin"
    weight.unlink()
    weight.symlink_to(f"../../0_{OP}/before/intensor1.bin")
    shutil.rmtree(write_operation(layer / f"2_{OP}", case) / "before")
    (layer / f"2_{OP}" / "before").symlink_to(f"../0_{OP}/before")
    (dump / "latest").symlink_to(layer)
    (tmp_path / "link").symlink_to(dump)
    assert replay(cli, tmp_path / "link")["totals"] == {
        "passed": 3,
        "failed": 0,
        "error": 0,
        "skipped": 0,
    }


def test_a_link_loop_is_reported(cli, dump, layer):
    (layer / "1_Again").symlink_to("..")
    assert "makes a loop" in only_problem(cli, dump)


def test_nothing_outside_the_dump_is_read(cli, dump, layer, case, tmp_path):
    outside = write_operation(tmp_path / "outside", case)
    operation = write_operation(layer / f"1_{OP}", case)
    (operation / "before" / "intensor0.bin").unlink()
    (operation / "before" / "intensor0.bin").symlink_to(outside / "before" / "intensor0.bin")
    assert "leads out of the dump" in only_problem(cli, dump)

    shutil.rmtree(operation)
    write_operation(operation, case, references={"x": "0_2_intensor0.bin"})
    (layer / "2_Elsewhere").symlink_to(outside)
    problems = [result["problem"] for result in replay(cli, dump, status=2)["results"][1:]]
    assert ["leads out of the dump" in problem for problem in problems] == [True, True]


def test_the_depth_is_limited(cli, dump, case):
    write_operation(dump.joinpath(*"a" * 62, f"0_{OP}"), case)
    dump.joinpath(*"b" * 70).mkdir(parents=True)
    assert "at most 64 levels" in only_problem(cli, dump)


def test_other_operations_are_counted_but_not_their_groups_or_kernels(cli, dump, layer, case):
    others = ["1_RmsNormOperation", "2_Mlp/0_RmsNormOperation", "3_Block"]
    for name in [".", "2_Mlp", "1_RmsNormOperation/0_RmsNormKernel", *others]:
        write_tensor(layer / name / "after" / "outtensor0.bin", case["x"])
    (layer / "4_RopeOperation").mkdir()
    report = replay(cli, layer)
    assert report["totals"] == {"passed": 1, "failed": 0, "error": 0, "skipped": 4}
    assert [skipped["name"] for skipped in report["skipped"]] == [*others, "4_RopeOperation"]
    text = cli("replay", dump).stdout
    assert "skipped 2 RmsNormOperation" in text
    assert "1 operation: 1 passed, 0 failed; 4 skipped" in text


@pytest.mark.parametrize("command", ["replay", "identify"])
def test_a_dump_with_nothing_to_rerun_says_how_to_get_one(cli, dump, case, command):
    def refusal():
        message = cli.refuses(command, dump)
        assert '"task": "tensor", "op_name": "LinearSparse,Linear,Elewise"' in message
        return message

    (dump / "0_4242" / "0").mkdir(parents=True)
    assert "found none" in refusal()
    (dump / "0_4242" / "0" / "statistic.csv").write_text("Device and PID,Execution Count\n")
    (dump / "0_4242" / "0" / "0_Layer" / f"0_{OP}").mkdir(parents=True)
    assert "only statistics" in refusal()
    shutil.rmtree(dump / "0_4242" / "0" / "0_Layer")
    output = dump / "0_4242" / "0" / "0_Layer" / "after" / "outtensor0.bin"
    write_tensor(output, case["output"])
    assert "found none (1 skipped)" in refusal()
    assert "absent" in cli.refuses(command, dump / "absent")
    assert "outtensor0.bin" in cli.refuses(command, output)


@pytest.mark.parametrize(
    "content",
    [
        '{"tilingK":8,"tilingN":8,"transposeA":false,"transposeB":true}',
        '\ufeff{\r\n\t"transposeB": true,\r\n\t"tilingN": 8,\r\n\t"note": "注释"\r\n}\r\n',
        '{"transposeA": 0, "transposeB": 1, "tilingK": 8.0}',
    ],
)
def test_parameters_may_be_saved_by_any_editor(cli, dump, layer, content):
    (layer / f"0_{OP}" / "op_param.json").write_bytes(content.encode())
    cli("replay", dump)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"transposeB": false}', "transposeB"),
        ('{"transposeA": true}', "transposeA"),
        ('{"tilingK": 4}', "tilingK"),
        ('{"tilingN": 4294967304}', "tilingN"),
        ('{"tilingN": "8"}', "tilingN"),
        ("[]", "expected an object"),
        ("{", "op_param.json"),
    ],
)
def test_other_parameters_are_refused(cli, dump, layer, case, content, words):
    (write_operation(layer / f"1_{OP}", case) / "op_param.json").write_text(content)
    assert words in only_problem(cli, dump)


@pytest.mark.parametrize("command", ["replay", "identify"])
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_names_never_steer_the_terminal(cli, dump, case, command, options):
    folder = dump / os.fsdecode(b"0_\x1b[2J\n\xff") / "1_层"
    write_operation(folder / f"0_{OP}", case, case["output"] * 0)
    truncate(write_operation(folder / f"1_{OP}", case) / "after" / "outtensor0.bin")
    result = cli(command, dump, *options, status=2)
    for stream in (result.stdout, result.stderr):
        assert "1_层" in stream
        assert "\x1b" not in stream
