"""Runs a quantised checkpoint on the CPU, to measure its perplexity or to continue a prompt."""

import argparse
import json
import math
import sys
from pathlib import Path
from typing import Any

from linsparse import Numerics
from linsparse._command import at_least, exit_status, read_text, staged


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m linsparse.evaluate", description=__doc__)
    add = parser.add_argument
    add("checkpoint", type=Path, metavar="CHECKPOINT", help="a folder, in any layout")
    add("--json", action="store_true", help="print the results as JSON")
    add("--threads", type=at_least(1), metavar="N", help="default: PyTorch's")
    add = parser.add_argument_group("measuring perplexity").add_argument
    add("--text", type=Path, metavar="FILE", help="UTF-8 text to predict")
    add("--tokens", type=at_least(2), metavar="N", help="use only the first N (default: all)")
    add("--window", type=at_least(2), metavar="N", help="tokens in each pass (default: 512)")
    add("--against", metavar="MODEL", help="compare with the float model, or another checkpoint")
    add("--chart", type=Path, metavar="FILE", help="draw each sublayer's error: .svg, .png or .pdf")
    add = parser.add_argument_group("continuing a prompt").add_argument
    add("--prompt", metavar="TEXT", help="continue this text, always with the likeliest token")
    add("--chat", action="store_true", help="send the prompt as a user's message in a chat")
    add("--new-tokens", type=at_least(1), metavar="N", default=40, help="at most (default: 40)")
    add = parser.add_argument_group("arithmetic (see docs/numerics.md)").add_argument
    add("--runtime", choices=["vllm", "mindie"], help="default: the layout's, or else vllm")
    add("--numerics", default="documented", help="documented (default) or ieee, with any switches")
    add("--scale-bits", type=int, metavar="BITS", help="how many of a scale's bits count")
    add("--accumulator", help="how the int32 sum is rounded before it is scaled")
    add("--overflow", help="what a result past float16's range becomes")
    return parser


def parse_arguments(words: list[str] | None) -> argparse.Namespace:
    parser = make_parser()
    arguments = parser.parse_args(words)
    if arguments.text is None and arguments.prompt is None:
        parser.error("expected --text, --prompt or both")
    given = {name for name, value in vars(arguments).items() if value not in (None, False)}
    needs = dict.fromkeys(["tokens", "window", "against"], "text")
    needs |= {"chart": "against", "chat": "prompt"}
    for option, needed in needs.items():
        if option in given and needed not in given:
            parser.error(f"--{option} needs --{needed}")

    # The run may take hours, so its last step must not be the one to fail.
    if chart := arguments.chart:
        if chart.suffix.lower() not in (".svg", ".png", ".pdf"):
            parser.error(f"--chart: expected a name that ends in .svg, .png or .pdf, found {chart}")
        if chart.is_dir() or not chart.parent.is_dir():
            parser.error(f"--chart: expected a file in a folder that exists, found {chart}")
    return arguments


def as_text(report: dict[str, Any]) -> str:
    paragraphs = [[f"fault: {fault}" for fault in report["faults"]]]
    if "perplexity" in report:
        figures = [
            f"tokens            {report['tokens']} of the text's {report['tokens_in_text']},"
            f" in windows of {report['window']}: {report['predictions']} predictions",
            f"perplexity        {report['perplexity']:.5g}",
        ]
        paragraphs += [figures]
    if sublayers := report.get("blocks"):
        kind = "float" if "float_loss" in report else "other"
        figures += [
            f"{kind} perplexity  {report[f'{kind}_perplexity']:.5g}",
            f"KL divergence     {report['kl_divergence']:.4f} nats a token",
            f"top-1 agreement   {report['top1_agreement']:.1%}",
        ]
        title = f"Each sublayer's error on the {kind} model's inputs, worst first:"
        paragraphs += [[title, *(f"  {each['error']:7.2%}  {each['name']}" for each in sublayers)]]
    if "continuation" in report:
        paragraphs += [[("" if report["chat"] else report["prompt"]) + report["continuation"]]]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def as_json(report: dict[str, Any]) -> str:
    # A ruined model's perplexity can pass 1e308, and JSON has no infinity.
    finite = {key: None if value == math.inf else value for key, value in report.items()}
    return json.dumps(finite, indent=2, ensure_ascii=False, allow_nan=False)


def run(arguments: argparse.Namespace) -> None:
    text = None if arguments.text is None else read_text(arguments.text)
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
        with staged(arguments.chart) as path:
            draw(report, path, arguments.chart.suffix[1:])


def main(words: list[str] | None = None) -> int:
    return exit_status("linsparse.evaluate", lambda: run(parse_arguments(words)))


if __name__ == "__main__":
    sys.exit(main())
