"""Fixtures for every pytest suite. Plain helpers are in support/harness.py."""

import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent / "support"))

from harness import Cli  # noqa: E402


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
