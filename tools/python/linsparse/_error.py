"""The one exception that linsparse raises."""

from linsparse._core import Status


class Error(ValueError):
    """Bad input. The message names the argument, what was expected and what was found.

    Attributes:
        status: Why the call failed. It is an int, and equals ATB's status where there is one.
        cause: The message without the place.
        file: The file at fault, or None.
        tensor: The tensor's name in that file, or the array argument's; or None.
        block: The number of the weight's block, or None.
    """

    __module__ = "linsparse"

    def __init__(
        self,
        message: str,
        status: Status = Status.INVALID_PARAM,
        *,
        cause: str | None = None,
        file: str | None = None,
        tensor: str | None = None,
        block: int | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.cause = message if cause is None else cause
        self.file = file
        self.tensor = tensor
        self.block = block
