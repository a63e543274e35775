"""Finding the same music in two recordings, through other microphones, rooms and noise."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import fftconvolve, spectrogram

from kinetune.errors import UserError
from kinetune.skeleton.layouts import Floats
from kinetune.video.reading import Video

STEPS_PER_SECOND = 100
MIN_SECONDS = 3
# In standard deviations of the match that unrelated sounds give.
MIN_STRENGTH = 8
_RATE, _WINDOW = 8000, 512
_BAND_EDGES = np.unique(np.geomspace(5, _WINDOW // 2, 64).astype(int))[:-1]


def onsets(video: Video) -> Floats:
    """(steps, bands): how sharply the sound grows in each band, which loudness and tone colour hardly change."""
    if not video.has_sound:
        raise UserError("has no sound; give its offset in a manifest, or let the sweep align it by its motion")
    samples = np.concatenate([np.zeros(0, np.float32), *(block[0] for block in video.sound(_RATE, "mono"))])
    if len(samples) < MIN_SECONDS * _RATE or not samples.any():
        raise UserError(f"is silent, or has under {MIN_SECONDS} s of sound; give its offset in a manifest")
    *_, power = spectrogram(samples, window="hann", nperseg=_WINDOW, noverlap=_WINDOW - _RATE // STEPS_PER_SECOND)
    bands = np.add.reduceat(power, _BAND_EDGES).T
    rises = np.diff(np.log(bands + 1e-3 * bands.mean()), axis=0).clip(min=0)
    rises -= uniform_filter1d(rises, STEPS_PER_SECOND // 2, axis=0)
    return rises / (rises.std(axis=0) + 1e-6)


def find_delay(own: Floats, reference: Floats) -> float | None:
    """How many seconds later than in `reference` the same music comes in `own`; None if they share none."""
    products = fftconvolve(own, reference[::-1], axes=0)
    best = int(products.sum(axis=1).argmax())
    # Two tunes at one tempo match on every beat. Only the same tune matches better than its bands do crosswise.
    lag = best - len(reference) + 1
    own, reference = own[max(lag, 0) :], reference[max(-lag, 0) :]
    own, reference = (each[: min(len(own), len(reference))] for each in (own, reference))
    own, reference = (each - each.mean(axis=1, keepdims=True) for each in (own, reference))
    matches = fftconvolve(own, reference[::-1], axes=0).sum(axis=1)
    around = matches[len(own) // 2 : len(own) * 3 // 2]
    is_clear = len(own) >= MIN_SECONDS * STEPS_PER_SECOND / 2 and matches[len(own) - 1] > MIN_STRENGTH * around.std()
    return lag / STEPS_PER_SECOND if is_clear else None
