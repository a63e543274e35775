"""The states-by-mixtures search on UTD-MHAD, beside the same search in stock Ray Tune, hmmlearn and MLflow's callback.

Both run on one warm cluster with reused actors, for the same number of iterations. The peer is handed its features.
"""

import logging
import os
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from common import actions, by_action, data_folder, load, row, seconds
from fit import ITERATIONS, hmmlearn_mixtures
from kinetune import ActionRecognizer
from kinetune.cluster.session import ray_session
from kinetune.datasets.sources import discover
from kinetune.recognition.config import RecognizerConfig
from kinetune.settings import tracking_uri
from kinetune.sweep.config import SizeSearch
from kinetune.sweep.prepare import prepare
from kinetune.sweep.recognition_trials import RecognitionTrials
from kinetune.sweep.trials import Search
from searching import sitting


def stock(groups: list[np.ndarray], folder: str) -> None:
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback

    def trial(config: dict, groups: list[np.ndarray]) -> None:
        models = [hmmlearn_mixtures(group, config["n_states"], config["n_mixtures"]) for group in groups]
        tune.report({"likelihood": sum(model.monitor_.history[-1] for model in models)})

    results = tune.Tuner(
        tune.with_parameters(trial, groups=groups),
        param_space={name: tune.grid_search(dimension.choices) for name, dimension in SizeSearch().space.items()},
        tune_config=tune.TuneConfig(reuse_actors=True),
        run_config=tune.RunConfig(
            storage_path=folder, verbose=0, callbacks=[MLflowLoggerCallback(tracking_uri(), experiment_name="bench")]
        ),
    ).fit()
    if results.errors:
        raise results.errors[0]


def main(folder: str) -> None:
    train, _, _ = load("utd-mhad")
    model = ActionRecognizer().fit(train)
    groups = [np.array(group) for group in by_action([model.features(clip) for clip in train], actions(train))]
    with ray_session():
        store = prepare(discover(data_folder("utd-mhad")), Path(folder, "shards"))
        space = SizeSearch().over(RecognizerConfig(max_iter=ITERATIONS, tol=0), set())
        search = Search("size", space, RecognitionTrials(store.folder, (), False).fit, "elbo", SizeSearch().trials)
        with sitting() as engine:
            ours = seconds(lambda: engine.search(search)[0].get_run())
        theirs = seconds(lambda: stock(groups, folder))
    row(f"{SizeSearch().trials} sizes", f"stock {theirs:.0f} s", f"kinetune {ours:.1f} s", f"{theirs / ours:.0f}x")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as home:
        os.environ["KINETUNE_HOME"] = home
        os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
        main(home)
