"""Draws the chart of docs/performance.md from the benchmark's JSON output.

Usage: python3 tools/bench/chart.py docs/performance.svg avx512.json avx2.json
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt

WEIGHTS = "lowbit/4096x11008"
PANELS = {
    "prepared": ("Prepared layer", "oneDNN"),
    "one-shot": ("One-shot call", "zstd + oneDNN"),
}
ROWS = [1, 4, 8, 16, 64, 256]
COLOURS = ["#2b6cb0", "#dd8b2e"]


def read_ratios(paths: tuple[str, ...]) -> dict[str, dict[str, float]]:
    """Each contest's ratio, by kernel set. A set's results may lie in several files."""
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    for path in paths:
        results = json.loads(Path(path).read_bytes())
        for run in results["benchmarks"]:
            ratios[results["context"]["kernels"]][run["name"].split("/iterations")[0]] = run[
                "ratio"
            ]
    return ratios


def main(chart_path: str, *results_paths: str) -> None:
    ratios = read_ratios(results_paths)
    width = 0.84 / len(ratios)

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "linsparse"})
    figure, panels = plt.subplots(1, len(PANELS), figsize=(9, 3), sharey=True, layout="constrained")
    for axes, (contest, (title, peer)) in zip(panels, PANELS.items(), strict=True):
        for i, (kernels, by_name) in enumerate(ratios.items()):
            places = [place + (i - (len(ratios) - 1) / 2) * width for place in range(len(ROWS))]
            values = [by_name[f"{contest}/{WEIGHTS}/{m}"] for m in ROWS]
            bars = axes.bar(places, values, width, color=COLOURS[i % len(COLOURS)], label=kernels)
            axes.bar_label(bars, fmt="%.1f", fontsize=9)
        axes.axhline(1, color="#4a5568", linewidth=1, linestyle="--")
        axes.set_xticks(range(len(ROWS)), [str(m) for m in ROWS])
        axes.set(title=f"{title}, against {peer}", xlabel="m")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("times as fast")
    panels[-1].legend(frameon=False, title="both sides on")
    figure.suptitle("lowbit weights, k = 4096, n = 11008, one thread")
    figure.savefig(chart_path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
