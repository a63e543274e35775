"""What a user can say about recordings that the files themselves do not."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from kinetune.schema import Schema
from kinetune.skeleton.cleaning import MIN_CONFIDENCE
from kinetune.skeleton.layouts import get_layout
from kinetune.skeleton.orientation import Up

Pixels = Annotated[int, Field(gt=0, le=100_000)]


class ReadOptions(Schema):
    layout: str | None = None  # for files that do not say
    follow: PositiveInt | Literal["left", "right"] = 1  # 1 is the main person
    size: tuple[Pixels, Pixels] | None = None  # the picture's width and height; also as "1920x1080"
    aspect: Annotated[float, Field(ge=0.01, le=100)] | None = None  # width over height; also as "16:9"
    fps: PositiveFloat | None = None
    up: Up | None = None  # for arrays, tables and BVH
    min_confidence: Annotated[float, Field(ge=0)] = MIN_CONFIDENCE

    @field_validator("layout")
    @classmethod
    def _known_layout(cls, name: str | None) -> str | None:
        return name if name is None else get_layout(re.sub(r"[\s_-]", "", name.lower())).name

    @field_validator("size", mode="before")
    @classmethod
    def _width_by_height(cls, size: Any) -> Any:
        if not isinstance(size, str):
            return size
        if not (sides := re.fullmatch(r"\s*(\d+)\s*[xX\u00d7]\s*(\d+)\s*", size)):
            raise ValueError(f"'{size}' is no picture size; write it like 1920x1080")
        return sides.groups()

    @field_validator("aspect", mode="before")
    @classmethod
    def _ratio(cls, aspect: Any) -> Any:
        sides = re.fullmatch(r"([\d.]+)[:/x]([\d.]*[1-9][\d.]*)", aspect) if isinstance(aspect, str) else None
        return float(sides[1]) / float(sides[2]) if sides else aspect
