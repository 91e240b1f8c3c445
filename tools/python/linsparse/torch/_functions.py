"""Stand-ins for those of PyTorch's functions whose last bit depends on the CPU.

They let us keep Transformers' own code for every kind of rotary table, and for vision towers.
"""

import decimal
import functools
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from linsparse import _core

Function = Callable[..., Any]


class Substitute(TorchFunctionMode):
    """A context, or a decorator, within which some of PyTorch's functions are replaced."""

    def __init__(self, substitutes: Mapping[Function, Function]) -> None:
        super().__init__()
        self._substitutes = substitutes

    def __torch_function__(
        self,
        function: Function,
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        return self._substitutes.get(function, function)(*args, **kwargs or {})

    def __call__(self, function: Function) -> Function:
        @functools.wraps(function)
        def wrapped(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        return wrapped


def _powers(exponents: Tensor, base: float) -> Tensor:
    """Decimal arithmetic is done in software, and so is the same everywhere."""
    power = decimal.Context(prec=30).power
    values = [float(power(decimal.Decimal(base), decimal.Decimal(x))) for x in exponents.tolist()]
    return exponents.new_tensor(values)


def _in_float64(function: Function) -> Function:
    """Its last bits vary too, but rounding to the input's type hides nearly all of that."""

    def widened(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        def widen(value: Any) -> Any:
            return value.double() if isinstance(value, Tensor) else value

        if not x.is_floating_point():
            return function(x, *args, **kwargs)
        keywords = {key: widen(value) for key, value in kwargs.items()}
        return function(x.double(), *map(widen, args), **keywords).to(x.dtype)

    return widened


# The rest of a rotary table is single operations in float32, whose results IEEE 754 fixes.
ROTARY_FUNCTIONS = Substitute(
    {Tensor.__rpow__: _powers, Tensor.cos: _core.cosine, Tensor.sin: _core.sine}
)

VISION_FUNCTIONS = Substitute(
    {
        function: _in_float64(function)
        for function in (functional.conv3d, functional.layer_norm, functional.gelu, Tensor.sum)
    }
)


def in_float16(x: Tensor) -> Tensor:
    """A module may be handed any floats, such as a card's dump or another model's hidden state."""
    return x if x.dtype is torch.float16 and not x.requires_grad else x.detach().half()
