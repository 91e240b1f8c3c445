"""Outputs appear whole or not at all, whatever the file system and the system do."""

import io
import os
import resource
import signal
import stat
import time

import numpy as np
import pytest
from harness import assert_same, sparse_npy


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_spaces_chinese_and_links(cli, layer, tmp_path):
    snapshot = tmp_path / "模型 快照"
    snapshot.mkdir()
    for file in layer.folder.iterdir():
        (snapshot / file.name).symlink_to(os.path.relpath(file, snapshot))
    cli("run", snapshot, "-o", snapshot / "输出 1.npy", env={"LC_ALL": "C"})
    assert_same(np.load(snapshot / "输出 1.npy"), layer["output"])
    assert "模型 快照/无.npy: cannot open" in cli.refuses(
        "compress", snapshot / "无.npy", "-o", "x"
    )


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (os.mkdir, "found a folder"),
        (os.mkfifo, "found a pipe"),
        (lambda path: path.symlink_to(path), "Too many levels of symbolic links"),
        (lambda path: path.symlink_to("gone"), "No such file"),
        (lambda path: path.touch(0), "Permission denied"),
    ],
)
def test_an_input_that_is_no_readable_file(refusal_of, tmp_path, make, expected):
    make(tmp_path / "dense.npy")
    assert expected in refusal_of("compress", tmp_path / "dense.npy", unprivileged=True)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (os.mkdir, "found a folder"),
        (os.mkfifo, "Broken pipe"),
        (lambda path: path.symlink_to(path), "Too many levels of symbolic links"),
        (lambda path: path.symlink_to("gone"), "a link to nothing"),
        (lambda path: path.touch(0o444), "Permission denied"),
    ],
)
def test_an_output_that_is_no_writable_file(layer, refusal_of, tmp_path, make, expected):
    make(tmp_path / "refused")
    before = os.lstat(tmp_path / "refused").st_ino
    assert expected in refusal_of("run", layer.folder, unprivileged=True)
    assert os.lstat(tmp_path / "refused").st_ino == before


def test_an_old_output_keeps_its_links_and_permissions(cli, layer, tmp_path):
    old = tmp_path / "old.npy"
    old.touch(0o600)
    (tmp_path / "link.npy").symlink_to(old)
    cli("run", layer.folder, "-o", tmp_path / "link.npy")
    assert_same(np.load(old), layer["output"])
    assert stat.S_IMODE(old.stat().st_mode) == 0o600
    assert names(tmp_path) == ["link.npy", "old.npy"]


