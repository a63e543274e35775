"""The base of every typed config and request."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kinetune.errors import UserError

MAX_PROBLEMS_SHOWN = 3
Share = Annotated[float, Field(ge=0, le=1)]


class Schema(BaseModel):
    """Immutable, and refuses unknown keys: an ignored typo would silently give another result."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def check(cls, values: Any, origin: str) -> Self:
        """Validate what a user wrote. `origin` names the file or request in the error."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = [_describe(problem) for problem in error.errors()[:MAX_PROBLEMS_SHOWN]]
            raise UserError(f"{origin}: {'; '.join(problems)}") from None


def _describe(problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"unknown key '{key}'; remove it or check its spelling"
    message = problem["msg"].removeprefix("Value error, ").partition(" or instance of")[0]
    return f"{key}: {message}" if key else message
