"""Transfer: IDPres trials and plain limb scaling compete under one rule."""

import hashlib
from functools import partial
from typing import Any

import numpy as np
import ray

from kinetune.datasets.splits import split_for_transfer
from kinetune.datasets.store import ClipStore
from kinetune.drawing.animation import save_animation
from kinetune.evaluation.bench import TransferBench
from kinetune.evaluation.protocol import Protocol
from kinetune.evaluation.referees import REFEREES_VERSION, Referees
from kinetune.evaluation.selection import MIN_CONTENT_RETENTION, choose, choose_or_nearest
from kinetune.identity.judge import GaitJudge
from kinetune.model_folder import read_model
from kinetune.settings import home
from kinetune.skeleton.geometry import root_relative
from kinetune.skeleton.layouts import BODY15
from kinetune.sweep.champions import Contender
from kinetune.sweep.config import TransferSweep
from kinetune.sweep.engine import Engine, Outcome, Search, available_gpus
from kinetune.sweep.task import Result
from kinetune.sweep.transfer_trials import TransferTrials, read_scores, save_candidate
from kinetune.transfer.base import TransferModel
from kinetune.transfer.idpres import IDPres
from kinetune.transfer.limb_scaling import LimbScaling
from kinetune.transfer.sampling import trainable


class TransferTask:
    def __init__(self, store: ClipStore, config: TransferSweep) -> None:
        """Raises TransferUnsupported at once if the data will not do, and otherwise sets the judge training."""
        self._config = config
        self._split = split = split_for_transfer(store.read(), store.info.transfer_test_people)
        key = repr((REFEREES_VERSION, store.info.fingerprint, split.train, config.judge.model_dump()))
        referees = home() / "referees" / hashlib.sha256(key.encode()).hexdigest()[:16]
        self._trials = TransferTrials(store.folder, split, referees)
        trainable(self._trials.takes(split.train))
        self._validation, self._test = (Protocol.of(self._trials.takes(people)) for people in split[1:])
        self._judge_training = None
        if not referees.exists():
            # One call per process, or the idle worker would keep PyTorch's memory for the whole sweep.
            task = ray.remote(num_gpus=available_gpus(config.gpus_per_trial), max_calls=1)(
                TransferTrials.train_referees
            )
            self._judge_training = task.remote(self._trials, config.judge)

    def run(self, engine: Engine) -> Result:
        if self._judge_training is not None:
            engine.progress.note("Training the GaitGraph judge, once for this data")
            ray.get(self._judge_training)
        baseline = self._baseline(engine)
        trials = self._search(engine, baseline.metrics["paired_error"])
        candidates = [baseline, *trials]
        chosen = choose([read_scores(candidate.folder) for candidate in candidates])
        winner = None if chosen is None else candidates[chosen]
        idpres = winner if chosen else trials[choose_or_nearest([read_scores(trial.folder) for trial in trials])]
        assert idpres is not None
        summary = self._report(engine, baseline, idpres, winner)
        return Result(
            summary | {"judge_reused": self._judge_training is None}, self._contenders(engine, idpres, winner)
        )

    def _baseline(self, engine: Engine) -> Outcome:
        scores, folder = self._trials.bench().score(LimbScaling()), engine.folder / "limb-scaling"
        save_candidate(LimbScaling(), scores, folder)
        run = engine.run.child("limb scaling", stage="transfer")
        run.log(scores.summary())
        run.end()
        return Outcome(None, run, scores.summary(), folder)

    def _search(self, engine: Engine, baseline_error: float) -> list[Outcome]:
        model, search = self._config.model, self._config.search
        trial = partial(self._trials.train, baseline_error=baseline_error)
        space = search.over(model, model.model_fields_set)
        return engine.search(
            Search("transfer", space, trial, "merit", search.trials, True, self._config.gpus_per_trial)
        )

    def _report(self, engine: Engine, baseline: Outcome, idpres: Outcome, winner: Outcome | None) -> dict[str, Any]:
        """The test people's one turn. The validation people are their outsiders, whom no model was fitted on."""
        bench = TransferBench(
            self._test, self._trials.takes(self._split.validation), Referees.load(self._trials.referees)
        )
        models = [LimbScaling(), IDPres.from_saved(read_model(idpres.folder / "model"))]
        tested: dict[str, Any] = {}
        for model, outcome in zip(models, (baseline, idpres), strict=True):
            scores = bench.score(model).summary()
            outcome.run.log(
                {f"test_{name}": value for name, value in scores.items()}, tags={"winner": outcome is winner}
            )
            tested[model.kind] = scores | {"validation": outcome.metrics}
        tested["idpres"]["settings"] = idpres.config.model_dump()
        kind = "idpres" if winner is idpres else "limb_scaling"
        headline = {name: tested[kind][name] for name in scores}
        engine.run.log({f"test_{name}": value for name, value in headline.items()})
        self._animate(engine, bench, models)
        verdict = (
            {"winner": kind}
            if winner
            else {"winner": None, "reason": f"no model kept {MIN_CONTENT_RETENTION} of the content"}
        )
        return verdict | headline | tested | {"people": self._split._asdict(), "test_probes": len(self._test.probes)}

    def _animate(self, engine: Engine, bench: TransferBench, models: list[TransferModel]) -> None:
        _, probes, partners = bench.protocol
        poses = root_relative(probes.joints, BODY15)
        liveliest = np.ptp(poses, axis=1).sum(axis=(1, 2)).argmax()
        panels = {f"source: {probes.motions[liveliest]}": poses[liveliest]}
        panels |= {
            model.kind.replace("_", " "): bench.transfer(model, [partners.people])[0][liveliest] for model in models
        }
        panels["the target's own take"] = bench.truth[liveliest]
        save_animation(panels, BODY15, engine.folder / "transfer.gif")
        engine.run.attach(engine.folder / "transfer.gif")

    def _contenders(self, engine: Engine, idpres: Outcome, winner: Outcome | None) -> list[Contender]:
        bench, validation = self._trials.bench(), f"people {', '.join(self._split.validation)}"

        def judges_better(holder: GaitJudge) -> bool:
            referees = Referees.load(self._trials.referees)._replace(judge=holder)
            return (
                bench.raw_rank1
                > TransferBench(self._validation, self._trials.takes(self._split.train), referees).raw_rank1
            )

        def contender(outcome: Outcome) -> Contender:
            def beats(holder: TransferModel) -> bool:
                return choose_or_nearest([bench.score(holder), read_scores(outcome.folder)]) == 1

            aliases = [alias for alias, owner in (("champion", winner), ("idpres", idpres)) if owner is outcome]
            tags = {name: f"{outcome.metrics[name]:.4f}" for name in ("id_score", "content_retention", "paired_error")}
            tags["kind"] = IDPres.kind if outcome is idpres else LimbScaling.kind
            return Contender(
                "transfer", outcome.folder / "model", outcome.run, validation, dict.fromkeys(aliases, beats), tags
            )

        transfers = (
            [contender(idpres)] if winner is None or winner is idpres else [contender(winner), contender(idpres)]
        )
        tags = {"rank1_raw": f"{bench.raw_rank1:.4f}"}
        judge = Contender(
            "identity", self._trials.referees / "judge", engine.run, validation, {"champion": judges_better}, tags
        )
        return [*transfers, judge]
