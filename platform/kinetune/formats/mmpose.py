"""MMPose's JSON, from its inferencer or its demo scripts, for a video or for one picture."""

from dataclasses import replace
from typing import Any

from kinetune.errors import UserError
from kinetune.formats.detections import NOBODY, follow_person, in_picture
from kinetune.formats.options import ReadOptions
from kinetune.formats.text import as_numbers
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.conversion import take_joints
from kinetune.skeleton.layouts import COCO17, H36M17, LAYOUTS
from kinetune.skeleton.naming import joint_named, layout_of_names, layout_of_points
from kinetune.skeleton.orientation import is_mirrored, reflect, turn_upright

_MAX_NAMED_JOINTS = 33  # beyond that, the number alone tells the layout


def matches(document: Any) -> bool:
    if isinstance(document, dict):
        return isinstance(document.get("instance_info"), list)
    return is_picture(document) or (bool(document) and isinstance(document[0], dict) and "instances" in document[0])


def is_picture(document: Any) -> bool:
    """One picture's instances, without a frame number."""
    instances = document.get("instance_info") if isinstance(document, dict) else document
    first = instances[0] if isinstance(instances, list) and instances else None
    return isinstance(first, dict) and "keypoint_scores" in first and "image_id" not in first


def join_pictures(pictures: list[Any], numbers: list[int]) -> dict[str, Any]:
    """The files of a folder of pictures, as one video's document."""
    instances = [picture["instance_info"] if isinstance(picture, dict) else picture for picture in pictures]
    frames = [{"frame_id": number, "instances": found} for number, found in zip(numbers, instances, strict=True)]
    return {
        "meta_info": pictures[0].get("meta_info") if isinstance(pictures[0], dict) else None,
        "instance_info": frames,
    }


def read(document: Any, options: ReadOptions) -> list[Clip]:
    if is_picture(document):
        document = join_pictures([document], [0])
    meta, frames = (
        (document.get("meta_info"), document["instance_info"]) if isinstance(document, dict) else ({}, document)
    )
    written = [int(frame.get("frame_id", index)) for index, frame in enumerate(frames)]
    found = [(number, each) for number, frame in zip(written, frames, strict=True) for each in frame["instances"]]
    if not found:
        raise UserError(NOBODY)
    points = as_numbers([instance["keypoints"] for _, instance in found], "keypoints")
    if points.ndim not in (3, 4) or points.shape[-1] not in (2, 3):
        raise UserError("its keypoints are not 2 or 3 numbers for each joint; export it again")
    points, scores = points.reshape(len(found), *points.shape[-2:]), None
    if "keypoint_scores" in found[0][1]:
        scores = as_numbers([each["keypoint_scores"] for _, each in found], "scores").reshape(points.shape[:2])

    count, axes = points.shape[1:]
    named = (meta or {}).get("keypoint_id2name")
    if named and count <= _MAX_NAMED_JOINTS:
        layout, names = layout_of_names(tuple(joint_named(named[str(index)]) or "" for index in range(count)))
        points = take_joints(points, names, layout)
        scores = None if scores is None else take_joints(scores, names, layout)
    else:
        given = options.layout if options.layout and len(LAYOUTS[options.layout].joints) == count else None
        # Its 2-D body models are COCO's and its 3-D ones Human3.6M's; the bones must agree.
        layout = layout_of_points(points, given, (COCO17 if axes == 2 else H36M17) if count == 17 else None)
    clip = follow_person("mmpose", layout, points, scores, options, [number for number, _ in found], written)
    if axes == 2:
        return [in_picture(clip, options)]
    # z is up. Some releases reverse x as well, which makes the axes left-handed, and the file does not say which.
    clip, everyone = replace(clip, joints=turn_upright(clip.joints, "z")), Clip(turn_upright(points, "z"), layout.name)
    return [reflect(clip) if is_mirrored(everyone, in_doubt=True) else clip]
