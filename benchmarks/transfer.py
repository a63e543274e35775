"""Transfer's quality. `python benchmarks/transfer.py [PART ...]` runs some of the parts named at the end."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from common import data_folder, model_folder, row
from kinetune import Clip, load_model, read_clips
from kinetune.datasets.demo import DemoSet
from kinetune.datasets.performances import Performances
from kinetune.datasets.sources import discover
from kinetune.datasets.splits import TransferSplit
from kinetune.datasets.transfer_data import TransferData
from kinetune.evaluation.bench import TransferBench
from kinetune.evaluation.distances import angle_errors, pose_errors
from kinetune.evaluation.protocol import Protocol, without_some_motions
from kinetune.evaluation.referees import Referees
from kinetune.evaluation.report import Report
from kinetune.evaluation.transfer_report import TransferReporter
from kinetune.identity.config import JUDGE_TITLES, JudgeConfig
from kinetune.skeleton.geometry import root_relative
from kinetune.skeleton.layouts import BODY15
from kinetune.skeleton.motion import bone_lengths, to_window
from kinetune.tracking.connection import connect
from kinetune.transfer.config import IDPresConfig, PaperConfig, ablations
from kinetune.transfer.training import train

ROOT = Path(__file__).parents[1]
SMALL_PAPER = PaperConfig(width=32, batch_size=8, learning_rate=3e-3, steps=800)


def kinetune(*arguments: object) -> str:
    command = [sys.executable, "-m", "kinetune", *map(str, arguments)]
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, env=os.environ | {"COLUMNS": "150"}
    ).stdout


def load(name: str) -> TransferData:
    return TransferData.of(read_clips(data_folder(name)), discover(data_folder(name)).transfer_test_people)


def thorough() -> None:
    """The sweep and its report, as a user would run them."""
    data, start = data_folder("kinder-gator"), time.perf_counter()
    kinetune("sweep", "--data", data, "--only", "transfer", "--config", ROOT / "tune_configs/thorough.yaml")
    print(f"The sweep took {(time.perf_counter() - start) / 60:.1f} minutes")
    client = connect()
    runs = client.search_runs([client.get_experiment_by_name("kinetune").experiment_id], "metrics.training_seconds > 0")
    for kind in sorted({run.data.params["kind"] for run in runs}):
        own = [run.data.metrics for run in runs if run.data.params["kind"] == kind]
        training, scoring = (sum(each[name] for each in own) for name in ("training_seconds", "scoring_seconds"))
        row(kind, f"{len(own)} trials", f"training {training:.0f} s", f"scoring {scoring / training:.1%} of that")
    kinetune("export", "kinetune-transfer", model_folder("kinder-gator"))
    print((model_folder("kinder-gator") / "model.json").read_text())
    print(kinetune("evaluate", "--data", data, "--out", model_folder("kinder-gator-report")))


def utd() -> None:
    """In the paper's protocol: people 1-6 train, with default settings, and 7-8 test. Needs `thorough`'s model."""
    data = load("utd-mhad")
    people = (*data.split.train, *data.split.validation)
    takes = Performances.of(read_clips(data_folder("utd-mhad"))).by(people)
    data = TransferData(TransferSplit(people, people, data.split.test), takes, takes, data.test)
    models = {
        "IDPres": train(takes, IDPresConfig(), "UTD-MHAD"),
        "IDPres as published": train(takes, SMALL_PAPER.model_copy(update={"steps": 2000}), "UTD-MHAD"),
        "Trained on Kinder-Gator": load_model(model_folder("kinder-gator")),
    }
    reporter = TransferReporter(data, "UTD-MHAD", [JudgeConfig(architecture=name) for name in JUDGE_TITLES])
    with TemporaryDirectory() as folder:
        reporter.add_to(report := Report(), models, {}, Path(folder))
    for section in report.sections:
        print(section.title, section.text, sep="\n")
        for cells in section.rows:
            row(*cells.values())


def variants() -> None:
    """Ablations and reduced precision, on Kinder-Gator's validation people."""
    data = load("kinder-gator")
    bench = TransferBench(Protocol.of(data.validation, data.train), Referees.of(data.train, JudgeConfig()))
    lessons = without_some_motions(data.train, 0.25)
    for whole in IDPresConfig(), SMALL_PAPER:
        others = {"another seed": {"seed": 1}} | (
            {"bfloat16": {"precision": "bfloat16"}} if whole.kind == "idpres" else {}
        )
        configs = {"whole": whole} | {name: whole.model_copy(update=change) for name, change in others.items()}
        for name, config in (configs | ablations(whole)).items():
            scores = bench.score(train(lessons, config)).summary()
            shares = (f"{100 * scores[measure]:.0f}" for measure in ("id_score", "target_rank1"))
            row(whole.kind, name, *shares, f"{scores['content_retention']:.2f}", f"{100 * scores['paired_error']:.2f}")


def swaps() -> None:
    """On generated people and motions that training never showed, against the true result of each swap."""
    demo, model = DemoSet(seed=3), train(Performances.of(list(DemoSet(30, 15, 1, seed=3).clips())), IDPresConfig())

    def clip(motion: int, style: int, body: int) -> Clip:
        return Clip(demo.perform(100 + motion, 100 + style, 100 + body), "kinect20", "m")

    def poses(clips: list[Clip]) -> np.ndarray:
        return root_relative(np.array([to_window(each) for each in clips]), BODY15)

    cases = range(40)
    sources, targets = [clip(n, n, n) for n in cases], [[clip(50 + m, n + 1, n + 1) for m in range(6)] for n in cases]
    truths = {"im": poses([clip(n, n + 1, n) for n in cases]), "hs": poses([clip(n, n, n + 1) for n in cases])}
    row("Swapped", "From the truth before, cm", "After", "Bone lengths moved, cm", "Bone angles moved, degrees")
    for factor, truth in truths.items():
        before, after = (
            poses(sources),
            poses([model.transfer(*pair, [factor]) for pair in zip(sources, targets, strict=True)]),
        )
        errors = (f"{100 * pose_errors(each, truth).mean():.1f}" for each in (before, after))
        lengths = 100 * np.abs(bone_lengths(after) - bone_lengths(before)).mean()
        row(factor, *errors, f"{lengths:.2f}", f"{angle_errors(after, before).mean():.1f}")


if __name__ == "__main__":
    torch.set_num_threads(1)
    os.environ["KINETUNE_HOME"] = str(model_folder("transfer-home"))
    for part in thorough, utd, variants, swaps:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
