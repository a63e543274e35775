"""IDPres's MC and IM encoders and its generator (section III-B of the paper)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from kinetune.skeleton.motion import FRAMES
from kinetune.transfer.config import IDPresConfig, PaperConfig
from kinetune.transfer.networks.channels import CHANNELS
from kinetune.transfer.networks.layers import SLOPE, Convolution, InstanceNorm, Upsampling, down

Config = IDPresConfig | PaperConfig


def mc_encoder(config: Config) -> nn.Module:
    """(batch, 64, 30) -> (batch, 8, width)."""
    return down(CHANNELS, config.width // 2, config.width, config.width, instance_norm=config.instance_norm)


def im_encoder(config: Config) -> nn.Module:
    """(batch, 64, 30) -> (batch, width)."""
    layers = down(CHANNELS, config.width // 2, config.width, config.width, strides=(2, 2, 1))
    return layers.append(TemporalPyramid(config.tpp_scales, config.width, config.identity_weights))


class TemporalPyramid(nn.Module):
    """TPP: mean plus maximum over each bin of each scale, through that bin's own matrix of W_id, averaged."""

    def __init__(self, scales: tuple[int, ...], width: int, weighted: bool = True) -> None:
        super().__init__()
        self.scales = scales
        self.identity_weights = nn.Parameter(torch.randn(sum(scales), width, width) / width**0.5) if weighted else None

    def forward(self, features: Tensor) -> Tensor:
        pooled = torch.cat([_pooled(features, bins) for bins in self.scales], dim=1)
        if self.identity_weights is None:
            return pooled.mean(dim=1)
        return pooled.flatten(1) @ self.identity_weights.flatten(0, 1) / sum(self.scales)


class IBup(nn.Module):
    """Identity-broadcast upsampling: noise, AdaIN by IM (Eq. 1), HS tiled over time, then twice the frames."""

    def __init__(self, inputs: int, outputs: int, config: Config, hs_channels: int) -> None:
        super().__init__()
        self.noise_gain = nn.Parameter(torch.zeros(inputs))
        self.normalise = InstanceNorm() if config.instance_norm else nn.Identity()
        self.style = nn.Linear(config.width, 2 * inputs) if config.adain else None
        # Without AdaIN, IM is tiled over time as HS is.
        self.upsample = Upsampling(inputs, outputs, hs_channels + (0 if config.adain else config.width))

    def forward(self, features: Tensor, im: Tensor, hs: Tensor | None) -> Tensor:
        if self.training:
            features = torch.addcmul(features, self.noise_gain.to(features.dtype), torch.randn_like(features[..., :1]))
        if self.style is None:
            hs = im if hs is None else torch.cat([im, hs], dim=1)
        else:
            scale, shift = self.style(im)[:, None].chunk(2, dim=2)
            features = torch.addcmul(shift, self.normalise(features), 1 + scale)
        return functional.leaky_relu_(self.upsample(features, hs), SLOPE)


class Generator(nn.Module):
    def __init__(self, config: Config, hs_channels: int = 0) -> None:
        super().__init__()
        widths = pairwise((config.width, config.width, config.width, config.width // 2))
        self.blocks = nn.ModuleList(IBup(inputs, outputs, config, hs_channels) for inputs, outputs in widths)
        self.output = Convolution(config.width // 2, CHANNELS)

    def forward(self, mc: Tensor, im: Tensor, hs: Tensor | None = None) -> Tensor:
        for block in self.blocks:
            mc = block(mc, im, hs)
        return self.output(mc)


def _pooled(features: Tensor, bins: int) -> Tensor:
    if FRAMES % bins == 0:
        binned = features.unflatten(1, (bins, -1))
        return binned.mean(dim=2) + binned.amax(dim=2)
    return (functional.adaptive_avg_pool1d(features.mT, bins) + functional.adaptive_max_pool1d(features.mT, bins)).mT
