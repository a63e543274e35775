"""The Ray Serve application."""

import kinetune.cluster  # noqa: F401  sets Ray's environment before any module here imports Ray
