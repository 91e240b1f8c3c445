"""The files that a conversion carries along, and who may read its output."""

import os
import stat

import pytest
from checkpoints import DESCRIPTION, assert_same_checkpoint, edit, make_model, snapshot

LAYOUTS = ["modelslim", "vllm", "mindie"]


@pytest.fixture(autouse=True)
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def put(path, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"the text of {path.name}", "utf-8")
    path.chmod(mode)
    return path


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_other_files_are_copied_or_reported_at_every_depth(run, source):
    kept = ["vocab.txt", "code/模型 a.py", ".gitattributes", "a/b/c.bin"]
    never = [".git/HEAD", ".cache/lock", "pytorch_model-1.bin", "a.pth", "._x.safetensors"]
    never += ["pytorch_model.bin.index.json"]
    left_out = [f"{folder}{name}" for folder in ("", "a/", "a/b/", "only/") for name in never]
    left_out += [f"a/{DESCRIPTION}", "a/model.safetensors", "a/model.safetensors.index.json"]
    for name in kept + left_out:
        put(source / name)
    (source / "empty").mkdir()
    before = snapshot(source)
    result = run.to("vllm", source)
    after = snapshot(result)
    assert all(after[name] == before[name] for name in kept)
    for name in left_out:
        assert name not in after
        assert f"not copied: {name.removesuffix('/HEAD').removesuffix('/lock')}\n" in run.said
    assert (result / "empty").is_dir()
    assert not (result / "only").exists()
    assert snapshot(source) == before


@pytest.mark.parametrize("layout", ["modelslim", "vllm"])
def test_a_description_never_names_a_file_that_was_left_out(run, source, layout):
    def refer_to(file):
        edit(source / DESCRIPTION, lambda d: d.update(optional={"quarot": {"rotation": file}}))

    put(source / "optional" / "quarot.safetensors")
    refer_to("./optional/quarot.safetensors")
    copy = run.to(layout, source) / "optional" / "quarot.safetensors"
    assert (copy.is_file(), copy.is_symlink()) == (True, False)
    for file in (put(source / "rotation.pth").name, "quant_model_weight_w8a8s.safetensors"):
        refer_to(file)
        assert file in run.refuses("compress", source, "--layout", layout)


def test_files_in_a_ranks_folder_go_only_where_that_folder_stays(run, mindie):
    put(mindie / "part1-of-2" / "notes.txt")
    assert (run.decompress(mindie) / "part1-of-2" / "notes.txt").is_file()
    assert not (run.to("mindie", mindie, 1) / "part1-of-2").exists()
    assert "not copied: part1-of-2/notes.txt" in run.said


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_output_allows_more_than_its_source(run, layout):
    source = run.write(make_model(), files=2)
    modes = {".env": 0o600, "run.sh": 0o755, "LICENSE": 0o444, "keys/a": 0o640, "shut/a": 0o644}
    for name, bits in modes.items():
        put(source / name, bits)
    modes |= {"keys": 0o700, "shut": 0o555, "config.json": 0o640, ".": 0o750}
    for name, bits in modes.items():
        (source / name).chmod(bits)
    for file, bits in zip(sorted(source.glob("*.safetensors")), (0o644, 0o400), strict=True):
        file.chmod(bits)
    (source / DESCRIPTION).chmod(0o600)

    result = run.to(layout, source)
    assert {name: mode(result / name) for name in modes} == modes | {"shut": 0o755}
    assert {mode(file) for file in result.rglob("*.safetensors")} == {0o400}
    assert {mode(file) for file in result.rglob(DESCRIPTION)} == {0o600}
    assert all(mode(part) == 0o750 for part in result.glob("part*"))


def test_the_umask_still_applies_and_set_id_bits_go(run, source):
    put(source / "run.sh", 0o6777)
    assert mode(run.convert("compress", source, umask=0o027) / "run.sh") == 0o750


