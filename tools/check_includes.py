#!/usr/bin/env python3
"""Checks that includes point down the layers of docs/design.md, and prints those that do not."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# For each folder of src/: those that it stands on, and the public headers that start with it.
LAYERS = {
    "support": ("", "error interrupt matrix options team view"),
    "format": ("support", "blocks numerics quantize shape"),
    "kernels": ("format", ""),
    "codec": ("kernels", "compress decompress"),
    "engine": ("codec", ""),
    "reference": ("format", "reference"),
    "api": ("engine reference", "atb half_layer layer linear_sparse stages"),
    "cann": ("api", ""),
    "transformer": ("api", ""),
    "testing": ("api", "cases compare generate gtest identify"),
    "c_api": ("testing", "c_api linsparse"),
    "io/system": ("support", ""),
    "io/formats": ("io/system format", ""),
    "io": ("io/formats testing", ""),
    "checkpoint/schema": ("io", ""),
    "checkpoint/open": ("checkpoint/schema", ""),
    "checkpoint/model": ("checkpoint/open", ""),
    "checkpoint/verify": ("checkpoint/model", ""),
    "checkpoint/convert": ("checkpoint/verify", ""),
    "checkpoint/report": ("checkpoint/convert", ""),
    "checkpoint": ("checkpoint/report", ""),
    "replay": ("io", ""),
}
# The vendor's own header names, which include/linsparse-cann provides.
CARD_HEADERS = ("acl/", "aclnn/", "aclnnop/", "atb/")


def layer_of(path: Path) -> str | None:
    """The innermost layer that holds a file, given by its path below src/."""
    return next((str(folder) for folder in path.parents if str(folder) in LAYERS), None)


def reach(folder: str) -> set[str]:
    return {folder}.union(*map(reach, LAYERS[folder][0].split()))


def includes(folder: str) -> Iterator[tuple[Path, str]]:
    for file in sorted((ROOT / folder).rglob("*")):
        if file.suffix in (".c", ".cc", ".h"):
            pattern = r'^#include (?:"|<(?=linsparse/|fmt/|rapidjson/))(.+?)[">]'
            for header in re.findall(pattern, file.read_text("utf-8"), re.MULTILINE):
                yield file.relative_to(ROOT), header


def may_include(layer: str, header: str) -> bool:
    below = reach(layer)
    allowed = ["fmt/", *(f"linsparse/{name}.h" for at in below for name in LAYERS[at][1].split())]
    if "io/system" in below:
        allowed += ["linsparse/files", "rapidjson/", "run_on_npu.inc"]
    if "cann" in below:
        allowed += CARD_HEADERS
    return layer_of(Path(header)) in below or header.startswith(tuple(allowed))


def wrong_includes() -> Iterator[tuple[Path, str]]:
    for file, header in includes("src"):
        layer = layer_of(file.relative_to("src"))
        if layer and not may_include(layer, header):
            yield file, header
    for file, header in includes("include/linsparse"):
        upward = header.startswith("linsparse/files") and "files" not in str(file)
        if upward or not header.startswith("linsparse/"):
            yield file, header
    for file, header in includes("include/linsparse-cann"):
        if not header.startswith(("linsparse/", *CARD_HEADERS)):
            yield file, header
    # Examples show what users can write, so they have only the installed headers.
    for file, header in includes("tools/examples"):
        if not header.startswith(("linsparse/", "fmt/", "examples/", *CARD_HEADERS)):
            yield file, header
    for tool, other in (("cli", "python/"), ("python", "cli/")):
        yield from (pair for pair in includes(f"tools/{tool}") if pair[1].startswith(other))


if __name__ == "__main__":
    unknown = {folder.name for folder in (ROOT / "src").iterdir() if folder.is_dir()} - set(LAYERS)
    faults = [f"src/{folder}: has no place in the layers" for folder in sorted(unknown)]
    faults += [f"{file}: must not include {header}" for file, header in wrong_includes()]
    sys.exit("\n".join(faults) or None)
