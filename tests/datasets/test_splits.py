from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetune import Clip, UserError, read_clips
from kinetune.datasets.splits import TransferUnsupported, split_for_recognition, split_for_transfer


def clips_of(people, actions=3, takes=1, splits=None):
    names = [f"p{n + 1}" for n in range(people)] or [None]
    return [
        Clip(np.ones((1, 15, 2)), "body15", person=person, action=f"a{action}", split=(splits or {}).get(person))
        for person, action, _ in product(names, range(actions), range(takes))
    ]


@given(st.integers(3, 30))
def test_no_person_is_on_two_sides(people):
    clips = clips_of(people)
    split = split_for_recognition(clips)
    groups = [{clips[n].person for n in part} for part in (*split.folds, split.test)]
    assert sum(map(len, groups)) == len(set().union(*groups)) == people
    assert sorted(n for fold in split.folds for n in fold) == split.train


@pytest.mark.parametrize("people", [0, 1])
def test_without_people_the_clips_are_split_and_the_caveat_is_given(people):
    clips = clips_of(people, takes=8)
    split = split_for_recognition(clips)
    assert sorted(clips[n].action for n in split.test) == ["a0", "a0", "a1", "a1", "a2", "a2"]
    assert not set(split.test) & set(split.train)
    assert "not of people" in split.validation


@pytest.mark.parametrize(
    ("clips", "cause"), [(clips_of(4, actions=1), "two or more actions"), (clips_of(1), "too few")]
)
def test_too_little_data_for_recognition(clips, cause):
    with pytest.raises(UserError, match=cause):
        split_for_recognition(clips)


def test_transfer_holds_out_the_last_people_in_natural_order():
    assert split_for_transfer(clips_of(11))[1:] == (("p8", "p9"), ("p10", "p11"))


def test_both_tasks_honour_a_data_sets_own_split():
    clips = clips_of(7, splits={"p1": "test", "p2": "test", "p3": "validation", "p4": "validation"})
    assert split_for_transfer(clips) == (("p5", "p6", "p7"), ("p3", "p4"), ("p1", "p2"))
    split = split_for_recognition(clips)
    assert [{clips[n].person for n in part} for part in (*split.folds, split.test)] == [{"p3", "p4"}, {"p1", "p2"}]


def test_cross_view_tests_on_the_named_cameras():
    clips = [replace(clip, camera=camera) for clip in clips_of(4, splits={"p1": "test"}) for camera in "123"]
    split = split_for_recognition(clips, ["1"])
    assert ({clips[n].camera for n in split.train}, {clips[n].camera for n in split.test}) == ({"2", "3"}, {"1"})
    with pytest.raises(UserError, match=r"cameras \(1, 2, 3\)"):
        split_for_recognition(clips, ["4"])


def test_five_people_are_too_few_for_transfer():
    with pytest.raises(TransferUnsupported, match="this data has 5"):
        split_for_transfer(clips_of(5))


def test_enough_people_in_a_lopsided_split_are_told_how_to_change_it():
    with pytest.raises(TransferUnsupported, match=r"tests on p7, p8, leaves 4/2/0; .* column 'split'"):
        split_for_transfer(clips_of(6), ("p7", "p8"))


def test_utd_mhads_standard_splits(real_data):
    clips = read_clips(real_data / "utd-mhad")
    split = split_for_recognition(clips)
    assert (len(split.train), len(split.test)) == (431, 430)
    assert split_for_transfer(clips, ("7", "8")) == (("1", "2", "3", "4"), ("5", "6"), ("7", "8"))
