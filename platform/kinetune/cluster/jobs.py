"""Guards for running as a Ray job."""

from pathlib import Path

from kinetune.errors import UserError
from kinetune.formats.storage import storage
from kinetune.settings import home, tracking_uri

# Under --working-dir, a job's current folder is a copy in here, which Ray deletes when it likes.
_JOB_CACHE = "runtime_resources"


def require_lasting_state() -> None:
    places = {"KINETUNE_HOME": home()}
    if isinstance(folder := storage(), Path):
        places.setdefault("KINETUNE_STORAGE", folder)
    if tracking_uri().startswith("sqlite:///"):
        places["MLFLOW_TRACKING_URI"] = Path(tracking_uri().removeprefix("sqlite:///")).resolve()
    for variable, path in places.items():
        if _JOB_CACHE in path.parts:
            raise UserError(f"{variable} points into the job's temporary folder ({path}); give an absolute path")
