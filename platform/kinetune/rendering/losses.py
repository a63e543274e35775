"""VQGAN's losses (Esser et al., 2021), on pictures from -1 to 1."""

from collections.abc import Iterator

import torch
from safetensors.torch import load
from torch import Tensor
from torch.nn import functional

_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_STAGES = 3  # the fourth would see a small picture as three cells


class PerceptualLoss:
    """The distance of unit-length features, as in LPIPS, but of an ImageNet ResNet-18 and with no learned weights."""

    def __init__(self, weights: bytes, device: torch.device) -> None:
        self._weights = {name: tensor.to(device) for name, tensor in load(weights).items()}
        self._mean, self._deviation = torch.tensor([_IMAGENET_MEAN, _IMAGENET_DEVIATION], device=device)[
            ..., None, None
        ]

    def __call__(self, made: Tensor, real: Tensor) -> Tensor:
        pairs = zip(self._features(made), self._features(real), strict=True)
        return torch.stack([(one - other).square().sum(dim=1).mean() for one, other in pairs]).sum()

    def stages(self, pictures: Tensor, count: int = _STAGES) -> Iterator[Tensor]:
        """The stem's output, then each stage's."""
        features = self._layer(((pictures + 1) / 2 - self._mean) / self._deviation, "conv1", "bn1", 2).relu()
        yield features
        features = functional.max_pool2d(features, 3, 2, 1)
        for stage in range(1, count + 1):
            features = self._block(features, f"layer{stage}.0", 1 if stage == 1 else 2)
            yield (features := self._block(features, f"layer{stage}.1", 1))

    def _features(self, pictures: Tensor) -> Iterator[Tensor]:
        return (each * (each.square().sum(dim=1, keepdim=True) + 1e-6).rsqrt() for each in self.stages(pictures))

    def _block(self, features: Tensor, name: str, stride: int) -> Tensor:
        inner = self._layer(features, f"{name}.conv1", f"{name}.bn1", stride).relu()
        if stride > 1:
            features = self._layer(features, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return (features + self._layer(inner, f"{name}.conv2", f"{name}.bn2", 1)).relu()

    def _layer(self, features: Tensor, convolution: str, norm: str, stride: int) -> Tensor:
        kernel = self._weights[f"{convolution}.weight"]
        mean, variance, scale, shift = (
            self._weights[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
        )
        convolved = functional.conv2d(features, kernel, None, stride, kernel.shape[-1] // 2)
        return functional.batch_norm(convolved, mean, variance, scale, shift)


def pixel_loss(made: Tensor, real: Tensor, skeletons: Tensor, focus: float) -> Tensor:
    """L1. Forearms are a few pixels among thousands, and a small network would spend itself on the background."""
    reach = made.shape[-1] // 48
    near = functional.max_pool2d((skeletons.amax(dim=1, keepdim=True) > -1).float(), 2 * reach + 1, 1, reach)
    return ((made - real).abs() * (1 + focus * near)).mean()


def hinge_loss(real: Tensor, made: Tensor) -> Tensor:
    """The discriminator's, from its verdicts."""
    return ((1 - real).relu().mean() + (1 + made).relu().mean()) / 2


def adaptive_weight(reconstruction: Tensor, adversarial: Tensor, last_layer: Tensor) -> Tensor:
    """What makes the adversarial term pull on the last layer as hard as the reconstruction does."""
    own, other = (torch.autograd.grad(loss, last_layer, retain_graph=True)[0] for loss in (reconstruction, adversarial))
    return (own.norm() / (other.norm() + 1e-4)).clamp(max=1e4)
