#!/usr/bin/env python3
"""Checks that includes point down the layers of docs/design.md, and prints those that do not."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# For each folder of src/: those that it stands on, and the public headers that start with it.
LAYERS = {
    "support": ("", "error interrupt matrix options printable team view"),
    "format": ("support", "blocks numerics quantize shape"),
    "kernels": ("format", ""),
    "codec": ("kernels", "compress decompress"),
    "engine": ("codec", ""),
    "reference": ("format", "reference"),
    "api": ("engine reference", "atb half_layer layer linear_sparse stages"),
    "testing": ("api", "cases compare generate gtest identify"),
    "c_api": ("testing", "c_api linsparse"),
    "io": ("testing", ""),
    "checkpoint/schema": ("io", ""),
    "checkpoint/open": ("checkpoint/schema", ""),
    "checkpoint/model": ("checkpoint/open", ""),
    "checkpoint/verify": ("checkpoint/model", ""),
    "checkpoint/convert": ("checkpoint/verify", ""),
    "checkpoint/report": ("checkpoint/convert", ""),
    "checkpoint": ("checkpoint/report", ""),
    "replay": ("io", ""),
}


def reach(folder: str) -> set[str]:
    return {folder}.union(*map(reach, LAYERS[folder][0].split()))


def includes(folder: str) -> Iterator[tuple[Path, str]]:
    for file in sorted((ROOT / folder).rglob("*")):
        if file.suffix in (".c", ".cc", ".h"):
            pattern = r'^#include (?:"|<(?=linsparse/|fmt/|rapidjson/))(.+?)[">]'
            for header in re.findall(pattern, file.read_text("utf-8"), re.MULTILINE):
                yield file.relative_to(ROOT), header


def wrong_includes() -> Iterator[tuple[Path, str]]:
    for folder in LAYERS:
        below = reach(folder)
        public = {f"linsparse/{name}.h" for layer in below for name in LAYERS[layer][1].split()}
        allowed = ("fmt/", *(f"{layer}/" for layer in below), *public)
        if "io" in below:
            allowed += ("linsparse/files", "rapidjson/", "run_on_npu.inc")
        yield from (pair for pair in includes(f"src/{folder}") if not pair[1].startswith(allowed))
    for file, header in includes("include"):
        upward = header.startswith("linsparse/files") and "files" not in str(file)
        if upward or not header.startswith("linsparse/"):
            yield file, header
    for folder in ("cli", "python", "examples"):
        allowed = ("linsparse/", "fmt/", f"{folder}/")
        yield from (pair for pair in includes(f"tools/{folder}") if not pair[1].startswith(allowed))


if __name__ == "__main__":
    unknown = {folder.name for folder in (ROOT / "src").iterdir() if folder.is_dir()} - set(LAYERS)
    faults = [f"src/{folder}: has no place in the layers" for folder in sorted(unknown)]
    faults += [f"{file}: must not include {header}" for file, header in wrong_includes()]
    sys.exit("\n".join(faults) or None)
