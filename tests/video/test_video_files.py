"""Pictures and sound, in and out. Nothing here needs the pose estimator."""

import base64
import json
import subprocess
import sys
from dataclasses import replace

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import ImageColor

import browsing
import filming
from kinetune import UserError, read_clips
from kinetune.datasets.sources import discover
from kinetune.drawing.figure import PLAIN
from kinetune.drawing.film import save_film
from kinetune.formats.files import write_file
from kinetune.skeleton.layouts import BODY15
from kinetune.video.reading import Video

PLAY = """async address => {
    const video = Object.assign(document.createElement("video"), {src: address, muted: true});
    await video.play();
    await new Promise(done => video.onended = done);
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
    canvas.drawImage(video, 0, 0);
    const [right, low] = [video.videoWidth - 5, video.videoHeight - 5];
    const at = (x, y) => [...canvas.getImageData(x, y, 1, 1).data].slice(0, 3);
    return {
        size: [video.videoWidth, video.videoHeight],
        corners: [at(4, 4), at(right, 4), at(4, low), at(right, low)],
        sound: video.webkitAudioDecodedByteCount,
    };
}"""


@pytest.fixture
def dancer(demo_clips):
    """In the pixels of a 320x240 picture."""
    clip = demo_clips[0].to_layout("body15").to_2d()
    return replace(clip.with_joints((clip.joints - clip.joints.mean(axis=(0, 1))) * 100 + (160, 120)), units="px")


def test_a_browser_plays_our_videos_and_turns_a_phones_as_we_do(tmp_path, dancer):
    quarters = np.uint8([[[220, 0, 0], [0, 220, 0]], [[0, 0, 220], [220, 220, 220]]]).repeat(24, 0).repeat(32, 1)
    with browsing.browser() as page:

        def play(path):
            return page.evaluate(PLAY, f"data:video/mp4;base64,{base64.b64encode(path.read_bytes()).decode()}")

        for rotation in 0, 180, -90, 90:
            path = filming.write(
                tmp_path / "phone.mp4", [quarters] * 6, rotation=rotation, sound=filming.tune(0, 1)[:3200]
            )
            shown, video = play(path), Video(path)
            assert list(video.size) == shown["size"]
            corners = np.asarray(next(video.pictures(video.size)))[[4, 4, -5, -5], [4, -5, 4, -5]]
            assert_allclose(corners, shown["corners"], atol=45)
        save_film(dancer.cut(0, 6), tmp_path / "out.mp4", "beside", video)
        shown = play(tmp_path / "out.mp4")
    assert shown["size"] == [384 + 512, 512]
    assert_allclose(shown["corners"][0][:2], corners[0][:2], atol=4)  # Chromium's blue is up to 5% off
    assert shown["sound"] > 0


def test_uneven_frames_are_shown_at_their_own_times(tmp_path):
    times = np.r_[np.arange(10) / 30, 1 / 3 + np.arange(5) / 10, 5 / 6]
    video = Video(filming.write(tmp_path / "uneven.mp4", filming.greys(16), times))
    assert_allclose(video.times, times, atol=1e-3)
    shown = [round(np.mean(picture) / 8) for picture in video.pictures((64, 48), 26)]
    assert shown == [np.abs(times - step / 30).argmin() for step in range(26)]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_damage_is_named(tmp_path, weights, suffix):
    noise = np.random.default_rng(0).integers(256, size=(60, 48, 64, 3), dtype=np.uint8)
    options = {"movflags": "faststart"} if suffix == ".mp4" else {}
    whole = filming.write(path := tmp_path / f"clip{suffix}", noise, **options).read_bytes()
    assert len(Video(path).times) == 60
    third = len(whole) // 3
    for damaged in whole[:third], whole[:100], whole[third:], whole[:third] + bytes(third) + whole[2 * third :]:
        path.write_bytes(damaged)
        with pytest.raises(UserError, match=r"clip\.\w+: is a damaged video.*again"):
            read_clips(path)


def test_a_playlist_does_not_lead_to_other_files(tmp_path, weights, monkeypatch):
    monkeypatch.chdir(tmp_path)
    filming.write(tmp_path / "private.mp4", filming.greys(5))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    assert len(filming.pictures_of("list.mp4")) == 5
    with pytest.raises(UserError, match="or none at all"):
        read_clips("list.mp4")


