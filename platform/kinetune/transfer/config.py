"""IDPres's settings."""

from typing import Annotated

from pydantic import Field

from kinetune.schema import Schema

Weight = Annotated[float, Field(ge=0)]


class IDPresConfig(Schema):
    # Network
    width: int = Field(
        default=64, ge=4, multiple_of=4, description="Channels of the MC and IM codes; the paper has 128."
    )
    hs_channels: int = Field(default=8, ge=1)
    tpp_scales: tuple[Annotated[int, Field(ge=1, le=16)], ...] = Field(default=(1, 2, 4, 8, 16), min_length=1)
    # Losses
    reconstruction_weight: Weight = 10.0
    overlap_weight: Weight = 10.0
    cycle_weight: Weight = 4.0
    triplet_weight: Weight = 10.0
    adversarial_weight: Weight = 0.5
    triplet_margin: Weight = 0.2
    # Training
    steps: int = Field(default=400, ge=1)
    batch_size: int = Field(default=8, ge=1)
    learning_rate: float = Field(default=2e-3, gt=0)
    limb_scale: float = Field(
        default=1.25, ge=1, description="Limb factors lie between 1 / this and this; the paper has 2."
    )
    seed: int = Field(default=0, ge=0)
    # Departures from the paper
    align_pairs: bool = Field(default=True, description="Put takes of one motion in step before training.")
    random_bodies: bool = Field(default=True, description="Give each sampled person new limb lengths.")
    keep_source_detail: bool = Field(
        default=True, description="Add back what the network cannot reconstruct of the source."
    )
