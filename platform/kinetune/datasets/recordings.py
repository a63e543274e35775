"""Which files are recordings, and which are the frames of one."""

import glob
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from kinetune.datasets.entries import Recording
from kinetune.datasets.listing import list_folder, natural_order, tidy
from kinetune.errors import UserError
from kinetune.formats import msr_action3d
from kinetune.formats.detections import split_number, video_title
from kinetune.formats.file import File
from kinetune.formats.files import READERS
from kinetune.formats.json_file import holds_one_frame
from kinetune.video import is_video

_OPENPOSE_FRAME = re.compile(r"\d{12}_keypoints\.json$")
_FILES_TRIED = 5


def find_recordings(files: Mapping[str, File]) -> dict[str, Recording]:
    return find_commoner_kind(files)[0]


def find_commoner_kind(files: Mapping[str, File]) -> tuple[dict[str, Recording], list[str]]:
    """Keypoints or videos, and the names of the others. A video often lies beside its own keypoints."""
    keypoints = _find_any({name: file for name, file in files.items() if not is_video(name)})
    videos = _find_any({name: file for name, file in files.items() if is_video(name)})
    return (videos, list(keypoints)) if len(videos) > len(keypoints) else (keypoints, list(videos))


def _find_any(files: Mapping[str, File]) -> dict[str, Recording]:
    """By name, in natural order. Frame files `walk/cam_0001.json`, ... go by `walk/cam`, or `walk/frames`."""
    recordings: dict[str, Recording] = {}
    numbered: dict[tuple[str, str], list[tuple[int, str]]] = {}
    for name, file in files.items():
        if (suffix := file.suffix) == ".json":
            folder, _, file_name = name.rpartition("/")
            pattern, number = split_number(file_name)
            if number is not None:
                numbered.setdefault((folder, pattern), []).append((number, name))
                continue
        # Other text files are notes and lists.
        if suffix in READERS and (suffix != ".txt" or msr_action3d.is_named_like(name)):
            recordings[name] = file
    for (folder, pattern), members in numbered.items():
        members.sort()
        if not _are_frames([name for _, name in members[:_FILES_TRIED]], files):
            recordings |= {name: files[name] for _, name in members}
            continue
        name = f"{folder}/{video_title(pattern) or 'frames'}".lstrip("/")
        frames = {number: files[name] for number, name in members}
        if len(frames) < len(members):
            raise UserError(f"{name}: two files have the same frame number; keep each recording in its own folder")
        recordings[f"{folder}/{pattern}".lstrip("/") if name in recordings else name] = frames
    return {name: recordings[name] for name in sorted(recordings, key=natural_order)}


def recordings_on_disk(root: Path, name: str) -> dict[str, Recording]:
    """What a manifest's path names. One that names nothing comes back as it is, for reading to report."""
    # A manifest and a disk may spell one accent differently.
    spellings = [root / name, *(root / unicodedata.normalize(form, name) for form in ("NFC", "NFD"))]
    path = next((path for path in spellings if path.exists()), spellings[0])
    if path.is_dir():
        inside = find_recordings(list_folder(path.resolve()))
        return {f"{tidy(name)}/{own}": recording for own, recording in inside.items()} or {tidy(name): File(str(path))}
    # One of several recordings whose frame files share a folder goes by the start of their names.
    for each in () if path.exists() else spellings:
        frames = {tidy(file.name): File(str(file)) for file in each.parent.glob(f"{glob.escape(each.name)}*.json")}
        if recording := find_recordings(frames).get(tidy(each.name)):
            return {tidy(name): recording}
    return {tidy(name): File(str(path))}


def recordings_in_archive(files: Mapping[str, File], name: str) -> dict[str, Recording]:
    """Only the archive's own members: a manifest from elsewhere must not reach files on this machine."""
    if (name := tidy(name)) in files:
        return {name: files[name]}
    found = find_recordings({member: file for member, file in files.items() if member.startswith(name)})
    return {n: each for n, each in found.items() if f"{n}/".startswith(f"{name}/")} or {name: File("", name)}


def _are_frames(names: list[str], files: Mapping[str, File]) -> bool:
    """`frame_2.json` and `take_2.json` look alike, so one of them has to be opened."""
    if _OPENPOSE_FRAME.search(names[0]):
        return True
    return next((verdict for name in names if (verdict := holds_one_frame(files[name])) is not None), False)
