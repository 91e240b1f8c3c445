"""Testing another backend against linsparse. In a file that pytest collects:

    def my_backend(case):
        return my_linear(case.x, case.weight, case.bias, case.deq_scale, case.index)

    test_my_backend = linsparse.testing.backend_suite(my_backend)

Only `backend_suite` needs pytest.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from linsparse._core import (
    Case,
    Numerics,
    Operation,
    Verdict,
    case_names,
    check_cases,
    compare,
    identify,
    identify_folder,
    list_operations,
    make_case,
    probe_names,
    random_case,
    replay,
    write_cases,
    write_probe,
)
from linsparse._report import Comparison, Finding, Results

if TYPE_CHECKING:
    from linsparse._core import Array

__all__ = [
    "Case",
    "Comparison",
    "Finding",
    "Operation",
    "Results",
    "Verdict",
    "assert_matches",
    "backend_suite",
    "case_names",
    "check_cases",
    "compare",
    "identify",
    "identify_folder",
    "list_operations",
    "make_case",
    "probe_names",
    "random_case",
    "replay",
    "write_cases",
    "write_probe",
]


def assert_matches(actual: Array, expected: Array, *, tolerance: str = "exact") -> None:
    """Raises an AssertionError with the report, unless the two arrays agree."""
    __tracebackhide__ = True
    comparison = compare(actual, expected, tolerance=tolerance)
    if not comparison.passed:
        raise AssertionError(str(comparison))


def backend_suite(
    backend: Callable[[Case], Array],
    *,
    numerics: Numerics | str = "documented",
    tolerance: str = "exact",
    strict: bool = False,
    seed: int = 1,
) -> Callable[[str], None]:
    """A pytest test with a parameter for each case. Assign it to a name that starts with `test_`.

    Args:
        backend: Returns a case's float16 output, in x's shape with n for k.
        numerics: What the backend means to compute.
        tolerance: 'exact', 'ulp:N', 'atb' or 'atb-old'.
        strict: Run only the cases within the limits of the vendor's manual.
        seed: Gives other values in the same cases.
    """
    import pytest

    @pytest.mark.parametrize("case_name", case_names(strict=strict))
    def test_backend(case_name: str) -> None:
        __tracebackhide__ = True
        case = make_case(case_name, seed=seed)
        finding = case.check(backend(case), numerics=numerics, tolerance=tolerance)
        if not finding:
            pytest.fail(f"{case.name} ({case.covers})\n{finding}", pytrace=False)

    return test_backend
