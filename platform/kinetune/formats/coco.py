"""COCO keypoint results, which is also what AlphaPose writes: a list of detections, each with its picture."""

from dataclasses import replace
from typing import Any

from kinetune.errors import UserError
from kinetune.formats.detections import NOBODY, by_video, follow_person, in_picture, video_title
from kinetune.formats.options import ReadOptions
from kinetune.formats.text import as_numbers
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import COCO17
from kinetune.skeleton.naming import layout_of_points


def matches(document: Any) -> bool:
    return bool(_detections(document))


def read(document: Any, options: ReadOptions) -> list[Clip]:
    detections = [detection for detection in _detections(document) if detection.get("keypoints")]
    if not detections:
        raise UserError(NOBODY)
    values = as_numbers([detection["keypoints"] for detection in detections], "keypoints")
    if values.ndim == 2 and values.shape[1] % 3 == 0:
        values = values.reshape(len(values), -1, 3)
    if values.ndim != 3 or values.shape[2] not in (2, 3):
        raise UserError("its keypoints are not x, y and a score for each joint; export it again")
    points, confidence = values[..., :2], values[..., 2] if values.shape[2] == 3 else None
    layout = COCO17 if points.shape[1] == len(COCO17.joints) else layout_of_points(points, None)
    # AlphaPose names its pictures, where COCO numbers them.
    kind = "alphapose" if isinstance(detections[0]["image_id"], str) else "coco"
    clips = []
    for video, (rows, numbers) in by_video(detection["image_id"] for detection in detections).items():
        scores = None if confidence is None else confidence[rows]
        clip = in_picture(follow_person(kind, layout, points[rows], scores, options, numbers), options)
        clips.append(replace(clip, take=video_title(video) or None))
    return clips


def _detections(document: Any) -> list[dict[str, Any]]:
    if isinstance(document, list):
        return document if document and _has(document[0], "image_id", "keypoints") else []
    if isinstance(annotations := document.get("annotations"), list):
        names = {image["id"]: image["file_name"] for image in document.get("images", ()) if "file_name" in image}
        return [d | {"image_id": names.get(d["image_id"], d["image_id"])} for d in _detections(annotations)]
    # AlphaPose's tracking output lists the detections under each picture's name.
    listed = [(name, found) for name, found in document.items() if isinstance(found, list) and found]
    if len(listed) and "." in listed[0][0] and _has(listed[0][1][0], "keypoints"):
        return [detection | {"image_id": name} for name, found in listed for detection in found]
    return []


def _has(item: Any, *keys: str) -> bool:
    return isinstance(item, dict) and all(key in item for key in keys)
