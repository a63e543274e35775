"""Keeping BLAS to one thread."""

from collections.abc import Callable
from functools import cache, wraps
from typing import ParamSpec, TypeVar

import scipy.linalg  # noqa: F401  loads SciPy's own BLAS, so that the controller finds it too
from threadpoolctl import ThreadpoolController

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def one_thread(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Our matrices are small. On a busy machine, BLAS threads that wait for each other make a fit 100 times slower."""

    @wraps(function)
    def limited(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with _blas().limit(limits=1):
            return function(*arguments, **keywords)

    return limited


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
