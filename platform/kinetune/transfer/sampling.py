"""Drawing the five clips of a training sample (section III-C1 of the paper)."""

import numpy as np
from numpy.typing import NDArray

from kinetune.datasets.performances import Performances
from kinetune.datasets.splits import TransferUnsupported
from kinetune.skeleton.alignment import align
from kinetune.skeleton.geometry import root_relative, scale_bones
from kinetune.skeleton.layouts import BODY15, Floats
from kinetune.transfer.config import IDPresConfig

_LIMB_OF_BONE = np.minimum(np.arange(len(BODY15.joints)), BODY15.opposites)  # left and right share a factor


def trainable(takes: Performances) -> Performances:
    shared = takes.shared()
    if not len(shared):
        raise TransferUnsupported("transfer needs training people who perform two or more of the same motions")
    return shared


class Sampler:
    def __init__(self, takes: Performances, config: IDPresConfig) -> None:
        takes = trainable(takes)
        self.joints = _in_step(takes) if config.align_pairs else takes.joints
        self._people, self._motions = (np.unique(v, return_inverse=True)[1] for v in (takes.people, takes.motions))
        self._config, self._rng = config, np.random.default_rng(config.seed)

    def rows(self) -> NDArray[np.intp]:
        """(4, batch): an anchor, then takes that share nothing, only the person, and only the motion with it."""
        anchors = self._rng.integers(len(self.joints), size=self._config.batch_size)
        person, motion = self._people == self._people[anchors, None], self._motions == self._motions[anchors, None]
        allowed = np.stack([~person & ~motion, person & ~motion, ~person & motion])
        return np.vstack([anchors, (allowed * self._rng.uniform(1, 2, allowed.shape)).argmax(axis=2)])

    def draw(self) -> Floats:
        """(5, batch, 64, 15, 2), in the order of the roles; the fifth is the anchor, limb-scaled."""
        anchor, unrelated, same_motion, rescaling = self._limb_factors(4)
        if not self._config.random_bodies:
            anchor = unrelated = same_motion = np.ones_like(rescaling)
        factors = np.stack([anchor, unrelated, anchor, same_motion, anchor * rescaling])
        return scale_bones(self.joints[self.rows()[[0, 1, 2, 3, 0]]], factors, BODY15)

    def _limb_factors(self, count: int) -> Floats:
        shape = (count, self._config.batch_size)
        whole, limbs = self._rng.uniform(-1, 1, (*shape, 1)), self._rng.uniform(-1, 1, (*shape, len(_LIMB_OF_BONE)))
        return (self._config.limb_scale ** ((whole + limbs[..., _LIMB_OF_BONE]) / 2)).astype(np.float32)


def _in_step(takes: Performances) -> Floats:
    """Each take aligned to the most typical take of its motion: Eq. 9 compares two people frame by frame."""
    joints = takes.joints.copy()
    for motion in np.unique(takes.motions):
        rows = np.flatnonzero(takes.motions == motion)
        poses = root_relative(joints[rows], BODY15)
        typical = takes.joints[rows[np.abs(poses - np.median(poses, axis=0)).sum(axis=(1, 2, 3)).argmin()]]
        joints[rows] = [align(take, typical, BODY15) for take in joints[rows]]
    return joints
