"""Transfer: the trials of every model and plain limb scaling compete under one rule."""

from typing import Any, cast

import numpy as np
import ray

from kinetune.datasets.store import ClipStore
from kinetune.datasets.transfer_data import TransferData
from kinetune.evaluation.bench import TransferBench
from kinetune.evaluation.pictures import liveliest, save_side_by_side
from kinetune.evaluation.protocol import Protocol
from kinetune.evaluation.referees import cache_folder, judge_folder
from kinetune.evaluation.selection import choose, choose_or_nearest
from kinetune.evaluation.transfers import Transfers
from kinetune.identity.judge import GaitJudge
from kinetune.models import load_model
from kinetune.sweep.champions import Contender
from kinetune.sweep.config import Entrant, TransferSweep
from kinetune.sweep.engine import Engine, Outcome, Search, available_gpus
from kinetune.sweep.task import Result
from kinetune.sweep.transfer_trials import TransferTrials, read_scores, save_candidate
from kinetune.transfer.base import TransferModel
from kinetune.transfer.config import TITLES
from kinetune.transfer.limb_scaling import LimbScaling
from kinetune.transfer.pairs import find_pairs


class TransferTask:
    def __init__(self, store: ClipStore, config: TransferSweep) -> None:
        """Raises TransferUnsupported at once if the data will not do, and otherwise sets the judge training."""
        info, self._config = store.info, config
        data = TransferData.of(store.read(), info.transfer_test_people, info.aligned)
        cache, takes = cache_folder(data.train), ray.put((data.train, data.validation))
        self._trials = TransferTrials(
            takes, info.title, config.unseen_motions, config.min_content_retention, config.judge, cache
        )
        find_pairs(self._trials.lessons())
        Protocol.of(data.validation, data.train)
        # The test people's outsiders are the validation people, whom no model was fitted on.
        self._split, self._test = data.split, Protocol.of(data.test, data.validation)
        self._notes = data.notes
        self._judge, self._judge_training = judge_folder(cache, config.judge), None
        if not self._judge.exists():
            # One call per process, or the idle worker would keep PyTorch's memory for the whole sweep.
            as_task = ray.remote(num_gpus=available_gpus(config.gpus_per_trial), max_calls=1)
            self._judge_training = as_task(TransferTrials.train_referees).remote(self._trials)

    def run(self, engine: Engine) -> Result:
        if self._judge_training is not None:
            engine.progress.note("Training the judge, once for this data")
            ray.get(self._judge_training)
        entries = {LimbScaling.kind: [self._baseline(engine)]}
        entries |= {entrant.model.kind: self._search(engine, entrant) for entrant in self._config.entrants}
        candidates = [(kind, outcome) for kind, outcomes in entries.items() for outcome in outcomes]
        least = self._trials.min_retention
        best = {
            kind: each[choose_or_nearest([read_scores(o.folder) for o in each], least)]
            for kind, each in entries.items()
        }
        winner = None
        if (chosen := choose([read_scores(outcome.folder) for _, outcome in candidates], least)) is not None:
            winner, best[winner] = candidates[chosen]
        summary = self._report(engine, best, winner) | {"judge_reused": self._judge_training is None}
        transfers = [self._contender(kind, outcome, winner) for kind, outcome in best.items()]
        return Result(summary, [*transfers, self._judge_as_contender(engine)])

    @property
    def _bench(self) -> TransferBench:
        return self._trials.bench(False)[0]

    @property
    def _validation(self) -> str:
        return f"people {', '.join(self._split.validation)}"

    def _baseline(self, engine: Engine) -> Outcome:
        scores, folder = self._bench.score(LimbScaling()), engine.folder / "limb-scaling"
        save_candidate(LimbScaling(), scores, folder)
        run = engine.run.child("limb scaling", stage="transfer")
        run.log(scores.summary(), params={"kind": LimbScaling.kind})
        run.end()
        return Outcome(None, run, scores.summary(), folder)

    def _search(self, engine: Engine, entrant: Entrant) -> list[Outcome]:
        name = "transfer" if entrant is self._config else f"transfer {entrant.model.kind}"
        trials, gpus = entrant.search.trials, self._config.gpus_per_trial
        return engine.search(Search(name, entrant.space(), self._trials.train, "merit", trials, True, gpus))

    def _report(self, engine: Engine, best: dict[str, Outcome], winner: str | None) -> dict[str, Any]:
        """The test people's one turn."""
        engine.progress.note("Testing the transfer models")
        bench, probes = TransferBench(self._test, self._trials.referees()), self._test.probes
        unseen = ~np.isin(probes.motions, self._trials.lessons().motions)
        tested: dict[str, Any] = {}
        shown = {}
        for kind, outcome in best.items():
            transfers = Transfers.by(cast(TransferModel, load_model(outcome.folder / "model")), self._test)
            scores, shown[TITLES[kind]] = bench.score_transfers(transfers), transfers.transferred
            outcome.run.log(_as_tested(scores.summary()), tags={"winner": kind == winner})
            tested[kind] = scores.summary() | {
                "unseen_motions": scores.only(unseen).summary() if unseen.any() else None,
                "validation": outcome.metrics,
                "settings": outcome.config.model_dump() if outcome.config else {},
            }
        headline = {name: tested[winner or LimbScaling.kind][name] for name in scores.summary()}
        engine.run.log(_as_tested(headline))
        save_side_by_side(bench, shown, liveliest(bench)[0], engine.folder / "transfer.gif")
        engine.run.attach(engine.folder / "transfer.gif")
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
            "transfer", outcome.folder / "model", outcome.run, self._validation, aliases, tags | {"kind": kind}
        )

    def _judge_as_contender(self, engine: Engine) -> Contender:
        bench = self._bench

        def beats(holder: GaitJudge) -> bool:
            return bench.raw_rank1 > TransferBench(bench.protocol, bench.referees._replace(judge=holder)).raw_rank1

        tags = {"rank1_raw": f"{bench.raw_rank1:.4f}"}
        return Contender("identity", self._judge, engine.run, self._validation, {"champion": beats}, tags)


def _as_tested(measures: dict[str, float]) -> dict[str, float]:
    return {f"test_{name}": value for name, value in measures.items()}
