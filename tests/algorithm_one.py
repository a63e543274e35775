"""The IDPres paper's Algorithm 1 line by line, in textbook layers, on the weights of a PaperIDPres.

It shares no arithmetic with the product. Clips are (batch, 30, 64). benchmarks/transfer_speed.py times it too.
"""

import torch
from torch import nn
from torch.nn import functional

MARGIN = 0.2


def convolve(layer, x):
    return functional.conv1d(functional.pad(x, (3, 3), "reflect"), layer.weight, layer.bias, layer.stride)


def down(layers, x, normalised=False):
    for layer in layers:
        if isinstance(layer, nn.Conv1d):
            x = functional.leaky_relu(convolve(layer, x), 0.2)
            x = functional.instance_norm(x) if normalised else x
    return x


def encode(network, m):
    pyramid, features = network.im_encoder[-1], down(network.im_encoder, m)
    bins = [
        functional.adaptive_avg_pool1d(features, n) + functional.adaptive_max_pool1d(features, n)
        for n in pyramid.scales
    ]
    im = torch.einsum("bcn,ncd->bnd", torch.cat(bins, dim=2), pyramid.identity_weights).mean(dim=1)
    return down(network.mc_encoder, m, normalised=True), im, network.hs_encoder(m.mT).mean(dim=1)


def generate(network, x, im, hs):
    for block in network.generator.blocks:
        if network.training:
            x = x + block.noise_gain[:, None] * torch.randn_like(x[:, :1])
        scale, shift = block.style(im)[..., None].chunk(2, dim=1)
        x = (1 + scale) * functional.instance_norm(x) + shift
        x = torch.cat([x, hs[..., None].expand(-1, -1, x.shape[2])], dim=1)
        x = functional.interpolate(functional.pad(x, (2, 2), "reflect"), scale_factor=2)[..., 1:-1]
        x = functional.leaky_relu(functional.conv1d(x, block.upsample.weight, block.upsample.bias), 0.2)
    return convolve(network.generator.output, x)


def losses(network, discriminator, clips, factor):
    """`clips` are M0, M1, M2, M3 and M0'. The cycle exchanges `factor`: 0 for MC, 1 for IM, 2 for HS."""
    m = dict(zip(["0", "1", "2", "3", "0'"], clips, strict=True))
    mc, im, hs = {}, {}, {}

    def g(i, j, k):
        return generate(network, mc[i], im[j], hs[k])

    def d(x):
        return discriminator.layers[-1](down(discriminator.layers, x).mT)

    def l1(a, b):
        return (a - b).abs().mean()

    def triplet(*codes):
        anchor, positive, negative = (code.flatten(1) / code.flatten(1).norm(dim=1, keepdim=True) for code in codes)
        return (MARGIN + (anchor - positive).norm(dim=1) - (anchor - negative).norm(dim=1)).clamp(min=0).mean()

    def swapped(first, second):
        first, second = list(first), list(second)
        first[factor], second[factor] = second[factor], first[factor]
        return generate(network, *first), generate(network, *second)

    reconstruction = adversarial = judged = 0
    for i, real in m.items():
        mc[i], im[i], hs[i] = encode(network, real)
        fake = g(i, i, i)
        reconstruction += l1(real, fake)
        adversarial += ((d(fake) - 1) ** 2).mean() / 2
        judged += ((d(real) - 1) ** 2).mean() / 2 + (d(fake.detach()) ** 2).mean() / 2
    triplets = triplet(mc["0"], mc["3"], mc["2"]) + triplet(im["0"], im["2"], im["3"])
    triplets += triplet(hs["0"], hs["2"], hs["0'"])
    overlap = l1(m["0"], g("3", "0", "0")) + l1(m["3"], g("0", "3", "3"))
    overlap += l1(m["0"], g("0", "2", "0")) + l1(m["2"], g("2", "0", "2"))
    overlap += l1(m["0'"], g("0", "0", "0'")) + l1(m["0"], g("0'", "0'", "0"))
    there = swapped((mc["0"], im["0"], hs["0"]), (mc["1"], im["1"], hs["1"]))
    back = swapped(*(encode(network, clip) for clip in there))
    cycle = (l1(m["0"], back[0]) + l1(m["1"], back[1])) / 2
    generator = {"reconstruction": reconstruction, "overlap": overlap, "cycle": cycle, "triplet": triplets}
    return generator | {"adversarial": adversarial, "discriminator": judged}
