"""The VB-CD-HMM paper's recipe at K = 1, 2 and 3: on raw data, and on the features that its authors published."""

from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from common import SETS, actions, classify, data_folder, load, model_folder, row
from kinetune import CDHMM, ActionRecognizer, load_model
from kinetune.sweep.config import read_config

LAGS = (1, 2, 3)
STATES, MIXTURES = 10, 2  # the smallest that the authors searched; a frame at K = 3 costs STATES ** 4


def main() -> None:
    recipe = read_config(Path(__file__).parents[1] / "tune_configs" / "paper-recognition.yaml").recognition.model
    row("Features", "Data", *(f"K = {lag}" for lag in LAGS))
    for name in ("msra", "g3d"):
        stored = np.load(data_folder("authors-features") / f"{name}.npz")
        train, test = (
            np.split(stored[f"{part}_frames"], stored[f"{part}_lengths"].cumsum()[:-1]) for part in ("train", "test")
        )
        # The paper leaves the prior's scale open. It can be worth one frame, or D + 2 as the degrees of freedom are.
        for title, strength in ("The authors' own", 1), ("The same, broad prior", train[0].shape[1] + 2):
            makers = (partial(CDHMM, STATES, MIXTURES, lag, random_state=0, variance_strength=strength) for lag in LAGS)
            hits = (classify(make, train, stored["train_labels"], test) == stored["test_labels"] for make in makers)
            row(title, name, *(f"{100 * each.mean():.1f}" for each in hits))
    for name in SETS:
        train, test, _ = load(name)
        paper = dict(recipe) | {
            "n_states": STATES,
            "n_mixtures": MIXTURES,
            "variance_kept": 0.95 if "msr" in name else 0.99,
        }
        for title, settings in ("The paper's", paper), ("kinetune's", load_model(model_folder(name)).get_params()):
            models = (ActionRecognizer(**settings | {"max_lag": lag}).fit(train) for lag in LAGS)
            row(title, name, *(f"{100 * np.mean(model.predict(test) == actions(test)):.1f}" for model in models))


if __name__ == "__main__":
    threadpool_limits(1)
    main()
