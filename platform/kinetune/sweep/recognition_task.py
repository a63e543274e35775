"""Recognition: features and prior by validation, then states and mixtures by the ELBO."""

from kinetune.cluster.capacity import Request
from kinetune.datasets.splits import in_order
from kinetune.datasets.store import ClipStore
from kinetune.evaluation.plots import save_lag_posteriors
from kinetune.evaluation.recognition_report import score_recognizer
from kinetune.model_folder import read_model
from kinetune.progress import note
from kinetune.recognition.calibration import Calibration
from kinetune.recognition.inputs import common_layout
from kinetune.recognition.insight import lag_probabilities
from kinetune.recognition.recognizer import ActionRecognizer
from kinetune.recognition.trained import TrainedRecognizer
from kinetune.skeleton.layouts import BODY15
from kinetune.sweep.campaign import Outcome
from kinetune.sweep.champions import Contender
from kinetune.sweep.config import RecognitionSweep
from kinetune.sweep.engine import Engine
from kinetune.sweep.recognition_trials import HeldOut, RecognitionTrials
from kinetune.sweep.task import Result
from kinetune.sweep.trials import Search

CHOSEN_BY = "validation_likelihood"
FEATURES_TIME = 0.8  # of a time limit; the search for a size has the rest


class RecognitionTask:
    def __init__(self, store: ClipStore, config: RecognitionSweep) -> None:
        self._config, self._title = config, store.info.origin.title
        self._trials = RecognitionTrials(store.folder, config.test_cameras, config.cpus_per_trial > 1)
        clips, split = self._trials.read()
        self._test_clips, self._validation = [clips[n] for n in split.test], split.validation
        self._model, self._notes = config.model, []
        frames_per_action = config.model.frames * len(split.train) / len({clips[n].action for n in split.train})
        large = frames_per_action >= config.gpu_from_frames and config.cpus_per_trial == 1
        self.request = Request(gpus=config.gpus_per_trial if large else 0, helpers=config.cpus_per_trial - 1)
        # Settled here, from all clips, so that no fold's model meets a clip that it cannot take.
        if len({clip.axes for clip in clips}) > 1 and not self._model.project_2d:
            self._model = self._model.model_copy(update={"project_2d": True})
            self._notes.append("some clips are 2-D and some 3-D, so the recogniser is 2-D")
        if self._model.layout is None and not self._model.project_2d:
            self._model = self._model.model_copy(update={"layout": common_layout(clips)})
        for clip in {clip.layout: clip for clip in clips}.values():
            clip.to_layout(self._model.layout or BODY15.name)
        if untrained := in_order({clip.action for clip in self._test_clips} - {clips[n].action for n in split.train}):
            self._notes.append(f"no training clip shows {', '.join(untrained)}, so the recogniser cannot name them")

    def run(self, engine: Engine) -> Result:
        features, winner = self._search(engine)
        note("Calibrating and testing the recogniser")
        model, same_size = ActionRecognizer.from_saved(read_model(winner.folder)), winner.config == features.config
        held_out = HeldOut.read(features.folder) if same_size else self._trials.held_out(winner.config)
        model.calibration_ = Calibration.fit(*held_out)
        model.save(folder := engine.scratch / "recognizer")
        validated = held_out.metrics()
        scores = self._test(model, engine) | validated
        (run := winner.get_run()).log(scores, tags={"winner": True})
        engine.run.log(scores | winner.metrics)

        def beats(holder: TrainedRecognizer) -> bool:
            config = holder.front_end_.config
            if config == winner.config:
                return False
            return tuple(validated.values()) > tuple(self._trials.held_out(config).metrics().values())

        setting = f"{self._validation}; {model.axes_}-D {model.layout_}; cameras {list(self._config.test_cameras)}"
        tags = {name: f"{value:.4f}" for name, value in validated.items()}
        contender = Contender("recognition", folder, run, setting, {"champion": beats}, tags)
        details = {
            "validation": self._validation,
            "test_clips": len(self._test_clips),
            "test_people": in_order(clip.person for clip in self._test_clips),
            "notes": self._notes,
            "settings": dict(winner.config),
        }
        return Result(scores | winner.metrics | details, [contender])

    def _search(self, engine: Engine) -> tuple[Outcome, Outcome]:
        """The best trial of each stage."""
        model, features, size = self._model, self._config.features, self._config.size
        fixed, trials = model.model_fields_set, self._trials
        space, budget = features.over(model, fixed), features.budget(engine.config)
        first = Search("recognition features", space, trials.validate, CHOSEN_BY, budget, self.request, FEATURES_TIME)
        space = size.over((best := engine.search(first)[0]).config, fixed)
        return best, engine.search(Search("recognition size", space, trials.fit, "elbo", size.trials, self.request))[0]

    def _test(self, model: ActionRecognizer, engine: Engine) -> dict[str, float]:
        confusions, lags = engine.scratch / "confusion_matrix.png", engine.scratch / "lag_posteriors.png"
        scores = score_recognizer(model, self._test_clips, self._title, confusions)
        save_lag_posteriors(dict(zip(model.classes_, map(lag_probabilities, model.bank_.actions), strict=True)), lags)
        for picture in (confusions, lags):
            engine.run.attach(picture)
        return scores
