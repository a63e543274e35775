"""Transfer: the trials of every model and plain limb scaling compete under one rule."""

from concurrent.futures import Future
from functools import cached_property
from typing import Any, cast

import numpy as np
import ray

from kinetune.cluster.capacity import Request
from kinetune.datasets.store import ClipStore
from kinetune.datasets.transfer_data import TransferData
from kinetune.evaluation.bench import TransferBench
from kinetune.evaluation.pictures import liveliest, save_side_by_side
from kinetune.evaluation.protocol import Protocol, without_some_motions
from kinetune.evaluation.referees import cache_folder, judge_folder
from kinetune.evaluation.selection import choose, choose_or_nearest
from kinetune.evaluation.transfers import Transfers
from kinetune.formats.storage import inside
from kinetune.identity.judge import GaitJudge
from kinetune.model_folder import holds_model
from kinetune.models import load_model
from kinetune.progress import note
from kinetune.sweep.campaign import Outcome
from kinetune.sweep.champions import Contender
from kinetune.sweep.config import Entrant, TransferSweep
from kinetune.sweep.engine import Engine
from kinetune.sweep.space import Space
from kinetune.sweep.task import Result
from kinetune.sweep.transfer_trials import TransferTrials, read_scores, save_candidate
from kinetune.sweep.trials import Search
from kinetune.transfer.base import TransferModel
from kinetune.transfer.config import TITLES
from kinetune.transfer.limb_scaling import LimbScaling
from kinetune.transfer.pairs import find_pairs


class TransferTask:
    def __init__(self, store: ClipStore, config: TransferSweep) -> None:
        """Needs no Ray yet. Raises TransferUnsupported at once if the data will not do."""
        info, self._config = store.info, config
        data = TransferData.of(store.read(), info.transfer_test_people, info.aligned)
        find_pairs(without_some_motions(data.train, config.unseen_motions))
        Protocol.of(data.validation, data.train)
        self._takes, self._title = (data.train, data.validation), info.origin.title
        self._split, self._test, self._notes = data.split, Protocol.for_test(data), data.notes
        self._cache = cache_folder(data.train)
        self._judge = judge_folder(self._cache, config.judge)
        self.request = Request(config.cpus_per_trial, config.gpus_per_trial)

    @cached_property
    def _trials(self) -> TransferTrials:
        config, takes = self._config, ray.put(self._takes)
        return TransferTrials(
            takes, self._title, config.unseen_motions, config.min_content_retention, config.judge, self._cache
        )

    def run(self, engine: Engine) -> Result:
        judge_reused, one_judge = holds_model(self._judge), Space(self._config.judge, {})
        (judge,) = engine.search(Search("judge", one_judge, self._trials.train_judge, "rank1_raw", 1, self.request))
        searches = {entrant.model.kind: self._start(engine, entrant) for entrant in self._config.entrants}
        trained: dict[str, list[Outcome]] = {kind: search.result() for kind, search in searches.items()}
        entries = {LimbScaling.kind: [self._baseline(engine)]} | trained
        candidates = [(kind, outcome) for kind, outcomes in entries.items() for outcome in outcomes]
        least = self._trials.min_retention
        scores = {each.folder: read_scores(each.folder) for _, each in candidates}
        best = {
            kind: own[choose_or_nearest([scores[each.folder] for each in own], least)] for kind, own in entries.items()
        }
        winner = None
        if (chosen := choose(list(scores.values()), least)) is not None:
            winner, best[winner] = candidates[chosen]
        summary = self._report(engine, best, winner) | {"judge_reused": judge_reused}
        transfers = [self._contender(kind, outcome, winner) for kind, outcome in best.items()]
        return Result(summary, [*transfers, self._judge_as_contender(judge)])

    @property
    def _bench(self) -> TransferBench:
        return self._trials.bench(False)[0]

    @property
    def _validation(self) -> str:
        return f"people {', '.join(self._split.validation)}"

    def _baseline(self, engine: Engine) -> Outcome:
        scores, folder = self._bench.score(LimbScaling()), engine.scratch / "limb-scaling"
        save_candidate(LimbScaling(), scores, folder)
        run = engine.run.child("limb scaling", stage="transfer")
        run.reopen()
        run.log(scores.summary(), params={"kind": LimbScaling.kind})
        run.end()
        return Outcome(None, scores.summary(), folder, lambda: run)

    def _start(self, engine: Engine, entrant: Entrant) -> Future[list[Outcome]]:
        name = "transfer" if entrant is self._config else f"transfer {entrant.model.kind}"
        trials = entrant.search.budget(engine.config)
        return engine.start(Search(name, entrant.space(), self._trials.train, "merit", trials, self.request))

    def _report(self, engine: Engine, best: dict[str, Outcome], winner: str | None) -> dict[str, Any]:
        """The test people's one turn."""
        note("Testing the transfer models")
        bench, probes = TransferBench(self._test, self._trials.referees()), self._test.probes
        unseen = ~np.isin(probes.motions, self._trials.lessons().motions)
        tested: dict[str, Any] = {}
        shown = {}
        for kind, outcome in best.items():
            transfers = Transfers.by(cast(TransferModel, load_model(inside(outcome.folder, "model"))), self._test)
            scores, shown[TITLES[kind]] = bench.score_transfers(transfers), transfers.transferred
            outcome.get_run().log(_as_tested(scores.summary()), tags={"winner": kind == winner})
            tested[kind] = scores.summary() | {
                "unseen_motions": scores.only(unseen).summary() if unseen.any() else None,
                "validation": outcome.metrics,
                "settings": outcome.config.model_dump() if outcome.config else {},
            }
        headline = {name: tested[winner or LimbScaling.kind][name] for name in scores.summary()}
        engine.run.log(_as_tested(headline))
        save_side_by_side(bench, shown, liveliest(bench)[0], engine.scratch / "transfer.gif")
        engine.run.attach(engine.scratch / "transfer.gif")
        verdict = {"winner": winner} | (
            {} if winner else {"reason": f"no model kept {self._trials.min_retention} of the content"}
        )
        counts = {"test_probes": len(probes), "unseen_probes": int(unseen.sum())}
        return verdict | headline | tested | counts | {"people": self._split._asdict(), "notes": list(self._notes)}

    def _contender(self, kind: str, outcome: Outcome, winner: str | None) -> Contender:
        """The best of each kind has that kind as its alias, so that any of them can be served."""

        def beats(holder: TransferModel) -> bool:
            return (
                choose_or_nearest([self._bench.score(holder), read_scores(outcome.folder)], self._trials.min_retention)
                == 1
            )

        aliases = dict.fromkeys(["champion", kind] if kind == winner else [kind], beats)
        tags = {name: f"{outcome.metrics[name]:.4f}" for name in ("id_score", "content_retention", "paired_error")}
        return Contender(
            "transfer",
            inside(outcome.folder, "model"),
            outcome.get_run(),
            self._validation,
            aliases,
            tags | {"kind": kind},
        )

    def _judge_as_contender(self, judge: Outcome) -> Contender:
        bench = self._bench

        def beats(holder: GaitJudge) -> bool:
            return bench.raw_rank1 > TransferBench(bench.protocol, bench.referees._replace(judge=holder)).raw_rank1

        tags = {"rank1_raw": f"{bench.raw_rank1:.4f}"}
        return Contender("identity", self._judge, judge.get_run(), self._validation, {"champion": beats}, tags)


def _as_tested(measures: dict[str, float]) -> dict[str, float]:
    return {f"test_{name}": value for name, value in measures.items()}
