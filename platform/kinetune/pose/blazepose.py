"""BlazePose's two networks: one finds people in a picture, and the other one person's 33 joints.

They run on LiteRT, since MediaPipe's own Python package reports its use to Google and cannot be told not to.
"""

import re
from io import BytesIO
from typing import NamedTuple, Self
from zipfile import ZipFile

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image
from scipy.special import expit

from kinetune.greetings import without_greeting
from kinetune.skeleton.layouts import MEDIAPIPE33, Floats

MIN_SCORE = 0.5
_JOINTS = len(MEDIAPIPE33.joints)
_LANDMARKS = 39  # the joints, the two points that frame the body, and four on the hands
_MARGIN = 1.25
_HEATMAP_REACH = 3
# The detector's guesses start from the cells of three grids, several from each cell.
_ANCHORS = np.concatenate(
    [
        np.repeat((np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells, guesses, axis=0)
        for cells, guesses in ((28, 2), (14, 2), (7, 6))
    ]
)


class Region(NamedTuple):
    """A square of the picture, which may be tilted."""

    centre: Floats
    up: Floats  # from the centre to the middle of the top edge

    @classmethod
    def around(cls, hips: Floats, above_head: Floats) -> Self:
        return cls(hips, (above_head - hips) * _MARGIN)

    @property
    def radius(self) -> float:
        return float(np.linalg.norm(self.up))

    @property
    def edges(self) -> Floats:
        """Its top edge from left to right, and its left edge from top to bottom."""
        return 2 * np.array([[-self.up[1], self.up[0]], -self.up])

    def to_picture(self, fractions: Floats) -> Floats:
        return self.centre + (fractions - 0.5) @ self.edges

    def crop(self, picture: Image.Image, side: int) -> Floats:
        """(side, side, 3), from 0 to 1."""
        mapping = np.column_stack([self.edges.T / side, self.to_picture(np.zeros(2))]).ravel().tolist()
        cropped = picture.transform((side, side), Image.Transform.AFFINE, mapping, Image.Resampling.BILINEAR)
        return np.asarray(cropped, np.float32) / 255


class Pose(NamedTuple):
    joints: Floats  # (33, 2)
    confidence: Floats  # that each joint lies within the picture, even if it is hidden
    region: Region  # where to look in the next frame


class BlazePose:
    def __init__(self, bundle: bytes) -> None:
        """`bundle` is a zip archive that holds both networks, as MediaPipe's `.task` files are."""
        with ZipFile(BytesIO(bundle)) as archive:
            self._detector, self._landmarker = (
                _Network(archive.read(_member(archive, kind))) for kind in ("pose_detect", "pose_landmark")
            )

    def find(self, picture: Image.Image, within: Region) -> list[Region]:
        """Where people may be, the likeliest first."""
        factor = max(1, int(2 * within.radius / self._detector.side))
        crop = Region(within.centre / factor, within.up / factor).crop(picture.reduce(factor), self._detector.side)
        outputs = self._detector(2 * crop - 1)
        scores = expit(outputs[len(_ANCHORS), 1][:, 0])
        likely = np.argsort(-scores)[: np.count_nonzero(scores > MIN_SCORE)]
        points = outputs[len(_ANCHORS), 12][likely, 4:8].reshape(-1, 2, 2) / self._detector.side
        return [Region.around(*each) for each in within.to_picture(points + _ANCHORS[likely, None])]

    def pose(self, picture: Image.Image, region: Region) -> Pose | None:
        outputs = self._landmarker(region.crop(picture, self._landmarker.side))
        if outputs[1,].item() < MIN_SCORE:
            return None
        marks = outputs[5 * _LANDMARKS,].reshape(_LANDMARKS, 5)  # x, y, depth, visibility, presence
        points = region.to_picture(_refined(marks[:, :2] / self._landmarker.side, outputs[64, 64, _LANDMARKS]))
        return Pose(points[:_JOINTS], expit(marks[:_JOINTS, 4]), Region.around(*points[_JOINTS : _JOINTS + 2]))


class _Network:
    def __init__(self, content: bytes) -> None:
        with without_greeting():
            self._interpreter = Interpreter(model_content=content, num_threads=1)
            self._interpreter.allocate_tensors()
        (self._input,), self._outputs = self._interpreter.get_input_details(), self._interpreter.get_output_details()
        self.side = int(self._input["shape"][1])

    def __call__(self, picture: Floats) -> dict[tuple[int, ...], Floats]:
        """The outputs by their shapes, as their names say nothing."""
        self._interpreter.set_tensor(self._input["index"], picture[None])
        self._interpreter.invoke()
        return {tuple(each["shape"][1:]): self._interpreter.get_tensor(each["index"])[0] for each in self._outputs}


def _member(archive: ZipFile, kind: str) -> str:
    for name in archive.namelist():
        if re.search(rf"{kind}\w*\.tflite$", name):
            return name
    raise ValueError(f"it has no {kind}*.tflite")


def _refined(points: Floats, heatmaps: Floats) -> Floats:
    """Each point moves to the centre of its heatmap's mass nearby, where the heatmap is sure of it."""
    side, refined = len(heatmaps), points.copy()
    for index, cell in enumerate(np.floor(points * side).astype(int)):
        if ((cell >= 0) & (cell < side)).all():
            xs, ys = (np.arange(max(at - _HEATMAP_REACH, 0), min(at + _HEATMAP_REACH + 1, side)) for at in cell)
            mass = expit(heatmaps[ys[:, None], xs, index])
            if mass.max() > MIN_SCORE:
                refined[index] = np.array([mass.sum(axis=0) @ xs, mass.sum(axis=1) @ ys]) / mass.sum() / side
    return refined
