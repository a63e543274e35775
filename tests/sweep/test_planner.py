import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetune.sweep.planner import Planner
from kinetune.sweep.records import Entry
from kinetune.sweep.space import Dimension, Space
from kinetune.transfer.config import IDPresConfig
from searching import over

SPACE = Space(IDPresConfig(), {name: Dimension(low=0, high=1) for name in ("paired_weight", "length_weight")})
TRIALS = 12


def merit(point):
    return -((point["paired_weight"] - 0.2) ** 2) - (point["length_weight"] - 0.7) ** 2


def report(planner, record, progress, score, time):
    record.entries.append(Entry(time=time, progress=progress, step=0, metrics={"merit": score}, curves=[]))
    planner.observe(record)
    record.state = "finished" if progress == 1 else "stopped" if planner.should_stop(record) else "open"
    planner.observe(record)


def search(planner, choose, ended=(), at_once=99):
    """`choose` picks which of the trials under way reports next."""
    records, time = [], 0
    for record in ended:
        planner.propose(record.point)
        planner.observe(record)
        records.append(record)
    while (running := [record for record in records if record.state == "open"]) or len(records) < planner.trials:
        if len(records) < planner.trials and planner.is_ready() and len(running) < at_once:
            records.append(planner.propose())
        else:
            record = choose(running)
            report(planner, record, (0.25, 0.5, 1)[len(record.entries)], merit(record.point), time := time + 1)
    return records


def history(records):
    return [(record.point, record.state, len(record.entries)) for record in records]


@pytest.fixture(scope="module")
def in_order():
    return search(Planner(SPACE, "merit", TRIALS, 7, lag=3), lambda running: running[0])


@given(st.randoms(use_true_random=False), st.integers(0, TRIALS), st.integers(1, 4))
def test_with_a_lag_neither_order_nor_cluster_size_nor_a_resume_changes_a_trial(in_order, random, kept, at_once):
    again = search(Planner(SPACE, "merit", TRIALS, 7, lag=3), random.choice, in_order[:kept], at_once)
    assert history(again) == history(in_order)


def test_the_seed_matters_and_some_trials_stop_early(in_order):
    assert history(search(Planner(SPACE, "merit", TRIALS, 8, lag=3), lambda running: running[0])) != history(in_order)
    assert {record.state for record in in_order} == {"finished", "stopped"}


def test_proposals_close_in_on_the_best_point():
    records = search(Planner(SPACE, "merit", 60, 0), lambda running: running[0], at_once=2)
    # A random point is this near with a chance of an eighth.
    assert sum(merit(record.point) > -(0.2**2) for record in records[30:]) > 15


def test_a_verdict_stands_whatever_is_reported_later():
    planner = Planner(SPACE, "merit", 9, 0)
    first, second, third = (planner.propose() for _ in range(3))
    for time, (record, score) in enumerate([(first, 1), (second, 9), (third, 0)]):
        report(planner, record, 0.25, score, time)
    assert [planner.should_stop(record) for record in (first, second, third)] == [False, False, True]


def test_a_space_of_choices_gets_no_point_twice():
    planner = Planner(over(seed=list(range(60))), "merit", 20, 0)
    seeds = []
    for time in range(20):
        seeds.append(int((record := planner.propose()).point["seed"]))
        report(planner, record, 1, seeds[-1], time)
    assert len(set(seeds)) == 20
