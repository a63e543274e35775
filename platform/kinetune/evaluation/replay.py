"""A control that transfers nothing: it recognises the motion, and replays a training example of it."""

import numpy as np

from kinetune.datasets.performances import Performances
from kinetune.recognition.recognizer import ActionRecognizer
from kinetune.skeleton.alignment import align
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import BODY15, Floats
from kinetune.skeleton.motion import USUAL_FPS, bone_lengths, rescale
from kinetune.transfer.limb_scaling import LimbScaling
from kinetune.transfer.person import Identity


class Replay(LimbScaling):
    """In the source's timing and on the target's bones, so that it is as hard to expose as it can be."""

    def __init__(self, examples: Performances, recognizer: ActionRecognizer) -> None:
        self._examples, self._recognizer = examples, recognizer

    def perform(self, windows: Floats, own: Identity, wanted: Identity) -> Floats:
        known = np.isin(self._recognizer.classes_, self._examples.motions)
        probabilities = self._recognizer.predict_proba([Clip(each, BODY15.name, "m", USUAL_FPS) for each in windows])
        motions = self._recognizer.classes_[known][probabilities[:, known].argmax(axis=1)]
        examples = (self._examples.joints[np.argmax(self._examples.motions == motion)] for motion in motions)
        replayed = np.array([align(example, window, BODY15) for example, window in zip(examples, windows, strict=True)])
        return rescale(replayed, bone_lengths(replayed), wanted["hs"])
