"""What the tests of the search engine share."""

from contextlib import contextmanager

from kinetune.datasets.origin import Origin
from kinetune.settings import home
from kinetune.sweep.config import EngineConfig
from kinetune.sweep.engine import running_engine
from kinetune.sweep.journal import open_journal
from kinetune.sweep.space import Dimension, Space
from kinetune.tracking.runs import sweep_run
from kinetune.transfer.config import IDPresConfig

NO_DATA = Origin("none", True, "0")


@contextmanager
def sitting(**settings):
    """An engine. It goes on with the searches of the one before."""
    with (
        open_journal(home() / "sweeps", {}, resume=True) as journal,
        sweep_run("engine", NO_DATA, journal.id) as run,
        running_engine(run, journal, EngineConfig(**settings)) as engine,
    ):
        yield engine


def over(**choices):
    return Space(IDPresConfig(), {name: Dimension(choices=values) for name, values in choices.items()})


def runs_of(engine, stage):
    experiment = engine.run.client.get_run(engine.run.id).info.experiment_id
    found = engine.run.client.search_runs([experiment], f"tags.stage = '{stage}'")
    return sorted(found, key=lambda run: int(run.info.run_name.split()[-1]))
