"""Named joint layouts. Left and right are always the person's own."""

from dataclasses import dataclass
from functools import cached_property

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

    @cached_property
    def limbs(self) -> NDArray[np.intp]:
        """For each bone, one number that it shares with its twin."""
        return np.minimum(np.arange(len(self.joints)), self.opposites)

    def index(self, joint: str) -> int:
        return self.joints.index(joint)


def _limb(side: str, attached_to: str, *joints: str) -> dict[str, str]:
    names = [f"{side}_{joint}" for joint in joints]
    return dict(zip(names, [attached_to, *names], strict=False))


def _pairs(*joints: tuple[str, str], sides: tuple[str, str] = ("left", "right")) -> dict[str, str]:
    """(joint, parent) for both sides in turn. A parent that starts with `*` is on the joint's own side."""
    return {f"{side}_{joint}": parent.replace("*", f"{side}_") for joint, parent in joints for side in sides}


def _legs(attached_to: str) -> dict[str, str]:
    return _limb("right", attached_to, "hip", "knee", "ankle") | _limb("left", attached_to, "hip", "knee", "ankle")


def _toes(side: str) -> dict[str, str]:
    return {f"{side}_{joint}": f"{side}_ankle" for joint in ("big_toe", "small_toe", "heel")}


_RIGHT_FIRST = ("right", "left")
_FACE = (("eye", "nose"), ("ear", "*eye"))
_ARMS = (("elbow", "*shoulder"), ("wrist", "*elbow"))
_LEGS = (("knee", "*hip"), ("ankle", "*knee"))
_OPENPOSE_ARMS = _limb("right", "neck", "shoulder", "elbow", "wrist") | _limb(
    "left", "neck", "shoulder", "elbow", "wrist"
)
_FACE_AND_HANDS = {f"face_point_{point}": "nose" for point in range(68)} | {
    f"{side}_hand_point_{point}": f"{side}_wrist" for side in ("left", "right") for point in range(21)
}

BODY15 = Layout(
    "body15",
    {"head": "neck", "neck": "mid_hip"} | _OPENPOSE_ARMS | {"mid_hip": "mid_hip"} | _legs("mid_hip"),
)
KINECT20 = Layout(
    "kinect20",
    {"hip_center": "hip_center", "spine": "hip_center", "shoulder_center": "spine", "head": "shoulder_center"}
    | _limb("left", "shoulder_center", "shoulder", "elbow", "wrist", "hand")
    | _limb("right", "shoulder_center", "shoulder", "elbow", "wrist", "hand")
    | _limb("left", "hip_center", "hip", "knee", "ankle", "foot")
    | _limb("right", "hip_center", "hip", "knee", "ankle", "foot"),
)
KINECT25 = Layout(
    "kinect25",
    {"hip_center": "hip_center", "spine": "hip_center", "throat": "shoulder_center", "head": "throat"}
    | dict(list(KINECT20.parent_of.items())[4:])
    | {"shoulder_center": "spine"}
    | {f"{side}_{joint}": f"{side}_hand" for side in ("left", "right") for joint in ("hand_tip", "thumb")},
)
BODY25 = Layout(
    "body25",
    {"nose": "neck"}
    | dict(list(BODY15.parent_of.items())[1:])
    | _pairs(*_FACE, sides=_RIGHT_FIRST)
    | _toes("left")
    | _toes("right"),
)
COCO18 = Layout(
    "coco18",
    {"nose": "neck", "neck": "neck"} | _OPENPOSE_ARMS | _legs("neck") | _pairs(*_FACE, sides=_RIGHT_FIRST),
)
MPI15 = Layout(
    "mpi15",
    {"head_top": "neck", "neck": "chest"} | _OPENPOSE_ARMS | _legs("chest") | {"chest": "chest"},
)
# Layouts with no joint on the trunk hang from the head, which keeps their trees symmetric.
COCO17 = Layout("coco17", {"nose": "nose"} | _pairs(*_FACE, ("shoulder", "nose"), *_ARMS, ("hip", "*shoulder"), *_LEGS))
HALPE26 = Layout(
    "halpe26",
    {"nose": "throat"}
    | _pairs(*_FACE, ("shoulder", "throat"), *_ARMS, ("hip", "pelvis"), *_LEGS)
    | {"head_top": "nose", "throat": "pelvis", "pelvis": "pelvis"}
    | _pairs(("big_toe", "*ankle"), ("small_toe", "*ankle"), ("heel", "*ankle")),
)
HALPE136 = Layout("halpe136", HALPE26.parent_of | _FACE_AND_HANDS)
WHOLEBODY133 = Layout("wholebody133", COCO17.parent_of | _toes("left") | _toes("right") | _FACE_AND_HANDS)
H36M17 = Layout(
    "h36m17",
    {"pelvis": "pelvis"}
    | _legs("pelvis")
    | {"spine": "pelvis", "thorax": "spine", "nose": "thorax", "head_top": "nose"}
    | _limb("left", "thorax", "shoulder", "elbow", "wrist")
    | _limb("right", "thorax", "shoulder", "elbow", "wrist"),
)
MPII16 = Layout(
    "mpii16",
    dict(reversed(_limb("right", "pelvis", "hip", "knee", "ankle").items()))
    | _limb("left", "pelvis", "hip", "knee", "ankle")
    | {"pelvis": "pelvis", "thorax": "pelvis", "throat": "thorax", "head_top": "throat"}
    | dict(reversed(_limb("right", "thorax", "shoulder", "elbow", "wrist").items()))
    | _limb("left", "thorax", "shoulder", "elbow", "wrist"),
)
MEDIAPIPE33 = Layout(
    "mediapipe33",
    {"nose": "nose"}
    | _limb("left", "nose", "eye_inner", "eye", "eye_outer")
    | _limb("right", "nose", "eye_inner", "eye", "eye_outer")
    | _pairs(("ear", "*eye_outer"), ("mouth", "nose"), ("shoulder", "nose"), *_ARMS)
    | _pairs(("pinky", "*wrist"), ("index", "*wrist"), ("thumb", "*wrist"))
    | _pairs(("hip", "*shoulder"), *_LEGS, ("heel", "*ankle"), ("foot_index", "*ankle")),
)
# Penn Action's own notes call the first of each pair "left": it is on the picture's left in front views.
PENN13 = Layout(
    "penn13", {"head": "head"} | _pairs(("shoulder", "head"), *_ARMS, ("hip", "*shoulder"), *_LEGS, sides=_RIGHT_FIRST)
)
# Of two layouts with as many joints, the commoner comes first.
LAYOUTS = {
    layout.name: layout
    for layout in (
        BODY15, BODY25, COCO17, COCO18, H36M17, HALPE26, HALPE136, KINECT20, KINECT25, MEDIAPIPE33, MPI15, MPII16,
        PENN13, WHOLEBODY133,
    )
}  # fmt: skip


def get_layout(name: str) -> Layout:
    if name not in LAYOUTS:
        raise UserError(f"unknown layout '{name}'; use one of {', '.join(LAYOUTS)}")
    return LAYOUTS[name]
