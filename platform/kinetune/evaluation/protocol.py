"""Which takes form the gallery and the probes, and to whom each probe is transferred (section III-D of the paper)."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kinetune.datasets.performances import Performances
from kinetune.datasets.splits import MIN_GROUP, TransferUnsupported
from kinetune.datasets.transfer_data import TransferData
from kinetune.skeleton.layouts import Floats

GALLERY_SHARE = 0.4
MAX_PROBES = 256  # bounds the cost of scoring
MAX_OUTSIDERS = 4
OUTSIDER_TAKES = 32

Target = tuple[str, int]  # a person, and the side from which they are seen


class Protocol(NamedTuple):
    gallery: Performances
    probes: Performances
    partners: Performances  # per probe: a take of the same motion by its target, another person of the gallery
    outsiders: Performances  # people outside the gallery
    crossed_to: NDArray[np.str_]  # per probe: one of them

    @classmethod
    def of(cls, takes: Performances, outsiders: Performances) -> Self:
        """The same for every model and every sweep on these takes."""
        takes, rng = takes.shared(), np.random.default_rng(0)
        motions = rng.permutation(np.unique(takes.motions))
        in_gallery = np.isin(takes.motions, motions[: int(GALLERY_SHARE * len(motions))])
        gallery = takes[in_gallery]
        candidates = takes[~in_gallery].by(np.unique(gallery.people).tolist())
        rows, partners = [], []
        for row in np.sort(rng.permutation(len(candidates))[:MAX_PROBES]):
            alike = (candidates.motions == candidates.motions[row]) & (candidates.views == candidates.views[row])
            if (others := alike & (candidates.people != candidates.people[row])).any():
                rows.append(row)
                partners.append(rng.choice(np.flatnonzero(others)))
        if len(np.unique(gallery.people)) < MIN_GROUP or not rows or not len(outsiders):
            raise TransferUnsupported(
                "transfer needs validation and test people who perform three or more of the same motions, "
                "with the whole body in view"
            )
        probes, names = candidates[np.array(rows)], np.unique(outsiders.people)[:MAX_OUTSIDERS]
        # Everyone's takes of a motion go to one outsider, so that an outsider who resembles someone evens out.
        crossed_to = names[np.unique(probes.motions, return_inverse=True)[1] % len(names)]
        return cls(gallery, probes, candidates[np.array(partners)], outsiders.by(names.tolist()), crossed_to)

    @classmethod
    def for_test(cls, data: TransferData) -> Self:
        """The test people's outsiders are the validation people, whom no model was fitted on."""
        return cls.of(data.test, data.validation)

    def sample(self, size: int) -> Self:
        """With this many of the probes."""
        rows = np.sort(np.random.default_rng(0).permutation(len(self.probes))[:size])
        return self._replace(probes=self.probes[rows], partners=self.partners[rows], crossed_to=self.crossed_to[rows])

    def targets(self, people: NDArray[np.str_]) -> list[Target]:
        """A person for each probe, seen from the same side as it."""
        return list(zip(people.tolist(), self.probes.views.tolist(), strict=True))

    def takes_of(self, target: Target) -> Floats:
        """What a model may know of a target. A gallery's takes never show a probe's motion."""
        person, view = target
        takes = (self.gallery if person in self.gallery.people else self.outsiders).by([person])
        joints = takes.joints[takes.views == view] if view in takes.views else takes.joints
        return joints if person in self.gallery.people else joints[:: -(-len(joints) // OUTSIDER_TAKES)]


def without_some_motions(takes: Performances, share: float) -> Performances:
    """Takes to train on. Those left out are the last to be drawn for a gallery, so they make probes."""
    motions = np.random.default_rng(0).permutation(np.unique(takes.motions))
    return takes[np.isin(takes.motions, motions[: len(motions) - int(share * len(motions))])]
