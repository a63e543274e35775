"""Video in and out: `speed` and `pose` take under a minute each, and `learning` trains for some minutes a clip.

python benchmarks/video.py [speed] [pose] [learning]        needs KINETUNE_TEST_DATA, but for speed
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from PIL import Image

from common import data_folder, row
from kinetune import Clip, read_clips
from kinetune.datasets.demo import DemoSet
from kinetune.drawing.film import SIDE, save_film
from kinetune.skeleton.layouts import BODY15
from kinetune.skeleton.motion import height
from kinetune.video.reading import Video

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import filming

FPS = 30
NTU = "S001C001P001R001A001"
# Nothing was chosen on the held-out frames of the second. docs/video.md says what was on those of the first.
LEARNED = ("ta_chi.mp4", "cam01.mp4")
RESULTS = Path(__file__).parents[1] / "build" / "video"


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds of this process's CPU time, and of wall time."""
    cpu, wall = time.process_time(), time.perf_counter()
    work()
    return time.process_time() - cpu, time.perf_counter() - wall


def dance(seconds: int) -> Clip:
    clip = next(DemoSet().clips()).to_layout(BODY15.name).to_2d()
    joints = (clip.joints - clip.joints.mean(axis=(0, 1))) * SIDE / 2.5 + SIDE / 2
    there_and_back = np.concatenate([joints, joints[::-1]])
    return replace(clip.with_joints(np.resize(there_and_back, (seconds * FPS, 15, 2))), units="px", fps=FPS)


def speed(scratch: Path) -> None:
    from skimage.data import astronaut

    os.sched_setaffinity(0, {max(cores := os.sched_getaffinity(0))})
    seconds, photo = 10, astronaut()
    panning = [np.roll(photo, frame, axis=1) for frame in range(seconds * FPS)]
    source = Video(filming.write(scratch / "source.mp4", panning, sound=filming.tune(0, seconds)))
    clip, out = dance(seconds), scratch / "out.mp4"
    row("View", "Size", "Times real time, by CPU time", "By wall time")
    for view, sound in ("alone", None), ("alone", source), ("over", source), ("beside", source):
        cpu, wall = np.median([timed(lambda: save_film(clip, out, view, sound)) for _ in range(3)], axis=0)  # noqa: B023
        size = "x".join(map(str, Video(out).size))
        row(view + (", with sound" if sound else ""), size, f"{seconds / cpu:.1f}", f"{seconds / wall:.1f}")
    os.sched_setaffinity(0, cores)
    row("Seconds of video", "Peak memory, MB")
    for length in 10, 120:
        row(length, peak_memory(length, out))


def peak_memory(seconds: int, out: Path) -> int:
    """Of a process that writes a video. It is sampled, as the system's own peak would start from the parent's."""
    peak, process = 0, subprocess.Popen([sys.executable, __file__, "--write", str(seconds), out])
    while process.poll() is None:
        peak = max(peak, psutil.Process(process.pid).memory_info().rss)
        time.sleep(0.02)
    return round(peak / 2**20)


def pose(scratch: Path) -> None:
    os.environ["KINETUNE_HOME"] = str(scratch)  # with no keypoints cached
    row("Video", "Size", "Frames", "With the whole body", "CPU ms a frame", "Wall ms a frame")
    for path in sorted(data_folder("samples/video").iterdir()):
        times = timed(lambda: read_clips(path))  # noqa: B023
        (clip,) = read_clips(path)
        whole = (~np.isnan(clip.to_layout(BODY15.name).joints).any(axis=(1, 2))).sum()
        row(
            path.name,
            f"{clip.width}x{clip.height}",
            clip.frames,
            whole,
            *(f"{1000 * t / clip.frames:.0f}" for t in times),
        )
    found = read_clips(data_folder(f"samples/video/{NTU}_rgb.avi"))[0].to_layout(BODY15.name).joints
    recorded = Clip(filming.recorded_joints(data_folder(f"samples/ntu/{NTU}.skeleton")), "kinect25")
    truth = recorded.to_layout(BODY15.name).joints[:, BODY15.opposites]  # Kinect's picture is a mirror image
    errors, body = np.linalg.norm(found - truth, axis=2), height(truth)
    print(
        f"Against Kinect, on a body of {body:.0f} px: mean {errors.mean():.1f} px, median {np.median(errors):.1f} px,"
    )
    print(f"{(errors < body / 10).mean():.1%} within a tenth of the body's height. By joint:")
    print(", ".join(f"{name} {error:.0f}" for name, error in zip(BODY15.joints, errors.mean(axis=0), strict=True)))


def learning(scratch: Path) -> None:
    """Trains with the command's defaults, unless build/video holds that renderer already."""
    from kinetune import load_model
    from kinetune.datasets.sources import discover
    from kinetune.rendering.footage import Footage
    from kinetune.rendering.quality import contact_sheet, guesses, measure

    os.environ["KINETUNE_HOME"], kinetune = str(RESULTS / "home"), [sys.executable, "-m", "kinetune"]
    for name in LEARNED:
        video, folder = data_folder(f"samples/video/{name}"), RESULTS / (alias := Path(name).stem)
        if not folder.exists():
            subprocess.run([*kinetune, "train-renderer", video, "--alias", alias, "--cpus", "1"], check=True)
            subprocess.run([*kinetune, "export", "kinetune-renderer", folder, "--alias", alias], check=True)
        renderer = load_model(folder)
        footage = Footage.of(discover(video).entries, renderer.config)
        contact_sheet(renderer, footage).save(folder.with_suffix(".png"))
        print(f"{name}: {footage.held_out.sum()} of {len(footage.poses)} frames held out")
        errors: dict[str, list[float]] = {}
        for frame, pictures in guesses(renderer, footage):
            for method, picture in (pictures | {"real frame": footage.pictures[frame]}).items():
                errors.setdefault(method, []).append(pose_error(picture, footage.poses[frame]) / renderer.stage.height)
        scores = measure(renderer, footage)
        row("Picture", "PSNR", "SSIM", "Person found", "Joints off the asked pose, in body heights")
        for method, own in errors.items():
            quality = (
                [f"{scores[method]['psnr']:.1f}", f"{scores[method]['ssim']:.3f}"] if method in scores else ["", ""]
            )
            row(method, *quality, f"{np.isfinite(own).mean():.0%}", f"{np.nanmean(own):.1%}")


def pose_error(picture: np.ndarray, asked: np.ndarray) -> float:
    """How far from the asked pose the estimator finds the person in this picture alone; NaN if it finds nobody."""
    from kinetune.formats.video import estimator
    from kinetune.pose.watching import watch

    (poses,) = watch(estimator(), [Image.fromarray(picture).resize((SIDE, SIDE), Image.Resampling.BICUBIC)])
    if not poses:
        return np.nan
    found = Clip(poses[0].joints[None], "mediapipe33").to_layout(BODY15.name).joints[0] * len(picture) / SIDE
    # A blurred face does not tell front from back, and so left from right.
    return min(np.linalg.norm(each - asked, axis=1).mean() for each in (found, found[BODY15.opposites]))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        save_film(dance(int(sys.argv[2])), Path(sys.argv[3]))
        sys.exit()
    for part in sys.argv[1:] or ["speed", "pose"]:
        with TemporaryDirectory() as scratch:
            {"speed": speed, "pose": pose, "learning": learning}[part](Path(scratch))
