"""Videos and music for tests, written and read with PyAV alone."""

from fractions import Fraction

import av
import numpy as np
from scipy.signal import butter, fftconvolve, sosfilt

RATE = 16_000


def write(path, pictures, times=None, rotation=0, sound=None, sound_delay=0.0, sound_codec="aac", **options):
    """`pictures` are arrays, 30 a second unless `times` says otherwise; `sound` is mono samples."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", container_options=options) as file:
        stream = file.add_stream("libx264", 30, {"preset": "ultrafast", "crf": "16"})
        stream.cctx.height, stream.cctx.width = pictures[0].shape[:2]
        stream.cctx.time_base = tick = Fraction(1, 30 if times is None else 600)
        if rotation:
            stream.set_display_rotation(rotation)
        track = None if sound is None else file.add_stream(sound_codec, RATE, layout="mono")
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts, frame.time_base = number if times is None else round(times[number] * 600), tick
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
        if track:
            frame = av.AudioFrame.from_ndarray(np.float32(sound)[None], "fltp", "mono")
            frame.sample_rate, frame.pts = RATE, round(sound_delay * RATE)
            file.mux([*track.encode(frame), *track.encode()])
    return path


def pictures_of(path, step=1, **size):
    with av.open(path) as file:
        frames = (frame for number, frame in enumerate(file.decode(video=0)) if number % step == 0)
        return np.array([frame.to_ndarray(format="rgb24", **size) for frame in frames])


def sound_of(path):
    """From time zero."""
    with av.open(path) as file:
        resampler = av.AudioResampler("fltp", "mono", RATE)
        parts = [part for frame in file.decode(audio=0) for part in resampler.resample(frame)]
    start = round(parts[0].time * RATE)
    return np.hstack([np.zeros(max(start, 0)), *(part.to_ndarray()[0] for part in parts)])[max(-start, 0) :]


def greys(count, size=(48, 64)):
    """Pictures whose brightness is eight times their number, over and over."""
    return [np.full((*size, 3), 8 * (number % 32), np.uint8) for number in range(count)]


def tune(seed, seconds):
    """A random melody over drums. Every tune has the same tempo and the same drums."""
    random, time = np.random.default_rng(seed), np.arange(RATE // 4) / RATE
    drum = np.random.default_rng(0).normal(size=len(time)) * np.exp(-40 * time)
    notes = []
    for beat in range(4 * seconds):
        pitch = 220 * 2 ** (random.integers(24) / 12)
        tone = sum(np.sin(2 * np.pi * pitch * harmonic * time) / harmonic for harmonic in (1, 2, 3))
        notes.append(tone * np.exp(-6 * time) * (random.random() < 0.8) + drum * (beat % 2 == 0))
    return 0.2 * np.concatenate(notes)


def as_recorded(sound, seed):
    """Through a room, a poor microphone and noise a third as loud."""
    random = np.random.default_rng(seed)
    echo = np.r_[1, 0.02 * random.normal(size=RATE // 4) * np.exp(-20 * np.arange(RATE // 4) / RATE)]
    band = butter(2, [random.uniform(100, 400), random.uniform(2000, 6000)], "band", fs=RATE, output="sos")
    heard = sosfilt(band, fftconvolve(sound, echo)[: len(sound)])
    return random.uniform(0.1, 1) * (heard + random.normal(size=len(heard)) * heard.std() / 3)


def recorded_joints(skeleton_file):
    """(frames, 25, 2): where Kinect saw the one body of an NTU file in the colour picture."""
    rows = [line.split() for line in skeleton_file.read_text().splitlines()]
    return np.array([row[5:7] for row in rows if len(row) == 12], float).reshape(-1, 25, 2)
