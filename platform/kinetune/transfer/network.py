"""The IDPres network (section III-B of the paper). Motions are (batch, 30, 64)."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kinetune.transfer.channels import CHANNELS
from kinetune.transfer.config import IDPresConfig

SLOPE = 0.2


class Codes(NamedTuple):
    mc: Tensor  # motion content, (batch, width, time / 8)
    im: Tensor  # individual motion, (batch, width)
    hs: Tensor  # human structure, (batch, hs_channels)


class IDPresNetwork(nn.Module):
    def __init__(self, config: IDPresConfig) -> None:
        super().__init__()
        width, hs = config.width, config.hs_channels
        widths = (CHANNELS, width // 2, width, width)
        self.mc_encoder = _convolutions(widths, strides=(2, 2, 2), instance_norm=True)
        self.im_encoder = nn.Sequential(
            _convolutions(widths, strides=(2, 2, 1)), TemporalPyramid(config.tpp_scales, width)
        )
        self.hs_encoder = nn.Sequential(
            nn.Linear(CHANNELS, width // 2),
            nn.LeakyReLU(SLOPE),
            nn.Linear(width // 2, width // 4),
            nn.LeakyReLU(SLOPE),
            nn.Linear(width // 4, hs),
        )
        ups = pairwise((width, width, width, width // 2))
        self.blocks = nn.ModuleList(IBup(inputs, outputs, width, hs) for inputs, outputs in ups)
        self.output = _convolution(width // 2, CHANNELS, stride=1)

    def encode(self, motions: Tensor) -> Codes:
        structure = self.hs_encoder(motions.transpose(1, 2)).mean(dim=1)
        return Codes(self.mc_encoder(motions), self.im_encoder(motions), structure)

    def generate(self, codes: Codes) -> Tensor:
        features = codes.mc
        for block in self.blocks:
            features = block(features, codes.im, codes.hs)
        return self.output(features)


class TemporalPyramid(nn.Module):
    """TPP: mean plus maximum over each bin of each scale, through that bin's own matrix of W_id, averaged."""

    def __init__(self, scales: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.scales = scales
        self.identity_weights = nn.Parameter(torch.randn(sum(scales), width, width) / width**0.5)

    def forward(self, features: Tensor) -> Tensor:
        pooled = [
            functional.adaptive_avg_pool1d(features, n) + functional.adaptive_max_pool1d(features, n)
            for n in self.scales
        ]
        return torch.einsum("bcn,ncd->bd", torch.cat(pooled, dim=2), self.identity_weights) / sum(self.scales)


class IBup(nn.Module):
    """Identity-broadcast upsampling: noise, AdaIN by IM (Eq. 1), HS tiled over time, then twice the frames."""

    def __init__(self, inputs: int, outputs: int, im_channels: int, hs_channels: int) -> None:
        super().__init__()
        self.noise_gain = nn.Parameter(torch.zeros(inputs, 1))
        self.style = nn.Linear(im_channels, 2 * inputs)
        self.convolution = _convolution(inputs + hs_channels, outputs, stride=1)

    def forward(self, features: Tensor, im: Tensor, hs: Tensor) -> Tensor:
        if self.training:
            features = features + self.noise_gain * torch.randn_like(features[:, :1])
        scale, shift = self.style(im)[..., None].chunk(2, dim=1)
        styled = torch.addcmul(shift, _instance_norm(features), 1 + scale)
        joined = torch.cat([styled, hs[..., None].expand(-1, -1, styled.shape[2])], dim=1)
        return functional.leaky_relu(self.convolution(functional.interpolate(joined, scale_factor=2)), SLOPE)


class Discriminator(nn.Module):
    """LSGAN scores, one for each stretch of time."""

    def __init__(self, config: IDPresConfig) -> None:
        super().__init__()
        width = config.width
        self.features = _convolutions((CHANNELS, width // 2, 3 * width // 4, width, width), strides=(2, 2, 2, 2))
        self.score = nn.Conv1d(width, 1, 1)

    def forward(self, motions: Tensor) -> Tensor:
        return self.score(self.features(motions))


class InstanceNorm(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return _instance_norm(features)


def _instance_norm(features: Tensor) -> Tensor:
    # The same numbers as PyTorch's instance_norm, through a faster kernel.
    return functional.layer_norm(features, features.shape[-1:])


def _convolution(inputs: int, outputs: int, stride: int) -> nn.Module:
    return nn.Conv1d(inputs, outputs, 6 + stride, stride, padding=3, padding_mode="reflect")


def _convolutions(widths: tuple[int, ...], strides: tuple[int, ...], instance_norm: bool = False) -> nn.Sequential:
    layers = nn.Sequential()
    for (inputs, outputs), stride in zip(pairwise(widths), strides, strict=True):
        layers.extend([_convolution(inputs, outputs, stride), nn.LeakyReLU(SLOPE)])
        if instance_norm:
            layers.append(InstanceNorm())
    return layers
