"""Training a person's renderer on a Ray worker, tracked and registered in MLflow."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from uuid import uuid4

import ray
from PIL import Image

from kinetune.cluster.capacity import Request, can_meet
from kinetune.cluster.session import ray_session
from kinetune.datasets.entries import Entry
from kinetune.datasets.origin import Origin
from kinetune.errors import UserError
from kinetune.model_folder import SavedModel
from kinetune.progress import Bar, note
from kinetune.rendering.checkpoints import MAY_CHANGE, Checkpoints, is_unfinished
from kinetune.rendering.config import RendererConfig
from kinetune.rendering.footage import Footage
from kinetune.rendering.quality import Scores, contact_sheet, measure
from kinetune.rendering.renderer import Renderer
from kinetune.rendering.training import Trainer
from kinetune.sweep.champions import Contender, crown
from kinetune.sweep.keypoints import estimate_keypoints
from kinetune.tracking.runs import Run, tracked_run
from kinetune.weights import perceptual_weights

MAX_CPUS = 8  # a small batch gains nothing from more
_VIDEOS_TAGGED = 100  # MLflow limits a tag's length


class Job(NamedTuple):
    videos: list[Entry]
    config: RendererConfig
    project: str
    alias: str
    resume: bool
    cpus: int | None


class _Outcome(NamedTuple):
    renderer: SavedModel
    scores: Scores
    sheet: Image.Image


class _Worker(Trainer):
    """Only plain arrays and numbers leave it, so the driver needs neither its GPU nor its disk."""

    def conclude(self) -> _Outcome:
        renderer = self.renderer()
        return _Outcome(renderer.to_saved(), measure(renderer, self.footage), contact_sheet(renderer, self.footage))


def train_renderer(job: Job) -> dict[str, Any]:
    weights = perceptual_weights().read_bytes()
    estimate_keypoints(job.videos)
    footage = Footage.of(job.videos, job.config)
    checkpoints = Checkpoints(job.project, footage.fingerprint, job.config)
    data = Origin(", ".join(Path(entry.name).name for entry in job.videos)[:200], False, footage.fingerprint)
    with checkpoints.locked():
        start = checkpoints.starting_point(job.resume)
        # A run registers one version, so a finished training that is extended gets a new run.
        key = start.description["run_key"] if start and is_unfinished(start) else uuid4().hex
        with tracked_run(job.project, f"renderer of {data.title}", "renderer", data, key) as run, ray_session():
            step = start.description["step"] if start else 0
            run.log(
                params=job.config.model_dump(exclude=MAY_CHANGE),
                tags={"steps": job.config.steps, "resumed_from_step": step},
            )
            with _worker(footage, job, weights) as worker:
                if start:
                    ray.get(worker.restore.remote(start))
                _train(worker, step, job.config, checkpoints, run, key)
                outcome = ray.get(worker.conclude.remote())
            claim = _register(outcome, footage, data, job, run)
    return claim | {"run": run.id, "resumed_from_step": step, "held_out": outcome.scores}


def _train(worker: Any, step: int, config: RendererConfig, checkpoints: Checkpoints, run: Run, key: str) -> None:
    note(f"Training from step {step} of {config.steps}")
    with Bar("Training", step / config.steps) as bar:
        while step < config.steps:
            losses = ray.get(worker.advance.remote(config.checkpoint_every))
            checkpoint = ray.get(worker.checkpoint.remote())
            checkpoints.keep(checkpoint._replace(description=checkpoint.description | {"run_key": key}))
            run.log(losses, step=(step := checkpoint.description["step"]))
            bar.show(step / config.steps, f"step {step} of {config.steps}, L1 {losses['l1']:.3f}")


@contextmanager
def _worker(footage: Footage, job: Job, weights: bytes) -> Iterator[Any]:
    worker: Any = ray.remote(_Worker).options(**_resources(job.cpus)).remote(footage, job.config, weights)
    try:
        yield worker
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, UserError):  # without the worker's traceback, which Ray puts into its text
            raise error.cause from None
        raise
    except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError):
        raise UserError(
            "the training's worker died; run again with --resume, or if it lacked memory, "
            "lower batch, size or max_frames in a --config file"
        ) from None
    finally:
        ray.kill(worker)


def _resources(cpus: int | None) -> dict[str, Any]:
    # Asking makes an autoscaler add the node.
    if not (can_meet(Request(gpus=1)) or can_meet(Request())):
        raise UserError("the cluster has no CPU to train on, and can add none; add a node")
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    with_gpu = [node for node in nodes if node.get("GPU")]
    most = int(max(node.get("CPU", 0) for node in with_gpu or nodes))
    if cpus and cpus > most:
        raise UserError(f"no machine has {cpus} CPUs; lower --cpus to {most}")
    return {"num_cpus": cpus or min(most, MAX_CPUS), "num_gpus": 1 if with_gpu else 0}


def _register(outcome: _Outcome, footage: Footage, data: Origin, job: Job, run: Run) -> dict[str, Any]:
    def beats(holder: Renderer) -> bool:
        return outcome.scores["renderer"]["ssim"] > measure(holder, footage)["renderer"]["ssim"]

    run.log({f"{method}_{name}": x for method, own in outcome.scores.items() for name, x in own.items()})
    with TemporaryDirectory() as scratch:
        outcome.sheet.save(picture := Path(scratch, "held-out.png"))
        run.attach(picture)
        outcome.renderer.write(folder := Path(scratch, "renderer"))
        tags = {"videos": " ".join(footage.videos[:_VIDEOS_TAGGED])}
        # A holder of another size cannot be scored on this footage, and its fingerprint says so.
        (claim,) = crown([Contender("renderer", folder, run, "held-out", {job.alias: beats}, tags)], data, job.project)
    return claim
