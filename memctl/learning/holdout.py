"""Comparing the sessions that were given memory with those that were held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist, fmean, variance

from memctl import thresholds
from memctl.learning.usage import Visit
from memctl.reflex.sessions import GIVEN, HELD


@dataclass(frozen=True)
class Comparison:
    """Corrections for each session. There are no figures until both groups are large enough."""

    given_sessions: int
    held_sessions: int
    given: float | None = None
    held: float | None = None
    difference: float | None = None
    """With memory, less without: below zero if memory helps."""
    interval: tuple[float, float] | None = None
    """95%, by the normal approximation with unequal variances."""


def compare(visits: Sequence[Visit]) -> Comparison:
    """All the sessions that ran while the holdout was on, and left a transcript."""
    given, held = groups = [
        [it.corrections for it in visits if it.arm == arm and it.corrections is not None]
        for arm in (GIVEN, HELD)
    ]
    if min(map(len, groups)) < thresholds.HOLDOUT_SESSIONS:
        return Comparison(len(given), len(held))
    difference = fmean(given) - fmean(held)
    margin = NormalDist().inv_cdf(0.975) * sqrt(sum(variance(it) / len(it) for it in groups))
    interval = difference - margin, difference + margin
    return Comparison(len(given), len(held), fmean(given), fmean(held), difference, interval)
