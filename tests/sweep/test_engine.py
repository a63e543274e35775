"""The search engine on real Ray, with trials whose results are known."""

import gc
import os
import signal
import time

import pytest
import ray
from ray.tune.experiment import Trial

from kinetune import ActionRecognizer, UserError
from kinetune.cluster.capacity import Request, slots
from kinetune.cluster.session import private_cluster
from kinetune.settings import home
from kinetune.sweep.space import Dimension, Space
from kinetune.sweep.trials import Report, Search, map_on_cluster
from kinetune.transfer.config import IDPresConfig
from searching import over, runs_of, sitting

pytestmark = pytest.mark.ray
RANGE = Space(IDPresConfig(), {"paired_weight": Dimension(low=0, high=1)})


@pytest.fixture(scope="module", autouse=True)
def cluster():
    # The GPU is only a number that Ray schedules by.
    with private_cluster(num_cpus=3, num_gpus=1, include_dashboard=False):
        yield


def test_poor_trials_stop_early_failed_ones_are_left_out_and_all_get_the_gpu():
    def trial(config, checkpoint):
        for rung in (0.25, 0.5, 1):
            yield Report({"merit": config.seed or float("nan")}, int(rung * 100), rung)

    with sitting() as engine:
        outcomes = engine.search(Search("test", over(seed=[5, 0, 1, 9]), trial, "merit", 10, Request(gpus=1)))
    assert [outcome.config.seed for outcome in outcomes] == [9, 5]
    runs = {run.data.params["seed"]: run for run in runs_of(engine, "test")}
    assert (runs["0"].info.status, runs.pop("0").data.tags["error"]) == ("FAILED", "merit is nan")
    assert [seed for seed, run in runs.items() if run.data.tags["stopped_early"] == "True"] == ["1"]
    assert all("0" in run.data.tags["gpu_ids"] for run in runs.values())


def test_trials_share_a_card_while_another_search_uses_the_free_cpu(tmp_path):
    def trial(config, checkpoint):
        """None ends until all three have begun."""
        (tmp_path / f"begun-{config.seed}").touch()
        deadline = time.monotonic() + 120
        while (begun := len(list(tmp_path.glob("begun-*")))) < 3 and time.monotonic() < deadline:
            time.sleep(0.1)
        yield Report({"begun": begun, "cards": len(os.environ["CUDA_VISIBLE_DEVICES"])})

    searches = {
        "gpu": lambda engine: engine.search(Search("gpu", over(seed=[1, 2]), trial, "begun", 2, Request(gpus=0.5))),
        "cpu": lambda engine: engine.search(Search("cpu", over(seed=[3]), trial, "begun", 1)),
    }
    with sitting() as engine:
        found = engine.together(searches)
    assert [outcome.metrics for outcome in found["gpu"]] == [{"begun": 3, "cards": 1}] * 2
    assert [outcome.metrics for outcome in found["cpu"]] == [{"begun": 3, "cards": 0}]
    assert [slots(Request(gpus=share)) for share in (1, 0.6, 0.5, 0.1)] == [1, 1, 2, 3]


def test_endless_cpu_trials_make_room_for_one_that_needs_the_gpu(tmp_path):
    def busy(config, checkpoint):
        (tmp_path / f"worker-{os.getpid()}").touch()
        time.sleep(0.2)
        yield Report({"merit": 0})

    def once(config, checkpoint):
        yield Report({"cards": len(ray.get_gpu_ids())})

    with sitting(minutes=5) as engine:
        endless = engine.start(Search("cpu", RANGE, busy, "merit", None))
        while len(list(tmp_path.glob("worker-*"))) < 3:
            assert not endless.done()
            time.sleep(0.1)
        (outcome,) = engine.search(Search("gpu", over(), once, "cards", 1, Request(gpus=1)))
        assert (outcome.metrics, endless.done()) == ({"cards": 1}, False)


def test_a_waiting_trial_is_not_overtaken_by_later_ones():
    def trial(config, checkpoint):
        yield Report({"merit": 0, "began": time.time()})

    with sitting() as engine:
        engine.search(Search("queue", RANGE, trial, "merit", 6, Request(cpus=3)))
    began = [run.data.metrics["began"] for run in runs_of(engine, "queue")]
    assert sorted(range(6), key=began.__getitem__) == list(range(6))


@pytest.mark.parametrize("cpus", [1, 2])
def test_an_empty_space_runs_the_base_config_once_with_a_thread_for_each_cpu(cpus):
    def trial(config, checkpoint):
        from threadpoolctl import threadpool_info

        yield Report({"threads": max(pool["num_threads"] for pool in threadpool_info())})

    with sitting() as engine:
        (outcome,) = engine.search(Search("fixed", over(), trial, "threads", 10, Request(cpus)))
    assert (outcome.config, outcome.metrics) == (IDPresConfig(), {"threads": cpus})


