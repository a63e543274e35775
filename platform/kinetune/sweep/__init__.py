"""Ray Data preparation, Tune with Optuna, and choosing champions."""

import kinetune.cluster  # noqa: F401  sets Ray's environment before any module here imports Ray
