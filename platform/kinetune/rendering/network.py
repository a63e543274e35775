"""The VQGAN, and its input: a picture of the skeleton stacked on a reference frame of the person."""

import numpy as np
import torch
from diffusers import VQModel
from PIL import Image
from torch import Tensor, nn

from kinetune.drawing.figure import Colours, draw_figure
from kinetune.rendering.config import RendererConfig
from kinetune.skeleton.layouts import Floats

# A colour for each bone, so that a small patch tells which part of the body it is.
_COLOURS: Colours = {
    "neck": "#808080",
    "head": "#ffffff",
    "left_elbow": "#0060ff",
    "left_wrist": "#00ffff",
    "right_elbow": "#ff6000",
    "right_wrist": "#ffff00",
    "left_knee": "#8000ff",
    "left_ankle": "#00ff60",
    "right_knee": "#ff0080",
    "right_ankle": "#80c000",
}


def build_generator(config: RendererConfig) -> VQModel:
    levels = len(config.widths)
    network = VQModel(
        in_channels=6,
        out_channels=3,
        down_block_types=("DownEncoderBlock2D",) * levels,
        up_block_types=("UpDecoderBlock2D",) * levels,
        block_out_channels=config.widths,
        layers_per_block=config.layers,
        latent_channels=config.code_size,
        num_vq_embeddings=config.codes,
        norm_num_groups=config.groups,
        mid_block_add_attention=config.attention,
    )
    network.quantize.legacy = False  # or the weights of the codebook and commitment terms are swapped
    return network.to(memory_format=torch.channels_last)


def build_discriminator(width: int) -> nn.Module:
    """PatchGAN: a verdict for each patch of 70 pixels."""
    layers: list[nn.Module] = [nn.Conv2d(3, width, 4, 2, 1), nn.LeakyReLU(0.2)]
    for factor, stride in (1, 2), (2, 2), (4, 1):
        convolution = nn.Conv2d(factor * width, 2 * factor * width, 4, stride, 1, bias=False)
        layers += [convolution, nn.BatchNorm2d(2 * factor * width), nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers, nn.Conv2d(8 * width, 1, 4, 1, 1))


def skeleton_picture(pose: Floats, height: float, size: int) -> Image.Image:
    draw_figure(picture := Image.new("RGB", (size, size)), pose, height, _COLOURS)
    return picture


def as_tensor(pictures: object, device: torch.device) -> Tensor:
    """(pictures, size, size, 3) bytes -> (pictures, 3, size, size) from -1 to 1."""
    return torch.from_numpy(np.array(pictures)).to(device).permute(0, 3, 1, 2) / 127.5 - 1