def test_a_trial_with_helpers_spreads_its_work_and_too_large_a_request_is_refused():
    def trial(config, checkpoint):
        workers = map_on_cluster(lambda _: os.getpid(), range(3))
        yield Report({"elsewhere": sum(worker != os.getpid() for worker in workers)})

    with sitting() as engine:
        (outcome,) = engine.search(Search("wide", over(), trial, "elsewhere", 1, Request(helpers=1)))
        assert outcome.metrics == {"elsewhere": 3}
        for request in (Request(helpers=3), Request(cpus=4, gpus=1)):
            with pytest.raises(UserError, match="asks for 4 CPUs, which the cluster cannot give"):
                engine.search(Search("too wide", over(), trial, "elsewhere", 1, request))


def counting(log, trouble):
    """A trial of four steps that notes each in `log`, and calls `trouble(seed, step)` before it."""

    def trial(config, checkpoint):
        for step in range(int(checkpoint or 0) + 1, 5):
            trouble(config.seed, step)
            with log.open("a") as file:
                file.write(f"{config.seed}.{step} ")
            metrics = {"merit": config.seed} if step == 4 else {}
            yield Report(metrics, step, step / 4, [("loss", step, 1 / step)], checkpoint=f"{step}".encode)

    return trial


def test_a_killed_trial_goes_on_from_its_checkpoint_unless_it_always_dies(tmp_path):
    def trouble(seed, step):
        if (seed, step) == (2, 1) or ((seed, step) == (1, 3) and not (tmp_path / "died").exists()):
            (tmp_path / "died").touch() if seed == 1 else None
            os.kill(os.getpid(), signal.SIGKILL)

    with sitting(checkpoint_seconds=0) as engine:
        (outcome,) = engine.search(Search("test", over(seed=[1, 2]), counting(tmp_path / "log", trouble), "merit", 2))
    assert (tmp_path / "log").read_text().split() == ["1.1", "1.2", "1.3", "1.4"]
    survivor, doomed = runs_of(engine, "test")
    assert (outcome.config.seed, survivor.info.status, doomed.info.status) == (1, "FINISHED", "FAILED")
    assert survivor.data.tags | {"attempts": "2", "resumed_at_step": "2"} == survivor.data.tags
    assert "died 3 times" in doomed.data.tags["error"]
    assert not list(home().rglob("*.checkpoint"))


def test_a_storage_error_fails_no_trial_and_the_next_sitting_repeats_nothing(tmp_path):
    def trouble(seed, step):
        if (seed, step) == (2, 3) and not (tmp_path / "mended").exists():
            raise OSError(28, "No space left on device")

    search = Search("test", over(seed=[1, 2, 3]), counting(tmp_path / "log", trouble), "merit", 3)
    settings = {"checkpoint_seconds": 0, "reproducible": True, "reproducible_trials_at_once": 1}
    with pytest.raises(OSError, match="No space left"), sitting(**settings) as engine:
        engine.search(search)
    assert [run.info.status for run in runs_of(engine, "test")] == ["FINISHED", "KILLED"]
    (tmp_path / "mended").touch()
    with sitting(**settings) as engine:
        assert [outcome.config.seed for outcome in engine.search(search)] == [3, 2, 1]
    assert (tmp_path / "log").read_text().split() == [f"{seed}.{step}" for seed in (1, 2, 3) for step in (1, 2, 3, 4)]
    assert [run.info.status for run in runs_of(engine, "test")] == ["FINISHED"] * 3
    for run in runs_of(engine, "test"):
        assert sorted(p.step for p in engine.run.client.get_metric_history(run.info.run_id, "loss")) == [1, 2, 3, 4]


def test_time_that_is_up_allows_one_trial_and_a_closed_search_takes_no_more():
    def trial(config, checkpoint):
        yield Report({"merit": config.paired_weight})

    for minutes in (1e-6, 5):
        with sitting(minutes=minutes) as engine:
            assert len(engine.search(Search("timed", RANGE, trial, "merit", None))) == 1


def test_the_driver_lets_go_of_trials_that_have_ended():
    def trial(config, checkpoint):
        yield Report({"merit": config.paired_weight})

    with sitting() as engine:
        assert len(engine.search(Search("many", RANGE, trial, "merit", 40))) == 40
        gc.collect()
        kept = [each for each in gc.get_objects() if type(each) is Trial and each.config["job"].search.name == "many"]
        assert len(kept) < 10


def test_actions_fitted_across_the_cluster_give_the_same_model(demo_clips):
    alone, spread = (ActionRecognizer().fit(demo_clips[:24], mapper=mapper) for mapper in (map, map_on_cluster))
    assert spread.elbo_history_ == pytest.approx(alone.elbo_history_, rel=1e-9)
