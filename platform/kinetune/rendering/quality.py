"""How near a renderer comes to the held-out frames, beside three guesses that need no training."""

from collections.abc import Iterator

import numpy as np
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from kinetune.rendering.footage import Footage, Pictures
from kinetune.rendering.network import skeleton_picture
from kinetune.rendering.renderer import Renderer
from kinetune.skeleton.layouts import Floats

Scores = dict[str, dict[str, float]]  # by method, then "psnr" and "ssim"
MARGIN = 0.1  # of the body's height, around the outermost joints
_SHOWN = 8


def guesses(renderer: Renderer, footage: Footage) -> Iterator[tuple[int, dict[str, Pictures]]]:
    """Each held-out frame's number, and each method's picture of it."""
    for scene in np.unique(footage.scenes).tolist():
        training, own = footage.training(scene), Renderer.of(renderer.network, renderer.config, footage, scene)
        mean = footage.pictures[training].mean(axis=0).round().astype(np.uint8)
        for frame in np.flatnonzero((footage.scenes == scene) & footage.held_out).tolist():
            apart = np.linalg.norm(footage.poses[training] - footage.poses[frame], axis=2).mean(axis=1)
            yield (
                frame,
                {
                    "renderer": np.asarray(own.draw(footage.poses[frame])),
                    "reference_frame": own.reference,
                    "mean_frame": mean,
                    "nearest_pose_frame": footage.pictures[training[apart.argmin()]],
                },
            )


def measure(renderer: Renderer, footage: Footage) -> Scores:
    """Means over the held-out frames, within the box around the person. The still background would flatter all."""
    found: dict[str, list[tuple[float, float]]] = {}
    for frame, pictures in guesses(renderer, footage):
        box = person_box(footage.poses[frame], footage.body_height(footage.scenes[frame]), renderer.config.size)
        for method, picture in pictures.items():
            found.setdefault(method, []).append(_similarity(picture, footage.pictures[frame], box))
    return {
        name: dict(zip(("psnr", "ssim"), np.mean(all_, axis=0).tolist(), strict=True)) for name, all_ in found.items()
    }


def person_box(pose: Floats, height: float, size: int) -> tuple[slice, slice]:
    """Rows and columns."""
    low = np.floor(pose.min(axis=0) - MARGIN * height).clip(0, size - 1).astype(int)
    high = np.ceil(pose.max(axis=0) + MARGIN * height).clip(low + 1, size).astype(int)
    return slice(low[1], high[1]), slice(low[0], high[0])


def contact_sheet(renderer: Renderer, footage: Footage) -> Image.Image:
    """Held-out frames side by side. The rows are the skeleton, the renderer's picture and the real frame."""
    frames, size, columns = np.flatnonzero(footage.held_out), renderer.config.size, []
    for frame in frames[np.linspace(0, len(frames) - 1, min(_SHOWN, len(frames))).astype(int)]:
        own, pose = Renderer.of(renderer.network, renderer.config, footage, footage.scenes[frame]), footage.poses[frame]
        rows = skeleton_picture(pose, own.stage.height, size), own.draw(pose), footage.pictures[frame]
        columns.append(np.vstack([np.asarray(row) for row in rows]))
    return Image.fromarray(np.hstack(columns))


def _similarity(made: Pictures, real: Pictures, box: tuple[slice, slice]) -> tuple[float, float]:
    _, local = structural_similarity(real, made, channel_axis=2, full=True)
    with np.errstate(divide="ignore"):  # identical pictures, from a video that stands still
        return min(peak_signal_noise_ratio(real[box], made[box]), 100), local[box].mean()
