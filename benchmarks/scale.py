"""Fitting at NTU RGB+D's size, on generated clips: 25 joints, 85 frames, 60 actions, a sixth of them for two people."""

import resource
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from common import row, seconds
from kinetune import ActionRecognizer, Clip
from kinetune.datasets.demo import DemoSet
from kinetune.skeleton.geometry import resample, turn
from kinetune.skeleton.layouts import KINECT20, KINECT25

ACTIONS, PEOPLE, FRAMES = 60, 20, 85
_NEAREST = {"throat": "shoulder_center"} | {
    f"{s}_{j}": f"{s}_hand" for s in ("left", "right") for j in ("hand_tip", "thumb")
}


def generate(count: int, performances: list[list[np.ndarray]], seed: int) -> list[Clip]:
    rng, clips = np.random.default_rng(seed), []
    for number in range(count):
        action, view = number % ACTIONS, rng.choice([-0.8, 0, 0.8])
        bodies = [turn(performances[action][person], view) for person in rng.choice(len(performances[0]), 2)]
        joints, partner = (body + 0.01 * rng.standard_normal(body.shape, np.float32) for body in bodies)
        clip = Clip(joints, KINECT25.name, "m", 30, action=str(action))
        clips.append(replace(clip, partner=partner + np.float32([1, 0, 0])) if action >= 50 else clip)
    return clips


def main() -> None:
    joints = [KINECT20.index(_NEAREST.get(joint, joint)) for joint in KINECT25.joints]
    performances = [
        [
            resample(DemoSet().perform(action, person, person)[:, joints], FRAMES).astype(np.float32)
            for person in range(PEOPLE)
        ]
        for action in range(ACTIONS)
    ]
    test = generate(600, [people[-4:] for people in performances], 1)
    ActionRecognizer().fit(test[:120])  # compiles
    row("Training clips", "Fit", "Peak memory, clips included", "Accuracy")
    for count in (4_000, 40_000):
        clips, model = generate(count, [people[:-4] for people in performances], 0), ActionRecognizer(tol=0)
        elapsed = seconds(lambda clips=clips, model=model: model.fit(clips))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        row(f"{count:,}", f"{elapsed:.1f} s", f"{peak:.1f} GB", f"{model.score(test):.1%}")


if __name__ == "__main__":
    threadpool_limits(1)
    main()
