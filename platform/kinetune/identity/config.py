"""The judge's settings."""

from pydantic import Field

from kinetune.schema import Schema


class JudgeConfig(Schema):
    steps: int = Field(default=200, ge=1)
    people_per_batch: int = Field(default=6, ge=2)
    takes_per_person: int = Field(default=4, ge=2)
    crop_frames: int = Field(default=16, ge=8, le=64, description="Training looks at stretches of this many frames.")
    learning_rate: float = Field(default=5e-3, gt=0)
    margin: float = Field(default=0.2, gt=0)
    seed: int = Field(default=0, ge=0)
