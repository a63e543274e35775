"""What interfaces.py times. A case is a command's arguments, or something to call."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from secrets import token_hex

import httpx
import numpy as np
import orjson
import pyarrow.csv
import pyarrow.parquet
import scipy.io
from websockets.sync.client import connect

import sample_files
from kinetune import ActionRecognizer, Clip, read_clips
from kinetune.datasets.demo import DemoSet
from kinetune.drawing.film import save_film
from kinetune.formats.files import write_file
from kinetune.payloads import identity_answer
from kinetune.settings import MAX_ANIMATION_FRAMES, tracking_uri
from kinetune.tracking.registry import Registry

Case = list | Callable[[], object]
SEED = 7919  # used for nothing else


class Inputs:
    """A recording of this many frames, and a data set of these people's takes of fifteen motions."""

    def __init__(self, frames: int, people: int, takes: int) -> None:
        self.frames, self.clips, self.folder = frames, 15 * people * takes, Path(f"inputs-{frames}")
        DemoSet(people, 15, takes, SEED).write(data := self.folder / "data")
        self.data, self.all = data, read_clips(data)
        own = np.concatenate([clip.joints for clip in self.all if clip.person == "person-1"])
        self.clip, self.target = Clip(own[:frames], "kinect20", "m", 30), self.all[-1]
        self.file, self.target_file = self.save(self.clip, "clip.npz"), self.save(self.target, "target.npz")
        self.gallery = self.all[:: self.clips // (people * 2 if takes == 1 else 500)]
        self.references, self.pictures = len(self.gallery), min(frames, MAX_ANIMATION_FRAMES)

    def save(self, clip: Clip, name: str) -> Path:
        write_file(clip, self.folder / name)
        return self.folder / name


class Site:
    """The champions, as each interface reaches them."""

    def __init__(self, port: int) -> None:
        self.port, self.http = port, httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600)
        # Limb scaling may have won so brief a sweep.
        registry = Registry()
        registry.set_alias(registry.holder("kinetune-transfer", "idpres"))

    def is_up(self) -> bool:
        with suppress(httpx.TransportError):
            return self.http.get("/healthz").is_success
        return False

    @cached_property
    def pyfuncs(self) -> dict:
        import mlflow

        mlflow.set_tracking_uri(tracking_uri())
        tasks = ("recognition", "transfer", "identity")
        return {task: mlflow.pyfunc.load_model(f"models:/kinetune-{task}@champion") for task in tasks}

    def model(self, task: str):
        return self.pyfuncs[task]._model_impl.model

    def post(self, path: str, **body) -> Case:
        return lambda: self.http.post(path, **body).raise_for_status()

    def as_requests(self, task: str, path: str, request: dict) -> dict[str, Case]:
        """Encoding a request is the client's work, and is not timed."""
        as_json = {"content": to_json(request), "headers": {"Content-Type": "application/json"}}
        return {"pyfunc": partial(self.pyfuncs[task].predict, request), "HTTP": self.post(path, **as_json)}


def to_json(request: dict) -> bytes:
    return orjson.dumps(request, option=orjson.OPT_SERIALIZE_NUMPY)


def body(clip: Clip) -> dict:
    return {"joints": np.ascontiguousarray(clip.joints), "layout": clip.layout, "person": clip.person}


def upload(file: Path) -> tuple[str, bytes]:
    return file.name, file.read_bytes()


def parse_json(file: Path) -> object:
    return json.loads(file.read_bytes())


@cache
def recordings(inputs: Inputs) -> dict[str, tuple[Path, Callable[[Path], object]]]:
    """Each format's file, and the stock call that only decodes it."""
    clip, folder, save = inputs.clip, inputs.folder, sample_files.save
    jitter = np.random.default_rng(SEED).normal(0, 1, (inputs.frames, 33, 3))
    picture = sample_files.pixels("coco17", inputs.frames) + jitter[:, :17, :2]
    ntu = [{0: pose} for pose in sample_files.kinect("kinect25", inputs.frames) + jitter[:, :25] / 200]
    msr = sample_files.kinect(sample_files.MSR_ORDER, inputs.frames) + jitter[:, :20] / 200
    rig, _, motion = sample_files.bvh_text().partition("Frames: ")
    moves = np.random.default_rng(SEED).normal(0, 1, (inputs.frames, len(motion.splitlines()[-1].split())))
    bvh = f"{rig}Frames: {inputs.frames}\nFrame Time: 0.0333\n{sample_files.table([], moves.round(4), ' ').lstrip()}"
    np.save(folder / "clip.npy", picture)
    scipy.io.savemat(folder / "a1_s1_t1_skeleton.mat", {"d_skel": clip.joints.transpose(1, 2, 0)})

    def words(file: Path) -> object:
        return file.read_text().split()

    def frame_files(folder: Path) -> object:
        return [parse_json(file) for file in folder.iterdir()]

    return {
        "OpenPose": (inputs.save(clip.to_2d().to_layout("body15"), "openpose"), frame_files),
        "AlphaPose": (save(folder / "alphapose.json", sample_files.coco_results(picture)), parse_json),
        "MMPose": (save(folder / "mmpose.json", sample_files.mmpose_frames(picture)), parse_json),
        "table": (save(folder / "table.csv", sample_files.wide_table(picture)), pyarrow.csv.read_csv),
        "Parquet": (inputs.save(clip, "clip.parquet"), pyarrow.parquet.read_table),
        ".npz": (inputs.file, lambda file: dict(np.load(file))),
        ".npy": (folder / "clip.npy", np.load),
        "BVH": (save(folder / "clip.bvh", bvh), words),
        "MATLAB": (folder / "a1_s1_t1_skeleton.mat", scipy.io.loadmat),
        "NTU": (save(folder / "S001C001P001R001A001.skeleton", sample_files.ntu_text(ntu)), words),
        "MSR": (save(folder / "a01_s01_e01_skeleton3D.txt", sample_files.msr_text(msr)), words),
    }


