"""The shapes of answers, for the OpenAPI document. Answers are built as plain data; tests hold them to these."""

from pydantic import Field

from kinetune.payloads import ClipPayload, Joints
from kinetune.schema import Schema

Action = str | float | bool  # whatever the labels were


class Refusal(Schema):
    detail: str = Field(description="The cause, and the remedy.")


class _Versioned(Schema):
    model: str
    version: int
    notes: list[str] = Field([], description="What reading the files assumed or skipped.")


class Guess(Schema):
    action: Action
    probability: float


class Recognized(Guess):
    unknown: bool | None = Field(description="Whether the motion is unlike every action; null if not calibrated.")
    runners_up: list[Guess]


class Recognition(_Versioned, Recognized):
    pass


class BatchResult(Recognized):
    file: str | None = None


class Batch(_Versioned):
    results: list[BatchResult] = Field(description="In the order of the clips.")


class Segment(Guess):
    start: int
    end: int = Field(description="The first frame after it.")


class Segments(_Versioned):
    segments: list[Segment]


class Transfer(_Versioned):
    joints: Joints = Field(description="2-D, in the source's frame and length.")
    layout: str
    projected: bool = Field(description="Whether the source was 3-D.")


class Match(Schema):
    person: str
    distance: float


class Ranking(_Versioned):
    people: list[Match] = Field(description="Nearest first.")


class Model(Schema):
    model: str
    version: int | None = Field(description="What is being served; null if nothing is.")
    problem: str | None = Field(description="Why that may not be the registry's champion.")
    replicas: int
    kind: str | None = None
    layout: str | None = None
    axes: int | None = None
    actions: list[Action] | None = None
    factors: list[str] | None = Field(None, description="What a transfer can take from the target.")


class Models(Schema):
    recognition: Model
    transfer: Model
    identity: Model
    renderer: Model | None = Field(None, description="Only where the project has one.")


class Health(Schema):
    status: str


class Layout(Schema):
    joints: list[str]
    parents: list[int] = Field(description="Each joint's parent; the root is its own.")


class NamedClip(Schema):
    name: str
    clip: ClipPayload


class Clips(Schema):
    clips: list[NamedClip]
    notes: list[str] = Field([])
