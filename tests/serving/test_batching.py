import asyncio

import numpy as np
import pytest
from numpy.testing import assert_allclose

from kinetune import UserError
from kinetune.serving import lanes
from kinetune.serving.batching import batchable
from kinetune.transfer.limb_scaling import LimbScaling


class Counting(LimbScaling):
    def __init__(self):
        self.passes = []

    def perform(self, windows, own, wanted):
        self.passes.append(len(windows))
        if len(windows) > 4:
            raise MemoryError
        return super().perform(windows, own, wanted)


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    monkeypatch.setattr(lanes, "TURN_SECONDS", 60)


def at_once(model, requests):
    async def run(served, queue):
        jobs = (queue.run(lambda each=each: served.transfer(*each).joints, long=False) for each in requests)
        return await asyncio.gather(*jobs, return_exceptions=True)

    return asyncio.run(run(batchable(model), lanes.Lanes()))


def longer(clip, frames):
    return clip.with_joints(np.resize(clip.joints, (frames, 20, 3)))


@pytest.mark.parametrize("order", [1, -1])
def test_each_request_of_a_batch_gets_the_answer_that_it_would_alone(idpres, demo_clips, order):
    first, second, third = demo_clips[0], demo_clips[40], demo_clips[-1]
    requests = [
        (first, second),
        (longer(second, 150), [first, third]),
        (third.cut(0, 20), longer(first, 100), ["mc", "hs"]),
        (longer(first, 90), third, ["im"]),
        (second, third, []),
    ][::order]
    for joints, request in zip(at_once(idpres, requests), requests, strict=True):
        assert_allclose(joints, idpres.transfer(*request).joints, atol=1e-5)


def test_requests_that_wait_together_share_a_pass(demo_clips):
    at_once(model := Counting(), [(clip, demo_clips[-1]) for clip in demo_clips[:3]])
    assert model.passes == [3]


def test_a_failure_stays_with_its_own_request(demo_clips):
    good, target = demo_clips[0], demo_clips[-1]
    answers = at_once(Counting(), [(good, target, ["im"]), (longer(good, 300), target), (good, target)])
    assert [type(answer) for answer in answers] == [UserError, MemoryError, np.ndarray]
    assert_allclose(answers[-1], LimbScaling().transfer(good, target).joints)