@pytest.mark.parametrize(("codec", "delay"), [("aac", 0.25), ("aac", -0.5), ("flac", 0.25), ("flac", -0.5)])
def test_the_figure_lies_on_its_joints_and_the_sound_stays_in_step(tmp_path, dancer, codec, delay):
    music, times = filming.tune(1, 4), 1 + np.arange(dancer.frames) / 30
    black = [np.zeros((240, 320, 3), np.uint8)] * dancer.frames
    source = Video(filming.write(tmp_path / "source.mkv", black, times, 0, music, 1 + delay, codec))
    save_film(dancer, out := tmp_path / "out.mp4", "over", source)

    pictures = filming.pictures_of(out)
    assert pictures.shape == (dancer.frames, 240, 320, 3)
    x, y = dancer.joints[:, BODY15.index("left_wrist")].astype(int).T
    assert_allclose(np.median(pictures[range(dancer.frames), y, x], 0), ImageColor.getrgb(PLAIN["left_wrist"]), atol=16)
    assert pictures[:, :, :20].max() < 8

    sound = filming.sound_of(out)
    assert len(sound) / filming.RATE == pytest.approx(dancer.frames / dancer.fps, abs=0.1)
    assert np.correlate(sound, music[filming.RATE :][:8000], "valid").argmax() / filming.RATE == pytest.approx(
        1 + delay, abs=0.005
    )
    with av.open(out) as file:
        assert [each.cctx.name for each in file.streams] == ["h264", "aac"]
        assert file.metadata["synthetic"] == "true"
    assert (content := out.read_bytes()).index(b"moov") < content.index(b"mdat")


def test_align_finds_where_each_video_joins_the_music(kinetune, tmp_path):
    music, starts = filming.tune(1, 16), {"ana": 0, "bo": 1.37, "cy": 4.1}
    sounds = {name: music[round(start * filming.RATE) :][: 12 * filming.RATE] for name, start in starts.items()}
    for seed, (name, sound) in enumerate((sounds | {"other": filming.tune(2, 13), "mute": None}).items()):
        heard = None if sound is None else filming.as_recorded(sound, seed)
        filming.write(tmp_path / f"dance/{name}.mp4", filming.greys(360, (16, 16)), sound=heard)
    report = json.loads(kinetune("align", "dance", "--json"))
    assert [reason[:24] for reason in report["skipped"]] == ["mute.mp4: has no sound; ", "other.mp4: does not shar"]
    source = discover("dance")
    assert source.aligned
    offsets = {entry.labels["person"]: entry.segments[0].start for entry in source.entries}
    assert offsets == {name: round((4.1 - start) * 30) for name, start in starts.items()}
    assert "exists already" in kinetune("align", "dance", status=2)


def test_videos_beside_their_keypoints_do_not_count_twice(tmp_path, demo_clips):
    for name in "ab":
        write_file(demo_clips[0], tmp_path / f"ana/{name}.npz")
        filming.write(tmp_path / f"ana/{name}.mp4", filming.greys(2))
    source = discover(tmp_path / "ana")
    assert [entry.name for entry in source.entries] == ["a.npz", "b.npz"]
    assert "a.mp4, b.mp4" in source.notes[-1]
    (tmp_path / "manifest.csv").write_text("path,person\nana,ana\n")
    assert [entry.path.name for entry in discover(tmp_path).entries] == ["a.npz", "b.npz"]


def test_mistakes_are_named(kinetune, tmp_path, dancer, monkeypatch):
    write_file(dancer, tmp_path / "a.npz")
    filming.write(tmp_path / "a.mp4", filming.greys(2))
    (tmp_path / "bad.yaml").write_text("size: 50")
    for message, command in {
        "a.npz: is not a video": "render a.npz --out b.mp4 --view over",
        "end --out in .mp4": "render a.npz --out b.avi",
        "is one of the inputs": "render a.mp4 --out a.mp4",
        "use --view beside": "render a.mp4 --out b.mp4 --view over --renderer ana",
        "are for videos": "transfer a.npz a.npz --out b.gif --view beside",
        "needs the videos themselves": "train-renderer a.npz",
        "cannot be an alias": "train-renderer a.mp4 --alias v2",
        "multiple of 4": "train-renderer a.mp4 --config bad.yaml",
    }.items():
        assert message in kinetune(*command.split(), status=2)
    monkeypatch.setenv("KINETUNE_WEIGHTS", str(tmp_path))
    assert "run `kinetune weights`" in kinetune("inspect", "a.mp4", status=2)
    monkeypatch.setenv("KINETUNE_POSE_MODEL", "a.npz")
    assert "a.npz is not a BlazePose model" in kinetune("inspect", "a.mp4", status=2)


def test_without_the_extra_keypoints_work_and_a_video_names_the_remedy(tmp_path, dancer):
    write_file(dancer, tmp_path / "a.npz")
    filming.write(tmp_path / "a.mp4", filming.greys(2))
    code = """
import sys
sys.modules.update(dict.fromkeys(["ai_edge_litert", "av", "diffusers", "huggingface_hub", "skimage"]))
import kinetune.serving.operations, kinetune.sweep.prepare
from kinetune.cli.main import main
for command in "inspect a.npz", "inspect a.mp4", "prepare a.mp4 --out shards", "render a.npz --out b.mp4", "align .":
    try:
        main(command.split())
    except SystemExit as stop:
        print("status", stop.code)
"""
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert [line[7:] for line in result.stdout.splitlines() if line.startswith("status")] == list("02222")
    assert result.stderr.count("pip install '.[video]'") == 4
