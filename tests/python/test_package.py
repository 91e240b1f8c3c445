"""The module as a whole: its imports, its docs, and the examples in the manual."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import linsparse

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / page for page in ["README.md", "README.zh-CN.md", "docs/python.md"]]


def test_torch_is_never_imported():
    script = """
import sys

class Watch:
    def find_spec(self, name, *_):
        if name.startswith("torch"):
            sys.exit("torch was imported")

sys.meta_path.insert(0, Watch())
import linsparse, numpy
linsparse.compress(numpy.zeros((2, 2), "int8"))
try:
    linsparse.compress([[0]])
except linsparse.Error:
    print("refused")
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "refused\n"


def test_the_torch_module_is_imported_on_first_use():
    script = """
import sys, types, linsparse
sys.modules["linsparse.torch"] = types.SimpleNamespace(load="found")
sys.modules["linsparse.torch_npu"] = types.SimpleNamespace(npu="too")
print(linsparse.torch.load, linsparse.torch_npu.npu, hasattr(linsparse, "nonesuch"))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "found too False\n"


@pytest.mark.parametrize(
    "module", [linsparse, linsparse.reference, linsparse.testing, linsparse.files]
)
def test_everything_public_is_documented(module):
    for name in module.__all__:
        lines = getattr(module, name).__doc__.splitlines()
        assert any(line and " -> " not in line for line in lines), name


def test_version_is_the_command_s(cli):
    assert linsparse.__version__ in cli("--version").stdout.split()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    """A page's ```python blocks are one program. tests/docs does the same for C++."""
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    assert blocks
    script = tmp_path / "example.py"
    script.write_text("\n".join(blocks), "utf-8")
    env = {**os.environ, "PYTHONPATH": str(Path(linsparse.__file__).absolute().parents[1])}
    subprocess.run([sys.executable, script], check=True, cwd=tmp_path, env=env)
