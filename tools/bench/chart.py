"""Draws the chart of docs/performance.md from the tables that int8_peers.py prints.

Usage: python3 tools/bench/chart.py docs/performance.svg avx512.md avx2.md
"""

import sys
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt

PANELS = {"cache": "2 MB of weights, in the cache", "memory": "134 MB of weights, from memory"}
COLOURS = ["#2b6cb0", "#dd8b2e", "#38875b"]


def read_table(path: str) -> tuple[str, dict[str, dict[str, float]]]:
    """The kernel set, and for each layer and m the ratio to the fastest peer."""
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in Path(path).read_text("utf-8").splitlines()
    )
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    for layer, m, *_, fastest in rows:
        ratios[layer][m] = float(fastest)
    return header[0], ratios


def main(chart_path: str, *table_paths: str) -> None:
    tables = dict(map(read_table, table_paths))
    width = 0.84 / len(tables)

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "linsparse"})
    figure, panels = plt.subplots(
        1, len(PANELS), figsize=(11, 3), sharey=True, layout="constrained"
    )
    for axes, (layer, title) in zip(panels, PANELS.items(), strict=True):
        for i, (kernels, ratios) in enumerate(tables.items()):
            by_m = ratios[layer]
            places = [place + (i - (len(tables) - 1) / 2) * width for place in range(len(by_m))]
            colour = COLOURS[i % len(COLOURS)]
            bars = axes.bar(places, list(by_m.values()), width, color=colour, label=kernels)
            axes.bar_label(bars, fmt="%.1f", fontsize=7)
            axes.set_xticks(range(len(by_m)), list(by_m))
        axes.axhline(1, color="#4a5568", linewidth=1, linestyle="--")
        axes.margins(y=0.1)
        axes.set(title=title, xlabel="m")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("times as fast")
    figure.legend(*panels[0].get_legend_handles_labels(), frameon=False, loc="outside right center")
    figure.suptitle("A prepared int8 layer against the fastest peer: lowbit weights, one thread")
    figure.savefig(chart_path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
