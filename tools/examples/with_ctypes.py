"""with_ctypes.py LIBRARY: compresses a weight and runs it through liblinsparse_c.so alone."""

import ctypes
import struct
import sys
from ctypes import byref, c_char, c_float, c_int8, c_int64, c_uint16, c_uint64, c_void_p


class Error(ctypes.Structure):
    _fields_ = (("block", c_int64), ("message", c_char * 512))


class Weight(ctypes.Structure):
    _fields_ = (
        ("weight", c_void_p),
        ("weight_size", c_int64),
        ("index", c_void_p),
        ("index_size", c_int64),
        ("n", c_int64),
        ("k", c_int64),
    )


library = ctypes.CDLL(sys.argv[1])
library.linsparse_make_deq_scale.restype = c_uint64


def call(function: str, *arguments: object) -> None:
    error = Error()
    if library[f"linsparse_{function}"](*arguments, byref(error)):
        raise RuntimeError(error.message.decode(errors="replace"))


m, n, k = c_int64(1), c_int64(2), c_int64(3)
dense = (c_int8 * 6)(1, 2, 3, 4, 5, 6)
x = (c_int8 * 3)(2, 4, 6)
quarter = library.linsparse_make_deq_scale(c_float(0.25))
deq_scale = (c_uint64 * 2)(quarter, quarter)

size, weight = c_int64(), Weight()
call("compress_bound", n, k, byref(size))
buffer = (c_int8 * size.value)()
call("compress", dense, n, k, b"low", buffer, size, byref(weight), None)

output = (c_uint16 * 2)()
call("linear_sparse", x, m, byref(weight), None, deq_scale, output, None)
values = struct.unpack("2e", output)
print(values)
sys.exit(values != (7, 16))
