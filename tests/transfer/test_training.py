import numpy as np
import pytest
from numpy.testing import assert_allclose

from kinetune import UserError
from kinetune.skeleton.geometry import bone_vectors
from kinetune.skeleton.layouts import BODY15
from kinetune.skeleton.motion import bone_lengths
from kinetune.transfer.config import IDPresConfig
from kinetune.transfer.sampling import Sampler
from kinetune.transfer.training import Trainer


def test_roles_share_what_the_paper_says(demo_takes):
    rows = Sampler(demo_takes, IDPresConfig(batch_size=200)).rows()
    same_person, same_motion = (labels[rows] == labels[rows[0]] for labels in (demo_takes.people, demo_takes.motions))
    assert (same_person.T == [True, False, True, False]).all()
    assert (same_motion.T == [True, False, False, True]).all()


def test_the_scaled_copy_keeps_angles_and_symmetry(demo_takes):
    bones = np.delete(bone_vectors(Sampler(demo_takes, IDPresConfig()).draw(), BODY15), BODY15.root, axis=-2)
    factors = (bones[4] * bones[0]).sum(axis=(1, 3)) / (bones[0] ** 2).sum(axis=(1, 3))
    assert_allclose(bones[4], bones[0] * factors[:, None, :, None], atol=1e-5)
    assert_allclose(factors[:, 2:5], factors[:, 5:8], atol=1e-3)
    assert 0.8 <= factors.min() < 0.9 < 1.1 < factors.max() <= 1.25


def test_random_bodies_keep_one_body_per_person(demo_takes):
    lengths = bone_lengths(Sampler(demo_takes, IDPresConfig(batch_size=50, limb_scale=2)).draw())
    differences = np.abs(lengths - lengths[0]).mean(axis=(1, 2))
    assert differences[2] < differences[[1, 3, 4]].min() / 3


def test_training_lowers_the_losses_and_repeats_with_its_seed(demo_takes):
    def curve():
        trainer = Trainer(demo_takes, IDPresConfig(width=16, steps=60, batch_size=2, learning_rate=5e-3))
        return [trainer.train(20) for _ in range(3)]

    first = curve()
    assert all(first[-1][name] < 0.9 * first[0][name] for name in ("reconstruction", "overlap", "cycle"))
    assert curve() == first


def test_divergence_is_an_error(demo_takes):
    with pytest.raises(UserError, match="diverged"):
        Trainer(demo_takes, IDPresConfig(width=8, learning_rate=1e30)).train(4)
