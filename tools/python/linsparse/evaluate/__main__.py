"""Runs a quantised checkpoint on a text, on the CPU, and prints its perplexity."""

import argparse
import json
import math
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from linsparse import Error, Numerics


def at_least(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"expected at least {least}, found {text}")
        return int(text)

    return count


def parse_arguments(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m linsparse.evaluate", description=__doc__)
    add = parser.add_argument
    add("checkpoint", type=Path, metavar="CHECKPOINT", help="a folder, in any layout")
    add("--text", type=Path, metavar="FILE", required=True, help="UTF-8 text to predict")
    add("--tokens", type=at_least(2), metavar="N", help="use only the first N (default: all)")
    add("--window", type=at_least(2), metavar="N", help="tokens in each pass (default: 512)")
    add("--against", metavar="FLOAT_MODEL", help="compare with this model, block by block")
    add("--chart", type=Path, metavar="FILE", help="draw the blocks' errors: .svg, .png or .pdf")
    add("--prompt", metavar="TEXT", help="continue this text, with the likeliest tokens")
    add("--new-tokens", type=at_least(1), metavar="N", default=40, help="so many (default: 40)")
    add("--json", action="store_true", help="print the results as JSON")
    add("--threads", type=at_least(1), metavar="N", help="default: PyTorch's")
    add = parser.add_argument_group("the int8 layers' arithmetic").add_argument
    add("--runtime", choices=["vllm", "mindie"], help="default: the layout's, or else vllm")
    add("--numerics", default="documented", metavar="MODEL", help="documented (default) or ieee")
    add("--scale-bits", type=int, default=32, metavar="BITS", help="32 (default) or 19")
    add("--accumulator", default="float32", help="float32, round16, truncate16 or half_up16")
    add("--overflow", help="saturate or infinity (default: the model's)")
    arguments = parser.parse_args(words)

    # The run may take hours, so its last step must not be the one to fail.
    if chart := arguments.chart:
        if not arguments.against:
            parser.error("--chart needs --against")
        if chart.suffix.lower() not in (".svg", ".png", ".pdf"):
            parser.error(f"--chart: expected a name that ends in .svg, .png or .pdf, found {chart}")
        if chart.is_dir() or not chart.parent.is_dir():
            parser.error(f"--chart: expected a file in a folder that exists, found {chart}")
    return arguments


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise Error(f"{path}: byte {error.start} is not UTF-8: save the file as UTF-8") from None
    if "\0" in text:
        raise Error(f"{path}: holds NUL bytes, as UTF-16 does: save the file as UTF-8")
    return text


def as_text(report: dict[str, Any]) -> str:
    lines = [
        f"tokens            {report['tokens']} of the text's {report['tokens_in_text']},"
        f" in windows of {report['window']}: {report['predictions']} predictions",
        f"perplexity        {report['perplexity']:.5g}",
    ]
    if faults := report["faults"]:
        lines += [f"faults            `checkpoint verify` finds {len(faults)}, first: {faults[0]}"]
    if blocks := report.get("blocks"):
        lines += [
            f"float perplexity  {report['float_perplexity']:.5g}",
            f"KL divergence     {report['kl_divergence']:.4f} nats a token",
            f"top-1 agreement   {report['top1_agreement']:.1%}",
            "",
            "Each block's error on the float model's inputs, worst first:",
            *(f"  {block['error']:7.2%}  {block['name']}" for block in blocks),
        ]
    if "continuation" in report:
        lines += ["", report["prompt"] + report["continuation"]]
    return "\n".join(lines)


def as_json(report: dict[str, Any]) -> str:
    # A ruined model's perplexity can pass 1e308, and JSON has no infinity.
    finite = {key: None if value == math.inf else value for key, value in report.items()}
    return json.dumps(finite, indent=2, ensure_ascii=False, allow_nan=False)


def run(arguments: argparse.Namespace) -> None:
    text = read_text(arguments.text)
    numerics = Numerics(
        arguments.numerics,
        scale_bits=arguments.scale_bits,
        accumulator=arguments.accumulator,
        overflow=arguments.overflow,
    )
    # These take seconds to import, which help and mistakes should not wait for.
    import linsparse.torch  # noqa: F401 (It says what to install.)
    from linsparse.evaluate._report import evaluate

    if arguments.chart:
        from linsparse.evaluate._chart import draw

    report = evaluate(arguments, text, numerics)
    print(as_json(report) if arguments.json else as_text(report), flush=True)
    if arguments.chart:
        draw(report, arguments.chart)


def main(words: list[str] | None = None) -> int:
    try:
        run(parse_arguments(words))
    except (Error, OSError, ImportError) as error:
        print(f"linsparse.evaluate: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("linsparse.evaluate: out of memory", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    sys.exit(main())
