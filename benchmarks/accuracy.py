"""Test accuracy of the default sweep's recogniser beside aeon's Rocket family and hmmlearn, on the same files.

python benchmarks/accuracy.py [SET ...]. The sweep's model is kept in build/, where robustness.py finds it.
"""

import logging
import os
import subprocess
import sys
import warnings
from tempfile import TemporaryDirectory

import numpy as np

from common import SETS, actions, by_action, data_folder, load, model_folder, row
from fit import hmmlearn_variational
from kinetune import Clip, load_model
from kinetune.skeleton.cleaning import interpolate_gaps
from kinetune.skeleton.geometry import resample, root_relative
from kinetune.skeleton.layouts import get_layout


def sweep(name: str) -> None:
    with TemporaryDirectory() as home:
        environment = os.environ | {"KINETUNE_HOME": home}
        command = ["-m", "kinetune", "sweep", "--only", "recognition", "--data", data_folder(name)]
        subprocess.run([sys.executable, *command], env=environment, check=True, stdout=sys.stderr)
        subprocess.run(
            [sys.executable, "-m", "kinetune", "export", "kinetune-recognition", model_folder(name)],
            env=environment,
            check=True,
            stdout=sys.stderr,
        )


def series(clips: list[Clip]) -> np.ndarray:
    """(clips, channels, 64): root-centred joints at one size."""
    poses = [resample(root_relative(interpolate_gaps(clip.joints), get_layout(clip.layout)), 64) for clip in clips]
    poses = np.nan_to_num(poses).reshape(len(clips), 64, -1)
    return (poses / np.maximum(poses.std(axis=(1, 2), keepdims=True), 1e-9)).swapaxes(1, 2).astype(float)


def interval(ours: np.ndarray, theirs: np.ndarray) -> str:
    """Of the difference in accuracy, by a paired bootstrap over test clips."""
    differences = np.random.default_rng(0).choice(ours.astype(float) - theirs, (10_000, len(ours))).mean(axis=1)
    return "{:+.1f} to {:+.1f}".format(*100 * np.quantile(differences, [0.025, 0.975]))


def main(names: list[str]) -> None:
    from aeon.classification.convolution_based import MiniRocketClassifier, MultiRocketClassifier

    row("Data", "Method", "Accuracy", "kinetune's lead, 95% interval")
    for name in names:
        if not model_folder(name).exists():
            sweep(name)
        train, test, _ = load(name)
        model, truth = load_model(model_folder(name)), actions(test)
        ours = model.predict(test) == truth
        row(name, "kinetune", f"{100 * ours.mean():.1f}", "")
        groups = by_action([model.features(clip) for clip in train], actions(train))
        hmms = [hmmlearn_variational(np.array(group), model.n_states) for group in groups]
        scores = [[hmm.score(features) for hmm in hmms] for features in map(model.features, test)]
        predictions = {"hmmlearn, on kinetune's features": model.classes_[np.argmax(scores, axis=1)]}
        for rocket in (MiniRocketClassifier, MultiRocketClassifier):
            fitted = rocket(random_state=0).fit(series(train), actions(train))
            predictions[f"aeon {rocket.__name__.removesuffix('Classifier')}"] = fitted.predict(series(test))
        for method, predicted in predictions.items():
            row(name, method, f"{100 * np.mean(predicted == truth):.1f}", interval(ours, predicted == truth))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    main(sys.argv[1:] or list(SETS))
