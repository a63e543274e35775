"""Scoring transfer models on one group of people."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kinetune.datasets.performances import Performances
from kinetune.evaluation.protocol import Protocol
from kinetune.evaluation.referees import Referees
from kinetune.evaluation.scores import Hits, TransferScores
from kinetune.identity.gallery import Gallery
from kinetune.skeleton.alignment import align
from kinetune.skeleton.geometry import root_relative
from kinetune.skeleton.layouts import BODY15, Floats
from kinetune.transfer.base import TransferModel

MAX_OUTSIDERS = 4
OUTSIDER_TAKES = 32


class TransferBench:
    """Targets are encoded from their gallery takes, which never show the probe's motion."""

    def __init__(self, protocol: Protocol, outsiders: Performances, referees: Referees) -> None:
        self.protocol, self._recognizer = protocol, referees.content
        gallery, probes, partners = protocol
        self._gallery = Gallery(referees.judge, gallery.joints, gallery.people)
        self._takes_of = {person: gallery.by([person]).joints for person in np.unique(gallery.people)}
        self._chance = np.full(len(probes), 1 / len(self._takes_of))
        names = np.unique(outsiders.people)[:MAX_OUTSIDERS]
        self._takes_of |= {name: _spread(outsiders.by([name]).joints, OUTSIDER_TAKES) for name in names}
        # Everyone's takes of a motion go to one outsider, so that an outsider who resembles someone evens out.
        self._outsider = names[np.unique(probes.motions, return_inverse=True)[1] % len(names)]
        # Aligned to the source before any transfer, so alike for every model.
        pairs = zip(partners.joints, probes.joints, strict=True)
        self.truth = root_relative(np.array([align(partner, probe, BODY15) for partner, probe in pairs]), BODY15)
        self._raw, self._real_content = self._identified(probes.joints, probes.people), self._recognised(probes.joints)

    @property
    def raw_rank1(self) -> float:
        return float(self._raw.mean())

    def score(self, model: TransferModel) -> TransferScores:
        _, probes, partners = self.protocol
        own = model.encode(probes.joints)
        transferred, crossed = self.transfer(model, [partners.people, self._outsider])
        distances = np.linalg.norm(transferred - self.truth, axis=-1)
        return TransferScores(
            performance=np.unique(np.stack([probes.people, probes.motions]), axis=1, return_inverse=True)[1],
            chance=self._chance,
            raw=self._raw,
            reconstructed=self._identified(model.perform(probes.joints, own, own), probes.people),
            crossed=self._identified(crossed, probes.people),
            target=self._identified(transferred, partners.people),
            real_content=self._real_content,
            content=self._recognised(transferred),
            paired_error=np.delete(distances, BODY15.root, axis=2).mean(axis=(1, 2)),
        )

    def transfer(self, model: TransferModel, assignments: Sequence[NDArray[np.str_]]) -> list[Floats]:
        """For each assignment of a person to every probe, the probes' poses as those people perform them."""
        probes = self.protocol.probes.joints
        own, people = model.encode(probes), {name: model.identity(takes) for name, takes in self._takes_of.items()}
        wanted = [{f: np.concatenate([people[name][f] for name in names]) for f in own} for names in assignments]
        return [root_relative(model.perform(probes, own, identity), BODY15) for identity in wanted]

    def _identified(self, windows: Floats, people: NDArray[np.str_]) -> Hits:
        return self._gallery.identify(windows) == people

    def _recognised(self, windows: Floats) -> Hits:
        # Real or transferred, a clip moves along its source's path, as `TransferModel.transfer` returns it.
        probes = self.protocol.probes
        placed = root_relative(windows, BODY15) + probes.joints[:, :, [BODY15.root]]
        return self._recognizer.predict(Performances(placed, probes.people, probes.motions).clips()) == probes.motions


def _spread(takes: Floats, most: int) -> Floats:
    return takes[:: -(-len(takes) // most)]
