"""The batched losses against Algorithm 1, line by line."""

import pytest
import torch
from torch.testing import assert_close

from kinetune.transfer.config import IDPresConfig
from kinetune.transfer.losses import discriminator_loss, generator_losses
from kinetune.transfer.network import Codes, Discriminator, IDPresNetwork

MARGIN = 0.2


def algorithm_1(network, discriminator, clips, factor):
    """For one sample; `clips` are M0, M1, M2, M3 and M0'."""
    m = dict(zip(["0", "1", "2", "3", "0'"], clips, strict=True))
    mc, im, hs = {}, {}, {}

    def g(i, j, k):
        return network.generate(Codes(mc[i], im[j], hs[k]))

    def l1(a, b):
        return (a - b).abs().mean()

    def triplet(anchor, positive, negative):
        anchor, positive, negative = (code / code.norm() for code in (anchor, positive, negative))
        return (MARGIN + (anchor - positive).norm() - (anchor - negative).norm()).clamp(min=0)

    def swap(first, second):
        first, second = list(first), list(second)
        first[factor], second[factor] = second[factor], first[factor]
        return Codes(*first), Codes(*second)

    reconstruction = adversarial = judged = 0
    for i, real in m.items():
        mc[i], im[i], hs[i] = network.encode(real)
        fake = g(i, i, i)
        reconstruction += l1(real, fake)
        adversarial += ((discriminator(fake) - 1) ** 2).mean() / 2
        judged += ((discriminator(real) - 1) ** 2).mean() / 2 + (discriminator(fake) ** 2).mean() / 2
    triplets = (
        triplet(mc["0"], mc["3"], mc["2"]) + triplet(im["0"], im["2"], im["3"]) + triplet(hs["0"], hs["2"], hs["0'"])
    )
    overlap = l1(m["0"], g("3", "0", "0")) + l1(m["3"], g("0", "3", "3"))
    overlap += l1(m["0"], g("0", "2", "0")) + l1(m["2"], g("2", "0", "2"))
    overlap += l1(m["0'"], g("0", "0", "0'")) + l1(m["0"], g("0'", "0'", "0"))
    up, down = map(network.generate, swap((mc["0"], im["0"], hs["0"]), (mc["1"], im["1"], hs["1"])))
    back_0, back_1 = map(network.generate, swap(network.encode(up), network.encode(down)))
    cycle = (l1(m["0"], back_0) + l1(m["1"], back_1)) / 2
    return torch.stack([reconstruction, overlap, cycle, triplets, adversarial, judged])


@pytest.mark.parametrize("scales", [(1,), (1, 2, 4, 8, 16)])
def test_batched_passes_give_the_literal_losses_and_gradients(scales):
    torch.manual_seed(0)
    config = IDPresConfig(width=16, tpp_scales=scales)
    network, discriminator = IDPresNetwork(config).double().eval(), Discriminator(config).double()
    real, factors = torch.randn(5, 4, 30, 64, dtype=torch.float64), torch.tensor([0, 1, 2, 1])

    losses, fake = generator_losses(network, discriminator, real, torch.arange(3)[:, None] == factors, MARGIN)
    batched = torch.stack([*losses, discriminator_loss(discriminator, real, fake)])
    samples = [algorithm_1(network, discriminator, real[:, [n]], factor) for n, factor in enumerate(factors)]
    literal = torch.stack(samples).mean(dim=0)

    assert (literal > 0).all()
    assert_close(batched, literal, atol=1e-9, rtol=0)
    weights = [parameter for name, parameter in network.named_parameters() if "noise" not in name]
    assert_close(
        torch.autograd.grad(batched.sum(), weights), torch.autograd.grad(literal.sum(), weights), atol=1e-8, rtol=0
    )