def test_an_output_may_be_a_pipe(cli, layer, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        cli("run", layer.folder, "-o", tmp_path / "pipe")
        assert_same(np.load(io.BytesIO(pipe.read())), layer["output"])
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize("mode", ["ab", "r+b"])
@pytest.mark.parametrize(
    "name",
    ["/dev/stdout", "/dev/stderr", "/dev/fd/{}", "/proc/self/fd/{}", "/proc/thread-self/fd/{}"],
)
@pytest.mark.parametrize("linked", [False, True])
def test_an_open_descriptor_is_written_to_where_it_stands(cli, layer, tmp_path, mode, name, linked):
    (tmp_path / "log").write_bytes(b"before")
    with open(tmp_path / "log", mode, buffering=0) as log:
        log.seek(0, os.SEEK_END)
        output = name.format(log.fileno())
        if linked:
            (tmp_path / "far").symlink_to(output)
            (tmp_path / "near").symlink_to("far")
            output = "near"
        streams = {"stdout": log, "stderr": log, "pass_fds": [log.fileno()]}
        cli("run", layer.folder, "-o", output, cwd=tmp_path, **streams)
        log.write(b"after")
    expected = io.BytesIO()
    np.save(expected, layer["output"])
    assert (tmp_path / "log").read_bytes() == b"before" + expected.getvalue() + b"after"


def test_the_descriptor_of_another_process_is_appended_to(cli, layer, tmp_path):
    (tmp_path / "log").write_bytes(b"before")
    with open(tmp_path / "log", "ab") as log:
        cli("run", layer.folder, "-o", f"/proc/{os.getpid()}/fd/{log.fileno()}")
    assert (tmp_path / "log").read_bytes().startswith(b"before\x93NUMPY")


def test_a_descriptor_that_is_not_open_for_writing(cli, layer, tmp_path):
    (tmp_path / "notes").write_text("kept")
    with open(tmp_path / "notes") as notes:
        for name in ["/dev/stdin", "/dev/fd/77"]:
            assert "Bad file descriptor" in cli.refuses(
                "run", layer.folder, "-o", name, stdin=notes
            )
    assert (tmp_path / "notes").read_text() == "kept"


def test_an_input_is_never_replaced(cli, layer, tmp_path):
    folder = layer.copy_to(tmp_path / "case").folder
    (tmp_path / "alias.npy").symlink_to(folder / "x.npy")
    for output in [folder / "x.npy", tmp_path / "alias.npy"]:
        assert "is also an input" in cli.refuses("run", folder, "-o", output)
    assert_same(np.load(folder / "x.npy"), layer["x"])

    (folder / "dense.npy").rename(folder / "weight.npy")
    assert "is also an input" in cli.refuses("compress", folder / "weight.npy", "-o", folder)
    assert_same(np.load(folder / "weight.npy"), layer["dense"])


def test_a_failed_write_changes_nothing(cli, layer, tmp_path):
    folder = layer.copy_to(tmp_path / "case").folder
    (folder / "output.npy").write_text("old")
    before = {file.name: file.read_bytes() for file in folder.iterdir()}
    compress = ["compress", folder / "dense.npy", "--mode", "high", "-o"]
    for command in [
        ["run", folder, "-o", folder / "output.npy"],
        [*compress, folder],
        [*compress, folder / "new" / "layer"],
    ]:
        message = cli.refuses(*command, limits={resource.RLIMIT_FSIZE: 1000})
        assert "cannot write: File too large" in message
        assert ".linsparse-partial" not in message
        assert {file.name: file.read_bytes() for file in folder.iterdir()} == before


def test_a_full_disk_under_standard_output(cli):
    with open("/dev/full", "w") as full:
        assert "No space left on device" in cli.refuses("--help", stdout=full)


def test_a_closed_standard_output(cli):
    reader, writer = os.pipe()
    os.close(reader)
    assert "standard output: cannot write: Broken pipe" in cli.refuses("kernels", stdout=writer)
    os.close(writer)


@pytest.fixture
def long_job(cli, tmp_path):
    """A compression of 2 GiB of zeros, caught once it has begun its output."""
    sparse_npy(tmp_path / "dense.npy", (2**15, 2**16))
    with cli.start("compress", "dense.npy", "-o", "new/layer", "--threads=2", cwd=tmp_path) as job:
        try:
            while job.poll() is None and len(list(tmp_path.glob("new/.*/layer/.*"))) < 3:
                time.sleep(0.001)
            yield job
        finally:
            job.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_leaves_nothing(long_job, tmp_path, number):
    if signal.getsignal(number) == signal.SIG_IGN:
        pytest.skip("the program inherits that this signal is ignored")
    long_job.send_signal(number)
    assert long_job.wait() == -number
    assert names(tmp_path) == ["dense.npy"]


def test_a_kill_leaves_nothing_that_looks_complete(long_job, tmp_path):
    long_job.kill()
    assert long_job.wait() == -signal.SIGKILL
    assert not list(tmp_path.glob("new/**/*.npy"))
    assert not (tmp_path / "new" / "layer").exists()


def test_an_input_that_shrinks(long_job, tmp_path):
    os.truncate(tmp_path / "dense.npy", 0)
    assert long_job.wait() == 2
    assert "an input file shrank" in long_job.stderr.read()
    assert names(tmp_path) == ["dense.npy"]
