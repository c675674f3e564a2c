"""How much of a note a rewrite keeps.

The figure is difflib's: take the longest common run, then do the same on either side of it.
difflib finds each run with a table in Python, which takes seconds on a long note. Substring
search finds the very same run in C.
"""

import math
from bisect import bisect_left

from memctl import thresholds
from memctl.errors import MemctlError


def retained(old: str, new: str) -> float:
    """difflib's matching blocks over the old length, exactly, for two stripped bodies."""
    if old in new:  # The longest match is all of `old`, so there is nothing to search for.
        return 1.0
    size = max(len(old.encode()), len(new.encode()))
    if size > thresholds.MAX_REWRITE_BYTES:
        raise MemctlError(
            f"A rewrite of {size:,} bytes is over the limit of {thresholds.MAX_REWRITE_BYTES:,}.",
            "Append to the note instead, or split it by hand.",
        )
    matched = 0
    pending = [(old, new, len(old))]
    while pending:
        a, b, limit = pending.pop()
        start, size = _longest_run(a, b, min(limit, len(b)))
        if size:
            at = b.index(a[start : start + size])
            matched += size
            pending += [(a[:start], b[:at], size), (a[start + size :], b[at + size :], size)]
    return matched / len(old)


def _longest_run(a: str, b: str, limit: int) -> tuple[int, int]:
    """The start and size of the first longest part of `a` that is in `b`. None exceeds `limit`."""
    start = size = at = 0
    while size < limit and at + size < len(a):
        end, half = at + size + 1, size // 2
        if a[at + half : end] not in b:
            at += half + 1  # Any longer run that starts up to there would have to hold that tail.
            continue
        if a[at:end] in b:
            start, size = at, _run_at(a[at : at + limit], b)
        at += 1
    return start, size


def _run_at(a: str, b: str) -> int:
    """The size of the longest start of `a` that is in `b`."""
    return bisect_left(range(1, len(a) + 1), True, key=lambda size: a[:size] not in b)


def message(share: float, floor: float) -> str:
    """Why a rewrite is under the floor. Rounding never makes it look like enough."""
    percent = min(round(share * 100), math.ceil(round(floor * 100, 6)) - 1)
    return f"update keeps only {percent}% of the existing note; append to it instead of rewriting"
