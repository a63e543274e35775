import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from kinetune import CDHMM
from kinetune.recognition.scoring import Scorer
from kinetune.recognition.screening import Screen


def screen_and_scorer(rng, features, states, mixtures):
    data = rng.normal(size=(4, 3, 20, features)).cumsum(axis=2)
    models = [CDHMM(states, mixtures, 1, 3, init="slices", prior_mean=0, random_state=0).fit(each) for each in data]
    emissions = np.concatenate([model.posterior_.expected.emissions for model in models])
    return Screen(emissions, len(models), mixtures, float), Scorer([model.posterior_ for model in models]), data


@given(st.sampled_from([3, 24]), st.integers(1, 3), st.integers(1, 2), st.integers(0, 2**32 - 1))
def test_no_score_exceeds_its_ceiling_so_the_best_is_never_missed(features, states, mixtures, seed):
    rng = np.random.default_rng(seed)
    screen, scorer, data = screen_and_scorer(rng, features, states, mixtures)
    for sequence in (data[2, 0], rng.normal(size=(5, features))):
        (scores,) = scorer.scores([sequence])
        assert (screen.ceilings(sequence) >= scores).all()
        assert_allclose(scorer.best(sequence), (scores.argmax(), scores.max()))


def test_the_ceiling_is_tight_when_nothing_is_left_out():
    screen, scorer, data = screen_and_scorer(np.random.default_rng(0), 3, 1, 1)
    assert_allclose(screen.ceilings(data[0, 0]), scorer.scores([data[0, 0]])[0], atol=0.03)
