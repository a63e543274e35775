"""The transfers that a protocol asks of a model."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kinetune.evaluation.protocol import Protocol
from kinetune.skeleton.geometry import root_relative
from kinetune.skeleton.layouts import BODY15, Floats
from kinetune.transfer.base import TransferModel
from kinetune.transfer.person import Identity


class Transfers(NamedTuple):
    """Each is (probes, 64, 15, 2), with the root at the origin."""

    reconstructed: Floats  # every probe as its own target
    crossed: Floats  # to an outsider
    transferred: Floats  # to its partner's person

    @classmethod
    def by(cls, model: TransferModel, protocol: Protocol) -> Self:
        probes = protocol.probes.joints
        own = model.encode(probes)
        others = (identities(model, protocol, people) for people in (protocol.crossed_to, protocol.partners.people))
        return cls(*(root_relative(model.perform(probes, own, wanted), BODY15) for wanted in (own, *others)))


def identities(model: TransferModel, protocol: Protocol, people: NDArray[np.str_]) -> Identity:
    """A row for each probe, from what a model may know of that probe's person in `people`."""
    targets = protocol.targets(people)
    codes = {target: model.identity(protocol.takes_of(target)) for target in set(targets)}
    return {factor: np.concatenate([codes[target][factor] for target in targets]) for factor in codes[targets[0]]}
