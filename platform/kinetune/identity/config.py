"""The judge's settings."""

from typing import Literal

from pydantic import Field

from kinetune.schema import Schema

Architecture = Literal["gaitgraph", "gaitgraph2", "gait_tr"]
JUDGE_TITLES = {"gaitgraph": "GaitGraph", "gaitgraph2": "GaitGraph2", "gait_tr": "Gait-TR"}
EMBEDDING = 128


class JudgeConfig(Schema):
    architecture: Architecture = "gaitgraph"
    steps: int = Field(default=200, ge=1)
    people_per_batch: int = Field(default=6, ge=2)
    takes_per_person: int = Field(default=4, ge=2)
    crop_frames: int = Field(default=8, ge=8, le=64, description="Training looks at stretches of this many frames.")
    identities: int = Field(
        default=200, ge=0, description="With fewer training people, they are given other bodies to make up this many."
    )
    learning_rate: float = Field(default=1e-2, gt=0)
    margin: float = Field(default=0.2, gt=0)
    seed: int = Field(default=0, ge=0)
