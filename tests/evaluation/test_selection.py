import numpy as np
import pytest

from kinetune.evaluation.scores import TransferScores
from kinetune.evaluation.selection import choose, choose_or_nearest, clearly_higher

PROBES = 100


def candidate(id_score, content, error, takes=1):
    def first(share):
        return np.arange(PROBES) < round(share * PROBES)

    performance, chance = np.arange(PROBES) // takes, np.full(PROBES, 0.25)
    hits = first(0.9), first(id_score), first(0), first(0.6), first(1), first(content)
    return TransferScores(performance, chance, *hits, np.full(PROBES, error), np.full(PROBES, 3.0))


def test_the_measures():
    scores = candidate(0.8, 0.45, 0.05)._replace(crossed=np.arange(PROBES) < 30, real_content=np.arange(PROBES) < 50)
    expected = {"id_score": 0.5, "id_score_ceiling": 0.65, "rank1_raw": 0.9, "rank1_rec": 0.8, "rank1_cross": 0.3}
    assert scores.summary() == pytest.approx(
        expected | {"target_rank1": 0.6, "content_retention": 0.9, "paired_error": 0.05, "angle_error": 3}
    )


def test_intervals_are_about_the_binomials():
    low, high = candidate(0.8, 1, 0.05).intervals()["id_score"]
    margin = 1.96 * np.sqrt(0.8 * 0.2 / PROBES)
    assert (low, high) == pytest.approx((0.8 - margin, 0.8 + margin), abs=0.012)


def test_content_is_a_threshold():
    assert choose([candidate(0.9, 0.89, 0.01), candidate(0.3, 0.9, 0.09)]) == 1
    assert choose_or_nearest([candidate(0.9, 0.5, 0.01), candidate(0.3, 0.8, 0.09)]) == 1


def test_the_threshold_can_be_raised():
    assert choose([candidate(0.9, 0.94, 0.01), candidate(0.3, 0.95, 0.09)], 0.95) == 1


def test_a_clearly_higher_id_score_beats_a_lower_paired_error():
    assert choose([candidate(0.5, 1, 0.01), candidate(0.7, 1, 0.09)]) == 1


def test_paired_error_decides_between_scores_that_cannot_be_told_apart():
    assert choose([candidate(0.7, 1, 0.09), candidate(0.68, 1, 0.05), candidate(0.4, 1, 0.01)]) == 1


def test_a_tie_goes_to_the_first():
    assert choose([candidate(0.7, 1, 0.05), candidate(0.7, 1, 0.05)]) == 0


def test_repeated_takes_are_no_further_evidence():
    assert clearly_higher(candidate(0.7, 1, 0), candidate(0.6, 1, 0))
    assert not clearly_higher(candidate(0.7, 1, 0, takes=10), candidate(0.6, 1, 0, takes=10))
