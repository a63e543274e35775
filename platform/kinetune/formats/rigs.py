"""Finding a body's joints in an animation rig.

Rigs agree on little: "LeftShoulder" is the collarbone in one and the upper arm in the next. But all name hands, feet
and head, and the rest follows from the tree.
"""

import re
from dataclasses import dataclass

import numpy as np

from kinetune.errors import UserError
from kinetune.skeleton.layouts import KINECT20, Floats

# Bones that only split or twist a limb.
_HELPER = re.compile(r"twist|roll|dummy|[._]0*1$|(arm|leg)0*2", re.IGNORECASE)
_NOT_BODY = re.compile(r"(?<![a-z])(ik|pole|target|ctrl)(?![a-z])")


@dataclass(frozen=True)
class Rig:
    names: list[str]  # parents before their children
    parents: list[int]

    def find(self, side: str, *parts: str) -> int:
        """The joint nearest the root whose name has one of the parts, and the side."""
        for index, name in enumerate(self.names):
            words = re.sub(r"([a-z])([A-Z])|([LR])([A-Z][a-z])", r"\1\3 \2\4", name.rpartition(":")[2]).lower()
            marks = rf"{side}|(?<![a-z]){side[:1]}(?![a-z])|^{side[:1]}(?:{'|'.join(parts)})"
            if any(part in words for part in parts) and re.search(marks, words) and not _NOT_BODY.search(words):
                return index
        wanted = f"{side} {' or '.join(parts)}".strip()
        raise UserError(f"its rig has no joint named like '{wanted}'; export a humanoid rig with English joint names")

    def above(self, joint: int) -> list[int]:
        """The joint's ancestors, nearest first."""
        chain = []
        while (joint := self.parents[joint]) >= 0:
            chain.append(joint)
        return chain

    def limb(self, end: int) -> list[int]:
        """Shoulder, elbow and wrist, or hip, knee and ankle."""
        chain = self.above(end)
        bones = [joint for joint in chain if not _HELPER.search(self.names[joint])]
        if len(chain) < 3:
            raise UserError(f"its rig has no whole limb above '{self.names[end]}'; export a humanoid rig")
        return [*(bones if len(bones) > 2 else chain)[1::-1], end]

    def children(self, joint: int) -> list[int]:
        return [child for child, parent in enumerate(self.parents) if parent == joint]


def kinect_joints(rig: Rig, positions: Floats, tips: Floats) -> Floats:
    """(frames, 20, 3) from each rig joint's position and end site."""

    def beyond(joint: int, pattern: str) -> Floats:
        """The palm or the toes: the nearest child that stands apart from the joint, or else the end site."""
        while children := rig.children(joint):
            child = next((child for child in children if re.search(pattern, rig.names[child], re.I)), children[0])
            if not np.allclose(positions[0, child], positions[0, joint]):
                return positions[:, child]
            joint = child
        return tips[:, joint]

    found = {}
    for side in "left", "right":
        arm, leg = rig.limb(rig.find(side, "wrist", "hand")), rig.limb(rig.find(side, "ankle", "foot"))
        for part, joint in zip(("shoulder", "elbow", "wrist", "hip", "knee", "ankle"), arm + leg, strict=True):
            found[f"{side}_{part}"] = positions[:, joint]
        found[f"{side}_hand"] = beyond(arm[2], "mid|hand$|finger|index")
        found[f"{side}_foot"] = beyond(leg[2], "toe|ball|foot$")
    head = rig.find("", "head")
    # Some rigs hang from a marker on the floor, so the pelvis is where the legs meet the trunk, not the root.
    pelvis = next(joint for joint in rig.above(leg[0]) if joint in rig.above(head))
    neck = [joint for joint in rig.above(head) if "neck" in rig.names[joint].lower()]
    found["head"], found["hip_center"] = positions[:, head], positions[:, pelvis]
    found["shoulder_center"] = positions[:, neck[0] if neck else rig.parents[head]]
    found["spine"] = (found["hip_center"] + found["shoulder_center"]) / 2
    return np.stack([found[joint] for joint in KINECT20.joints], axis=1)
