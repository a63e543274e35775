"""The IDPres paper's tables, as numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kinetune.evaluation.bench import TransferBench
from kinetune.evaluation.distances import frechet_distance, off_root, pose_errors
from kinetune.evaluation.scores import Hits, TransferScores
from kinetune.evaluation.transfers import Transfers, identities
from kinetune.skeleton.geometry import root_relative
from kinetune.skeleton.layouts import BODY15
from kinetune.transfer.base import TransferModel

# Table VI: whose MC, IM and HS, with A the probe's person and B its partner.
SWAPS = ("AAA", "ABA", "ABB", "AAB", "BAA")


def measure(transfers: Transfers, benches: Mapping[str, TransferBench], unseen: Hits) -> dict[str, Any]:
    """The first judge's measures, then every judge's, on all probes and on those of `unseen` motions."""
    first, scores = next(iter(benches)), {judge: bench.score_transfers(transfers) for judge, bench in benches.items()}
    measures = scores[first].summary() | _reconstruction(transfers, benches[first])
    judged = {"judges": {judge: _with_intervals(each) for judge, each in scores.items()}}
    if unseen.any() and not unseen.all():
        judged["unseen_motions"] = {judge: _with_intervals(each.only(unseen)) for judge, each in scores.items()}
    return measures | judged


def swaps(model: TransferModel, bench: TransferBench) -> dict[str, dict[str, float]]:
    """How often each mixture is named as A and as B, and its distance from B's own take."""
    protocol = bench.protocol
    people = {"A": protocol.probes.people, "B": protocol.partners.people}
    windows = {"A": protocol.probes.joints, "B": protocol.partners.joints}
    known = {who: identities(model, protocol, names) for who, names in people.items()}
    results = {}
    for mc, im, hs in map(tuple, SWAPS):
        own = model.encode(windows[mc])
        wanted = {factor: (own if who == mc else known[who])[factor] for factor, who in (("im", im), ("hs", hs))}
        poses = root_relative(model.perform(windows[mc], own, wanted), BODY15)
        named = bench.gallery.identify(poses)
        results[mc + im + hs] = {f"named_{who}": float(np.mean(named == names)) for who, names in people.items()}
        if mc == "A":
            results[mc + im + hs]["paired_error"] = float(pose_errors(poses, bench.truth).mean())
    return results


def _with_intervals(scores: TransferScores) -> dict[str, Any]:
    return scores.summary() | {"probes": len(scores.raw), "intervals": scores.intervals()}


def _reconstruction(transfers: Transfers, bench: TransferBench) -> dict[str, float]:
    """Table III, in metres."""
    errors, embed = off_root(transfers.reconstructed - bench.poses), bench.embed
    return {
        "mse": float(np.square(errors).mean()),
        "mae": float(np.abs(errors).mean()),
        "fmd": frechet_distance(embed(transfers.reconstructed), embed(bench.poses)),
        "transfer_fmd": frechet_distance(embed(transfers.transferred), embed(bench.protocol.partners.joints)),
    }
