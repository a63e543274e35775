"""A recogniser's accuracy on a data set's test clips."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from kinetune.datasets.splits import OTHER_TEST, RecognitionUnsupported, in_order, split_for_recognition
from kinetune.evaluation.plots import save_confusion_matrix
from kinetune.evaluation.report import Report, Section
from kinetune.recognition.calibration import calibration_error
from kinetune.recognition.recognizer import ActionRecognizer
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.digests import digests


def score_recognizer(model: ActionRecognizer, clips: Sequence[Clip], title: str, picture: Path) -> dict[str, float]:
    """Also draws the confusion matrix."""
    true, probabilities = [str(clip.action) for clip in clips], model.predict_proba(clips)
    predicted = model.classes_[probabilities.argmax(axis=1)]
    accuracy = float(np.mean(predicted == true))
    save_confusion_matrix(true, predicted.tolist(), f"{title}: {accuracy:.1%} of test clips", picture)
    error = calibration_error(probabilities.max(axis=1), predicted == true)
    return {"test_accuracy": accuracy, "test_calibration_error": error}


def add_recognition(
    report: Report, model: ActionRecognizer, clips: Sequence[Clip], title: str, folder: Path, cameras: Sequence[str]
) -> None:
    test = [clips[n] for n in split_for_recognition(clips, cameras).test]
    seen = np.isin(digests(clip.joints for clip in test), model.seen_)
    if not (test := list(compress(test, ~seen))):
        raise RecognitionUnsupported(f"the recogniser was trained on all {len(seen)} test clips; {OTHER_TEST}")
    strange = in_order({clip.action for clip in test} - set(model.classes_))
    if all(clip.action in strange for clip in test):
        raise RecognitionUnsupported(f"the recogniser knows none of this data's actions, such as '{strange[0]}'")
    scores = score_recognizer(model, test, title, picture := folder / "confusion_matrix.png")
    low, high = binomtest(round(scores["test_accuracy"] * len(test)), len(test)).proportion_ci(method="wilson")
    text = f"{len(test)} test clips, with a 95% interval. "
    text += f"Another {seen.sum()} are left out, as the model was trained on them. " * bool(seen.any())
    text += f"It was never taught {', '.join(strange)}, whose clips count as errors." * bool(strange)
    row = {
        "Accuracy, %": f"{100 * scores['test_accuracy']:.1f} ({100 * low:.1f} to {100 * high:.1f})",
        "Calibration error": f"{scores['test_calibration_error']:.3f}",
    }
    report.sections.append(Section("Recognition", text, [row], [picture]))
    report.numbers["recognition"] = scores | {
        "interval": [low, high],
        "test_clips": len(test),
        "test_people": in_order(clip.person for clip in test),
        "left_out_as_trained_on": int(seen.sum()),
    }
    report.metrics |= scores
