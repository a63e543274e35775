"""One report on any saved models and one data set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kinetune.datasets.origin import Origin
from kinetune.datasets.reading import read_source
from kinetune.datasets.sources import Source
from kinetune.datasets.splits import OTHER_TEST, RecognitionUnsupported, TransferUnsupported, in_order
from kinetune.datasets.store import clip_digest, fingerprint, in_stored_order
from kinetune.datasets.transfer_data import TransferData
from kinetune.errors import UserError
from kinetune.evaluation.jobs import read_outputs
from kinetune.evaluation.protocol import Protocol
from kinetune.evaluation.recognition_report import add_recognition
from kinetune.evaluation.report import Report, Section
from kinetune.evaluation.transfer_report import TransferReporter
from kinetune.identity.config import JudgeConfig
from kinetune.recognition.recognizer import ActionRecognizer
from kinetune.transfer.base import TransferModel
from kinetune.transfer.learned import LearnedModel

PEOPLE_SHOWN = 10


@dataclass(frozen=True)
class Request:
    recognizer: ActionRecognizer | None
    models: Mapping[str, TransferModel]  # by title
    outputs: Mapping[str, Path]  # other tools' folders, by title
    judges: Sequence[JudgeConfig]
    ablations: bool = False
    test_cameras: Sequence[str] = ()


class Evaluation:
    def __init__(self, source: Source) -> None:
        clips, self.reading = read_source(source)
        self._source, self._clips = source, in_stored_order(clips)
        self.origin = Origin(source.name, source.generated, fingerprint(map(clip_digest, clips)))
        self.title = source.title

    @cached_property
    def _takes(self) -> TransferData:
        return TransferData.of(self._clips, self._source.transfer_test_people, self._source.aligned)

    @cached_property
    def protocol(self) -> Protocol:
        return Protocol.for_test(self._takes)

    def report(self, request: Request, folder: Path) -> Report:
        """Writes it to `folder`. What the data cannot test is left out with its reason, unless nothing is left."""
        report, reasons = Report(), {}
        if request.recognizer is not None:
            try:
                add_recognition(report, request.recognizer, self._clips, self.title, folder, request.test_cameras)
            except RecognitionUnsupported as reason:
                reasons["Recognition"] = str(reason)
        if request.models or request.outputs:
            try:
                outputs = {title: read_outputs(self.protocol, path) for title, path in request.outputs.items()}
                reasons |= self._flattered(request.models)
                models = {title: each for title, each in request.models.items() if title not in reasons}
                if models or outputs:
                    reporter = TransferReporter(self._takes, self.title, request.judges)
                    reporter.add_to(report, models, outputs, folder, request.ablations)
            except TransferUnsupported as reason:
                reasons["Transfer"] = str(reason)
        if not report.sections:
            raise UserError(f"{self.title}: {'. And '.join(reasons.values())}")
        report.sections += [Section(f"{what} skipped", reason) for what, reason in reasons.items()]
        report.numbers |= {"skipped": reasons, "data": self.origin._asdict()}
        report.write(f"Evaluation on {self.title}", folder)
        return report

    def _flattered(self, models: Mapping[str, TransferModel]) -> dict[str, str]:
        """Why some cannot be scored. All are compared on the same probes, so it is the model that is left out."""
        return {
            title: f"{title} was trained on test people ({', '.join(in_order(met)[:PEOPLE_SHOWN])}); {OTHER_TEST}"
            for title, model in models.items()
            if isinstance(model, LearnedModel) and (met := model.schooling.people_met(self._takes.test, self.title))
        }
