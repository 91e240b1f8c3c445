"""linsparse cases and linsparse check."""

import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from devices import case_folders, emulate, load_case
from harness import assert_same


def manifest(folder):
    with (folder / "manifest.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def answer(folder, source="output.npy"):
    for case in case_folders(folder):
        shutil.copyfile(case / source, case / "actual.npy")
    return folder


def outcomes(cli, folder, *options, status):
    results = json.loads(cli("check", folder, "--json", *options, status=status).stdout)["results"]
    return {r["name"]: (r["outcome"], r["problem"]) for r in results if r["outcome"] != "passed"}


@pytest.fixture(scope="module")
def suite(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases") / "测试 suite"
    cli("cases", "-o", folder)
    return folder


@pytest.fixture
def answered(cli, tmp_path):
    """A few cases, each with the right result."""
    cli("probe", "-o", tmp_path / "few")
    return answer(tmp_path / "few")


def test_each_case_is_what_numpy_computes_and_the_manifest_says(suite):
    rows = manifest(suite)
    assert {row["name"] for row in rows} == {path.name for path in case_folders(suite)}
    for row in rows:
        case = load_case(suite / row["name"])
        assert "x".join(map(str, case["x"].shape)) == row["x_shape"]
        assert case["dense"].shape == (int(row["n"]), int(row["k"]))
        assert_same(case["output"], emulate(case))
        assert_same(case["output_ieee"], emulate(case, "ieee"))


def test_the_layout_is_that_of_the_vectors(suite, test_data):
    vectors = test_data / "vectors" / "valid"
    assert list(manifest(suite)[0]) == list(manifest(vectors)[0])
    ours, theirs = load_case(suite / "narrow_block"), load_case(vectors / "bell_k320_n128")
    assert {k: (v.dtype, v.ndim) for k, v in ours.items()} == {
        k: (v.dtype, v.ndim) for k, v in theirs.items()
    }


def test_the_vectors_can_be_checked(cli, test_data, tmp_path):
    for path, data in contents(test_data / "vectors" / "valid").items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(data)
    assert outcomes(cli, answer(tmp_path), status=0) == {}


def test_only_the_seed_changes_the_files(cli, suite, tmp_path):
    cli("cases", "-o", tmp_path / "same", "--seed", 1, env={"LINSPARSE_KERNELS": "portable"})
    cli("cases", "-o", tmp_path / "other", "--seed", 2)
    assert contents(tmp_path / "same") == contents(suite)
    other = contents(tmp_path / "other")
    assert other.keys() == contents(suite).keys()
    assert other != contents(suite)


def test_the_strict_suite_runs_under_strict_and_passes(cli, tmp_path):
    cli("cases", "-o", tmp_path, "--strict")
    for case in case_folders(tmp_path):
        cli("run", case, "--strict", "-o", case / "actual.npy")
    assert "32 cases: 32 passed, 0 failed" in cli("check", tmp_path).stdout


def test_one_case_with_raw_files(cli, tmp_path):
    shape = ["--m", 3, "--k", 70, "--n", 9]
    cli("cases", "-o", tmp_path, *shape, "--distribution", "sparse", "--mode", "high", "--raw")
    (folder,) = case_folders(tmp_path)
    case = load_case(folder)
    assert (folder.name, case["output"].shape) == ("sparse_m3_k70_n9_high", (3, 9))
    assert np.mean(case["dense"] == 0) > 0.9
    for name, array in case.items():
        assert (folder / f"{name}.bin").read_bytes() == array.tobytes()

    case["output"].tofile(folder / "actual.bin")
    cli("check", tmp_path)
    case["output"][:2].tofile(folder / "actual.bin")
    assert "actual.bin" in cli("check", tmp_path, status=1).stdout
    np.save(folder / "actual.npy", case["output"])
    assert "both actual.npy and actual.bin" in cli("check", tmp_path, status=1).stdout


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--m 4", "--m, --k and --n"),
        ("--distribution sparse", "--m, --k and --n"),
        ("--m 1 --k 131072 --n 1", "--k"),
        ("--m 1 --k 1 --n 1 --distribution flat", "bell"),
        ("--m 300 --k 320 --n 128 --strict", "strict"),
        ("--m 1 --k 320 --n 192 --distribution uniform --strict", "weight"),
        ("--seed -1", "--seed"),
    ],
)
def test_a_bad_request_writes_nothing(cli, tmp_path, options, words):
    assert words in cli.refuses("cases", "-o", tmp_path / "out", *options.split())
    assert list(tmp_path.iterdir()) == []


def test_results_are_never_overwritten(cli, answered):
    before = contents(answered)
    cli.refuses("cases", "-o", answered)
    assert contents(answered) == before


