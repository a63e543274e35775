"""Figures and animations of transfers."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.manifold import TSNE

from kinetune.drawing.animation import save_animation
from kinetune.evaluation.bench import TransferBench
from kinetune.skeleton.layouts import BODY15, Floats
from kinetune.transfer.learned import LearnedModel

COLOURED = 10  # labels; nobody could tell more colours apart, so the rest are grey


def liveliest(bench: TransferBench) -> list[int]:
    """A probe of each motion, those that move most first."""
    order = np.argsort(-np.ptp(bench.poses, axis=1).sum(axis=(1, 2)))
    return order[np.sort(np.unique(bench.protocol.probes.motions[order], return_index=True)[1])].tolist()


def save_side_by_side(bench: TransferBench, transferred: Mapping[str, Floats], probe: int, path: Path) -> None:
    probes = bench.protocol.probes
    panels = {f"source: {probes.motions[probe]}": bench.poses, **transferred, "the target's own take": bench.truth}
    save_animation({title: poses[probe] for title, poses in panels.items()}, BODY15, path, probes.rates[probe])


def save_identity_histograms(bench: TransferBench, transferred: Mapping[str, Floats], path: Path) -> None:
    """The paper's Fig. 10: how far each result lies from its source and from its target, for the judge."""
    embed = bench.embed
    real = {"from the target": embed(bench.protocol.partners.joints), "from the source": embed(bench.poses)}
    figure = Figure(figsize=(1 + 2.6 * len(transferred), 2.8), layout="constrained")
    panels = figure.subplots(1, len(transferred), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, poses) in zip(panels, transferred.items(), strict=True):
        results = embed(poses)
        for label, embeddings in real.items():
            axes.hist(np.linalg.norm(results - embeddings, axis=1), 30, (0, 2), alpha=0.6, label=label)
        axes.set_title(title, parse_math=False)
        axes.set_xlabel("distance")
    panels[0].set_ylabel("probes")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.savefig(path, dpi=110)


def save_code_maps(bench: TransferBench, model: LearnedModel, path: Path) -> None:
    """The paper's Fig. 12: t-SNE of each code, coloured by person and by motion."""
    probes = bench.protocol.probes
    codes = {"mc": model.content(probes.joints), **model.encode(probes.joints)}
    figure = Figure(figsize=(3 * len(codes), 6), layout="constrained")
    for column, (name, code) in zip(figure.subplots(2, len(codes)).T, codes.items(), strict=True):
        points = TSNE(perplexity=min(15, len(code) - 1), init="random", random_state=0).fit_transform(code)
        for axes, (by, labels) in zip(column, (("person", probes.people), ("motion", probes.motions)), strict=True):
            axes.scatter(*points.T, s=12, c=_colours(labels))
            axes.set(title=f"{name.upper()}, by {by}", xticks=[], yticks=[])
    figure.savefig(path, dpi=110)


def _colours(labels: NDArray[np.str_]) -> Floats:
    numbers = np.unique(labels, return_inverse=True)[1]
    return np.where(numbers[:, None] < COLOURED, colormaps["tab10"](numbers), (0.85, 0.85, 0.85, 0.6))
