"""The text form of the numerics, which every interface accepts."""

import pytest

linsparse = pytest.importorskip("linsparse")


def test_text_is_read_and_printed(problem):
    numerics = linsparse.Numerics("ieee", scale_bits=19, accumulator="round16")
    assert str(numerics) == "ieee,scale_bits=19,accumulator=round16"
    assert linsparse.Numerics(str(numerics)) == numerics
    assert problem.run(numerics=str(numerics)).tobytes() == problem.run(numerics=numerics).tobytes()
    assert problem.run(numerics=str(numerics)).tobytes() != problem.output.tobytes()


def test_a_keyword_overrides_the_text():
    assert linsparse.Numerics("scale_bits=19", scale_bits=32) == linsparse.Numerics()
