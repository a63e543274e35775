from dataclasses import replace

import pytest
from numpy.testing import assert_allclose
from PIL import Image, ImageSequence

from kinetune import read_clips
from kinetune.cli.main import main
from kinetune.formats.files import write_file


@pytest.fixture
def transfer(tmp_path, monkeypatch, capsys, idpres, demo_clips):
    monkeypatch.chdir(tmp_path)
    idpres.save("model")
    for name, clip in ("source", demo_clips[0]), ("me", demo_clips[20]), ("you", demo_clips[-1]):
        write_file(clip, tmp_path / f"{name}.npz")

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main(["transfer", "--model", "model", *arguments])
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed.err

    return run


def test_factors_and_blends_are_the_librarys(transfer, idpres):
    transfer("source.npz", "me.npz", "--take", "hs", "--blend", "you.npz", "--share", "0.2", "--out", "result.npz")
    (source,), me, you = map(read_clips, ("source.npz", "me.npz", "you.npz"))
    expected = idpres.transfer(source, idpres.person(me).blend(idpres.person(you), 0.2), ["hs"])
    assert_allclose(read_clips("result.npz")[0].joints, expected.joints, atol=1e-6)


@pytest.mark.parametrize("fps", [24, 30, 60, 120])
def test_a_gif_lasts_as_long_as_its_source(transfer, tmp_path, demo_clips, fps):
    write_file(replace(demo_clips[0], fps=fps), tmp_path / "timed.npz")
    transfer("timed.npz", "me.npz", "--out", "result.gif")
    durations = [frame.info["duration"] for frame in ImageSequence.Iterator(Image.open("result.gif"))]
    assert sum(durations) == pytest.approx(64_000 / fps, abs=25)
    assert min(durations) >= 20


def test_mistakes_are_named(transfer):
    assert "is one of the inputs" in transfer("source.npz", "me.npz", "--out", "./source.npz", status=2)
    assert "--blend" in transfer("source.npz", "me.npz", "--share", "0.3", "--out", "result.npz", status=2)
    assert "labelled as 2 people" in transfer("source.npz", "me.npz", "you.npz", "--out", "result.npz")
    assert read_clips("result.npz")[0].person is None
