"""A sweep's settings. The defaults here suit a laptop; tune_configs/ has examples as YAML."""

from pathlib import Path
from typing import Self

import yaml
from pydantic import Field, model_validator

from kinetune.identity.config import JudgeConfig
from kinetune.recognition.config import RecognizerConfig
from kinetune.schema import Schema
from kinetune.sweep.space import Dimension, Space
from kinetune.transfer.config import IDPresConfig

# The ELBO compares models of the same features under the same prior, and nothing else.
SIZE_FIELDS = {"n_states", "n_mixtures", "max_lag"}


class SearchConfig(Schema):
    trials: int = Field(ge=1)
    space: dict[str, Dimension]

    def over(self, base: Schema, fixed: set[str]) -> Space:
        """A field that the user fixed is not searched, unless the user's own space asks for it."""
        own = "space" in self.model_fields_set
        return Space(base, {name: dimension for name, dimension in self.space.items() if own or name not in fixed})


class FeatureSearch(SearchConfig):
    trials: int = Field(default=24, ge=1)
    space: dict[str, Dimension] = {  # noqa: RUF012  pydantic copies defaults
        "mean_pose_removed": Dimension(low=0, high=1),
        "components": Dimension(low=12, high=28),
        "velocity_weight": Dimension(low=0.6, high=1.6, log=True),
        "whitening": Dimension(low=0, high=0.9),
        "prior_variance": Dimension(low=0.05, high=0.5, log=True),
        "variance_strength": Dimension(low=30, high=600, log=True),
    }


class SizeSearch(SearchConfig):
    trials: int = Field(default=12, ge=1)
    space: dict[str, Dimension] = {  # noqa: RUF012
        "n_states": Dimension(choices=[6, 8, 10, 12]),
        "n_mixtures": Dimension(choices=[1, 2, 3]),
    }

    @model_validator(mode="after")
    def _only_sizes(self) -> Self:
        if others := set(self.space) - SIZE_FIELDS:
            raise ValueError(f"the ELBO cannot choose {', '.join(sorted(others))}; search it under 'features'")
        return self


class TransferSearch(SearchConfig):
    trials: int = Field(default=6, ge=1)
    space: dict[str, Dimension] = {  # noqa: RUF012
        "overlap_weight": Dimension(low=2, high=20, log=True),
        "cycle_weight": Dimension(low=1, high=10, log=True),
        "triplet_weight": Dimension(low=1, high=20, log=True),
        "adversarial_weight": Dimension(low=0.05, high=1, log=True),
        "tpp_scales": Dimension(choices=[[1], [1, 2, 4], [1, 2, 4, 8, 16]]),
    }


class RecognitionSweep(Schema):
    model: RecognizerConfig = RecognizerConfig()
    features: FeatureSearch = FeatureSearch()
    size: SizeSearch = SizeSearch()

    @model_validator(mode="after")
    def _spaces_fit_the_model(self) -> Self:
        for search in (self.features, self.size):
            search.over(self.model, self.model.model_fields_set)
        return self


class TransferSweep(Schema):
    model: IDPresConfig = IDPresConfig()
    search: TransferSearch = TransferSearch()
    judge: JudgeConfig = JudgeConfig()
    gpus_per_trial: float = Field(default=0.25, ge=0, le=1, description="Used only when the cluster has a GPU.")

    @model_validator(mode="after")
    def _space_fits_the_model(self) -> Self:
        self.search.over(self.model, self.model.model_fields_set)
        return self


class SweepConfig(Schema):
    seed: int = Field(default=0, ge=0, lt=2**32, description="Of the search; the models have their own.")
    recognition: RecognitionSweep = RecognitionSweep()
    transfer: TransferSweep = TransferSweep()


def read_config(path: Path | None) -> SweepConfig:
    return SweepConfig.check(yaml.safe_load(path.read_bytes()) or {}, str(path)) if path else SweepConfig()
