"""The recogniser's settings."""

from typing import Literal

from pydantic import Field

from kinetune.schema import Schema


class RecognizerConfig(Schema):
    # Features
    frames: int = Field(default=32, ge=2, le=1024, description="Every clip is resampled to this length.")
    mean_pose_removed: float = Field(
        default=0.7, ge=0, le=1, description="Share of a clip's mean pose that is subtracted."
    )
    smoothing: float = Field(
        default=1.0, ge=0, description="Gaussian width, in frames, applied before taking velocities."
    )
    components: int = Field(
        default=20, ge=1, description="Principal components kept of positions, and again of velocities."
    )
    velocity_weight: float = Field(
        default=1.0, gt=0, description="Spread of the velocity block, relative to positions."
    )
    whitening: float = Field(
        default=0.0, ge=0, le=1, description="0 keeps the components' variances; 1 makes them equal."
    )
    # Prior
    prior_variance: float = Field(default=0.2, gt=0, description="As a share of the mean feature variance.")
    variance_strength: float = Field(default=300.0, gt=0, description="How many frames the prior variance is worth.")
    concentration: float = Field(default=1e-3, gt=0, description="Of every Dirichlet prior.")
    # Model
    n_states: int = Field(default=8, ge=1)
    n_mixtures: int = Field(default=1, ge=1)
    max_lag: int = Field(default=2, ge=1)
    init: Literal["kmeans", "slices"] = "slices"
    max_iter: int = Field(default=10, ge=1)
    tol: float = Field(default=1e-3, ge=0)
    seed: int = Field(default=0, ge=0)
