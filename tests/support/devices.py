"""Stand-ins for a device: its arithmetic in NumPy, and the dump trees that it would leave."""

import itertools

import numpy as np
from harness import dump_bytes

INPUTS = ("x", "weight", "bias", "deq_scale", "index")
ALL_NUMERICS = list(
    itertools.product(
        ("documented", "ieee"),
        (32, 19),
        ("float32", "round16", "truncate16", "half_up16"),
        ("saturate", "infinity"),
    )
)
CUTS = {"round": np.rint, "truncate": np.trunc, "half_up": lambda values: np.floor(values + 0.5)}


def case_folders(folder):
    return sorted(path for path in folder.iterdir() if path.is_dir())


def load_case(folder):
    return {path.stem: np.load(path) for path in folder.glob("*.npy")}


def emulate(case, model="documented", scale_bits=32, accumulator="float32", overflow=None):
    """docs/numerics.md, without linsparse. The accumulator may keep any number of bits."""
    words = case["deq_scale"].view(np.uint64).reshape(-1)
    sums = (case["x"].astype(float) @ case["dense"].astype(float).T).astype(np.int64)
    sums += case["bias"].reshape(-1)
    if model == "ieee":
        sums = sums.astype(np.int32)
    else:
        sums = sums.clip(-(2**31), 2**31 - 1)
        shifted = (sums >> ((words >> 32 & 15) + 1).astype(np.int64)).clip(-(2**15), 2**15 - 1)
        sums = np.where(words >> 36 & 1, shifted, sums)
    if accumulator != "float32":
        bits = int(accumulator[-2:])
        fraction, exponent = np.frexp(sums.astype(float))
        sums = np.ldexp(CUTS[accumulator[:-2]](fraction * 2**bits), exponent - bits)
    dropped = 32 - scale_bits
    scales = (words.astype(np.uint32) >> dropped << dropped).view(np.float32)
    saturates = overflow == "saturate" if overflow else model == "documented"
    with np.errstate(over="ignore"):
        product = sums.astype(np.float32) * scales
        return (product.clip(-65504, 65504) if saturates else product).astype(np.float16)


def write_tensor(path, array, reference=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(dump_bytes(array, reference=reference))


def write_operation(folder, case, output=None, references=None):
    """An operation's folder. `references` maps an input's name to where it is stored instead."""
    for number, name in enumerate(INPUTS):
        reference = (references or {}).get(name)
        write_tensor(folder / "before" / f"intensor{number}.bin", case[name], reference)
    write_tensor(folder / "after" / "outtensor0.bin", case["output"] if output is None else output)
    return folder
