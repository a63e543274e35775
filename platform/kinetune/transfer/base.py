"""What every transfer model is, and the one path from raw clips to a transferred clip."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from kinetune.errors import UserError
from kinetune.skeleton.clip import Clip, as_clips
from kinetune.skeleton.geometry import resample, root_relative
from kinetune.skeleton.layouts import BODY15, Floats
from kinetune.skeleton.motion import FRAMES, USUAL_FPS, Motion, bone_lengths, rescale, to_motion
from kinetune.transfer.person import Identity, Person
from kinetune.transfer.windows import cut, join

_ANKLES = [BODY15.index("left_ankle"), BODY15.index("right_ankle")]


class TransferModel(ABC):
    kind: str
    factors: tuple[str, ...]  # what can be taken from the target; "mc" is the motion's content
    fps: float = USUAL_FPS  # of the windows that it takes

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

    def person(self, clips: Clip | Sequence[Clip]) -> Person:
        """A target for `transfer`, encoded once for any number of sources."""
        motions = _targets(clips)
        metric = self._identity_of(motions) if all(motion.metric for motion in motions) else None
        standardised = self._identity_of([motion.standardised() for motion in motions])
        return Person(_name(clips), standardised, metric, self)

    def transfer(
        self, source: Clip, target: Clip | Sequence[Clip] | Person, factors: Collection[str] | None = None
    ) -> Clip:
        """The source's motion as the target performs it: 2-D body15 joints in the source's frame and length.

        `factors` are taken from the target, and the rest from the source; the default is all but the motion.
        """
        if not isinstance(source, Clip):
            raise UserError("the source must be one Clip; wrap a (frames, joints, axes) array as Clip(joints, layout)")
        taken, motion = self._taken(factors), _motion(source, "the source")
        # Sizes in pixels say how near the camera was, not how tall the person is. So both are true, or neither.
        if isinstance(target, Person):
            if target.encoder is not self or "mc" in taken:
                raise UserError("an encoded person holds no motion, and suits only the model that made it; pass clips")
            metric = target.metric if motion.metric else None
            name, theirs, motion = (
                target.name,
                metric or target.standardised,
                motion if metric else motion.standardised(),
            )
        else:
            name, others = _name(target), _targets(target)
            if not all(each.metric for each in (motion, *others)):
                motion, *others = (each.standardised() for each in (motion, *others))
            theirs = self._identity_of(others)
        # Encoding the source would take a quarter of the time, so where none of it is kept, its bones stand in.
        own = self._identity_of([motion], bones_only=taken >= theirs.keys())
        wanted = {factor: (theirs if factor in taken else own)[factor] for factor in theirs}
        if "mc" in taken:
            pose = resample(self._pose(others[0], theirs, wanted), source.frames)
        else:
            pose = self._pose(motion, own, wanted)
        joints = _standing_where(motion.joints, pose) / motion.scale
        return Clip(joints, BODY15.name, source.units, source.fps, name, source.action)

    def _taken(self, factors: Collection[str] | None) -> set[str]:
        taken = set(self.factors) - {"mc"} if factors is None else {factors} if isinstance(factors, str) else {*factors}
        if unknown := taken - set(self.factors):
            raise UserError(f"{self.kind} cannot swap {', '.join(sorted(unknown))}; it swaps {', '.join(self.factors)}")
        return taken

    def _paced(self, motion: Motion) -> Floats:
        """At the model's frame rate, and slowed down if too short for a window."""
        return resample(motion.joints, max(FRAMES, round(len(motion.joints) * self.fps / motion.fps)))

    def _identity_of(self, motions: list[Motion], bones_only: bool = False) -> Identity:
        windows = np.concatenate([cut(self._paced(motion)) for motion in motions])
        return {"hs": bone_lengths(windows).mean(axis=0, keepdims=True)} if bones_only else self.identity(windows)

    def _pose(self, motion: Motion, own: Identity, wanted: Identity) -> Floats:
        paced, frames = self._paced(motion), len(motion.joints)
        pose = join(self.perform(cut(paced), own, wanted), len(paced))
        if len(paced) != frames:
            # What the change of frame rate lost comes back, on the new body.
            detail = motion.joints - resample(paced, frames)
            pose = resample(pose, frames) + rescale(detail, bone_lengths(paced), bone_lengths(pose))
        return root_relative(pose, BODY15)


def _name(clips: Clip | Sequence[Clip]) -> str | None:
    names = {clip.person for clip in as_clips(clips)}
    return names.pop() if len(names) == 1 else None


def _targets(clips: Clip | Sequence[Clip]) -> list[Motion]:
    if not (motions := [_motion(clip, "a target clip") for clip in as_clips(clips)]):
        raise UserError("transfer needs at least one clip of the target")
    return motions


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
