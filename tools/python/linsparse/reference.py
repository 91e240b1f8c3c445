"""The reference: slow, plain code that shares no decoding or rounding with the fast code."""

from linsparse._core import reference_accumulate as accumulate
from linsparse._core import reference_decompress as decompress
from linsparse._core import reference_half_linear as half_linear
from linsparse._core import reference_linear as linear
from linsparse._core import reference_quantize as quantize

__all__ = ["accumulate", "decompress", "half_linear", "linear", "quantize"]
