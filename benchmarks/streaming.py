"""Segmenting and live labelling, on each test person's clips joined end to end in random order."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from common import SETS, load, model_folder, row
from kinetune import ActionRecognizer, Clip, load_model
from kinetune.recognition.streaming import Segment


def overlap(first: Segment, second: Segment) -> float:
    """Intersection over union; zero if the labels differ."""
    shared = min(first.end, second.end) - max(first.start, second.start)
    return (
        max(shared, 0) / (max(first.end, second.end) - min(first.start, second.start)) * (first.action == second.action)
    )


def matches(found: list[Segment], truth: list[Segment], least: float) -> int:
    """True segments that are found, each by a segment of its own."""
    best = [max(truth, key=lambda true: overlap(segment, true)) for segment in found]
    return len({true for segment, true in zip(found, best, strict=True) if overlap(segment, true) >= least})


def measure(model: ActionRecognizer, clips: list[Clip]) -> dict[str, str]:
    hits, count, delays, frames, elapsed = {0.25: 0, 0.5: 0, 0.75: 0}, 0, [], 0, 0.0
    for person in sorted({clip.person for clip in clips}):
        own = [clip for clip in clips if clip.person == person]
        own = [own[n] for n in np.random.default_rng(0).permutation(len(own))]
        ends = np.cumsum([clip.frames for clip in own])
        truth = [Segment(end - clip.frames, end, clip.action, 1) for clip, end in zip(own, ends, strict=True)]
        start, stream = time.perf_counter(), model.stream(fps=own[0].fps or 30)
        readings = [stream.push(frame) for clip in own for frame in clip.joints]
        found = stream.finish()
        elapsed, frames, count = elapsed + time.perf_counter() - start, frames + ends[-1], count + len(found)
        for least in hits:
            hits[least] += matches(found, truth, least)
        for true in truth:
            live = (now for now, reading in enumerate(readings) if reading and overlap(reading, true) >= 0.5)
            if (first := next(live, None)) is not None:
                delays.append(first + 1 - true.end)
    return {f"F1 at {least}": f"{200 * hit / (count + len(clips)):.1f}" for least, hit in hits.items()} | {
        "named live": f"{len(delays) / len(clips):.1%}",
        "delay from the action's end, median and 90th percentile": "{:+.0f}, {:+.0f} frames".format(
            *np.quantile(delays, [0.5, 0.9])
        ),
        "time per frame": f"{1000 * elapsed / frames:.1f} ms",
    }


if __name__ == "__main__":
    threadpool_limits(1)
    for name in SETS[:2]:
        row(name, measure(load_model(model_folder(name)), load(name)[1]))
