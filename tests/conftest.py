"""Fixtures for every pytest suite. Plain helpers are in support/."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).parent / "support"))

from harness import Cli
from layers import Layer


@pytest.fixture(scope="session")
def cli():
    """Runs the binary that LINSPARSE_CLI names, or else the one in build/."""
    default = Path(__file__).parent.parent / "build" / "bin" / "linsparse"
    program = Path(os.environ.get("LINSPARSE_CLI", default)).resolve()
    assert program.is_file(), f"{program} is missing: build it, or set LINSPARSE_CLI"
    return Cli(program)


@pytest.fixture(scope="session")
def test_data():
    """The folder with vectors/ and samples/."""
    folder = os.environ.get("LINSPARSE_TEST_DATA")
    if not folder:
        pytest.skip("LINSPARSE_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def layer(cli, tmp_path_factory):
    """Shared by all tests: change only a copy."""
    return Layer.make(cli, tmp_path_factory.mktemp("layer"))


@pytest.fixture
def output_of(cli, tmp_path):
    """Runs a command with `-o FILE`, and loads that file."""

    def run(*arguments, **options):
        cli(*arguments, "-o", tmp_path / "output.npy", **options)
        return np.load(tmp_path / "output.npy")

    return run


@pytest.fixture
def refusal_of(cli, tmp_path):
    """Runs a command with `-o PATH`, expects status 2 and no new file, and returns the message."""

    def run(*arguments, **options):
        before = set(tmp_path.iterdir())
        message = cli.refuses(*arguments, "-o", tmp_path / "refused", **options)
        assert set(tmp_path.iterdir()) == before
        return message

    return run
