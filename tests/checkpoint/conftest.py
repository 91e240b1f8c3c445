"""One small model in each form. Every test gets a copy of its own."""

import json
import shutil

import pytest
from checkpoints import make_model


class Commands:
    def __init__(self, cli, scratch):
        self.cli = cli
        self.scratch = scratch
        self.outputs = 0

    def convert(self, command, source, *options):
        self.outputs += 1
        target = self.scratch / f"output{self.outputs}"
        self.last = self.cli("checkpoint", command, source, "-o", target, *options)
        return target

    def compress(self, source):
        return self.convert("compress", source)

    def for_vllm(self, source, tp):
        return self.convert("compress", source, "--layout", "vllm", "--tp", tp)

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

    def inspect(self, folder, status=0):
        return json.loads(self.cli("checkpoint", "inspect", folder, "--json", status=status).stdout)

    def faults(self, folder):
        result = self.cli("checkpoint", "verify", folder, "--json", status=None)
        report = json.loads(result.stdout)
        assert (result.returncode, report["ok"]) == ((1, False) if report["faults"] else (0, True))
        return report["faults"]


@pytest.fixture
def run(cli, tmp_path):
    return Commands(cli, tmp_path)


@pytest.fixture(scope="session")
def originals(cli, tmp_path_factory):
    commands = Commands(cli, tmp_path_factory.mktemp("originals"))
    source = make_model().write(commands.scratch / "source")
    return {
        "source": source,
        "export": commands.compress(source),
        "vllm": commands.for_vllm(source, 2),
    }


@pytest.fixture
def source(originals, tmp_path):
    return shutil.copytree(originals["source"], tmp_path / "source")


@pytest.fixture
def export(originals, tmp_path):
    return shutil.copytree(originals["export"], tmp_path / "export")


@pytest.fixture
def vllm(originals, tmp_path):
    """For two ranks."""
    return shutil.copytree(originals["vllm"], tmp_path / "vllm")
