"""Named joint layouts, and conversion between them."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from kinetune.errors import UserError

Floats = NDArray[np.floating]


@dataclass(frozen=True, eq=False)
class Layout:
    """Joints in file order, each with its parent. The root is its own parent."""

    name: str
    parent_of: dict[str, str]

    @cached_property
    def joints(self) -> tuple[str, ...]:
        return tuple(self.parent_of)

    @cached_property
    def parents(self) -> NDArray[np.intp]:
        return np.array([self.index(parent) for parent in self.parent_of.values()])

    @cached_property
    def root(self) -> int:
        return next(joint for joint, parent in enumerate(self.parents) if joint == parent)

    @cached_property
    def chains(self) -> NDArray[np.float32]:
        """(joint, bone): 1 where the bone lies between the root and the joint. A bone is named by its far joint."""
        chains = np.zeros((len(self.joints),) * 2, np.float32)
        for joint in range(len(self.joints)):
            bone = joint
            while bone != self.root:
                chains[joint, bone] = 1
                bone = self.parents[bone]
        return chains

    @cached_property
    def opposites(self) -> NDArray[np.intp]:
        """Each joint's twin on the other side of the body; a joint on the midline is its own."""
        other = {"left": "right", "right": "left"}
        return np.array([self.index("_".join(other.get(w, w) for w in joint.split("_"))) for joint in self.joints])

    def index(self, joint: str) -> int:
        return self.joints.index(joint)


def _limb(side: str, attached_to: str, *joints: str) -> dict[str, str]:
    names = [f"{side}_{joint}" for joint in joints]
    return dict(zip(names, [attached_to, *names], strict=False))


BODY15 = Layout(
    "body15",
    {"head": "neck", "neck": "mid_hip"}
    | _limb("right", "neck", "shoulder", "elbow", "wrist")
    | _limb("left", "neck", "shoulder", "elbow", "wrist")
    | {"mid_hip": "mid_hip"}
    | _limb("right", "mid_hip", "hip", "knee", "ankle")
    | _limb("left", "mid_hip", "hip", "knee", "ankle"),
)
KINECT20 = Layout(
    "kinect20",
    {"hip_center": "hip_center", "spine": "hip_center", "shoulder_center": "spine", "head": "shoulder_center"}
    | _limb("left", "shoulder_center", "shoulder", "elbow", "wrist", "hand")
    | _limb("right", "shoulder_center", "shoulder", "elbow", "wrist", "hand")
    | _limb("left", "hip_center", "hip", "knee", "ankle", "foot")
    | _limb("right", "hip_center", "hip", "knee", "ankle", "foot"),
)
LAYOUTS = {layout.name: layout for layout in (BODY15, KINECT20)}

# A joint that a layout lacks is the mean of these.
_STAND_INS = {"neck": ("left_shoulder", "right_shoulder"), "mid_hip": ("left_hip", "right_hip")}


def get_layout(name: str) -> Layout:
    if name not in LAYOUTS:
        raise UserError(f"unknown layout '{name}'; use one of {', '.join(LAYOUTS)}")
    return LAYOUTS[name]


def convert_joints(joints: Floats, source: Layout, target: Layout) -> Floats:
    """(frames, source joints, axes) -> (frames, target joints, axes)."""
    return joints if source is target else joints[:, _recipe(source, target)].mean(axis=2)


@cache
def _recipe(source: Layout, target: Layout) -> NDArray[np.intp]:
    """(target joint, 2): the two source joints whose midpoint it is."""
    pairs = {j: (j, j) if j in source.joints else _STAND_INS.get(j, (j, j)) for j in target.joints}
    lacking = [joint for joint, pair in pairs.items() if not set(pair) <= set(source.joints)]
    if lacking:
        raise UserError(f"layout {source.name} lacks joints that {target.name} needs: {', '.join(lacking)}")
    return np.array([[source.index(joint) for joint in pair] for pair in pairs.values()])
