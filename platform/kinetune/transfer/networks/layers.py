"""The layers of every transfer network. Features are (batch, time, channel)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from kinetune.transfer.networks.convolution import convolve

SLOPE = 0.2
KERNEL = 7


class Convolution(nn.Conv1d):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, KERNEL - 1 + stride, stride)

    def forward(self, features: Tensor) -> Tensor:
        return convolve(features, self.weight, self.bias, self.stride[0], KERNEL // 2)


class Upsampling(nn.Conv1d):
    """Appends a `static` code to every frame, repeats each frame, and convolves: in under half the operations.

    Seven taps on repeated frames are four on the original ones, once for odd and once for even outputs; and a code
    that is the same in every frame only adds a bias.
    """

    phases: Tensor

    def __init__(self, inputs: int, outputs: int, static: int = 0) -> None:
        super().__init__(inputs + static, outputs, KERNEL)
        taps = (torch.arange(KERNEL) + torch.arange(2)[:, None]) // 2
        self.register_buffer("phases", functional.one_hot(taps).float(), persistent=False)

    def forward(self, features: Tensor, static: Tensor | None = None) -> Tensor:
        batch, _, inputs = features.shape
        folded = torch.bmm(self.weight[:, :inputs].reshape(-1, KERNEL).expand(2, -1, -1), self.phases)
        # Output p holds frames 2p - 1 and 2p.
        pairs = convolve(features, folded.view(2 * self.out_channels, inputs, -1), None, 1, 2)
        doubled = pairs.reshape(batch, -1, self.out_channels)[:, 1:-1]
        assert self.bias is not None
        if static is None:
            return doubled + self.bias.to(doubled.dtype)
        return doubled + functional.linear(static, self.weight[:, inputs:].sum(dim=2), self.bias)[:, None]


class InstanceNorm(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        # The built-in one is several times slower when channels come last. In bfloat16, a variance would be too rough.
        centred = features - features.mean(dim=1, keepdim=True)
        variance = (centred * centred).mean(
            dim=1, keepdim=True, dtype=torch.promote_types(centred.dtype, torch.float32)
        )
        return centred * (variance + 1e-5).rsqrt().to(centred.dtype)


class Halving(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return torch.maximum(features[:, ::2], features[:, 1::2])


class Decoder(nn.Module):
    """Three doublings of time, the first with a static code."""

    def __init__(self, widths: tuple[int, int, int, int], static: int) -> None:
        super().__init__()
        self.first = Upsampling(widths[0], widths[1], static)
        self.rest = nn.Sequential(activation(), Upsampling(*widths[1:3]), activation(), Upsampling(*widths[2:]))

    def forward(self, motion: Tensor, static: Tensor) -> Tensor:
        return self.rest(self.first(motion, static))


def activation() -> nn.Module:
    return nn.LeakyReLU(SLOPE)


def down(*widths: int, strides: tuple[int, ...] | None = None, instance_norm: bool = False) -> nn.Sequential:
    """Each layer halves time, unless `strides` says otherwise."""
    layers = nn.Sequential()
    for (inputs, outputs), stride in zip(pairwise(widths), strides or [2] * (len(widths) - 1), strict=True):
        layers.extend([Convolution(inputs, outputs, stride), activation()])
        if instance_norm:
            layers.append(InstanceNorm())
    return layers


def static(*widths: int, pooled: bool = True) -> nn.Sequential:
    """Ends in a plain convolution, so that a code can take any sign."""
    layers = nn.Sequential()
    for inputs, outputs in pairwise(widths):
        layers.extend([Convolution(inputs, outputs), *[Halving()] * pooled, activation()])
    return nn.Sequential(*list(layers)[:-1])
