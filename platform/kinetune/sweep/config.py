"""A sweep's settings. The defaults here suit a laptop; tune_configs/ has examples as YAML."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from kinetune.evaluation.selection import MIN_CONTENT_RETENTION
from kinetune.formats.yaml_file import read_yaml
from kinetune.identity.config import JudgeConfig
from kinetune.recognition.config import RecognizerConfig
from kinetune.schema import Schema
from kinetune.sweep.space import Dimension, Space
from kinetune.transfer.config import IDPresConfig, ModelConfig

# The ELBO compares models of the same features under the same prior, and nothing else.
SIZE_FIELDS = {"n_states", "n_mixtures", "max_lag"}


class EngineConfig(Schema):
    seed: int = Field(default=0, ge=0, lt=2**32, description="Of the search; the models have their own.")
    minutes: float | None = Field(default=None, gt=0, description="Searches with no `trials` then go on this long.")
    checkpoint_seconds: float = Field(default=30, ge=0, description="The training that an interruption may cost.")
    reproducible: bool = Field(default=False, description="The same seed gives the same trials, on CPUs.")
    reproducible_trials_at_once: int = Field(default=3, ge=1, description="In each search. It changes the trials.")


class SearchConfig(Schema):
    trials: int = Field(ge=1)
    space: dict[str, Dimension]

    def budget(self, engine: EngineConfig) -> int | None:
        """None if time alone limits the search."""
        return None if engine.minutes and "trials" not in self.model_fields_set else self.trials

    def over(self, base: Schema, fixed: set[str]) -> Space:
        """A field that the user fixed is not searched, unless the user's own space asks for it."""
        own = "space" in self.model_fields_set
        return Space(base, {name: dimension for name, dimension in self.space.items() if own or name not in fixed})


class FeatureSearch(SearchConfig):
    trials: int = Field(default=16, ge=1)
    space: dict[str, Dimension] = {  # noqa: RUF012  pydantic copies defaults
        "mirror": Dimension(choices=[False, True]),
        "pacing": Dimension(low=0.2, high=0.8),
        "amplitude_removed": Dimension(low=0.3, high=0.9),
        "mean_pose_removed": Dimension(low=0.4, high=0.9),
        "components": Dimension(low=10, high=16),
        "whitening": Dimension(low=0, high=0.5),
        "prior_variance": Dimension(low=0.12, high=0.4, log=True),
        "variance_strength": Dimension(low=120, high=600, log=True),
    }


class SizeSearch(SearchConfig):
    trials: int = Field(default=8, ge=1)
    space: dict[str, Dimension] = {  # noqa: RUF012
        "n_states": Dimension(choices=[8, 10, 12, 16]),
        "n_mixtures": Dimension(choices=[1, 2]),
    }

    @model_validator(mode="after")
    def _only_sizes(self) -> Self:
        if others := set(self.space) - SIZE_FIELDS:
            raise ValueError(f"the ELBO cannot choose {', '.join(sorted(others))}; search it under 'features'")
        return self


class TransferSearch(SearchConfig):
    trials: int = Field(default=8, ge=1)
    space: dict[str, Dimension] = Field(default={}, description="Left out, it is the one that suits the model's kind.")


_SCALES = Dimension(choices=[[1], [1, 2, 4], [1, 2, 4, 8, 16]])
_BASELINE_SPACE = {
    "learning_rate": Dimension(low=5e-4, high=5e-3, log=True),
    "limb_scale": Dimension(low=1.1, high=2, log=True),
    "random_bodies": Dimension(choices=[False, True]),
}
TRANSFER_SPACES = {
    "idpres": {
        # Below this, paired error goes on falling, but at the motion's expense.
        "fidelity_weight": Dimension(low=0.35, high=0.8, log=True),
        "length_weight": Dimension(low=0.1, high=2, log=True),
        "learning_rate": Dimension(low=1.5e-3, high=6e-3, log=True),
        "tpp_scales": _SCALES,
    },
    "idpres_paper": {
        "overlap_weight": Dimension(low=2, high=20, log=True),
        "cycle_weight": Dimension(low=1, high=10, log=True),
        "triplet_weight": Dimension(low=1, high=20, log=True),
        "adversarial_weight": Dimension(low=0.05, high=1, log=True),
        "tpp_scales": _SCALES,
    },
    "lcm": _BASELINE_SPACE | {"triplet_weight": Dimension(low=0.01, high=1, log=True)},
    "transmomo": _BASELINE_SPACE | {"triplet_weight": Dimension(low=0.1, high=10, log=True)},
    "mocanet": _BASELINE_SPACE | {"triplet_weight": Dimension(low=0.5, high=80, log=True)},
}


