"""The builders that Serve's config files name. Each model is an application, so that the proxy reaches it directly."""

from typing import Any, Literal

from ray.serve import Application

from kinetune.schema import Schema
from kinetune.serving.access import key_digest
from kinetune.serving.deployments import Front, Model
from kinetune.settings import DEFAULT_NAME


class FrontArguments(Schema):
    name: str = DEFAULT_NAME  # the project, as in --name


class ModelArguments(Schema):
    task: Literal["recognition", "transfer", "identity", "renderer"]


def front(arguments: FrontArguments) -> Application:
    return Front.bind(arguments.name, key_digest())  # type: ignore[attr-defined]


def model(arguments: ModelArguments) -> Application:
    return sized_model(arguments.task)


def sized_model(task: str, **options: Any) -> Application:
    return Model.options(name=task, **options).bind(task, key_digest())  # type: ignore[attr-defined]
