"""Everything that the IDPres paper reports, for any models on one data set's test people."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kinetune.datasets.performances import Performances
from kinetune.datasets.transfer_data import TransferData
from kinetune.evaluation import pictures, transfer_tables
from kinetune.evaluation.bench import TransferBench
from kinetune.evaluation.protocol import Protocol
from kinetune.evaluation.referees import Referees, cache_folder, judge_folder
from kinetune.evaluation.replay import Replay
from kinetune.evaluation.report import Report, Section
from kinetune.evaluation.transfer_measures import measure, swaps
from kinetune.evaluation.transfers import Transfers
from kinetune.identity.config import JUDGE_TITLES, JudgeConfig
from kinetune.model_folder import holds_model
from kinetune.progress import counted, note
from kinetune.transfer.base import TransferModel
from kinetune.transfer.config import TITLES, ablations
from kinetune.transfer.learned import LearnedModel
from kinetune.transfer.limb_scaling import LimbScaling
from kinetune.transfer.training import train

SCALING, REPLAY = TITLES[LimbScaling.kind], "Replay (a control)"
ANIMATIONS = 3
MODELS_ANIMATED = 3  # and limb scaling


class TransferReporter:
    def __init__(self, data: TransferData, title: str, judges: Sequence[JudgeConfig]) -> None:
        """Trains the judges, unless an earlier report or sweep on this data has."""
        self._data, self._title, self._protocol = data, title, Protocol.for_test(data)
        self._benches: dict[str, TransferBench] = {}
        cache = cache_folder(data.train)
        for judge in judges:
            if not holds_model(judge_folder(cache, judge)):
                note(f"Training the {JUDGE_TITLES[judge.architecture]} judge, once for this data")
            self._benches[judge.architecture] = TransferBench(self._protocol, Referees.of(data.train, judge, cache))
        self._bench = self._benches[judges[0].architecture]

    def add_to(
        self,
        report: Report,
        models: Mapping[str, TransferModel],
        outputs: Mapping[str, Transfers],
        folder: Path,
        ablate: bool = False,
    ) -> None:
        """Models and other tools' outputs are keyed by title. Pictures go to `folder`."""
        learned = {title: model for title, model in models.items() if isinstance(model, LearnedModel)}
        lessons = self._lessons(list(learned.values()))
        controls = {SCALING: LimbScaling(), REPLAY: Replay(lessons, self._bench.referees.content)}
        transfers = dict(outputs) | {
            t: Transfers.by(model, self._protocol) for t, model in {**models, **controls}.items()
        }
        unseen, measures = ~np.isin(self._protocol.probes.motions, lessons.motions), {}
        for title, each in counted(transfers.items(), "Scoring", "models"):
            measures[title] = measure(each, self._benches, unseen)
        report.sections += [self._setting(learned), *transfer_tables.comparisons(measures)]
        for title, model in learned.items():
            measures[title]["trained_on"] = model.schooling.data
            if "im" in model.factors:
                measures[title]["swaps"] = swaps(model, self._bench)
                report.sections.append(transfer_tables.swap_table(title, measures[title]["swaps"]))
            if ablate and (variants := self._ablations(model)):
                measures[title]["ablations"] = variants
                report.sections.append(transfer_tables.ablation_table(title, variants))
        report.sections += self._pictures(
            {t: each.transferred for t, each in transfers.items() if t != REPLAY}, learned, folder
        )
        report.numbers["transfer"] = {
            "people": self._data.split._asdict(),
            "probes": len(unseen),
            "notes": list(self._data.notes),
            "models": measures,
        }
        report.metrics |= {
            f"{_slug(title)}/{name}": value
            for title, each in measures.items()
            for name, value in each.items()
            if isinstance(value, float)
        }

    def _lessons(self, models: list[LearnedModel]) -> Performances:
        """The training takes of the motions that some model knows, or all if none knows any."""
        takes = self._data.train
        known = np.isin(takes.motions, [motion for model in models for motion in model.schooling.motions])
        return takes[known] if known.any() else takes

    def _setting(self, models: Mapping[str, LearnedModel]) -> Section:
        split, rows = self._data.split, []
        for title, model in models.items():
            data, people, motions, *_ = schooling = model.schooling
            met = (schooling.people_met(takes, self._title) for takes in (self._data.train, self._data.validation))
            test = "on other people" if any(met) else "cross-domain"
            trained = f"{data or 'unnamed data'}, {len(people)} people, {len(motions)} motions"
            rows.append({"Model": title, "Trained on": trained, "This test is": test})
        text = (
            f"Tested on {len(split.test)} people, with {len(self._protocol.gallery)} takes in the gallery. Judges and "
            f"the content recogniser were fitted on {len(split.train)} others. Brackets hold 95% bootstrap intervals "
            "over performances. The replay control plays a training example of the motion that it recognises."
        )
        return Section("Transfer", text + "".join(f" Note: {each}." for each in self._data.notes), rows)

    def _ablations(self, model: LearnedModel) -> dict[str, dict[str, Any]]:
        variants, results = ablations(model.config), {}
        trained = {"whole": model.config} | variants if variants else {}
        for name, config in counted(trained.items(), f"Ablating {TITLES[model.kind]}", "trainings"):
            scores = self._bench.score(train(self._lessons([model]), config))
            results[name] = scores.summary() | {"intervals": scores.intervals()}
        return results

    def _pictures(self, shown: dict[str, Any], models: Mapping[str, LearnedModel], folder: Path) -> list[Section]:
        note("Drawing the report's pictures")
        bench, animations, animated = self._bench, [], dict(list(shown.items())[:MODELS_ANIMATED])
        animated[SCALING] = shown[SCALING]
        for number, probe in enumerate(pictures.liveliest(bench)[:ANIMATIONS], 1):
            animations.append(folder / f"transfer-{number}.gif")
            pictures.save_side_by_side(bench, animated, probe, animations[-1])
        pictures.save_identity_histograms(bench, shown, histograms := folder / "identity-histograms.png")
        sections = [
            Section("Side by side", "The probes that move most.", pictures=animations),
            Section(
                "Identity histograms", "A transfer should lie nearer its target than its source.", pictures=[histograms]
            ),
        ]
        for number, (title, model) in enumerate(models.items(), 1):
            if "im" in model.factors:
                pictures.save_code_maps(bench, model, codes := folder / f"codes-{number}.png")
                text = "By t-SNE. MC should group by motion, and IM and HS by person."
                sections.append(Section(f"Codes: {title}", text, pictures=[codes]))
        return sections


def _slug(title: str) -> str:
    """MLflow takes few characters in a metric's name."""
    return re.sub(r"\W+", "_", title.lower()).strip("_")[:100] or "model"
