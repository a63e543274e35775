"""The renderer's settings."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from kinetune.schema import Schema, Share


class RendererConfig(Schema):
    """The defaults are the small preset, for CPUs."""

    model_config = ConfigDict(validate_default=True)  # or a weight would be logged as 5 in one run and 5.0 in the next

    size: Annotated[int, Field(ge=32, le=1024)] = 96  # of the square picture
    widths: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (16, 32, 48)  # each level halves the picture
    layers: PositiveInt = 1  # in a level
    attention: bool = False
    groups: PositiveInt = 4  # of group normalisation
    codes: PositiveInt = 512
    code_size: PositiveInt = 8
    discriminator_width: PositiveInt = 16
    steps: PositiveInt = 2500
    batch: PositiveInt = 2
    learning_rate: PositiveFloat = 2e-3
    decay: bool = True  # of the learning rate, along a cosine
    focus: NonNegativeFloat = 5  # how much more a pixel near the skeleton counts in the L1 loss
    perceptual_weight: NonNegativeFloat = 0.15
    adversarial_weight: NonNegativeFloat = 0.1  # times the ratio of gradient norms
    adversarial_from: Share = 0.7  # of the steps
    augmentation: Annotated[float, Field(ge=0, le=2)] = 1
    puppets: Share = 0.5  # of the examples, in which the limbs are turned
    held_out: Annotated[float, Field(gt=0, le=0.5)] = 0.2  # the end of each video
    max_frames: Annotated[int, Field(ge=20)] = 2000  # of all videos together, as they are kept in memory
    checkpoint_every: PositiveInt = 100
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.size % (factor := 2 ** max(len(self.widths) - 1, 1)):
            raise ValueError(f"with {len(self.widths)} widths, size must be a multiple of {factor}")
        if any(width % self.groups for width in self.widths):
            raise ValueError(f"each of widths must be a multiple of groups, {self.groups}")
        return self


PRESETS = {
    "small": RendererConfig(),
    # The paper gives the size, and takes the rest from VQGAN (Esser et al., 2021).
    "paper": RendererConfig(
        size=512,
        widths=(128, 128, 256, 256, 512),
        layers=2,
        attention=True,
        groups=32,
        codes=1024,
        code_size=256,
        discriminator_width=64,
        steps=100_000,
        batch=4,
        learning_rate=4 * 4.5e-6,
        decay=False,
        focus=0,
        perceptual_weight=1,
        adversarial_weight=0.8,
        adversarial_from=0.25,
        augmentation=0,
        puppets=0,
        checkpoint_every=1000,
    ),
}
