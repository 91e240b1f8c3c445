"""Running the command line from tests, and making the files that it reads."""

import ctypes
import math
import os
import resource
import subprocess
from functools import cached_property

import numpy as np
import pytest

ATB_DTYPES = {
    "float32": 0,
    "float16": 1,
    "int8": 2,
    "int32": 3,
    "uint8": 4,
    "int64": 9,
    "uint64": 10,
}


def drop_privileges():
    """In a child, before exec: root keeps its user ID, but file permissions now apply to it."""
    set_securebits, no_root = 28, 1
    if os.geteuid() == 0 and ctypes.CDLL(None).prctl(set_securebits, no_root, 0, 0, 0) != 0:
        raise PermissionError("cannot drop root's capabilities")


class Cli:
    def __init__(self, program):
        self.program = program

    @cached_property
    def sanitized(self):
        image = self.program.read_bytes()
        return b"__asan_init" in image or b"__tsan_init" in image

    def start(self, *arguments, env=None, limits=None, unprivileged=False, **options):
        """Starts the program. `limits` maps resource.RLIMIT_* to values."""
        if limits and resource.RLIMIT_AS in limits and self.sanitized:
            pytest.skip("sanitizers cannot run under a cap on address space")

        def prepare():
            for kind, value in (limits or {}).items():
                resource.setrlimit(kind, (value, value))
            if unprivileged:
                drop_privileges()

        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        return subprocess.Popen(
            [self.program, *map(str, arguments)],
            env={**os.environ, **(env or {})},
            preexec_fn=prepare if limits or unprivileged else None,
            **{**streams, "encoding": "utf-8", **options},
        )

    def __call__(self, *arguments, status=0, **options):
        """Runs the program and checks its exit status, unless that is None."""
        with self.start(*arguments, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=300)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"{process.returncode}: {stdout}{stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def refuses(self, *arguments, **options):
        """Expects status 2, and returns the message."""
        message = self(*arguments, status=2, **options).stderr
        assert message.startswith("linsparse: ")
        return message


def dump_bytes(array, *, format_code=2, reference=None):
    """The array as a file of an ATB dump. With a reference, the file has no data."""
    data = b"" if reference else np.ascontiguousarray(array).tobytes()
    lines = [
        "$Version=1.0",
        f"$Object.Count={0 if reference else 1}",
        f"$Object.Length={len(data)}",
        f"format={format_code}",
        f"dtype={ATB_DTYPES[array.dtype.name]}",
        f"dims={','.join(map(str, array.shape))}",
        f"data={reference}" if reference else f"$Object.data=0,{len(data)}",
        "$End=1",
    ]
    return "".join(line + "\n" for line in lines).encode() + data


def assert_same(actual, expected):
    """Equal in type, shape and every bit."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    bits = f"u{actual.itemsize}"
    np.testing.assert_array_equal(actual.view(bits), expected.view(bits))


def npy_bytes(header, data=b""):
    """A .npy file with any text for a header."""
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + data


def safetensors_bytes(header, data=b""):
    """A safetensors file with any text for a header."""
    return len(header.encode()).to_bytes(8, "little") + header.encode() + data


def sparse_npy(path, shape):
    """int8 zeros that take no room on disk."""
    path.write_bytes(npy_bytes(f"{{'descr': '|i1', 'fortran_order': False, 'shape': {shape}}}"))
    os.truncate(path, path.stat().st_size + math.prod(shape))
