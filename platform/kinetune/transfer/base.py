"""What every transfer model is, and the one path from raw clips to a transferred clip."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from kinetune.errors import UserError
from kinetune.skeleton.clip import Clip, as_clips
from kinetune.skeleton.geometry import resample, root_relative
from kinetune.skeleton.layouts import BODY15, Floats
from kinetune.skeleton.motion import Motion, to_motion
from kinetune.transfer.windows import cut, join

# Per factor, "im" (individual motion) or "hs" (human structure): one row for each window, or one row for all.
Identity = dict[str, Floats]
_ANKLES = [BODY15.index("left_ankle"), BODY15.index("right_ankle")]


class TransferModel(ABC):
    kind: ClassVar[str]
    factors: ClassVar[tuple[str, ...]]  # what can be taken from the target; "mc" is the motion's content

    @abstractmethod
    def encode(self, windows: Floats) -> Identity:
        """Who performs each of the (windows, 64, 15, 2)."""

    @abstractmethod
    def perform(self, windows: Floats, own: Identity, wanted: Identity) -> Floats:
        """Windows by the person `own`, as the person `wanted` would perform them. The root's path is ignored."""

    @abstractmethod
    def save(self, folder: Path | str) -> None: ...

    def identity(self, windows: Floats) -> Identity:
        """One person, from all the windows that show them."""
        return {factor: code.mean(axis=0, keepdims=True) for factor, code in self.encode(windows).items()}

    def transfer(self, source: Clip, target: Clip | Sequence[Clip], factors: Collection[str] | None = None) -> Clip:
        """The source's motion as the target performs it: 2-D body15 joints in the source's frame and length.

        `factors` are taken from the target, and the rest from the source; the default is all but the motion.
        """
        targets, factors = as_clips(target), [factors] if isinstance(factors, str) else factors
        if not isinstance(source, Clip):
            raise UserError("the source must be one Clip; wrap a (frames, joints, axes) array as Clip(joints, layout)")
        taken = set(self.factors) - {"mc"} if factors is None else set(factors)
        if not targets:
            raise UserError("transfer needs at least one clip of the target")
        if unknown := taken - set(self.factors):
            raise UserError(f"{self.kind} cannot swap {', '.join(sorted(unknown))}; it swaps {', '.join(self.factors)}")
        motions = [_motion(source, "the source"), *(_motion(clip, "a target clip") for clip in targets)]
        if not all(motion.metric for motion in motions):
            # Sizes in pixels say how near the camera was, not how tall the person is.
            motions = [motion.standardised() for motion in motions]
        original, *others = (motion.joints for motion in motions)
        windows = cut(original)
        own, theirs = self.identity(windows), self.identity(np.concatenate([cut(joints) for joints in others]))
        wanted = {factor: (theirs if factor in taken else own)[factor] for factor in own}
        if "mc" in taken:
            windows, own = cut(resample(others[0], source.frames)), theirs
        pose = root_relative(join(self.perform(windows, own, wanted), source.frames), BODY15)
        joints = _standing_where(original, pose) / motions[0].scale
        return Clip(joints, BODY15.name, source.units, source.fps, targets[0].person, source.action)


def _motion(clip: Clip, role: str) -> Motion:
    try:
        return to_motion(clip)
    except UserError as error:
        raise UserError(f"{clip.source or role}: {error}") from None


def _standing_where(original: Floats, pose: Floats) -> Floats:
    """The pose on the original's root path, raised or lowered so that the feet meet the same floor."""
    joints = pose + original[:, [BODY15.root]]
    joints[..., 1] += np.median(original[:, _ANKLES, 1].max(axis=1) - joints[:, _ANKLES, 1].max(axis=1))
    return joints
