import pytest

pytest.importorskip("linsparse", reason="the module is neither installed nor on PYTHONPATH")

from problems import make_problem, problem

__all__ = ["make_problem", "problem"]
