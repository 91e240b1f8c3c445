"""A bar chart of each sublayer's error."""

from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

_KINDS = {"_attn": ("attention", "#0072b2", -0.2), "mlp": ("MLP", "#e69f00", 0.2)}


def draw(report: dict[str, Any], path: Path, file_format: str) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes = figure.subplots()
    for kind, (label, colour, shift) in _KINDS.items():
        sublayers = [each for each in report["blocks"] if each["name"].endswith(kind)]
        places = [int(each["name"].split(".")[-2]) + shift for each in sublayers]
        axes.bar(places, [each["error"] for each in sublayers], 0.4, color=colour, label=label)
    other = "float" if "float_loss" in report else "other"
    axes.set_title(
        f"Perplexity {report['perplexity']:.4g}, the {other} model's"
        f" {report[f'{other}_perplexity']:.4g}; top-1 agreement {report['top1_agreement']:.0%}",
        loc="left",
    )
    axes.set(xlabel="layer", ylabel="error, relative to the hidden state", axisbelow=True)
    axes.xaxis.set_major_locator(MaxNLocator(16, integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.margins(x=0.01)
    axes.grid(axis="y", color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2, frameon=False)
    with rc_context({"svg.fonttype": "none"}):  # Text stays text.
        figure.savefig(path, format=file_format, dpi=150)