def test_a_private_folder_guards_its_files_wherever_they_go(run, cli, mindie, tmp_path):
    put(mindie / "keys" / "token")
    (mindie / "token").symlink_to("keys/token")
    for folder in ("keys", "part1-of-2"):
        (mindie / folder).chmod(0o700)
    result = run.to("vllm", mindie)
    assert {mode(file) & 0o077 for file in (result / "token", *result.glob("model-*"))} == {0}

    mindie.chmod(0o700)
    (tmp_path / "public").mkdir(0o755)
    cli("checkpoint", "decompress", mindie, "-o", tmp_path / "public")
    assert {mode(entry) & 0o077 for entry in (tmp_path / "public").iterdir()} == {0}


def test_another_group_gains_nothing(run, source):
    groups = [os.getegid() + 1] if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    if not groups:
        pytest.skip("this user is in one group only")
    os.chown(put(source / "secret", 0o640), -1, min(groups))
    assert mode(run.compress(source) / "secret") == 0o600


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_link_out_of_the_source_stays_a_link(cli, source, tmp_path, layout):
    secret = put(tmp_path / "home" / "secret")
    put(source / "docs" / "inside.md")
    links = {
        "LICENSE": (secret, secret),
        "docs/relative": ("../../home/secret", secret),
        "folder": ("../home", secret.parent),
        "indirect": ("folder/secret", secret),
        "broken": ("../gone", tmp_path / "gone"),
        "parent": ("..", tmp_path),
        "remotes": (put(source / ".git" / "config"), source / ".git" / "config"),
    }
    for name, (text, _) in links.items():
        (source / name).symlink_to(text)
    (source / "README.md").symlink_to("docs/inside.md")
    target = tmp_path / "a" / "deeper" / "place"
    said = cli("checkpoint", "compress", source, "-o", target, "--layout", layout).stdout
    for name, (_, destination) in links.items():
        assert (target / name).readlink() == destination.resolve()
        assert f"kept as a link: {name} -> " in said
    assert not (target / "README.md").is_symlink()
    assert (target / "README.md").read_text() == "the text of inside.md"


@pytest.mark.parametrize("nested", ["", "TP2/model"])
def test_a_hugging_face_cache_in_a_folder_with_any_name(cli, source, vllm, tmp_path, nested):
    cache = tmp_path / "模型 缓存"
    view = cache / "snapshots" / "main" / nested
    (cache / "blobs").mkdir(parents=True)
    for folder in (source, vllm):
        (folder / "a" / "b").mkdir(parents=True)
        (folder / "a" / "b" / "vocab.json").write_text("[]")
    for number, name in enumerate(snapshot(source)):
        blob = (source / name).rename(cache / "blobs" / str(number))
        (view / name).parent.mkdir(parents=True, exist_ok=True)
        (view / name).symlink_to(os.path.relpath(blob, (view / name).parent))
    (view / "token").symlink_to(put(tmp_path / "other" / "blobs" / "0"))
    target = tmp_path / "输出 目录" / "tp 2"
    cli("checkpoint", "compress", view, "-o", target, "--layout", "vllm", "--tp", 2)
    assert [path.name for path in target.rglob("*") if path.is_symlink()] == ["token"]
    (target / "token").unlink()
    assert_same_checkpoint(target, vllm)


def test_a_ranks_folder_may_be_a_link(run, mindie, tmp_path):
    elsewhere = (mindie / "part1-of-2").rename(tmp_path / "disk")
    (mindie / "part1-of-2").symlink_to(elsewhere)
    put(elsewhere / "secret")
    before = snapshot(elsewhere)
    result = run.decompress(mindie)
    assert [path.name for path in result.rglob("*") if path.is_symlink()] == ["secret"]
    assert snapshot(elsewhere) == before


def make_socket(path):
    os.mknod(path, stat.S_IFSOCK)


@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.symlink_to("."),
        lambda path: path.symlink_to("gone"),
        lambda path: path.symlink_to(path),
        os.mkfifo,
        make_socket,
    ],
)
def test_a_file_that_cannot_be_copied_is_named(run, source, make):
    make(source / "odd")
    assert "/odd" in run.refuses("compress", source)


def test_links_that_multiply_without_end_are_refused(run, source):
    for depth in range(20):
        (source / f"d{depth}").mkdir()
        for name in "ab":
            (source / f"d{depth}" / name).symlink_to(f"../d{depth + 1}")
    for number in range(1000):
        put(source / "d20" / f"{number}.pth")
    assert "at most 100000 files" in run.refuses("compress", source)
