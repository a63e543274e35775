"""Figures for the tracking UI."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix

from kinetune.datasets.splits import in_order


def save_confusion_matrix(true: Sequence[str], predicted: Sequence[str], title: str, path: Path) -> None:
    actions = in_order([*true, *predicted])
    counts = confusion_matrix(true, predicted, labels=actions)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure = Figure(figsize=(min(4 + 0.25 * len(actions), 30),) * 2, layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour, fontsize=8)
    # Labels are users' text, in which a dollar sign is a dollar sign.
    axes.set_xticks(range(len(actions)), actions, rotation=90, parse_math=False)
    axes.set_yticks(range(len(actions)), actions, parse_math=False)
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="recognised as", ylabel="performed")
    figure.savefig(path, dpi=100)
