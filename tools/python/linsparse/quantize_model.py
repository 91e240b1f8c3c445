"""Quantises a Hugging Face model to W8A8S on the CPU, with the vendor's msModelSlim.

msModelSlim needs an older Transformers than linsparse.torch does, so install the `quantize` extra
in a virtual environment of its own.
"""

import argparse
import os
import shutil
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

from linsparse import Error
from linsparse._command import at_least, exit_status, read_text, staged

# The vendor's published recipes. Two of them first move activations' outliers into the weights.
SPARSITY: dict[str, dict[str, Any]] = {
    "lowbit": {"is_lowbit": True, "co_sparse": True, "use_sigma": True, "fraction": 0.011},
    "m4": {
        "is_lowbit": True,
        "co_sparse": True,
        "use_sigma": True,
        "fraction": 0.011,
        "sigma_factor": 4.0,
    },
    "m6": {"is_lowbit": True, "fraction": 0.012},
    "sigma": {"co_sparse": True, "use_sigma": True, "fraction": 0.02},
}
SMOOTHING: dict[str, dict[str, Any]] = {
    "m4": {"anti_method": "m4"},
    "m6": {"anti_method": "m6", "flex_config": {"alpha": 0.4, "beta": 0.325}},
}
SAMPLE_TOKENS = 128
# The configs, the tokenizer and the chat template.
COPIED_SUFFIXES = (".json", ".txt", ".jinja", ".model")


def parse_arguments(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m linsparse.quantize_model", description=__doc__)
    add = parser.add_argument
    add("model", type=Path, help="the float model's folder")
    add("output", type=Path, help="a new folder for the W8A8S checkpoint")
    add("--recipe", choices=SPARSITY, default="lowbit", help="default: lowbit")
    add(
        "--calibration",
        type=Path,
        metavar="FILE",
        help="UTF-8 text on which the activations' ranges are measured (default: a chapter of"
        " Python's manual)",
    )
    add(
        "--calibration-tokens",
        type=at_least(1),
        default=1024,
        metavar="N",
        help=f"use the text's first N tokens, in samples of {SAMPLE_TOKENS} (default: 1024)",
    )
    add(
        "--keep-float",
        nargs="+",
        default=[],
        metavar="MODULE",
        help="what to leave in float besides each down_proj: model.layers.2.mlp, or '*.o_proj'",
    )
    arguments = parser.parse_args(words)
    if not (arguments.model / "config.json").is_file():
        parser.error(f"{arguments.model} has no config.json")
    if arguments.output.exists():
        parser.error(f"{arguments.output} exists")
    return arguments


def layers_in(linears: list[str], pattern: str) -> list[str]:
    found = [name for name in linears if fnmatchcase(f"{name}.", f"{pattern}.*")]
    if not found:
        raise Error(f"--keep-float: the model has no linear layer in {pattern}")
    return found


def quantize(arguments: argparse.Namespace, text: str, output: Path) -> None:
    # These take seconds to import, which help and mistakes should not wait for.
    try:
        import torch
        from msmodelslim.pytorch.llm_ptq.anti_outlier import AntiOutlier, AntiOutlierConfig
        from msmodelslim.pytorch.llm_ptq.llm_ptq_tools import Calibrator, QuantConfig
        from transformers import AutoModelForCausalLM, AutoTokenizer
    except ModuleNotFoundError as error:
        raise Error(f"{error}: install linsparse[quantize] in an environment of its own") from None

    tokenizer = AutoTokenizer.from_pretrained(arguments.model, trust_remote_code=False)
    ids = tokenizer.encode(text, verbose=False)[: arguments.calibration_tokens]
    if len(ids) < 2:
        raise Error(f"--calibration: expected 2 or more tokens, found {len(ids)}")
    print(f"Calibrating on {len(ids)} tokens", file=sys.stderr)
    parts = torch.tensor([ids]).split(SAMPLE_TOKENS, 1)
    samples = [[part, torch.ones_like(part)] for part in parts]

    model = AutoModelForCausalLM.from_pretrained(
        arguments.model, torch_dtype=torch.float32, trust_remote_code=False
    )
    # msModelSlim cannot save a head that shares the embedding's memory.
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    linears = [name for name, part in model.named_modules() if isinstance(part, torch.nn.Linear)]
    patterns = ["*.down_proj", *arguments.keep_float]
    floats = sorted({name for pattern in patterns for name in layers_in(linears, pattern)})

    if arguments.recipe in SMOOTHING:
        smoothing = AntiOutlierConfig(dev_type="cpu", **SMOOTHING[arguments.recipe])
        AntiOutlier(model, calib_data=samples, cfg=smoothing).process()
    sparsity = SPARSITY[arguments.recipe]
    settings = QuantConfig(
        w_bit=4, a_bit=8, dev_type="cpu", mm_tensor=False, disable_names=floats, **sparsity
    )
    calibrator = Calibrator(model, settings, calib_data=samples, disable_level="L0")
    calibrator.run()
    calibrator.save(str(output), save_type=["ascendV1"])


def run(arguments: argparse.Namespace) -> None:
    text = read_text(arguments.calibration) if arguments.calibration else topics["specialnames"]
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    arguments.model, start = arguments.model.resolve(), Path.cwd()
    with staged(arguments.output) as output:
        os.chdir(output.parent)  # msModelSlim leaves a features.npy in the working directory.
        try:
            quantize(arguments, text, output)
        finally:
            os.chdir(start)
        for file in arguments.model.iterdir():
            if file.suffix in COPIED_SUFFIXES and not file.name.endswith(".index.json"):
                shutil.copy(file, output)


def main(words: list[str] | None = None) -> int:
    return exit_status("linsparse.quantize_model", lambda: run(parse_arguments(words)))


if __name__ == "__main__":
    sys.exit(main())
