"""One generated motion, written the way each tool writes it. Joint orders are from the tools' documentation.

The performer faces the camera with the left hand raised. The stage's x runs to the viewer's right, y up, and z towards
the viewer, in metres.
"""

import json

import numpy as np

FRAMES = 24
_LEFT = {
    "eye_inner": (0.02, 1.66, 0.09), "eye": (0.03, 1.66, 0.08), "eye_outer": (0.04, 1.66, 0.07), "ear": (0.08, 1.64, 0),
    "mouth": (0.02, 1.58, 0.09), "shoulder": (0.2, 1.45, 0), "elbow": (0.3, 1.2, -0.02), "wrist": (0.35, 0.95, 0.05),
    "hand": (0.36, 0.88, 0.05), "hand_tip": (0.37, 0.8, 0.05), "pinky": (0.38, 0.88, 0.05), "index": (0.34, 0.88, 0.05),
    "thumb": (0.32, 0.9, 0.07), "hip": (0.1, 0.95, 0), "knee": (0.12, 0.52, 0.06), "ankle": (0.13, 0.1, 0),
    "heel": (0.13, 0.04, -0.05), "foot": (0.14, 0.03, 0.15), "foot_index": (0.14, 0.03, 0.15),
    "big_toe": (0.14, 0.03, 0.15), "small_toe": (0.18, 0.03, 0.13),
}  # fmt: skip
_POSE = {"nose": (0, 1.62, 0.1), "head": (0, 1.62, 0.1), "top": (0, 1.78, 0), "neck": (0, 1.45, 0)}
_POSE |= {"throat": (0, 1.52, 0), "spine": (0, 1.2, 0), "pelvis": (0, 0.95, 0), "face": (0, 1.6, 0.1)}
_POSE |= {f"L{part}": at for part, at in _LEFT.items()} | {f"R{part}": (-x, y, z) for part, (x, y, z) in _LEFT.items()}
_POSE |= {"Lelbow": (0.4, 1.6, 0), "Lwrist": (0.45, 1.85, 0.05), "Lhand": (0.45, 1.92, 0.05)}


def _both(parts, sides="LR"):
    return " ".join(side + part for part in parts.split() for side in sides)


_OPENPOSE_TOP = "nose neck Rshoulder Relbow Rwrist Lshoulder Lelbow Lwrist"
_LEGS = "Rhip Rknee Rankle Lhip Lknee Lankle"
_COCO = "nose " + _both("eye ear shoulder elbow wrist hip knee ankle")
_FEET = "Lbig_toe Lsmall_toe Lheel Rbig_toe Rsmall_toe Rheel"
_KINECT_LIMBS = (
    "Lshoulder Lelbow Lwrist Lhand Rshoulder Relbow Rwrist Rhand Lhip Lknee Lankle Lfoot Rhip Rknee Rankle Rfoot"
)
_HALPE = f"{_COCO} top throat pelvis {_both('big_toe small_toe heel')}"
_DETAIL = "face " * 68 + "Lhand " * 21 + "Rhand " * 21
ORDERS = {
    "body15": f"{_OPENPOSE_TOP} pelvis {_LEGS}",
    "body25": f"{_OPENPOSE_TOP} pelvis {_LEGS} Reye Leye Rear Lear {_FEET}",
    "coco18": f"{_OPENPOSE_TOP} {_LEGS} Reye Leye Rear Lear",
    "mpi15": f"{_OPENPOSE_TOP} {_LEGS} spine",
    "coco17": _COCO,
    "halpe26": _HALPE,
    "halpe136": f"{_HALPE} {_DETAIL}",
    "wholebody133": f"{_COCO} {_FEET} {_DETAIL}",
    "h36m17": f"pelvis {_LEGS} spine neck nose top Lshoulder Lelbow Lwrist Rshoulder Relbow Rwrist",
    "mpii16": "Rankle Rknee Rhip Lhip Lknee Lankle pelvis neck throat head "
    "Rwrist Relbow Rshoulder Lshoulder Lelbow Lwrist",
    "mediapipe33": "nose Leye_inner Leye Leye_outer Reye_inner Reye Reye_outer "
    + _both("ear mouth shoulder elbow wrist pinky index thumb hip knee ankle heel foot_index"),
    "kinect20": f"pelvis spine neck head {_KINECT_LIMBS}",
    "kinect25": f"pelvis spine throat head {_KINECT_LIMBS} neck Lhand_tip Lthumb Rhand_tip Rthumb",
    "penn13": "head " + _both("shoulder elbow wrist hip knee ankle", "RL"),
}
UTD_ORDER = f"head neck spine pelvis {_KINECT_LIMBS}"
MSR_ORDER = f"{_both('shoulder')} neck spine {_both('hip')} pelvis {_both('elbow wrist hand knee ankle foot')} head"


def staged(order, frames=FRAMES):
    """(frames, joints, 3): the pose, drifting sideways at a steady speed."""
    pose = np.array([_POSE[joint] for joint in ORDERS.get(order, order).split()], float)
    return pose + np.arange(frames)[:, None, None] * np.array([0.005, 0, 0])


def pixels(order, frames=FRAMES):
    """In a picture of 1280 x 720."""
    return staged(order, frames)[..., :2] * (300, -300) + (600, 680)


