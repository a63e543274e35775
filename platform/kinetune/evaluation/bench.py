"""Scoring transfers on one group of people, with one judge."""

import hashlib

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from kinetune.evaluation.distances import angle_errors, pose_errors
from kinetune.evaluation.protocol import Protocol
from kinetune.evaluation.referees import Referees
from kinetune.evaluation.scores import Hits, TransferScores
from kinetune.evaluation.transfers import Transfers
from kinetune.identity.gallery import Gallery
from kinetune.skeleton.alignment import align
from kinetune.skeleton.geometry import root_relative
from kinetune.skeleton.layouts import BODY15, Floats
from kinetune.transfer.base import TransferModel

ROUNDING = 1e-5  # metres
_EMBEDDINGS_KEPT = 32  # a worker scores trial after trial


class TransferBench:
    def __init__(self, protocol: Protocol, referees: Referees) -> None:
        self.protocol, self.referees = protocol, referees
        gallery, probes, partners = protocol.gallery, protocol.probes, protocol.partners
        self.poses = root_relative(probes.joints, BODY15)
        remembered = cached(LRUCache(_EMBEDDINGS_KEPT), lambda poses: hashlib.sha256(poses.tobytes()).digest())
        self._embed = remembered(referees.judge.embed)
        self.gallery = Gallery(self.embed, gallery.joints, gallery.people)
        # Aligned to the source before any transfer, so alike for every model.
        pairs = zip(partners.joints, probes.joints, strict=True)
        self.truth = root_relative(np.array([align(partner, probe, BODY15) for partner, probe in pairs]), BODY15)
        self._raw, self._real_content = self._identified(self.poses, probes.people), self.recognised(self.poses)

    @property
    def raw_rank1(self) -> float:
        return float(self._raw.mean())

    def score(self, model: TransferModel) -> TransferScores:
        return self.score_transfers(Transfers.by(model, self.protocol))

    def score_transfers(self, transfers: Transfers) -> TransferScores:
        probes, (reconstructed, crossed, transferred) = self.protocol.probes, transfers
        return TransferScores(
            performance=np.unique(np.stack([probes.people, probes.motions]), axis=1, return_inverse=True)[1],
            chance=np.full(len(probes), 1 / len(np.unique(self.protocol.gallery.people))),
            raw=self._raw,
            reconstructed=self._identified(reconstructed, probes.people),
            crossed=self._identified(crossed, probes.people),
            target=self._identified(transferred, self.protocol.partners.people),
            real_content=self._real_content,
            content=self.recognised(transferred),
            paired_error=pose_errors(transferred, self.truth),
            angle_error=angle_errors(transferred, self.poses),
        )

    def embed(self, poses: Floats) -> Floats:
        """The judge takes most of a report's time, and several measures look at the same poses."""
        unchanged = poses.shape == self.poses.shape and np.abs(poses - self.poses).max() < ROUNDING
        return self._embed(self.poses if unchanged else poses)

    def recognised(self, poses: Floats) -> Hits:
        # Real or transferred, a clip moves along its source's path, as `TransferModel.transfer` returns it.
        probes = self.protocol.probes
        placed = probes.with_joints(poses + probes.joints[:, :, [BODY15.root]])
        return self.referees.content.predict(placed.clips()) == probes.motions

    def _identified(self, poses: Floats, people: NDArray[np.str_]) -> Hits:
        return self.gallery.identify(poses) == people
