"""Short digests of joints. A model keeps those of what it trained on, so that no test on the same can flatter it."""

from collections.abc import Iterable
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from kinetune.skeleton.layouts import Floats

Digests = NDArray[np.int64]


def digests(takes: Iterable[Floats]) -> Digests:
    """One for each take, whatever its file and its labels are called."""
    short = (sha256(np.ascontiguousarray(joints, np.float32)).digest()[:8] for joints in takes)  # type: ignore[arg-type]
    return np.frombuffer(b"".join(short), "<i8")
