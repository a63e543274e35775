"""Which takes form the gallery and the probes, and to whom each probe is transferred (section III-D of the paper)."""

from typing import NamedTuple, Self

import numpy as np

from kinetune.datasets.performances import Performances
from kinetune.datasets.splits import MIN_GROUP, TransferUnsupported

GALLERY_SHARE = 0.4
MAX_PROBES = 256  # bounds the cost of scoring a trial


class Protocol(NamedTuple):
    gallery: Performances
    probes: Performances
    partners: Performances  # per probe: a take of the same motion by its target, another person of the gallery

    @classmethod
    def of(cls, takes: Performances) -> Self:
        """The same for every model and every sweep on these takes."""
        takes, rng = takes.shared(), np.random.default_rng(0)
        motions = rng.permutation(np.unique(takes.motions))
        in_gallery = np.isin(takes.motions, motions[: int(GALLERY_SHARE * len(motions))])
        gallery = takes[in_gallery]
        candidates = takes[~in_gallery].by(np.unique(gallery.people).tolist())
        probes, partners = [], []
        for probe in np.sort(rng.permutation(len(candidates))[:MAX_PROBES]):
            others = (candidates.motions == candidates.motions[probe]) & (candidates.people != candidates.people[probe])
            if others.any():
                probes.append(probe)
                partners.append(rng.choice(np.flatnonzero(others)))
        if len(np.unique(gallery.people)) < MIN_GROUP or not probes:
            raise TransferUnsupported(
                "transfer needs validation and test people who perform three or more of the same motions, "
                "with the whole body in view"
            )
        return cls(gallery, candidates[np.array(probes)], candidates[np.array(partners)])
