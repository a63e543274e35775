"""Which transfer model wins. ID-Score alone would crown one that ignores the source."""

from collections.abc import Sequence

import numpy as np

from kinetune.evaluation.scores import INTERVAL, TransferScores

MIN_CONTENT_RETENTION = 0.9


def choose(candidates: Sequence[TransferScores], min_retention: float = MIN_CONTENT_RETENTION) -> int | None:
    """The highest ID-Score among those that keep the content; of those not clearly below it, the least paired error.

    An exact tie goes to the earlier candidate. None when no candidate keeps the content.
    """
    summaries = [candidate.summary() for candidate in candidates]
    eligible = [n for n, summary in enumerate(summaries) if summary["content_retention"] >= min_retention]
    if not eligible:
        return None
    leader = candidates[max(eligible, key=lambda n: summaries[n]["id_score"])]
    level = [n for n in eligible if not clearly_higher(leader, candidates[n])]
    return min(level, key=lambda n: summaries[n]["paired_error"])


def choose_or_nearest(candidates: Sequence[TransferScores], min_retention: float = MIN_CONTENT_RETENTION) -> int:
    """As `choose`, falling back on the candidate that keeps the most content."""
    chosen = choose(candidates, min_retention)
    return int(np.argmax([c.summary()["content_retention"] for c in candidates])) if chosen is None else chosen


def clearly_higher(first: TransferScores, second: TransferScores) -> bool:
    """Whether a paired bootstrap's interval for the difference in ID-Score lies above zero."""
    return bool(np.quantile(first.resampled()["id_score"] - second.resampled()["id_score"], INTERVAL[0]) > 0)


def merit(summary: dict[str, float], baseline_error: float, min_retention: float) -> float:
    """The rule as one smooth number, which steers the search and stops poor trials but chooses no champion."""
    lost_content = max(0.0, min_retention - summary["content_retention"])
    return summary["id_score"] - 2 * lost_content - summary["paired_error"] / max(baseline_error, 1e-9)
