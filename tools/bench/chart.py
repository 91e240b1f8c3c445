"""Draws the chart of docs/performance.md from the benchmark's JSON output.

Usage: python3 tools/bench/chart.py results.json docs/performance.svg
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

WEIGHTS = "lowbit/4096x11008"
PANELS = {
    "prepared": ("Prepared layer", "oneDNN"),
    "one-shot": ("One-shot call", "zstd + oneDNN"),
}
ROWS = [1, 2, 4, 16, 64, 256]


def main(results_path: str, chart_path: str) -> None:
    results = json.loads(Path(results_path).read_text(encoding="utf-8"))
    ratios = {run["name"].split("/iterations")[0]: run["ratio"] for run in results["benchmarks"]}

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "linsparse"})
    figure, panels = plt.subplots(1, len(PANELS), figsize=(8, 3), sharey=True, layout="constrained")
    for axes, (contest, (title, peer)) in zip(panels, PANELS.items(), strict=True):
        values = [ratios[f"{contest}/{WEIGHTS}/{m}"] for m in ROWS]
        bars = axes.bar([str(m) for m in ROWS], values, color="#2b6cb0")
        axes.bar_label(bars, fmt="%.1f×")
        axes.axhline(1, color="#a0aec0", linewidth=1, linestyle="--")
        axes.set(title=f"{title}, against {peer}", xlabel="m")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("times as fast")
    figure.suptitle(f"k = 4096, n = 11008, one thread, {results['context']['kernels']} kernels")
    figure.savefig(chart_path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