class RecognitionSweep(Schema):
    model: RecognizerConfig = RecognizerConfig()
    features: FeatureSearch = FeatureSearch()
    size: SizeSearch = SizeSearch()
    test_cameras: tuple[str, ...] = Field(default=(), description="Test on these cameras, not on held-out people.")
    cpus_per_trial: int = Field(default=1, ge=1, description="With more, a trial fits its actions in parallel.")
    gpus_per_trial: float = Field(default=0.25, ge=0, le=1, description="For large fits, if the cluster has a GPU.")
    gpu_from_frames: int = Field(default=20_000, ge=0, description="Training frames per action that make a fit large.")

    @field_validator("test_cameras", mode="before")
    @classmethod
    def _as_names(cls, cameras: object) -> object:
        return [str(camera) for camera in cameras] if isinstance(cameras, list) else cameras

    @model_validator(mode="after")
    def _spaces_fit_the_model(self) -> Self:
        for search in (self.features, self.size):
            search.over(self.model, self.model.model_fields_set)
        return self


class Entrant(Schema):
    """One kind of transfer model, and how to search its settings."""

    model: ModelConfig = IDPresConfig()
    search: TransferSearch = TransferSearch()

    def space(self) -> Space:
        usual = {n: d for n, d in TRANSFER_SPACES[self.model.kind].items() if n not in self.model.model_fields_set}
        return Space(self.model, self.search.space if "space" in self.search.model_fields_set else usual)

    @model_validator(mode="after")
    def _space_fits_the_model(self) -> Self:
        if "kind" in self.search.space:
            raise ValueError("kinds have different settings, so a space cannot range over them; list them as rivals")
        self.space()
        return self


class TransferSweep(Entrant):
    rivals: tuple[Entrant, ...] = ()
    unseen_motions: float = Field(default=0.25, ge=0, le=0.5, description="The share that no model trains on.")
    min_content_retention: float = Field(default=MIN_CONTENT_RETENTION, ge=0, le=1, description="Of a champion.")
    judge: JudgeConfig = JudgeConfig()
    cpus_per_trial: int = Field(default=1, ge=1, description="As PyTorch threads.")
    gpus_per_trial: float = Field(default=0.25, ge=0, le=1, description="Used only when the cluster has a GPU.")

    @property
    def entrants(self) -> list[Entrant]:
        return [self, *self.rivals]

    @model_validator(mode="after")
    def _kinds_differ(self) -> Self:
        if len({entrant.model.kind for entrant in self.entrants}) < len(self.entrants):
            raise ValueError("the model and its rivals must each be of another kind")
        return self


class SweepConfig(EngineConfig):
    recognition: RecognitionSweep = RecognitionSweep()
    transfer: TransferSweep = TransferSweep()

    @model_validator(mode="after")
    def _no_clock_decides(self) -> Self:
        timed = any(each.model.seconds or "seconds" in each.search.space for each in self.transfer.entrants)
        if self.reproducible and (self.minutes or timed):
            raise ValueError("a sweep limited by time cannot be reproducible; give trials and steps instead")
        return self

    def essence(self) -> dict[str, Any]:
        """What must stay the same for a sweep to be resumed."""
        return self.model_dump(mode="json", exclude_unset=True, exclude={"minutes", "checkpoint_seconds"})


def read_config(path: Path | None, project_2d: bool = False, minutes: float | None = None) -> SweepConfig:
    config = SweepConfig.check((read_yaml(path) if path else None) or {}, str(path))
    if minutes is not None:
        given = {name: getattr(config, name) for name in config.model_fields_set}
        config = SweepConfig.check(given | {"minutes": minutes}, "--minutes")
    if not project_2d:
        return config
    model = config.recognition.model.model_copy(update={"project_2d": True})
    return config.model_copy(update={"recognition": config.recognition.model_copy(update={"model": model})})
