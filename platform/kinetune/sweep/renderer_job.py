"""Training a person's renderer on a Ray worker, tracked and registered in MLflow."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import ray
from filelock import FileLock, Timeout

from kinetune.cluster.session import ray_session
from kinetune.datasets.entries import Entry
from kinetune.datasets.store import DataSetInfo
from kinetune.errors import UserError
from kinetune.formats.files import new_folder
from kinetune.model_folder import SavedModel, read_model
from kinetune.rendering.config import RendererConfig
from kinetune.rendering.footage import Footage
from kinetune.rendering.quality import Scores, contact_sheet, measure
from kinetune.rendering.renderer import Renderer
from kinetune.rendering.training import Trainer
from kinetune.settings import home
from kinetune.sweep.champions import Contender, crown
from kinetune.sweep.keypoints import estimate_keypoints
from kinetune.tracking.runs import Run, tracked_run
from kinetune.weights import perceptual_weights

MAX_CPUS = 8  # a small batch gains nothing from more
_CHECKPOINT_VERSION = 1


class Job(NamedTuple):
    videos: list[Entry]
    config: RendererConfig
    project: str
    alias: str
    resume: bool
    cpus: int | None


class _Worker(Trainer):
    """Only plain arrays and numbers leave it, so the driver needs neither its GPU nor its disk."""

    def conclude(self) -> tuple[SavedModel, Scores, Any]:
        renderer = self.renderer()
        return renderer.to_saved(), measure(renderer, self.footage), contact_sheet(renderer, self.footage)


class _Checkpoints:
    """Of one set of videos and settings. The number of steps may differ, so that a run can be extended."""

    def __init__(self, footage: Footage, job: Job) -> None:
        settings = job.config.model_dump_json(exclude={"steps", "checkpoint_every"})
        key = hashlib.sha256(f"{job.project} {footage.fingerprint} {settings}".encode()).hexdigest()[:16]
        self.folder = home() / "renderers" / f"v{_CHECKPOINT_VERSION}-{key}"
        self.folder.parent.mkdir(parents=True, exist_ok=True)

    def starting_point(self, job: Job) -> SavedModel | None:
        last = read_model(max(saved)) if (saved := list(self.folder.glob("step-*"))) else None
        if job.resume and last is None:
            raise UserError("there is no checkpoint of these videos with these settings; leave out --resume")
        if last and not job.resume and (step := last.description["step"]) < last.description["config"]["steps"]:
            raise UserError(f"this training stopped at step {step}; add --resume, or delete {self.folder} to restart")
        return last if job.resume else None

    def keep(self, checkpoint: SavedModel) -> None:
        name = f"step-{checkpoint.description['step']:09}"
        shutil.rmtree(self.folder / name, ignore_errors=True)
        with new_folder(self.folder / name) as staging:
            checkpoint.write(staging)
        for older in self.folder.iterdir():
            if older.name != name:
                shutil.rmtree(older)


def train_renderer(job: Job, report: Callable[[str], None]) -> dict[str, Any]:
    weights = perceptual_weights().read_bytes()
    estimate_keypoints(job.videos, ray_session)
    footage = Footage.of(job.videos, job.config)
    checkpoints = _Checkpoints(footage, job)
    try:
        lock = FileLock(f"{checkpoints.folder}.lock").acquire(blocking=False)
    except Timeout:
        raise UserError("these videos are being trained on with these settings already; wait for that run") from None
    data = _describe(job.videos, footage)
    with lock:
        start = checkpoints.starting_point(job)
        with tracked_run(job.project, f"renderer of {data.title}", "renderer", data) as run:
            step = start.description["step"] if start else 0
            run.log(params=job.config.model_dump() | {"frames": len(footage.poses)}, tags={"resumed_from_step": step})
            with ray_session():
                worker = ray.remote(_Worker).options(**_resources(job.cpus)).remote(footage, job.config, weights)
                saved, scores, sheet = _drive(worker, start, job.config, checkpoints, run, report)
            run.log({f"{method}_{name}": x for method, own in scores.items() for name, x in own.items()})
            with TemporaryDirectory() as scratch:
                sheet.save(picture := Path(scratch, "held-out.png"))
                run.attach(picture)
                saved.write(folder := Path(scratch, "renderer"))
                aliases = {job.alias: lambda holder: _beats(scores, holder, footage)}
                tags = {"videos": " ".join(footage.videos[:100])}
                (claim,) = crown([Contender("renderer", folder, run, "held-out", aliases, tags)], data, job.project)
    return claim | {"run": run.id, "resumed_from_step": step, "held_out": scores}


def _describe(videos: list[Entry], footage: Footage) -> DataSetInfo:
    return DataSetInfo(
        name=", ".join(Path(entry.name).name for entry in videos)[:200],
        generated=False,
        transfer_test_people=(),
        signature=footage.fingerprint,
        fingerprint=footage.fingerprint,
        clips=len(videos),
        frames=len(footage.poses),
        skipped=[],
    )


def _drive(
    worker: Any,
    start: SavedModel | None,
    config: RendererConfig,
    checkpoints: _Checkpoints,
    run: Run,
    report: Callable[[str], None],
) -> tuple[SavedModel, Scores, Any]:
    step = start.description["step"] if start else 0
    try:
        if start:
            ray.get(worker.restore.remote(start))
        report(f"Training from step {step} of {config.steps}")
        while step < config.steps:
            losses = ray.get(worker.advance.remote(config.checkpoint_every))
            checkpoints.keep(checkpoint := ray.get(worker.checkpoint.remote()))
            run.log(losses, step=(step := checkpoint.description["step"]))
            report(f"Step {step} of {config.steps}: " + ", ".join(f"{name} {x:.3f}" for name, x in losses.items()))
        return ray.get(worker.conclude.remote())
    except UserError as error:  # Ray has put the worker's traceback into its text
        raise UserError(str(getattr(error, "cause", error))) from None
    except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError):
        remedy = "run again with --resume" if step else "lower batch, size or max_frames in a --config file"
        raise UserError(f"the worker died after step {step}, perhaps for lack of memory; {remedy}") from None
    finally:
        ray.kill(worker)


def _resources(cpus: int | None) -> dict[str, Any]:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    with_gpu = [node for node in nodes if node.get("GPU")]
    # A cluster that scales from nothing has no worker yet to go by.
    most = int(max(node.get("CPU", 0) for node in with_gpu or nodes))
    if cpus and most and cpus > most:
        raise UserError(f"no machine has {cpus} CPUs; lower --cpus to {most}")
    return {"num_cpus": cpus or min(max(most, 1), MAX_CPUS), "num_gpus": 1 if with_gpu else 0}


def _beats(scores: Scores, holder: Renderer, footage: Footage) -> bool:
    return scores["renderer"]["ssim"] > measure(holder, footage)["renderer"]["ssim"]