def read(format: str, inputs: Inputs, site: Site) -> dict[str, Case]:
    path, decode = recordings(inputs)[format]
    files = [("file", upload(file)) for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    layout = {"layout": "coco17"} if format == ".npy" else {}
    return {
        "decoding alone": partial(decode, path),
        "library": partial(read_clips, path, **layout),
        "CLI": ["inspect", path, *(f"--layout={name}" for name in layout.values())],
        "HTTP": site.post("/v1/read", files=files, params=layout),
    }


def prepare(inputs: Inputs, site: Site) -> dict[str, Case]:
    return {"reading alone": partial(read_clips, inputs.data), "CLI": ["prepare", inputs.data, "--out", token_hex(4)]}


def fit(inputs: Inputs, site: Site) -> dict[str, Case]:
    return {"library": partial(ActionRecognizer().fit, inputs.all)}


def sweep(inputs: Inputs, site: Site) -> dict[str, Case]:
    return {"CLI": ["sweep", "--data", inputs.data, "--config", "brief.yaml", "--name", token_hex(4)]}


def evaluate(inputs: Inputs, site: Site) -> dict[str, Case]:
    return {"CLI": ["evaluate", "--data", inputs.data, "--config", "brief.yaml", "--judge", "gaitgraph"]}


def recognise(inputs: Inputs, site: Site) -> dict[str, Case]:
    return (
        {"library": partial(site.model("recognition").predict_proba, [inputs.clip]), "CLI": ["recognize", inputs.file]}
        | site.as_requests("recognition", "/v1/recognize", body(inputs.clip))
        | {"HTTP upload": site.post("/v1/recognize", files={"file": upload(inputs.file)})}
    )


def stream(inputs: Inputs, site: Site) -> dict[str, Case]:
    """Frame by frame, each after the answer to the one before."""
    messages = [to_json({"joints": frame}).decode() for frame in body(inputs.clip)["joints"]]

    def here() -> object:
        live = site.model("recognition").stream()
        return [live.push(frame) for frame in inputs.clip.joints], live.finish()

    def there() -> object:
        with connect(f"ws://127.0.0.1:{site.port}/v1/recognize/stream", proxy=None) as socket:
            for message in [*messages, '{"finish": true}']:
                socket.send(message)
                answer = socket.recv()
        return json.loads(answer)["segments"]

    return {"library": here, "CLI": ["recognize", inputs.file, "--segments"], "WebSocket": there}


def transfer(inputs: Inputs, site: Site) -> dict[str, Case]:
    files = {"source": upload(inputs.file), "target": upload(inputs.target_file)}
    return (
        {
            "library": partial(site.model("transfer").transfer, inputs.clip, inputs.target),
            "CLI": ["transfer", inputs.file, inputs.target_file, "--out", "moved.npz"],
        }
        | site.as_requests("transfer", "/v1/transfer", {"source": body(inputs.clip), "target": body(inputs.target)})
        | {"HTTP upload": site.post("/v1/transfer?format=npz", files=files)}
    )


def identify(inputs: Inputs, site: Site) -> dict[str, Case]:
    request = {"probe": body(inputs.target), "gallery": [body(clip) for clip in inputs.gallery]}
    library = partial(identity_answer, site.model("identity"), inputs.target, inputs.gallery)
    return {"library": library} | site.as_requests("identity", "/v1/identify", request)


def render(inputs: Inputs, site: Site) -> dict[str, Case]:
    """As a figure. HTTP offers that only for a transfer's result."""
    file = inputs.save(clip := replace(inputs.clip, joints=inputs.clip.joints[: inputs.pictures]), "drawn.npz")
    return {
        "library": partial(save_film, clip, Path("film.mp4")),
        "CLI": ["render", file, "--out", "film.mp4"],
        "HTTP upload": site.post(
            "/v1/transfer?format=mp4", files={"source": upload(file), "target": upload(inputs.target_file)}
        ),
    }


FORMATS = ("OpenPose", "AlphaPose", "MMPose", "table", "Parquet", ".npz", ".npy", "BVH", "MATLAB", "NTU", "MSR")
# Each feature's measure of its input, and its cases by interface.
FEATURES = {f"read {name}": ("frames", partial(read, name)) for name in FORMATS} | {
    cases.__name__: (unit, cases)
    for unit, features in {
        "clips": [prepare, fit, sweep, evaluate],
        "frames": [recognise, stream, transfer],
        "references": [identify],
        "pictures": [render],
    }.items()
    for cases in features
}
