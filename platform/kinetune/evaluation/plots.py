"""Figures for the tracking UI."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix

from kinetune.datasets.splits import in_order
from kinetune.skeleton.layouts import Floats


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


def save_lag_posteriors(transitions: Mapping[str, Floats], path: Path) -> None:
    """The VB-CD-HMM paper's Fig. 2: for each action, p(next lag | lag) as (K, K)."""
    actions = in_order(transitions)
    values = np.array([transitions[action] for action in actions])
    lags = values.shape[1]
    figure = Figure(figsize=(3 + 2.5 * lags, min(1.5 + 0.25 * len(actions), 60)), layout="constrained")
    panels = figure.subplots(1, lags, sharey=True, squeeze=False)[0]
    for lag, axes in enumerate(panels):
        for following, shares in enumerate(values[:, lag].T):
            axes.barh(
                range(len(actions)), shares, left=values[:, lag, :following].sum(axis=1), label=f"{following + 1}"
            )
        axes.set(title=f"after lag {lag + 1}", xlabel="probability", xlim=(0, 1), ylim=(len(actions) - 0.5, -0.5))
    panels[0].set_yticks(range(len(actions)), actions, parse_math=False)
    figure.legend(*panels[0].get_legend_handles_labels(), title="next lag", loc="outside right upper")
    figure.savefig(path, dpi=100)
