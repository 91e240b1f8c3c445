"""The one exception that linsparse raises."""

from linsparse._core import Status


class Error(ValueError):
    """Bad input. The message names the argument, what was expected and what was found.

    Attributes:
        status: Why the call failed. It is an int, and equals ATB's status where there is one.
    """

    __module__ = "linsparse"

    def __init__(self, message: str, status: Status = Status.INVALID_PARAM) -> None:
        super().__init__(message)
        self.status = status