def kinect(order, frames=FRAMES):
    return staged(order, frames) * (-1, 1, -1) + (0, -1, 3)


def scored(points, score=0.9):
    return np.concatenate([points, np.full((*points.shape[:-1], 1), score)], axis=-1)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def openpose_frame(*people, key="pose_keypoints_2d"):
    return {"version": 1.3, "people": [{key: person.ravel().tolist(), "face_keypoints_2d": []} for person in people]}


def save_openpose(folder, frames, name="video_{:012}_keypoints.json", **keywords):
    """`frames` holds, for each frame, its people's (joints, 3); None leaves the frame's file out."""
    for number, people in enumerate(frames):
        if people is not None:
            save(folder / name.format(number), openpose_frame(*people, **keywords))
    return folder


def coco_results(points, picture="{}.jpg".format):
    return [
        {"image_id": picture(number), "category_id": 1, "keypoints": pose.ravel().tolist(), "score": 2.5, "idx": [0.0]}
        for number, pose in enumerate(scored(points))
    ]


def mmpose_frames(points):
    return [
        {"frame_id": number, "instances": [{"keypoints": pose.tolist(), "keypoint_scores": [0.9] * len(pose)}]}
        for number, pose in enumerate(points)
    ]


def table(header, rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in [header, *rows])


def long_name(joint):
    return {"L": "left_", "R": "right_"}[joint[0]] + joint[1:] if joint[0] in "LR" else joint


def wide_table(points, order="coco17", column="{joint}_{axis}", first=("frame", range(10**6))):
    names = [long_name(joint) for joint in ORDERS.get(order, order).split()]
    axes = "xyz"[: points.shape[2]]
    header = [column.format(joint=name, number=n, axis=axis) for n, name in enumerate(names) for axis in axes]
    rows = [[label, *pose.ravel().round(5)] for label, pose in zip(first[1], points, strict=False)]
    return table([first[0], *header], rows)


def ntu_text(frames):
    """`frames` holds, for each frame, its bodies by id."""
    lines = [len(frames)]
    for bodies in frames:
        lines.append(len(bodies))
        for body, pose in bodies.items():
            lines += [f"{72057594037931100 + body} 0 1 1 1 1 0 0.03 0.06 2", 25]
            lines += [f"{x:.7g} {y:.7g} {z:.7g} 277.4 191.8 1036.2 519.1 -0.2 0.05 0.96 -0.12 2" for x, y, z in pose]
    return "".join(f"{line}\r\n" for line in lines)


def msr_text(points):
    return "".join(f"{x:f} {y:f} {z:f} 0.000000\n" for x, y, z in points.reshape(-1, 3))


def bvh_text(arm=("LeftArm", "LeftForeArm", "LeftHand"), leg=("LeftUpLeg", "LeftLeg", "LeftFoot"), up="y", turns=None):
    """A rig in the pose. `turns` gives (frames, joints, 3) angles in degrees; they are zero by default."""
    count = 0

    def node(kind, name, joint, parent, *children):
        nonlocal count
        count += 1
        x, y, z = np.subtract(_POSE[joint], _POSE[parent])
        channels = "6 Xposition Yposition Zposition" if kind == "ROOT" else "3"
        inside = "".join(children) or "End Site\n{\nOFFSET 0 0.05 0.05\n}\n"
        offset = f"{x} {y} {z}" if up == "y" else f"{x} {-z} {y}"
        return f"{kind} {name}\n{{\nOFFSET {offset}\nCHANNELS {channels} Zrotation Xrotation Yrotation\n{inside}}}\n"

    def limbs(names, parts, parent):
        text = ""
        for side in "LR":
            swap = [("Left", "Right"), ("L_", "R_"), (" L ", " R "), (".L", ".R"), ("^l", "r")] if side == "R" else []
            chain, joints = "", [parent, *(side + part for part in parts)]
            for index in (2, 1, 0):
                name = "^" + names[index]
                for left, right in swap:
                    name = name.replace(left, right) if left != "^l" or ".R" not in name else name
                chain = node("JOINT", name.lstrip("^"), joints[index + 1], joints[index], chain)
            text += chain
        return text

    neck = node("JOINT", "Neck", "neck", "spine", node("JOINT", "Head", "head", "neck"))
    spine = node("JOINT", "Spine", "spine", "pelvis", neck, limbs(arm, ("shoulder", "elbow", "wrist"), "spine"))
    rig = node("ROOT", "Hips", "pelvis", "pelvis", spine, limbs(leg, ("hip", "knee", "ankle"), "pelvis"))
    path = staged("pelvis")[:, 0]
    path = path if up == "y" else path[:, [0, 2, 1]]
    motion = np.hstack([path, np.zeros((FRAMES, 3 * count)) if turns is None else turns.reshape(FRAMES, -1)])
    rows = "".join(" ".join(map(str, row)) + "\n" for row in motion)
    return f"HIERARCHY\n{rig}MOTION\nFrames: {FRAMES}\nFrame Time: 0.0333333\n{rows}"


def assert_body(clip, expected, tolerance=1e-3):
    """The clip's 15 body joints are where they should be, which holds only if left is left and up is up."""
    np.testing.assert_allclose(clip.to_layout("body15").joints, expected, atol=tolerance)
