"""The recogniser's settings."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from kinetune.schema import Schema, Share
from kinetune.skeleton.layouts import get_layout


class RecognizerConfig(Schema):
    # Input
    layout: str | None = Field(default=None, description="The joints to train on. None: as many as all clips have.")
    project_2d: bool = Field(
        default=False, description="Train on 2-D views of 3-D clips, to label pose estimators' output."
    )
    mirror: bool = Field(default=False, description="Also train on mirror images, for actions that have no side.")
    # Features
    recipe: Literal["dynamics", "paper"] = "dynamics"
    frames: int = Field(default=40, ge=3, le=1024, description="Every clip is resampled to this length.")
    pacing: Share = Field(default=0.5, description="0 spaces those frames evenly in time, 1 evenly in movement.")
    amplitude_removed: Share = Field(default=0.6, description="0 keeps how large a movement is, 1 makes all equal.")
    mean_pose_removed: Share = 0.7
    components: int = Field(default=14, ge=1, description="The most principal components kept of each block.")
    variance_kept: float = Field(default=1.0, gt=0, le=1, description="Fewer are kept if they hold this share.")
    whitening: Share = Field(default=0.25, description="0 keeps the components' variances, 1 makes them equal.")
    detail_weight: float = Field(
        default=0.6, gt=0, description="Spread of accelerations and speeds, against positions."
    )
    # Prior
    prior_variance: Annotated[float, Field(gt=0)] | None = Field(
        default=0.2, description="None: half the action's own."
    )
    variance_strength: float = Field(default=300.0, gt=0, description="How many frames the prior variance is worth.")
    concentration: float = Field(default=1e-3, gt=0, description="Of every Dirichlet prior.")
    # Model
    n_states: int = Field(default=8, ge=1)
    n_mixtures: int = Field(default=1, ge=1)
    max_lag: int = Field(default=2, ge=1)
    init: Literal["kmeans", "slices"] = "slices"
    max_iter: int = Field(default=5, ge=1)
    tol: float = Field(default=1e-3, ge=0)
    seed: int = Field(default=0, ge=0, lt=2**32)

    @field_validator("layout")
    @classmethod
    def _known_layout(cls, name: str | None) -> str | None:
        return name and get_layout(name).name
