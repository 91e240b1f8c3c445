"""Quantises a Hugging Face model to W8A8S on the CPU, with the vendor's msModelSlim.

It needs msmodelslim 26.1.0, transformers 4.51.3, pyyaml and PyTorch: see docs/model.md.
"""

import argparse
import shutil
from fnmatch import fnmatchcase
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import torch
from msmodelslim.pytorch.llm_ptq.anti_outlier import AntiOutlier, AntiOutlierConfig
from msmodelslim.pytorch.llm_ptq.llm_ptq_tools import Calibrator, QuantConfig
from transformers import AutoModelForCausalLM, AutoTokenizer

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
SAMPLES, SAMPLE_TOKENS = 8, 128


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the float model's folder")
    parser.add_argument("output", type=Path, help="a new folder")
    parser.add_argument("--recipe", choices=SPARSITY, default="lowbit")
    parser.add_argument(
        "--calibration",
        type=Path,
        metavar="FILE",
        help=f"UTF-8 text, of which the first {SAMPLES * SAMPLE_TOKENS} tokens set the activations'"
        " ranges (default: a chapter of Python's manual)",
    )
    parser.add_argument(
        "--keep-float",
        nargs="+",
        default=[],
        metavar="MODULE",
        help="what to leave in float besides each down_proj: model.layers.2.mlp, or '*.o_proj'",
    )
    arguments = parser.parse_args()
    if not (arguments.model / "config.json").is_file():
        parser.error(f"{arguments.model} has no config.json")
    if arguments.output.exists():
        parser.error(f"{arguments.output} exists")
    return arguments


def layers_in(model: torch.nn.Module, pattern: str) -> list[str]:
    linears = [name for name, part in model.named_modules() if isinstance(part, torch.nn.Linear)]
    found = [name for name in linears if fnmatchcase(f"{name}.", f"{pattern}.*")]
    if not found:
        raise SystemExit(f"--keep-float: the model has no linear layer in {pattern}")
    return found


def main() -> None:
    arguments = parse_arguments()
    text = topics["specialnames"]
    if arguments.calibration:
        text = arguments.calibration.read_text(encoding="utf-8-sig")
    tokenizer = AutoTokenizer.from_pretrained(arguments.model, trust_remote_code=False)
    tokens = torch.tensor([tokenizer.encode(text)])
    samples = [[ids, torch.ones_like(ids)] for ids in tokens.split(SAMPLE_TOKENS, 1)[:SAMPLES]]

    model = AutoModelForCausalLM.from_pretrained(
        arguments.model, torch_dtype=torch.float32, trust_remote_code=False
    )
    # msModelSlim cannot save a head that shares the embedding's memory.
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    patterns = ["*.down_proj", *arguments.keep_float]
    floats = sorted({name for pattern in patterns for name in layers_in(model, pattern)})

    if arguments.recipe in SMOOTHING:
        smoothing = AntiOutlierConfig(dev_type="cpu", **SMOOTHING[arguments.recipe])
        AntiOutlier(model, calib_data=samples, cfg=smoothing).process()
    sparsity = SPARSITY[arguments.recipe]
    settings = QuantConfig(
        w_bit=4, a_bit=8, dev_type="cpu", mm_tensor=False, disable_names=floats, **sparsity
    )
    calibrator = Calibrator(model, settings, calib_data=samples, disable_level="L0")
    calibrator.run()
    calibrator.save(str(arguments.output), save_type=["ascendV1"])

    tokenizer.save_pretrained(arguments.output)
    for config in arguments.model.glob("*config.json"):
        shutil.copyfile(config, arguments.output / config.name)


if __name__ == "__main__":
    main()