def test_whatever_is_missing_or_unusable_fails(cli, answered):
    (answered / "exact_sums" / "actual.npy").unlink()
    shutil.rmtree(answered / "scale_bits")
    np.save(answered / "double_rounding" / "actual.npy", np.zeros((3, 256), np.float32))
    np.save(answered / "int32_overflow" / "actual.npy", np.zeros((128, 4), np.float16))
    (answered / "shifted_scales" / "actual.npy").write_bytes(b"")
    found = outcomes(cli, answered, status=1)
    assert {outcome for outcome, _ in found.values()} == {"failed"}
    assert found.pop("exact_sums")[1] == "actual.npy is missing"
    assert "folder is missing" in found.pop("scale_bits")[1]
    assert "float32" in found.pop("double_rounding")[1]
    assert "[4, 128], found [128, 4]" in found.pop("int32_overflow")[1]
    assert list(found) == ["shifted_scales"]


def test_a_damaged_case_is_bad_input_and_the_rest_still_run(cli, answered):
    (answered / "exact_sums" / "bias.npy").unlink()
    result = cli("check", answered, status=2)
    assert "7 cases: 6 passed, 0 failed, 1 could not" in result.stdout
    assert "bias.npy" in result.stderr


def test_overwriting_the_expected_output_does_not_pass(cli, answered):
    for name in ("actual.npy", "output.npy"):
        np.save(answered / "exact_sums" / name, np.zeros((8, 128), np.float16))
    assert list(outcomes(cli, answered, status=1)) == ["exact_sums"]


def test_other_numerics_fail_are_named_and_can_be_chosen(cli, answered):
    answer(answered, "output_ieee.npy")
    report = cli("check", answered, status=1).stdout
    assert "4 passed, 3 failed" in report
    assert "use the numerics ieee\n" in report
    cli("check", answered, "--numerics", "ieee")
    assert "1 case: 1 passed" in cli("check", answered / "scale_bits").stdout


def test_a_tolerance_passes_and_still_names_the_numerics(cli, answered):
    for case in case_folders(answered):
        np.save(case / "actual.npy", emulate(load_case(case), scale_bits=19))
    cli("check", answered, status=1)
    assert (
        "use the numerics documented,scale_bits=19"
        in cli("check", answered, "--tolerance", "ulp:2").stdout
    )


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n") + ",,,\r\n  \r\n",
        lambda text: text.replace("\n", "\r").rstrip(),
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: "Our cases\t\t\n\n" + text.replace(",", "\t").replace("name", "Name "),
        lambda text: re.sub("[^,\n]+", r'"\g<0>"', text),
    ],
)
def test_the_manifest_may_have_been_through_an_editor(cli, answered, resave):
    path = answered / "manifest.csv"
    path.write_bytes(resave(path.read_text()).encode())
    shutil.rmtree(answered / "scale_bits")
    assert list(outcomes(cli, answered, status=1)) == ["scale_bits"]


@pytest.mark.parametrize("content", [b"n,name\n", b"", "name,n\n".encode("utf-16")])
def test_a_manifest_without_names_is_refused_with_the_cure(cli, answered, content):
    (answered / "manifest.csv").write_bytes(content)
    assert 'UTF-8 text whose first column is headed "name"' in cli.refuses("check", answered)


def test_an_older_release_s_names_are_still_found(cli, answered):
    (answered / "scale_bits").rename(answered / "m=1; k=2")
    path = answered / "manifest.csv"
    path.write_text(path.read_text().replace("scale_bits,", "m=1; k=2,"))
    assert outcomes(cli, answered, status=0) == {}


def test_a_manifest_steers_no_path_and_no_terminal(cli, answered):
    shutil.copytree(answered / "scale_bits", answered.parent / "outside")
    (answered / "manifest.csv").write_text("name\n../outside\n\x1b[2J\n")
    report = cli("check", answered, status=1).stdout
    assert "7 passed, 2 failed" in report
    assert "\x1b" not in report


def test_nothing_to_check_is_bad_input(cli, tmp_path):
    assert "found none" in cli.refuses("check", tmp_path)
    assert "absent" in cli.refuses("check", tmp_path / "absent")
    (tmp_path / "manifest.csv").write_text("n,k\n1,2\n")
    assert '"name"' in cli.refuses("check", tmp_path)


def test_the_docs_name_every_case_and_their_commands_work(cli, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "testing.md").read_text(encoding="utf-8")
    (script,) = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    env = {**os.environ, "PATH": f"{cli.program.parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, check=True)
    names = [row["name"] for row in manifest(tmp_path / "suite")]
    assert f"has {len(names)} cases" in page
    assert [name for name in names if f"`{name}`" not in page] == []
