"""Saved models as MLflow pyfunc models, which take the same requests as the HTTP service."""

import re
from importlib import metadata
from pathlib import Path
from typing import Any

import mlflow.pyfunc

import kinetune
from kinetune.models import load_model
from kinetune.payloads import answer

_NEEDED_TO_PREDICT = (
    "numba",
    "numpy",
    "pyarrow",
    "pydantic",
    "safetensors",
    "scikit-learn",
    "scipy",
    "threadpoolctl",
    "torch",
)


def package(model_folder: Path, destination: Path) -> None:
    """The package's own code goes along, since no index has it for MLflow to install."""
    # Inferring requirements takes seconds, and pins local builds such as torch+cpu that no index has either.
    requirements = [f"{name}=={re.sub(r'[+].*', '', metadata.version(name))}" for name in _NEEDED_TO_PREDICT]
    mlflow.pyfunc.save_model(
        str(destination),
        loader_module=__name__,
        data_path=str(model_folder),
        code_paths=[str(Path(kinetune.__file__).parent)],
        pip_requirements=requirements,
    )


def unpack(packaged: Path) -> Path:
    """The saved model's own folder inside an MLflow model."""
    return packaged / mlflow.models.Model.load(packaged).flavors["python_function"]["data"]


class Predictor:
    def __init__(self, folder: str) -> None:
        self.model = load_model(folder)

    def predict(self, requests: Any, params: Any = None) -> Any:
        """One request gives one answer; a list or a DataFrame of requests gives a list."""
        if hasattr(requests, "to_dict"):
            # A cell that only other rows fill is NaN, the one value that differs from itself.
            rows = requests.to_dict("records")
            requests = [{k: v for k, v in row.items() if not (isinstance(v, float) and v != v)} for row in rows]
        if isinstance(requests, list):
            return [answer(self.model, request) for request in requests]
        return answer(self.model, requests)


def _load_pyfunc(path: str) -> Predictor:
    """MLflow calls this by name."""
    return Predictor(path)
