"""Convolution over time with reflected edges, by whichever of three equal means is quickest for the shapes at hand."""

from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

_FEW_CLIPS = 4
_WIDE = 48  # channels; below this the transforms cost more than they save
_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)  # and infinity. More would lose precision in float32


def convolve(features: Tensor, weight: Tensor, bias: Tensor | None, stride: int, margin: int) -> Tensor:
    """(batch, time, inputs) by (outputs, inputs, taps), with `margin` frames reflected at each end."""
    if features.is_cpu and not torch.is_autocast_enabled("cpu") and not torch.compiler.is_compiling():
        outputs, inputs, taps = weight.shape
        if len(features) < _FEW_CLIPS:  # a library's convolution would spend longer setting up than working
            padded = features.index_select(1, _reflected(features.shape[1], margin))
            return functional.linear(padded.unfold(1, taps, stride).flatten(2), weight.flatten(1), bias)
        if min(inputs * stride, outputs) >= _WIDE:
            result = _winograd(features, weight, stride, margin)
            return result if bias is None else result + bias
    # As a picture with channels last, since conv1d would copy the features into channels-first order.
    padded = functional.pad(features[:, None].permute(0, 3, 1, 2), (margin, margin, 0, 0), "reflect")
    return functional.conv2d(padded, weight[:, :, None], bias, (1, stride)).permute(0, 2, 3, 1)[:, 0]


@cache
@torch.inference_mode(False)
def _reflected(frames: int, margin: int) -> Tensor:
    return torch.from_numpy(np.pad(np.arange(frames), margin, "reflect"))


def _winograd(features: Tensor, weight: Tensor, stride: int, margin: int) -> Tensor:
    """In half the multiplications: frames and kernel are multiplied as polynomials' values at a few points."""
    (batch, frames, inputs), (outputs, _, taps) = features.shape, weight.shape
    of_frames, of_kernel, back = _transforms(frames, taps, stride, margin, weight.dtype)
    values = (of_frames @ features.transpose(0, 1).reshape(frames, -1)).view(len(of_kernel), -1, inputs)
    products = values @ (of_kernel @ weight.reshape(-1, taps).T).view(-1, outputs, inputs).mT
    if stride > 1:
        products = products.unflatten(0, (stride, -1)).sum(dim=0)
    return (back @ products.view(back.shape[1], -1)).view(-1, batch, outputs).transpose(0, 1)


@cache
@torch.inference_mode(False)
def _transforms(frames: int, taps: int, stride: int, margin: int, dtype: torch.dtype) -> list[Tensor]:
    """Toom-Cook's three matrices, for all tiles at once. A stride makes one short convolution of each phase."""
    results, short = (frames + 2 * margin - taps) // stride + 1, taps // stride
    tile = min(range(2, len(_POINTS) + 3 - short), key=lambda size: -(-results // size) * (size + short - 1))
    points, tiles = tile + short - 1, -(-results // tile)

    def powers(count: int) -> NDArray[np.float64]:
        return np.vstack([np.vander(_POINTS[: points - 1], count, increasing=True), np.eye(count)[-1]])

    padded = np.pad(np.arange(frames), (margin, margin + tile * stride), "reflect")
    read = padded[(np.arange(tiles)[:, None, None] * tile + np.arange(points)[:, None]) * stride + np.arange(stride)]
    matrices = (
        np.einsum("np,tnsf->sptf", np.linalg.inv(powers(points)), np.eye(frames)[read]).reshape(-1, frames),
        np.einsum("pk,sz->spkz", powers(short), np.eye(stride)).reshape(-1, taps),
        np.einsum("pm,tu->tmpu", powers(tile), np.eye(tiles)).reshape(tiles * tile, -1)[:results],
    )
    return [torch.tensor(matrix, dtype=dtype) for matrix in matrices]
