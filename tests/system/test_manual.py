"""The manual's commands and code, taken from its pages."""

import json
import re
import shlex
import shutil

import numpy as np
import pytest
import typer
import yaml

import sample_files
from commands import KINETUNE, QUICK, REPOSITORY, User
from kinetune import Clip, read_clips
from kinetune.cli.main import app
from kinetune.datasets.demo import DemoSet
from kinetune.formats.files import write_file
from kinetune.processes import free_port
from kinetune.sweep.config import SweepConfig
from served import body

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
# Long or endless, or in need of videos, a key or another tool's results. Other tests run these; here they must parse.
ONLY_PARSED = re.compile(r"kinetune (sweep|ui|serve|cluster|align|weights)|\.mp4|s3:|--ablations|--outputs|API_KEY")


def blocks(language, pages=PAGES):
    return [block for page in pages for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


def commands(program):
    lines = [line.partition(" # ")[0].strip() for block in blocks("sh") for line in block.splitlines()]
    return list(dict.fromkeys(line for line in lines if line.startswith(f"{program} ")))


@pytest.mark.parametrize("command", commands("kinetune"))
def test_every_command_parses(command):
    _, name, *arguments = shlex.split(command)
    assert typer.main.get_command(app).commands[name].make_context(name, arguments).args == []


def test_the_example_config_is_valid():
    (example,) = blocks("yaml", [REPOSITORY / "docs/sweeps.md"])
    assert SweepConfig.model_validate(yaml.safe_load(example)).transfer.rivals


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in re.findall(r"\]\((?!http)([^)#]*)(#([^)]*))?\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def lay_out_files(folder):
    DemoSet(people=6, motions=5, takes=2).write(recordings := folder / "recordings")
    DemoSet(people=6, motions=5, takes=2, seed=1).write(folder / "other-set")
    shutil.make_archive(recordings, "zip", recordings)
    for name, person in {"me": 5, "you": 6, "more": 1}.items():
        shutil.copytree(recordings / f"person-{person}", folder / name)
    first, *_, last = clips = read_clips(recordings)
    flat = {"dancer.json": first.to_2d().to_layout("body15"), "me.json": last.to_2d().to_layout("body15")}
    session = Clip(np.concatenate([clip.joints for clip in clips[:6]]), "kinect20", "m", 30)
    for name, clip in (flat | {"clip.npz": first, "dancer.npz": first, "me.npz": last, "session.csv": session}).items():
        write_file(clip, folder / name)
    np.save(folder / "pose.npy", first.joints)
    np.save(folder / "lifted.npy", sample_files.staged("h36m17"))
    sample_files.save(folder / "alphapose-results.json", sample_files.coco_results(sample_files.pixels("coco17")))
    (folder / "request.json").write_text(json.dumps(body(first)))


# What the pages' Python takes as given.
GIVEN = """
import duckdb, pandas, kinetune
given = kinetune.read_clips("recordings")
long_clip = kinetune.read_clips("session.csv")[0]
frame, *_ = frames = joints = given[0].joints.tolist()
sequence, *_ = sequences = [clip.joints[:, 7] for clip in given]
features = sequence[0]
"""


@pytest.mark.ray
@pytest.mark.slow
def test_the_commands_and_the_code_run(tmp_path):
    user, port = User(tmp_path), free_port()
    lay_out_files(tmp_path)

    def run(arguments):
        result = user.call(arguments)
        assert result.returncode == 0, f"{arguments}\n{result.stdout}{result.stderr}"
        assert not re.search(r"Traceback|\b(INFO|WARNING)\b", result.stdout + result.stderr) or "-c" in arguments

    run([*KINETUNE, "sweep", "--data", "recordings/", "--config", QUICK])
    for model, folder in [
        ("recognition", "a"),
        ("transfer", "b"),
        ("recognition", "recognizer"),
        ("transfer", "idpres"),
    ]:
        run(
            [
                *KINETUNE,
                "export",
                f"kinetune-{model}",
                folder,
                "--alias",
                "idpres" if model == "transfer" else "champion",
            ]
        )
    for command in commands("kinetune"):
        if not ONLY_PARSED.search(command):
            brief = ["--config", QUICK, "--judge", "gaitgraph"] * command.startswith("kinetune evaluate")
            run([*KINETUNE, *shlex.split(command)[1:], *brief])
    with user.running("serve", "--port", port):
        for command in commands("curl"):
            if not ONLY_PARSED.search(command):
                run([*shlex.split(command.replace(":8000", f":{port}")), "--fail", "--noproxy", "*"])
        for page in PAGES:
            if code := "\n".join(blocks("python", [page])):
                run([KINETUNE[0], "-c", GIVEN + code.replace(":8000", f":{port}")])
