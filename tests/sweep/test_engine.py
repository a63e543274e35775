"""The search engine on real Ray, with trials whose results are known."""

import os

import pytest

from kinetune import ActionRecognizer, UserError
from kinetune.cluster.session import private_cluster
from kinetune.datasets.store import DataSetInfo
from kinetune.sweep.engine import Engine, Search
from kinetune.sweep.progress import show_progress
from kinetune.sweep.space import Dimension, Space
from kinetune.sweep.trials import RUNGS, Report, map_on_cluster
from kinetune.tracking.runs import sweep_run
from kinetune.transfer.config import IDPresConfig

pytestmark = pytest.mark.ray


@pytest.fixture(scope="module")
def cluster():
    # The GPU is only a number that Ray schedules by.
    with private_cluster(num_cpus=2, num_gpus=1, include_dashboard=False):
        yield


@pytest.fixture
def engine(cluster, tmp_path):
    info = DataSetInfo(
        name="none", generated=True, transfer_test_people=(), signature="", fingerprint="0", clips=0, skipped=[]
    )
    with sweep_run("engine", info) as run, show_progress() as progress:
        yield Engine(run, tmp_path, 0, progress)


def over(**choices):
    return Space(IDPresConfig(), {name: Dimension(choices=values) for name, values in choices.items()})


def test_poor_trials_stop_early_failed_ones_are_left_out_and_all_get_the_gpu(engine):
    def trial(config):
        for rung in RUNGS:
            yield Report({"merit": config.seed or float("nan")}, int(rung * 100), rung)

    outcomes = engine.search(Search("test", over(seed=[5, 0, 1, 9]), trial, "merit", 10, stops_early=True, gpus=1))
    assert [outcome.config.seed for outcome in outcomes] == [9, 5]
    experiment = engine.run.client.get_run(engine.run.id).info.experiment_id
    runs = {run.data.params["seed"]: run for run in engine.run.client.search_runs([experiment], "tags.stage = 'test'")}
    assert runs.pop("0").info.status == "FAILED"
    assert {seed: run.data.tags["stopped_early"] for seed, run in runs.items()} == {
        "9": "False",
        "5": "False",
        "1": "True",
    }
    assert all("0" in run.data.tags["gpu_ids"] for run in runs.values())


def test_an_empty_space_runs_the_base_config_once_on_one_thread(engine):
    def trial(config):
        from threadpoolctl import threadpool_info

        yield Report({"threads": max(pool["num_threads"] for pool in threadpool_info())})

    (outcome,) = engine.search(Search("fixed", over(), trial, "threads", 10))
    assert (outcome.config, outcome.metrics) == (IDPresConfig(), {"threads": 1})


def test_a_trial_with_several_cpus_spreads_its_work_over_other_processes(engine):
    def trial(config):
        workers = map_on_cluster(lambda _: os.getpid(), range(3))
        yield Report({"elsewhere": sum(worker != os.getpid() for worker in workers)})

    (outcome,) = engine.search(Search("wide", over(), trial, "elsewhere", 1, cpus=2))
    assert outcome.metrics == {"elsewhere": 3}
    with pytest.raises(UserError, match="asks for 3 CPUs but the cluster has 2"):
        engine.search(Search("too wide", over(), trial, "elsewhere", 1, cpus=3))


def test_actions_fitted_across_the_cluster_give_the_same_model(cluster, demo_clips):
    alone, spread = (ActionRecognizer().fit(demo_clips[:24], mapper=mapper) for mapper in (map, map_on_cluster))
    assert spread.elbo_history_ == pytest.approx(alone.elbo_history_, rel=1e-9)
