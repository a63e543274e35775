from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from kinetune import Clip, read_clips
from kinetune.datasets.demo import DemoSet
from kinetune.datasets.performances import YAWS, Performances
from kinetune.datasets.sources import discover
from kinetune.datasets.splits import TransferUnsupported
from kinetune.datasets.transfer_data import TransferData
from kinetune.evaluation.protocol import Protocol
from kinetune.formats.files import write_file
from kinetune.skeleton.alignment import find_lag
from kinetune.skeleton.geometry import resample, root_relative
from kinetune.skeleton.layouts import BODY15
from kinetune.transfer.config import IDPresConfig
from kinetune.transfer.training import train

LEAD_INS = (0, 37, 5, 90, 64, 11)


def dancer(person, lead_in=0, first_motion=0):
    """In pixels: standing still, then six choreographies in a row."""
    dance = np.concatenate([DemoSet().perform(first_motion + motion, person, person) for motion in range(6)])
    clip = Clip(np.concatenate([dance[:1].repeat(lead_in, axis=0), dance]), "kinect20").to_layout("body15").to_2d()
    return Clip(clip.joints * 300 + 600, "body15", "px", 30)


def transfer_data(path):
    return TransferData.of(read_clips(path), aligned=discover(path).aligned)


def assert_in_step(data):
    """Every take of a motion is the same stretch of the choreography, to within the dancers' own timing."""
    for takes in data[1:4]:
        for motion in np.unique(takes.shared().motions):
            first, second = takes.joints[takes.motions == motion]
            assert abs(find_lag(first, second, BODY15)[0]) <= 2
        assert len(np.unique(takes.shared().motions)) >= 5


@pytest.mark.parametrize("lag", [-70, 0, 23])
def test_the_lag_between_two_dancers_is_found(lag):
    found, correlation = find_lag(dancer(1, 100 + lag).joints, dancer(2, 100).joints, BODY15)
    assert abs(found - lag) <= 1
    assert correlation > 0.6
    assert find_lag(dancer(1, first_motion=10).joints, dancer(2).joints, BODY15)[1] < 0.3


def test_a_folder_of_one_openpose_recording_per_person_trains(tmp_path):
    for person, lead_in in enumerate(LEAD_INS):
        write_file(dancer(person, lead_in), tmp_path / f"dancer-{person}")
    data = transfer_data(tmp_path)
    assert data.split.test == ("dancer-4", "dancer-5")
    assert_in_step(data)
    assert train(data.train, IDPresConfig(steps=2)).fps == 30


def test_a_manifests_offsets_are_taken_as_they_are(tmp_path):
    rows = ["path,person,offset"]
    for person, lead_in in enumerate(LEAD_INS):
        write_file(dancer(person, lead_in), tmp_path / f"{person}.npz")
        rows.append(f"{person}.npz,dancer-{person},{lead_in + 7 * (person == 1)}")
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    takes = transfer_data(tmp_path).train
    assert abs(find_lag(*takes.joints[takes.motions == "choreography, part 2"], BODY15)[0] - 7) <= 1


def test_recordings_at_other_frame_rates_are_put_in_step():
    clips = [replace(dancer(person, lead_in), person=str(person)) for person, lead_in in enumerate(LEAD_INS)]
    clips[::2] = [replace(clip, joints=resample(clip.joints, 2 * clip.frames), fps=60) for clip in clips[::2]]
    assert_in_step(TransferData.of(clips))


def test_people_who_dance_different_things_are_told_what_is_needed():
    with pytest.raises(TransferUnsupported, match="does not follow the others' choreography"):
        TransferData.of([replace(dancer(n, first_motion=6 * n), person=str(n)) for n in range(6)])


def test_odd_recordings_are_left_out_by_name_even_the_longest():
    clips = [replace(dancer(person, lead_in), person=str(person)) for person, lead_in in enumerate(LEAD_INS)]
    odd = {"other": dancer(7, 200, first_motion=10), "short": dancer(8).cut(0, 150)}
    odd["backwards"] = replace(dancer(9), joints=dancer(9).joints[::-1])
    data = TransferData.of(clips + [replace(clip, person=name) for name, clip in odd.items()])
    assert_in_step(data)
    assert {note.split()[3].rstrip(":") for note in data.notes} == set(odd)


def test_animated_characters_are_seen_from_seven_sides(demo_clips):
    clips = [replace(clip, source=f"{clip.action}.bvh") for clip in demo_clips if clip.take == "take-1"]
    views = Performances.of(clips[:1])
    assert views.views.tolist() == list(YAWS)
    front, side = (root_relative(views.joints[YAWS.index(yaw)], BODY15) for yaw in (0, 90))
    assert_allclose(side[..., 1], front[..., 1], atol=1e-5)
    assert_allclose(
        np.abs(side[..., 0]), np.abs(root_relative(clips[0].to_layout("body15").joints, BODY15)[..., 2]), atol=1e-5
    )
    data = TransferData.of(clips)
    protocol = Protocol.of(data.test, data.validation)
    assert (protocol.probes.views == protocol.partners.views).all()
    assert train(data.train, IDPresConfig(steps=2)).schooling.people == sorted(data.split.train)


def test_one_mixamo_motion_is_too_few(real_data):
    (folder,) = {path.parents[1] for path in (real_data / "samples/bvh").glob("*/*/*.bvh")}
    with pytest.raises(TransferUnsupported, match="3 or more of the same motions"):
        transfer_data(folder)
