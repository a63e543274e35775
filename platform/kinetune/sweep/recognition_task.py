"""Recognition: features and prior by validation, then states and mixtures by the ELBO."""

import numpy as np

from kinetune.datasets.store import ClipStore
from kinetune.evaluation.plots import save_confusion_matrix
from kinetune.model_folder import read_model
from kinetune.recognition.config import RecognizerConfig
from kinetune.recognition.recognizer import ActionRecognizer
from kinetune.sweep.champions import Contender
from kinetune.sweep.config import RecognitionSweep
from kinetune.sweep.engine import Engine, Outcome, Search
from kinetune.sweep.recognition_trials import RecognitionTrials
from kinetune.sweep.task import Result


class RecognitionTask:
    def __init__(self, store: ClipStore, config: RecognitionSweep, project_2d: bool) -> None:
        self._config, self._title = config, store.info.title
        self._trials = RecognitionTrials(store.folder, project_2d)
        self._clips, self._split = self._trials.data()

    def run(self, engine: Engine) -> Result:
        winner = self._search(engine)
        model = ActionRecognizer.from_saved(read_model(winner.folder))
        validated = self._validation_accuracy(winner.config)
        tested = self._test(model, engine)
        winner.run.log({"validation_accuracy": validated, "test_accuracy": tested}, tags={"winner": True})
        scores = {"test_accuracy": tested, "validation_accuracy": validated, "elbo": winner.metrics["elbo"]}
        engine.run.log(scores)

        def beats(holder: ActionRecognizer) -> bool:
            return validated > self._validation_accuracy(holder.front_end_.config)

        validation = f"{self._split.validation}, {model.axes_}-D"
        tags = {"validation_accuracy": f"{validated:.4f}"}
        details = {"validation": self._split.validation, "test_clips": len(self._split.test)}
        summary = scores | details | {"settings": winner.config.model_dump()}
        return Result(
            summary, [Contender("recognition", winner.folder, winner.run, validation, {"champion": beats}, tags)]
        )

    def _search(self, engine: Engine) -> Outcome:
        model, features, size = self._config.model, self._config.features, self._config.size
        space = features.over(model, model.model_fields_set)
        best = engine.search(
            Search("recognition features", space, self._trials.validate, "validation_accuracy", features.trials)
        )[0]
        space = size.over(best.config, model.model_fields_set)
        return engine.search(Search("recognition size", space, self._trials.fit, "elbo", size.trials))[0]

    def _validation_accuracy(self, config: RecognizerConfig) -> float:
        return next(self._trials.validate(config)).metrics["validation_accuracy"]

    def _test(self, model: ActionRecognizer, engine: Engine) -> float:
        clips = [self._clips[n] for n in self._split.test]
        true, predicted = [str(clip.action) for clip in clips], model.predict(clips)
        accuracy, picture = float(np.mean(predicted == true)), engine.folder / "confusion_matrix.png"
        save_confusion_matrix(true, predicted.tolist(), f"{self._title}: {accuracy:.1%} of test clips", picture)
        engine.run.attach(picture)
        return accuracy
