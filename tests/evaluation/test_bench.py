from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from kinetune import load_model
from kinetune.datasets.demo import DemoSet
from kinetune.datasets.performances import Performances
from kinetune.datasets.splits import TransferUnsupported
from kinetune.evaluation.bench import TransferBench
from kinetune.evaluation.protocol import Protocol, without_some_motions
from kinetune.evaluation.referees import Referees
from kinetune.evaluation.replay import Replay
from kinetune.evaluation.selection import choose
from kinetune.identity.config import JudgeConfig
from kinetune.identity.judge import GaitJudge
from kinetune.transfer.limb_scaling import LimbScaling

TRAIN, SCORED = [f"person-{n}" for n in range(1, 7)], ["person-7", "person-8", "person-9"]


class ReturnTheTarget(LimbScaling):
    def encode(self, windows):
        return {"hs": windows}

    def identity(self, windows):
        return {"hs": windows[:1]}

    def perform(self, windows, own, wanted):
        return wanted["hs"]


class ReturnTheSource(LimbScaling):
    def perform(self, windows, own, wanted):
        return windows


@pytest.fixture(scope="module")
def takes():
    return Performances.of(list(DemoSet(people=9, motions=15, takes=1).clips()))


@pytest.fixture(scope="module")
def referees(takes, tmp_path_factory):
    return Referees.of(takes.by(TRAIN), JudgeConfig(steps=20, identities=50), tmp_path_factory.mktemp("referees"))


@pytest.fixture(scope="module")
def bench(takes, referees):
    return TransferBench(Protocol.of(takes.by(SCORED), takes.by(TRAIN)), referees)


def test_returning_the_targets_clip_has_a_perfect_id_score_and_loses(bench):
    cheat, honest = bench.score(ReturnTheTarget()), bench.score(LimbScaling())
    assert cheat.summary()["id_score"] == pytest.approx(cheat.summary()["id_score_ceiling"])
    assert cheat.summary()["target_rank1"] == 1
    assert cheat.summary()["content_retention"] == 0
    assert choose([cheat, honest]) == 1
    assert choose([cheat]) is None


def test_returning_the_source_has_no_id_score_and_loses(bench):
    lazy, honest = bench.score(ReturnTheSource()), bench.score(LimbScaling())
    assert (lazy.summary()["id_score"], lazy.summary()["content_retention"]) == (0, 1)
    assert honest.summary()["paired_error"] < lazy.summary()["paired_error"]
    assert choose([lazy, honest]) == 1


def test_paired_error_is_a_distance_in_metres_from_the_aligned_take(bench):
    class TenCentimetresOff(LimbScaling):
        def perform(self, windows, own, wanted):
            pose = bench.truth + np.float32([0.06, 0.08])
            pose[:, :, 8] = 0
            return pose

    assert_allclose(bench.score(TenCentimetresOff()).paired_error, 0.1, rtol=1e-4)


def test_the_gallery_is_two_fifths_of_the_motions_and_never_shows_a_probes(takes):
    gallery, probes, partners, *_ = Protocol.of(takes.by(SCORED), takes.by(TRAIN))
    assert (len(gallery), len(probes)) == (3 * 6, 3 * 9)
    assert not set(gallery.motions) & set(probes.motions)
    assert (partners.motions == probes.motions).all()
    assert (partners.people != probes.people).all()


def test_people_without_shared_motions_cannot_be_scored(takes):
    apart = replace(takes, motions=np.char.add(takes.people, takes.motions))
    with pytest.raises(TransferUnsupported, match="same motions"):
        Protocol.of(apart, takes)


@pytest.mark.parametrize(("architecture", "size"), [("gaitgraph", 0.32e6), ("gaitgraph2", 0.34e6), ("gait_tr", 0.46e6)])
def test_every_judge_tells_unseen_people_apart_and_survives_saving(bench, takes, architecture, size, tmp_path):
    judge = GaitJudge.train(takes.by(TRAIN), JudgeConfig(architecture=architecture, steps=8, identities=30))
    assert sum(parameter.numel() for parameter in judge.network.parameters()) == pytest.approx(size, rel=0.03)
    assert TransferBench(bench.protocol, bench.referees._replace(judge=judge)).raw_rank1 > 0.7  # chance is a third
    judge.save(tmp_path)
    assert_array_equal(load_model(tmp_path).embed(takes.joints[:3]), judge.embed(takes.joints[:3]))


def test_replaying_a_training_example_loses_on_motions_without_one(bench, takes):
    lessons = without_some_motions(takes.by(TRAIN), 0.25)
    unseen = ~np.isin(bench.protocol.probes.motions, lessons.motions)
    replay, honest = bench.score(Replay(lessons, bench.referees.content)), bench.score(LimbScaling())
    assert unseen.sum() == 3 * 3
    assert replay.only(~unseen).summary()["content_retention"] == 1
    assert replay.only(unseen).summary()["content_retention"] == 0
    assert choose([replay, honest]) == 1


def test_folding_a_judges_normalisations_changes_nothing(takes, referees):
    network, joints = referees.judge.network, torch.tensor(takes.joints[:9])
    with torch.no_grad():
        plain = network(joints.reshape(-1, 8, 15, 2)).view(9, 8, -1).mean(dim=1)
        assert_allclose(network.fused().describe_takes(joints, 8), plain, atol=1e-5 * plain.max().item())
