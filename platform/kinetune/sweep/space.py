"""Search spaces over the fields of a config."""

import json
from itertools import product
from math import prod
from typing import Any, Self

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from pydantic import Field, model_validator

from kinetune.errors import UserError
from kinetune.schema import Schema

Point = dict[str, Any]  # as Optuna sees it: choices are JSON text, because it takes only scalars


class Dimension(Schema):
    """Either `choices`, or a range from `low` to `high`."""

    choices: list[Any] | None = Field(default=None, min_length=1)
    low: float | None = None
    high: float | None = None
    log: bool = False

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.choices is not None:
            if self.model_fields_set != {"choices"}:
                raise ValueError("give either choices, or low and high")
        elif self.low is None or self.high is None or self.low > self.high:
            raise ValueError("give choices, or a low that is no larger than high")
        elif self.log and self.low <= 0:
            raise ValueError("a log range needs a positive low")
        return self


class Space:
    def __init__(self, base: Schema, dimensions: dict[str, Dimension]) -> None:
        self._base, self._dimensions = base, dimensions
        for name, dimension in dimensions.items():
            for value in dimension.choices or (dimension.low, dimension.high):
                base.check(base.model_dump() | {name: value}, "space")
            if not dimension.choices and type(getattr(base, name)) not in (int, float):
                raise UserError(f"space: {name} is no number, so it takes choices and not a range")

    def distributions(self) -> dict[str, BaseDistribution]:
        return {name: self._distribution(name, dimension) for name, dimension in self._dimensions.items()}

    def config(self, point: Point) -> Any:
        values = {n: json.loads(point[n]) if d.choices else point[n] for n, d in self._dimensions.items()}
        return self._base.model_validate(self._base.model_dump() | values)

    def grid(self, most: int) -> list[Point] | None:
        """Every point, if there are at most `most`: a sampler would only repeat itself."""
        axes = {}
        for name, distribution in self.distributions().items():
            if isinstance(distribution, CategoricalDistribution):
                axes[name] = list(distribution.choices)
            elif isinstance(distribution, IntDistribution) and distribution.high - distribution.low < most:
                axes[name] = list(range(distribution.low, distribution.high + 1))
            else:
                return None
        if prod(map(len, axes.values())) > most:
            return None
        return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]

    def start(self) -> Point:
        """The point nearest to the base config, which is worth trying first."""
        point = {}
        for name, distribution in self.distributions().items():
            value = getattr(self._base, name)
            if isinstance(distribution, FloatDistribution | IntDistribution):
                point[name] = min(max(value, distribution.low), distribution.high)
            elif isinstance(distribution, CategoricalDistribution):
                point[name] = (
                    json.dumps(value) if json.dumps(value) in distribution.choices else distribution.choices[0]
                )
        return point

    def _distribution(self, name: str, dimension: Dimension) -> BaseDistribution:
        if dimension.low is None or dimension.high is None:
            return CategoricalDistribution([json.dumps(choice) for choice in dimension.choices or ()])
        if isinstance(getattr(self._base, name), int):
            return IntDistribution(int(dimension.low), int(dimension.high), dimension.log)
        return FloatDistribution(dimension.low, dimension.high, dimension.log)
