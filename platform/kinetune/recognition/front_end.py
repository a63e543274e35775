"""From clips to the sequences that the HMMs model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from kinetune.model_folder import Arrays
from kinetune.recognition import features
from kinetune.recognition.body import TINY, Body
from kinetune.recognition.config import RecognizerConfig
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import Floats, Layout

_CLOCK_RANGE = 3.4  # gives the clock twice the spread of a position component


@dataclass(frozen=True)
class FrontEnd:
    config: RecognizerConfig
    body: Body
    partnered: bool
    centre: Floats  # (channels,), of all blocks side by side
    projection: Floats  # (channels, components): each block's own principal axes

    @classmethod
    def fit(cls, clips: Sequence[Clip], layout: Layout, partnered: bool, config: RecognizerConfig) -> Self:
        unfitted = cls(config, Body.fit(clips, layout), partnered, np.empty(0), np.empty(0))
        blocks = [np.concatenate(block) for block in zip(*map(unfitted._blocks, clips), strict=True)]
        weights = (1, 1, config.detail_weight, config.detail_weight)
        axes = [weight * _principal_axes(block, config) for block, weight in zip(blocks, weights, strict=False)]
        return replace(unfitted, centre=np.concatenate([b.mean(axis=0) for b in blocks]), projection=block_diag(*axes))

    def transform(self, clip: Clip) -> Floats:
        """(frames, features), with mean 0 over the training clips."""
        projected = (np.concatenate(self._blocks(clip), axis=1) - self.centre) @ self.projection
        if self.config.recipe == "paper":
            return projected
        # An HMM knows the order of its states but hardly their timing, unless time is a feature.
        clock = _CLOCK_RANGE * (np.arange(len(projected)) * (2 / (len(projected) - 1)) - 1)
        return np.concatenate([projected, clock[:, None]], axis=1)

    def movement(self, clip: Clip) -> float:
        """How far the joints stray from their mean pose, as a share of the skeleton."""
        return float(np.sqrt(self.body.poses(clip, self.partnered).var(axis=0).sum()))

    def to_arrays(self) -> Arrays:
        body = {name: getattr(self.body, name) for name in ("bone_lengths", "mean_pose", "covariance")}
        return body | {"partnered": np.array(self.partnered), "centre": self.centre, "projection": self.projection}

    @classmethod
    def from_arrays(cls, arrays: Arrays, layout: Layout, config: RecognizerConfig) -> Self:
        body = Body(layout, arrays["bone_lengths"], arrays["mean_pose"], arrays["covariance"])
        return cls(config, body, bool(arrays["partnered"]), arrays["centre"], arrays["projection"])

    def _blocks(self, clip: Clip) -> list[Floats]:
        poses = self.body.poses(clip, self.partnered)
        return (
            features.paper(poses, self.body) if self.config.recipe == "paper" else features.dynamics(poses, self.config)
        )


def _principal_axes(block: Floats, config: RecognizerConfig) -> Floats:
    """(channels, components), scaled so that the components' mean variance is 1."""
    variances, axes = np.linalg.eigh(np.cov(block.T))
    variances, axes = np.maximum(variances[::-1], 0), axes[:, ::-1]
    count = min(config.components, int(np.searchsorted(variances.cumsum(), config.variance_kept * variances.sum())) + 1)
    variances, axes = variances[:count], axes[:, :count]
    gains = np.maximum(variances, max(variances[0] * 1e-4, TINY)) ** (-config.whitening / 2)
    return axes * gains / np.sqrt(max((variances * gains**2).mean(), TINY))
