"""One Ray Tune experiment for all of a sweep's searches, so that they share the cluster and its warm workers."""

import time
from collections import Counter
from functools import lru_cache
from tempfile import TemporaryDirectory
from threading import Condition
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.progress_reporter import TrialProgressCallback
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from kinetune.cluster.capacity import Request, slots
from kinetune.sweep.campaign import Campaign
from kinetune.sweep.worker import Job, Worker


class _Ended(Exception):
    """Leaves Tune's loop, which knows no end but a count of trials or a stop for all."""


class Dispatcher(Searcher):
    """Hands Tune the campaigns' trials as the cluster has room for them."""

    def __init__(self, checkpoint_seconds: float) -> None:
        super().__init__()
        self._checkpoint_seconds, self._changed = checkpoint_seconds, Condition()
        self._campaigns: list[Campaign] = []
        self._trials: dict[str, tuple[Campaign, int]] = {}  # by Tune's name for each
        self._pending: set[str] = set()
        self.reason: BaseException | None = None  # for which it has ended

    def add(self, campaign: Campaign) -> None:
        with self._changed:
            if self.reason:
                raise self.reason
            self._campaigns.append(campaign)
            self._changed.notify()

    def end(self, reason: BaseException) -> None:
        """From any thread. Whoever waits for a search gets the first reason given."""
        with self._changed:
            self.reason = self.reason or reason
            for campaign in self._campaigns:
                if not campaign.outcomes.done():
                    campaign.outcomes.set_exception(self.reason)
            self._changed.notify()

    def run(self) -> None:
        """Until `end`."""
        try:
            with TemporaryDirectory(prefix="kinetune-tune-") as unused:
                tune.run(
                    Worker,
                    name="sweep",
                    search_alg=self,
                    scheduler=_Listener(self),
                    num_samples=-1,
                    reuse_actors=True,  # a fresh process costs seconds of imports
                    storage_path=unused,
                    trial_dirname_creator=lambda _: "trial",
                    callbacks=[_NoCommentary()],
                    verbose=0,
                )
        except BaseException as error:
            self.end(error)

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        with self._changed:
            # With nothing to watch, Tune would sleep for a second between questions.
            while (campaign := self._next_campaign()) is None and not self._trials and not self.reason:
                self._changed.wait(1)
            if self.reason:
                raise _Ended
            if campaign is None:
                return None
            self._trials[trial_id] = campaign, (number := campaign.next_trial())
            self._pending.add(trial_id)
            return {"job": Job(campaign.search, campaign.records, number, self._checkpoint_seconds)}

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        """`hear` and `lose` have dealt with it."""

    def get_state(self) -> dict[str, Any]:
        """Tune's own snapshots are never read."""
        return {}

    def hear(self, trial: Trial, result: dict[str, Any]) -> bool:
        """Whether the trial goes on."""
        with self._changed:
            self._pending.discard(trial.trial_id)
            try:
                if "problem" in result:
                    raise OSError(result["problem"])
                if self._trials[trial.trial_id][0].hear(result["record"]):
                    return True
            except OSError as error:
                self.end(error)
            del self._trials[trial.trial_id]
            return False

    def lose(self, trial: Trial) -> None:
        with self._changed:
            self._pending.discard(trial.trial_id)
            campaign, number = self._trials.pop(trial.trial_id)
            try:
                campaign.lose(number, str(trial.get_error()).strip().splitlines()[-1])
            except OSError as error:
                self.end(error)

    def _next_campaign(self) -> Campaign | None:
        for campaign in self._campaigns:
            campaign.conclude_if_over()
        self._campaigns = [campaign for campaign in self._campaigns if not campaign.outcomes.done()]
        out = Counter(campaign.search.request for campaign, _ in self._trials.values())
        pending = Counter(self._trials[trial][0].search.request for trial in self._pending)
        moment = int(time.monotonic())
        # Trials on a GPU need a CPU beside it, which reused workers would never give up.
        crowded_out = any(
            request.gpus and out[request] - count < _slots(request, moment) and _free_gpus(moment) >= request.gpus
            for request, count in pending.items()
        )

        def has_room(request: Request) -> bool:
            # Tune keeps a worker only for a trial that waits, and waiting trials are what an autoscaler answers.
            room = _slots(request, moment)
            return out[request] < room + 1 + room // 4 and not (crowded_out and not request.gpus)

        ready = [each for each in self._campaigns if each.has_work() and has_room(each.search.request)]
        return min(ready, key=lambda campaign: len(campaign.under_way), default=None)


@lru_cache(maxsize=8)
def _slots(request: Request, second: int) -> int:
    return slots(request)


@lru_cache(maxsize=1)
def _free_gpus(second: int) -> float:
    return ray.available_resources().get("GPU", 0)


class _NoCommentary(TrialProgressCallback):
    """In place of Tune's own, which remembers every trial even when it prints nothing."""

    def on_trial_result(self, *arguments: Any, **keywords: Any) -> None:
        pass

    on_trial_complete = on_trial_error = on_trial_result


class _Listener(FIFOScheduler):
    """Tune tells a scheduler of each result, and obeys its answer."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self._dispatcher = dispatcher

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        return self.CONTINUE if self._dispatcher.hear(trial, result) else self.STOP

    def on_trial_error(self, tune_controller: Any, trial: Trial) -> None:
        self._dispatcher.lose(trial)

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        """Asked at every turn of the loop."""
        controller = tune_controller._tune_controller
        if self._dispatcher.reason:
            # Tune would wait for each step under way to end.
            for trial in controller._running_trials:
                ray.kill(trial.temporary_state.ray_actor)
            raise _Ended
        # It would keep every trial for a report that nobody reads.
        if ended := controller._stopped_trials | controller._failed_trials:
            controller._trials[:] = [trial for trial in controller._trials if trial not in ended]
            for kept in ("_stopped_trials", "_failed_trials", "_live_trials", "_trials_to_cache"):
                getattr(controller, kept).difference_update(ended)
        return _first_in_line(controller)


def _first_in_line(controller: Any) -> Trial | None:
    """Who gets an idle worker. Tune would give it to the newest trial, and leave the oldest waiting to the very end."""
    idle, manager = controller._actor_cache, controller._actor_manager
    if not idle.num_cached_objects:
        return None
    # Not one whose own worker is starting, as that would be thrown away.
    unplaced = (t for t in controller._trials if controller._trial_to_actor.get(t) in manager._pending_actors_to_attrs)
    return next((trial for trial in unplaced if idle.has_cached_object(trial.placement_group_factory)), None)
