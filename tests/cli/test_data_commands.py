import json
import os
import subprocess
import sys

import pytest

import sample_files as files
from kinetune import read_clips
from kinetune.cli.main import main
from kinetune.settings import home
from sample_files import assert_body, kinect, pixels, save, save_openpose, scored


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def study(tmp_path):
    for person in "ana", "[red]bo":
        for take in range(5):
            points = pixels("coco17")
            points[5, 9] = 0
            save(tmp_path / f"study/{person}/wave/{take}.json", files.coco_results(points))
    save(tmp_path / "study/ana/wave/5.json", "[{")
    return tmp_path / "study"


def test_inspect(run, study):
    code, out, _ = run("inspect", study, "--json")
    report = json.loads(out)
    facts = [report[key] for key in ("format", "layout", "clips", "frames", "people", "actions")]
    assert (code, facts) == (0, ["alphapose", "coco17", 10, 240, 2, 1])
    assert report["repairs"] == {"joints at zero taken as missing": 10, "joints filled from neighbouring frames": 10}
    assert [reason.partition(" at ")[0] for reason in report["skipped"]] == ["ana/wave/5.json: is not valid JSON"]
    text = run("inspect", study)[1]
    assert all(part in text for part in ("[red]bo", "10 joints filled", "ana/wave/5.json"))


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "--layout coco17 or --layout h36m17"), (["--layout", "coco"], "unknown layout 'coco'"),
     (["--size", "big"], "like 1920x1080"), (["--follow", "0"], "follow")],
)  # fmt: skip
def test_mistakes_exit_with_2(run, tmp_path, options, message):
    path = save(tmp_path / "joints.csv", files.wide_table(pixels("coco17"), column="{axis}{number}"))
    code, out, err = run("inspect", path, "--json", *options)
    assert (code, out) == (2, "")
    assert message in err


def test_convert_through_every_format(run, tmp_path):
    path = save_openpose(tmp_path / "in", [[pose] for pose in scored(pixels("body25"))])
    for name in "a.csv", "b.npz", "c.parquet", "d.json", "frames":
        assert run("convert", path, tmp_path / name, "--to-layout", "body15")[0] == 0
        path = tmp_path / name
    [clip] = read_clips(path)
    assert clip.layout == "body15"
    assert_body(clip, pixels("body15"))


def test_convert_projects(run, tmp_path):
    path = save(tmp_path / "a01_s01_e01_skeleton3D.txt", files.msr_text(kinect(files.MSR_ORDER)))
    run("convert", path, tmp_path / "flat.npz", "--project-2d")
    assert_body(read_clips(tmp_path / "flat.npz")[0], (pixels("body15") - (600, 380)) / 300)


@pytest.mark.parametrize("target", [["all.parquet"], ["out"], ["out", "--to-format", "csv"]])
def test_convert_a_data_set(run, study, tmp_path, target):
    code, _, err = run("convert", study, tmp_path / target[0], *target[1:])
    assert code == 0
    assert "Skipped ana/wave/5.json" in err
    labels = [(clip.person, clip.action, clip.take) for clip in read_clips(tmp_path / target[0])]
    assert labels == [(person, "wave", str(take)) for person in ("[red]bo", "ana") for take in range(5)]


def test_convert_loses_nothing(run, study, tmp_path):
    path = study / "ana/wave/0.json"
    before = path.read_bytes()
    assert "is also the input" in run("convert", path, path)[2]
    assert "has several" in run("convert", study, tmp_path / "one.csv")[2]
    assert path.read_bytes() == before
    assert not (tmp_path / "one.csv").exists()


def test_a_small_set_is_prepared_and_read_without_heavy_imports(study, tmp_path):
    script = """
import sys
from kinetune import read_clips
from kinetune.cli.main import app
heavy = {"ray", "pandas", "torch", "numba", "scipy", "pyarrow", "mlflow"}
read_clips(sys.argv[1] + "/ana/wave/0.json")
assert not heavy & set(sys.modules), heavy & set(sys.modules)
app(["prepare", sys.argv[1], "--out", sys.argv[2], "--json"], standalone_mode=False)
assert "ray" not in sys.modules
"""
    command = [sys.executable, "-c", script, study, tmp_path / "shards"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, capture_output=True)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert (report["clips"], len(report["skipped"])) == (10, 1)


@pytest.mark.parametrize("command", ["recognize clip.mp4", "transfer a.mp4 b.mp4 --out c.gif", "evaluate"])
def test_before_a_first_sweep_nothing_is_read_or_made(run, command):
    status, _, error = run(*command.split())
    assert (status, error.endswith("; run `kinetune sweep` first\n"), home().exists()) == (2, True, False)


def test_help_shows_no_value_after_a_flag(run):
    words = run("sweep", "--help")[1].split()
    assert [words[words.index(flag) + 1] for flag in ("--resume", "--help")] == ["Go", "Show"]
