"""Running the champions on Ray Serve."""

from collections.abc import Iterator
from contextlib import contextmanager

from ray import serve

from kinetune.cluster.environment import joins_cluster
from kinetune.cluster.session import ray_session
from kinetune.errors import UserError
from kinetune.processes import require_free_port
from kinetune.serving.deployment import Champions
from kinetune.tracking.registry import Registry, Version, model_name


@contextmanager
def serving(project: str, port: int) -> Iterator[list[Version]]:
    """Yields the versions being served, once they answer."""
    require_free_port(port)
    registry = Registry()
    holders = {task: registry.holder(model_name(project, task)) for task in ("recognition", "transfer")}
    versions = {task: version for task, version in holders.items() if version}
    if not versions:
        raise UserError(f"'{project}' has no champions to serve; run `kinetune sweep --name {project}` first")
    # Replicas get the models themselves, so they need neither MLflow nor its files.
    champions = {task: (registry.read(version), version.model, version.number) for task, version in versions.items()}
    with ray_session():
        serve.start(http_options={"host": "127.0.0.1", "port": port})
        try:
            serve.run(Champions.bind(champions), name=project)  # type: ignore[attr-defined]
            yield list(versions.values())
        finally:
            if joins_cluster():  # a private cluster ends anyway
                serve.delete(project)
