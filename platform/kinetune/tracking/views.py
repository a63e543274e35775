"""Saved views of an experiment's table of runs, which at first shows neither trials nor metrics."""

import json
from typing import NamedTuple

_PREFIX = "mlflow.sharedViewState."


class View(NamedTuple):
    title: str
    query: str
    metrics: tuple[str, ...]  # the first one sorts
    params: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()


VIEWS = {
    "winners": View(
        "Winners, on test people",
        "tags.winner = 'True'",
        ("test_id_score", "test_content_retention", "test_paired_error", "test_accuracy"),
        tags=("data",),
    ),
    "transfer": View(
        "Transfer trials by ID-Score",
        "tags.stage LIKE 'transfer%'",
        ("id_score", "content_retention", "paired_error"),
        ("kind", "learning_rate"),
        ("stopped_early",),
    ),
    "features": View(
        "Recognition features by validation",
        "tags.stage = 'recognition features'",
        ("validation_likelihood", "validation_accuracy"),
        ("components", "mirror"),
    ),
    "sizes": View(
        "Recognition sizes by ELBO", "tags.stage = 'recognition size'", ("elbo",), ("n_states", "n_mixtures")
    ),
}


def view_tags() -> dict[str, str]:
    """As MLflow's UI stores a view that a user saves."""
    return {_PREFIX + key: json.dumps(_saved(view)) for key, view in VIEWS.items()}


def _saved(view: View) -> dict[str, object]:
    kinds = {"metrics": view.metrics, "params": view.params, "tags": view.tags}
    columns = [f"{kind}.`{name}`" for kind, names in kinds.items() for name in names]
    state = {"searchFilter": view.query, "orderByKey": columns[0], "orderByAsc": False, "selectedColumns": columns}
    return {"name": view.title, "createdAt": 0, "state": json.dumps(state)}
