"""What the package's commands share: `linsparse.evaluate` and `linsparse.quantize_model`."""

import argparse
import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copymode
from tempfile import TemporaryDirectory

from linsparse import Error

# PyTorch reports a lack of memory as a plain RuntimeError.
_OUT_OF_MEMORY = re.compile(
    r"(can't|cannot|could not) (allocate|create a primitive)|bad_alloc", re.I
)


def at_least(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"expected at least {least}, found {text}")
        return int(text)

    return count


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise Error(f"{path}: byte {error.start} is not UTF-8: save the file as UTF-8") from None
    if "\0" in text:
        raise Error(f"{path}: holds NUL bytes, as UTF-16 does: save the file as UTF-8")
    return text


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A path to write a file or a folder at. It replaces `target` only if all goes well."""
    target = target.resolve()
    with TemporaryDirectory(prefix=".linsparse-", dir=target.parent) as folder:
        temporary = Path(folder, target.name)
        yield temporary
        if target.exists():
            copymode(target, temporary)
        temporary.replace(target)


def exit_status(name: str, command: Callable[[], None]) -> int:
    """Runs a command. What is no bug of ours ends in one line on stderr, and status 2."""
    try:
        command()
    except (Error, OSError, ImportError) as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 2
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and not _OUT_OF_MEMORY.search(str(error)):
            raise
        print(f"{name}: out of memory", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0
