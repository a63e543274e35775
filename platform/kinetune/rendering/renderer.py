"""A trained renderer: the network, one frame of its person, and where they stand in it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
import torch
from PIL import Image
from torch import nn

from kinetune.model_folder import SavedModel, nest, unnest
from kinetune.networks import best_device, device_of, export_weights, import_weights
from kinetune.rendering.config import RendererConfig
from kinetune.rendering.footage import Footage, Pictures
from kinetune.rendering.network import as_tensor, build_generator, skeleton_picture
from kinetune.schema import Schema
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import BODY15, Floats
from kinetune.skeleton.motion import height, to_motion


class Stage(Schema):
    """The person's size and place in the pictures, in pixels."""

    height: float
    floor: float
    left: float  # of their hips' path
    right: float

    @classmethod
    def of(cls, poses: Floats) -> Self:
        across = poses[:, BODY15.root, 0]
        return cls(height=height(poses), floor=_floor(poses), left=across.min().item(), right=across.max().item())

    def place(self, joints: Floats) -> Floats:
        """Any motion at this size and on this floor. A path that would leave the stage is shortened."""
        poses = joints * (self.height / height(joints))
        across = poses[:, BODY15.root, 0]
        path = across - (across.min() + across.max()) / 2
        shortening = min(1, (self.right - self.left + self.height / 4) / max(np.ptp(across), 1e-9))
        poses[..., 0] += (path * shortening + (self.left + self.right) / 2 - across)[:, None]
        poses[..., 1] += self.floor - _floor(poses)
        return poses


class _Description(Schema):
    config: RendererConfig
    stage: Stage
    videos: tuple[str, ...]


class Renderer:
    kind = "renderer"

    def __init__(
        self, network: nn.Module, config: RendererConfig, reference: Pictures, stage: Stage, videos: tuple[str, ...]
    ) -> None:
        """`videos` are the digests of those that it learned from."""
        self.network, self.config, self.reference, self.stage, self.videos = network, config, reference, stage, videos

    @classmethod
    def of(cls, network: nn.Module, config: RendererConfig, footage: Footage, scene: int = 0) -> Self:
        stage = Stage.of(footage.poses[footage.training(scene)])
        return cls(network, config, footage.pictures[footage.reference(scene)], stage, footage.videos)

    def render(self, clip: Clip) -> Iterator[Image.Image]:
        """The person performing any clip, in the scene of the first video."""
        return map(self.draw, self.stage.place(to_motion(clip).joints))

    def draw(self, pose: Floats) -> Image.Image:
        """`pose` is (15, 2), in the picture's pixels."""
        pair = as_tensor([skeleton_picture(pose, self.stage.height, self.config.size), self.reference], self._device)
        with torch.inference_mode():
            made = self.network(pair.reshape(1, 6, *pair.shape[2:])).sample[0].permute(1, 2, 0)
        return Image.fromarray(((made + 1) * 127.5).round().clamp(0, 255).byte().cpu().numpy())

    def save(self, folder: Path | str) -> None:
        self.to_saved().write(folder)

    def to_saved(self) -> SavedModel:
        description = _Description(config=self.config, stage=self.stage, videos=self.videos).model_dump()
        arrays = nest("generator", export_weights(self.network)) | {"reference": self.reference}
        return SavedModel(self.kind, description, arrays)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        known = _Description.check({name: saved.description.get(name) for name in _Description.model_fields}, cls.kind)
        import_weights(network := build_generator(known.config), unnest("generator", saved.arrays))
        return cls(network.to(best_device()), known.config, saved.arrays["reference"], known.stage, known.videos)

    @property
    def _device(self) -> torch.device:
        return device_of(self.network)


def _floor(poses: Floats) -> float:
    return float(np.median(poses[..., 1].max(axis=1)))
