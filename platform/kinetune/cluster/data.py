"""Ray Data, for callers that may turn out not to need it: importing Ray takes seconds, and starting it more."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kinetune.cluster.environment import joins_cluster

START_SECONDS = 11  # for a private cluster and its workers, and to end them


def is_at_hand() -> bool:
    return joins_cluster() or ("ray" in sys.modules and sys.modules["ray"].is_initialized())


def repays_starting(seconds: float) -> bool:
    """For work that would take one process this long."""
    return seconds * (1 - 1 / (os.cpu_count() or 1)) > START_SECONDS


@contextmanager
def ray_data() -> Iterator[Any]:
    import ray.data

    from kinetune.cluster.session import ray_session

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)  # importing it turns on a running commentary
    with ray_session():
        yield ray.data
