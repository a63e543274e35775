"""Naming a probe after its nearest gallery clip."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from kinetune.skeleton.layouts import Floats


class Gallery:
    def __init__(self, embed: Callable[[Floats], Floats], windows: Floats, people: NDArray[np.str_]) -> None:
        self._embed, self._embeddings, self._people = embed, embed(windows), people

    def identify(self, windows: Floats) -> NDArray[np.str_]:
        # Embeddings have unit length, so the largest product is the smallest distance.
        return self._people[(self._embed(windows) @ self._embeddings.T).argmax(axis=1)]

    def rank(self, window: Floats) -> dict[str, float]:
        """Each person's distance from the probe, nearest first."""
        distances = np.linalg.norm(self._embeddings - self._embed(window[None]), axis=1)
        ranked: dict[str, float] = {}
        for row in distances.argsort():
            ranked.setdefault(str(self._people[row]), float(distances[row]))
        return ranked
