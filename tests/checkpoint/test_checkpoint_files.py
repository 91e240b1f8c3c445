"""What a conversion does to its process, its terminal and its disk."""

import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import sys
import termios
import time

import numpy as np
import pytest
from checkpoints import (
    DESCRIPTION,
    assert_same_checkpoint,
    bell,
    edit,
    empty_model,
    read_json,
    snapshot,
)

FOR_VLLM = ("--layout", "vllm", "--tp", 2)


def test_json_as_an_editor_saves_it(run, source, vllm):
    for name in (DESCRIPTION, "config.json"):
        text = json.dumps(dict(reversed(read_json(source / name).items())), indent="\t")
        (source / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    result = run.to("vllm", source, 2)
    assert_same_checkpoint(result, vllm)
    assert (result / "config.json").read_bytes().startswith(b"{")  # vLLM would refuse the mark.


def test_threads_do_not_change_a_byte(run, source, vllm):
    for threads in (1, 5):
        result = run.convert("compress", source, *FOR_VLLM, "--threads", threads)
        assert snapshot(result) == snapshot(vllm)


def test_the_target_must_be_empty_and_outside_the_source(cli, source, export, tmp_path):
    (tmp_path / "link").symlink_to(source)
    before = snapshot(tmp_path)
    for inside in ("huggingface", "huggingface/a/b", "link/new", "modelslim/../huggingface/new"):
        message = cli.refuses("checkpoint", "compress", source, "-o", tmp_path / inside)
        assert "inside the source" in message
    for full in (export, tmp_path):
        assert "not empty" in cli.refuses("checkpoint", "compress", source, "-o", full)
    assert snapshot(tmp_path) == before

    (tmp_path / "huggingface2").mkdir()
    cli("checkpoint", "compress", f"{source}/", "-o", tmp_path / "huggingface2")
    assert snapshot(tmp_path / "huggingface2") == snapshot(export)


def test_names_steer_neither_paths_nor_the_terminal(run, cli, tmp_path):
    name = "../../\x1b[2J\u202e\n层"
    rng = np.random.default_rng(5)
    model = empty_model(architectures=[name])
    model.add_quantised(name, bell(rng, (128, 256)), rng)
    source = model.write(tmp_path / "source")
    (source / "\x1b[2J.pth").touch()
    export = run.compress(source)
    assert run.inspect(export)["layers"][0]["name"] == name
    edit(
        export / DESCRIPTION, lambda d: d.update({"model_quant_type": name, f"{name}.weight": name})
    )
    outputs = [
        run.said,
        run.refuses("decompress", export),
        run.refuses("compress", source, *FOR_VLLM),
    ]
    for command in ("inspect", "verify"):
        for options in ((), ("--json",)):
            result = cli("checkpoint", command, export, *options, status=None)
            outputs.append(result.stdout + result.stderr)
    assert all("层" in output for output in outputs[-4:])
    assert not re.search("[\x1b\u202e]|\n层", "".join(outputs))
    assert sorted(path.name for path in tmp_path.iterdir()) == [export.name, "source"]


def test_a_full_disk_leaves_nothing(run, source):
    limits = {resource.RLIMIT_FSIZE: 100_000}
    assert "cannot write" in run.refuses("compress", source, *FOR_VLLM, limits=limits)


def read_terminal(terminal):
    shown = b""
    try:
        while chunk := os.read(terminal, 4096):
            shown += chunk
    except OSError:  # Linux's way to say that the other end is closed.
        pass
    os.close(terminal)
    return shown.decode()


def test_progress_shows_only_on_a_terminal(run, cli, export, tmp_path):
    for arguments in (["verify", export], ["decompress", export, "-o", tmp_path / "dense"]):
        terminal, other_end = pty.openpty()
        cli("checkpoint", *arguments, stderr=other_end)
        os.close(other_end)
        shown = read_terminal(terminal)
        assert re.search(r"\d+ % \[[# ]+\] [\d.]+ .B/s, \d+:\d\d left", shown)
        assert shown.endswith("\r\x1b[K")
    run.decompress(export)
    assert "\r" not in run.said


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_kill_leaves_nothing_that_looks_complete(cli, source, vllm, tmp_path, how):
    """A stopped terminal holds the program at its first progress report, part way through."""
    terminal, other_end = pty.openpty()
    termios.tcflow(other_end, termios.TCOOFF)
    folder = tmp_path / "outputs"
    arguments = ("checkpoint", "compress", source, "-o", folder / "model", *FOR_VLLM)
    with cli.start(*arguments, stderr=other_end) as process:
        while process.poll() is None and not snapshot(folder):
            time.sleep(0.005)
        process.send_signal(how)
    os.close(terminal)
    os.close(other_end)
    assert process.returncode != 0
    assert not (folder / "model").exists()
    assert not list(folder.rglob("*description*" if how == signal.SIGKILL else "*"))
    cli(*arguments)
    assert_same_checkpoint(folder / "model", vllm)


# A fresh interpreter, since a child's peak starts at that of the process that forked it.
PEAK_MEMORY = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)"""


def test_memory_does_not_grow_with_the_model(cli, tmp_path):
    if cli.sanitized:
        pytest.skip("sanitizers keep freed memory")
    rng = np.random.default_rng(6)
    model = empty_model()
    weight = bell(rng, (1024, 4096))
    for number in range(24):
        model.add_quantised(f"h.{number}", weight, rng)
    model.add("embedding", np.ones((12288, 4096), "f2"))
    source = model.write(tmp_path / "source", files=2)
    export = tmp_path / "export"
    for arguments, megabytes in (
        (["compress", source, "-o", export], 64),
        (["verify", export], 32),
        (["decompress", export, "-o", tmp_path / "dense"], 64),
    ):
        command = [sys.executable, "-c", PEAK_MEMORY, cli.program, "checkpoint", *arguments]
        assert int(subprocess.check_output([*command, "--threads", "2"])) < megabytes << 20
    shutil.rmtree(tmp_path)
