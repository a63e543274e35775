"""Batches to train on. A few videos hold few poses, so each is also seen mirrored, tilted and stretched."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kinetune.rendering.config import RendererConfig
from kinetune.rendering.footage import Footage
from kinetune.rendering.network import as_tensor, skeleton_picture
from kinetune.skeleton.layouts import BODY15, Floats

# At an augmentation of 1: the most by which axes are stretched and sheared, and the picture is shifted, in half sides.
_DISTORTION, _SHIFT = 0.12, 0.1


def draw_batch(
    footage: Footage, config: RendererConfig, random: np.random.Generator, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Inputs (batch, 6, size, size) and the frames that they should give. A reference is any frame of that video."""
    frames = random.choice(np.flatnonzero(~footage.held_out), config.batch)
    scenes = footage.scenes[frames]
    references = [random.choice(footage.training(scene)) for scene in scenes]
    pictures = torch.cat([as_tensor(footage.pictures[each], device) for each in (references, frames)], dim=1)
    poses = footage.poses[frames]
    if config.augmentation:
        pictures, poses = _distorted(pictures, poses, config.augmentation, random)
    skeletons = [
        skeleton_picture(pose, footage.body_height(scene), config.size)
        for pose, scene in zip(poses, scenes, strict=True)
    ]
    inputs = torch.cat([as_tensor(skeletons, device), pictures[:, :3]], dim=1)
    return inputs.contiguous(memory_format=torch.channels_last), pictures[:, 3:]


def _distorted(pictures: Tensor, poses: Floats, strength: float, random: np.random.Generator) -> tuple[Tensor, Floats]:
    count, half = len(poses), pictures.shape[-1] / 2
    # From the new picture to the old one, both running from -1 to 1.
    linear = np.eye(2) + random.uniform(-1, 1, (count, 2, 2)) * _DISTORTION * strength
    shift = random.uniform(-1, 1, (count, 2, 1)) * _SHIFT * strength
    mirrored = random.random(count) < 0.5
    linear[mirrored, :, 0] *= -1
    mapping = torch.from_numpy(np.concatenate([linear, shift], axis=2)).to(pictures)
    grid = functional.affine_grid(mapping, list(pictures.shape), align_corners=False)
    moved = (np.linalg.solve(linear, (poses / half - 1).mT - shift).mT + 1) * half
    moved[mirrored] = moved[mirrored][:, BODY15.opposites]
    return functional.grid_sample(pictures, grid, "bicubic", "border", align_corners=False).clamp(-1, 1), moved
