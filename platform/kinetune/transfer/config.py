"""The settings of each trainable transfer model. A field `x_weight` weighs the loss `x`, and 0 turns it off."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from kinetune.schema import Schema

Weight = Annotated[float, Field(ge=0)]
Width = Annotated[int, Field(ge=8, multiple_of=8, description="Channels of the motion code; other layers follow.")]
Count = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(gt=0)]
Scales = Annotated[tuple[Annotated[int, Field(ge=1, le=16)], ...], Field(min_length=1)]


class TrainingConfig(Schema):
    momentum: ClassVar[float] = 0.5  # Adam's first beta; low, as is usual beside a discriminator

    kind: str
    width: Width = 128
    steps: Count = 2000
    seconds: Rate | None = Field(default=None, description="Train for this long, in place of `steps`.")
    batch_size: Count = 16
    learning_rate: Rate = 1e-3
    precision: Literal["float32", "bfloat16"] = "float32"
    compile: bool = Field(default=False, description="Use torch.compile, with CUDA graphs on a GPU.")
    align_pairs: bool = Field(default=True, description="Put two people's takes of a motion in step.")
    seed: int = Field(default=0, ge=0)


class _Switches(TrainingConfig):
    """The parts of IDPres that the paper's Table VII removes."""

    tpp_scales: Scales = (1, 2, 4, 8, 16)
    identity_weights: bool = True
    adain: bool = True
    instance_norm: bool = True


class IDPresConfig(_Switches):
    momentum: ClassVar[float] = 0.9

    kind: Literal["idpres"] = "idpres"
    width: Width = 32
    tpp_scales: Scales = (1, 2, 4)
    instance_norm: bool = False
    posture: bool = Field(default=True, description="Carry over how the target's poses differ from typical ones.")
    steps: Count = 800
    batch_size: Count = 4
    learning_rate: Rate = 3e-3
    paired_weight: Weight = 1.0
    fidelity_weight: Weight = 0.5
    length_weight: Weight = 0.5


class BodyScaling(TrainingConfig):
    limb_scale: float = Field(default=2, ge=1, description="Limb factors lie between 1 / this and this.")
    random_bodies: bool = Field(default=False, description="Give each sampled person new limb lengths.")


class PaperConfig(_Switches, BodyScaling):
    kind: Literal["idpres_paper"] = "idpres_paper"
    hs_channels: Count = 8
    align_pairs: bool = False
    reconstruction_weight: Weight = 10.0
    overlap_weight: Weight = 10.0
    cycle_weight: Weight = 4.0
    triplet_weight: Weight = 10.0
    adversarial_weight: Weight = 0.5


class LCMConfig(BodyScaling):
    momentum: ClassVar[float] = 0.9

    kind: Literal["lcm"] = "lcm"
    reconstruction_weight: Weight = 1.0
    triplet_weight: Weight = 1.0


class TransMoMoConfig(BodyScaling):
    kind: Literal["transmomo"] = "transmomo"
    learning_rate: Rate = 2e-4
    align_pairs: bool = False
    reconstruction_weight: Weight = 10.0
    cross_weight: Weight = 4.0
    invariance_weight: Weight = 2.0
    triplet_weight: Weight = 10.0
    adversarial_weight: Weight = 2.0


class MoCaNetConfig(BodyScaling):
    kind: Literal["mocanet"] = "mocanet"
    learning_rate: Rate = 1e-4
    align_pairs: bool = False
    reconstruction_weight: Weight = 15.0
    canonical_weight: Weight = 10.0
    invariance_weight: Weight = 2.0
    triplet_weight: Weight = 80.0
    adversarial_weight: Weight = 2.0


def _with_kind(values: Any) -> Any:
    return {"kind": "idpres"} | values if isinstance(values, dict) else values


ModelConfig = Annotated[
    IDPresConfig | PaperConfig | LCMConfig | TransMoMoConfig | MoCaNetConfig,
    Field(discriminator="kind"),
    BeforeValidator(_with_kind),
]

TITLES = {
    "idpres": "IDPres",
    "idpres_paper": "IDPres as published",
    "lcm": "LCM",
    "transmomo": "TransMoMo",
    "mocanet": "MoCaNet",
    "limb_scaling": "Limb scaling",
}

# Table VII, and the parts that the default adds. Each applies to the kinds that have its fields.
ABLATIONS: dict[str, dict[str, Any]] = {
    "without TPP": {"tpp_scales": (1,)},
    "without W_id": {"identity_weights": False},
    "without TPP and W_id": {"tpp_scales": (1,), "identity_weights": False},
    "without AdaIN": {"adain": False},
    "without triplets": {"triplet_weight": 0},
    "without self-reconstruction": {"reconstruction_weight": 0, "adversarial_weight": 0},
    "without the overlap scheme": {"overlap_weight": 0},
    "without the non-overlap scheme": {"cycle_weight": 0},
    "without posture": {"posture": False},
    "without the fidelity loss": {"fidelity_weight": 0},
}


def ablations(config: TrainingConfig) -> dict[str, TrainingConfig]:
    """Nothing for a baseline."""
    fields = type(config).model_fields.keys() if isinstance(config, _Switches) else set()
    return {name: config.model_copy(update=change) for name, change in ABLATIONS.items() if change.keys() <= fields}
