"""The batched losses against Algorithm 1, line by line."""

import pytest
import torch
from torch.testing import assert_close

import algorithm_one
from kinetune.transfer.config import PaperConfig
from kinetune.transfer.networks.base import Batch
from kinetune.transfer.training import Trainer


@pytest.mark.parametrize(("width", "scales"), [(16, (1,)), (16, (1, 3, 5)), (64, (1, 2, 4, 8, 16))])
def test_batched_passes_give_the_literal_losses_and_gradients(demo_takes, width, scales):
    trainer, factors = Trainer(demo_takes, PaperConfig(width=width, tpp_scales=scales, batch_size=4)), [0, 1, 2, 1]
    batch = Batch(*(field.double() for field in trainer.sampler.draw()))
    batch = batch._replace(luck=(torch.tensor([factors]) + 0.5) / 3)
    network, discriminator = trainer.network.double().eval(), trainer.discriminator.double()

    batched, clips = network.losses(batch, discriminator), network.roles(batch).mT
    samples = [algorithm_one.losses(network, discriminator, clips[:, [n]], factor) for n, factor in enumerate(factors)]
    literal = {name: sum(sample[name] for sample in samples) / len(samples) for name in samples[0]}

    assert all(loss > 0 for loss in literal.values())
    assert_close(batched, literal, atol=1e-9, rtol=0)
    weights = [parameter for name, parameter in network.named_parameters() if "noise" not in name]
    judging = list(discriminator.parameters())
    # The product takes one backward pass for both sides; the paper takes one each.
    together = torch.autograd.grad(sum(batched.values()), weights + judging)
    apart = torch.autograd.grad(literal.pop("discriminator"), judging, retain_graph=True)
    assert_close(together, torch.autograd.grad(sum(literal.values()), weights) + apart, atol=1e-8, rtol=0)
