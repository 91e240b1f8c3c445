"""One small Qwen3 model in each layout. Every test gets a copy of its own."""

import json
import shutil
from functools import cache

import pytest
from checkpoints import assert_same_tensors, load, make_model, rank_file
from layouts import mindie_rank, part_file, vllm_rank


class Commands:
    def __init__(self, cli, scratch):
        self.cli = cli
        self.scratch = scratch
        self.folders = 0

    def new_folder(self):
        self.folders += 1
        return self.scratch / f"folder{self.folders}"

    def write(self, model, **options):
        return model.write(self.new_folder(), **options)

    def convert(self, command, source, *options, **settings):
        target = self.new_folder()
        result = self.cli("checkpoint", command, source, "-o", target, *options, **settings)
        self.said = result.stdout + result.stderr
        return target

    def to(self, layout, source, tp=None):
        command = "decompress" if layout == "huggingface" else "compress"
        return self.convert(command, source, "--layout", layout, *(["--tp", tp] if tp else []))

    def compress(self, source):
        return self.convert("compress", source)

    def decompress(self, source):
        return self.convert("decompress", source)

    def refuses(self, command, source, *options, **settings):
        """Returns the message, after checking that nothing was left behind."""
        before = set(self.scratch.iterdir())
        target = self.scratch / "refused"
        message = self.cli.refuses(
            "checkpoint", command, source, "-o", target, *options, **settings
        )
        assert set(self.scratch.iterdir()) == before
        return message

    def refuses_model(self, model, layout, tp=2):
        return self.refuses("compress", self.write(model), "--layout", layout, "--tp", tp)

    def inspect(self, folder, status=0):
        return json.loads(self.cli("checkpoint", "inspect", folder, "--json", status=status).stdout)

    def verify(self, folder, against=None):
        options = ["--against", against] if against else []
        result = self.cli("checkpoint", "verify", folder, "--json", *options, status=None)
        assert result.returncode in (0, 1), result.stderr
        report = json.loads(result.stdout)
        assert (result.returncode, report["passed"]) == (
            (1, False) if report["faults"] else (0, True)
        )
        return report

    def faults(self, folder, against=None):
        return self.verify(folder, against)["faults"]

    def codes(self, folder, against=None):
        return {fault["code"] for fault in self.faults(folder, against)}

    def notes(self, folder, against=None):
        """The files that each code's notes name."""
        files = {}
        for note in self.verify(folder, against)["notes"]:
            files.setdefault(note["code"], set()).add(note["file"])
        return files

    def places(self, folder):
        return [(fault["file"], fault["tensor"], fault["block"]) for fault in self.faults(folder)]

    def fault_text(self, folder):
        """What a user reads of a checkpoint that must fail."""
        return self.cli("checkpoint", "verify", folder, status=1).stdout

    def assert_holds(self, folder, model, layout, tp):
        """The folder is sound, and each rank has the oracle's tensors."""
        assert self.faults(folder) == []
        dense = self.decompress(folder)
        kind = model.description["model_quant_type"].lower()
        for rank in range(tp):
            if layout == "vllm":
                file, expected = rank_file(rank), vllm_rank(model, rank, tp)
            else:
                file, expected = part_file(rank, tp, kind), mindie_rank(model, rank, tp)
            assert_same_tensors(load(dense / file), expected)
        shutil.rmtree(dense)


@pytest.fixture
def run(cli, tmp_path):
    return Commands(cli, tmp_path)


@pytest.fixture(scope="session")
def original(cli, tmp_path_factory):
    """The folder for a layout, not to be changed. The runtimes' have two ranks."""
    commands = Commands(cli, tmp_path_factory.mktemp("originals"))
    source = commands.write(make_model())

    @cache
    def get(layout):
        if layout == "huggingface":
            return source
        return commands.to(layout, source, None if layout == "modelslim" else 2)

    return get


@pytest.fixture
def copy_of(original, tmp_path):
    return lambda layout: shutil.copytree(original(layout), tmp_path / layout)


@pytest.fixture
def source(copy_of):
    return copy_of("huggingface")


@pytest.fixture
def divisible(run):
    """A source whose vocabulary lets MindIE's Qwen have four ranks."""
    return run.write(make_model(vocab_size=72))


@pytest.fixture
def export(copy_of):
    return copy_of("modelslim")


@pytest.fixture
def vllm(copy_of):
    return copy_of("vllm")


@pytest.fixture
def mindie(copy_of):
    return copy_of("mindie")
