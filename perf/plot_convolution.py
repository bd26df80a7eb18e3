"""Draws the time of a 4K convolution against the kernel's size, beside that of the peers."""

import argparse
import csv
import json
from collections import defaultdict
from pathlib import Path

from matplotlib import pyplot, ticker

Curves = dict[str, list[tuple[int, float]]]


def own_curves(path: Path) -> Curves:
    """The times of cvx, under the name of the algorithm that the planner chose."""
    curves: Curves = defaultdict(list)
    for run in json.loads(path.read_text(encoding="utf-8-sig"))["benchmarks"]:
        if run["name"].startswith("convolutionCurve/"):
            size = int(run["name"].split("/")[1])
            curves[f"cvx, {run['label']}"].append((size, run["real_time"]))
    return curves


def peer_curves(path: Path) -> Curves:
    curves: Curves = defaultdict(list)
    for row in csv.reader(path.read_text(encoding="utf-8-sig").splitlines()):
        if row[1:2] == ["32FC1"] and "Richardson" not in row[0]:
            curves[row[0]].append((int(row[2]), float(row[3])))
    return curves


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curve", type=Path, help="cvx_perf's JSON for convolutionCurve")
    parser.add_argument("peers", type=Path, help="the lines of perf/peers/convolution*")
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()

    pyplot.rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(8, 4.5), layout="constrained")
    for label, points in own_curves(options.curve).items():
        axes.plot(*zip(*points, strict=True), ".", label=label)
    for label, points in peer_curves(options.peers).items():
        axes.plot(*zip(*sorted(points), strict=True), "x--", linewidth=1, label=label)
    axes.set(xlabel="kernel size k", ylabel="microseconds", yscale="log", ylim=(20, 5000))
    axes.set_title("3840 x 2160 CV_32FC1, dense k x k kernel")
    axes.set_yticks([20, 50, 100, 200, 500, 1000, 2000, 5000])
    axes.yaxis.set_major_formatter(ticker.ScalarFormatter())
    axes.grid(alpha=0.3)
    axes.legend(ncols=2, loc="lower right")
    figure.savefig(options.picture)


if __name__ == "__main__":
    main()
