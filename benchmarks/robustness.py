"""Missing values, calibration, unknown motions and 2-D views, with the settings that the default sweep chose."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from common import SETS, actions, by_action, load, model_folder, row
from kinetune import ActionRecognizer, Clip, load_model
from kinetune.recognition.bank_fitting import fit_bank
from kinetune.recognition.calibration import calibration_error, familiarity
from kinetune.skeleton.geometry import turn

SHARES = (0, 0.1, 0.3, 0.5)


def missing_features(model: ActionRecognizer, train: list[Clip], test: list[Clip], share: float) -> float:
    """The paper's experiment: each feature value is dropped independently, in training and test data."""
    rng = np.random.default_rng(0)
    seen, unseen = ([model.features(clip) for clip in clips] for clips in (train, test))
    seen, unseen = ([np.where(rng.random(x.shape) < share, np.nan, x) for x in each] for each in (seen, unseen))
    bank = fit_bank(by_action(seen, actions(train)), lambda sequence: [sequence], model.front_end_.config)
    return np.mean(model.classes_[[bank.best(sequence)[0] for sequence in unseen]] == actions(test))


def hidden_joints(model: ActionRecognizer, train: list[Clip], test: list[Clip], share: float) -> float:
    """Each joint is hidden, with that probability, for the whole of a clip, in training and test data."""
    rng = np.random.default_rng(0)

    def hide(clip: Clip) -> Clip:
        return clip.with_joints(np.where(rng.random((clip.joints.shape[1], 1)) < share, np.nan, clip.joints))

    return clone(model).fit([hide(clip) for clip in train]).score([hide(clip) for clip in test])


def unknown_auroc(model: ActionRecognizer, train: list[Clip], test: list[Clip]) -> float:
    """Each quarter of the actions is kept out of training in turn."""
    areas = []
    for part in range(4):
        unknown = set(np.random.default_rng(0).permutation(model.classes_)[part::4])
        fitted = clone(model).fit([clip for clip in train if clip.action not in unknown])
        standing = familiarity(fitted.action_scores(test))
        areas.append(roc_auc_score([clip.action not in unknown for clip in test], standing))
    return np.mean(areas)


def main() -> None:
    row("Data", "Calibration error", "Known clips called unknown", "AUROC on held-out actions")
    for name in SETS:
        (train, test, _), model = load(name), load_model(model_folder(name))
        probabilities = model.predict_proba(test)
        error = calibration_error(
            probabilities.max(axis=1), model.classes_[probabilities.argmax(axis=1)] == actions(test)
        )
        row(name, f"{error:.3f}", f"{model.is_unknown(test).mean():.1%}", f"{unknown_auroc(model, train, test):.3f}")
    row("Data", "Missing", *(f"{share:.0%}" for share in SHARES))
    for name in SETS[:2]:
        (train, test, _), model = load(name), load_model(model_folder(name))
        for title, measure in ("Feature values", missing_features), ("Whole joints", hidden_joints):
            row(name, title, *(f"{100 * measure(model, train, test, share):.1f}" for share in SHARES))
    (train, test, _), model = load(SETS[0]), load_model(model_folder(SETS[0]))
    flat, angles = clone(model).set_params(project_2d=True).fit(train), (0, 20, 45, 90)
    row("UTD-MHAD, camera moved by", *angles)
    for title, each in ("3-D model", model), ("--project-2d", flat):
        views = ([replace(clip, joints=turn(clip.joints, np.radians(angle))) for clip in test] for angle in angles)
        row(title, *(f"{100 * each.score(clips):.1f}" for clips in views))


if __name__ == "__main__":
    threadpool_limits(1)
    main()
