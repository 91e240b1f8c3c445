"""Writes a starting corpus for each fuzzer: python3 write_seeds.py FOLDER."""

import io
import json
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save

sys.path.insert(0, str(Path(__file__).parent.parent / "support"))

from harness import dump_bytes

ARRAYS = [
    np.arange(24, dtype=np.int8).reshape(2, 3, 4),
    np.arange(6, dtype=np.float16).reshape(3, 2),
    np.arange(3, dtype=np.uint64),
    np.zeros((0, 5), np.int32),
    np.array(1.5, np.float32),
]


def npy_seeds():
    for array in ARRAYS:
        swapped = array.astype(array.dtype.newbyteorder(">"))
        for major, variant in enumerate([array, array.T, swapped.T], 1):
            file = io.BytesIO()
            np.lib.format.write_array(file, variant, version=(major, 0))
            yield file.getvalue()
            header = np.lib.format.header_data_from_array_1_0(variant)
            yield repr(header).encode() + b"\0" + bytes(range(256)) * 2


def safetensors_seeds():
    for count in range(len(ARRAYS) + 1):
        tensors = {f"层.{i}": array for i, array in enumerate(ARRAYS[:count])}
        file = save(tensors, metadata={"format": "pt"})
        yield file
        end = 8 + int.from_bytes(file[:8], "little")
        yield file[8:end] + b"\0" + file[end:]


def dump_seeds():
    for array in ARRAYS:
        yield dump_bytes(array)
        yield dump_bytes(array, format_code=29, reference="0_1_0_outtensor0.bin")
    yield b"dtype=27\ndims=2\n$End=1\nabcd"


def description_seeds():
    sizes = ["hidden_size", "intermediate_size", "vocab_size", "num_hidden_layers", "head_dim"]
    config = dict.fromkeys([*sizes, "num_attention_heads", "num_key_value_heads"], 64)
    config |= {"architectures": ["Qwen3ForCausalLM"], "tie_word_embeddings": True}
    yield json.dumps(config | {"quantization_config": {"quant_method": "gptq"}}).encode()
    for label in ["W8A8S", "W8A8SC", "W16A16S", "W16A16SC", "W8A8", "FLOAT"]:
        flat = {"model_quant_type": label, "version": "1.0.0", "group_size": 0, "kv": None}
        flat |= {"a.weight": label, "a.weight.outdim": 8, "a.index": label, "层.bias": "FLOAT"}
        yield json.dumps(flat, ensure_ascii=False).encode()
        yield json.dumps({"rank_0": flat, "rank_1": flat, "list": [1.5, True, {}]}).encode()


def json_seeds():
    numbers = [float("nan"), float("-inf"), 1e-6, -0.0, 2**64 - 1, 10**30, 5e-324]
    for escaped in [True, False]:
        value = {"z": numbers, "层": {"a": [None, True, []], "😀": "\x9b\n\\x"}}
        yield json.dumps(value, ensure_ascii=escaped).encode("utf-8" if escaped else "utf-8-sig")


def noise_seeds():
    random = np.random.default_rng(1)
    return [random.bytes(size) for size in range(0, 640, 10)]


if __name__ == "__main__":
    for name, seeds in {
        "npy": npy_seeds(),
        "safetensors": safetensors_seeds(),
        "dump": dump_seeds(),
        "description": description_seeds(),
        "json": json_seeds(),
        "weight": noise_seeds(),
        "compress": noise_seeds(),
    }.items():
        folder = Path(sys.argv[1]) / name
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (folder / f"seed{number}").write_bytes(seed)
