"""What interfaces.py times. Each feature's first case is its peer or baseline."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from secrets import token_hex
from tempfile import mkdtemp

import numpy as np
import torch
from PIL import Image

from common import actions
from fit import ITERATIONS, hmmlearn_variational
from interface_inputs import FORMATS, Inputs, recordings
from interface_site import BRIEF, Call, Command, Remote, Scaled, Site, to_json
from kinetune import ActionRecognizer, Clip, read_clips
from kinetune.datasets.sources import discover
from kinetune.datasets.splits import split_for_recognition
from kinetune.datasets.transfer_data import TransferData
from kinetune.drawing.film import SIDE, save_film
from kinetune.evaluation.evaluate import Evaluation, Request
from kinetune.evaluation.referees import Referees
from kinetune.payloads import identity_answer
from kinetune.recognition.threads import one_thread
from kinetune.skeleton.motion import to_window
from kinetune.sweep.config import SweepConfig
from kinetune.transfer.limb_scaling import LimbScaling
from kinetune.transfer.training import train
from kinetune.video.writing import write_video

Case = Call | Command | Remote | Scaled
Cases = dict[str, Case]
SETTINGS = SweepConfig(**BRIEF)
PRELUDE = "from kinetune import load_model, read_clips\n"


def command(*arguments: object, script: str | None = None) -> Command:
    return Command(lambda: list(arguments), script and PRELUDE + script)


def clip_in(file: Path) -> str:
    return f"read_clips({str(file)!r})[0]"


def body(clip: Clip) -> dict:
    return {"joints": np.ascontiguousarray(clip.joints), "layout": clip.layout, "person": clip.person}


def upload(file: Path) -> tuple[str, bytes]:
    return file.name, file.read_bytes()


def read(format: str, inputs: Inputs, site: Site) -> Cases:
    path, decode = recordings(inputs)[format]
    files = [("file", upload(file)) for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    layout = {"layout": "coco17"} if format == ".npy" else {}
    options = [f"--layout={name}" for name in layout.values()]
    return {
        "decoding alone": partial(decode, path),
        "library": partial(read_clips, path, **layout),
        "CLI": command("inspect", path, *options, script=f"read_clips({str(path)!r}, **{layout})"),
        "HTTP": site.post("/v1/read", files=files, params=layout),
    }


def prepare(inputs: Inputs, site: Site) -> Cases:
    return {
        "reading alone": partial(read_clips, inputs.data),
        "CLI": Command(lambda: ["prepare", inputs.data, "--out", token_hex(4)]),
    }


@cache
def first_action(inputs: Inputs, site: Site) -> np.ndarray:
    return np.array([site.model("recognition").features(clip) for clip in inputs.all if clip.action == "dance-1"])


def fit(inputs: Inputs, site: Site) -> Cases:
    peer = partial(one_thread(hmmlearn_variational), first_action(inputs, site))
    return {
        "hmmlearn": Scaled(peer, len(set(actions(inputs.all)))),
        "library": partial(ActionRecognizer(max_iter=ITERATIONS, tol=0).fit, inputs.all),
    }


def sweep(inputs: Inputs, site: Site) -> Cases:
    def trainings() -> None:
        split, takes = split_for_recognition(inputs.all), TransferData.of(inputs.all).train
        clips, folds = [inputs.all[n] for n in split.train], [np.searchsorted(split.train, f) for f in split.folds]
        ActionRecognizer().fit(clips).calibrate(clips, folds)
        Referees.of(takes, SETTINGS.transfer.judge, Path(mkdtemp(dir=".")))
        train(takes, SETTINGS.transfer.model)

    def arguments() -> list:
        return ["sweep", "--data", inputs.data, "--config", "brief.yaml", "--name", token_hex(4)]

    return {"its trainings alone": trainings, "CLI": Command(arguments, fresh_storage=True)}


def evaluate(inputs: Inputs, site: Site) -> Cases:
    models, judges = {"IDPres": site.model("transfer")}, [SETTINGS.transfer.judge]
    Referees.of(TransferData.of(Evaluation(discover(inputs.data))._clips).train, *judges)

    def report() -> None:
        request = Request(site.model("recognition"), models, {}, judges)
        Evaluation(discover(inputs.data)).report(request, Path(mkdtemp(dir=".")))

    options = ["--config", "brief.yaml", "--judge", "gaitgraph", "--model", "recognition", "--model", "transfer"]
    return {"the report alone": report, "CLI": command("evaluate", "--data", inputs.data, *options)}


def recognise(inputs: Inputs, site: Site) -> Cases:
    model, peer = site.model("recognition"), one_thread(hmmlearn_variational)(first_action(inputs, site)[:6])

    @one_thread
    def by_peer() -> object:
        features = model.features(inputs.clip)
        return [peer.score(features) for _ in model.classes_]

    script = f"load_model('recognition').predict_proba({clip_in(inputs.file)})"
    return (
        {
            "hmmlearn": by_peer,
            "library": partial(model.predict_proba, [inputs.clip]),
            "CLI": command("recognize", inputs.file, script=script),
        }
        | site.as_requests("recognition", "/v1/recognize", body(inputs.clip))
        | {"HTTP upload": site.post("/v1/recognize", files={"file": upload(inputs.file)})}
    )


def stream(inputs: Inputs, site: Site) -> Cases:
    def here() -> object:
        live = site.model("recognition").stream()
        return [live.push(frame) for frame in inputs.clip.joints], live.finish()

    messages = [to_json({"joints": frame}).decode() for frame in body(inputs.clip)["joints"]]
    script = f"load_model('recognition').segment({clip_in(inputs.file)})"
    return {
        "real time": Scaled(None, inputs.frames / inputs.clip.fps),
        "library": here,
        "CLI": command("recognize", inputs.file, "--segments", script=script),
        "WebSocket": site.converse("/v1/recognize/stream", [*messages, '{"finish": true}']),
    }


def transfer(inputs: Inputs, site: Site) -> Cases:
    files = {"source": upload(inputs.file), "target": upload(inputs.target_file)}
    script = f"load_model('transfer').transfer({clip_in(inputs.file)}, {clip_in(inputs.target_file)})"
    return (
        {
            "limb scaling": partial(LimbScaling().transfer, inputs.clip, inputs.target),
            "library": partial(site.model("transfer").transfer, inputs.clip, inputs.target),
            "CLI": command("transfer", inputs.file, inputs.target_file, "--out", "moved.npz", script=script),
        }
        | site.as_requests("transfer", "/v1/transfer", {"source": body(inputs.clip), "target": body(inputs.target)})
        | {"HTTP upload": site.post("/v1/transfer?format=npz", files=files)}
    )


def identify(inputs: Inputs, site: Site) -> Cases:
    judge, request = site.model("identity"), {"probe": body(inputs.target), "gallery": list(map(body, inputs.gallery))}
    windows = torch.tensor(np.array([to_window(clip) for clip in (inputs.target, *inputs.gallery)]))
    crops = windows.reshape(-1, judge.config.crop_frames, *windows.shape[2:])
    return {
        "one plain pass": partial(torch.inference_mode()(judge.network), crops),
        "library": partial(identity_answer, judge, inputs.target, inputs.gallery),
    } | site.as_requests("identity", "/v1/identify", request)


def render(inputs: Inputs, site: Site) -> Cases:
    """As a figure. HTTP offers that only for a transfer's result."""
    file = inputs.save(clip := replace(inputs.clip, joints=inputs.clip.joints[: inputs.pictures]), "drawn.npz")
    blank = [Image.new("RGB", (SIDE, SIDE))] * clip.frames
    script = f"import pathlib, kinetune.drawing.film as film\nfilm.save_film({clip_in(file)}, pathlib.Path('film.mp4'))"
    return {
        "encoding alone": partial(write_video, blank, (SIDE, SIDE), clip.fps, Path("film.mp4")),
        "library": partial(save_film, clip, Path("film.mp4")),
        "CLI": command("render", file, "--out", "film.mp4", script=script),
        "HTTP upload": site.post(
            "/v1/transfer?format=mp4", files={"source": upload(file), "target": upload(inputs.target_file)}
        ),
    }


# By the heading of their table: each feature's measure of its input, and its cases.
TABLES = {
    "Using a model": {
        "recognise": ("frames", recognise),
        "stream": ("frames", stream),
        "transfer": ("frames", transfer),
        "identify": ("references", identify),
        "render": ("pictures", render),
    },
    "Training": {cases.__name__: ("clips", cases) for cases in (prepare, fit, sweep, evaluate)},
    "Reading": {name: ("frames", partial(read, name)) for name in FORMATS},
}
