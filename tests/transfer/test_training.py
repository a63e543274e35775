import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import TypeAdapter
from safetensors.numpy import load

from kinetune import UserError, load_model
from kinetune.datasets.splits import TransferUnsupported
from kinetune.model_folder import pack
from kinetune.networks import export_weights
from kinetune.skeleton.geometry import bone_vectors
from kinetune.skeleton.layouts import BODY15
from kinetune.skeleton.motion import bone_lengths
from kinetune.transfer.config import IDPresConfig, ModelConfig, PaperConfig, ablations
from kinetune.transfer.learned import NETWORKS
from kinetune.transfer.pairs import find_pairs
from kinetune.transfer.training import Trainer, train


def test_a_sample_is_two_people_who_perform_the_same_distinct_motions(demo_takes):
    pairs, drawn = find_pairs(demo_takes), Trainer(demo_takes, PaperConfig(width=8, batch_size=200)).sampler.pairs()
    sources, targets = demo_takes[pairs.sources[drawn]], demo_takes[pairs.targets[drawn]]
    assert (sources.motions == targets.motions).all()
    assert (sources.motions[0] != sources.motions[1]).all()
    assert (sources.people != targets.people).all()
    assert all((takes.people[0] == takes.people[1]).all() for takes in (sources, targets))


def test_people_without_shared_motions_cannot_train(demo_takes):
    apart = demo_takes[np.char.replace(demo_takes.people, "person", "dance") == demo_takes.motions]
    with pytest.raises(TransferUnsupported, match="same motions"):
        find_pairs(apart)


def test_the_scaled_copy_keeps_angles_and_symmetry(demo_takes):
    trainer = Trainer(demo_takes, PaperConfig(width=8, limb_scale=1.25))
    poses = trainer.network.to_pose(trainer.network.with_scaled_copy(trainer.sampler.draw())).numpy()
    bones = np.delete(bone_vectors(poses, BODY15), BODY15.root, axis=-2)
    factors = (bones[1] * bones[0]).sum(axis=(1, 3)) / (bones[0] ** 2).sum(axis=(1, 3))
    assert_allclose(bones[1], bones[0] * factors[:, None, :, None], atol=1e-5)
    assert_allclose(factors[:, 2:5], factors[:, 5:8], atol=1e-3)
    assert 0.8 <= factors.min() < 0.9 < 1.1 < factors.max() <= 1.25


def test_random_bodies_keep_one_body_per_person(demo_takes):
    batch = Trainer(demo_takes, PaperConfig(width=8, batch_size=50, random_bodies=True)).sampler.draw()
    own, other = bone_lengths(batch.sources.numpy()), bone_lengths(batch.targets.numpy())
    assert np.abs(own[0] - own[1]).mean() < np.abs(own[0] - other[0]).mean() / 3
    assert_allclose(own, batch.source_bones, atol=1e-5)


@pytest.mark.parametrize("kind", NETWORKS)
def test_every_kind_learns_repeats_with_its_seed_and_survives_saving(demo_takes, kind, tmp_path):
    settings = {"kind": kind, "width": 16, "steps": 45, "batch_size": 2, "learning_rate": 4e-3}
    untrained = Trainer(demo_takes, TypeAdapter(ModelConfig).validate_python(settings))
    batch, loss = untrained.sampler.draw(), "paired" if kind == "idpres" else "reconstruction"
    before = untrained.objective(batch)[1][loss]
    first, second = (train(demo_takes, untrained.config) for _ in range(2))
    assert first.network.losses(batch, untrained.discriminator)[loss] < 0.95 * before
    second.save(tmp_path)
    source, target = demo_takes[np.array([0, -1])].clips()
    assert_array_equal(load_model(tmp_path).transfer(source, target).joints, first.transfer(source, target).joints)


@pytest.mark.parametrize("config", [IDPresConfig(width=8, steps=4), PaperConfig(width=8, steps=2, batch_size=2)])
def test_every_ablation_changes_the_result(demo_takes, config):
    source, target = demo_takes[np.array([0, -1])].clips()
    results = [
        train(demo_takes, each).transfer(source, target).joints for each in (config, *ablations(config).values())
    ]
    assert len({result.tobytes() for result in results}) == len(results) >= 7


def test_a_batch_in_parts_has_the_whole_batchs_gradient(demo_takes):
    trainer = Trainer(demo_takes, PaperConfig(width=8, batch_size=25, steps=1, learning_rate=1e-12))
    torch.manual_seed(1)
    trainer.train()
    weight = trainer.network.generator.output.weight
    torch.manual_seed(1)
    whole = torch.autograd.grad(trainer.objective(trainer.sampler.draw())[0], weight)[0]
    assert_allclose(weight.grad, whole, atol=1e-4)


@pytest.mark.parametrize("kind", NETWORKS)
def test_reduced_precision_gives_nearly_the_same_losses(demo_takes, kind):
    def losses(precision):
        config = TypeAdapter(ModelConfig).validate_python(
            {"kind": kind, "width": 16, "precision": precision, "steps": 2}
        )
        return Trainer(demo_takes, config.model_copy(update={"batch_size": 2})).train()

    full, reduced = losses("float32"), losses("bfloat16")
    assert reduced != full
    assert reduced == pytest.approx(full, rel=0.1, abs=1e-3)


@pytest.mark.parametrize("kind", ["idpres", "idpres_paper"])
def test_the_objective_compiles_into_one_graph_that_other_weights_share(demo_takes, kind):
    graphs = []

    def keep(graph, inputs):
        graphs.append(graph)
        return graph.forward

    for weight in 1, 2:
        settings = {"kind": kind, "width": 8, "fidelity_weight" if kind == "idpres" else "cycle_weight": weight}
        trainer = Trainer(demo_takes, TypeAdapter(ModelConfig).validate_python(settings))
        trainer.network.eval()
        batch = trainer.sampler.draw()
        compiled = torch.compile(trainer.objective, fullgraph=True, backend=keep)(batch)[0]
        assert_allclose(compiled.item(), trainer.objective(batch)[0].item(), rtol=1e-5)
    assert len(graphs) == 1


def test_divergence_is_an_error(demo_takes):
    with pytest.raises(UserError, match="diverged"):
        train(demo_takes, IDPresConfig(width=8, steps=4, learning_rate=1e30))


@pytest.mark.parametrize("kind", NETWORKS)
def test_training_that_goes_on_from_a_checkpoint_ends_with_the_same_weights(demo_takes, kind):
    config = TypeAdapter(ModelConfig).validate_python({"kind": kind, "width": 8, "steps": 4, "batch_size": 2})
    whole = Trainer(demo_takes, config)
    whole.train(0.5)
    checkpoint = pack(whole.state())
    whole.train()
    resumed = Trainer(demo_takes, config)
    resumed.restore(load(checkpoint))
    assert resumed.step == 2
    resumed.train()
    assert pack(export_weights(resumed.network)) == pack(export_weights(whole.network))
